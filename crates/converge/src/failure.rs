//! Turns an error of the host into a diagnostic with the right code.

use std::io::ErrorKind;

use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::lock::Held;
use alloy_host_host::signals::Interrupted;

/// An error that knows its own code and fix.
#[derive(Debug)]
pub struct Failure(pub Diagnostic);

impl Failure {
    pub fn new(code: &'static str, message: &str, help: &str) -> Self {
        Self(Diagnostic::error(code, message).help(help))
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.0.message)
    }
}

impl std::error::Error for Failure {}

/// `code` and `help` serve where the error is of no known kind.
pub fn diagnose(error: &anyhow::Error, code: &'static str, help: &str) -> Diagnostic {
    if let Some(Failure(diagnostic)) = error.downcast_ref() {
        return diagnostic.clone();
    }
    let message = format!("{error:#}");
    // dpkg and useradd say it only in words.
    let is = |kind: ErrorKind, words: &str| {
        error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == kind)
            || message.contains(words)
    };
    let (code, help) = if error.is::<Interrupted>() {
        (code::INTERRUPTED, "run it again")
    } else if error.is::<Held>() {
        (code::LOCKED, "let that end, or raise `key:lock_timeout`")
    } else if is(ErrorKind::StorageFull, "No space left on device") {
        (code::DISK_FULL, "free some space, then run again")
    } else if is(ErrorKind::ReadOnlyFilesystem, "Read-only file system") {
        (code::DISK_READ_ONLY, "mount it read-write, then run again")
    } else {
        (code, help)
    };
    Diagnostic::error(code, message).help(help)
}

pub fn unreadable(error: anyhow::Error) -> Diagnostic {
    diagnose(&error, code::HOST_UNREADABLE, "fix that, then run again")
}

/// Files are reached through /proc, so without it every one would seem absent.
pub fn needs_proc() -> Result<(), Diagnostic> {
    let error = Diagnostic::error(code::UNSUPPORTED_HOST, "/proc is not mounted");
    let error = error.help("run `mount -t proc proc /proc` in the chroot");
    std::path::Path::new("/proc/self/fd").is_dir().then_some(()).ok_or(error)
}
