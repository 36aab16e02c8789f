//! A profile's drop rules, limits and relabelling. A value that exists is valid.

use std::fmt;

use alloy_host_model::strings::re2;
use serde::{Deserialize, Serialize};

use super::MANDATORY_LABELS;

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    #[serde(skip_serializing_if = "is_default")]
    pub metrics: Metrics,
    #[serde(skip_serializing_if = "is_default")]
    pub logs: Logs,
    #[serde(skip_serializing_if = "is_default")]
    pub traces: Traces,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Metrics {
    /// Whole metric names.
    #[serde(skip_serializing_if = "is_default")]
    pub drop: Vec<Pattern>,
    #[serde(skip_serializing_if = "is_default")]
    pub drop_labels: Vec<Pattern>,
    #[serde(skip_serializing_if = "is_default")]
    pub sample_limit: Option<Limit>,
    #[serde(skip_serializing_if = "is_default")]
    pub target_limit: Option<Limit>,
    #[serde(skip_serializing_if = "is_default")]
    pub label_limit: Option<Limit>,
    #[serde(skip_serializing_if = "is_default")]
    pub label_value_length_limit: Option<Limit>,
    #[serde(skip_serializing_if = "is_default")]
    pub relabel: Vec<Relabel>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Logs {
    /// Found anywhere in a line.
    #[serde(skip_serializing_if = "is_default")]
    pub drop: Vec<Pattern>,
    #[serde(skip_serializing_if = "is_default")]
    pub drop_labels: Vec<Pattern>,
    #[serde(skip_serializing_if = "is_default")]
    pub lines_per_second: Option<Limit>,
    #[serde(skip_serializing_if = "is_default")]
    pub relabel: Vec<Relabel>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Traces {
    /// Whole span names.
    #[serde(skip_serializing_if = "is_default")]
    pub drop: Vec<Pattern>,
    #[serde(skip_serializing_if = "is_default")]
    pub drop_attributes: Vec<Pattern>,
    #[serde(skip_serializing_if = "is_default")]
    pub attribute_limit: Option<Limit>,
    #[serde(skip_serializing_if = "is_default")]
    pub attribute_value_length_limit: Option<Limit>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A regular expression that Go compiles.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct Pattern(String);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.is_empty() {
            return Err("an empty pattern would match every log line, or no name".into());
        }
        match re2::check(&text) {
            Ok(_) => Ok(Self(text)),
            Err(fault) => Err(format!("in the pattern `{text}`: {}", fault.message)),
        }
    }
}

impl Pattern {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The anchored pattern, for the places where Alloy does not anchor it.
    pub fn whole(&self) -> String {
        format!("^(?:{})$", self.0)
    }

    pub fn matches(&self, whole: &str) -> bool {
        re2::to_regex(&self.whole()).is_some_and(|regex| regex.is_match(whole))
    }
}

/// A whole number from 1, which may be quoted, as Ansible sends it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(try_from = "serde_json::Value")]
pub struct Limit(u32);

impl TryFrom<serde_json::Value> for Limit {
    type Error = &'static str;

    fn try_from(value: serde_json::Value) -> Result<Self, &'static str> {
        let digits = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        match digits.trim().parse() {
            Ok(number @ 1..=1_000_000_000) => Ok(Self(number)),
            _ => Err("expected a whole number from 1 to 1000000000"),
        }
    }
}

impl Limit {
    pub const fn new(number: u32) -> Self {
        Self(number)
    }

    pub fn get(self) -> u32 {
        self.0
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    #[default]
    Replace,
    Keep,
    Drop,
    Lowercase,
    Uppercase,
    Labelmap,
    Labeldrop,
    Labelkeep,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct RelabelFields {
    #[serde(skip_serializing_if = "is_default")]
    pub action: Action,
    #[serde(skip_serializing_if = "is_default")]
    pub source_labels: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub separator: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub regex: Option<Pattern>,
    #[serde(skip_serializing_if = "is_default")]
    pub target_label: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub replacement: Option<String>,
}

/// One Prometheus relabelling rule, with just the fields that its action reads.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(try_from = "RelabelFields")]
pub struct Relabel(pub(super) RelabelFields);

impl TryFrom<RelabelFields> for Relabel {
    type Error = String;

    fn try_from(rule: RelabelFields) -> Result<Self, String> {
        let (needed, optional): (&[&str], &[&str]) = match rule.action {
            Action::Replace => {
                (&["target_label"], &["source_labels", "separator", "regex", "replacement"])
            }
            Action::Keep | Action::Drop => (&["source_labels", "regex"], &["separator"]),
            Action::Lowercase | Action::Uppercase => {
                (&["source_labels", "target_label"], &["separator"])
            }
            Action::Labelmap => (&["regex"], &["replacement"]),
            Action::Labeldrop | Action::Labelkeep => (&["regex"], &[]),
        };
        let action = rule.action.name();
        for (field, given) in [
            ("source_labels", !rule.source_labels.is_empty()),
            ("separator", rule.separator.is_some()),
            ("regex", rule.regex.is_some()),
            ("target_label", rule.target_label.is_some()),
            ("replacement", rule.replacement.is_some()),
        ] {
            if needed.contains(&field) && !given {
                return Err(format!("a `{action}` rule needs `{field}`"));
            }
            if given && !needed.contains(&field) && !optional.contains(&field) {
                return Err(format!("a `{action}` rule takes no `{field}`"));
            }
        }
        let mut labels = rule.source_labels.iter().chain(&rule.target_label);
        if let Some(label) = labels.find(|label| !is_label_name(label)) {
            return Err(format!("`{label}` is not a label name: use letters, digits and `_`"));
        }
        match rule.target_label.as_deref() {
            Some(label) if MANDATORY_LABELS.contains(&label) => {
                Err(format!("`{label}` comes from the request, and a rule can't set it"))
            }
            _ => Ok(Self(rule)),
        }
    }
}

impl Action {
    pub(super) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

fn is_label_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
