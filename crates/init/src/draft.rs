//! The spec and the config while they are being put together.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use alloy_host_desired::names::is_word;
use alloy_host_diagnostic::secret::is_secret;
use alloy_host_diagnostic::secret::names::may_name_secret;
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::identity::Identity;
use alloy_host_preset::spec::{Checked, Document, Layers, Request, keys};
use alloy_host_preset::{Files, JOURNAL_GROUPS, OwnFiles, Rendered};
use serde_json::{Value as Json, json};

pub const SPEC: &str = "alloy.toml";
pub const CONFIG: &str = "config";

const HEADING: &str = "# `alloy-host explain KEY` says what each key means.\n";

struct Entry {
    key: String,
    value: Json,
    /// The comment above it. It may be empty.
    why: &'static str,
}

/// It has no `Debug`, as it holds secrets.
#[derive(Default)]
pub struct Draft {
    pub directory: PathBuf,
    entries: Vec<Entry>,
    /// The keys of `--set`.
    given: Vec<String>,
    /// By their paths below the config's directory.
    pub files: Files,
    pub remarks: Vec<Diagnostic>,
    /// A few words on each thing that the draft was made from.
    pub sources: Vec<String>,
    /// The rights of the agents that are replaced.
    pub old_identities: Vec<Identity>,
}

impl Draft {
    pub fn new(directory: &Path, assignments: &[(String, String)]) -> Result<Self, Diagnostic> {
        let mut layers = Layers::default();
        assignments.iter().for_each(|(key, text)| layers.add_assignment(key, text));
        if let Some(error) = layers.remarks.iter().find(|remark| remark.is_error()) {
            return Err(error.clone());
        }
        let mut draft = Self { directory: directory.to_owned(), ..Self::default() };
        for (key, value) in layers.values() {
            draft.set_default(key, typed(key, value), "");
            draft.given.push(key.clone());
        }
        draft.set_default("enabled", true, "");
        Ok(draft)
    }

    pub fn get(&self, key: &str) -> Option<&Json> {
        self.entries.iter().find(|entry| entry.key == key).map(|entry| &entry.value)
    }

