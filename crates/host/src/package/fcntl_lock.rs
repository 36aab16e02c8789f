//! The locks of dpkg and rpm.

use std::fs::{File, OpenOptions};
use std::time::Duration;

use anyhow::{Context, Result};
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;

use crate::{lock, process};

const WHOLE_FILE: libc::flock =
    libc::flock { l_type: libc::F_WRLCK as _, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 };

/// Takes `outer`, and waits until `inner` is free: the package manager of a killed run holds that.
pub fn take(what: &str, outer: &str, inner: &str, timeout: Duration) -> Result<File> {
    let open = |path: &str| {
        let file = OpenOptions::new().write(true).create(true).truncate(false).open(path);
        file.with_context(|| format!("can't open {path}"))
    };
    let (outer, inner) = (open(outer)?, open(inner)?);
    lock::wait(what, timeout, || match fcntl(&outer, FcntlArg::F_SETLK(&WHOLE_FILE)) {
        Ok(_) => holder(&inner),
        Err(_) => Ok(Some(holder(&outer)?.unwrap_or_else(|| "another process".into()))),
    })?;
    Ok(outer)
}

fn holder(file: &File) -> Result<Option<String>> {
    let mut asked = WHOLE_FILE;
    fcntl(file, FcntlArg::F_GETLK(&mut asked))?;
    Ok((asked.l_type != libc::F_UNLCK as libc::c_short).then(|| process::describe(asked.l_pid)))
}
