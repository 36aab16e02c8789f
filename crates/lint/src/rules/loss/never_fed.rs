use alloy_host_model::Config;
use alloy_host_model::flow::Graph;
use alloy_host_model::flow::ends::Starved;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "never-fed",
    why: "A component does nothing until data is sent to it: the order of blocks means nothing. \
          When a processor has no sender, the data mostly goes around it, unprocessed.",
    bad: r#"loki.source.journal "host" {
	forward_to = [loki.echo.out.receiver]
}

loki.process "plain" {
	forward_to = [loki.echo.out.receiver]

	stage.decolorize { }
}

loki.echo "out" { }
"#,
    good: r#"loki.source.journal "host" {
	forward_to = [loki.process.plain.receiver]
}

loki.process "plain" {
	forward_to = [loki.echo.out.receiver]

	stage.decolorize { }
}

loki.echo "out" { }
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for node in Graph::of(config).nodes() {
        let Some(starved) = node.starved() else { continue };
        let name = node.full_path();
        let (message, help) = match starved {
            Starved::Unwired if config.is_used_by_sibling(*node) => continue,
            Starved::Unwired => {
                let export = node.entry().and_then(|entry| entry.exports.first());
                let export = export.map_or("receiver", |export| export.name);
                let help = format!("send data to `{}.{export}`, or remove it", node.path());
                (format!("nothing sends to `{name}`"), help)
            }
            Starved::NoSuchSignal(wired) => (
                format!("`{name}` is wired for {wired}, but no source sends any its way"),
                format!("route a source's {wired} to it, or remove it"),
            ),
            Starved::NoTargets => {
                (format!("`{name}` has no targets"), "give it targets, or remove it".to_owned())
            }
            Starved::NoProtocol => (
                format!("`{name}` has no protocol turned on, so it listens nowhere"),
                "add a `grpc` or an `http` block".to_owned(),
            ),
        };
        report.warning(node.span(), message).help(help);
    }
}
