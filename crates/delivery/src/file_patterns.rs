//! The files that a source's config names, and those on the host that match.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use alloy_host_diagnostic::secret::Secret;
use alloy_host_host::glob::{self, Match};
use alloy_host_model::flow::{Leaf, Node};
use alloy_host_model::{Block, Kind, Value};

use crate::settings::Settings;
use crate::survey::target_givers;
use alloy_host_host::identity::Identity;

pub struct Pattern {
    path: Secret,
    is_glob: bool,
    excluded: Vec<Secret>,
    /// Alloy passes over a file that has not been written for this long.
    max_age: Option<Duration>,
    /// It comes from no variable, and so may be shown.
    pub is_written: bool,
    /// All that makes the labels under which Alloy keeps its place in these files. `None` for a
    /// source that starts at the end of a file which it has no place in.
    pub position_labels: Option<Secret>,
}

/// The patterns with a known value, in the source and in each `local.file_match` that feeds it.
pub fn of<'a>(settings: Settings<'a>) -> Vec<Pattern> {
    let mut patterns = Vec::new();
    let source = settings.node;
    let mut add = |node: Node<'a>,
                   path: &'a Value<'a>,
                   excluded: &[&'a Value<'a>],
                   glob: Option<(Block, &str)>,
                   position_labels: Option<Secret>| {
        let resolve = |value| Settings { node, ..settings }.resolve(value).ok();
        let max_age = glob.and_then(|(block, name)| u64::try_from(block.duration(name)?).ok());
        patterns.extend(resolve(path).map(|resolved| Pattern {
            path: resolved,
            is_glob: glob.is_some(),
            excluded: excluded.iter().copied().filter_map(resolve).collect(),
            max_age: max_age.filter(|age| *age > 0).map(Duration::from_nanos),
            is_written: path.text().is_some(),
            position_labels,
        }));
    };
    let items = |name| source.value(name).map_or(&[][..], Value::items);
    for path in items("include") {
        add(
            source,
            path,
            &Vec::from_iter(items("exclude")),
            Some((**source, "exclude_older_than")),
            None,
        );
    }
    let own_match = source.block("file_match").filter(|it| it.bool("enabled") == Some(true));
    let matchers =
        target_givers(source).into_iter().filter(|it| it.builtin() == "local.file_match");
    let lists = matchers.map(|node| (node, "path_targets", Some(**node)));
    for (node, name, glob) in lists.chain([(source, "targets", own_match)]) {
        let Some(list) = node.attribute(name) else { continue };
        node.leaves(list, |leaf| {
            if let Leaf::Object(target) = leaf
                && let Some(path) = target.get("__path__")
            {
                let excluded = Vec::from_iter(target.get("__path_exclude__"));
                let labels = position_labels(Settings { node, ..settings }, source, target);
                add(node, path, &excluded, glob.map(|block| (block, "ignore_older_than")), labels);
            }
        });
    }
    patterns
}

/// The target's own labels, and the rules that it passes on its way to the source.
fn position_labels<'a>(
    settings: Settings<'a>,
    source: Node<'a>,
    target: &'a Value<'a>,
) -> Option<Secret> {
    let Kind::Object(members) = &target.kind else { return None };
    if source.bool("tail_from_end") == Some(true) {
        return None;
    }
    let config = source.config;
    let text = |value: &'a Value<'a>| match settings.resolve(value) {
        Ok(resolved) => resolved.expose().to_owned(),
        Err(_) => config.text(value.at).to_owned(),
    };
    let labels = members.iter().filter(|member| !member.key.text.starts_with("__"));
    let labels = BTreeMap::from_iter(labels.map(|member| (member.key.text, text(&member.value))));
    let mut rules = Vec::new();
    for giver in target_givers(source) {
        for rule in giver.blocks("rule") {
            let settings =
                BTreeMap::from_iter(rule.attributes().map(|it| (it.name(), text(it.value()))));
            // These decide which files are read, and change no label.
            if !matches!(rule.text("action"), Some("keep" | "drop")) {
                rules.push(settings);
            }
        }
    }
    Some(Secret::new(format!("{labels:?}{rules:?}")))
}

impl Pattern {
    /// The files that Alloy would read, as root sees them. `None` if the search is over its limit.
    pub fn matches(&self, identity: &Identity) -> Option<Vec<Match>> {
        let absolute = |path: &Secret| identity.absolute(path.expose().as_ref());
        let path = absolute(&self.path);
        if !self.is_glob {
            let file = path.is_file().then_some(Match { path, listed_directories: 0 });
            return Some(Vec::from_iter(file));
        }
        let excluded: Vec<_> = self.excluded.iter().map(absolute).collect();
        let mut files = glob::matches(&path, &excluded)?;
        files.retain(|file| !self.is_too_old(&file.path));
        Some(files)
    }

    fn is_too_old(&self, path: &Path) -> bool {
        let age = || path.metadata().ok()?.modified().ok()?.elapsed().ok();
        self.max_age.is_some_and(|most| age() > Some(most))
    }
}
