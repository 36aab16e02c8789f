//! What a config needs of its host: variables, ports, files and rights. Only what runs counts.

use std::collections::{BTreeMap, BTreeSet};

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::secret::Secret;
use alloy_host_syntax::{Lines, Location};

use crate::analysis::EnvRead;
use crate::components::{Api, Meaning, Quality, When};
pub use crate::components::{Privilege, Usage};
use crate::flow::address::Address;
use crate::flow::{Graph, Listener, Node, UNKNOWN};
use crate::strings::blackbox;
use crate::{Attribute, ComponentKind, Config, Target, Value};

/// The unix exporter's default collectors that the sandbox affects.
const DEFAULT_COLLECTORS: [&str; 1] = ["timex"];

#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// The keys of `sys.env`.
    pub variables: Vec<EnvRead>,
    pub listeners: Vec<Need<Listener>>,
    pub files: Vec<Need<FileUse>>,
    pub endpoints: Vec<Need<Endpoint>>,
    pub privileges: Vec<Need<Privilege>>,
    /// The collectors of all unix exporters. It is `None` if there is no such exporter.
    pub collectors: Option<BTreeSet<String>>,
    pub reads_journal: bool,
    pub legacy_positions: Vec<LegacyPositions>,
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
    /// It is as written, so it may be relative, or a pattern.
    pub path: String,
    pub usage: Usage,
    pub is_directory: bool,
}

/// A source that goes on from where Promtail or Grafana Agent stopped reading.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LegacyPositions {
    pub component: String,
    /// The old agent's positions file.
    pub file: String,
    /// For the journal, the job under which that file has the cursor.
    pub journal_job: Option<String>,
}

/// A place that a sink sends to.
#[derive(Clone, Debug)]
pub struct Endpoint {
    pub api: Api,
    /// A URL, or a host and a port. It is `None` if only the running Alloy knows it.
    pub address: Option<Secret>,
}

