//! What the config says: each signal's sources, and the sinks that they reach.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use alloy_host_diagnostic::secret::Secret;
use alloy_host_host::identity::Disk;
use alloy_host_model::Config;
use alloy_host_model::Signal;
use alloy_host_model::components::{Api, Quality};
use alloy_host_model::flow::{Graph, Leaf, Node, Role, Signals};
use alloy_host_runtime::admin::kind_of;
use alloy_host_runtime::delivery::{Reading, facts_of};
use alloy_host_runtime::metrics::Counters;
use alloy_host_spool::Destination;
use alloy_host_syntax::{Lines, Location};

use crate::client::{Client, ScrapeAccess, clients};
use crate::file_patterns;
use crate::probes::SinkEndpoint;
use crate::running::Running;
use crate::settings::{Settings, Unknown};
use crate::subject::Variables;
use alloy_host_diagnostic::Diagnostic;
use alloy_host_model::needs::Needs;

/// The signals, in the order in which `doctor` shows them.
pub const SIGNALS: [(&str, Signals, Option<Signal>); 4] = [
    ("metrics", Signals::METRICS, Some(Signal::Metrics)),
    ("logs", Signals::LOGS, Some(Signal::Logs)),
    ("traces", Signals::TRACES, Some(Signal::Traces)),
    ("profiles", Signals::PROFILES, None),
];

/// A line of the config.
#[derive(Clone, Debug, Default)]
pub struct ConfigLine(pub Option<(String, usize)>);

impl ConfigLine {
    pub fn mark(&self, finding: Diagnostic) -> Diagnostic {
        match &self.0 {
            Some((file, line)) => finding.file(file).line(*line),
            None => finding,
        }
    }
}

#[derive(Default)]
pub struct Survey {
    /// They are keyed by the signal's name.
    pub paths: BTreeMap<&'static str, Path>,
    pub fleet: Option<Sink>,
    pub needs: Needs,
}

#[derive(Default)]
pub struct Path {
    pub sources: Vec<Source>,
    pub sinks: Vec<Sink>,
}

#[derive(Default)]
pub struct Source {
    pub id: String,
    pub kind: String,
    pub place: ConfigLine,
    /// The component where its data stops, if none of it reaches a sink.
    pub dead_end: Option<(String, ConfigLine)>,
    /// A scrape's URLs that are written out in the config.
    pub targets: Vec<Secret>,
    /// The exporters whose targets a scrape takes.
    pub exporters: Vec<String>,
    /// How a scrape logs in. `None` if that is not known.
    pub access: Option<ScrapeAccess>,
    /// A scrape's targets pass a `discovery.relabel`, and wait for no discovery.
    pub is_filtered: bool,
    /// The time between two scrapes.
    pub interval: Option<Duration>,
    pub files: Vec<file_patterns::Pattern>,
    /// The ids of the sinks that it reaches.
    pub sinks: Vec<String>,
    /// A journal's directory, if that is not the usual one.
    pub directory: Option<Result<Secret, Unknown>>,
}

pub struct Sink {
    pub id: String,
    pub place: ConfigLine,
    pub clients: Vec<Result<Client, Unknown>>,
    /// The spool's queue that it sends to, if it does.
    pub spooled: Option<Destination>,
}

impl Path {
    /// The intervals of the scrapes that feed a sink. Any may feed one through a converter.
    pub fn intervals(&self, sink: &str) -> Vec<Duration> {
        let reaches = |source: &Source| source.sinks.iter().any(|id| id == sink);
        let is_converted =
            self.sources.iter().any(|it| it.kind == "otelcol.receiver.prometheus" && reaches(it));
        let feeding = self.sources.iter().filter(|source| is_converted || reaches(source));
        feeding.filter_map(|source| source.interval).collect()
    }
}

