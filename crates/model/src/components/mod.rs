//! What each component is: its role, listeners, files, endpoints, privileges, counters and systems.
//!
//! `table.rs` has one row for each entry of the catalogue. Code that needs such a fact asks the
//! row, and does not list components' names itself.

mod argument;
mod labels;
mod metric;
#[rustfmt::skip]
mod table;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

pub use argument::{Api, Argument, ListenArgument, Meaning, Usage};
pub use labels::{LabelPattern, OverwrittenLabel};
pub use metric::{Filter, Measure, Metric};
use rustc_hash::FxHashMap;

use crate::flow::Role;
use crate::{AlloyVersion, Attribute, Component};

/// One row of the table.
#[derive(Debug)]
pub struct ComponentFacts {
    pub name: &'static str,
    /// Whether it is a source or a sink, and of which signals.
    pub role: Role,
    /// Its own arguments that name a file or an address. `meaning` knows the shared ones too.
    pub arguments: &'static [Argument],
    pub listeners: &'static [ListenArgument],
    /// The block that holds the blocks of `listeners`, or nothing for the component itself.
    pub listeners_under: &'static str,
    pub privileges: &'static [(Privilege, When)],
    /// The series about it on Alloy's own `/metrics`.
    pub metrics: &'static [Metric],
    /// The label of `metrics` that tells a sink's endpoints apart.
    pub endpoint_label: Option<&'static str>,
    /// The series among an exporter's own that is 0 while it can't reach its service.
    pub up_series: Option<&'static str>,
    /// The labels without `__` that it gives by itself. `labels` adds the generated ones.
    plain_labels: &'static [&'static str],
    pub overwritten_label: Option<OverwrittenLabel>,
    /// On any other system it loads, and does nothing or fails.
    pub systems: &'static [System],
    pub qualities: &'static [Quality],
}

/// What a component may need that the sandbox denies unless it is asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Privilege {
    /// To look into other users' processes.
    Processes,
    Ebpf,
    /// To call `perf_event_open`, which `kernel.perf_event_paranoid` restricts.
    PerfEvents,
    /// `CAP_NET_RAW`, to send a ping.
    RawSockets,
}

/// When a component needs a privilege.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Always,
    /// This argument is written.
    Set(&'static str),
    /// This collector of the unix exporter is on.
    Collector(&'static str),
    /// A module of the blackbox exporter has this prober.
    Prober(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Linux,
    MacOs,
    Windows,
}

/// Something that is true of a few components.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quality {
    /// Its user must be in the journal's group.
    ReadsJournal,
    /// It follows log files as they grow.
    TailsFiles,
    /// It keeps its place in its input in memory, unless it is given `storage`.
    PositionInMemory,
    /// It gives each line as the program wrote it, without a container runtime's wrapper.
    UnwrappedLines,
    /// Its targets or its data may have any label, besides those that `labels` lists.
    AnyLabels,
    /// It fetches a value as it loads. If that fails, a running Alloy keeps the last value, but a
    /// new one does not start.
    FetchesAtLoad,
    /// A source of Alloy's own logs or traces, which need not be sent anywhere.
    SelfTelemetry,
    /// A sink that only writes to Alloy's log.
    OnlyPrints,
    /// It gives targets, and a second copy of it does no harm: it opens no port, and calls no cloud's
    /// API. `plan --data` runs only these.
    OnlyReads,
    /// A sink that drops everything unless it has an `endpoint` block.
    NeedsEndpointBlock,
    /// An exporter that can take its target from the scrape's URL.
    Prober,
    /// It keeps the queues and read positions of other components on disk.
    Storage,
}

/// What is known of a component that has no row, such as a use of a `declare`.
static UNLISTED: ComponentFacts = ComponentFacts::new("", Role::None);

pub fn all() -> &'static [ComponentFacts] {
    table::COMPONENTS
}

/// The row for a name such as `loki.write`. A name that has none gets an empty row.
pub fn facts(name: &str) -> &'static ComponentFacts {
    static BY_NAME: LazyLock<FxHashMap<&str, &ComponentFacts>> =
        LazyLock::new(|| all().iter().map(|row| (row.name, row)).collect());
    BY_NAME.get(name).copied().unwrap_or(&UNLISTED)
}

