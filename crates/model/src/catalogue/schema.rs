//! The shapes of the catalogue's facts.

use std::fmt;
use std::str::FromStr;
use std::sync::OnceLock;

use super::facts::Fact;

/// A component, or a config block such as `logging`.
#[derive(Debug)]
pub struct Entry {
    pub name: &'static str,
    pub placement: Placement,
    pub stability: Stability,
    /// It needs its own flag, and has no stability level.
    pub community: bool,
    pub schema: &'static Schema,
    pub exports: &'static [Field],
}

impl Entry {
    #[inline]
    pub fn export(&self, name: &str) -> Option<&'static Field> {
        self.exports.iter().find(|export| export.name == name)
    }

    pub fn needs_label(&self) -> bool {
        self.placement != Placement::Root
    }
}

/// Where an entry may stand. All but `Component` are config blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    Component,
    Anywhere,
    /// Once, without a label, and outside every module.
    Root,
    Module,
}

/// A level allows itself, and all that are greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stability {
    Experimental,
    PublicPreview,
    #[default]
    GenerallyAvailable,
}

impl Stability {
    pub const ALL: [Self; 3] = [Self::GenerallyAvailable, Self::PublicPreview, Self::Experimental];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Experimental => "experimental",
            Self::PublicPreview => "public-preview",
            Self::GenerallyAvailable => "generally-available",
        }
    }
}

impl fmt::Display for Stability {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.as_str())
    }
}

impl FromStr for Stability {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let level = Self::ALL.into_iter().find(|level| level.as_str() == text);
        level.ok_or("expected generally-available, public-preview or experimental")
    }
}

/// What one block may hold.
pub struct Schema {
    /// The Go type, as in `common/config.TLSConfig`: the same wherever the block appears.
    pub id: &'static str,
    pub fields: &'static [Field],
    pub labelled: bool,
    /// The required fields, as `bit_of` counts them.
    pub required: u128,
    /// Other Go types whose checks Alloy runs on this block.
    pub(super) validated_as: &'static [&'static str],
    /// `facts()` fills this when a block of this schema is first met.
    pub(super) found_facts: OnceLock<Vec<Fact>>,
}

impl Schema {
    pub(crate) const fn new(id: &'static str, fields: &'static [Field]) -> Self {
        let (mut required, mut position) = (0, 0);
        while position < fields.len() {
            required |= (fields[position].required as u128) << position;
            position += 1;
        }
        Self {
            id,
            fields,
            labelled: false,
            required,
            validated_as: &[],
            found_facts: OnceLock::new(),
        }
    }

    pub(crate) const fn labelled(mut self) -> Self {
        self.labelled = true;
        self
    }

    pub(crate) const fn validated_as(mut self, validated_as: &'static [&'static str]) -> Self {
        self.validated_as = validated_as;
        self
    }

    #[inline]
    pub fn field(&self, name: &str) -> Option<&'static Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// A field, and the bit that stands for it in a set of this schema's fields.
    #[inline]
    pub fn bit_of(&self, name: &str) -> Option<(u128, &'static Field)> {
        let position = self.fields.iter().position(|field| field.name == name)?;
        Some((1 << position, &self.fields[position]))
    }
}

// Schemas can hold themselves, so neither of these may look at the fields.
impl fmt::Debug for Schema {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.id)
    }
}

impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// An argument, a nested block or an export. Stages and their like are blocks with dotted names.
#[derive(Debug)]
pub struct Field {
    pub name: &'static str,
    pub required: bool,
    pub shape: Shape,
}

#[derive(Debug)]
pub enum Shape {
    Attribute { ty: Type, default: Literal },
    Block { schema: &'static Schema, repeats: bool },
}

impl Field {
    pub(crate) const fn required(name: &'static str, ty: Type) -> Self {
        Self { name, required: true, shape: Shape::Attribute { ty, default: Literal::Unset } }
    }

    pub(crate) const fn optional(name: &'static str, ty: Type, default: Literal) -> Self {
        Self { name, required: false, shape: Shape::Attribute { ty, default } }
    }

