//! Reads parsed TOML into our types. The `toml` crate's own errors are only text; these have a code.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use alloy_host_diagnostic::Diagnostic;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Error as _, IntoDeserializer, Visitor};
use toml::Spanned;
use toml::de::{DeString, DeValue};

use super::names::{check_quotes, choices};
use crate::code::Code;

#[derive(Debug)]
pub struct Error {
    pub diagnostic: Box<Diagnostic>,
    pub span: Option<Range<usize>>,
    has_key: bool,
}

/// `text` is what `root` was parsed from.
pub fn from_toml<T: DeserializeOwned>(root: &DeValue, text: &str) -> Result<T, Error> {
    PhantomData.deserialize(Value { value: root, span: 0..text.len(), text })
}

impl Error {
    fn new(diagnostic: Diagnostic) -> Self {
        Self { diagnostic: diagnostic.into(), span: None, has_key: false }
    }

    /// Names the innermost key of an invalid value.
    fn of(mut self, key: &Spanned<DeString>) -> Self {
        if !self.has_key && Code::of(&self.diagnostic) == Some(Code::InvalidValue) {
            self.diagnostic.message = format!("`{key}` is not valid: {self}");
        }
        Self { has_key: true, ..self }
    }

    /// Sets the error's place, unless a value further in has set it.
    fn at(self, span: Range<usize>) -> Self {
        Self { span: self.span.or(Some(span)), ..self }
    }
}

impl de::Error for Error {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self::new(Code::InvalidValue.error(cause.to_string()))
    }

    fn missing_field(name: &'static str) -> Self {
        let error = Code::MissingKey.error(format!("`{name}` is mandatory"));
        Self::new(error.help(format!("add `{name} = ...`")))
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Self {
        let error = Code::UnknownKey.error(format!("`{name}` is not a key here"));
        Self::new(error.help(choices(name, known.iter().copied())))
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        let error = Code::InvalidValue.error(format!("`{name}` is no choice"));
        Self::new(error.help(choices(name, known.iter().copied())))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.diagnostic.message)
    }
}

impl std::error::Error for Error {}

struct Value<'a> {
    value: &'a DeValue<'a>,
    span: Range<usize>,
    /// The whole file.
    text: &'a str,
}

impl<'a> Value<'a> {
    fn of(value: &'a Spanned<DeValue<'a>>, text: &'a str) -> Self {
        Self { value: value.get_ref(), span: value.span(), text }
    }
}

impl<'de> de::Deserializer<'de> for Value<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.value {
            DeValue::String(text) => visitor.visit_str(check_quotes(text).map_err(Error::custom)?),
            DeValue::Integer(number) => {
                let number = i64::from_str_radix(number.as_str(), number.radix());
                visitor.visit_i64(number.map_err(Error::custom)?)
            }
            DeValue::Float(number) => {
                visitor.visit_f64(number.as_str().parse().map_err(Error::custom)?)
            }
            DeValue::Boolean(flag) => visitor.visit_bool(*flag),
            DeValue::Datetime(_) => Err(Error::custom("TOML reads it as a date: put it in quotes")),
            DeValue::Array(items) => visitor.visit_seq(Items(items.iter(), self.text)),
            DeValue::Table(table) => visitor.visit_map(Entries(table.iter().peekable(), self.text)),
        }
    }

    /// `Scalar` asks this way, and gets `0x1F` and `+49` as they were typed.
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.value {
            DeValue::Integer(_) | DeValue::Boolean(_) => {
                visitor.visit_str(self.text.get(self.span).unwrap_or_default())
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.value {
            DeValue::String(name) => visitor.visit_enum((&**name).into_deserializer()),
            DeValue::Table(table) if table.len() == 1 => visitor.visit_enum(
                MapAccessDeserializer::new(Entries(table.iter().peekable(), self.text)),
            ),
            DeValue::Table(_) => Err(Error::custom("expected exactly one key in it")),
            _ => self.deserialize_any(visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

struct Items<'a>(std::slice::Iter<'a, Spanned<DeValue<'a>>>, &'a str);

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some(item) = self.0.next() else { return Ok(None) };
        seed.deserialize(Value::of(item, self.1)).map(Some).map_err(|error| error.at(item.span()))
    }
}

struct Entries<'a>(
    std::iter::Peekable<toml::map::Iter<'a, Spanned<DeString<'a>>, Spanned<DeValue<'a>>>>,
    &'a str,
);

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some((key, _)) = self.0.peek() else { return Ok(None) };
        let name = (&**key.get_ref()).into_deserializer();
        seed.deserialize(name).map(Some).map_err(|error: Error| error.of(key).at(key.span()))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let (key, value) = self.0.next().ok_or_else(|| Error::custom("a value is missing"))?;
        seed.deserialize(Value::of(value, self.1)).map_err(|error| error.of(key).at(value.span()))
    }
}
