//! Blocks and attributes, with their schemas and their values.

use std::ops::Range;

use alloy_host_syntax as syntax;
use alloy_host_syntax::Location;

use super::{Component, ComponentId, Config, Kind, Reference, Value};
use crate::catalogue::{Field, Literal, Schema, Type};
use crate::history;
use crate::strings::{duration, size};

pub(super) struct BlockData<'a> {
    pub name: &'a str,
    pub syntax: &'a syntax::Block<'a>,
    pub schema: Option<&'static Schema>,
    pub file: u32,
    pub component: ComponentId,
    pub parent: Option<u32>,
    pub attributes: Range<u32>,
    /// All blocks within it, each before its own.
    pub descendants: Range<u32>,
    /// The schema's fields that are written, in either shape.
    pub written: u128,
    /// Some name stands twice, where the schema does not say that it may.
    pub may_repeat: bool,
}

pub(super) struct AttributeData<'a> {
    pub name: &'a str,
    pub syntax: &'a syntax::Attribute<'a>,
    pub field: Option<&'static Field>,
    pub block: u32,
    pub references: Range<u32>,
    pub value: Value<'a>,
}

fn slice<'a, T>(all: &'a [T], range: &Range<u32>) -> &'a [T] {
    &all[range.start as usize..range.end as usize]
}

#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub config: &'a Config<'a>,
    data: &'a BlockData<'a>,
}

impl<'a> Block<'a> {
    pub(super) fn new(config: &'a Config<'a>, data: &'a BlockData<'a>) -> Self {
        Self { config, data }
    }

