//! What the commands that go online share.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::api::client::Client;
use super::api::fleet::Fleet;
use super::input::Inputs;
use super::options::{Options, Selection};
use super::record::Stored;
use super::store::Store;
use crate::diagnostic::Diagnostic;

pub struct Session {
    pub inputs: Inputs,
    pub client: Client,
    pub store: Store,
    pub fleet: Fleet,
    /// Drawn on a terminal only.
    pub progress: ProgressBar,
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

    pub fn records(&self, selection: &Selection) -> Result<Vec<Stored>, Diagnostic> {
        let records = Stored::read_all(&self.store, &self.inputs.platform)?;
        selection.check(&self.inputs, records.iter().map(|it| &it.record.name).collect())?;
        Ok(records)
    }

    pub fn begin(&self, activity: &'static str, stacks: usize) {
        self.progress.reset();
        self.progress.set_length(stacks as u64);
        self.progress.set_message(activity);
    }
}
