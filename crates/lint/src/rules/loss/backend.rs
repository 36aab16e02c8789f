//! The backend that an address most likely belongs to.

use alloy_host_model::flow::Signals;
use alloy_host_model::flow::address::Address;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Loki,
    Mimir,
    Prometheus,
    Tempo,
}

impl Backend {
    /// By a host's first word, if that is a backend's name or one of its Helm chart's Services.
    pub fn named(host: &str) -> Option<Self> {
        let first = host.split('.').next()?;
        let services = ["-distributor", "-gateway", "-nginx", "-server", "-write"];
        match services.iter().find_map(|end| first.strip_suffix(end)).unwrap_or(first) {
            "loki" => Some(Self::Loki),
            "mimir" => Some(Self::Mimir),
            "prometheus" => Some(Self::Prometheus),
            "tempo" => Some(Self::Tempo),
            _ => None,
        }
    }

    /// By the port that each has unless it is told otherwise.
    pub fn on_port(port: Option<u16>) -> Option<Self> {
        match port? {
            3100 => Some(Self::Loki),
            9009 => Some(Self::Mimir),
            9090 => Some(Self::Prometheus),
            3200 => Some(Self::Tempo),
            _ => None,
        }
    }

    /// Only where the name leaves no doubt. A name with a public domain may be a proxy's for all
    /// signals, and the port of OTLP may be a collector's beside the backend.
    pub fn of(url: Address) -> Option<Self> {
        let named = Self::named(url.host)?;
        let is_internal = !url.host.contains('.') || url.host.contains(".svc");
        let is_own_port = Self::on_port(url.port) == Some(named)
            || named == Self::Tempo && is_internal && matches!(url.port, Some(4317 | 4318));
        is_own_port.then_some(named)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Loki => "Loki",
            Self::Mimir => "Mimir",
            Self::Prometheus => "Prometheus",
            Self::Tempo => "Tempo",
        }
    }

    pub fn takes(self) -> Signals {
        match self {
            Self::Loki => Signals::LOGS,
            Self::Mimir | Self::Prometheus => Signals::METRICS,
            Self::Tempo => Signals::TRACES,
        }
    }
}
