//! What the commands that go online share.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::api::client::Client;
use super::api::fleet::Fleet;
use super::input::Inputs;
use super::input::names::{Name, choices};
use super::record::Stored;
use super::store::Store;
use crate::cloud::code::Code;
use crate::diagnostic::Diagnostic;

pub struct Options {
    pub platform_file: PathBuf,
    pub directory: PathBuf,
    pub selection: Selection,
    pub max_wait: Duration,
}

/// Which requests a run is about. The others are left alone, and never count as removed.
#[derive(Default)]
pub struct Selection {
    pub only: BTreeSet<Name>,
    pub skip: BTreeSet<Name>,
}

pub struct Session {
    pub inputs: Inputs,
    pub client: Client,
    pub store: Store,
    pub fleet: Fleet,
    /// Drawn on a terminal only.
    pub progress: ProgressBar,
}

impl Options {
    pub fn inputs(&self) -> Result<Inputs, Vec<Diagnostic>> {
        Inputs::read(&self.platform_file, &self.directory)
    }

    /// Also refuses what is plainly an unauthorised deletion, before anything is asked of a server.
    pub fn authorised_inputs(&self) -> Result<Inputs, Vec<Diagnostic>> {
        let inputs = self.inputs()?;
        let refusals = inputs.unauthorised(|name| self.selection.includes(name));
        if refusals.is_empty() { Ok(inputs) } else { Err(refusals) }
    }
}

impl Selection {
    pub fn includes(&self, name: &Name) -> bool {
        (self.only.is_empty() || self.only.contains(name)) && !self.skip.contains(name)
    }

    /// A misspelt `--skip` would change the very stack that was to be left alone.
    pub fn check(&self, inputs: &Inputs, records: &[Stored]) -> Result<(), Diagnostic> {
        let requested = inputs.wanted.iter().map(|wanted| &*wanted.request.name);
        let recorded = records.iter().map(|stored| &*stored.record.name);
        let known: BTreeSet<_> = requested.chain(recorded).collect();
        match self.only.iter().chain(&self.skip).find(|name| !known.contains(&***name)) {
            Some(name) => Err(Code::Usage
                .error(format!("there is no request `{name}`"))
                .help(choices(name, known.iter().copied()))),
            None => Ok(()),
        }
    }
}

impl Session {
    pub fn open(inputs: Inputs, options: &Options) -> Result<Self, Diagnostic> {
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {msg}");
        let progress = ProgressBar::new(0)
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            .with_finish(ProgressFinish::AndClear);
        let client = Client::new(options.max_wait, progress.clone());
        let store = Store::open(&inputs.platform.store, &client)?;
        let fleet = Fleet::new(&client, &inputs.platform);
        Ok(Self { inputs, client, store, fleet, progress })
    }

    pub fn begin(&self, activity: &'static str, stacks: usize) {
        self.progress.reset();
        self.progress.set_length(stacks as u64);
        self.progress.set_message(activity);
    }
}
