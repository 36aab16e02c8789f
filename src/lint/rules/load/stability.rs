use crate::lint::catalogue::Stability;
use crate::lint::{Config, Location, Report, Rule, Target};

pub const RULE: Rule = Rule {
    code: "stability",
    why: "Alloy refuses a component, argument or function below the level of its \
          `--stability.level` flag, and a community component without its own flag.",
    bad: r#"otelcol.exporter.debug "console" { }"#,
    good: r#"// with --stability-level experimental
otelcol.exporter.debug "console" { }"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for component in config.all_components() {
        let Some(entry) = component.entry() else { continue };
        if entry.community && !config.options.community {
            report
                .error(component.name_span(), format!("`{}` is a community component", entry.name))
                .help("run Alloy with `--feature.community-components.enabled`, and lint with `--community-components`");
        } else if entry.stability < config.options.stability {
            too_unstable(
                report,
                component.name_span(),
                &format!("`{}`", entry.name),
                entry.stability,
            );
        }
    }
    if config.options.stability == Stability::Experimental {
        return;
    }
    for reference in config.references() {
        if let Target::Function(function) = reference.target
            && function.experimental
        {
            too_unstable(
                report,
                reference.at,
                &format!("`{}`", function.name),
                Stability::Experimental,
            );
        }
    }
}

fn too_unstable(report: &mut Report, at: Location, what: &str, level: Stability) {
    report.error(at, format!("{what} needs the stability level {level}")).help(format!(
        "run Alloy with `--stability.level={level}`, and lint with `--stability-level {level}`"
    ));
}
