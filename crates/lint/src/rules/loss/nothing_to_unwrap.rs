use alloy_host_diagnostic::Level;
use alloy_host_model::components::Quality;
use alloy_host_model::flow::labels::Tracer;
use alloy_host_model::flow::labels::extracted::{has_no_source, may_read};
use alloy_host_model::flow::labels::stages::{extracts, source_of};
use alloy_host_model::flow::{Graph, Node, Role};
use alloy_host_model::{Block, Config, Value};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "nothing-to-unwrap",
    why: "`stage.docker` and `stage.cri` take off the wrapper that a container runtime writes \
          around each line in its files. Docker's API, Kubernetes' API and the journal give lines \
          without one, so these stages do nothing there. That is a note, and a warning if a later \
          stage needs a value from the wrapper.",
    bad: r#"loki.source.docker "all" {
	host       = "unix:///var/run/docker.sock"
	targets    = []
	forward_to = [loki.process.all.receiver]
}

loki.process "all" {
	forward_to = []

	stage.docker { }
}
"#,
    good: r#"loki.source.file "all" {
	targets    = [{"__path__" = "/var/lib/docker/containers/a1/a1-json.log"}]
	forward_to = [loki.process.all.receiver]
}

loki.process "all" {
	forward_to = []

	stage.docker { }
}
"#,
    check,
};

/// A longer run of components is not followed back to its sources.
const MAX_DEPTH: u8 = 16;

/// What `stage.docker` or `stage.cri` extracts.
const WRAPPER_VALUES: [&str; 6] = ["stream", "output", "timestamp", "content", "flags", "time"];

fn check(config: &Config, report: &mut Report) {
    for node in Graph::of(config).processes() {
        for stage in node.descendants().filter(|stage| expects_wrapper(*stage)) {
            let Some(source) = unwrapped_source(node, 0) else { break };
            let (name, source) = (stage.name(), source.builtin());
            let cause =
                format!("`{source}` gives lines without the wrapper that this `{name}` reads");
            let needed = WRAPPER_VALUES.into_iter().find(|it| is_needed(node, stage, it));
            let (level, message) = match needed {
                Some(value) => (Level::Warning, format!("{cause}, so `{value}` is never set")),
                None if name == "stage.json" => (Level::Warning, cause),
                None => (Level::Note, cause),
            };
            let help = match (needed, source) {
                (Some("stream"), "loki.source.docker") => {
                    "remove the stage, and copy `__meta_docker_container_log_stream` to `stream` \
                     in the source's `relabel_rules`"
                }
                _ if level == Level::Warning => "remove it, and the stages that read its values",
                _ => "remove the stage",
            };
            report.add(level, stage.span(), message).help(help);
        }
    }
}

fn expects_wrapper(stage: Block) -> bool {
    let reads = |key| {
        let mut entries = stage.value("expressions").map_or(&[][..], Value::members).iter();
        entries.any(|entry| source_of(entry.key.text, &entry.value) == Some(key))
    };
    match stage.name() {
        "stage.docker" | "stage.cri" => true,
        // These are the keys of Docker's own files.
        "stage.json" => has_no_source(stage) && reads("log") && (reads("stream") || reads("attrs")),
        _ => false,
    }
}

/// One of a node's sources, if all of them give lines without a wrapper.
fn unwrapped_source(node: Node, depth: u8) -> Option<Node> {
    if let Role::Source(_) = node.role() {
        return node.facts().has(Quality::UnwrappedLines).then_some(node);
    }
    if depth > MAX_DEPTH || node.is_fed_elsewhere() || node.user().is_some() {
        return None;
    }
    let mut source = None;
    for edge in node.inputs() {
        if !node.graph.spend(1) {
            return None;
        }
        source = Some(unwrapped_source(edge.from(), depth + 1)?);
    }
    source
}

/// Whether a later stage reads a value that only `unwrapper` could give.
fn is_needed<'a>(node: Node<'a>, unwrapper: Block<'a>, name: &str) -> bool {
    let mut others = node.descendants().filter(|stage| stage.span() != unwrapper.span());
    extracts(unwrapper, name) == Some(true)
        && node.stages_after(unwrapper).is_some_and(|mut later| later.any(|it| may_read(it, name)))
        && others.all(|stage| extracts(stage, name) == Some(false))
        && Tracer::new(name).sent_to(node).is_never_set()
}
