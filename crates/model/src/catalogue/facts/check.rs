//! The small language that the facts are written in.
//!
//! As in Go, a field is "set" if it is not zero: a block that is there, a text or a list that is
//! not empty, `true`, or a number other than 0. Defaults count. Where only that is asked, and in
//! a condition, a name may lead into a block, as `output > metrics` does.

use crate::strings::formats::{Flaw, Grammar};

type Name = &'static str;
type Names = &'static [&'static str];

#[derive(Debug)]
pub enum Check {
    /// A text, or each text of a list, is one of these.
    OneOf(Name, Names),
    OneOfInAnyCase(Name, Names),
    Compare(Name, Order, Bound),
    NotZero(Name),
    AtMostOne(Names),
    /// None of these is set. It makes sense under `When`.
    Forbidden(Names),
    /// A field that Alloy refuses whenever it is set, and what to do.
    Unsupported(Name, &'static str),
    /// No two blocks of the first name have the same text in the attribute of the second.
    UniqueIn(Name, Name),
    /// No two blocks of this name are written alike.
    Distinct(Name),
    AtLeastOne(Names),
    /// If it is written at all.
    NotEmpty(Name),
    Shaped(Name, Format),
    /// Only the experimental stability level allows this.
    Experimental(Condition),
    /// A field, and what to do in its place.
    Deprecated(Name, &'static str),
    When(Condition, &'static [Check]),
    /// For each block of this name, where its own type is not checked so everywhere.
    In(Name, &'static [Check]),
    Doubt(&'static [Check]),
    All(&'static [Check]),
}

#[derive(Clone, Copy, Debug)]
pub enum Condition {
    Set(Name),
    Unset(Name),
    Positive(Name),
    /// A text, or some text of a list, is one of these.
    Is(Name, Names),
    IsNot(Name, Names),
    /// Its `output` leads somewhere. Only then is a Collector's receiver or processor built.
    Wired,
}

#[derive(Clone, Copy, Debug)]
pub enum Order {
    Above,
    AtLeast,
    Below,
    AtMost,
}

#[derive(Clone, Copy, Debug)]
pub enum Bound {
    /// A number, a duration or a size, as a config writes it.
    Constant(&'static str),
    Field(Name),
}

#[derive(Clone, Copy, Debug)]
pub enum Format {
    /// A text, or each text of a list.
    Text(Grammar),
    /// The text of a list that has just one.
    Sole(Grammar),
    /// A list of constant texts, taken as a whole.
    List(fn(&[&str]) -> Result<(), Flaw>),
    /// Each key of an object.
    Keys(Grammar),
    Values(Grammar),
    /// Whatever Go's `url.Parse` takes.
    Url,
    HttpUrl,
    HostAndPort,
    HostAlone,
    Uuid,
    OctalMode,
    /// Each text starts with one of these.
    Prefixed(Names),
    /// A text is none of these, and what to do if it is.
    NoneOf(Names, &'static str),
    NoRepeats,
    /// An object whose values, or keys where those are empty, are JMESPath expressions.
    JmesPaths,
    /// The same, without a `-` or `/` in a name, which JMESPath reads as arithmetic.
    JmesNames,
    JournalMatches,
    LokiPattern,
    /// An object of HTTP headers, without those that Prometheus's client sets itself.
    OwnHeaders,
    /// An object without keys that start with this.
    KeysWithout(&'static str),
    /// A list of objects, each with a `name` and an address.
    NamedTargets,
    /// The `operators` of the Collector's log receivers.
    Operators,
}

/// Which rule reports a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Choice,
    Range,
    Conflict,
    Need,
    Format,
    Stability,
    Deprecation,
}

impl Check {
    pub(super) fn subject(&self) -> Subject {
        match self {
            Self::OneOf(..) | Self::OneOfInAnyCase(..) => Subject::Choice,
            Self::Compare(..) | Self::NotZero(_) => Subject::Range,
            Self::AtMostOne(_)
            | Self::Forbidden(_)
            | Self::Unsupported(..)
            | Self::Distinct(_)
            | Self::UniqueIn(..) => Subject::Conflict,
            Self::Shaped(..) => Subject::Format,
            Self::Experimental(_) => Subject::Stability,
            Self::Deprecated(..) => Subject::Deprecation,
            Self::AtLeastOne(_)
            | Self::NotEmpty(_)
            | Self::When(..)
            | Self::In(..)
            | Self::Doubt(_)
            | Self::All(_) => Subject::Need,
        }
    }

    /// The fields of its own block that it reads.
    pub fn names(&self) -> Vec<Name> {
        match *self {
            Self::Compare(name, _, Bound::Field(other)) => vec![name, other],
            Self::OneOf(name, _)
            | Self::OneOfInAnyCase(name, _)
            | Self::Compare(name, ..)
            | Self::UniqueIn(name, _)
            | Self::NotEmpty(name)
            | Self::NotZero(name)
            | Self::Distinct(name)
            | Self::Unsupported(name, _)
            | Self::Shaped(name, _)
            | Self::Deprecated(name, _) => vec![name],
            Self::AtMostOne(names) | Self::Forbidden(names) | Self::AtLeastOne(names) => {
                names.to_vec()
            }
            Self::Experimental(condition) => vec![condition.name()],
            Self::When(..) | Self::In(..) | Self::Doubt(_) | Self::All(_) => Vec::new(),
        }
    }
}

impl Condition {
    pub fn name(self) -> Name {
        match self {
            Self::Set(name)
            | Self::Unset(name)
            | Self::Positive(name)
            | Self::Is(name, _)
            | Self::IsNot(name, _) => name,
            Self::Wired => "output",
        }
    }
}

/// What the tables are written with.
pub(crate) mod words {
    use super::Bound::Constant;
    pub use super::Bound::Field;
    pub use super::Check::{self, *};
    pub use super::Condition::*;
    pub use super::Format::*;
    pub use super::Order::*;
    use super::{Grammar, Name};
    pub use crate::catalogue::facts::lists;
    pub use crate::strings::formats as form;

    pub const fn text(name: Name, grammar: Grammar) -> Check {
        Shaped(name, Text(grammar))
    }

    pub const fn positive(name: Name) -> Check {
        Compare(name, Above, Constant("0"))
    }

    pub const fn not_negative(name: Name) -> Check {
        at_least(name, "0")
    }

    pub const fn above(name: Name, bound: &'static str) -> Check {
        Compare(name, Above, Constant(bound))
    }

    pub const fn at_least(name: Name, bound: &'static str) -> Check {
        Compare(name, AtLeast, Constant(bound))
    }

    pub const fn at_most(name: Name, bound: &'static str) -> Check {
        Compare(name, AtMost, Constant(bound))
    }

    macro_rules! between {
        ($name:literal, $least:literal, $most:literal) => {
            All(&[at_least($name, $least), at_most($name, $most)])
        };
    }
    pub(in super::super) use between;

    macro_rules! exactly_one {
        ($($name:literal),+) => { All(&[AtLeastOne(&[$($name),+]), AtMostOne(&[$($name),+])]) };
    }
    pub(in super::super) use exactly_one;
}