    pub(crate) const fn block(name: &'static str, schema: &'static Schema, required: bool) -> Self {
        Self { name, required, shape: Shape::Block { schema, repeats: false } }
    }

    pub(crate) const fn blocks(
        name: &'static str,
        schema: &'static Schema,
        required: bool,
    ) -> Self {
        Self { name, required, shape: Shape::Block { schema, repeats: true } }
    }

    /// `None` for a block.
    pub fn ty(&self) -> Option<&Type> {
        match &self.shape {
            Shape::Attribute { ty, .. } => Some(ty),
            Shape::Block { .. } => None,
        }
    }

    pub fn default(&self) -> Literal {
        match self.shape {
            Shape::Attribute { default, .. } => default,
            Shape::Block { .. } => Literal::Unset,
        }
    }

    /// `None` for an attribute.
    pub fn schema(&self) -> Option<&'static Schema> {
        match self.shape {
            Shape::Block { schema, .. } => Some(schema),
            Shape::Attribute { .. } => None,
        }
    }

    pub fn repeats(&self) -> bool {
        matches!(self.shape, Shape::Block { repeats: true, .. })
    }
}

/// A default. Durations and sizes are texts, as in a config.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    /// Nothing: an empty list or map, or no value at all.
    Unset,
    /// There may be one, but Alloy's source does not show it.
    Unknown,
    Bool(bool),
    Number(f64),
    Text(&'static str),
    Texts(&'static [&'static str]),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    /// Takes every value. As the type of a value: it is known only at run time.
    Any,
    /// Alloy's source does not show it.
    Unknown,
    Bool,
    Number,
    String,
    Duration,
    Size,
    /// Of a relabel rule, which anchors it at both ends.
    Regex,
    Enum(&'static Choices),
    /// A string that the named Go type parses, such as `common/config.URL`.
    Text(&'static str),
    Secret,
    /// A string or a secret.
    OptionalSecret,
    List(&'static Type),
    Map(&'static Type),
    Object(&'static Schema),
    Target,
    Receiver(Receiver),
    /// Any other value that only a component can make, by its Go name.
    Capsule(&'static str),
}

impl Type {
    /// Whether it is written as a string, and is no secret.
    pub fn is_text(self) -> bool {
        use Type::*;
        matches!(self, String | Duration | Size | Regex | Enum(_) | Text(_))
    }

    /// The type within all lists and maps.
    #[inline]
    pub fn innermost(mut self) -> Self {
        while let Self::List(inner) | Self::Map(inner) = self {
            self = *inner;
        }
        self
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::List(inner) => return write!(out, "list({inner})"),
            Self::Map(inner) => return write!(out, "map({inner})"),
            Self::Receiver(kind) => return write!(out, "{kind} receiver"),
            Self::Capsule(name) => return write!(out, "capsule({name})"),
            Self::Any => "any",
            Self::Unknown => "unknown",
            Self::Bool => "bool",
            Self::Number => "number",
            Self::String | Self::Enum(_) | Self::Text(_) => "string",
            Self::Duration => "duration",
            Self::Size => "size",
            Self::Regex => "regex",
            Self::Secret => "secret",
            Self::OptionalSecret => "string or secret",
            Self::Object(_) => "object",
            Self::Target => "target",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Receiver {
    Metrics,
    Logs,
    Otel,
    Profiles,
}

impl fmt::Display for Receiver {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Metrics => "Prometheus",
            Self::Logs => "Loki",
            Self::Otel => "OpenTelemetry",
            Self::Profiles => "Pyroscope",
        })
    }
}

#[derive(Debug, PartialEq)]
pub struct Choices {
    pub values: &'static [&'static str],
    pub any_case: bool,
}

impl Choices {
    pub fn allows(&self, text: &str) -> bool {
        let same =
            |value: &&str| *value == text || self.any_case && value.eq_ignore_ascii_case(text);
        self.values.iter().any(same)
    }
}

/// A name of the standard library.
#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    /// It is read, not called, and `result` is its type.
    pub constant: bool,
    pub parameters: &'static [Type],
    /// The last parameter stands any number of times, or not at all.
    pub variadic: bool,
    pub result: Type,
    pub deprecated: bool,
    pub experimental: bool,
}
