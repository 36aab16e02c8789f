//! The platform team's file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use alloy_host_baseline::{Limit, Logs, Metrics, Pattern, Rules, Traces};
use alloy_host_diagnostic::Diagnostic;
use alloy_host_model::catalogue;
use serde::Deserialize;

use super::file::TomlFile;
use super::names::{ApiUrl, Identifier, Name, Scalar, VaultPath};
use crate::code::Code;
use crate::matcher::Matcher;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Platform {
    /// Marks all that this platform owns.
    pub name: Name,
    #[serde(alias = "organization")]
    pub organisation: Name,
    pub api_url: Option<ApiUrl>,
    #[serde(default)]
    pub store: StoreSettings,
    #[serde(default)]
    pub limits: Limits,
    #[serde(default, alias = "deletion_authorizations")]
    pub deletion_authorisations: Vec<Authorisation>,
    pub profiles: BTreeMap<Name, Profile>,
    #[serde(skip)]
    pub source: TomlFile,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StoreSettings {
    Directory(PathBuf),
    Vault(VaultSettings),
}

impl Default for StoreSettings {
    fn default() -> Self {
        Self::Directory("secrets".into())
    }
}

#[derive(Clone, Debug, Deserialize, serde::Serialize)]
#[serde(deny_unknown_fields)]
pub struct VaultSettings {
    pub address: ApiUrl,
    /// The mount of a KV version 2 engine.
    pub mount: VaultPath,
    pub prefix: VaultPath,
    pub namespace: Option<VaultPath>,
    pub approle_mount: Option<VaultPath>,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub policy_requests_per_hour: Limit,
    pub fleet_requests_per_second: Limit,
}

impl Default for Limits {
    fn default() -> Self {
        Self { policy_requests_per_hour: Limit::new(600), fleet_requests_per_second: Limit::new(3) }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Authorisation {
    pub name: Name,
    pub uid: Name,
    pub profile: Name,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    pub values: BTreeMap<Identifier, Parameter>,
    metrics: Metrics,
    logs: Logs,
    traces: Traces,
    pub pipelines: BTreeMap<Identifier, Template>,
}

impl Profile {
    pub fn rules(&self) -> Rules {
        Rules {
            metrics: self.metrics.clone(),
            logs: self.logs.clone(),
            traces: self.traces.clone(),
        }
    }
}

/// A value that a request may give, and must where there is no default.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameter {
    pub default: Option<Scalar>,
    pattern: Option<Pattern>,
}

impl Parameter {
    /// The error says what is expected.
    pub fn check(&self, value: &str) -> Result<(), String> {
        let plain = |c: char| c.is_ascii_alphanumeric() || "._/:-".contains(c);
        match &self.pattern {
            _ if value.len() > 1024 => Err("at most 1024 bytes".into()),
            Some(pattern) if pattern.matches(value) => Ok(()),
            Some(pattern) => Err(format!("a match of `{}`", pattern.as_str())),
            None if !value.is_empty() && value.chars().all(plain) => Ok(()),
            None => Err("letters, digits and `._/:-`".into()),
        }
    }
}

/// A pipeline before a request's values and the baseline go into it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Template {
    pub matchers: Vec<Matcher>,
    pub enabled: Option<bool>,
    pub contents: String,
    /// Files of `alloy-host test`, from the platform file's directory.
    #[serde(default)]
    pub tests: Vec<PathBuf>,
}

impl Platform {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let source = TomlFile::read(path)?;
        let mut platform: Self = source.parse()?;
        if let StoreSettings::Directory(directory) = &mut platform.store {
            let beside = path.parent().unwrap_or(Path::new("")).join(&directory);
            if directory.file_name().is_none() {
                let message = "`directory` must name a directory of the store's own";
                let error = Code::InvalidValue.error(message).help("use \"secrets\"");
                return Err(source.at(&["store", "directory"], error));
            }
            *directory = std::path::absolute(&beside).unwrap_or(beside);
        }
        platform.source = source;
        Ok(platform)
    }

    /// Checks what the types alone can't.
    pub fn check(&self) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        let mut refuse = |keys: &[&str], message: String, help: &str| {
            errors.push(self.source.at(keys, Code::InvalidValue.error(message).help(help)));
        };
        for (profile, Profile { values, pipelines, .. }) in &self.profiles {
            for (name, value) in values {
                if let Some(Err(expected)) = value.default.as_ref().map(|text| value.check(&text.0))
                {
                    let message =
                        format!("the default of `{name}` is not valid: expected {expected}");
                    let keys = ["profiles", profile, "values", name, "default"];
                    refuse(&keys, message, "change it, or give a `pattern` that it matches");
                }
            }
            for (name, pipeline) in pipelines {
                let keys = |key| ["profiles", profile, "pipelines", name, key];
                if is_reserved(name) {
                    let message = format!("a pipeline named `{name}` would hide Alloy's `{name}`");
                    let help = format!("Fleet makes it a component: call it `{name}_pipeline`");
                    refuse(&["profiles", profile, "pipelines", name], message, &help);
                }
                if pipeline.matchers.is_empty() {
                    let help = r#"to match every collector, use 'collector.os=~".+"'"#;
                    refuse(&keys("matchers"), format!("pipeline `{name}` has no matcher"), help);
                }
                if pipeline.contents.trim().is_empty() {
                    let help = "to switch it off, keep its text and set `enabled = false`";
                    refuse(&keys("contents"), format!("pipeline `{name}` is empty"), help);
                }
            }
        }
        errors
    }

    /// Whether the deletion is authorised. Without a `uid`, which only the records know, whether it
    /// could be.
    pub fn authorises(&self, name: &str, uid: Option<&str>, profile: &str) -> bool {
        self.deletion_authorisations.iter().any(|entry| {
            (&*entry.name, &*entry.profile) == (name, profile)
                && uid.is_none_or(|uid| &*entry.uid == uid)
        })
    }
}

/// Fleet wraps a pipeline in a `declare` of its name, which then stands for every block that starts
/// with that word, in the collector's other pipelines too.
fn is_reserved(name: &str) -> bool {
    catalogue::ENTRIES.iter().any(|entry| entry.name.split('.').next() == Some(name))
        || ["declare", "true", "false", "null"].contains(&name)
}
