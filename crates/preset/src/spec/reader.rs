//! Turns given values into typed ones, and collects every refusal with its place.

use std::collections::BTreeMap;

use alloy_host_diagnostic::secret::{has_token, mask_tokens};
use alloy_host_diagnostic::text::is_odd_space;
use alloy_host_diagnostic::{Diagnostic, code};
use serde_json::Value as Json;

use super::document::Doubt;
use super::keys;
use super::layers::Layers;
use super::value::{Invalid, Value};

pub struct KeyReader<'a> {
    layers: &'a Layers,
    /// By key: one refusal each is enough.
    pub refused: BTreeMap<String, Diagnostic>,
}

impl<'a> KeyReader<'a> {
    pub fn new(layers: &'a Layers) -> Self {
        Self { layers, refused: BTreeMap::new() }
    }

    /// A refused value gives way to its default, so that the other keys are still checked.
    /// `None` means that the table of keys itself is wrong.
    pub fn get<T: Value>(&mut self, key: &str) -> Option<T> {
        self.given(key).or_else(|| T::parse(&keys::find(key)?.default).ok())
    }

    /// The value, if one is given and valid.
    pub fn given<T: Value>(&mut self, key: &str) -> Option<T> {
        let given = self.layers.get(key)?;
        let parsed = match (given.doubts.first_key_value(), T::parse(&given.value)) {
            (Some((field, doubt)), _) => Err(doubted(key, field.as_deref(), *doubt)),
            (None, _) if key != "config_files" && has_curly_quotes(&given.value) => {
                Err(Invalid::new(
                    "with curly quotes, which would become part of the value",
                    "replace the curly quotes with straight ones",
                ))
            }
            (None, Ok(_)) if !T::IS_SECRET && has_token(&given.value.to_string()) => {
                Err(Invalid::new(
                    "which looks like a token, and the config is readable by all",
                    "put the token in the secret file, and read it with sys.env(\"NAME\")",
                ))
            }
            (None, Err(invalid)) if has_odd_space(&given.value) => Err(Invalid {
                help: "remove the no-break or other special space that is in it".into(),
                ..invalid
            }),
            (None, parsed) => parsed,
        };
        parsed.map_err(|invalid| self.refuse(key, invalid)).ok()
    }

    pub fn has_kept_files(&self) -> bool {
        self.layers.has_kept_files()
    }

    pub fn is_given(&self, key: &str) -> bool {
        self.layers.get(key).is_some()
    }

    /// Whether none of these keys was refused, so that they can be compared.
    pub fn are_valid(&self, keys: &[&str]) -> bool {
        !keys.iter().any(|key| self.refused.contains_key(*key))
    }

    pub fn refuse(&mut self, key: &str, Invalid { code, problem, help }: Invalid) {
        let given = self.layers.get(key);
        let mut name = format!("`key:{key}`");
        if self.layers.is_from_flags(key) {
            name += ", which `key:custom_args` sets,";
        }
        let message = match given {
            Some(given) if !given.doubts.is_empty() => format!("{name} is {problem}"),
            Some(given) => format!("{name} is {}, {problem}", shown(key, &given.value)),
            None => {
                let default = keys::find(key).map(|key| shown(&key.name, &key.default));
                format!("{name} is {} by default, {problem}", default.unwrap_or_default())
            }
        };
        self.record(key, Diagnostic::error(code, message).help(help));
    }

    pub fn missing(&mut self, key: &str, reason: &str, help: &str) {
        let (code, state) = if self.is_given(key) {
            (code::INVALID_VALUE, "empty")
        } else {
            (code::MISSING_KEY, "not set")
        };
        self.record(
            key,
            Diagnostic::error(code, format!("`key:{key}` is {state}, {reason}")).help(help),
        );
    }

    fn record(&mut self, key: &str, diagnostic: Diagnostic) {
        let placed = self.layers.locate(key, diagnostic);
        self.refused.entry(key.to_owned()).or_insert(placed);
    }
}

fn doubted(key: &str, field: Option<&str>, doubt: Doubt) -> Invalid {
    let place =
        field.map_or_else(|| key.to_owned(), |field| mask_tokens(&format!("{key}.{field}")));
    let set = format!("give the plain value in a later file, or with `--set {place}=VALUE`");
    let (problem, help) = match doubt {
        Doubt::Vault => ("a vault value that only Ansible can read", set),
        Doubt::Jinja => ("a Jinja expression that only Ansible can read", set),
        Doubt::Tag => (
            "a value that starts with `!`, which YAML takes for a tag",
            "put quotes around it".into(),
        ),
        Doubt::Null => (
            "`null`, `~` or a word that starts with `&`, which YAML takes for no value",
            "put quotes around it, or write \"\" for an empty text".into(),
        ),
    };
    match field {
        Some(_) => Invalid::new(format!("a table in which `key:{place}` is {problem}"), help),
        None => Invalid::new(problem, help),
    }
}

/// Only in a single line: a longer text, such as a config, may well be refused for another cause.
fn has_odd_space(value: &Json) -> bool {
    match value {
        Json::String(text) => text.contains(is_odd_space) && !text.contains('\n'),
        Json::Array(items) => items.iter().any(has_odd_space),
        _ => false,
    }
}

/// Whether a message or an excerpt may quote this value.
pub fn may_show(key: &str, value: &Json) -> bool {
    let text = value.to_string();
    let has_credentials = text.contains('@') && !key.ends_with("_regex");
    let has_query = text.contains("://") && text.contains('?');
    let has_secret_variable = key == "environment" && may_hold_secret(value);
    key != "extra_config"
        && !keys::find(key).is_some_and(|key| key.is_secret)
        // A secret may have been written in the place of its name, or of its file.
        && !key.ends_with("_secret")
        && key != "secret_files"
        && key != "custom_args"
        && !has_secret_variable
        && !has_token(&text)
        && !has_credentials
        && !has_query
}

/// Of a table of variables, or of what was given in its place.
fn may_hold_secret(variables: &Json) -> bool {
    let is_secret = |(name, value): (&String, &Json)| {
        alloy_host_diagnostic::secret::is_secret(name, value.as_str().unwrap_or(&value.to_string()))
    };
    variables.as_object().is_none_or(|table| table.iter().any(is_secret))
}

fn shown(key: &str, value: &Json) -> String {
    match value.to_string() {
        _ if value.is_null() || value == "" => "empty".into(),
        text if text.len() <= 100 && may_show(key, value) => text,
        _ if value.is_array() => "a list".into(),
        _ if value.is_object() => "a table".into(),
        _ => "a value".into(),
    }
}

fn has_curly_quotes(value: &Json) -> bool {
    let in_text = alloy_host_diagnostic::text::has_curly_quotes;
    match value {
        Json::String(text) => in_text(text),
        Json::Array(items) => items.iter().any(has_curly_quotes),
        Json::Object(table) => table.iter().any(|(key, it)| in_text(key) || has_curly_quotes(it)),
        _ => false,
    }
}
