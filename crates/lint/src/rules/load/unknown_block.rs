use alloy_host_model::catalogue::Schema;
use alloy_host_model::{Block, ComponentKind, Config, catalogue, history};

use super::wording::{Advice, unknown, whereabouts};
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "unknown-block",
    why: "Alloy refuses a nested block that its parent does not have. Components don't nest, and \
          Prometheus's and Promtail's sections are components of their own.",
    bad: r#"prometheus.remote_write "cloud" {
	basic_auth {
		username = "1234"
	}
}"#,
    good: r#"prometheus.remote_write "cloud" {
	endpoint {
		url = "https://metrics.example.com/api/v1/write"

		basic_auth {
			username = "1234"
		}
	}
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for block in config.blocks().filter(|block| block.schema().is_none()) {
        let Some(parent) = block.parent() else { continue };
        let (at, name) = (block.name_span(), block.name());
        match parent.schema() {
            _ if history::stated_field(parent, name).is_some() => {}
            Some(schema) if schema.field(name).is_none() => {
                let help = advice(report, parent, schema, name);
                let since = history::since_removal(Some(parent), name);
                let message = format!("`{}` has no block `{name}`{since}", parent.name());
                help.give(unknown(config, report, at, message), at.span.range().len());
            }
            None if parent.parent().is_none()
                && matches!(parent.component().kind(), ComponentKind::Custom(_)) =>
            {
                report
                    .error(
                        at,
                        format!("`{}` is a declared component, and takes no blocks", parent.name()),
                    )
                    .help(format!("pass an object as an argument: `{name} = {{ ... }}`"));
            }
            _ => {}
        }
    }
}

fn advice(report: &Report, parent: Block, schema: &'static Schema, name: &str) -> Advice {
    let advice = match (parent.name(), name.trim_end_matches('s')) {
        ("prometheus.scrape", "metric_relabel_config" | "metric_relabel" | "metric_relabeling") => {
            "forward to a `prometheus.relabel`, and write these as its `rule` blocks"
        }
        ("prometheus.scrape" | "loki.source.file", "relabel_config" | "relabel" | "rule") => {
            "pass the targets through a `discovery.relabel`, and write these as its `rule` blocks"
        }
        ("prometheus.scrape" | "loki.source.file", "static_config") => {
            "list the targets in the `targets` argument"
        }
        (source, _) if source.starts_with("loki.source.") && name.contains("stage") => {
            "forward to a `loki.process`, and write the stages there"
        }
        _ if name.contains('.') && catalogue::entry(name).is_some() => {
            "components don't nest: move it to the top level, or look for a missing `}` above"
        }
        _ => return whereabouts(report, parent, schema, name),
    };
    advice.into()
}
