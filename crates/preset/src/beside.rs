//! The preset's file beside the operator's. Theirs are never rewritten, so they name an entrance
//! themselves, where `extra_config` is led through one.

use std::collections::BTreeMap;

use alloy_host_baseline::{Baseline, Pipeline, Section};
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_model::Source;
use alloy_host_syntax::{self as syntax, Lines};

use crate::extra::{component, receivers, references};
use crate::sinks;
use crate::spec::Spec;

const LABEL: &str = "preset";

/// The entrances that their files use, and a warning for each way around them.
pub fn entrances(spec: &Spec, pipelines: &str, theirs: &[Source]) -> (String, Vec<Diagnostic>) {
    let receivers = receivers(pipelines);
    let mut identity = sinks::identity(spec);
    for text in theirs.iter().filter_map(|source| syntax::decode(source.bytes).ok()) {
        identity.redaction = identity.redaction.knowing(text);
    }
    let entrance = |signal| {
        let baseline = Baseline { rules: &spec.profile, labels: spec.cost_labels() };
        let sink = sinks::input(signal, spec);
        let next = match signal {
            Pipeline::Metrics => baseline.metrics(sink),
            Pipeline::Logs => baseline.logs(sink),
            Pipeline::Otlp => baseline.otlp(sink),
        };
        identity.before(Section::sink(&next.input), signal, LABEL)
    };
    let signals = [
        (Pipeline::Metrics, spec.metrics_enabled),
        (Pipeline::Logs, spec.logs_enabled),
        (Pipeline::Otlp, spec.otlp_enabled),
    ];
    let entrances =
        Vec::from_iter(signals.iter().filter(|(_, is_on)| *is_on).map(|it| entrance(it.0)));

    let (mut used, mut warnings) = (BTreeMap::new(), Vec::new());
    for source in theirs {
        let Ok(text) = syntax::decode(source.bytes) else { continue };
        let lines = Lines::new(text);
        references(&syntax::parse(text).body, &mut |path| {
            let named = entrances.iter().filter(|it| it.input == path.as_str());
            used.extend(named.map(|it| (&it.input, &*it.text)));
            let is_input =
                path.as_str().ends_with(".receiver") || path.as_str().ends_with(".input");
            if is_input && let Some((signal, _)) = receivers.get(component(path.as_str())) {
                let message = format!(
                    "data sent to `{}` may lack the host's labels, and keeps its secrets",
                    path.as_str()
                );
                let help = format!("send it to `{}`", entrance(*signal).input);
                let (line, column) = lines.position(path.span.start);
                let warning = Diagnostic::warning(code::BYPASSES_PRESET, message).help(help);
                warnings.push(warning.file(source.name).at(line, column));
            }
        });
    }
    (used.into_values().collect(), warnings)
}
