//! Debian's packages.

use std::fs::File;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::{Manager, NAME, Package, Status, dpkg_repack, fcntl_lock};
use crate::command::{HOUR, MINUTE, command, finish, run};
use crate::files;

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

    fn format(&self) -> &'static str {
        "deb"
    }

    fn is_in_use(&self) -> bool {
        std::fs::metadata("/var/lib/dpkg/status").is_ok_and(|status| status.len() > 0)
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
        fcntl_lock::take(
            "dpkg's lock",
            "/var/lib/dpkg/lock-frontend",
            "/var/lib/dpkg/lock",
            timeout,
        )
    }

    fn install(&self, file: &str) -> Result<()> {
        dpkg(["--force-confold", "--install", file])
    }

    fn remove(&self, purge: bool) -> Result<()> {
        dpkg(["--force-remove-reinstreq", if purge { "--purge" } else { "--remove" }, NAME])
    }

    /// dpkg records a package's files only once all are unpacked, so a purge would miss these.
    fn remove_leftovers(&self, file: &str) -> Result<()> {
        if self.installed()?.is_some_and(|package| package.status == Status::Installed) {
            return Ok(());
        }
        let listed = run(&mut command("dpkg-deb", ["--contents", file]), HOUR)?;
        for (_, entry) in listed.lines().filter_map(|line| line.split_once(" ./")) {
            let path = entry.split(" -> ").next().unwrap_or(entry).trim_end_matches('/');
            crate::tree::remove(&format!("/{path}.dpkg-new"), true)?;
        }
        Ok(())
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

/// `SYSTEMD_OFFLINE` has systemctl ignore the scripts' `restart` and `stop`.
fn dpkg(args: [&str; 3]) -> Result<()> {
    let mut dpkg = command("dpkg", args);
    dpkg.env("DEBIAN_FRONTEND", "noninteractive").env("DPKG_FRONTEND_LOCKED", "1");
    run(dpkg.env("SYSTEMD_OFFLINE", "1"), HOUR).map(drop)
}
