use alloy_host_diagnostic::Level;
use alloy_host_model::strings::fault::shown;
use alloy_host_model::strings::ottl;
use alloy_host_model::strings::ottl::{Context, Form, Setting};
use alloy_host_model::{Block, Config};

use super::check_value;
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "invalid-ottl",
    why: "The OpenTelemetry components compile their OTTL as they load, and refuse bad syntax, an \
          unknown function, and a path that the context lacks. `error_mode` does not help: it \
          covers only errors at run time.",
    bad: r#"otelcol.processor.filter "health" {
	traces {
		span = [`attributes["url.path"] = "/health"`]
	}

	output { }
}"#,
    good: r#"otelcol.processor.filter "health" {
	traces {
		span = [`attributes["url.path"] == "/health"`]
	}

	output { }
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    use Context::*;
    use Form::{Condition, Statement, Value};

    // A newer Alloy has functions and paths that are not known here.
    let any_name = config.options.is_newer_than_catalogue();
    let stated = |context| Setting { context, inferred: false, any_name };
    let inferred = |context| Setting { inferred: true, ..stated(context) };
    for block in config.blocks() {
        let Some(id) = block.schema_id().strip_prefix("otelcol/") else { continue };
        let check = |name, form, setting, report: &mut Report| {
            // The count connector loads all the same.
            let level =
                if id.starts_with("connector/count") { Level::Warning } else { Level::Error };
            if let Some(value) = block.value(name) {
                check_value(value, level, "OTTL", &|text| ottl::check(text, form, setting), report);
            }
        };
        match id {
            "processor/transform.ContextStatements" | "processor/filter.ContextConditions" => {
                let signal = innermost(block.name());
                let setting = match block.text("context") {
                    Some("") => inferred(signal),
                    name => match name.and_then(|name| chosen(block, name, signal, report)) {
                        Some(context) => stated(context),
                        None => Setting { any_name: true, ..stated(signal) },
                    },
                };
                check("statements", Statement, setting, report);
                check("conditions", Condition, setting, report);
            }
            "processor/transform.NoContextStatements" => {
                for signal in ["trace", "metric", "log"] {
                    check(signal, Statement, inferred(innermost(signal)), report);
                }
            }
            "processor/filter.TraceConfig" | "processor/tail_sampling.OttlConditionConfig" => {
                check("span", Condition, stated(Span), report);
                check("spanevent", Condition, stated(SpanEvent), report);
            }
            "processor/filter.MetricConfig" => {
                check("metric", Condition, stated(Metric), report);
                check("datapoint", Condition, stated(DataPoint), report);
            }
            "processor/filter.LogConfig" => check("log_record", Condition, stated(Log), report),
            "connector/count.MetricInfo" | "connector/signaltometrics.MetricInfo" => {
                if let Some(context) = counted(block) {
                    check("conditions", Condition, stated(context), report);
                }
            }
            _ if id.starts_with("connector/signaltometrics.") => {
                let Some(context) = block.parent().and_then(counted) else { continue };
                for name in
                    ["value", "count"].into_iter().filter(|name| block.text(name) != Some(""))
                {
                    check(name, Value, stated(context), report);
                }
            }
            _ => {}
        }
    }
}

/// The innermost context of the signal that a name such as `trace_statements` starts with.
fn innermost(name: &str) -> Context {
    match name.split('_').next() {
        Some("trace") => Context::SpanEvent,
        Some("metric") => Context::DataPoint,
        _ => Context::Log,
    }
}

/// The context of a connector's block, such as `spans`.
fn counted(block: Block) -> Option<Context> {
    Context::named(block.name().strip_suffix('s')?)
}

/// The context that a block names, if its signal has that one.
fn chosen(block: Block, name: &str, signal: Context, report: &mut Report) -> Option<Context> {
    let context = Context::named(&name.to_ascii_lowercase());
    // `transform` has an enumeration here, whose own check reports a name that is none at all.
    let is_reported = context.is_none() && block.schema_id().contains("transform");
    if is_reported || signal.outwards().any(|known| Some(known) == context) {
        return context;
    }
    let message = format!("`{}` has no context {}", block.name(), shown(name));
    report
        .error(block.span_of("context"), message)
        .help(format!("use one of {}", signal.choices()));
    None
}
