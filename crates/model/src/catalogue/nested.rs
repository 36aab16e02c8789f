//! Finds a nested block by its name, as `stage.regex`, or by the way to it, as `loki.write.endpoint`.

use super::describe::{Description, body, describe};
use super::{ENTRIES, Entry, Field, Schema};

/// A block, at one of the places where it may stand.
pub struct NestedBlock {
    /// The names from its component down to itself, joined by dots.
    pub path: String,
    entry: &'static Entry,
    field: &'static Field,
    schema: &'static Schema,
}

/// Every nested block of every component, the shallow ones first.
pub fn all() -> Vec<NestedBlock> {
    let mut all = Vec::new();
    for entry in ENTRIES {
        collect(entry, entry.name, &mut vec![entry.schema], &mut all);
    }
    all.sort_by_key(|block| block.path.matches('.').count());
    all
}

/// `open` are the blocks on the way here. One that holds itself, as `stage.match`, is entered once.
fn collect(
    entry: &'static Entry,
    path: &str,
    open: &mut Vec<&'static Schema>,
    all: &mut Vec<NestedBlock>,
) {
    for field in open.last().map_or(&[][..], |schema| schema.fields) {
        let Some(schema) = field.schema().filter(|schema| !open.contains(schema)) else { continue };
        let path = format!("{path}.{}", field.name);
        open.push(schema);
        collect(entry, &path, open, all);
        open.pop();
        all.push(NestedBlock { path, entry, field, schema });
    }
}

/// The blocks that a name may mean. If they all take the same, just the first.
pub fn find(name: &str) -> Vec<NestedBlock> {
    let ending = format!(".{name}");
    let mut found = all();
    found.retain(|block| {
        block.path == name || block.path.ends_with(&ending) && name.len() >= block.name().len()
    });
    if found.iter().all(|block| block.schema == found[0].schema) {
        found.truncate(1);
    }
    found
}

impl NestedBlock {
    pub fn name(&self) -> &'static str {
        self.field.name
    }

    pub fn describe(&self) -> Option<Description> {
        let (name, label) = (self.name(), if self.schema.labelled { " \"LABEL\"" } else { "" });
        let around = self.path.strip_suffix(name)?.trim_end_matches('.');
        Some(Description {
            name,
            kind: "block",
            usage: format!("{name}{label} {{ ... }}  // in {around}"),
            body: body(self.schema, "", &mut Vec::new()),
            exports: Vec::new(),
            ..describe(self.entry.name)?
        })
    }
}
