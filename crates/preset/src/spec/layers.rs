//! The values that were given, by key, each with its place. A later one wins.

mod assignment;
mod flags;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use alloy_host_desired::Stored;
use alloy_host_diagnostic::secret::{has_token, mask_tokens};
use alloy_host_diagnostic::text::nearest;
use alloy_host_diagnostic::{Diagnostic, Level, code};
use serde_json::Value as Json;

use super::document::{Document, Doubt, Doubts, Entry, Format};
use super::keys::{self, Key, PREFIX};
use super::reader::may_show;
use super::schema::takes_text;

/// After this many, more unknown keys say nothing new.
const MAX_REMARKS: usize = 50;

#[derive(Clone, Debug, Default)]
pub struct Layers {
    given: BTreeMap<String, Given>,
    /// `api_token` or `secret_env` was set when the stored spec was applied.
    pub token_was_set: bool,
    /// The digests of the operator's files, as the stored spec was applied with them.
    pub kept_files: BTreeMap<String, String>,
    /// Those came from `config_files`, which is not stored, and that key has not been replaced.
    were_inline: bool,
    /// The base is the stored spec, and `secret_env` has not been replaced as a whole.
    keeps_stored_secrets: bool,
    /// The variables that `--set secret_env-=NAME` takes out of the secret file. Only the host
    /// knows whether they are in it.
    pub removed_secrets: BTreeSet<String>,
    /// The keys that a flag of `custom_args` has set.
    from_flags: BTreeSet<&'static str>,
    /// A misspelt `enabled` may have meant true, so it must not pass as a teardown's stray key.
    pub is_flag_misspelt: bool,
    /// What is wrong with the keys themselves.
    pub remarks: Vec<Diagnostic>,
}

#[derive(Clone, Debug)]
pub struct Given {
    pub value: Json,
    /// With any of these, the value can't be used.
    pub doubts: Doubts,
    origin: Option<Origin>,
}

#[derive(Clone, Debug)]
struct Origin {
    file: String,
    line: Option<Line>,
}

#[derive(Clone, Debug)]
struct Line {
    number: usize,
    text: String,
    /// The offset of the value.
    value: usize,
}

impl From<&Stored> for Layers {
    fn from(stored: &Stored) -> Self {
        let mut layers = Self { token_was_set: stored.api_token_set, ..Self::default() };
        layers.kept_files = stored.own_files.clone();
        let has_source = stored.keys.get("config_source").is_some_and(|path| path != "");
        layers.were_inline = !stored.own_files.is_empty() && !has_source;
        layers.keeps_stored_secrets = true;
        for (key, value) in &stored.keys {
            layers.put(key, value.clone());
        }
        layers
    }
}

impl Layers {
    pub fn get(&self, key: &str) -> Option<&Given> {
        self.given.get(key)
    }

    /// Whether the kept files are part of `config_files`. A file that is given wins.
    pub fn has_kept_files(&self) -> bool {
        let has_source = self.get("config_source").is_some_and(|given| given.value != "");
        self.were_inline && !has_source && !self.kept_files.is_empty()
    }

    /// Whether this run's `secret_env` or `api_token` comes only from `--set` on top of the stored
    /// spec. The other secrets are then in the secret file alone, and must stay there, less
    /// `removed_secrets`. A file, or `--set secret_env={…}`, states them all.
    pub fn adds_to_stored_secrets(&self) -> bool {
        let is_given = ["secret_env", "api_token"].iter().any(|key| self.get(key).is_some());
        self.keeps_stored_secrets && (is_given || !self.removed_secrets.is_empty())
    }

    /// Whether `--set` gives the whole of `secret_env`. An empty one in a file may be a default
    /// that a role passes on, and says nothing.
    pub fn sets_all_secrets(&self) -> bool {
        !self.keeps_stored_secrets && self.get("secret_env").is_some_and(|it| it.origin.is_none())
    }

    pub fn put(&mut self, key: &str, value: Json) {
        self.replace(key, Given { value, doubts: Doubts::new(), origin: None });
    }