    /// `None` if it is unset or empty.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str().filter(|text| !text.is_empty())
    }

    /// Whether a switch that is on by default is on.
    pub fn is_on(&self, key: &str) -> bool {
        self.get(key) != Some(&Json::Bool(false))
    }

    /// Sets a key, unless `--set` or an earlier source has.
    pub fn set_default(&mut self, key: &str, value: impl Into<Json>, why: &'static str) {
        if self.get(key).is_none() {
            self.entries.push(Entry { key: key.to_owned(), value: value.into(), why });
        }
    }

    /// Sets a key, unless `--set` has. Returns whether it did.
    pub fn replace(&mut self, key: &str, value: impl Into<Json>, why: &'static str) -> bool {
        if self.given.iter().any(|given| given == key) {
            return false;
        }
        self.entries.retain(|entry| entry.key != key);
        self.set_default(key, value, why);
        true
    }

    fn value_mut(&mut self, key: &str, empty: Json, why: &'static str) -> Option<&mut Json> {
        self.set_default(key, empty, why);
        self.entries.iter_mut().find(|entry| entry.key == key).map(|entry| &mut entry.value)
    }

    /// Adds an item to a list. Returns whether it is new.
    pub fn add(&mut self, key: &str, item: impl Into<Json>, why: &'static str) -> bool {
        let item = item.into();
        match self.value_mut(key, json!([]), why) {
            Some(Json::Array(items)) if !items.contains(&item) => {
                items.push(item);
                true
            }
            _ => false,
        }
    }

    pub fn has_variable(&self, name: &str) -> bool {
        ["environment", "secret_env"]
            .iter()
            .any(|key| self.get(key).is_some_and(|it| it.get(name).is_some()))
    }

    /// Gives Alloy a variable, unless it has one of that name.
    pub fn add_variable(&mut self, name: &str, value: &str, is_private: bool) {
        if self.has_variable(name) {
            return;
        }
        let (key, why) = if is_private || is_secret(name, value) || may_name_secret(name) {
            (
                "secret_env",
                "`apply` writes these to the secret file. Keep them out of version control.",
            )
        } else {
            ("environment", "")
        };
        if let Some(Json::Object(table)) = self.value_mut(key, json!({}), why) {
            table.insert(name.to_owned(), value.into());
        }
    }

    /// Stores a secret under this name or the next free one. Returns the name.
    pub fn add_secret(&mut self, wanted: &str, value: &str) -> String {
        let holds_it =
            |name: &str| self.get("secret_env").and_then(|it| it.get(name)) == Some(&value.into());
        let numbered = (2..).map(|number| format!("{wanted}_{number}"));
        let mut names = std::iter::once(wanted.to_owned()).chain(numbered);
        let name =
            names.find(|name| !self.has_variable(name) || holds_it(name)).unwrap_or_default();
        self.add_variable(&name, value, true);
        name
    }

    /// Adds a formatted file under this name or the next free one.
    pub fn add_file(&mut self, stem: &str, text: &str) {
        let numbered = (2..).map(|number| format!("{stem}-{number}.alloy"));
        let mut names = std::iter::once(format!("{stem}.alloy")).chain(numbered);
        let name = names.find(|name| !self.files.contains_key(name)).unwrap_or_default();
        self.put_file(name, text);
    }

    /// A text that does not parse stays as it is, for lint to report.
    pub fn put_file(&mut self, name: String, text: &str) {
        let formatted = alloy_host_syntax::format(text).unwrap_or_else(|_| text.to_owned());
        self.files.insert(name, formatted.into_bytes());
        let source = self.directory.join(CONFIG).display().to_string();
        self.set_default("config_source", source, "");
    }

    pub fn spec_text(&self) -> String {
        let rank = |entry: &&Entry| match entry.key.as_str() {
            "enabled" => 0,
            "preset" => 1,
            "config_source" => 2,
            "api_token" | "secret_env" => 5,
            _ if entry.why.is_empty() => 3,
            _ => 4,
        };
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_by_key(rank);
        let (mut text, mut was_explained) = (HEADING.to_owned(), false);
        for Entry { key, value, why } in entries {
            if was_explained || !why.is_empty() {
                text += "\n";
            }
            was_explained = !why.is_empty();
            text.extend(why.lines().map(|line| format!("# {line}\n")));
            match value {
                Json::Object(table) if !table.is_empty() => {
                    for (name, value) in table {
                        let name = if is_word(name, 200, "_-") {
                            name.clone()
                        } else {
                            json!(name).to_string()
                        };
                        text += &format!("{key}.{name} = {}\n", in_toml(value));
                    }
                }
                _ => text += &format!("{key} = {}\n", in_toml(value)),
            }
        }
        text
    }

    /// The spec as `apply` will read it.
    pub fn check(&self) -> Result<Checked, Diagnostic> {
        let name = self.directory.join(SPEC).display().to_string();
        let documents = vec![Document::parse(name, self.spec_text().as_bytes())?];
        let checked = Request { documents, ..Request::default() }.check(None)?;
        match checked.diagnostics.iter().find(|found| found.is_error()) {
            // The file is not written, so its lines would tell nobody anything.
            Some(error) => {
                let help = error.help.as_deref().unwrap_or_default();
                let help = format!("{help} (give `init` a key with `--set KEY=VALUE`)");
                Err(Diagnostic::error(error.code, &error.message).help(help))
            }
            None if !checked.spec.enabled => Err(Diagnostic::error(
                code::USAGE,
                "`init` writes only a spec with `key:enabled = true`",
            )),
            None => Ok(checked),
        }
    }

    pub fn render(&self, checked: &Checked) -> Result<Rendered, Diagnostic> {
        let origin = |name: &String| self.directory.join(CONFIG).join(name).display().to_string();
        let origins: BTreeMap<_, _> =
            self.files.keys().map(|it| (it.clone(), origin(it))).collect();
        let own =
            (!self.files.is_empty()).then(|| OwnFiles { contents: self.files.clone(), origins });
        Rendered::new(checked, own, &JOURNAL_GROUPS)
    }
}

/// `--set` gives text. In a file, a switch or a number is written as such, and a path is absolute.
fn typed(key: &str, value: &Json) -> Json {
    let (Some(key), Some(text)) = (keys::find(key), value.as_str()) else { return value.clone() };
    match &key.default {
        Json::Bool(_) | Json::Number(_) => text.parse().unwrap_or_else(|_| value.clone()),
        Json::Array(_) => text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect(),
        _ if ["deb_path", "rpm_path", "manual_bin_src"].contains(&&*key.name) => {
            std::path::absolute(text)
                .map_or(value.clone(), |path| path.display().to_string().into())
        }
        _ => value.clone(),
    }
}

fn in_toml(value: &Json) -> String {
    toml::Value::try_from(value).unwrap_or_else(|_| "".into()).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_reads_back_the_same_and_set_wins() {
        let given = [("preset", "host"), ("otlp_enabled", "false"), ("environment.A", "given")];
        let given = given.map(|(key, value)| (key.to_owned(), value.to_owned()));
        let mut draft = Draft::new("/srv/a".as_ref(), &given).unwrap();
        let odd = r#"a"b\c 'd' $e # f"#;
        draft.set_default("preset", "none", "");
        draft.add_variable("A", "old", false);
        draft.add_variable("B", odd, false);
        let names = ["one", "two", "one"].map(|value| draft.add_secret("PASSWORD", value));

        let spec = draft.check().unwrap().spec;

        assert_eq!(names, ["PASSWORD", "PASSWORD_2", "PASSWORD"]);
        assert_eq!((spec.preset.as_str(), spec.otlp_enabled), ("host", false));
        assert_eq!(Vec::from_iter(spec.environment.0.values()), ["given", odd]);
        assert_eq!(spec.secret_env.0[1].1.expose(), "two");
    }
}
