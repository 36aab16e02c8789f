//! What each name was in each release of Alloy.
//!
//! `releases.tsv` is derived from the releases' source by `tools/catalogue`. It lacks the names
//! that have always been as the catalogue has them, and is parsed only when it is asked.

mod changes;
mod table;
mod uses;

pub use changes::{Change, changes};
pub use table::{Kind, Name, State, Syntax, newest, top};
pub use uses::{Place, Use, visit_uses};

use crate::catalogue::{Function, Literal};
use crate::{AlloyVersion, Attribute, Block, Config};

/// The stated version, if it may differ from the catalogue.
pub fn older_version(config: &Config) -> Option<AlloyVersion> {
    config.options.alloy_version.filter(|version| !version.includes(newest()))
}

/// A component or a block within one.
fn of_block(block: Block) -> Option<&'static Name> {
    match block.parent() {
        None => top(block.name()),
        // The table ends where a block holds its own kind.
        Some(parent) if parent.name() == block.name() => of_block(parent),
        Some(parent) => of_block(parent)?.inner(block.name()),
    }
}

/// What a component is in the stated version, if that is older and has it.
pub fn stated(config: &Config, name: &str) -> Option<&'static State> {
    let version = older_version(config)?;
    top(name)?.at(version)
}

/// The same for a function.
pub fn stated_function(config: &Config, function: &Function) -> Option<&'static State> {
    older_version(config).and_then(|_| stated(config, &format!("{}()", function.name)))
}

/// The same for an argument or a block within a block.
pub fn stated_field(block: Block, name: &str) -> Option<&'static State> {
    let version = older_version(block.config)?;
    of_block(block)?.inner(name)?.at(version)
}

/// An argument's default in the stated version, if the catalogue has another.
pub fn earlier_default(block: Block, name: &str) -> Option<Literal> {
    let version = older_version(block.config)?;
    let argument = of_block(block)?.inner(name)?;
    let (then, _) = argument.at(version)?.default_change(argument.at(newest())?)?;
    let text = then.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    Some(match (then, text) {
        (State::NO_DEFAULT, _) => Literal::Unset,
        ("true" | "false", _) => Literal::Bool(then == "true"),
        (_, Some(text)) if !text.contains('\\') => Literal::Text(text),
        _ => then.parse().map_or(Literal::Unknown, Literal::Number),
    })
}

/// Whether the stated version is older, and gives a component this export.
pub fn stated_export(config: &Config, component: &str, export: &str) -> bool {
    let state = |version| top(component)?.inner(&format!(".{export}"))?.at(version);
    older_version(config).and_then(state).is_some()
}

/// Whether something that the catalogue says of a field was not yet so in the stated version.
pub fn came_later(block: Block, name: &str, holds: fn(&State) -> bool) -> bool {
    let then_and_now = older_version(block.config).and_then(|version| {
        let field = of_block(block)?.inner(name)?;
        Some((field.at(version), field.at(newest())?))
    });
    then_and_now.is_some_and(|(then, now)| holds(now) && !then.is_some_and(holds))
}

/// Whether an argument takes another type in the stated version than in the catalogue.
pub fn is_retyped(attribute: Attribute) -> bool {
    let (block, name) = (attribute.block(), attribute.name());
    stated_field(block, name).is_some_and(|then| {
        let now = of_block(block).and_then(|parent| parent.inner(name)?.at(newest()));
        now.is_some_and(|now| now.syntax != then.syntax)
    })
}

/// " since Alloy 1.5.0" for a name that has gone, and nothing for one that never was.
pub fn since_removal(parent: Option<Block>, name: &str) -> String {
    let name = parent.map_or_else(|| top(name), |parent| of_block(parent)?.inner(name));
    let gone = name.filter(|name| name.at(newest()).is_none());
    let release = gone.and_then(|name| name.last_change(newest(), |state| state.is_some()));
    release.map_or(String::new(), |release| format!(" since Alloy {release}"))
}

/// The releases whose changelog names a component among its breaking changes.
pub fn breaking(component: &str) -> impl Iterator<Item = AlloyVersion> {
    let rows =
        include_str!("../generated/breaking.tsv").lines().filter_map(|row| row.split_once('\t'));
    rows.filter(move |(name, _)| *name == component).filter_map(|(_, release)| release.parse().ok())
}
