//! Debian's packages.

use std::fs::{File, OpenOptions};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;

use super::{Manager, NAME, Package, Status, dpkg_repack};
use crate::command::{HOUR, MINUTE, command, finish, run};
use crate::{files, lock, process};

pub struct Dpkg;

impl Manager for Dpkg {
    fn name(&self) -> &'static str {
        "dpkg"
    }

    fn database(&self) -> &'static str {
        "/var/lib/dpkg"
    }

    fn conffiles(&self) -> &'static [&'static str] {
        &["/etc/alloy/config.alloy", "/etc/default/alloy"]
    }

    fn spare_suffixes(&self) -> &'static [&'static str] {
        &[".dpkg-dist"]
    }

    fn asset(&self, version: &str, arch: &str) -> String {
        format!("{NAME}-{version}-1.{arch}.deb")
    }

    fn architecture(&self) -> Result<String> {
        Ok(run(&mut command("dpkg", ["--print-architecture"]), MINUTE)?.trim().to_owned())
    }

    fn installed(&self) -> Result<Option<Package>> {
        Ok(status()?.as_deref().and_then(package))
    }

    fn stock_conffiles(&self) -> Result<Vec<String>> {
        // dpkg records MD5. Its own `--verify` would read the whole binary too.
        let is_stock = |(path, stock): &(&str, &str)| {
            run(&mut command("md5sum", ["--", path]), MINUTE)
                .is_ok_and(|sum| sum.starts_with(stock))
        };
        let control = status()?.unwrap_or_default();
        let stock = dpkg_repack::conffiles(&control).filter(is_stock);
        Ok(stock.map(|(path, _)| path.to_owned()).collect())
    }

    fn inspect(&self, file: &File) -> Result<Package> {
        let mut fields = command("dpkg-deb", ["--field", "/dev/stdin"]);
        let control = run(fields.stdin(File::open(files::path_of(file))?), MINUTE)?;
        Ok(package(&control).unwrap_or_default())
    }

    /// The front-end lock, held as apt holds it, so that nothing comes between our calls.
    fn lock(&self, timeout: Duration) -> Result<File> {
        let open = |path: &str| {
            let file = OpenOptions::new().write(true).create(true).truncate(false).open(path);
            file.with_context(|| format!("can't open {path}"))
        };
        let (front, database) = (open("/var/lib/dpkg/lock-frontend")?, open("/var/lib/dpkg/lock")?);
        lock::wait("dpkg's lock", timeout, || {
            match fcntl(&front, FcntlArg::F_SETLK(&WHOLE_FILE)) {
                // The dpkg of a killed run holds this one alone.
                Ok(_) => holder(&database),
                Err(_) => Ok(Some(holder(&front)?.unwrap_or_else(|| "another process".into()))),
            }
        })?;
        Ok(front)
    }

    fn install(&self, file: &str) -> Result<()> {
        dpkg(["--force-confold", "--install", file])
    }

    fn remove(&self, purge: bool) -> Result<()> {
        dpkg(["--force-remove-reinstreq", if purge { "--purge" } else { "--remove" }, NAME])
    }

    fn repack(&self, output: &str, original: &dyn Fn(&str) -> Option<String>) -> Result<()> {
        dpkg_repack::repack(&status()?.context("the package is not installed")?, output, original)
    }
}

/// The fields of the installed package.
fn status() -> Result<Option<String>> {
    let query = finish(&mut command("dpkg-query", ["--status", NAME]), MINUTE)?;
    match query.status.code() {
        Some(0) => Ok(Some(query.stdout)),
        Some(1) => Ok(None),
        _ => bail!("dpkg-query failed: {}", query.stderr.trim()),
    }
}

fn package(control: &str) -> Option<Package> {
    let field = |name: &str| {
        let value = control.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        value.unwrap_or_default().trim().to_owned()
    };
    Some(Package {
        name: field("Package"),
        version: field("Version"),
        arch: field("Architecture"),
        size: field("Installed-Size").parse::<u64>().unwrap_or(0).saturating_mul(1024),
        status: match field("Status").rsplit(' ').next()? {
            "not-installed" => return None,
            "" | "installed" | "triggers-pending" | "triggers-awaited" => Status::Installed,
            "config-files" => Status::Residue,
            _ => Status::Broken,
        },
    })
}

const WHOLE_FILE: libc::flock =
    libc::flock { l_type: libc::F_WRLCK as _, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 };

fn holder(file: &File) -> Result<Option<String>> {
    let mut asked = WHOLE_FILE;
    fcntl(file, FcntlArg::F_GETLK(&mut asked))?;
    Ok((asked.l_type != libc::F_UNLCK as libc::c_short).then(|| process::describe(asked.l_pid)))
}

/// `SYSTEMD_OFFLINE` has systemctl ignore the scripts' `restart` and `stop`.
fn dpkg(args: [&str; 3]) -> Result<()> {
    let mut dpkg = command("dpkg", args);
    dpkg.env("DEBIAN_FRONTEND", "noninteractive").env("DPKG_FRONTEND_LOCKED", "1");
    run(dpkg.env("SYSTEMD_OFFLINE", "1"), HOUR).map(drop)
}
