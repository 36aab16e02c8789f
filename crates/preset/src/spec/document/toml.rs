//! A TOML spec's entries.

use serde_json::Value as Json;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Cause, Entry, MAX_DEPTH, Malformed, scalar};
use crate::spec::keys;
use crate::spec::schema::takes_text;

pub fn entries(text: &str) -> Result<Vec<Entry>, Malformed> {
    let table = DeTable::parse(text).map_err(|error| Malformed {
        cause: Cause::Syntax(error.message().to_owned()),
        offset: error.span().map(|span| span.start),
    })?;
    let entry = |(name, value): (&Spanned<_>, _)| {
        let name = format!("{name}");
        let reader = Reader { text, takes_text: keys::find(&name).is_some_and(takes_text) };
        Ok(Entry { name, value: reader.json(value, 1)?, doubts: [].into(), is_literal: true })
    };
    table.get_ref().iter().map(entry).collect()
}

struct Reader<'a> {
    text: &'a str,
    /// Then a number is the text that was typed. Else `5_000` is 5000, as TOML has it.
    takes_text: bool,
}

impl Reader<'_> {
    fn json(&self, value: &Spanned<DeValue>, depth: usize) -> Result<Json, Malformed> {
        let typed = || scalar(self.text.get(value.span()).unwrap_or_default());
        Ok(match value.get_ref() {
            DeValue::String(text) => text.as_ref().into(),
            DeValue::Boolean(flag) => (*flag).into(),
            DeValue::Integer(number) if !self.takes_text => {
                let number = i64::from_str_radix(number.as_str(), number.radix());
                number.map_or_else(|_| typed(), Json::from)
            }
            DeValue::Float(number) if !self.takes_text => scalar(number.as_str()),
            DeValue::Integer(_) | DeValue::Float(_) | DeValue::Datetime(_) => typed(),
            _ if depth >= MAX_DEPTH => {
                let offset = Some(value.span().start);
                return Err(Malformed { cause: Cause::too_deep(), offset });
            }
            DeValue::Array(items) => {
                items.iter().map(|item| self.json(item, depth + 1)).collect::<Result<_, _>>()?
            }
            DeValue::Table(table) => {
                let fields = table.iter().map(|(name, field)| {
                    self.json(field, depth + 1).map(|field| (name.to_string(), field))
                });
                Json::Object(fields.collect::<Result<_, _>>()?)
            }
        })
    }
}
