//! Reads a Compose file for the services that run the config.

use std::path::Path;

use super::search::{is_yaml, leads_to};
use super::{Place, Substitution, Surroundings, is_alloy_image};
use crate::yaml::{self, Kind, Node};

pub(super) fn is_compose_file(name: &str) -> bool {
    is_yaml(name) && (name.contains("compose") || name.contains("stack"))
}

pub(super) fn read(path: &Path, text: &str, config: &Path, found: &mut Surroundings) {
    if !text.contains("alloy") {
        return;
    }
    let Ok(file) = yaml::parse(text) else { return };
    let holds_config = path == config;
    let services = member(&file, "services").map_or(&[][..], members);
    let mut runs_config = false;
    for (name, service) in services {
        let image = text_of(service, "image");
        let is_alloy = image.contains("alloy") || name.as_str().is_some_and(is_named_alloy);
        let is_given = |source: &str| leads_to(path, source, config);
        if !is_alloy || !holds_config && !mounted_paths(&file, service).any(is_given) {
            continue;
        }
        runs_config = true;
        found.add_image(image);
        found.places.push(place(service));
    }
    if !runs_config {
        return;
    }
    if holds_config {
        found.substitution = Substitution::All;
    }
    for (name, service) in services {
        let names = [name.as_str().unwrap_or_default(), text_of(service, "container_name")];
        found.services.extend(names.into_iter().filter(|it| !it.is_empty()).map(str::to_owned));
    }
    // A service that joins another's network shares that one's loopback too.
    let joins_another = |service: &Node| text_of(service, "network_mode").contains(':');
    if services.iter().any(|(_, service)| joins_another(service)) {
        found.places.push(Place::Container);
    }
}

fn is_named_alloy(name: &str) -> bool {
    name.contains("alloy")
}

fn place(service: &Node) -> Place {
    // A service that extends another may take its `network_mode` from there.
    let is_plain = member(service, "extends").is_none() && member(service, "entrypoint").is_none();
    match text_of(service, "network_mode") {
        "" | "bridge" if is_plain && is_alloy_image(text_of(service, "image")) => {
            Place::ComposeService
        }
        "" | "bridge" => Place::Container,
        _ => Place::SharedNetwork,
    }
}

/// The paths on the host that a service is given, as `volumes` or as `configs`.
fn mounted_paths<'n>(file: &'n Node, service: &'n Node) -> impl Iterator<Item = &'n str> {
    let sources = |key| {
        let entries = member(service, key).map_or(&[][..], items).iter();
        entries.map(|entry| match entry.as_str() {
            Some(short) => short.split(':').next().unwrap_or_default(),
            None => text_of(entry, "source"),
        })
    };
    let file_of = |name| Some(text_of(member(member(file, "configs")?, name)?, "file"));
    sources("volumes").chain(sources("configs").filter_map(file_of))
}

fn members(node: &Node) -> &[(Node, Node)] {
    match &node.kind {
        Kind::Map(members) => members,
        _ => &[],
    }
}

fn items(node: &Node) -> &[Node] {
    match &node.kind {
        Kind::List(items) => items,
        _ => &[],
    }
}

fn member<'n>(node: &'n Node, key: &str) -> Option<&'n Node> {
    members(node).iter().find(|(name, _)| name.as_str() == Some(key)).map(|(_, value)| value)
}

fn text_of<'n>(node: &'n Node, key: &str) -> &'n str {
    member(node, key).and_then(Node::as_str).unwrap_or_default()
}
