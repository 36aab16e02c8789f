use alloy_host_model::Config;
use alloy_host_model::components::Quality;
use alloy_host_model::flow::{Graph, Signals};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "forgotten-position",
    why: "Without `storage`, `otelcol.receiver.filelog` keeps its place in each file in memory, \
          and so does `otelcol.receiver.awscloudwatch` for its logs. After a restart it sends them again, or skips what was written meanwhile.",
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
    let sources = Graph::of(config).sources();
    for node in sources.filter(|node| node.facts().has(Quality::PositionInMemory)) {
        // A file that is deleted once it is read needs no position.
        let deletes = node.value("delete_after_read").is_some_and(|it| it.bool() != Some(false));
        let gives_no_logs = !node.wired().is_empty() && !node.wired().has(Signals::LOGS);
        if node.attribute("storage").is_some() || deletes || gives_no_logs {
            continue;
        }
        let effect = match node.text("start_at") {
            Some("beginning") => "sends the files again",
            Some(_) => "skips what was written meanwhile",
            None => "forgets how far it had read",
        };
        report
            .warning(node.span(), format!("this has no `storage`, so each restart {effect}"))
            .help("add an `otelcol.storage.file`, and set `storage` to its `handler`");
    }
}
