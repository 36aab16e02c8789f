//! `alloy-host.toml`, and the flags that win over it.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use alloy_host_diagnostic::{Diagnostic, Level};
use alloy_host_model::catalogue::Stability;
use alloy_host_model::load::unreadable;
use alloy_host_model::{AlloyVersion, Caller, Options, Policy};
use alloy_host_syntax::{self as syntax, Lines};
use serde::{Deserialize, Deserializer, de};

use super::{INVALID_SETTINGS, codes, help_for_code};

/// A setting that is not stated is `None` or empty.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    #[serde(alias = "stability-level", deserialize_with = "parsed")]
    pub stability_level: Option<Stability>,
    #[serde(alias = "community-components")]
    pub community_components: Option<bool>,
    #[serde(alias = "alloy-version", deserialize_with = "parsed")]
    pub alloy_version: Option<AlloyVersion>,
    /// Only a flag sets this, since it is a question for one run.
    #[serde(skip)]
    pub upgrade_to: Option<AlloyVersion>,
    pub policy: Option<PolicyName>,
    pub deny: Option<Deny>,
    #[serde(alias = "each-file")]
    pub each_file: Option<bool>,
    pub partial: Option<bool>,
    pub module: Option<bool>,
    #[serde(alias = "required-labels")]
    pub required_labels: Vec<String>,
    /// Files of variables for templates. They are written relative to the settings' own file.
    pub vars: Vec<PathBuf>,
    pub rules: BTreeMap<Code, RuleLevel>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum PolicyName {
    /// Nothing may listen off loopback
    Loopback,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Deny {
    Errors,
    Warnings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RuleLevel {
    Off,
    Note,
    Warning,
    Error,
}

/// The code of a rule that exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Code(&'static str);

impl FromStr for Code {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = codes().find(|topic| topic.code == text).map(|topic| Self(topic.code));
        known.ok_or_else(|| format!("there is no rule `{text}`; {}", help_for_code(text)))
    }
}

impl<'de> Deserialize<'de> for Code {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        String::deserialize(input)?.parse().map_err(de::Error::custom)
    }
}

fn parsed<'de, D, T>(input: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err: Display>,
{
    String::deserialize(input)?.parse().map(Some).map_err(de::Error::custom)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    version: Option<u32>,
    lint: Settings,
}

impl Settings {
    pub const FILE_NAME: &str = "alloy-host.toml";

    /// Reads the nearest `alloy-host.toml` in or above `directory`, or else gives the defaults.
    pub fn for_directory(directory: &Path) -> Result<Self, Diagnostic> {
        nearest_file(directory).map_or_else(|| Ok(Self::default()), |path| Self::read(&path))
    }

    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let bytes = std::fs::File::open(path).and_then(|file| alloy_host_fs::read_limited(file, 1));
        Self::parse(path, &bytes.map_err(|error| unreadable(path, &error))?)
    }

    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let invalid = |message: &str| Diagnostic::error(INVALID_SETTINGS, message).file(path);
        let text = syntax::decode(bytes)
            .map_err(|_| invalid("the settings are not UTF-8").help("save the file as UTF-8"))?;
        let file: File = toml::from_str(text).map_err(|error| {
            let (line, column) =
                Lines::new(text).position(error.span().unwrap_or_default().start as u32);
            let help =
                "settings stand under `[lint]`, and the levels of rules under `[lint.rules]`";
            invalid(error.message()).at(line, column).help(help)
        })?;
        match file.version {
            None | Some(1) => {
                let directory = path.parent().unwrap_or(Path::new(""));
                let vars = file.lint.vars.iter().map(|vars| directory.join(vars)).collect();
                Ok(Self { vars, ..file.lint })
            }
            Some(version) => {
                Err(invalid(&format!("these settings have version {version}, and 1 is known"))
                    .help("upgrade alloy-host"))
            }
        }
    }

    /// These settings, overridden by all that `flags` states.
    pub fn overridden_by(mut self, flags: &Self) -> Self {
        self.rules.extend(&flags.rules);
        let added = flags.required_labels.iter().filter(|it| !self.required_labels.contains(it));
        Self {
            stability_level: flags.stability_level.or(self.stability_level),
            community_components: flags.community_components.or(self.community_components),
            alloy_version: flags.alloy_version.or(self.alloy_version),
            upgrade_to: flags.upgrade_to,
            policy: flags.policy.or(self.policy),
            deny: flags.deny.or(self.deny),
            each_file: flags.each_file.or(self.each_file),
            partial: flags.partial.or(self.partial),
            module: flags.module.or(self.module),
            required_labels: self.required_labels.iter().chain(added).cloned().collect(),
            vars: self.vars,
            rules: self.rules,
        }
    }

    /// The options for files on disk, whose imports are followed.
    pub fn options(&self) -> Options {
        Options {
            caller: Caller::Lint,
            stability: self.stability_level.unwrap_or_default(),
            community: self.community_components.unwrap_or_default(),
            alloy_version: self.alloy_version,
            upgrade_to: self.upgrade_to,
            policy: self.policy.map(|PolicyName::Loopback| Policy::Loopback),
            partial: self.partial.unwrap_or_default(),
            each_file: self.each_file.unwrap_or_default(),
            module: self.module.unwrap_or_default(),
            read_imports: true,
            required_labels: self.required_labels.clone(),
            ..Options::default()
        }
    }

    /// The level that a finding has here. `None` if its rule is off.
    pub fn level(&self, code: &'static str, own: Level) -> Option<Level> {
        match self.rules.get(&Code(code)) {
            None => Some(own),
            Some(RuleLevel::Off) => None,
            Some(RuleLevel::Note) => Some(Level::Note),
            Some(RuleLevel::Warning) => Some(Level::Warning),
            Some(RuleLevel::Error) => Some(Level::Error),
        }
    }

    pub fn fails(&self, level: Level) -> bool {
        level == Level::Error || level == Level::Warning && self.deny == Some(Deny::Warnings)
    }
}

fn nearest_file(directory: &Path) -> Option<PathBuf> {
    let directory = Path::new(".").join(directory).canonicalize().ok()?;
    directory.ancestors().map(|above| above.join(Settings::FILE_NAME)).find(|path| is_trusted(path))
}

/// Anyone can leave a file in /tmp, and so turn off the checks of root's `validate:`.
#[cfg(unix)]
fn is_trusted(path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;

    let Ok(file) = path.symlink_metadata() else { return false };
    let Ok(directory) = path.with_file_name(".").metadata() else { return false };
    directory.mode() & 0o1002 != 0o1002 || file.uid() == nix::unistd::geteuid().as_raw()
}

#[cfg(not(unix))]
fn is_trusted(path: &Path) -> bool {
    path.exists()
}
