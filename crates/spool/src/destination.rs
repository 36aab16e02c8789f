//! The endpoints that have a queue each.

use alloy_host_backend::endpoint::{Protocol, Signal};
use alloy_host_desired::spool::Sink;
use serde::{Deserialize, Serialize};

/// OTLP has a destination for each signal, as a token may be valid for one and not for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Destination {
    Prom,
    Loki,
    OtlpMetrics,
    OtlpLogs,
    OtlpTraces,
}

impl Destination {
    pub const ALL: [Self; 5] =
        [Self::Prom, Self::Loki, Self::OtlpMetrics, Self::OtlpLogs, Self::OtlpTraces];

    /// Its name in reports and metrics, which is also its queue's directory.
    pub fn name(self) -> &'static str {
        match self {
            Self::Prom => "prom",
            Self::Loki => "loki",
            Self::OtlpMetrics => "otlp_metrics",
            Self::OtlpLogs => "otlp_logs",
            Self::OtlpTraces => "otlp_traces",
        }
    }

    /// The unit in which its data is counted.
    pub fn item(self) -> &'static str {
        match self {
            Self::Prom => "sample",
            Self::Loki => "line",
            Self::OtlpMetrics => "metric point",
            Self::OtlpLogs => "log record",
            Self::OtlpTraces => "span",
        }
    }

    pub fn sink(self) -> Sink {
        match self {
            Self::Prom => Sink::Prom,
            Self::Loki => Sink::Loki,
            Self::OtlpMetrics | Self::OtlpLogs | Self::OtlpTraces => Sink::Otlp,
        }
    }

    pub fn protocol(self) -> Protocol {
        match self {
            Self::Prom => Protocol::RemoteWrite,
            Self::Loki => Protocol::Loki,
            Self::OtlpMetrics => Protocol::Otlp(Signal::Metrics),
            Self::OtlpLogs => Protocol::Otlp(Signal::Logs),
            Self::OtlpTraces => Protocol::Otlp(Signal::Traces),
        }
    }

    /// The destination that a URL at the spool's `origin` names. With an empty `origin`, `url` is a path.
    pub fn at(origin: &str, url: &str) -> Option<Self> {
        let path = url.strip_prefix(origin)?;
        Self::ALL.into_iter().find(|it| it.protocol().url(it.sink().path()).expose() == path)
    }
}
