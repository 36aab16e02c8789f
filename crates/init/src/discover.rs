//! The system services that `init` knows. Any user can start a process of any name, so only the
//! main process of a system unit counts.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use alloy_host_delivery::subject::{Unit, Variables};
use alloy_host_desired::names::is_own_unit;
use alloy_host_host::identity::Identity;
use alloy_host_host::{process, systemd};
use alloy_host_preset::other_agents::Format;
use alloy_host_runtime::CommandLine;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Agent(Format),
    NodeExporter,
    Nginx,
    Postgres,
    Redis,
    Docker,
}

/// By how the name of the program or of its unit starts. The first match counts.
const KINDS: [(&str, Kind); 12] = [
    ("promtail", Kind::Agent(Format::Promtail)),
    ("grafana-agent", Kind::Agent(Format::Agent)),
    ("otelcol", Kind::Agent(Format::Collector)),
    ("prometheus-node-exporter", Kind::NodeExporter),
    ("node_exporter", Kind::NodeExporter),
    ("node-exporter", Kind::NodeExporter),
    ("prometheus", Kind::Agent(Format::Prometheus)),
    ("nginx", Kind::Nginx),
    ("postgres", Kind::Postgres),
    ("redis-server", Kind::Redis),
    ("valkey-server", Kind::Redis),
    ("dockerd", Kind::Docker),
];

/// These count while they are stopped too, if they are enabled.
const AGENT_UNITS: [&str; 6] = [
    "grafana-agent.service",
    "node_exporter.service",
    "otelcol-contrib.service",
    "otelcol.service",
    "prometheus-node-exporter.service",
    "promtail.service",
];

pub struct Service {
    pub unit: String,
    pub kind: Kind,
    pub pid: Option<i32>,
    /// The program comes first.
    pub arguments: Vec<String>,
    pub variables: Variables,
    pub identity: Identity,
}

pub fn services() -> Vec<Service> {
    let is_known = |pid: &i32| process::arguments(*pid).is_some_and(|it| kind_of(&it).is_some());
    let mut units: BTreeSet<_> =
        process::all().filter(is_known).filter_map(process::service).collect();
    if systemd::is_running() {
        let states = systemd::show_all(AGENT_UNITS).unwrap_or_default();
        let in_use =
            AGENT_UNITS.iter().zip(states).filter(|(_, it)| it.is_started() || it.is_enabled);
        units.extend(in_use.map(|(unit, _)| (*unit).to_owned()));
    }
    units.into_iter().filter(|unit| !is_own_unit(unit)).filter_map(Service::load).collect()
}

/// The second word counts too, as a script has its interpreter first.
fn kind_of(arguments: &[String]) -> Option<Kind> {
    // nginx and Redis put their state after their names.
    let programs = arguments.iter().take(2).filter_map(|word| word.split([' ', ':']).next());
    programs.filter(|it| !it.starts_with('-')).find_map(|it| kind_named(it.rsplit('/').next()?))
}

fn kind_named(name: &str) -> Option<Kind> {
    let is_it = |known: &str| {
        let rest = name.strip_prefix(known);
        rest.is_some_and(|rest| {
            rest.is_empty() || rest.starts_with("-linux-") || known == "otelcol"
        })
    };
    KINDS.iter().find(|(known, _)| is_it(known)).map(|(_, kind)| *kind)
}

impl Service {
    fn load(name: String) -> Option<Self> {
        let unit = Unit::load(&name)?;
        let pid = unit.pid();
        let variables = pid.and_then(process::environment).or_else(|| unit.variables());
        let variables = variables.unwrap_or_default();
        let running = pid.and_then(process::arguments).unwrap_or_default();
        let kind = kind_of(&running).or_else(|| kind_named(name.strip_suffix(".service")?))?;
        // Redis overwrites its arguments.
        let arguments = if running.is_empty() || kind == Kind::Redis {
            let pairs = variables.iter().map(|(name, value)| (&**name, value.expose()));
            CommandLine::words_of_exec_start(unit.exec_start(), pairs)
        } else {
            running
        };
        let identity = pid.and_then(Identity::of_process).unwrap_or_else(|| unit.identity());
        Some(Self { unit: name, kind, pid, arguments, variables, identity })
    }

