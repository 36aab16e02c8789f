//! The unit that runs Alloy.

use alloy_host_syntax::Location;

use crate::command_line::CommandLine;
use crate::env_file::EnvFile;
use crate::unit_file::{UnitFile, Word};
use crate::variables::{Variables, specify};

/// A unit with its drop-ins.
pub struct Unit(UnitFile);

impl Unit {
    /// The unit's text, then its drop-ins' in the order that they apply.
    pub fn parse<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        Self(UnitFile::parse(texts))
    }

    pub fn file(&self) -> &UnitFile {
        &self.0
    }

    /// The keys that it sets, in any section.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.settings.iter().map(|setting| setting.key.as_str())
    }

    /// The first word of a key's last assignment, in any section.
    pub fn value(&self, key: &str) -> Option<&str> {
        self.0.settings.iter().rfind(|setting| setting.key == key).map(|setting| setting.first())
    }

    /// The program of its `ExecStart=`.
    pub fn program(&self) -> Option<&str> {
        self.exec_start().map(|(program, _)| program)
    }

    /// The arguments of its `ExecStart=`, with the variables that `Environment=` sets.
    pub fn command_line(&self) -> CommandLine {
        self.command_line_with(&[], false)
    }

    /// `env_files` are those that could be read, and `all_read` says that there are no others.
    pub fn command_line_with(&self, env_files: &[&EnvFile], all_read: bool) -> CommandLine {
        let (_, arguments) = self.exec_start().unwrap_or_default();
        CommandLine::expand(arguments, &self.variables(env_files, all_read))
    }

    fn exec_start(&self) -> Option<(&str, &[Word])> {
        let start = self.0.last("ExecStart")?;
        let program = start.first().trim_start_matches(['@', '-', ':', '+', '!']);
        let names_itself = start.first().strip_suffix(program)?.contains('@');
        Some((program, start.words.get(1 + usize::from(names_itself)..)?))
    }

    pub fn runs_alloy(&self) -> bool {
        let name = self.program().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
        name.trim_start_matches("grafana-").starts_with("alloy") && name != "alloy-host"
    }

    /// Its `ExecStart=`, if that starts something else, such as a shell or a container.
    pub fn other_program(&self) -> Option<Location> {
        if self.runs_alloy() {
            return None;
        }
        self.0.last("ExecStart").map(|start| start.at)
    }

    /// The paths of its `EnvironmentFile=` settings.
    pub fn env_files(&self) -> Vec<&str> {
        self.0.words("EnvironmentFile").map(|word| word.text.trim_start_matches('-')).collect()
    }

    /// What `Environment=` sets.
    pub fn environment(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.words("Environment").filter_map(|word| word.text.split_once('='))
    }

    fn variables(&self, env_files: &[&EnvFile], all_read: bool) -> Variables {
        let mut variables = Variables { complete: all_read, ..Variables::default() };
        // systemd sets these itself.
        for name in ["STATE_DIRECTORY", "RUNTIME_DIRECTORY", "CONFIGURATION_DIRECTORY", "HOME"] {
            variables.values.insert(name.to_owned(), "\0".to_owned());
        }
        let own = self.environment().map(|(key, value)| (key, specify(value)));
        let entries = env_files.iter().flat_map(|file| &file.entries);
        let read = entries.map(|entry| (entry.key.as_str(), entry.value.expose().to_owned()));
        variables.values.extend(own.chain(read).map(|(key, value)| (key.to_owned(), value)));
        variables
    }
}