impl FileUse {
    /// A resolved path up to its first wildcard.
    pub fn base<'a>(&self, path: &'a str) -> &'a str {
        if self.usage != Usage::Watched {
            return path;
        }
        let wildcard = path.find(['*', '?', '[', '{']);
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
                needs.note_argument(node, attribute, &finder);
            }
        }
        for socket in graph.sockets().iter().filter(|socket| socket.node(graph).runs()) {
            let (node, listener) = (socket.node(graph), &socket.listener);
            needs.listeners.push(finder.need(finder.resolved(node, listener), node, listener.at));
        }
        needs
    }

    /// Whether Alloy gets the groups that may read logs. Its package always gives it those.
    pub fn wants_log_groups(&self) -> bool {
        self.reads_journal || self.runs_unseen
    }

    fn note_kind<'a>(&mut self, node: Node<'a>, finder: &Finder<'a, '_>) {
        let facts = node.facts();
        self.reads_journal |= facts.has(Quality::ReadsJournal);
        self.legacy_positions.extend(finder.legacy_positions(node));
        for (privilege, condition) in facts.privileges {
            if finder.holds(*condition, node) {
                self.privileges.push(finder.need(*privilege, node, node.span()));
            }
        }
        match node.builtin() {
            "prometheus.exporter.unix" => {
                let names = collectors(node).into_iter().map(String::from);
                self.collectors.get_or_insert_default().extend(names);
            }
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

    fn note_argument<'a>(
        &mut self,
        node: Node<'a>,
        attribute: Attribute<'a>,
        finder: &Finder<'a, '_>,
    ) {
        let whole = attribute.value();
        let values = whole.list().unwrap_or(std::slice::from_ref(whole));
        let mut note_file = |value: &'a Value<'a>, usage, is_directory| {
            if let Some(path) = finder.path(node, value, usage) {
                self.files.push(finder.need(FileUse { path, usage, is_directory }, node, value.at));
            }
        };
        match attribute.meaning() {
            Some(meaning @ (Meaning::File(usage) | Meaning::Directory(usage))) => {
                // With a `detector` of the user's choice, a change may be seen late or never.
                let is_in_doubt = usage == Usage::Followed && node.value("detector").is_some();
                let usage = if is_in_doubt { Usage::Required } else { usage };
                for value in values {
                    note_file(value, usage, matches!(meaning, Meaning::Directory(_)));
                }
            }
            Some(Meaning::Destination(api)) => {
                for value in values {
                    let address = finder.text(node, value).map(Secret::new);
                    self.endpoints.push(finder.need(Endpoint { api, address }, node, value.at));
                }
            }
            Some(Meaning::KernelPath | Meaning::Server | Meaning::Other) => {}
            None => {
                let mut paths = Vec::new();
                whole.walk(&mut |target| paths.extend(target.get("__path__")));
                for path in paths {
                    note_file(path, Usage::Watched, false);
                }
            }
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

    fn path(&self, node: Node<'a>, value: &'a Value<'a>, usage: Usage) -> Option<String> {
        let text = self.text(node, value)?;
        let path = if usage == Usage::Socket { text.strip_prefix("unix://")? } else { &text };
        (!path.is_empty()).then(|| path.to_owned())
    }

    fn legacy_positions(&self, node: Node<'a>) -> Option<LegacyPositions> {
        let (file, journal_job) = match node.block("legacy_position") {
            Some(block) => (block.value("file")?, Some(self.text(node, block.value("name")?)?)),
            None => (node.value("legacy_positions_file")?, None),
        };
        let file = self.text(node, file).filter(|file| !file.is_empty())?;
        Some(LegacyPositions { component: node.full_path(), file, journal_job })
    }

    fn holds(&self, condition: When, node: Node<'a>) -> bool {
        match condition {
            When::Always => true,
            When::Set(argument) => node.value(argument).is_some(),
            When::Collector(name) => collectors(node).contains(&name),
            When::Prober(name) => {
                let modules = self.blackbox_yaml(node).and_then(|yaml| blackbox::modules(&yaml));
                let modules = modules.unwrap_or_default();
                modules.iter().any(|module| module.prober == name && may_use(node, &module.name))
            }
        }
    }

    /// The YAML that is written in the exporter, or in a file that it or a `local.file` names.
    fn blackbox_yaml(&self, node: Node<'a>) -> Option<String> {
        if let Some(path) = node.value("config_file") {
            return self.read(&self.text(node, path)?);
        }
        let config = node.attribute("config")?;
        if let Some(yaml) = self.text(node, config.value()) {
            return Some(yaml);
        }
        let Target::Component { id, .. } = config.references().first()?.target else { return None };
        let file = self.config.component(id);
        self.read(&file.value("filename")?.resolve(&|key| self.environment.get(key).cloned())?)
    }

    /// A file that will be installed with the config, or else one that is on this machine.
    fn read(&self, path: &str) -> Option<String> {
        let options = self.config.options;
        let mut path = path.to_owned();
        if let Some(planned) = &options.planned {
            path = planned.resolve(&path);
            if let Some(bytes) = planned.files.get(&path) {
                return Some(String::from_utf8_lossy(bytes).into_owned());
            }
        }
        // Opening a pipe or a device could block for ever.
        if !options.read_imports || !std::path::Path::new(&path).is_file() {
            return None;
        }
        let bytes = std::fs::File::open(path).and_then(alloy_host_syntax::read).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The listener, with the address that a variable gives it.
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

/// The collectors that a unix exporter runs.
fn collectors(node: Node<'_>) -> Vec<&str> {
    let list = |name| node.texts(name).unwrap_or_default();
    let mut names = list("set_collectors");
    if names.is_empty() {
        names = DEFAULT_COLLECTORS.into();
    }
    names.retain(|name| !list("disable_collectors").contains(name));
    names.extend(list("enable_collectors"));
    names
}

/// Whether a blackbox exporter may use this module. Only `target` blocks show that it does not.
fn may_use(node: Node<'_>, module: &str) -> bool {
    node.block("target").is_none()
        || node.blocks("target").any(|target| target.text("module").is_none_or(|it| it == module))
}
