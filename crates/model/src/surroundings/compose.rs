//! Reads a Compose file for the services that run the config.

use std::path::Path;

use serde_yaml::Value;

use super::search::{is_yaml, leads_to};
use super::{Place, Substitution, Surroundings, is_alloy_image};

/// The parser's time grows with the square of the brackets that are open.
const MAX_BRACKETS: usize = 5000;

pub(super) fn is_compose_file(name: &str) -> bool {
    is_yaml(name) && (name.contains("compose") || name.contains("stack"))
}

pub(super) fn read(path: &Path, text: &str, config: &Path, found: &mut Surroundings) {
    let Some(file) = parse(text) else { return };
    let Some(services) = file["services"].as_mapping() else { return };
    let holds_config = path == config;
    let mut runs_config = false;
    for (name, service) in services {
        let image = text_of(&service["image"]);
        let is_alloy = image.contains("alloy") || text_of(name).contains("alloy");
        let is_config = |source: &str| leads_to(path, source, config);
        if is_alloy && (holds_config || mounted_paths(&file, service).any(is_config)) {
            runs_config = true;
            found.add_image(image);
            found.places.push(place(service));
        }
    }
    if !runs_config {
        return;
    }
    if holds_config {
        found.substitution = Substitution::All;
    }
    for (name, service) in services {
        let names = [name, &service["container_name"]].into_iter().filter_map(Value::as_str);
        found.services.extend(names.map(str::to_owned));
        // A service that joins another's network may listen on Alloy's loopback.
        if text_of(&service["network_mode"]).contains(':') {
            found.places.push(Place::Container);
        }
    }
}

/// Like Docker's parser, and unlike `crate::yaml`, this one takes a `]` that is not indented.
fn parse(text: &str) -> Option<Value> {
    if !text.contains("alloy") || text.matches(['[', '{']).count() > MAX_BRACKETS {
        return None;
    }
    let mut file: Value = serde_yaml::from_str(text).ok()?;
    file.apply_merge().ok()?;
    Some(file)
}

fn place(service: &Value) -> Place {
    // Another entrypoint may start more than Alloy, and `extends` may bring a `network_mode`.
    let runs_only_alloy = is_alloy_image(text_of(&service["image"]))
        && service["entrypoint"].is_null()
        && service["extends"].is_null();
    match text_of(&service["network_mode"]) {
        "" | "bridge" if runs_only_alloy => Place::ComposeService,
        "" | "bridge" => Place::Container,
        _ => Place::SharedNetwork,
    }
}

/// The paths on the host that a service is given, as `volumes` or as `configs`.
fn mounted_paths<'v>(file: &'v Value, service: &'v Value) -> impl Iterator<Item = &'v str> {
    let sources = |key| {
        service[key].as_sequence().into_iter().flatten().map(|entry| match entry.as_str() {
            Some(short) => short.split(':').next().unwrap_or_default(),
            None => text_of(&entry["source"]),
        })
    };
    sources("volumes").chain(sources("configs").map(|name| text_of(&file["configs"][name]["file"])))
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
