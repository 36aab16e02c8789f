//! What a config needs of its host: variables, ports, files and rights. Only what runs counts.

use std::collections::{BTreeMap, BTreeSet};

use alloy_host_diagnostic::Diagnostic;
use alloy_host_syntax::{Lines, Location};

use crate::analysis::EnvRead;
use crate::flow::address::Address;
use crate::flow::{Graph, Listener, Node, UNKNOWN};
use crate::{Attribute, ComponentKind, Config, Value};

/// What a component may need that the sandbox denies unless it is asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Privilege {
    Processes,
    Ebpf,
}

/// Of the unix exporter's default collectors, those that the sandbox bears on.
const DEFAULT_COLLECTORS: [&str; 1] = ["timex"];

/// Arguments that name a file which must be there, besides all that end in `_file`.
const REQUIRED: [&str; 11] = [
    "custom_queries_config_path",
    "filename",
    "github_app_key_path",
    "gssapi_kerberos_config_path",
    "gssapi_key_tab_path",
    "kubeconfig_path",
    "mapping_config_path",
    "private_key_path",
    "script_path",
    "template_files",
    "token_file_path",
];

#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// The keys of `sys.env`.
    pub variables: Vec<EnvRead>,
    pub listeners: Vec<Need<Listener>>,
    pub files: Vec<Need<FileUse>>,
    pub privileges: Vec<Need<Privilege>>,
    /// Those of every unix exporter. `None` without one.
    pub collectors: Option<BTreeSet<String>>,
    pub reads_journal: bool,
    /// The block that puts all of the admin server behind TLS or a password.
    pub admin_lock: Option<Need<()>>,
    /// It has a `remotecfg` block.
    pub is_remote: bool,
    /// It runs text from the network, which may need anything.
    pub runs_unseen: bool,
}

/// One need, with the component that has it and the place that says so.
#[derive(Clone, Debug)]
pub struct Need<T> {
    pub what: T,
    pub component: String,
    pub file: String,
    line: usize,
    column: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileUse {
    /// As written: it may be relative, or a pattern.
    pub path: String,
    pub usage: Usage,
    pub is_directory: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// The component fails without it. A reload that leaves the component as it is does not read it.
    Required,
    /// The same, but a change to it is taken up at once.
    Followed,
    /// Data, which may come later.
    Watched,
    Written,
    Socket,
}

impl FileUse {
    /// A resolved path up to its first wildcard.
    pub fn base<'a>(&self, path: &'a str) -> &'a str {
        let wildcard = path.find(['*', '?', '[', '{']).filter(|_| self.usage == Usage::Watched);
        match wildcard.and_then(|at| path[..at].rfind('/')) {
            Some(0) => "/",
            Some(slash) => &path[..slash],
            None => path,
        }
    }
}

impl<T> Need<T> {
    pub fn locate(&self, diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.file(&self.file).at(self.line, self.column)
    }
}

struct Finder<'a, 'b> {
    config: &'a Config<'a>,
    /// The variables that are no secret, so that a message may show what they make.
    environment: &'b BTreeMap<String, String>,
    lines: Vec<Lines<'a>>,
    /// Gives the name by which the operator knows a file.
    shown: &'b dyn Fn(&str) -> String,
}

