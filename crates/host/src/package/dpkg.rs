//! The `alloy` package.

use std::fs::{File, OpenOptions};
use std::time::Duration;

use anyhow::{Context, Result};
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;

use crate::command::{HOUR, MINUTE, command, finish, run};
use crate::{files, lock, process};

pub const PACKAGE: &str = "alloy";

/// The fields of a package, installed or in a file.
#[derive(Clone, Debug, Default)]
pub struct Control(pub String);

impl Control {
    pub fn field(&self, name: &str) -> &str {
        let value = self.0.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        value.unwrap_or_default().trim()
    }

    /// `installed`, `config-files`, `half-configured` and so on.
    pub fn status(&self) -> &str {
        self.field("Status").rsplit(' ').next().unwrap_or_default()
    }

    /// Each with the MD5 of its stock content.
    pub fn conffiles(&self) -> impl Iterator<Item = (&str, &str)> {
        let lines = self.0.lines().skip_while(|line| !line.starts_with("Conffiles:")).skip(1);
        lines.map_while(|line| line.strip_prefix(' ')).filter_map(|line| {
            let mut words = line.split(' ');
            words.next().zip(words.next())
        })
    }

    pub fn is_stock(&self, path: &str) -> bool {
        self.conffiles().filter(|(conffile, _)| *conffile == path).any(|(_, stock)| {
            run(&mut command("md5sum", ["--", path]), MINUTE)
                .is_ok_and(|sum| sum.starts_with(stock))
        })
    }
}

pub fn architecture() -> Option<String> {
    let printed = run(&mut command("dpkg", ["--print-architecture"]), MINUTE).ok()?;
    Some(printed.trim().to_owned())
}

/// Reads dpkg's database itself: `dpkg-query` would take most of a no-change run.
pub fn installed() -> Result<Option<Control>> {
    let is_pending = !files::names("/var/lib/dpkg/updates").is_empty();
    let database = if is_pending {
        finish(&mut command("dpkg-query", ["--status", PACKAGE]), MINUTE)?.stdout.into_bytes()
    } else {
        let read = files::if_present(std::fs::read("/var/lib/dpkg/status"));
        read.context("can't read /var/lib/dpkg/status")?.unwrap_or_default()
    };
    let header = format!("Package: {PACKAGE}\n");
    let mut starts = memchr::memmem::find_iter(&database, header.as_bytes());
    let start = starts.find(|start| *start == 0 || database[start - 1] == b'\n');
    let control = start.map(|start| {
        let rest = &database[start..];
        let end = memchr::memmem::find(rest, b"\n\n").unwrap_or(rest.len());
        Control(String::from_utf8_lossy(&rest[..end]).into_owned())
    });
    Ok(control.filter(|control| control.status() != "not-installed"))
}

pub fn inspect(deb: &File) -> Result<Control> {
    let mut field = command("dpkg-deb", ["--field", "/dev/stdin"]);
    run(field.stdin(File::open(files::path_of(deb))?), MINUTE).map(Control)
}

/// dpkg's front-end lock, held as apt holds it, so that nothing comes between our calls.
pub struct Dpkg {
    _lock: File,
}

fn whole_file() -> libc::flock {
    libc::flock { l_type: libc::F_WRLCK as _, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 }
}

fn open_lock(path: &str) -> Result<File> {
    let file = OpenOptions::new().write(true).create(true).truncate(false).open(path);
    file.with_context(|| format!("can't open {path}"))
}

fn holder(file: &File) -> Result<Option<String>> {
    let mut asked = whole_file();
    fcntl(file, FcntlArg::F_GETLK(&mut asked))?;
    Ok((asked.l_type != libc::F_UNLCK as libc::c_short).then(|| process::describe(asked.l_pid)))
}

impl Dpkg {
    pub fn lock(patience: Duration) -> Result<Self> {
        let front = open_lock("/var/lib/dpkg/lock-frontend")?;
        let database = open_lock("/var/lib/dpkg/lock")?;
        lock::wait("dpkg's lock", patience, || {
            match fcntl(&front, FcntlArg::F_SETLK(&whole_file())) {
                // The dpkg of a killed run holds this one alone.
                Ok(_) => holder(&database),
                Err(_) => Ok(Some(holder(&front)?.unwrap_or_else(|| "another process".into()))),
            }
        })?;
        Ok(Self { _lock: front })
    }

    pub fn install(&self, deb: &str) -> Result<()> {
        self.run(&["--force-confold", "--install", deb])
    }

    pub fn remove(&self, purge: bool) -> Result<()> {
        self.run(&["--force-remove-reinstreq", if purge { "--purge" } else { "--remove" }, PACKAGE])
    }

    /// `SYSTEMD_OFFLINE` has systemctl ignore the scripts' `restart` and `stop`.
    fn run(&self, args: &[&str]) -> Result<()> {
        let mut dpkg = command("dpkg", args.iter().copied());
        dpkg.env("DEBIAN_FRONTEND", "noninteractive").env("DPKG_FRONTEND_LOCKED", "1");
        run(dpkg.env("SYSTEMD_OFFLINE", "1"), HOUR).map(drop)
    }
}
