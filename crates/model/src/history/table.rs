//! Reads `releases.tsv`.
//!
//! Under a line `[ID]`, each row has a name, the ID of the names within it, its first state, and
//! each later state after the release that brought it. A state of `-` is absence.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::AlloyVersion;
use crate::catalogue::Stability;

const TABLE: &str = include_str!("../generated/releases.tsv");

static SECTIONS: LazyLock<FxHashMap<&str, Vec<Name>>> = LazyLock::new(|| {
    let section = |text: &'static str| {
        let (id, rows) = text.split_once(']')?;
        Some((id, rows.lines().filter_map(Name::parse).collect()))
    };
    TABLE.split("\n[").skip(1).filter_map(section).collect()
});

/// The last release that the table knows.
pub fn newest() -> AlloyVersion {
    static NEWEST: LazyLock<AlloyVersion> = LazyLock::new(|| {
        let last = TABLE.lines().nth(1).and_then(|releases| releases.rsplit(' ').next());
        last.and_then(|last| last.parse().ok()).unwrap_or_default()
    });
    *NEWEST
}

/// A component, a config block, or a `function()`.
pub fn top(name: &str) -> Option<&'static Name> {
    find(&SECTIONS[""], name)
}

fn find(names: &'static [Name], name: &str) -> Option<&'static Name> {
    names.binary_search_by_key(&name, |it| it.name).ok().map(|index| &names[index])
}

#[derive(Debug)]
pub struct Name {
    /// An export's starts with a dot, and a function's ends in `()`.
    pub name: &'static str,
    section: &'static str,
    /// When what holds it first came.
    first: Option<State>,
    changes: Vec<(AlloyVersion, Option<State>)>,
}

impl Name {
    fn parse(row: &'static str) -> Option<Self> {
        let mut cells = row.split('\t');
        let (name, section, first) = (cells.next()?, cells.next()?, State::parse(cells.next()?));
        let change = |cell: &'static str| {
            let (release, state) = cell.split_once(' ')?;
            Some((release.parse().ok()?, State::parse(state)))
        };
        Some(Self { name, section, first, changes: cells.filter_map(change).collect() })
    }

    pub fn all_inner(&self) -> &'static [Self] {
        if self.section.is_empty() {
            return &[];
        }
        SECTIONS.get(self.section).map_or(&[], Vec::as_slice)
    }

    pub fn inner(&self, name: &str) -> Option<&'static Self> {
        find(self.all_inner(), name)
    }

    /// `None` if that version lacks it. It means nothing for one that lacks what holds it.
    pub fn at(&self, version: AlloyVersion) -> Option<&State> {
        let last = self.changes.iter().rfind(|(release, _)| version.includes(*release));
        last.map_or(&self.first, |(_, state)| state).as_ref()
    }

    /// Each release that changed it, with its states before and after.
    pub fn changes(&self) -> impl Iterator<Item = (AlloyVersion, Option<&State>, Option<&State>)> {
        let before = std::iter::once(&self.first).chain(self.changes.iter().map(|(_, it)| it));
        let steps = self.changes.iter().zip(before);
        steps.map(|((release, after), before)| (*release, before.as_ref(), after.as_ref()))
    }

    /// The last release up to a version that changed one aspect of it.
    pub fn last_change<'s, T: PartialEq>(
        &'s self,
        until: AlloyVersion,
        aspect: impl Fn(Option<&'s State>) -> T,
    ) -> Option<AlloyVersion> {
        let changes = self.changes().filter(|(_, before, after)| aspect(*before) != aspect(*after));
        changes.map(|(release, ..)| release).filter(|release| until.includes(*release)).last()
    }

    /// The first release after a version that has it.
    pub fn arrival(&self, after: AlloyVersion) -> Option<AlloyVersion> {
        let mut later = self.changes.iter().filter(|(release, _)| !after.includes(*release));
        later.find(|(_, state)| state.is_some()).map(|(release, _)| *release)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Component,
    Argument,
    Block,
    Export,
    Function,
}

/// The types of argument that are written differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Bool,
    /// A string or a number, which Alloy converts to each other.
    Scalar,
    Secret,
    List,
    Object,
}

