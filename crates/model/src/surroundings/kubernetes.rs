//! Looks for signs that a config runs on Kubernetes, and that Flux fills in its variables.

use std::path::Path;

use super::search::{Search, entries, file_name, is_yaml};
use super::{Place, Substitution, Surroundings};
use crate::Config;

/// The directories in which repositories keep the Flux Kustomizations that apply all others.
const FLUX_DIRECTORIES: [&str; 4] = ["cluster", "clusters", "flux", "flux-system"];
const MAX_LEVELS_DOWN: u8 = 2;

pub(super) fn read(search: &mut Search, found: &mut Surroundings) {
    let config = search.config.clone();
    let manifest = if is_yaml(file_name(&config)) { search.read(&config) } else { None };
    let manifest =
        manifest.filter(|text| has_key(text, "apiVersion") || has_key(text, "configMap"));
    let kustomization = kustomization(search);
    let is_in_chart = search.directories.iter().any(|it| it.join("Chart.yaml").exists());
    let texts: Vec<_> = manifest.iter().chain(&kustomization).collect();
    if texts.is_empty() && !is_in_chart {
        return;
    }
    let shares_network = texts.iter().any(|text| text.contains("hostNetwork: true"));
    found.places.push(Place::Kubernetes);
    if shares_network {
        found.places.push(Place::SharedNetwork);
    }
    let is_exempt = |text: &&String| {
        text.lines().any(|it| it.contains("fluxcd.io/substitute") && it.contains("disabled"))
    };
    if !texts.is_empty() && !texts.iter().any(is_exempt) && has_flux_substitution(search) {
        found.substitution = found.substitution.max(Substitution::Braced);
    }
}

/// Without an address or a kubeconfig, `discovery.kubernetes` works only in a pod.
pub(super) fn is_in_cluster<'a>(config: &'a Config<'a>) -> bool {
    config.components("discovery.kubernetes").any(|discovery| {
        discovery.value("api_server").is_none() && discovery.value("kubeconfig_file").is_none()
    })
}

/// The text of the nearest kustomization that names the config.
fn kustomization(search: &mut Search) -> Option<String> {
    let config = search.config.clone();
    for directory in search.directories.clone() {
        let relative = config.strip_prefix(&directory).ok()?.to_str()?.replace('\\', "/");
        for name in ["kustomization.yaml", "kustomization.yml"] {
            let text = search.read(&directory.join(name));
            if text.as_ref().is_some_and(|text| text.contains(&relative)) {
                return text;
            }
        }
    }
    None
}

fn has_flux_substitution(search: &mut Search) -> bool {
    search.directories.clone().iter().flat_map(|directory| entries(directory, |_| true)).any(
        |path| {
            let is_of_flux = FLUX_DIRECTORIES.contains(&file_name(&path));
            substitutes(search, &path, if is_of_flux { MAX_LEVELS_DOWN + 1 } else { 0 })
        },
    )
}

/// Whether a file is a Flux Kustomization with `postBuild`, or a directory holds one.
fn substitutes(search: &mut Search, path: &Path, levels: u8) -> bool {
    if is_yaml(file_name(path)) {
        let text = search.read(path).unwrap_or_default();
        return text.contains("kustomize.toolkit.fluxcd.io") && has_key(&text, "postBuild");
    }
    levels > 0
        && !search.is_exhausted()
        && entries(path, |_| true).iter().any(|entry| substitutes(search, entry, levels - 1))
}

/// This goes by lines, as these files hold several documents, and patches within strings.
fn has_key(text: &str, key: &str) -> bool {
    text.lines().any(|line| line.trim_start().split_once(':').is_some_and(|(name, _)| name == key))
}
