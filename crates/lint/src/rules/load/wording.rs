//! Phrases that several of these rules share.

use alloy_host_diagnostic::Level;
use alloy_host_diagnostic::text::nearest;
use alloy_host_model::analysis::Mismatch;
use alloy_host_model::catalogue::{Field, Schema, VERSION};
use alloy_host_model::{Block, Config};
use alloy_host_syntax::{Location, Span};

use crate::{Finding, Report};

/// "`a`, `b` or `c`". A long list is cut short.
pub fn list<T: AsRef<str>>(names: impl IntoIterator<Item = T>, last_word: &str) -> String {
    const SHOWN: usize = 12;
    let mut names: Vec<_> =
        names.into_iter().take(SHOWN + 1).map(|name| format!("`{}`", name.as_ref())).collect();
    let is_cut = names.len() > SHOWN;
    match names.pop() {
        Some(_) if is_cut => format!("{} {last_word} others", names.join(", ")),
        Some(last) if !names.is_empty() => format!("{} {last_word} {last}", names.join(", ")),
        only => only.unwrap_or_default(),
    }
}

/// A help, and the name that was probably meant if there is one.
pub struct Advice {
    help: String,
    meant: Option<String>,
}

impl<T: Into<String>> From<T> for Advice {
    fn from(help: T) -> Self {
        Self { help: help.into(), meant: None }
    }
}

impl Advice {
    pub fn rename(meant: &str) -> Self {
        Self { help: format!("did you mean `{meant}`?"), meant: Some(meant.to_owned()) }
    }

    /// Gives it to a finding that starts with the wrong name, which is `length` bytes long.
    pub fn give(self, found: &mut Finding, length: usize) {
        let start = found.at.span.start as usize;
        if let Some(meant) = self.meant
            && length <= found.at.span.range().len()
        {
            found.suggest(Span::new(start, start + length), meant);
        }
        found.help(self.help);
    }
}

/// The nearest name, unless there are too many findings to search for each.
pub fn did_you_mean<'a>(
    report: &Report,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<Advice> {
    (!report.is_flooded()).then(|| nearest(name, known))?.map(Advice::rename)
}

/// Reports a name or a value that the catalogue lacks: an error, unless Alloy is newer than that.
pub fn unknown<'r>(
    config: &Config,
    report: &'r mut Report,
    at: Location,
    message: String,
) -> &'r mut Finding {
    if !config.options.is_newer_than_catalogue() {
        return report.error(at, message);
    }
    let (major, minor) = VERSION;
    report.add(Level::Warning, at, format!("{message} in Alloy {major}.{minor}; a later one may"))
}

/// Where a name that `block` does not have may have been meant to go.
pub fn whereabouts(report: &Report, block: Block, schema: &'static Schema, name: &str) -> Advice {
    let has_it = |outer: &Block| outer.schema().is_some_and(|schema| schema.field(name).is_some());
    let guess = did_you_mean(report, name, schema.fields.iter().map(|field| field.name));
    if let Some(field) = schema.field(&format!("stage.{name}")) {
        Advice::rename(field.name)
    } else if let Some(outer) =
        std::iter::successors(block.parent(), |inner| inner.parent()).find(has_it)
    {
        format!("move it out, into `{}`", outer.name()).into()
    } else if let Some(guess) = guess {
        guess
    } else if let Some(path) = (!report.is_flooded()).then(|| path_to(schema, name, 2)).flatten() {
        format!("move it into {path}").into()
    } else if schema.fields.is_empty() {
        "remove it: this block takes nothing".into()
    } else {
        format!("`alloy-host explain {}` lists what it takes", block.component().name()).into()
    }
}

/// The nested blocks that lead to a field of this name, by the shortest way.
fn path_to(schema: &'static Schema, name: &str, depth: u8) -> Option<String> {
    let blocks =
        || schema.fields.iter().filter_map(|field: &Field| Some((field.name, field.schema()?)));
    if let Some((block, _)) = blocks().find(|(_, inner)| inner.field(name).is_some()) {
        return Some(format!("the `{block}` block"));
    }
    let deeper = depth.checked_sub(1).filter(|depth| *depth > 0)?;
    blocks()
        .find_map(|(block, inner)| Some(format!("{} of `{block}`", path_to(inner, name, deeper)?)))
}

/// "`targets`", or for a module's argument, also where the module gives it its type.
pub fn subject(config: &Config, report: &Report, mismatch: &Mismatch) -> String {
    let name = mismatch.attribute.name();
    match mismatch.used_at {
        Some(used_at) if !report.is_flooded() => {
            format!("`{name}`, as it is used on {},", config.line_of(used_at, mismatch.value.at))
        }
        _ => format!("`{name}`"),
    }
}
