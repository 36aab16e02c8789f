//! How the templates of a directory belong together.
//!
//! They may be alternatives, such as one for each system, or parts of one config. Only the tasks
//! say which, so each is linted alone, and is taken as a part if it shares components with another.

use std::path::Path;

use alloy_host_model::catalogue;
use rustc_hash::FxHashSet;

/// The names in one template, or in a directory's plain files, as its text shows them.
#[derive(Default)]
pub struct Names {
    defined: FxHashSet<String>,
    /// What it uses and does not define.
    needed: FxHashSet<String>,
    /// The names of the files that it includes.
    included: FxHashSet<String>,
    has_components: bool,
}

impl Names {
    pub fn of(text: &str) -> Self {
        let mut names = Self::default();
        for line in text.lines().map(str::trim_start).filter(|line| !line.starts_with("//")) {
            names.read_header(line);
            if let Some((_, rest)) = line.split_once("include ") {
                let file = rest.split(['"', '\'']).nth(1).and_then(|path| path.rsplit('/').next());
                names.included.extend(file.map(str::to_owned));
            }
            let is_in_path = |it: char| it.is_ascii_alphanumeric() || matches!(it, '_' | '.');
            for word in line.split(|it| !is_in_path(it)).filter(|word| word.contains('.')) {
                if let Some((entry, label, _)) = catalogue::split_reference(word) {
                    names.needed.insert(format!("{}.{label}", entry.name));
                }
            }
        }
        names.needed.retain(|name| !names.defined.contains(name));
        names
    }

    /// Takes in `name "label" {`.
    fn read_header(&mut self, line: &str) {
        let mut parts = line.split('"').map(str::trim);
        let (Some(name), Some(label), Some(rest)) = (parts.next(), parts.next(), parts.next())
        else {
            return;
        };
        if !rest.starts_with('{') || name.contains([' ', '=']) {
            return;
        }
        self.has_components = true;
        if name == "declare" || name.starts_with("import.") {
            self.defined.insert(label.to_owned());
        }
        // A custom component needs its `declare`, or the `import` that its first word names.
        self.needed.extend(name.split('.').next().map(str::to_owned));
        self.defined.insert(format!("{name}.{label}"));
    }
}

/// The names of all files of a directory.
#[derive(Default)]
pub struct Neighbours(Names);

/// What the files beside one mean for it. The default is that of a file that stands alone.
#[derive(Clone, Copy, Default)]
pub struct Relation<'a> {
    pub is_part: bool,
    pub is_included: bool,
    /// It is included, and holds only a piece of a component.
    pub is_fragment: bool,
    /// It may be added to a config that comes from another role.
    pub may_be_drop_in: bool,
    neighbours: Option<&'a Neighbours>,
}

impl Neighbours {
    pub fn add(&mut self, file: &Names) {
        self.0.defined.extend(file.defined.iter().cloned());
        self.0.needed.extend(file.needed.iter().cloned());
        self.0.included.extend(file.included.iter().cloned());
    }

    pub fn relation_to(&self, path: &Path, file: &Names) -> Relation<'_> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_included = self.0.included.contains(&*name);
        let is_part = is_included
            || !file.needed.is_disjoint(&self.0.defined)
            || !file.defined.is_disjoint(&self.0.needed);
        let is_fragment = is_included && !file.has_components;
        Relation {
            is_part,
            is_included,
            is_fragment,
            may_be_drop_in: false,
            neighbours: Some(self),
        }
    }
}

impl Relation<'_> {
    /// Whether some file of the directory defines a component that this one only refers to.
    pub(super) fn neighbour_defines(&self, id: &str) -> bool {
        self.is_part && self.neighbours.is_some_and(|all| all.0.defined.contains(id))
    }
}
