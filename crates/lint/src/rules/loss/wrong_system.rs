use alloy_host_model::components::System;
use alloy_host_model::flow::Graph;
use alloy_host_model::{Caller, Config};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "wrong-system",
    why: "On Linux, a component for Windows loads, counts as healthy and collects nothing. \
          `preflight`, `plan` and `apply` report it. `lint` does not, as it can't know the system.",
    bad: r#"// In `preflight`.
prometheus.exporter.windows "host" { }
"#,
    good: r#"// In `preflight`.
prometheus.exporter.unix "host" { }
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    if config.options.caller != Caller::Installer {
        return;
    }
    for node in Graph::of(config).nodes() {
        if node.runs() && !node.facts().works_on(System::Linux) {
            let help = if node.facts().is_source() {
                "remove it; `loki.source.journal` reads the system's log on Linux"
            } else {
                "remove it; `prometheus.exporter.unix` gives the host's metrics on Linux"
            };
            let message = format!("`{}` does nothing on Linux", node.full_path());
            report.warning(node.span(), message).help(help);
        }
    }
}
