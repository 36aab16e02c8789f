use alloy_host_model::Config;
use alloy_host_model::analysis::fit::Misfit;
use alloy_host_model::catalogue::{Receiver, Type};

use super::wording::subject;
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "wrong-receiver",
    why: "Prometheus, Loki, OpenTelemetry and Pyroscope components each send only to receivers of \
          their own kind. `alloy validate` passes a mix, and Alloy then refuses to start.",
    bad: r#"loki.echo "debug" { }

prometheus.relabel "drop" {
	forward_to = [loki.echo.debug.receiver]
}"#,
    good: r#"prometheus.echo "debug" { }

prometheus.relabel "drop" {
	forward_to = [prometheus.echo.debug.receiver]
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for mismatch in
        config.mismatches().iter().filter(|mismatch| mismatch.misfit == Misfit::Receiver)
    {
        let kinds = (mismatch.expected.innermost(), mismatch.value.ty().innermost());
        let (Type::Receiver(sent), Type::Receiver(taken)) = kinds else { continue };
        let subject = subject(config, report, mismatch);
        report
            .error(mismatch.value.at, format!("{subject} takes {sent} receivers, not {taken} ones"))
            .help(match (sent, taken) {
                (Receiver::Metrics, Receiver::Otel) => {
                    "put an `otelcol.receiver.prometheus` between them"
                }
                (Receiver::Logs, Receiver::Otel) => "put an `otelcol.receiver.loki` between them",
                (Receiver::Otel, Receiver::Metrics) => {
                    "put an `otelcol.exporter.prometheus` between them"
                }
                (Receiver::Otel, Receiver::Logs) => "put an `otelcol.exporter.loki` between them",
                (Receiver::Metrics, _) => "send metrics to a `prometheus.remote_write`",
                (Receiver::Logs, _) => "send logs to a `loki.write`",
                (Receiver::Otel, _) => "send to the `input` of an `otelcol` component",
                (Receiver::Profiles, _) => "send profiles to a `pyroscope.write`",
            });
    }
}
