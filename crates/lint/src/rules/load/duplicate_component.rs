use alloy_host_model::Config;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "duplicate-component",
    why: "A name and a label are a component's identity, so the pair must be unique in its module. \
          All the files of a directory are one module.",
    bad: r#"prometheus.exporter.self "alloy" { }

prometheus.exporter.self "alloy" { }"#,
    good: r#"prometheus.exporter.self "alloy" { }"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for component in config.all_components() {
        let Some(first) = component.duplicate_of() else { continue };
        let place = if report.is_flooded() {
            String::new()
        } else {
            format!(" on {}", config.line_of(first.span(), component.span()))
        };
        let help = if component.label().is_empty() {
            "merge the two"
        } else {
            "give one of them another label"
        };
        report
            .error(component.span(), format!("`{}` is already defined{place}", component.path()))
            .help(help);
    }
}