    /// Its name as written: `prometheus.scrape`, `stage.json`, `endpoint`.
    pub fn name(self) -> &'a str {
        self.data.name
    }

    /// `""` if it has none.
    pub fn label(self) -> &'a str {
        self.data.syntax.label.map_or("", |label| label.text)
    }

    pub fn syntax(self) -> &'a syntax::Block<'a> {
        self.data.syntax
    }

    /// Its name and label: where a finding about the whole block points.
    pub fn span(self) -> Location {
        Location { file: self.data.file, span: self.data.syntax.header() }
    }

    pub fn name_span(self) -> Location {
        self.span().with(self.data.syntax.name.span)
    }

    /// `None` if the catalogue does not know the block.
    pub fn schema(self) -> Option<&'static Schema> {
        self.data.schema
    }

    /// The Go type, such as `common/config.TLSConfig`, or `""`.
    pub fn schema_id(self) -> &'static str {
        self.data.schema.map_or("", |schema| schema.id)
    }

    /// The required fields that are written neither as an attribute nor as a block.
    pub fn missing(self) -> impl Iterator<Item = &'static Field> {
        let missing = self.data.schema.map_or(0, |schema| schema.required & !self.data.written);
        let fields = match self.data.schema {
            Some(schema) if missing != 0 => schema.fields,
            _ => &[],
        };
        (0..).zip(fields).filter(move |(bit, _)| missing >> bit & 1 == 1).map(|(_, field)| field)
    }

    /// False if no field stands more often than it may, which saves looking.
    pub fn may_repeat_a_field(self) -> bool {
        self.data.may_repeat
    }

    /// The component that it is, or stands in.
    pub fn component(self) -> Component<'a> {
        self.config.component(self.data.component)
    }

    pub fn parent(self) -> Option<Self> {
        self.data.parent.map(|index| Self::new(self.config, &self.config.blocks[index as usize]))
    }

    /// The blocks directly within it, in order.
    pub fn children(self) -> impl Iterator<Item = Self> {
        let mut rest = slice(&self.config.blocks, &self.data.descendants);
        std::iter::from_fn(move || {
            let child = rest.first()?;
            rest = rest.get(1 + child.descendants.len()..)?;
            Some(Self::new(self.config, child))
        })
    }

    /// The blocks within it at any depth, in order.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        let all = slice(&self.config.blocks, &self.data.descendants);
        all.iter().map(move |data| Self::new(self.config, data))
    }

    pub fn blocks(self, name: &str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.name() == name)
    }

    pub fn block(self, name: &str) -> Option<Self> {
        self.blocks(name).next()
    }

    pub fn attributes(self) -> impl ExactSizeIterator<Item = Attribute<'a>> + Clone {
        let all = slice(&self.config.attributes, &self.data.attributes);
        all.iter().map(move |data| Attribute::new(self.config, data))
    }

    pub fn attribute(self, name: &str) -> Option<Attribute<'a>> {
        self.attributes().find(|attribute| attribute.name() == name)
    }

    /// The value that is written for an attribute.
    pub fn value(self, name: &str) -> Option<&'a Value<'a>> {
        self.attribute(name).map(Attribute::value)
    }

    /// An attribute's value if it is written, or else the block's name.
    pub fn span_of(self, name: &str) -> Location {
        self.value(name).map_or(self.span(), |value| value.at)
    }

    /// An argument's default in the stated version of Alloy.
    pub fn default(self, name: &str) -> Literal {
        if let Some(earlier) = history::earlier_default(self, name) {
            return earlier;
        }
        self.schema().and_then(|schema| schema.field(name)).map_or(Literal::Unknown, Field::default)
    }

    /// What Alloy will use: the written constant, or else the default. `null` is Go's zero, and a
    /// value known only at run time is `None`. The same holds for the four that follow.
    pub fn text(self, name: &str) -> Option<&'a str> {
        match self.value(name) {
            Some(Value { kind: Kind::Null, .. }) => Some(""),
            Some(value) => value.text(),
            None => match self.default(name) {
                Literal::Text(text) => Some(text),
                _ => None,
            },
        }
    }

    pub fn number(self, name: &str) -> Option<f64> {
        match self.value(name) {
            Some(Value { kind: Kind::Null, .. }) => Some(0.0),
            Some(value) => value.number(),
            None => match self.default(name) {
                Literal::Number(number) => Some(number),
                _ => None,
            },
        }
    }

    pub fn bool(self, name: &str) -> Option<bool> {
        match self.value(name) {
            Some(Value { kind: Kind::Null, .. }) => Some(false),
            Some(value) => value.bool(),
            None => match self.default(name) {
                Literal::Bool(flag) => Some(flag),
                _ => None,
            },
        }
    }

    /// In nanoseconds.
    pub fn duration(self, name: &str) -> Option<i64> {
        self.quantity(name, |text| duration::parse(text).ok())
    }

    /// In bytes.
    pub fn size(self, name: &str) -> Option<i64> {
        self.quantity(name, |text| size::parse(text).ok())
    }

    fn quantity(self, name: &str, parse: fn(&str) -> Option<i64>) -> Option<i64> {
        match self.value(name).map(|value| &value.kind) {
            Some(Kind::Null | Kind::Number(0.0)) => Some(0),
            _ => parse(self.text(name)?),
        }
    }

    /// A list of strings, written or by default, if all of it is constant.
    pub fn texts(self, name: &str) -> Option<Vec<&'a str>> {
        match (self.value(name), self.default(name)) {
            (Some(value), _) => value.list()?.iter().map(Value::text).collect(),
            (None, Literal::Texts(texts)) => Some(texts.to_vec()),
            (None, Literal::Unset) => Some(Vec::new()),
            (None, _) => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Attribute<'a> {
    config: &'a Config<'a>,
    data: &'a AttributeData<'a>,
}

impl<'a> Attribute<'a> {
    pub(super) fn new(config: &'a Config<'a>, data: &'a AttributeData<'a>) -> Self {
        Self { config, data }
    }

    pub fn name(self) -> &'a str {
        self.data.name
    }

    pub fn value(self) -> &'a Value<'a> {
        &self.data.value
    }

    pub fn syntax(self) -> &'a syntax::Attribute<'a> {
        self.data.syntax
    }

    /// The span from its name to the end of its value.
    pub fn span(self) -> Location {
        self.data.value.at.with(self.data.syntax.span())
    }

    pub fn name_span(self) -> Location {
        self.data.value.at.with(self.data.syntax.name.span)
    }

    pub fn block(self) -> Block<'a> {
        Block::new(self.config, &self.config.blocks[self.data.block as usize])
    }

    /// The field of that name in the block's schema. In a faulty config it may be a block's.
    pub fn field(self) -> Option<&'static Field> {
        self.data.field
    }

    /// The type that Alloy expects here.
    pub fn ty(self) -> Type {
        self.data.field.and_then(Field::ty).copied().unwrap_or(Type::Unknown)
    }

    pub fn references(self) -> &'a [Reference<'a>] {
        slice(&self.config.references, &self.data.references)
    }
}
