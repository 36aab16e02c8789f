//! Where data stops short of a sink, and where none ever comes.

use alloy_host_syntax::Location;

use super::{Node, Role, Signals};
use crate::Attribute;
use crate::catalogue::Type;
use crate::components::Quality;

/// Why what a node has goes no further.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeadEnd {
    /// It has no output for these.
    NoOutput(Signals),
    /// It is sent these, and can't take them.
    Refused(Signals),
    /// Nothing reads its targets.
    Unread,
    /// A sink with nowhere to write.
    NoEndpoint,
}

/// Why a node has nothing to work on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Starved {
    /// Nothing is wired to it.
    Unwired,
    /// What is wired to it never has the signals that it is wired for.
    NoSuchSignal(Signals),
    NoTargets,
    /// A receiver with no protocol turned on.
    NoProtocol,
}

impl<'a> Node<'a> {
    pub fn dead_end(self) -> Option<DeadEnd> {
        let role = self.role();
        let wired = self.wired();
        let is_read = wired.has(Signals::TARGETS) || self.data.read_elsewhere || self.data.exported;
        let refused = self.arrives().without(role.takes());
        match role {
            // Without targets of their own, these probe for a scrape that names their path.
            Role::Targets if self.is_prober() => None,
            Role::Targets => (!is_read).then_some(DeadEnd::Unread),
            Role::Source(gives) if !wired.has(gives) => {
                let is_optional = self.facts().has(Quality::SelfTelemetry);
                let has_targets = self.entry().is_some_and(|it| it.export("targets").is_some());
                (!(is_optional || has_targets && is_read)).then_some(DeadEnd::NoOutput(gives))
            }
            Role::None | Role::Opaque | Role::Source(_) => None,
            _ if !refused.is_empty() => Some(DeadEnd::Refused(refused)),
            Role::Sink(_) => {
                let lacks_endpoint = self.facts().has(Quality::NeedsEndpointBlock)
                    && self.block("endpoint").is_none();
                lacks_endpoint.then_some(DeadEnd::NoEndpoint)
            }
            Role::Pass(_) | Role::Convert { .. } => {
                let lost = self.gives().without(wired);
                // Counting lines and then dropping them is a use of its own.
                let counts = || self.descendants().any(|stage| stage.name() == "stage.metrics");
                (!lost.is_empty() && !counts()).then_some(DeadEnd::NoOutput(lost))
            }
        }
    }

    /// Only the first of a run of idle nodes is starved: fix that one, and the rest have data.
    pub fn starved(self) -> Option<Starved> {
        match self.role() {
            Role::Source(_) if self.has_no_protocol() => return Some(Starved::NoProtocol),
            Role::Source(_) | Role::Targets => {
                return self.lacks_targets().then_some(Starved::NoTargets);
            }
            _ => {}
        }
        let mut senders = self.inputs().filter(|edge| edge.signal() != Signals::TARGETS);
        if !self.is_idle() || senders.any(|edge| edge.from().is_idle()) {
            return None;
        }
        let wired = self.inputs().fold(Signals::NONE, |all, edge| all | edge.signal());
        match wired.without(Signals::TARGETS) {
            // A module may offer more than its user wants.
            Signals::NONE => (!self.data.exported).then_some(Starved::Unwired),
            // The part of a module that its user leaves unfed is no mistake.
            _ if self.user().is_some() => None,
            wired => Some(Starved::NoSuchSignal(wired)),
        }
    }

    /// False only if it runs, and nothing can send it any data.
    pub fn may_be_fed(self) -> bool {
        let is_in_module = self.config.options.module || self.user().is_some() || !self.runs();
        !self.data.may_arrive.is_empty() || is_in_module
    }

    /// It has no output for any telemetry.
    pub fn sends_nothing(self) -> bool {
        self.outputs().all(|edge| edge.signal() == Signals::TARGETS)
    }

    /// Where to fix its outputs: in itself, or in the use of its module that gives them.
    pub fn outlet(self) -> Location {
        let block = self.block("output").unwrap_or(**self);
        let mut lists =
            block.attributes().filter(|it| matches!(it.ty().innermost(), Type::Receiver(_)));
        let is_given =
            |list: Attribute| !list.references().is_empty() && list.value().list().is_none();
        match self.user() {
            Some(user) if user.builtin().is_empty() && lists.any(is_given) => user.span(),
            _ => block.attribute("forward_to").map_or(block.span(), Attribute::span),
        }
    }

    /// A relabel component may be there only to export its rules.
    fn is_idle(self) -> bool {
        !self.role().takes().is_empty()
            && self.data.may_arrive.is_empty()
            && !self.data.read_elsewhere
    }

    fn is_prober(self) -> bool {
        self.facts().has(Quality::Prober)
            && self.block("target").is_none()
            && self.value("targets").is_none()
    }

    fn has_no_protocol(self) -> bool {
        self.builtin() == "otelcol.receiver.otlp"
            && self.block("grpc").or(self.block("http")).is_none()
    }

    fn lacks_targets(self) -> bool {
        let is_empty = |it: Attribute| it.value().list().is_some_and(<[_]>::is_empty);
        let is_needed = || match self.role() {
            Role::Targets => self.outputs().next().is_some(),
            _ => self.targets().and_then(|it| it.field()).is_some_and(|field| field.required),
        };
        self.targets().is_some_and(is_empty) && self.builtin() != "discovery.process" && is_needed()
    }

    /// The argument that takes its targets.
    pub fn targets(self) -> Option<Attribute<'a>> {
        self.attributes().find(|attribute| matches!(attribute.ty(), Type::List(Type::Target)))
    }
}
