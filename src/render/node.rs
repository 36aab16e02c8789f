//! The node's config: our one line in it, and whether it agrees with Alloy's.
//!
//! Lines are added and removed as text, so that all else stays byte for byte. Its other values,
//! which may be keys, are never shown.

use crate::code;
use crate::diagnostic::{Diagnostic, Level};
use crate::host::files;
use crate::lint::install::env_file::EnvFile;
use crate::spec::Spec;
use crate::spec::value::{NODE_ENDPOINT, is_our_receiver};

pub const UNIT: &str = "decdn-node.service";
pub const USUAL_PATH: &str = "/etc/decdn/node.toml";
const ENV_PATH: &str = "/etc/decdn/decdn.env";
const MARK: &str = " # set by alloy-host";
const TABLE: &str = "observability";
const KEY: &str = "otlp_endpoint";

pub fn line() -> String {
    format!("{KEY} = \"{NODE_ENDPOINT}\"{MARK}")
}

fn is_marked(line: &str) -> bool {
    line.trim_end().ends_with(MARK)
}

pub fn has_our_line(text: &str) -> bool {
    text.lines().any(|line| is_marked(line) && line.contains(KEY))
}

/// The error is the line where it stops being TOML.
fn parse(text: &str) -> Result<toml::Table, usize> {
    toml::from_str(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
    })
}

fn setting<'a>(config: &'a toml::Table, key: &str) -> Option<&'a toml::Value> {
    config.get(TABLE)?.get(key)
}

/// The file with our endpoint in it. Each place is tried until the file means just that.
pub fn with_endpoint(text: &str) -> Option<String> {
    let mut wanted = parse(text).ok()?;
    if setting(&wanted, KEY).is_some() {
        return Some(text.to_owned());
    }
    let table = wanted.entry(TABLE).or_insert_with(|| toml::Table::new().into());
    table.as_table_mut()?.insert(KEY.into(), NODE_ENDPOINT.into());

    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let insert = |at: usize, lines: &str| match text.split_at(at) {
        (before, after) if before.is_empty() || before.ends_with('\n') => {
            format!("{before}{lines}{newline}{after}")
        }
        (before, after) => format!("{before}{newline}{lines}{after}"),
    };
    let mut end = 0;
    let mut candidates = Vec::new();
    for existing in text.split_inclusive('\n') {
        end += existing.len();
        if existing.contains(TABLE) {
            candidates.extend([(end, line()), (end, format!("{TABLE}.{}", line()))]);
        }
    }
    candidates.push((text.len(), format!("[{TABLE}]{MARK}{newline}{}", line())));
    let mut edited = candidates.iter().map(|(at, lines)| insert(*at, lines));
    edited.find(|edited| parse(edited).is_ok_and(|config| config == wanted))
}

pub fn without_endpoint(text: &str) -> String {
    let without = |is_ours: fn(&str) -> bool| {
        let mut kept: String = text.split_inclusive('\n').filter(|line| !is_ours(line)).collect();
        if !text.ends_with('\n') && kept.ends_with('\n') {
            kept.truncate(kept.strip_suffix("\r\n").map_or(kept.len() - 1, str::len));
        }
        kept
    };
    let meaning = |text: &str| {
        let mut config = parse(text).ok()?;
        config.entry(TABLE).or_insert_with(|| toml::Table::new().into());
        Some(config)
    };
    // A table that we added stays if the operator has put keys of their own in it.
    let (key_only, both) =
        (without(|line| is_marked(line) && line.contains(KEY)), without(is_marked));
    if meaning(&both) == meaning(&key_only) { both } else { key_only }
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    path: String,
    /// `None` if it is absent, not a regular file, or not readable.
    text: Option<String>,
    /// The daemon prefers these variables to its file.
    endpoint_override: Option<String>,
    port_override: Option<String>,
}

impl Node {
    pub fn observe(spec: &Spec) -> Self {
        if !spec.node_enabled && spec.node_config.is_none() {
            return Self::default();
        }
        let path = spec.node_config.as_deref().unwrap_or(USUAL_PATH).to_owned();
        let environment = EnvFile::parse(files::text(ENV_PATH).unwrap_or_default().as_bytes());
        let variable = |key| {
            environment
                .get(key)
                .map(|entry| entry.value.expose().to_owned())
                .filter(|value| !value.is_empty())
        };
        let (endpoint_override, port_override) =
            (variable("DECDN_OTLP_ENDPOINT"), variable("DECDN_METRICS_PORT"));
        Self { text: files::text(&path), path, endpoint_override, port_override }
    }

    /// The operator has set the endpoint, so there is nothing for us to add.
    pub fn has_own_endpoint(&self) -> bool {
        let config = self
            .text
            .as_deref()
            .filter(|text| !has_our_line(text))
            .and_then(|text| parse(text).ok());
        config.is_some_and(|config| setting(&config, KEY).is_some())
    }

