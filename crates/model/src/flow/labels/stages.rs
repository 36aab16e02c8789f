//! What the stages of `loki.process` do to labels, and to the values that they extract.

use super::Effect;
use crate::flow::{Node, pattern};
use crate::{Block, Kind, Value};

/// `Some(true)` if an object has the key, and `None` if its keys can't be seen.
fn has_key(object: Option<&Value>, key: &str) -> Option<bool> {
    match object {
        None | Some(Value { kind: Kind::Null, .. }) => Some(false),
        Some(object @ Value { kind: Kind::Object(_), .. }) => Some(object.get(key).is_some()),
        Some(_) => None,
    }
}

fn lists(list: Option<&Value>, name: &str) -> Option<bool> {
    list?.list()?.iter().try_fold(false, |found, item| Some(found || item.text()? == name))
}

/// Whether a regex or a pattern has a group of this name.
fn captures(stage: Block, name: &str) -> Option<bool> {
    let text = stage.value("expression").or(stage.value("pattern"))?.text()?;
    let is_group = |(at, _): (usize, &str)| {
        text[at + 1..].strip_prefix(name).is_some_and(|rest| rest.starts_with('>'))
    };
    Some(text.match_indices("<").any(is_group))
}

/// The name that an entry of `values` reads: its value, or else its key.
pub fn source_of<'a>(key: &'a str, value: &'a Value<'a>) -> Option<&'a str> {
    match &value.kind {
        Kind::Null => Some(key),
        _ => value.text().map(|source| if source.is_empty() { key } else { source }),
    }
}

/// Whether a stage puts `name` among the extracted values. `None` if it may.
pub fn extracts(stage: Block, name: &str) -> Option<bool> {
    let by_regex =
        || stage.value("regex").is_none_or(|regex| regex.text() == Some("")).then_some(false);
    match stage.name().strip_prefix("stage.") {
        Some("json") => {
            has_key(stage.value("expressions"), name)?.then_some(true).or_else(by_regex)
        }
        Some("logfmt") => has_key(stage.value("mapping"), name)?.then_some(true).or_else(by_regex),
        Some("regex" | "replace" | "pattern") => captures(stage, name),
        Some("template") => Some(stage.value("source")?.text()? == name),
        Some("cri") => Some(matches!(name, "flags" | "stream" | "content" | "time")),
        Some("docker") => Some(matches!(name, "output" | "stream" | "timestamp")),
        Some("geoip") if name.starts_with("geoip_") => Some(true),
        Some("geoip") => has_key(stage.value("custom_lookups"), name),
        Some("truncate") => Some(name == "truncated"),
        Some("eventlogmessage" | "windowsevent") => None,
        Some(_) if stage.schema().is_none() => None,
        _ => Some(false),
    }
}

/// Whether a stage makes `name` a label. `None` if it may.
pub fn labels(stage: Block, name: &str) -> Option<bool> {
    match stage.name().strip_prefix("stage.") {
        Some("labels" | "static_labels") => has_key(stage.value("values"), name),
        Some("regex" | "pattern") if stage.bool("labels_from_groups") != Some(false) => {
            captures(stage, name)
        }
        Some("cri" | "docker") => Some(name == "stream"),
        Some("tenant") => Some(name == "__tenant_id__"),
        Some(_) if stage.schema().is_none() => None,
        _ => Some(false),
    }
}

/// Whether a stage makes `name` structured metadata. `None` if it may.
pub fn sets_metadata(stage: Block, name: &str) -> Option<bool> {
    match stage.name() {
        "stage.structured_metadata" if stage.value("regex").is_some() => None,
        "stage.structured_metadata" => has_key(stage.value("values"), name),
        _ => stage.schema().map(|_| false),
    }
}

/// Whether a stage takes the label `name` away. `None` if it may.
pub fn removes(node: Node, stage: Block, name: &str) -> Option<bool> {
    match stage.name() {
        "stage.label_drop" => lists(stage.value("values"), name),
        "stage.label_keep" => lists(stage.value("values"), name).map(|kept| !kept),
        "stage.pack" => lists(stage.value("labels"), name),
        "stage.structured_metadata" => {
            has_key(stage.value("values"), name)?;
            let mut moved = stage.value("values").map_or(&[][..], Value::members).iter();
            let listed = moved.any(|entry| source_of(entry.key.text, &entry.value) == Some(name));
            match stage.text("regex")? {
                regex if listed || regex.is_empty() => Some(listed),
                regex => pattern::matches(node.graph, &format!(".*(?:{regex}).*"), name),
            }
        }
        _ => Some(false),
    }
}

/// Whether `inner` is `outer`, or stands within it.
pub fn holds(outer: Block, inner: Block) -> bool {
    outer.syntax().span.contains(inner.syntax().span.start)
}

/// `asker` is the stage that will read the label, if the question is not about what leaves.
pub(super) fn apply<'a>(
    node: Node<'a>,
    stage: Block<'a>,
    asker: Option<Block<'a>>,
    name: &str,
    effect: &mut Effect<'a>,
) {
    // A stage within a `match` runs for some lines only, but for all that reach a stage beside it.
    let always = || {
        let around = stage.parent().filter(|parent| parent.parent().is_some());
        around.is_none_or(|around| asker.is_some_and(|asker| holds(around, asker)))
    };
    let entry = || stage.value("values").and_then(|values| values.get(name));
    match labels(stage, name) {
        Some(true) if stage.name() == "stage.static_labels" => {
            let value = entry().map(|value| (node.sketch(value), value.at));
            if let Some((text, at)) = value.filter(|(text, _)| !text.is_empty()) {
                effect.set(text, at, false, always());
            }
        }
        Some(true) => effect.set_from_data(entry().map_or(stage.span(), |value| value.at)),
        None => effect.unseen = true,
        Some(false) => match removes(node, stage, name) {
            Some(false) => {}
            known => effect.remove(stage.span(), known.is_some() && always()),
        },
    }
}