    fn replace(&mut self, key: &str, given: Given) {
        self.were_inline &= key != "config_files";
        self.keeps_stored_secrets &= key != "secret_env";
        self.from_flags.remove(key);
        self.given.insert(key.to_owned(), given);
    }

    pub fn values(&self) -> impl Iterator<Item = (&String, &Json)> {
        let readable = self.given.iter().filter(|(_, given)| given.doubts.is_empty());
        readable.map(|(key, given)| (key, &given.value))
    }

    pub fn add_document(&mut self, document: &Document) {
        let is_inventory = is_inventory(document);
        let lines = key_lines(&document.text);
        let mut seen = BTreeMap::new();
        for entry in &document.entries {
            let origin =
                || Origin { file: document.name.clone(), line: lines.get(&*entry.name).cloned() };
            let remark = match keys::find(&entry.name) {
                None if self.remarks.len() >= MAX_REMARKS => None,
                None => unknown(&entry.name, is_inventory, &mut self.is_flag_misspelt),
                Some(key) if is_inventory && key.variable != entry.name => Some(passed_over(key)),
                Some(key) => {
                    let (value, doubts) = (entry.value.clone(), doubts(key, entry));
                    self.replace(&key.name, Given { value, doubts, origin: Some(origin()) });
                    let earlier = seen.insert(&key.name, &entry.value);
                    earlier.filter(|earlier| **earlier != entry.value).map(|_| repeated(key))
                }
            };
            self.remarks.extend(remark.map(|remark| origin().point_at_key(remark)));
        }
        self.expand_flags(&seen);
    }

    /// Points a diagnostic at the value of `key`, where its place is known.
    pub fn locate(&self, key: &str, diagnostic: Diagnostic) -> Diagnostic {
        let Some(Given { value, origin: Some(origin), .. }) = self.get(key) else {
            return diagnostic;
        };
        let Some(line) = &origin.line else { return diagnostic.file(&origin.file) };
        let diagnostic = diagnostic.file(&origin.file).at(line.number, line.value + 1);
        // Another key on the same line may hold a secret.
        let stands_alone = line.text.len() <= line.value + value.to_string().len() + 2;
        if stands_alone && line.text.len() <= 200 && may_show(key, value) && !has_token(&line.text)
        {
            diagnostic.excerpt(&line.text, line.value..line.text.len())
        } else {
            diagnostic
        }
    }
}

impl Origin {
    fn point_at_key(&self, diagnostic: Diagnostic) -> Diagnostic {
        let diagnostic = diagnostic.file(&self.file);
        match &self.line {
            Some(line) => {
                diagnostic.at(line.number, line.text.len() - line.text.trim_start().len() + 1)
            }
            None => diagnostic,
        }
    }
}

/// An inventory has variables of other roles, and a bare `user` or `version` there is not ours.
pub(super) fn is_inventory(document: &Document) -> bool {
    let names = || document.entries.iter().map(|entry| entry.name.as_str());
    let is_inventory_name = |name: &str| {
        [PREFIX, "decdn_", "ansible_"].iter().any(|prefix| name.starts_with(prefix))
            && keys::find(name).is_none_or(|key| key.name != name)
    };
    let in_inventory =
        document.name.split('/').any(|part| matches!(part, "group_vars" | "host_vars"));
    let has_short_key =
        names().any(|name| keys::find(name).is_some_and(|key| key.variable != name));
    let is_spec =
        names().any(|name| name == "enabled") || (document.format == Format::Toml && has_short_key);
    in_inventory || (names().any(is_inventory_name) && !is_spec)
}