    /// Why `node_config` can't be edited.
    pub fn refusal(&self) -> Option<Diagnostic> {
        let invalid = |problem: &str, help: &str| {
            let message = format!("`node_config` is {}, which {problem}", self.path);
            Diagnostic::error(code::INVALID_VALUE, message).file(&self.path).help(help)
        };
        let Some(text) = &self.text else {
            return Some(invalid(
                "is not a regular file that can be read",
                "install the node first, or empty the key",
            ));
        };
        let config = match parse(text) {
            Ok(config) => config,
            Err(line) => return Some(invalid("is not valid TOML", "mend that line").line(line)),
        };
        if setting(&config, KEY)
            .is_some_and(|endpoint| !endpoint.as_str().is_some_and(is_our_receiver))
        {
            let message = format!("`{KEY}` in {} is not our receiver", self.path);
            let help = format!("remove the key, or set it to {NODE_ENDPOINT}");
            return Some(
                Diagnostic::error(code::OTLP_ENDPOINT_CONFLICT, message)
                    .file(&self.path)
                    .help(help),
            );
        }
        let help = format!("write `{TABLE}` as a [{TABLE}] table, not an inline one");
        with_endpoint(text).is_none().then(|| invalid("has no place for one more line", &help))
    }

    /// Where the node and Alloy disagree.
    pub fn wiring(&self, spec: &Spec, level: Level) -> Vec<Diagnostic> {
        let Some(text) = self.text.as_deref().filter(|_| spec.node_enabled) else {
            return Vec::new();
        };
        let finding = |overridden: &Option<String>, message: &str, help: &str| {
            let path = if overridden.is_some() { ENV_PATH } else { &self.path };
            Diagnostic::new(level, code::NODE_WIRING, message).file(path).help(help)
        };
        let config = match parse(text) {
            Ok(config) => config,
            Err(line) => {
                return vec![
                    finding(&None, "the node's config is not valid TOML", "mend that line")
                        .line(line),
                ];
            }
        };
        let mut findings = Vec::new();
        let in_file = || setting(&config, "metrics_port")?.as_integer();
        let port = self.port_override.as_ref().map_or_else(in_file, |port| port.parse().ok());
        let scraped = spec.metrics_port.get();
        if let Some(port) = port.filter(|port| *port != i64::from(scraped)) {
            let message =
                format!("the node's `metrics_port` is {port}, but Alloy scrapes {scraped}");
            findings.push(finding(
                &self.port_override,
                &message,
                "give both the same `decdn_metrics_port`",
            ));
        }
        let help =
            format!("run the node's role, or set `{KEY} = \"{NODE_ENDPOINT}\"` under [{TABLE}]");
        match self.endpoint_override.as_deref().or_else(|| setting(&config, KEY)?.as_str()) {
            Some(endpoint) if is_our_receiver(endpoint) => {}
            Some(_) => findings.push(finding(
                &self.endpoint_override,
                "the node's `otlp_endpoint` is not Alloy's receiver",
                &help,
            )),
            // `node_config` is about to add it, and its absence shows as drift.
            None if spec.node_config.is_some() => {}
            None => findings.push(finding(
                &None,
                "the node has no `otlp_endpoint`, so it sends no traces",
                &help,
            )),
        }
        findings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_goes_in_and_comes_out_byte_for_byte() {
        for original in [
            "",
            "# node\n[observability] # ours\nmetrics_port = 9090\n\n[cache]\nsize = 1\n",
            "[observability]\r\nmetrics_port = 9090\r\n",
            "[cache]\nsize = 1",
            "[cache]\r\nsize = 1",
            "[ \"observability\" ]",
            "observability.log_level = \"info\"\n[cache]\n",
            "motd = '''\n[observability]\n'''\n[observability.extra]\na = 1\n",
        ] {
            let edited = with_endpoint(original).unwrap();
            assert_eq!(
                setting(&parse(&edited).unwrap(), KEY).unwrap().as_str(),
                Some(NODE_ENDPOINT)
            );
            assert!(has_our_line(&edited));
            assert_eq!(with_endpoint(&edited).as_ref(), Some(&edited));
            assert_eq!(without_endpoint(&edited), original);
        }
    }

    #[test]
    fn a_key_added_to_our_table_keeps_its_table() {
        let edited = with_endpoint("[cache]\n").unwrap() + "log_level = \"debug\"\n";
        let config = parse(&without_endpoint(&edited)).unwrap();
        assert_eq!(setting(&config, "log_level").unwrap().as_str(), Some("debug"));
        assert_eq!(setting(&config, KEY), None);
    }

    #[test]
    fn an_inline_table_is_not_edited() {
        assert_eq!(with_endpoint("observability = { metrics_port = 9090 }\n"), None);
    }
}
