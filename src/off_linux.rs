//! Takes the place of `install` on macOS and Windows, where no spec is stored and none is applied.

use alloy_host_diagnostic::report::Report;
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_preset::OwnFiles;
use alloy_host_preset::spec::{Checked, Request};

pub use self::{refuse as apply, refuse as plan, refuse as pull_credentials};
use crate::config_source::{given_files, with_origins};

pub fn needs_linux() -> Diagnostic {
    Diagnostic::error(code::UNSUPPORTED_HOST, "this command needs Linux").help(
        "run it on a Linux host; `lint`, `fmt`, `graph`, `explain`, `render` and `lsp` work here",
    )
}

pub fn check(request: &Request) -> Result<Checked, Diagnostic> {
    request.check(None)
}

pub fn own_files(checked: &Checked, _as_applied: bool) -> Result<Option<OwnFiles>, Diagnostic> {
    Ok(given_files(&checked.spec)?.map(|files| with_origins(&checked.spec, files)))
}

pub fn refuse(_request: &Request) -> Result<Report, Diagnostic> {
    Err(needs_linux())
}

pub fn preflight(_request: &Request, _is_online: bool) -> Result<Report, Diagnostic> {
    Err(needs_linux())
}

pub fn plan_with_data(
    _request: &Request,
    _alloy: Option<&std::path::Path>,
) -> Result<Report, Diagnostic> {
    Err(needs_linux())
}

pub fn status() -> Result<Report, Diagnostic> {
    Err(needs_linux())
}