fn unknown(name: &str, is_inventory: bool, is_flag: &mut bool) -> Option<Diagnostic> {
    let variables = || keys::all().iter().map(|key| key.variable.as_str());
    let unquoted = name.trim_matches(['“', '”', '„', '‘', '’']);
    if let Some(key) = keys::find(unquoted).filter(|key| !is_inventory || key.variable == unquoted)
    {
        let message = format!("the key `{}` stands in curly quotes", key.name);
        return Some(Diagnostic::error(code::UNKNOWN_KEY, message).help("remove the quotes"));
    }
    let (level, near) = if let Some(short) = name.strip_prefix(PREFIX) {
        let own = variables().filter_map(|variable| variable.strip_prefix(PREFIX));
        let near = keys::find(short).map(|key| key.variable.clone());
        (Level::Error, near.or_else(|| nearest(short, own).map(|near| format!("{PREFIX}{near}"))))
    } else if is_inventory {
        // Another role's variable, unless it is one slip away from ours.
        let near = variables().find(|known| {
            known.len().abs_diff(name.len()) <= 1 && strsim::damerau_levenshtein(known, name) <= 1
        })?;
        (Level::Warning, Some(near.to_owned()))
    } else {
        let names = keys::all().iter().map(|key| key.name.as_str());
        (Level::Error, nearest(name, names.chain(variables())).map(str::to_owned))
    };
    *is_flag |= level == Level::Error
        && near.as_deref().and_then(keys::find).is_some_and(|key| key.name == "enabled");
    let shown = mask_tokens(&name[..name.floor_char_boundary(80)]);
    let help = match near {
        Some(near) => format!("did you mean `{near}`?"),
        None => "remove it; `alloy-host schema` lists the keys".into(),
    };
    Some(Diagnostic::new(level, code::UNKNOWN_KEY, format!("`{shown}` is not a key")).help(help))
}

fn passed_over(Key { name, variable, .. }: &Key) -> Diagnostic {
    let message = format!("`{name}` is passed over, since this file is an inventory");
    Diagnostic::warning(code::UNKNOWN_KEY, message)
        .help(format!("if it is for Alloy, write `{variable}`"))
}

fn repeated(key: &Key) -> Diagnostic {
    let message = format!("`key:{}` is set twice in this file, to different values", key.name);
    Diagnostic::error(code::INVALID_VALUE, message).help("keep one")
}

fn doubts(key: &Key, entry: &Entry) -> Doubts {
    fn has_jinja(value: &Json) -> bool {
        match value {
            Json::String(text) => text.contains("{{") || text.contains("{%"),
            Json::Array(items) => items.iter().any(has_jinja),
            Json::Object(table) => table.values().any(has_jinja),
            _ => false,
        }
    }
    // Alloy's own templates have the same braces, and Ansible expands only its own variables.
    let is_alloy_text = matches!(&*key.name, "extra_config" | "config_files" | "secret_env")
        && (entry.is_literal || entry.name == key.name);
    let jinja: Vec<_> = match &entry.value {
        _ if is_alloy_text => Vec::new(),
        Json::Object(table) => table
            .iter()
            .filter(|(_, it)| has_jinja(it))
            .map(|(name, _)| Some(name.clone()))
            .collect(),
        whole => has_jinja(whole).then_some(None).into_iter().collect(),
    };
    jinja.into_iter().map(|place| (place, Doubt::Jinja)).chain(read_doubts(key, entry)).collect()
}

/// Those that the file's reader found. Where a field is no free text, null just leaves it unset.
fn read_doubts(key: &Key, entry: &Entry) -> Doubts {
    let is_free_text = takes_text(key) && key.name != "sha256";
    let mut doubts = entry.doubts.clone();
    doubts.retain(|_, doubt| is_free_text || *doubt != Doubt::Null);
    doubts
}

/// The line of each key, in any of the formats: the least indented, and of those the last.
fn key_lines(text: &str) -> HashMap<&str, Line> {
    let mut lines = HashMap::<&str, Line>::new();
    let indent = |line: &str| line.len() - line.trim_start().len();
    for (index, line) in text.lines().enumerate() {
        let line = line.trim_end();
        let rest = line.trim_start_matches([' ', '\t', '{', '[', '"', '\'']);
        let end = rest.find(['=', ':', '.', ']']).unwrap_or(0);
        let name = rest[..end].trim_end_matches([' ', '\t', '"', '\'']);
        if !name.is_empty()
            && lines.get(name).is_none_or(|known| indent(line) <= indent(&known.text))
        {
            let value = line.len() - rest[end + 1..].trim_start().len();
            lines.insert(name, Line { number: index + 1, text: line.to_owned(), value });
        }
    }
    lines
}
