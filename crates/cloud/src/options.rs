//! What the command line asks for.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use alloy_host_diagnostic::Diagnostic;

use crate::code::Code;
use crate::input::Inputs;
use crate::input::names::{Name, choices};
use crate::pipeline::Pipeline;

pub struct Options {
    pub platform_file: PathBuf,
    pub directory: PathBuf,
    pub selection: Selection,
    pub max_wait: Duration,
    pub test: Box<Test>,
}

/// Runs test files on a pipeline, given its name and its text, and returns what failed.
pub type Test = dyn Fn(&[PathBuf], &str, &str) -> Vec<Diagnostic>;

/// Which requests a run is about. The others are left alone, and never count as removed.
#[derive(Default)]
pub struct Selection {
    pub only: BTreeSet<Name>,
    pub skip: BTreeSet<Name>,
}

/// How an enrolment reaches its host.
pub struct Destination {
    /// The new file that holds it. It is never printed.
    pub out: PathBuf,
    /// Where the host sees its folder of a directory store.
    pub mounted_at: Option<PathBuf>,
}

impl Options {
    pub(crate) fn inputs(&self) -> Result<Inputs, Vec<Diagnostic>> {
        Inputs::read(&self.platform_file, &self.directory)
    }

    /// Also refuses what is plainly an unauthorised deletion, and a pipeline that fails its tests,
    /// before anything is asked of a server.
    pub(crate) fn authorised_inputs(&self) -> Result<Inputs, Vec<Diagnostic>> {
        let inputs = self.inputs()?;
        let mut refusals = inputs.unauthorised(|name| self.selection.includes(name));
        refusals.extend(self.failed_tests(&inputs).unwrap_or_default());
        if refusals.is_empty() { Ok(inputs) } else { Err(refusals) }
    }

    /// The failures of the first pipeline that fails. Each request of its profile would repeat them.
    fn failed_tests(&self, inputs: &Inputs) -> Option<Vec<Diagnostic>> {
        let selected = inputs.wanted.iter().filter(|it| self.selection.includes(&it.request.name));
        let mut pipelines =
            selected.flat_map(|it| it.pipelines.iter().map(|pipeline| (&it.request, pipeline)));
        pipelines.find_map(|(request, Pipeline { name, contents, .. })| {
            let tests = &request.profile(&inputs.platform).ok()?.pipelines.get(name)?.tests;
            let files =
                Vec::from_iter(tests.iter().map(|file| self.platform_file.with_file_name(file)));
            let name = format!("pipeline {name} of {}", request.name);
            if files.is_empty() {
                return None;
            }
            let failed = (self.test)(&files, &name, contents);
            if failed.is_empty() {
                return None;
            }
            let named = |error: Diagnostic| Diagnostic {
                message: format!("{name}: {}", error.message),
                ..error
            };
            Some(failed.into_iter().map(named).collect())
        })
    }
}

impl Selection {
    pub(crate) fn includes(&self, name: &Name) -> bool {
        (self.only.is_empty() || self.only.contains(name)) && !self.skip.contains(name)
    }

    /// A misspelt `--skip` would change the very stack that was to be left alone.
    pub(crate) fn check(&self, inputs: &Inputs, recorded: Vec<&Name>) -> Result<(), Diagnostic> {
        let requested = inputs.wanted.iter().map(|wanted| &wanted.request.name);
        let known: BTreeSet<_> = requested.chain(recorded).map(|name| &**name).collect();
        match self.only.iter().chain(&self.skip).find(|name| !known.contains(&***name)) {
            Some(name) => Err(Code::Usage
                .error(format!("there is no request `{name}`"))
                .help(choices(name, known.iter().copied()))),
            None => Ok(()),
        }
    }
}
