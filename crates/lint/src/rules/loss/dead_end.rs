use alloy_host_model::Config;
use alloy_host_model::flow::ends::DeadEnd;
use alloy_host_model::flow::{Graph, Role};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "dead-end",
    why: "A component that forwards to nothing, or whose targets nothing reads, still runs and \
          counts as healthy. All that it collects is thrown away.",
    bad: r#"loki.source.journal "host" {
	forward_to = []
}

loki.echo "out" { }
"#,
    good: r#"loki.source.journal "host" {
	forward_to = [loki.echo.out.receiver]
}

loki.echo "out" { }
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for node in Graph::of(config).nodes() {
        let Some(end) = node.dead_end() else { continue };
        let name = node.full_path();
        match end {
            DeadEnd::NoOutput(lost) if node.sends_nothing() => {
                let is_source = matches!(node.role(), Role::Source(_));
                let what = if is_source {
                    format!("the {lost} of")
                } else {
                    format!("the {lost} sent to")
                };
                let help = match node.schema().and_then(|schema| schema.field("forward_to")) {
                    Some(_) => "add a receiver to `forward_to`".to_owned(),
                    None => format!("in `output`, list where the {lost} go"),
                };
                report.warning(node.outlet(), format!("{what} `{name}` go nowhere")).help(help);
            }
            DeadEnd::Unread if config.is_used_by_sibling(*node) => {}
            DeadEnd::Unread => {
                let export =
                    if node.builtin() == "discovery.relabel" { "output" } else { "targets" };
                report.warning(node.span(), format!("nothing reads the targets of `{name}`")).help(
                    format!(
                        "give `{}.{export}` to a scrape or a log source, or remove it",
                        node.path()
                    ),
                );
            }
            DeadEnd::NoEndpoint => {
                report
                    .warning(node.span(), format!("`{name}` has no endpoint, so it sends nothing"))
                    .help("add an `endpoint` block with a `url`");
            }
            DeadEnd::NoOutput(_) | DeadEnd::Refused(_) => {}
        }
    }
}