impl Survey {
    pub fn of<'a>(
        config: &'a Config<'a>,
        variables: Option<&'a Variables>,
        disk: &'a Disk<'a>,
        counters: Option<&Counters>,
    ) -> Self {
        let graph = Graph::of(config);
        let lines: Vec<_> = config.files().iter().map(|file| Lines::new(file.bytes)).collect();
        let place = |at: Location| {
            let at = config.in_host(at);
            let file = config.files().get(at.file as usize).zip(lines.get(at.file as usize));
            ConfigLine(
                file.map(|(file, lines)| (file.name.to_owned(), lines.position(at.span.start).0)),
            )
        };
        let settings = |node| Settings { node, variables, disk };
        let sink = |node: Node<'a>, signal| Sink {
            id: node.full_path(),
            place: place(node.span()),
            clients: clients(settings(node), signal),
            spooled: None,
        };
        // No variable is filled in, since messages quote these.
        let needs = Needs::of(config, &BTreeMap::new(), &str::to_owned);
        let mut survey = Self { needs, ..Self::default() };
        for (name, signal, otlp) in SIGNALS {
            let (mut sources, mut sinks) = (Vec::new(), BTreeMap::new());
            let is_start = |node: &Node| node.runs() && starts(*node, signal, counters);
            for node in graph.nodes().filter(is_start) {
                let (reached, stop) = follow(node, signal);
                sinks.extend(reached.iter().map(|sink| (sink.id, *sink)));
                let dead_end = stop.map(|stop| (stop.full_path(), place(stop.outlet())));
                sources.push(Source {
                    place: place(node.span()),
                    dead_end,
                    sinks: reached.iter().map(|sink| sink.full_path()).collect(),
                    ..source(settings(node))
                });
            }
            let sinks = sinks.into_values().map(|node| sink(node, otlp)).collect();
            survey.paths.insert(name, Path { sources, sinks });
        }
        let is_fleet = |node: &Node| node.builtin() == "remotecfg" && node.value("url").is_some();
        let fleet = graph.with_role(|role| role == Role::None).find(is_fleet);
        survey.fleet = fleet.map(|node| sink(node, None));
        survey
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.paths.values().flat_map(|path| &path.sources)
    }

    pub fn sinks(&self) -> impl Iterator<Item = &Sink> {
        self.paths.values().flat_map(|path| &path.sinks)
    }

    /// Those of the sinks that data reaches, where their credentials can be known.
    pub fn endpoints(&self) -> Vec<SinkEndpoint> {
        let mut endpoints = Vec::new();
        for sink in self.sinks() {
            let known = sink.clients.iter().flatten().filter(|it| it.unknown_credentials.is_none());
            endpoints.extend(known.map(|client| SinkEndpoint {
                sink: sink.id.clone(),
                place: sink.place.clone(),
                endpoint: client.endpoint.clone(),
            }));
        }
        endpoints
    }

    /// The port of each scrape's first target.
    pub fn scraped_ports(&self) -> BTreeMap<&str, u16> {
        let port = |source: &Source| {
            alloy_host_backend::transport::parse_url(source.targets.first()?)?.port_u16()
        };
        self.sources().filter_map(|source| Some((&*source.id, port(source)?))).collect()
    }

    /// Adds what runs and is not in the config: Fleet's pipelines, and modules that we can't read.
    pub fn add_unseen(&mut self, running: &Running) {
        for id in running.components.keys() {
            let Some(signal) = unseen_signal(id) else { continue };
            let has = |path: &Path| {
                path.sources.iter().any(|it| it.id == *id)
                    || path.sinks.iter().any(|it| it.id == *id)
            };
            if self.paths.values().any(has) {
                continue;
            }
            let (path, why) = (self.paths.entry(signal.name()).or_default(), UNSEEN);
            let (id, kind) = (id.clone(), kind_of(id).to_owned());
            if facts_of(&id).is_source() {
                let directory = Some(Err(why));
                path.sources.push(Source { id, kind, directory, ..Source::default() });
            } else {
                let place = ConfigLine::default();
                path.sinks.push(Sink { id, place, clients: vec![Err(why)], spooled: None });
            }
        }
    }
}

/// The signal under which to show a component whose config is unseen, if `doctor` can examine it.
fn unseen_signal(id: &str) -> Option<Signal> {
    let facts = facts_of(id);
    match facts.api() {
        Some(Api::RemoteWrite) => Some(Signal::Metrics),
        Some(Api::Loki) => Some(Signal::Logs),
        Some(Api::OtlpGrpc | Api::OtlpHttp) => Some(Signal::Traces),
        _ if facts.name == "prometheus.scrape" => Some(Signal::Metrics),
        _ if facts.has(Quality::ReadsJournal) || facts.has(Quality::TailsFiles) => {
            Some(Signal::Logs)
        }
        _ => None,
    }
}

const UNSEEN: Unknown = "it is on no path of the config that was read";

