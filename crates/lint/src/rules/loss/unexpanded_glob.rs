use alloy_host_model::Config;
use alloy_host_model::flow::labels::Tracer;
use alloy_host_model::flow::{Graph, Node, sketch};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "unexpanded-glob",
    why: "`loki.source.file` takes `__path__` as one file's name, unless `file_match` is enabled \
          or `local.file_match` stands before it. Nothing expands `~`, a directory or a regular \
          expression there, or a glob in a journal match.",
    bad: r#"loki.source.file "apps" {
	targets    = [{"__path__" = "/var/log/apps/*.log"}]
	forward_to = []
}
"#,
    good: r#"loki.source.file "apps" {
	targets    = [{"__path__" = "/var/log/apps/*.log"}]
	forward_to = []

	file_match {
		enabled = true
	}
}
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for node in Graph::of(config).nodes() {
        match node.builtin() {
            "local.file_match" => paths(node, true, report),
            "loki.source.file" => {
                let enabled = node.block("file_match").map_or(Some(false), |it| it.bool("enabled"));
                paths(node, enabled != Some(false), report);
            }
            "loki.source.journal" => {
                if let Some(matches) = node.value("matches").filter(|it| sketch(it).contains('*')) {
                    report
                        .warning(
                            matches.at,
                            "the journal compares whole values, so `*` matches nothing",
                        )
                        .help("list each value, or use a `keep` rule in `relabel_rules`");
                }
            }
            _ => {}
        }
    }
}

fn paths(reader: Node, expands: bool, report: &mut Report) {
    for origin in Tracer::new("__path__").in_targets(reader).origins {
        let path = &*origin.text;
        let is_glob = path.contains(['*', '?', '[']) || path.contains(',') && path.contains('{');
        let is_regex = [".*\\.", "\\d+", ".+", "|"].iter().any(|sign| path.contains(sign))
            && !path.contains(":\\");
        let (message, help) = match path {
            _ if origin.may_be_replaced => continue,
            _ if path.starts_with("~/") => {
                ("nothing expands `~` in a path", "write the whole path")
            }
            _ if path.starts_with('%') => {
                ("nothing expands `%NAME%` in a path", "use `sys.env(\"NAME\")`")
            }
            _ if path.ends_with('/') => (
                "`__path__` names a directory, and only files are read",
                "add a glob, as in `*.log`",
            ),
            _ if is_regex => (
                "`__path__` is written as a regular expression, and is read as a glob at most",
                "use `*`, `**`, `?`, `[a-z]` and `{a,b}`",
            ),
            _ if is_glob && !expands => (
                "nothing expands this glob, so Alloy looks for a file of that very name",
                "add `file_match { enabled = true }` to the `loki.source.file`, or pass the \
                 targets through `local.file_match`",
            ),
            _ => continue,
        };
        report.warning(origin.at, message).help(help);
    }
}
