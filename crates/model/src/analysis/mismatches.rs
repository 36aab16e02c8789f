//! Finds the attributes whose values Alloy can't decode, across the edges of modules too.
//!
//! An `argument` has no type, but each place where its value is used has one. Whoever uses the
//! declare must pass a value that fits them all.

use alloy_host_syntax::Location;
use rustc_hash::FxHashMap;

use super::fit::{self, Misfit};
use super::{Attribute, ComponentId, ComponentKind, Config, Kind, Value};
use crate::catalogue::Type;

/// An attribute, and a type that some part of its value does not fit.
pub(super) struct MistypedAttribute {
    attribute: usize,
    demand: ExpectedType,
}

#[derive(Clone, Copy)]
struct ExpectedType {
    ty: Type,
    /// Where a module uses its argument as this type.
    used_at: Option<Location>,
}

/// A value, or a part of one, that does not fit.
pub struct Mismatch<'a> {
    pub attribute: Attribute<'a>,
    pub value: &'a Value<'a>,
    pub expected: Type,
    pub misfit: Misfit,
    /// If the attribute is a module's argument: where the module needs that type.
    pub used_at: Option<Location>,
}

pub(super) fn mistyped(config: &Config) -> Vec<MistypedAttribute> {
    let mut mistyped = Vec::new();
    let mut demands = FxHashMap::<ComponentId, Vec<ExpectedType>>::default();
    for (index, attribute) in config.attributes.iter().enumerate() {
        let own = attribute
            .field
            .and_then(|field| field.ty())
            .map(|&ty| ExpectedType { ty, used_at: None });
        let passed_on = own.is_none().then(|| demands.get(&argument_of(config, index)?).cloned());
        for demand in own.into_iter().chain(passed_on.flatten().into_iter().flatten()) {
            let mut fits = true;
            fit::check(&attribute.value, demand.ty, &mut |value, ty, misfit| match (
                &value.kind,
                misfit,
            ) {
                (Kind::Export { component, .. }, Misfit::Deferred) => {
                    let known = demands.entry(*component).or_default();
                    if known.len() < 4 && known.iter().all(|known| known.ty != ty) {
                        known.push(ExpectedType { ty, used_at: demand.used_at.or(Some(value.at)) });
                    }
                }
                _ => fits = false,
            });
            if !fits {
                mistyped.push(MistypedAttribute { attribute: index, demand });
                break;
            }
        }
    }
    mistyped
}

/// The `argument` block that an attribute gives the value of.
fn argument_of(config: &Config, attribute: usize) -> Option<ComponentId> {
    let attribute = &config.attributes[attribute];
    let block = &config.blocks[attribute.block as usize];
    match config.components[block.component.index()].kind {
        ComponentKind::Custom(body) => config.find(body?, "argument", attribute.name),
        _ => None,
    }
}

impl<'a> Config<'a> {
    pub fn mismatches(&'a self) -> Vec<Mismatch<'a>> {
        let mut found = Vec::new();
        for &MistypedAttribute { attribute, demand: ExpectedType { ty, used_at } } in &self.mistyped
        {
            let attribute = Attribute::new(self, &self.attributes[attribute]);
            fit::check(attribute.value(), ty, &mut |value, expected, misfit| {
                found.push(Mismatch { attribute, value, expected, misfit, used_at });
            });
        }
        found
    }
}
