//! What Alloy accepts: its components, its config blocks and its standard library.
//!
//! Its entries are generated from Alloy's Go source by `tools/catalogue`, and `facts` holds what
//! had to be read there.

mod describe;
pub mod facts;
pub mod nested;
pub(crate) mod schema;

use std::sync::LazyLock;

pub use describe::{Argument, Description, describe, names};
use rustc_hash::FxHashMap;
pub use schema::{
    Choices, Entry, Field, Function, Literal, Placement, Receiver, Schema, Shape, Stability, Type,
};

pub use crate::generated::catalogue::{ENTRIES, FUNCTIONS, VERSION};

pub fn entry(name: &str) -> Option<&'static Entry> {
    static BY_NAME: LazyLock<FxHashMap<&str, &Entry>> =
        LazyLock::new(|| ENTRIES.iter().map(|entry| (entry.name, entry)).collect());
    BY_NAME.get(name).copied()
}

/// Reads a reference as a built-in component, a label and whatever follows the label.
pub fn split_reference(path: &str) -> Option<(&'static Entry, &str, &str)> {
    path.match_indices('.').take(4).find_map(|(dot, _)| {
        let entry = entry(&path[..dot]).filter(|entry| entry.placement == Placement::Component)?;
        let rest = &path[dot + 1..];
        let (label, export) = rest.split_once('.').unwrap_or((rest, ""));
        Some((entry, label, export))
    })
}

pub fn function(name: &str) -> Option<&'static Function> {
    FUNCTIONS.iter().find(|function| function.name == name)
}

/// Whether the standard library has this name, or names that start with this word.
pub fn is_standard_word(word: &str) -> bool {
    let rests = FUNCTIONS.iter().filter_map(|function| function.name.strip_prefix(word));
    rests.into_iter().any(|rest| rest.is_empty() || rest.starts_with('.'))
}

impl Function {
    /// Its parameters, and the least and the most arguments that it takes.
    pub fn signature(&self) -> (&'static [Type], usize, usize) {
        const LIST: Type = Type::List(&Type::Any);
        const OBJECTS: Type = Type::List(&Type::Map(&Type::Any));

        let declared = self.parameters.len();
        match self.name {
            // These check their own arguments, so Go's signature says nothing.
            "array.concat" => (&[LIST], 0, usize::MAX),
            "array.combine_maps" => (&[OBJECTS, OBJECTS, LIST, Type::Bool], 3, 4),
            "array.group_by" => (&[OBJECTS, Type::String, Type::Bool], 3, 3),
            "encoding.to_json" => (&[Type::Map(&Type::Any)], 1, 1),
            _ if self.variadic => (self.parameters, declared - 1, usize::MAX),
            _ => (self.parameters, declared, declared),
        }
    }

    /// The name that it has today, if this one is deprecated.
    pub fn replacement(&self) -> Option<&'static Function> {
        let last_word = match self.name {
            _ if !self.deprecated => return None,
            "base64_decode" => "from_base64",
            "json_decode" => "from_json",
            "yaml_decode" => "from_yaml",
            name => name,
        };
        FUNCTIONS
            .iter()
            .find(|new| new.name.split_once('.').is_some_and(|(_, word)| word == last_word))
    }
}
