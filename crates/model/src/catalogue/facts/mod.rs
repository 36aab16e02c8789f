//! What only a reading of Alloy's source tells: the checks in its `Validate` methods and
//! constructors, the values of its text types, and its deprecations.
//!
//! The tables are keyed by Go type, so one line serves each place where a block appears. A test
//! holds every key and name in them against the generated catalogue.

mod check;
mod collection;
mod common;
mod loki;
mod otelcol;
mod prometheus;
mod text_types;

pub(crate) use check::words;
pub use check::{Bound, Check, Condition, Format, Order, Subject};

use super::{Field, Literal, Schema};
pub use crate::generated::lists;
use crate::generated::observed;

pub(crate) type Table = &'static [(&'static str, &'static [Check])];

const TABLES: &[Table] = &[
    common::TABLE,
    collection::TABLE,
    loki::TABLE,
    otelcol::TABLE,
    otelcol::connectors::TABLE,
    otelcol::exporters::TABLE,
    otelcol::processors::TABLE,
    otelcol::receivers::TABLE,
    prometheus::TABLE,
    observed::TABLE,
];

/// One check, taken out of the `When`, `In` and `Doubt` around it.
#[derive(Debug)]
pub struct Fact {
    pub check: &'static Check,
    pub subject: Subject,
    /// The way to the block that it is about: what must hold in each outer one, and the next's name.
    pub way: Vec<(Vec<Condition>, &'static str)>,
    pub conditions: Vec<Condition>,
    /// Alloy loads a config that fails it, but is unlikely to do what was meant.
    pub is_doubt: bool,
    /// It can fail only in a block that writes at least `least` of these fields.
    triggers: u128,
    least: u32,
}

impl Fact {
    /// Rules out most facts at once, by the set of fields that a block writes.
    pub fn may_fail(&self, written: u128) -> bool {
        let written = written & self.triggers;
        self.least == 0 || written != 0 && written.count_ones() >= self.least
    }
}

impl Schema {
    pub fn facts(&self) -> &[Fact] {
        self.found_facts.get_or_init(|| {
            let mut all = Vec::new();
            let is_ours = |id: &&str| *id == self.id || self.validated_as.contains(id);
            for (_, checks) in TABLES.iter().copied().flatten().filter(|(id, _)| is_ours(id)) {
                self.flatten(checks, &[], false, &mut all);
            }
            all
        })
    }

    fn flatten(
        &self,
        checks: &'static [Check],
        conditions: &[Condition],
        is_doubt: bool,
        into: &mut Vec<Fact>,
    ) {
        for check in checks {
            match check {
                Check::When(condition, inner) => {
                    self.flatten(inner, &[conditions, &[*condition]].concat(), is_doubt, into)
                }
                Check::In(name, inner) => {
                    debug_assert!(self.field(name).is_some(), "{} has no {name}", self.id);
                    let Some((bit, field)) = self.bit_of(name) else { continue };
                    let first = into.len();
                    field.schema().unwrap_or(self).flatten(inner, &[], is_doubt, into);
                    for fact in &mut into[first..] {
                        fact.way.insert(0, (conditions.to_vec(), name));
                        (fact.triggers, fact.least) = (bit, 1);
                    }
                }
                Check::Doubt(inner) => self.flatten(inner, conditions, true, into),
                Check::All(inner) => self.flatten(inner, conditions, is_doubt, into),
                _ => {
                    let (triggers, least) = self.triggers(check, conditions);
                    let (subject, conditions) = (check.subject(), conditions.to_vec());
                    let way = Vec::new();
                    into.push(Fact { check, subject, way, conditions, is_doubt, triggers, least });
                }
            }
        }
    }

    /// Alloy's defaults pass its checks, but for those that ask for something to be set.
    fn triggers(&self, check: &Check, conditions: &[Condition]) -> (u128, u32) {
        let bits = |names: &[&str]| {
            let outermost = names.iter().filter_map(|name| name.split(" > ").next());
            outermost.filter_map(|name| self.bit_of(name)).fold(0, |all, (bit, _)| all | bit)
        };
        let needs_writing = |condition: &&Condition| {
            let default = self.field(condition.name()).map(Field::default);
            let is_zero = matches!(
                default,
                None | Some(Literal::Unset | Literal::Bool(false) | Literal::Text(""))
            );
            is_zero && matches!(condition, Condition::Set(_) | Condition::Is(..))
        };
        match (check, conditions.iter().find(needs_writing)) {
            (Check::AtMostOne(names), _) => (bits(names), 2),
            (_, Some(condition)) => (bits(&[condition.name()]), 1),
            (Check::AtLeastOne(_), None) => (0, 0),
            (_, None) => {
                let conditions: Vec<_> =
                    conditions.iter().map(|condition| condition.name()).collect();
                (bits(&check.names()) | bits(&conditions), 1)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalogue::{ENTRIES, Type};

    fn all_schemas() -> Vec<&'static Schema> {
        let mut schemas: Vec<_> = ENTRIES.iter().map(|entry| entry.schema).collect();
        let mut next = 0;
        while let Some(schema) = schemas.get(next) {
            for inner in schema.fields.iter().filter_map(|field| field.schema()) {
                if !schemas.contains(&inner) {
                    schemas.push(inner);
                }
            }
            next += 1;
        }
        schemas
    }

    fn has(schema: &Schema, path: &str) -> bool {
        match path.split_once(" > ") {
            Some((block, rest)) => {
                schema.field(block).and_then(Field::schema).is_some_and(|inner| has(inner, rest))
            }
            None => schema.field(path).is_some(),
        }
    }

    #[test]
    fn every_fact_is_about_a_block_and_fields_that_exist() {
        let (schemas, mut wrong) = (all_schemas(), Vec::new());
        for (id, _) in TABLES.iter().copied().flatten() {
            if !schemas.iter().any(|schema| schema.id == *id || schema.validated_as.contains(id)) {
                wrong.push(format!("no block is a {id}"));
            }
        }
        for schema in schemas {
            assert!(schema.fields.len() <= u128::BITS as usize, "{}", schema.id);
            for fact in schema.facts() {
                let conditions = fact.conditions.iter().map(|condition| condition.name());
                let mut inner = schema;
                for (conditions, name) in &fact.way {
                    assert!(conditions.iter().all(|it| has(inner, it.name())), "{fact:?}");
                    inner = inner.field(name).and_then(Field::schema).unwrap();
                }
                let missing = conditions.chain(fact.check.names()).filter(|name| !has(inner, name));
                wrong.extend(missing.map(|name| format!("{} has no {name}", schema.id)));
            }
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }

    #[test]
    fn every_text_type_with_choices_is_in_use() {
        let fields = all_schemas().into_iter().flat_map(|schema| schema.fields);
        let used: Vec<_> = fields.filter_map(|field| Some(field.ty()?.innermost())).collect();
        for (name, _) in text_types::CHOICES {
            assert!(used.contains(&Type::Text(name)), "{name}");
        }
    }
}
