//! `config_tests`: the cases that a new config or a new Alloy must pass before it goes live.

use std::path::PathBuf;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_host::accounts;
use alloy_host_preset::Rendered;
use alloy_host_preset::spec::Checked;
use alloy_host_trial::suite::{self, Tester};
use alloy_host_trial::{Account, Runner, code};

fn files(checked: &Checked) -> Result<Vec<PathBuf>, Diagnostic> {
    let paths = Vec::from_iter(checked.spec.config_tests.iter().map(|path| PathBuf::from(&**path)));
    if paths.is_empty() { Ok(paths) } else { suite::find(&paths) }
}

/// What can be known without the Alloy that is to be installed.
pub fn gate(checked: &Checked) -> Vec<Diagnostic> {
    match files(checked) {
        Ok(files) => files.iter().filter_map(|file| suite::check(file).err()).collect(),
        Err(error) => vec![checked.layers.locate("config_tests", error)],
    }
}

/// Gives the first failure. Whatever a file names as its config, the new one is tested.
pub fn run(checked: &Checked, rendered: &Rendered) -> Result<(), Diagnostic> {
    let (spec, files) = (&checked.spec, files(checked)?);
    if files.is_empty() {
        return Ok(());
    }
    // It needs no privilege, so it gets none.
    let account = accounts::uid(&spec.user).and_then(|uid| Ok((uid, accounts::gid(&spec.group)?)));
    let (uid, gid) =
        account.map_err(|error| Diagnostic::error(code::ALLOY_FAILED, format!("{error:#}")))?;
    let runner = Runner {
        account: Some(Account { uid, gid, ..Account::default() }),
        ..Runner::new(spec.binary().into(), Runner::DEFAULT_TIMEOUT)
    };
    let errors = Tester::new(runner).run(&files, &|_| Ok(crate::to_try::to_try(rendered))).errors();
    match errors.as_slice() {
        [] => Ok(()),
        [only] => Err(only.clone()),
        [first, rest @ ..] => Err(first
            .clone()
            .help(format!("{} more failed; `alloy-host test` shows them", rest.len()))),
    }
}