impl ComponentFacts {
    const fn new(name: &'static str, role: Role) -> Self {
        Self {
            name,
            role,
            arguments: &[],
            listeners: &[],
            listeners_under: "",
            privileges: &[],
            metrics: &[],
            endpoint_label: None,
            up_series: None,
            plain_labels: &[],
            overwritten_label: None,
            systems: &[System::Linux, System::MacOs, System::Windows],
            qualities: &[],
        }
    }

    const fn arguments(self, arguments: &'static [Argument]) -> Self {
        Self { arguments, ..self }
    }

    const fn listens(self, listeners: &'static [ListenArgument]) -> Self {
        Self { listeners, ..self }
    }

    const fn under(self, listeners_under: &'static str) -> Self {
        Self { listeners_under, ..self }
    }

    const fn needs(self, privileges: &'static [(Privilege, When)]) -> Self {
        Self { privileges, ..self }
    }

    const fn metrics(self, metrics: &'static [Metric]) -> Self {
        Self { metrics, ..self }
    }

    const fn by_endpoint(self, label: &'static str) -> Self {
        Self { endpoint_label: Some(label), ..self }
    }

    const fn up(self, series: &'static str) -> Self {
        Self { up_series: Some(series), ..self }
    }

    const fn sets(self, plain_labels: &'static [&'static str]) -> Self {
        Self { plain_labels, ..self }
    }

    const fn overwrites(self, name: &'static str, first: AlloyVersion, last: AlloyVersion) -> Self {
        Self { overwritten_label: Some(OverwrittenLabel { name, first, last }), ..self }
    }

    const fn only_on(self, systems: &'static [System]) -> Self {
        Self { systems, ..self }
    }

    const fn with(self, qualities: &'static [Quality]) -> Self {
        Self { qualities, ..self }
    }

    pub fn has(&self, quality: Quality) -> bool {
        self.qualities.contains(&quality)
    }

    pub fn works_on(&self, system: System) -> bool {
        self.systems.contains(&system)
    }

    pub fn is_sink(&self) -> bool {
        matches!(self.role, Role::Sink(_))
    }

    pub fn is_source(&self) -> bool {
        matches!(self.role, Role::Source(_))
    }

    /// Whether one of its series measures this.
    pub fn measures(&self, measure: Measure) -> bool {
        self.metrics.iter().any(|metric| metric.measure == measure)
    }

    /// What an argument names. `block` is the block that holds it, or nothing for the component.
    pub fn meaning(&self, block: &str, name: &str) -> Option<Meaning> {
        // A custom component's arguments mean what its body makes of them.
        if self.name.is_empty() {
            return None;
        }
        let mut known = self.arguments.iter().chain(table::SHARED_ARGUMENTS);
        known.find(|argument| argument.is(block, name)).map(|argument| argument.meaning)
    }

    /// The arguments that say where a sink sends, each with the API that it speaks there.
    pub fn destinations(&self) -> impl Iterator<Item = (&'static Argument, Api)> + use<> {
        self.arguments.iter().filter_map(|argument| match argument.meaning {
            Meaning::Destination(api) => Some((argument, api)),
            _ => None,
        })
    }

    /// The API of its first destination.
    pub fn api(&self) -> Option<Api> {
        self.destinations().next().map(|(_, api)| api)
    }
}

impl Component<'_> {
    pub fn facts(self) -> &'static ComponentFacts {
        facts(self.builtin())
    }
}

impl Attribute<'_> {
    /// What it names, if that is a file or an address.
    pub fn meaning(self) -> Option<Meaning> {
        let (block, facts) = (self.block(), self.block().component().facts());
        let holder = if block.parent().is_some() { block.name() } else { "" };
        let known = facts.meaning(holder, self.name());
        // An Alloy that is newer than the catalogue may have more of these.
        if known.is_none() && !facts.name.is_empty() && self.name().ends_with("_file") {
            return Some(Meaning::File(Usage::Required));
        }
        known
    }
}
