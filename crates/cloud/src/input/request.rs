//! A consumer's request: one stack, one profile, and values.

use std::collections::BTreeMap;
use std::path::Path;

use alloy_host_baseline::Labels;
use alloy_host_diagnostic::Diagnostic;
use serde::{Deserialize, Serialize};

use super::file::TomlFile;
use super::names::{LabelValue, Name, Scalar, choices, from_scalar};
use super::platform::{Platform, Profile};
use crate::code::Code;

/// What only a profile may say, and the other names that people give it.
const PLATFORM_KEYS: [&str; 12] = [
    "pipeline",
    "pipelines",
    "contents",
    "content",
    "config",
    "extra_config",
    "alloy",
    "matchers",
    "relabel",
    "metrics",
    "logs",
    "traces",
];

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// The request's name. It is not taken from the file's, so that renaming a file removes no request.
    pub name: Name,
    /// The stack's slug.
    pub stack: Name,
    pub profile: Name,
    #[serde(deserialize_with = "from_scalar")]
    pub team: LabelValue,
    #[serde(deserialize_with = "from_scalar")]
    pub cost_centre: LabelValue,
    #[serde(deserialize_with = "from_scalar")]
    pub environment: LabelValue,
    #[serde(default)]
    pub external_resources: ExternalResources,
    #[serde(default)]
    values: BTreeMap<String, Scalar>,
    #[serde(skip)]
    pub source: TomlFile,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ExternalResources {
    #[default]
    Retain,
    Delete,
}

pub type Values<'a> = BTreeMap<&'a str, &'a str>;

impl Request {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let source = TomlFile::read(path)?;
        if let Some(keys) = pipeline_text(&source.parse()?) {
            let keys: Vec<_> = keys.iter().map(String::as_str).collect();
            let message = format!("`{}` carries pipeline text or rules", keys.join("."));
            let error = Code::RequestHasPipeline
                .error(message)
                .help("a request selects a profile and gives values: ask for it in a profile");
            return Err(source.at(&keys, error));
        }
        let request = source.parse()?;
        Ok(Self { source, ..request })
    }

    pub fn labels(&self) -> Labels<'_> {
        [&self.team, &self.cost_centre, &self.environment]
    }

    pub fn wants_deletion(&self) -> bool {
        self.external_resources == ExternalResources::Delete
    }

    pub fn profile<'a>(&self, platform: &'a Platform) -> Result<&'a Profile, Diagnostic> {
        platform.profiles.get(&self.profile).ok_or_else(|| {
            let message = format!("the platform has no profile `{}`", self.profile);
            let error = Code::UnknownProfile
                .error(message)
                .help(choices(&self.profile, platform.profiles.keys().map(|name| &**name)));
            self.source.at(&["profile"], error)
        })
    }

    /// Every value of the profile: the request's, else the default.
    pub fn values<'a>(&'a self, profile: &'a Profile) -> Result<Values<'a>, Vec<Diagnostic>> {
        let (mut values, mut errors) = (Values::new(), Vec::new());
        let mut refuse = |name: &str, error| errors.push(self.source.at(&["values", name], error));
        let declared = profile.values.keys().map(|name| &**name);
        for name in self.values.keys().filter(|name| !declared.clone().any(|known| known == *name))
        {
            let message = format!("profile `{}` has no value `{name}`", self.profile);
            let help = choices(name, declared.clone());
            refuse(name, Code::UnknownKey.error(message).help(help));
        }
        for (name, parameter) in &profile.values {
            let given = self.values.get(&**name);
            if let Some(Err(expected)) = given.map(|value| parameter.check(&value.0)) {
                let message = format!("`{name}` is not valid: expected {expected}");
                refuse(name, Code::InvalidValue.error(message));
            }
            match given.or(parameter.default.as_ref()) {
                Some(value) => values.extend([(&**name, value.0.as_str())]),
                None => {
                    let message = format!("profile `{}` needs the value `{name}`", self.profile);
                    let help = format!("add `{name} = ...` under `[values]`");
                    refuse(name, Code::MissingKey.error(message).help(help));
                }
            }
        }
        if errors.is_empty() { Ok(values) } else { Err(errors) }
    }
}

/// Finds pipeline text in a request, and returns the keys that lead to it.
fn pipeline_text(request: &toml::Table) -> Option<Vec<String>> {
    let platforms = request.keys().find(|key| PLATFORM_KEYS.contains(&key.as_str()));
    platforms.map(|key| vec![key.clone()]).or_else(|| alloy_text(request))
}

fn alloy_text(table: &toml::Table) -> Option<Vec<String>> {
    table.iter().find_map(|(key, value)| {
        let inner = match value {
            toml::Value::Table(inner) => alloy_text(inner)?,
            toml::Value::String(text) if is_block(text) => Vec::new(),
            _ => return None,
        };
        Some([vec![key.clone()], inner].concat())
    })
}

/// `name "label" {`, `name {` before a line break, or braces around an attribute.
fn is_block(text: &str) -> bool {
    text.split_once('{').is_some_and(|(header, body)| {
        header.trim_end().ends_with('"') || body.contains('\n') || body.contains(" = ")
    })
}
