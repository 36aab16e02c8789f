//! What the files around a config show about how it is run.
//!
//! They are read when a rule first asks, and only for `Caller::Lint`. A file counts only if it
//! names the config, and one that can't be read or parsed is passed over.

mod compose;
mod kubernetes;
mod search;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use self::search::{Search, file_name};
use crate::{AlloyVersion, Caller, Component, Config, load};

#[derive(Debug, Default)]
pub struct Surroundings {
    /// Where each file that runs the config puts it.
    places: Vec<Place>,
    /// The names of the Compose services beside Alloy's.
    services: BTreeSet<String>,
    /// The release of each image of Alloy that runs it. `None` is a tag such as `latest`.
    versions: BTreeSet<Option<AlloyVersion>>,
    pub substitution: Substitution,
    is_in_repository: bool,
    is_deployed_by_ansible: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Place {
    /// Alloy's own image, as a Compose service with a network of its own.
    ComposeService,
    /// A container that shares the network of its host, or of another container.
    SharedNetwork,
    /// Any other container.
    Container,
    Kubernetes,
}

/// Which variables another program fills in before Alloy reads the config.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Substitution {
    #[default]
    None,
    /// `${NAME}`, as Flux and Terraform do.
    Braced,
    /// `$NAME` too, as `envsubst` and Compose do.
    All,
}

impl<'a> Config<'a> {
    /// This reads files, so ask only when a finding depends on the answer.
    pub fn surroundings(&'a self) -> &'a Surroundings {
        self.surroundings.get_or_init(|| {
            if self.options.caller == Caller::Lint {
                Surroundings::of(self)
            } else {
                Surroundings::default()
            }
        })
    }

    /// The texts of the other `.alloy` files of its directory, if it was named as a single file.
    /// This reads files too.
    pub fn siblings(&self) -> &[String] {
        self.siblings.get_or_init(|| {
            let ([file], _) = self.given_and_imported() else { return Vec::new() };
            let path = Path::new(file.name);
            let is_alone = self.options.each_file || !load::is_alloy_file(path);
            if self.options.caller != Caller::Lint || is_alone {
                return Vec::new();
            }
            Search::around(path).map_or(Vec::new(), |mut search| search.siblings())
        })
    }

    /// Whether one of its `siblings` uses a component, and has none of that name itself.
    pub fn is_used_by_sibling(&self, component: Component) -> bool {
        let (name, label) = (component.name(), component.label());
        let (reference, header) = (format!("{name}.{label}."), format!("{name} \"{label}\""));
        self.siblings().iter().any(|text| text.contains(&reference) && !text.contains(&header))
    }
}

impl Surroundings {
    fn of<'a>(config: &'a Config<'a>) -> Self {
        let mut found = Self::default();
        let (given, _) = config.given_and_imported();
        if let Some(mut search) = given.first().and_then(|file| Search::around(file.name.as_ref()))
        {
            found.read_deployments(&mut search);
            found.is_in_repository = search.is_in_repository;
            found.is_deployed_by_ansible = is_deployed_by_ansible(&search);
        }
        if found.places.is_empty() && kubernetes::is_in_cluster(config) {
            found.places.push(Place::Kubernetes);
        }
        found
    }

    fn read_deployments(&mut self, search: &mut Search) {
        for path in search.nearby_files(may_deploy) {
            let name = file_name(&path).to_ascii_lowercase();
            let Some(text) = search.read(&path) else { continue };
            if compose::is_compose_file(&name) {
                compose::read(&path, &text, &search.config, self);
            } else if is_dockerfile(&name) {
                self.read_dockerfile(&path, &text, &search.config);
            }
            self.read_commands(&text, &search.config);
        }
        kubernetes::read(search, self);
    }