/// Whether a signal's path starts here. A receiver that is open to several signals is followed
/// for those that have come, or else for the likeliest: the token may rightly lack the others.
fn starts(node: Node, signal: Signals, counters: Option<&Counters>) -> bool {
    let wired = node.outputs().fold(Signals::NONE, |all, edge| all | edge.signal());
    let gives = match node.role() {
        Role::Source(_) if node.facts().has(Quality::SelfTelemetry) => wired,
        Role::Source(gives) if gives.has(wired) => gives & wired,
        Role::Source(gives) => gives,
        Role::Convert { .. } => node.gives(),
        _ => Signals::NONE,
    };
    let likeliest = [Signals::TRACES, Signals::METRICS, Signals::LOGS, Signals::PROFILES];
    let has_come = || {
        let otlp = SIGNALS.iter().find(|(_, known, _)| *known == signal).and_then(|it| it.2);
        otlp.zip(counters).is_some_and(|(signal, counters)| {
            Reading::new(counters, &node.full_path(), signal).tally().has_moved()
        })
    };
    gives.has(signal)
        && (likeliest.into_iter().find(|it| gives.has(*it)) == Some(signal) || has_come())
}

/// The sinks that a signal reaches from `start`, and where it stops if it is lost altogether.
fn follow(start: Node<'_>, signal: Signals) -> (Vec<Node<'_>>, Option<Node<'_>>) {
    let (mut sinks, mut stop, mut is_used) = (Vec::new(), None, false);
    let (mut seen, mut next) = (BTreeSet::from([start.id]), vec![start]);
    while let Some(node) = next.pop() {
        let mut edges = node.outputs().filter(|edge| edge.signal().has(signal)).peekable();
        if edges.peek().is_none() {
            is_used |= node.dead_end().is_none();
            stop = stop.or(Some(node));
        }
        for to in edges.map(|edge| edge.to()) {
            match to.map(|to| (to, to.role())) {
                Some((to, _)) if !seen.insert(to.id) => {}
                Some((to, Role::Pass(_))) => next.push(to),
                Some((to, Role::Sink(_))) if to.dead_end().is_some() => stop = Some(to),
                Some((to, Role::Sink(_))) => sinks.push(to),
                _ => is_used = true,
            }
        }
    }
    if is_used || !sinks.is_empty() {
        stop = None;
    }
    (sinks, stop)
}

fn source(settings: Settings) -> Source {
    let node = settings.node;
    let mut source =
        Source { id: node.full_path(), kind: node.builtin().to_owned(), ..Source::default() };
    match node.builtin() {
        "loki.source.journal" => source.directory = settings.get(**node, "path").transpose(),
        "prometheus.scrape" => {
            source.targets = written_targets(settings);
            source.access = settings.scrape_access().ok();
            let givers = target_givers(node);
            let is_relabel = |it: &Node| it.builtin() == "discovery.relabel";
            source.is_filtered = givers.iter().any(is_relabel)
                && givers
                    .iter()
                    .all(|it| is_relabel(it) || it.builtin().starts_with("prometheus.exporter."));
            let givers = givers.into_iter();
            let exporters = givers.filter(|it| it.builtin().starts_with("prometheus.exporter."));
            source.exporters = exporters.map(Node::full_path).collect();
            let interval = node.duration("scrape_interval").and_then(|it| it.try_into().ok());
            source.interval = interval.map(Duration::from_nanos);
        }
        _ if node.facts().has(Quality::TailsFiles) => source.files = file_patterns::of(settings),
        _ => {}
    }
    source
}

fn written_targets(settings: Settings) -> Vec<Secret> {
    let (node, mut urls) = (settings.node, Vec::new());
    let Some(targets) = node.targets() else { return urls };
    node.leaves(targets, |leaf| {
        let Leaf::Object(target) = leaf else { return };
        let part = |label, argument| match target.get(label).or(node.value(argument)) {
            Some(value) => settings.resolve(value).ok(),
            None => node.text(argument).map(Secret::new),
        };
        let parts =
            [("__scheme__", "scheme"), ("__address__", ""), ("__metrics_path__", "metrics_path")];
        if let [Some(scheme), Some(address), Some(path)] =
            parts.map(|(label, name)| part(label, name))
        {
            urls.push(Secret::new(
                [scheme.expose(), "://", address.expose(), path.expose()].concat(),
            ));
        }
    });
    urls
}

/// The components that its targets come from, or pass through.
pub fn target_givers(taker: Node<'_>) -> Vec<Node<'_>> {
    let (mut found, mut seen, mut next) = (Vec::new(), BTreeSet::new(), vec![taker]);
    while let Some(node) = next.pop() {
        let givers = node.inputs().filter(|edge| edge.signal() == Signals::TARGETS);
        for giver in givers.map(|edge| edge.from()).filter(|giver| seen.insert(giver.id)) {
            found.push(giver);
            if !giver.builtin().starts_with("prometheus.exporter.") {
                next.push(giver);
            }
        }
    }
    found
}
