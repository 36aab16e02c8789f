//! Tells the configs of the agents that Alloy replaces from each other, and from Alloy's own.

use alloy_host_diagnostic::{Diagnostic, code};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Promtail,
    /// Grafana Agent in static mode.
    Agent,
    Prometheus,
    Collector,
}

impl Format {
    /// It goes by the YAML's keys alone, as a file with `${VARIABLE}` in it may not parse yet.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(bytes);
        let text = text.trim_start_matches('\u{feff}');
        let file = alloy_host_syntax::parse(text);
        if file.errors.is_empty() {
            return None;
        }
        let keys: Vec<_> = text.lines().filter_map(key).collect();
        let top = keys.iter().map(|(depth, _)| *depth).min()?;
        let has = |names: &[&str]| keys.iter().any(|(at, key)| *at == top && names.contains(key));
        let reads_logs =
            keys.iter().any(|(_, key)| ["__path__", "pipeline_stages", "journal"].contains(key));
        if has(&["receivers"]) && has(&["service"]) {
            Some(Self::Collector)
        } else if has(&["metrics", "logs", "traces", "integrations"]) {
            Some(Self::Agent)
        } else if has(&["clients", "client", "positions"])
            || (has(&["scrape_configs"]) && reads_logs)
        {
            Some(Self::Promtail)
        } else if has(&["scrape_configs", "remote_write"]) {
            Some(Self::Prometheus)
        } else {
            None
        }
    }

    pub fn product(self) -> &'static str {
        match self {
            Self::Promtail => "Promtail",
            Self::Agent => "Grafana Agent",
            Self::Prometheus => "Prometheus",
            Self::Collector => "the OpenTelemetry Collector",
        }
    }

    /// For a file that was given in place of an Alloy config.
    pub(crate) fn refusal(self, file: &str) -> Diagnostic {
        let message = format!("{file} is a config of {}, and not of Alloy", self.product());
        let help = format!("run `alloy-host init DIR --from {file}`, which converts it");
        Diagnostic::error(code::OTHER_AGENTS_CONFIG, message).file(file).help(help)
    }
}

/// The key that a line starts with, and its indentation.
fn key(line: &str) -> Option<(usize, &str)> {
    let rest = line.trim_start_matches([' ', '\t', '-']);
    let name = rest.split_once(':')?.0.trim_end().trim_matches(['"', '\'']);
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then_some((line.len() - rest.len(), name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_is_known_by_its_keys() {
        for (text, format) in [
            ("\u{feff}clients:\r\n  - url: ${URL}\r\n", Some(Format::Promtail)),
            ("---\n  scrape_configs:\n  - journal:\n      max_age: 1h\n", Some(Format::Promtail)),
            ("{\n \"scrape_configs\": []\n}", Some(Format::Prometheus)),
            ("logs:\n  configs:\n  - clients: []\n", Some(Format::Agent)),
            ("receivers: {}\nservice:\n  pipelines:\n    logs: {}\n", Some(Format::Collector)),
            ("name: a\n", None),
            ("a.b \"c\" {\n d = `\nscrape_configs: []\n`\n}\n", None),
        ] {
            assert_eq!(Format::of(text.as_bytes()), format, "{text}");
        }
    }
}
