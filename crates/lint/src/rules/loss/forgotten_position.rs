use alloy_host_model::Config;
use alloy_host_model::flow::Graph;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "forgotten-position",
    why: "Without `storage`, `otelcol.receiver.filelog` keeps its place in each file in memory. \
          After a restart it sends the files again, or skips what was written meanwhile.",
    bad: r#"// With --stability-level experimental.
otelcol.receiver.filelog "app" {
	include = ["/var/log/app/app.log"]

	output { }
}
"#,
    good: r#"// With --stability-level experimental.
otelcol.storage.file "positions" { }

otelcol.receiver.filelog "app" {
	include = ["/var/log/app/app.log"]
	storage = otelcol.storage.file.positions.handler

	output { }
}
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for node in Graph::of(config).nodes().filter(|it| it.builtin() == "otelcol.receiver.filelog") {
        // A file that is deleted once it is read needs no position.
        if node.attribute("storage").is_some() || node.bool("delete_after_read") != Some(false) {
            continue;
        }
        let effect = match node.text("start_at") {
            Some("beginning") => "sends the files again",
            Some(_) => "skips what was written meanwhile",
            None => "forgets its place in the files",
        };
        report
            .warning(node.span(), format!("this has no `storage`, so each restart {effect}"))
            .help("add an `otelcol.storage.file`, and set `storage` to its `handler`");
    }
}
