//! Follows an extracted value forwards to its readers, and back to the stage that gave it.

use super::stages::{extracts, source_of};
use crate::flow::{Edge, Node};
use crate::strings::re2;
use crate::{Block, Kind, Value};

impl<'a> Node<'a> {
    /// The stages that come before one of its stages, in order.
    pub fn stages_before(self, stage: Block<'a>) -> impl Iterator<Item = Block<'a>> {
        self.descendants().take_while(move |it| it.span() != stage.span())
    }

    /// The stages after this one. `None` if the rule has too few steps left to look at them all.
    pub fn stages_after(self, stage: Block<'a>) -> Option<impl Iterator<Item = Block<'a>>> {
        let later = self.descendants().skip_while(move |it| it.span() != stage.span()).skip(1);
        self.affords_stages().then_some(later)
    }

    /// The last stage before `reader` that changes an extracted value, if that is certain.
    pub fn giver(self, reader: Block<'a>, name: &str) -> Option<Block<'a>> {
        let earlier = self.affords_stages().then(|| self.stages_before(reader))?;
        let gives = |stage: &Block| extracts(*stage, name) != Some(false) || edits(*stage, name);
        earlier.filter(gives).last().filter(|stage| extracts(*stage, name) == Some(true))
    }

    /// Whether all its lines come straight from files, and so have no time or metadata of their own.
    pub fn is_fed_by_files(self) -> bool {
        let is_file =
            |edge: Edge| self.graph.spend(1) && edge.from().builtin() == "loki.source.file";
        !self.is_fed_elsewhere() && self.inputs().next().is_some() && self.inputs().all(is_file)
    }

    fn affords_stages(self) -> bool {
        self.graph.spend(1 + self.syntax().span.range().len() / 64)
    }
}

fn edits(stage: Block, name: &str) -> bool {
    matches!(stage.name(), "stage.replace" | "stage.luhn")
        && stage.value("source").is_some_and(|it| it.text().is_none_or(|source| source == name))
}

/// Whether a stage has no `source`, and so works on the line.
pub fn has_no_source(stage: Block) -> bool {
    stage.value("source").is_none_or(|it| it.text() == Some(""))
}

/// Whether a stage extracts values from the line itself.
pub fn parses_line(stage: Block) -> bool {
    matches!(stage.name(), "stage.json" | "stage.logfmt" | "stage.pattern" | "stage.regex")
        && has_no_source(stage)
}

/// The values that a stage gives, if it does nothing else and all their names are known.
pub fn only_gives<'a>(stage: Block<'a>) -> Option<Vec<&'a str>> {
    let keys = |name| match &stage.value(name)?.kind {
        Kind::Object(members) => Some(members.iter().map(|it| it.key.text).collect()),
        _ => None,
    };
    match stage.name() {
        "stage.json" | "stage.logfmt" if stage.value("regex").is_some() => None,
        "stage.json" if stage.bool("drop_malformed") == Some(false) => keys("expressions"),
        "stage.logfmt" => keys("mapping"),
        "stage.regex" if stage.bool("labels_from_groups") == Some(false) => {
            Some(re2::check(stage.text("expression")?).ok()?.named().collect())
        }
        "stage.template" => Some(vec![stage.text("source")?]),
        "stage.replace" if !has_no_source(stage) => {
            let groups = re2::check(stage.text("expression")?).ok()?;
            Some([stage.text("source")?].into_iter().chain(groups.named()).collect())
        }
        _ => None,
    }
}

/// False only if a stage is sure not to read an extracted value.
pub fn may_read(stage: Block, name: &str) -> bool {
    let names = |value: &Value| {
        let items = value.list().unwrap_or(std::slice::from_ref(value));
        items.iter().any(|it| it.text().is_none_or(|text| text.split(',').any(|it| it == name)))
    };
    let reads = |argument: &str, value: &Value| match (stage.name(), argument) {
        ("stage.labels" | "stage.structured_metadata", "values") => match &value.kind {
            Kind::Object(members) => members
                .iter()
                .any(|it| source_of(it.key.text, &it.value).is_none_or(|it| it.contains(name))),
            _ => true,
        },
        ("stage.structured_metadata", "regex") => true,
        (_, "template" | "replace") => value.text().is_none_or(|it| template_may_read(it, name)),
        (_, "source" | "sources" | "labels" | "name") => names(value),
        _ => false,
    };
    // These have a default source, or take every value.
    matches!(stage.name(), "stage.eventlogmessage" | "stage.windowsevent" | "stage.truncate")
        || stage.schema().is_none()
        || stage.attributes().any(|it| reads(it.name(), it.value()))
}

fn template_may_read(template: &str, name: &str) -> bool {
    // A dot or a dollar sign by itself is all of the values.
    let mut words = template.split([' ', '\t', '\n', '{', '}', '(', ')', '|', '-']);
    template.contains(name) || words.any(|word| matches!(word, "." | "$"))
}
