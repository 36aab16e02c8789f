//! What each component does with data.

use std::fmt;
use std::ops::{BitAnd, BitOr};

use crate::components::ComponentFacts;
use crate::{Component, ComponentKind};

/// A set of the kinds of data that flow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Signals(u8);

impl Signals {
    pub const NONE: Self = Self(0);
    pub const METRICS: Self = Self(1);
    pub const LOGS: Self = Self(2);
    pub const TRACES: Self = Self(4);
    pub const PROFILES: Self = Self(8);
    /// Not telemetry, but where to find it. It flows from an export to the argument that reads it.
    pub const TARGETS: Self = Self(16);
    pub const OTEL: Self = Self(1 | 2 | 4);

    const NAMES: [&str; 5] = ["metrics", "logs", "traces", "profiles", "targets"];

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn has(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    /// The union, for constants, where `|` can't be used.
    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        (0..).zip(Self::NAMES).filter(move |(bit, _)| self.0 >> bit & 1 == 1).map(|(_, name)| name)
    }
}

impl BitOr for Signals {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Signals {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// "metrics, logs and traces".
impl fmt::Display for Signals {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let last = self.names().count().saturating_sub(1);
        self.names().enumerate().try_for_each(|(index, name)| match index {
            0 => out.write_str(name),
            _ if index == last => write!(out, " and {name}"),
            _ => write!(out, ", {name}"),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// No data passes: a secret's reader, an `argument`, a use of a declare that was expanded.
    None,
    /// It finds targets, or reshapes them.
    Targets,
    Source(Signals),
    /// Each signal leaves as what it came as.
    Pass(Signals),
    /// It makes new data from what it takes.
    Convert {
        takes: Signals,
        gives: Signals,
    },
    Sink(Signals),
    /// Its text can't be seen, so it may do anything.
    Opaque,
}

impl Role {
    pub(super) fn of(component: Component, facts: &ComponentFacts) -> Self {
        if matches!(component.kind(), ComponentKind::Unknown | ComponentKind::Undeclared(_)) {
            return Self::Opaque;
        }
        // This is the one component whose signals depend on an argument.
        if component.builtin() == "otelcol.exporter.loadbalancing" {
            match component.text("routing_key") {
                Some("traceID") => return Self::Sink(Signals::LOGS | Signals::TRACES),
                Some("resource" | "metric" | "streamID") => return Self::Sink(Signals::METRICS),
                _ => {}
            }
        }
        facts.role
    }

    /// The telemetry that it can be sent.
    pub fn takes(self) -> Signals {
        match self {
            Self::Pass(takes) | Self::Convert { takes, .. } | Self::Sink(takes) => takes,
            _ => Signals::NONE,
        }
    }

    /// The telemetry that it has to give when `arrives` does.
    pub(super) fn gives(self, arrives: Signals) -> Signals {
        match self {
            Self::Source(gives) => gives,
            Self::Pass(takes) => takes & arrives,
            Self::Convert { takes, gives } if takes.has(arrives) => gives,
            _ => Signals::NONE,
        }
    }
}
