//! Two sources that read the same file, or the same part of the journal.

use std::borrow::Cow;

use alloy_host_model::flow::labels::Tracer;
use alloy_host_model::flow::{Graph, Leaf, Node, Signals, UNKNOWN};
use alloy_host_model::{Value, flow};
use alloy_host_syntax::Location;
use globset::GlobBuilder;

use super::{Ways, twice};
use crate::Report;

/// What compiling a glob costs, in a graph's steps.
const COMPILE_STEPS: usize = 500;
const GLOB_SIGNS: [char; 6] = ['*', '?', '[', ']', '{', '}'];

/// One path, glob or journal that a node reads.
struct Input<'a> {
    node: Node<'a>,
    text: Cow<'a, str>,
    at: Location,
    is_glob: bool,
    /// The length of the text before the first sign of a glob.
    plain_length: usize,
}

pub(super) fn check(graph: Graph, report: &mut Report) {
    let mut inputs: Vec<_> = graph.nodes().flat_map(inputs_of).collect();
    inputs.retain(|input| !input.text.contains(UNKNOWN));
    // Equal paths, and the paths that start as a glob does, come next to each other.
    inputs.sort_by(|a, b| a.start().cmp(b.start()));
    for (index, first) in inputs.iter().enumerate() {
        for second in &inputs[index + 1..] {
            if !second.start().starts_with(first.start()) || !graph.spend(1) {
                break;
            }
            let narrower = if first.covers(second) {
                second
            } else if second.covers(first) {
                first
            } else {
                continue;
            };
            if !are_both_read(first, second, &narrower.text) {
                continue;
            }
            let mut ways = Ways::default();
            ways.add(first.node, Signals::TARGETS);
            if let Some(sink) = ways.add(second.node, Signals::TARGETS) {
                report_overlap(first, second, narrower, sink, report);
            }
        }
    }
}

fn report_overlap(
    first: &Input,
    second: &Input,
    narrower: &Input,
    sink: Node,
    report: &mut Report,
) {
    if first.text == second.text {
        let at = first.at.max(second.at);
        return twice(at, "the same logs, which another component reads too,", sink, report);
    }
    let wider = if narrower.at == first.at { second } else { first };
    let (glob, path, sink) = (&wider.text, &narrower.text, sink.full_path());
    let exclusion = if wider.node.attribute("include").is_some() {
        format!("add {path:?} to the `exclude` beside that glob")
    } else {
        format!("add `\"__path_exclude__\" = {path:?}` to the target with that glob")
    };
    report
        .warning(
            narrower.at,
            format!("{glob:?} matches this too, so each line reaches `{sink}` twice"),
        )
        .help(exclusion);
}

fn inputs_of<'a>(node: Node<'a>) -> Vec<Input<'a>> {
    let input = |text: Cow<'a, str>, at, expands| {
        let plain_length = text.find(GLOB_SIGNS).unwrap_or(text.len());
        let is_glob = expands && plain_length < text.len();
        Input { node, text, at, is_glob, plain_length }
    };
    match node.builtin() {
        "loki.source.journal" if node.value("relabel_rules").is_none() => {
            let part = |name| node.value(name).map(|value| node.sketch(value)).unwrap_or_default();
            vec![input(format!(" {} {}", part("path"), part("matches")).into(), node.span(), false)]
        }
        "loki.source.file" | "local.file_match" => {
            let expands =
                node.builtin() == "local.file_match" || node.block("file_match").is_some();
            let paths = Tracer::new("__path__").in_targets(node).origins.into_iter();
            paths.map(|path| input(path.text, path.at, expands)).collect()
        }
        "otelcol.receiver.filelog" => {
            let paths = node.value("include").map_or(&[][..], Value::items).iter();
            paths.map(|path| input(node.sketch(path), path.at, true)).collect()
        }
        _ => Vec::new(),
    }
}

impl Input<'_> {
    /// Its text before the first sign of a glob.
    fn start(&self) -> &str {
        &self.text[..self.plain_length]
    }

    /// Whether it reads all that another does.
    fn covers(&self, other: &Self) -> bool {
        // A `*` here must not stand for the `**` of the other, which goes deeper.
        let is_deeper = other.text.contains("**") && !self.text.contains("**");
        self.text == other.text
            || self.is_glob
                && !is_deeper
                && matches(self.node, &self.text, &other.text) == Some(true)
    }
}

/// `None` if the glob is invalid, or the rule can afford no more.
fn matches(node: Node, glob: &str, path: &str) -> Option<bool> {
    let end = glob.rsplit(GLOB_SIGNS).next().unwrap_or_default();
    if !path.ends_with(end.trim_start_matches('/')) {
        return Some(false);
    }
    if !node.graph.spend(COMPILE_STEPS + glob.len()) {
        return None;
    }
    let glob = GlobBuilder::new(glob).literal_separator(true).build().ok()?;
    // Unlike a single glob, a set gives an error when it is too large to compile.
    Some(globset::GlobSet::new([glob]).ok()?.is_match(path))
}

fn are_both_read(first: &Input, second: &Input, path: &str) -> bool {
    // Readers that share their targets are a fork, which is reported as one.
    if first.at == second.at || first.node.run_group() != second.node.run_group() {
        return false;
    }
    // One component reads a file once for each set of labels.
    if first.node.id == second.node.id {
        let labels = other_labels(first).zip(other_labels(second));
        if labels.is_none_or(|(first, second)| first == second) {
            return false;
        }
    }
    !may_exclude(first.node, path) && !may_exclude(second.node, path)
}

/// The labels that are written beside a path.
fn other_labels<'a>(input: &Input<'a>) -> Option<Vec<(&'a str, Cow<'a, str>)>> {
    let mut found = None;
    input.node.leaves(input.node.targets()?, |leaf| {
        if let Leaf::Object(target) = leaf
            && target.get("__path__").is_some_and(|path| path.at == input.at)
        {
            let plain = target.members().iter().filter(|it| !it.key.text.starts_with("__"));
            let mut labels: Vec<_> =
                plain.map(|it| (it.key.text, flow::sketch(&it.value))).collect();
            labels.sort();
            found = Some(labels);
        }
    });
    found
}

fn may_exclude(node: Node, path: &str) -> bool {
    let excludes = |glob: &&str| !glob.is_empty() && matches(node, glob, path) != Some(false);
    match node.builtin() {
        "loki.source.journal" => false,
        "otelcol.receiver.filelog" => {
            node.texts("exclude").is_none_or(|it| it.iter().any(excludes))
        }
        _ => {
            let globs = Tracer::new("__path_exclude__").in_targets(node);
            globs.all().is_none_or(|all| all.iter().any(|glob| *glob == path || excludes(glob)))
        }
    }
}