impl Needs {
    pub fn of<'a>(
        config: &'a Config<'a>,
        environment: &BTreeMap<String, String>,
        shown: &dyn Fn(&str) -> String,
    ) -> Self {
        let lines = config.files().iter().map(|file| Lines::new(file.bytes)).collect();
        let finder = Finder { config, environment, lines, shown };
        let graph = Graph::of(config);
        let reads: BTreeMap<_, _> =
            config.env_reads().iter().map(|read| (start(read.at), read)).collect();
        let mut needs = Self::default();
        for node in graph.with_role(|_| true).filter(|node| node.runs()) {
            needs.note_kind(node, &finder);
            let read = node.references().iter().filter_map(|it| reads.get(&start(it.at)));
            needs.variables.extend(read.map(|read| (*read).clone()));
            for attribute in attributes(node) {
                let uses = file_values(attribute).into_iter().filter_map(|(value, usage)| {
                    let text = finder.text(node, value)?;
                    let path = match usage {
                        Usage::Socket => text.strip_prefix("unix://")?.to_owned(),
                        _ => Some(text).filter(|path| !path.is_empty())?,
                    };
                    let is_directory =
                        attribute.name() == "directory" || node.builtin() == "loki.source.journal";
                    Some(finder.need(FileUse { path, usage, is_directory }, node, value.at))
                });
                needs.files.extend(uses);
            }
        }
        for socket in graph.sockets().iter().filter(|socket| socket.node(graph).runs()) {
            let (node, listener) = (socket.node(graph), &socket.listener);
            needs.listeners.push(finder.need(finder.resolved(node, listener), node, listener.at));
        }
        needs
    }

    fn note_kind<'a>(&mut self, node: Node<'a>, finder: &Finder<'a, '_>) {
        let grant = |grant| finder.need(grant, node, node.span());
        match node.builtin() {
            "loki.source.journal" => self.reads_journal = true,
            "prometheus.exporter.unix" => {
                let list = |name| node.texts(name).unwrap_or_default();
                let set = Some(list("set_collectors")).filter(|set| !set.is_empty());
                let mut names = set.unwrap_or(DEFAULT_COLLECTORS.into());
                names.retain(|name| !list("disable_collectors").contains(name));
                names.extend(list("enable_collectors"));
                self.collectors.get_or_insert_default().extend(names.into_iter().map(String::from));
            }
            "discovery.process"
            | "prometheus.exporter.cadvisor"
            | "prometheus.exporter.process"
            | "pyroscope.java" => self.privileges.push(grant(Privilege::Processes)),
            "beyla.ebpf" | "pyroscope.ebpf" => self.privileges.push(grant(Privilege::Ebpf)),
            "remotecfg" if node.value("url").is_some() => {
                (self.is_remote, self.runs_unseen) = (true, true)
            }
            "http" => {
                let login = node.block("auth").filter(|auth| auth.block("filter").is_none());
                let lock = node.block("tls").or(login);
                self.admin_lock = lock.map(|block| finder.need((), node, block.span()));
            }
            _ => self.runs_unseen |= matches!(node.kind(), ComponentKind::Custom(None)),
        }
    }
}

impl<'a> Finder<'a, '_> {
    fn need<T>(&self, what: T, node: Node, at: Location) -> Need<T> {
        let at = self.config.in_host(at);
        let index = at.file as usize;
        let (line, column) = self.lines.get(index).map_or((1, 1), |it| it.position(at.span.start));
        let file = (self.shown)(self.config.files().get(index).map_or("", |file| file.name));
        Need { what, component: node.full_path(), file, line, column }
    }

    /// `None` if only the running Alloy knows it.
    fn text(&self, node: Node<'a>, value: &'a Value<'a>) -> Option<String> {
        let sketch = Some(node.sketch(value)).filter(|sketch| !sketch.contains(UNKNOWN));
        sketch
            .map(String::from)
            .or_else(|| value.resolve(&|key| self.environment.get(key).cloned()))
    }

    /// With the address that a variable gives it.
    fn resolved(&self, node: Node<'a>, listener: &Listener) -> Listener {
        let written = attributes(node).map(Attribute::value).find(|value| value.at == listener.at);
        let Some(text) = written.and_then(|value| self.text(node, value)) else {
            return listener.clone();
        };
        let address = Address::parse(&text);
        let host = listener.host.clone().or_else(|| Some(address.host.to_owned()));
        Listener { host, port: listener.port.or(address.port), ..listener.clone() }
    }
}

fn start(at: Location) -> (u32, u32) {
    (at.file, at.span.start)
}

fn attributes(node: Node<'_>) -> impl Iterator<Item = Attribute<'_>> {
    std::iter::once(**node).chain(node.descendants()).flat_map(|block| block.attributes())
}

/// The values within an attribute that name files.
fn file_values(attribute: Attribute<'_>) -> Vec<(&Value<'_>, Usage)> {
    let (block, value) = (attribute.block(), attribute.value());
    let usage = match (block.component().builtin(), block.name(), attribute.name()) {
        ("otelcol.storage.file", _, "directory")
        | ("otelcol.exporter.file", _, "path")
        | (_, _, "scrape_failure_log_file") => Usage::Written,
        ("discovery.file", _, "files")
        | ("loki.source.journal", _, "path")
        | ("otelcol.receiver.filelog", _, "include")
        | (_, "textfile", "directory")
        | (_, _, "leases_file") => Usage::Watched,
        (_, _, "legacy_positions_file") => return Vec::new(),
        ("discovery.docker" | "discovery.dockerswarm" | "loki.source.docker", _, "host") => {
            Usage::Socket
        }
        ("local.file", _, "filename") if block.value("detector").is_none() => Usage::Followed,
        (_, "stage.geoip", "db") => Usage::Required,
        // A custom component's arguments mean what its body makes of them.
        (builtin, _, name)
            if !builtin.is_empty() && (name.ends_with("_file") || REQUIRED.contains(&name)) =>
        {
            Usage::Required
        }
        _ => {
            let mut paths = Vec::new();
            value.walk(&mut |part| paths.extend(part.get("__path__")));
            return paths.into_iter().map(|path| (path, Usage::Watched)).collect();
        }
    };
    let values = value.list().unwrap_or(std::slice::from_ref(value));
    values.iter().map(|value| (value, usage)).collect()
}
