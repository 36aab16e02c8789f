//! What the commands that go online share.

use alloy_host_diagnostic::Diagnostic;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::api::client::Client;
use crate::api::fleet::Fleet;
use crate::input::Inputs;
use crate::options::{Options, Selection};
use crate::record::Stored;
use crate::store::Store;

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
