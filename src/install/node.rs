//! Whether the node's config agrees with Alloy's. Its other values, which may be keys, are never shown.

use std::collections::BTreeMap;

use alloy_host_converge::setting;
use alloy_host_diagnostic::{Diagnostic, Level, code};
use alloy_host_doctor::link::{Link, State};
use alloy_host_host::files;
use alloy_host_preset::decdn::{KEY, TABLE, endpoint_setting};
use alloy_host_preset::spec::Spec;
use alloy_host_preset::spec::value::{NODE_ENDPOINT, is_our_receiver};
use alloy_host_runtime::env_file::EnvFile;

const USUAL_PATH: &str = "/etc/decdn/node.toml";
/// The daemon prefers this file's variables to its config.
const ENV_PATH: &str = "/etc/decdn/decdn.env";
/// What we and the old role both call the node's scrape.
const SCRAPE: &str = "prometheus.scrape.decdn_node";

pub struct Node {
    path: String,
    /// `None` if it is absent, not a regular file, or not readable.
    text: Option<String>,
    variables: EnvFile,
}

impl Node {
    pub fn observe(spec: &Spec) -> Self {
        let path = spec.node_config.as_deref().unwrap_or(USUAL_PATH).to_owned();
        let variables = EnvFile::parse(files::text(ENV_PATH).unwrap_or_default().as_bytes());
        Self { text: files::text(&path), path, variables }
    }

    /// The error is the line where the file stops being TOML.
    fn in_file(&self, key: &str) -> Result<Option<toml::Value>, usize> {
        let text = self.text.as_deref().unwrap_or_default();
        let config: toml::Table = toml::from_str(text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
        })?;
        Ok(config.get(TABLE).and_then(|table| table.get(key)).cloned())
    }

    /// The value that the daemon takes, with the file that it is from.
    fn value(&self, variable: &str, key: &str) -> Option<(String, &str)> {
        match self.variables.get(variable).map(|entry| entry.value.expose()) {
            Some(value) if !value.is_empty() => Some((value.to_owned(), ENV_PATH)),
            _ => match self.in_file(key).ok()?? {
                toml::Value::String(text) => Some((text, &self.path)),
                other => Some((other.to_string(), &self.path)),
            },
        }
    }

    /// Why `node_config` can't be edited.
    pub fn refusal(&self) -> Option<Diagnostic> {
        let invalid = |problem: &str, help: &str| {
            let message = format!("`key:node_config` is {}, which {problem}", self.path);
            Diagnostic::error(code::INVALID_VALUE, message).help(help)
        };
        let refusal = match (&self.text, self.in_file(KEY)) {
            (None, _) => invalid(
                "is not a regular file that can be read",
                "install the node first, or empty the key",
            ),
            (_, Err(line)) => invalid("is not valid TOML", "fix that line").line(line),
            (_, Ok(Some(endpoint))) if !endpoint.as_str().is_some_and(is_our_receiver) => {
                let message = format!("`{KEY}` in {} is not our receiver", self.path);
                let help = format!("remove the key, or set it to {NODE_ENDPOINT}");
                Diagnostic::error(code::OTLP_ENDPOINT_CONFLICT, message).help(help)
            }
            (Some(text), _) if setting::add(&endpoint_setting(&self.path), text).is_none() => {
                let help = format!(
                    "write `{TABLE}` as a [{TABLE}] table and end all lines alike, or set `{KEY}` yourself"
                );
                invalid("has no place for one more line", &help)
            }
            _ => return None,
        };
        Some(refusal.file(&self.path))
    }

    /// Where the node disagrees with Alloy, of its metrics and of its traces.
    fn disagreements(&self, scraped: u16, needs_endpoint: bool) -> [Option<Diagnostic>; 2] {
        let finding = |file: &str, message: &str, help: &str| {
            self.text
                .as_ref()
                .map(|_| Diagnostic::error(code::NODE_WIRING, message).file(file).help(help))
        };
        if let Err(line) = self.in_file(KEY) {
            let invalid =
                finding(&self.path, "the node's config is not valid TOML", "fix that line");
            return [None, invalid.map(|finding| finding.line(line))];
        }
        let metrics = self.value("DECDN_METRICS_PORT", "metrics_port").and_then(|(port, file)| {
            let port = port.parse::<i64>().ok().filter(|port| *port != i64::from(scraped))?;
            let message =
                format!("the node's `metrics_port` is {port}, but Alloy scrapes {scraped}");
            finding(file, &message, "give both the same `key:decdn_metrics_port`")
        });
        let help =
            format!("run the node's role, or set `{KEY} = \"{NODE_ENDPOINT}\"` under [{TABLE}]");
        let traces = match self.value("DECDN_OTLP_ENDPOINT", KEY) {
            Some((endpoint, file)) if !is_our_receiver(&endpoint) => {
                finding(file, "the node's `otlp_endpoint` is not Alloy's receiver", &help)
            }
            None if needs_endpoint => {
                finding(&self.path, "the node has no `otlp_endpoint`, so it sends no traces", &help)
            }
            _ => None,
        };
        [metrics, traces]
    }

    pub fn findings(&self, spec: &Spec, level: Level) -> Vec<Diagnostic> {
        if !spec.node_enabled {
            return Vec::new();
        }
        // `node_config` is about to add the endpoint, and its absence shows as drift.
        let found = self.disagreements(spec.metrics_port.number(), spec.node_config.is_none());
        let found = found.into_iter().flatten();
        found.map(|finding| Diagnostic { level, ..finding }).collect()
    }

    /// For `doctor`, which gives the port of each scrape. Each link comes with its signal's name.
    pub fn links(&self, ports: &BTreeMap<&str, u16>) -> Vec<(&'static str, Link)> {
        let Some(port) = ports.get(SCRAPE) else { return Vec::new() };
        let link = |finding, detail: &str| match (finding, &self.text) {
            (Some(finding), _) => Link::found("wiring", &self.path, finding),
            (None, Some(_)) => Link::new("wiring", &self.path, State::Ok, detail),
            (None, None) => Link::new(
                "wiring",
                &self.path,
                State::Unchecked,
                "it is missing, or only root can read it",
            ),
        };
        let [metrics, traces] = self.disagreements(*port, true);
        vec![
            ("metrics", link(metrics, &format!("agrees with the scrape of port {port}"))),
            ("traces", link(traces, "sends traces to Alloy's receiver")),
        ]
    }
}
