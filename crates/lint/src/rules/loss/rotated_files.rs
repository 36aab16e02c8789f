use alloy_host_model::Config;
use alloy_host_model::flow::labels::Tracer;
use alloy_host_model::flow::{Graph, Node, Role, Signals};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "rotated-files",
    why: "`loki.source.file` knows a file by its path, so a glob that also matches rotated copies \
          sends each of them again. It unpacks every file or none: an archive is sent as binary \
          lines without `decompression`, and a plain file is not read with it.",
    bad: r#"loki.source.file "app" {
	targets    = [{"__path__" = "/var/log/app/*.log*"}]
	forward_to = []

	file_match {
		enabled = true
	}
}
"#,
    good: r#"loki.source.file "app" {
	targets    = [{"__path__" = "/var/log/app/*.log"}]
	forward_to = []

	file_match {
		enabled = true
	}
}
"#,
    check,
};

const PACKED: [&str; 6] = ["gz", "bz2", "z", "xz", "zst", "zip"];
const PLAIN: [&str; 5] = ["log", "txt", "json", "out", "err"];

fn check(config: &Config, report: &mut Report) {
    let is_reader = |node: &Node| node.builtin() == "loki.source.file";
    for node in Graph::of(config).nodes() {
        if is_reader(&node) {
            paths(node, node, report);
        } else if node.builtin() == "local.file_match" {
            let reached = node.downstream(Signals::TARGETS, |it| it.role() == Role::Targets);
            reached.into_iter().filter(is_reader).for_each(|reader| paths(node, reader, report));
        }
    }
}

/// `given` is the component whose targets hold the paths, and `reader` reads the files.
fn paths(given: Node, reader: Node, report: &mut Report) {
    let unpacks = reader.block("decompression").map_or(Some(false), |it| it.bool("enabled"));
    let Some(unpacks) = unpacks else { return };
    let excludes = || !Tracer::new("__path_exclude__").in_targets(given).is_never_set();
    let paths = Tracer::new("__path__").in_targets(given).origins;
    for path in paths.iter().filter(|it| !it.may_be_replaced) {
        let suffix = path.text.rsplit('.').next().unwrap_or_default();
        if !unpacks && PACKED.contains(&suffix) {
            report
                .warning(path.at, "these files are compressed, and are sent as they are")
                .help("add a `decompression` block to the source, which reads gz, bz2 and z");
        } else if unpacks && PLAIN.contains(&suffix) {
            report
                .warning(path.at, "these files are plain, so `decompression` fails on each")
                .help("read them with another `loki.source.file`, without `decompression`");
        } else if !unpacks && takes_copies(&path.text) && !excludes() {
            report
                .note(path.at, "this also matches rotated copies, which are then sent again")
                .help("end the glob with the live file's suffix, or set `__path_exclude__`");
        }
    }
}

/// Whether a glob that matches `NAME` matches `NAME.1` too, where logs are known to be rotated.
fn takes_copies(glob: &str) -> bool {
    let Some(stem) = glob.strip_suffix('*') else { return false };
    let has_suffix = PLAIN.contains(&stem.rsplit('.').next().unwrap_or_default());
    // `app.log.*` matches no live file: it is for names that end in a date.
    has_suffix || glob.starts_with("/var/log/") && (!stem.ends_with('.') || stem.ends_with("*."))
}