    /// Each flag without its dashes, with its value. Go takes `-a=b`, `--a=b` and `-a b` alike.
    pub fn flags(&self) -> Vec<(&str, Option<&str>)> {
        let mut words = self.arguments.iter().skip(1).map(String::as_str).peekable();
        let mut flags = Vec::new();
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                continue;
            }
            let word = word.trim_start_matches('-');
            flags.push(match word.split_once('=') {
                Some((name, value)) => (name, Some(value)),
                None => (word, words.next_if(|next| !next.starts_with('-'))),
            });
        }
        flags
    }

    /// The last value of a flag.
    pub fn flag(&self, name: &str) -> Option<&str> {
        self.flags().into_iter().rfind(|(flag, _)| *flag == name)?.1
    }

    pub fn is_on(&self, name: &str) -> bool {
        let given = self.flags().into_iter().rfind(|(flag, _)| *flag == name);
        given.is_some_and(|(_, value)| !matches!(value, Some("false" | "0")))
    }

    fn config(&self) -> Option<PathBuf> {
        let path = match self.kind {
            Kind::Agent(Format::Collector) => self.flag("config")?.trim_start_matches("file:"),
            // This is the default of Debian's build.
            Kind::Agent(Format::Prometheus) => {
                self.flag("config.file").unwrap_or("/etc/prometheus/prometheus.yml")
            }
            Kind::Agent(_) => self.flag("config.file")?,
            _ => return None,
        };
        Some(self.identity.absolute(Path::new(path)))
    }

    pub fn runs_config(&self, path: &Path) -> bool {
        let real = |path: &Path| path.canonicalize().unwrap_or(path.to_owned());
        self.config().is_some_and(|config| real(&config) == real(path))
    }

    /// A Prometheus that is no mere agent stores data and answers queries, which Alloy can't.
    pub fn is_replaceable(&self) -> bool {
        let features = self.flags().into_iter().filter(|(name, _)| *name == "enable-feature");
        let mut features = features.flat_map(|(_, list)| list.unwrap_or_default().split(','));
        self.kind != Kind::Agent(Format::Prometheus)
            || self.is_on("agent")
            || features.any(|feature| feature == "agent")
    }

    pub fn config_to_replace(&self) -> Option<(Format, PathBuf)> {
        match self.kind {
            Kind::Agent(format) if self.is_replaceable() => Some((format, self.config()?)),
            _ => None,
        }
    }
}

#[cfg(test)]
pub fn example(line: &str) -> Service {
    let arguments = Vec::from_iter(line.split(' ').map(String::from));
    Service {
        unit: "old.service".into(),
        kind: kind_of(&arguments).unwrap(),
        pid: None,
        arguments,
        variables: Variables::new(),
        identity: Identity::of_unit("nobody", "", "", "/srv"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_agent_is_replaced_and_its_config_is_found_in_any_spelling() {
        for (line, config) in [
            ("/usr/bin/promtail -config.file /a.yml", Some("/a.yml")),
            (
                "sh /opt/promtail-linux-amd64 -config.expand-env --config.file=a.yml",
                Some("/srv/a.yml"),
            ),
            ("otelcol-contrib --config=file:/c.yaml", Some("/c.yaml")),
            ("prometheus --config.file=/p.yml --enable-feature=a,agent", Some("/p.yml")),
            ("prometheus --config.file=/p.yml", None),
            ("prometheus-node-exporter", None),
        ] {
            let found = example(line).config_to_replace().map(|(_, path)| path);
            assert_eq!(found.as_deref(), config.map(Path::new), "{line}");
        }
        for other in ["prometheus-alertmanager", "nginx-exporter", "postgres_exporter"] {
            assert_eq!(kind_named(other), None);
        }
    }
}