impl Syntax {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Bool => "a bool",
            Self::Scalar => "a string or a number",
            Self::Secret => "a string or a secret",
            Self::List => "a list",
            Self::Object => "an object",
        }
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct State {
    pub kind: Kind,
    pub stability: Stability,
    pub community: bool,
    pub syntax: Option<Syntax>,
    pub required: bool,
    pub repeats: bool,
    /// A block whose defaults hold even where it is not written.
    pub implied: bool,
    pub deprecated: bool,
    /// The default as a config would write it. `None` if the source does not show it.
    pub default: Option<&'static str>,
}

impl State {
    /// What stands for a default that is no value at all.
    pub const NO_DEFAULT: &str = "none";

    pub fn is_block(&self) -> bool {
        self.kind == Kind::Block
    }

    /// The two defaults, if they are known to differ.
    pub fn default_change(&self, after: &Self) -> Option<(&'static str, &'static str)> {
        // What is deprecated often has no effect any more, whatever its default.
        let default = |it: &Self| if it.required || it.deprecated { None } else { it.default };
        let (old, new) = (default(self)?, default(after)?);
        // Go's zero and no value mostly mean the same, and Alloy has often swapped them.
        let is_zero = |value| [Self::NO_DEFAULT, "0", "false", r#""""#, r#""0s""#].contains(&value);
        (old != new && !(is_zero(old) && is_zero(new))).then_some((old, new))
    }

    fn parse(text: &'static str) -> Option<Self> {
        let (words, default) = text.split_once(" = ").unwrap_or((text, Self::NO_DEFAULT));
        let mut state = Self { default: Some(default).filter(|it| *it != "?"), ..Self::default() };
        for word in words.split(' ') {
            match word {
                "component" => state.kind = Kind::Component,
                "argument" => state.kind = Kind::Argument,
                "block" => state.kind = Kind::Block,
                "export" => state.kind = Kind::Export,
                "function" => state.kind = Kind::Function,
                "bool" => state.syntax = Some(Syntax::Bool),
                "scalar" => state.syntax = Some(Syntax::Scalar),
                "secret" => state.syntax = Some(Syntax::Secret),
                "list" => state.syntax = Some(Syntax::List),
                "object" => state.syntax = Some(Syntax::Object),
                "community" => state.community = true,
                "required" => state.required = true,
                "repeats" => state.repeats = true,
                "implied" => state.implied = true,
                "deprecated" => state.deprecated = true,
                level => state.stability = level.parse().ok()?,
            }
        }
        Some(state)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalogue::{self, Schema};

    #[test]
    fn every_cell_is_read_and_every_section_is_sorted() {
        let rows = TABLE.lines().filter(|line| line.contains('\t'));
        for row in rows.clone() {
            let name = Name::parse(row).unwrap();
            let states = name.changes.iter().map(|(_, state)| state).chain([&name.first]);
            let absences = row.split('\t').filter(|cell| cell.ends_with('-')).count();
            assert_eq!(name.changes.len(), row.split('\t').count() - 3, "{row}");
            assert_eq!(states.filter(|state| state.is_none()).count(), absences, "{row}");
            assert!(SECTIONS.contains_key(name.section), "{row}");
        }
        assert_eq!(SECTIONS.values().map(Vec::len).sum::<usize>(), rows.count());
        assert!(SECTIONS.values().all(|names| names.is_sorted_by_key(|name| name.name)));
    }

    fn compare(parent: &Name, schema: &Schema, path: &str) {
        for name in parent.all_inner().iter().filter(|name| !name.name.starts_with('.')) {
            let (path, field) = (format!("{path}/{}", name.name), schema.field(name.name));
            let now = name.at(newest()).map(|it| (it.kind == Kind::Block, it.required));
            assert_eq!(now, field.map(|it| (it.schema().is_some(), it.required)), "{path}");
            if let Some(inner) = field.and_then(|field| field.schema()) {
                compare(name, inner, &path);
            }
        }
    }

    #[test]
    fn the_newest_release_is_the_catalogue() {
        assert_eq!((newest().major, newest().minor), catalogue::VERSION);
        for name in &SECTIONS[""] {
            let now = name.at(newest());
            if let Some(function) = name.name.strip_suffix("()") {
                let deprecated = catalogue::function(function).map(|it| it.deprecated);
                assert_eq!(now.map(|it| it.deprecated), deprecated, "{function}");
                continue;
            }
            let entry = catalogue::entry(name.name);
            let level = entry.map(|it| (it.stability, it.community));
            assert_eq!(now.map(|it| (it.stability, it.community)), level, "{}", name.name);
            if let Some(entry) = entry {
                compare(name, entry.schema, name.name);
            }
        }
    }
}