    fn read_dockerfile(&mut self, path: &Path, text: &str, config: &Path) {
        let (mut image, mut copies_config) = ("", false);
        for line in text.lines() {
            let mut words = line.split_whitespace().filter(|word| !word.starts_with("--"));
            match words.next().map(str::to_ascii_uppercase).as_deref() {
                Some("FROM") if !copies_config => image = words.next().unwrap_or_default(),
                Some("COPY" | "ADD") => {
                    let Some(source) = words.next() else { continue };
                    // The context of the build is often a directory above the Dockerfile.
                    let is_named = config.ends_with(source.trim_start_matches("./"));
                    copies_config |=
                        is_named || is_alloy_image(image) && search::leads_to(path, source, config);
                }
                _ => {}
            }
        }
        if copies_config {
            self.places.push(Place::Container);
            self.add_image(image);
        }
    }

    /// Looks for a command that fills in the config's variables.
    fn read_commands(&mut self, text: &str, config: &Path) {
        let text = text.replace("\\\n", " ");
        for line in text.lines().filter(|line| line.contains(file_name(config))) {
            if line.contains("envsubst") {
                self.substitution = Substitution::All;
            } else if line.contains("templatefile(") {
                self.substitution = self.substitution.max(Substitution::Braced);
            }
        }
    }

    fn add_image(&mut self, image: &str) {
        if is_alloy_image(image) {
            let tagged = image.split('@').next().unwrap_or_default();
            self.versions.insert(tagged.rsplit_once(':').and_then(|(_, tag)| tag.parse().ok()));
        }
    }

    /// Whether nothing shows how it is run.
    pub fn is_unknown(&self) -> bool {
        self.places.is_empty() && self.substitution == Substitution::None
    }

    /// Whether it runs only in containers that have a network of their own.
    pub fn has_own_network(&self) -> bool {
        !self.places.is_empty() && !self.places.contains(&Place::SharedNetwork)
    }

    /// Whether it runs only as a Compose service in which nothing but Alloy listens on loopback.
    pub fn is_alone_on_loopback(&self) -> bool {
        !self.places.is_empty() && self.places.iter().all(|place| *place == Place::ComposeService)
    }

    /// Whether the files show a project or a container, and no sign of a fleet of hosts.
    pub fn suggests_one_host(&self) -> bool {
        let is_fleet = self.is_deployed_by_ansible || self.places.contains(&Place::Kubernetes);
        (self.is_in_repository || !self.places.is_empty()) && !is_fleet
    }

    /// Whether a host's name is that of a Compose service beside Alloy's.
    pub fn has_service(&self, host: &str) -> bool {
        self.services.contains(host)
    }

    /// The release of Alloy that runs it, if all of its images name the same one.
    pub fn pinned_version(&self) -> Option<AlloyVersion> {
        if self.versions.len() == 1 { *self.versions.first()? } else { None }
    }
}

/// Whether a file of this name may say how a config is deployed.
fn may_deploy(name: &str) -> bool {
    // A directory may hold hundreds of configs, and this is the quickest test.
    if name.ends_with(".alloy") {
        return false;
    }
    let name = name.to_ascii_lowercase();
    let is_script = name.ends_with(".sh") || name.ends_with(".tf") || name == "makefile";
    is_script || is_dockerfile(&name) || compose::is_compose_file(&name)
}

fn is_dockerfile(name: &str) -> bool {
    name.contains("dockerfile") || name.contains("containerfile")
}

fn is_deployed_by_ansible(search: &Search) -> bool {
    const SIGNS: [&str; 5] = ["ansible.cfg", "group_vars", "inventory", "playbooks", "tasks"];
    let has_sign = |directory: &PathBuf| SIGNS.iter().any(|sign| directory.join(sign).exists());
    file_name(&search.config).ends_with(".j2") || search.directories.iter().any(has_sign)
}

fn is_alloy_image(image: &str) -> bool {
    let name = image.rsplit_once("grafana/").map_or("", |(_, name)| name);
    name.split([':', '@']).next() == Some("alloy")
}
