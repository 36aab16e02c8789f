use alloy_host_model::catalogue::facts::{Check, Subject};
use alloy_host_model::catalogue::{Literal, Stability, Type};
use alloy_host_model::strings::{duration, size};
use alloy_host_model::{Attribute, ComponentKind, Config, Target, history};
use alloy_host_syntax::Location;

use super::facts::{self, describe, holds, written_at};
use crate::{Report, Rule};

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
        let then = match component.kind() {
            ComponentKind::Builtin(_) | ComponentKind::Unknown => {
                history::stated(config, component.name()).map(|it| (it.stability, it.community))
            }
            _ => None,
        };
        let now = component.entry().map(|it| (it.stability, it.community));
        let Some((stability, community)) = then.or(now) else { continue };
        let (name, at) = (component.name(), component.name_span());
        if community && !config.options.community {
            report
                .error(at, format!("`{name}` is a community component"))
                .help("run Alloy with `--feature.community-components.enabled`, and lint with `--community-components`");
        } else if stability < config.options.stability {
            too_unstable(report, at, &format!("`{name}`"), stability);
        }
    }
    if config.options.stability == Stability::Experimental {
        return;
    }
    for reference in config.references() {
        if let Target::Function(function) = reference.target
            && history::stated_function(config, function)
                .map_or(function.experimental, |it| it.stability == Stability::Experimental)
        {
            too_unstable(
                report,
                reference.at,
                &format!("`{}`", function.name),
                Stability::Experimental,
            );
        }
    }
    facts::each(config, Subject::Stability, |case| {
        if let Check::Experimental(condition) = *case.check
            && holds(case.block, condition) == Some(true)
        {
            let at = written_at(case.block, condition.name()).unwrap_or(case.block.span());
            let what =
                format!("a `{}` where {}", case.block.name(), describe(case.block, condition));
            too_unstable(report, at, &what, Stability::Experimental);
        }
    });
    let endpoints = config.components("loki.write").flat_map(|write| write.blocks("endpoint"));
    for queue in endpoints.filter_map(|endpoint| endpoint.block("queue_config")) {
        for changed in queue.attributes().filter(|attribute| differs_from_default(*attribute)) {
            too_unstable(
                report,
                changed.name_span(),
                "a change to this queue",
                Stability::Experimental,
            );
        }
    }
}

fn differs_from_default(attribute: Attribute) -> bool {
    let (block, name) = (attribute.block(), attribute.name());
    match (attribute.ty(), block.default(name)) {
        (_, Literal::Bool(default)) => block.bool(name) == Some(!default),
        (_, Literal::Number(default)) => block.number(name).is_some_and(|number| number != default),
        (Type::Duration, Literal::Text(default)) => {
            block.duration(name).is_some_and(|time| Some(time) != duration::parse(default).ok())
        }
        (Type::Size, Literal::Text(default)) => {
            block.size(name).is_some_and(|bytes| Some(bytes) != size::parse(default).ok())
        }
        _ => false,
    }
}

fn too_unstable(report: &mut Report, at: Location, what: &str, level: Stability) {
    report.error(at, format!("{what} needs the stability level {level}")).help(format!(
        "run Alloy with `--stability.level={level}`, and lint with `--stability-level {level}`"
    ));
}
