//! The packages of Red Hat and SUSE.

use std::fs::{self, File};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::{Manager, NAME, Package, Status, fcntl_lock, rpm_repack};
use crate::arch::Arch;
use crate::command::{HOUR, MINUTE, command, finish, run};
use crate::files::{self, Ownership, PinnedPath};

/// rpm keeps no record of a transaction that was cut off. While one runs, this lists its files.
const PENDING: &str = "/var/lib/alloy-host/rpm-pending";
/// We hold rpm's own lock, so the rpm that we run takes this one.
const INNER_LOCK: &str = "/run/alloy-host-rpm.lock";
const FIELDS: &str = "%{NAME}\t%{VERSION}-%{RELEASE}\t%{ARCH}\t%{LONGSIZE}\n";

pub struct Rpm;

impl Manager for Rpm {
    fn name(&self) -> &'static str {
        "rpm"
    }

    fn database(&self) -> &'static str {
        "/var/lib/rpm"
    }

    fn conffiles(&self) -> &'static [&'static str] {
        &["/etc/alloy/config.alloy", "/etc/sysconfig/alloy"]
    }

    fn spare_suffixes(&self) -> &'static [&'static str] {
        &[".rpmnew", ".rpmorig", ".rpmsave"]
    }

    fn format(&self) -> &'static str {
        "rpm"
    }

    /// Newer systems keep a link here, to where the database has moved.
    fn is_in_use(&self) -> bool {
        !files::names(self.database()).is_empty()
    }

    fn architecture(&self) -> Result<String> {
        Ok(debian_arch(&expand("%{_arch}")?))
    }

    fn installed(&self) -> Result<Option<Package>> {
        let listed = query(None, FIELDS)?;
        let mut packages = listed.lines().filter_map(package);
        let first = packages.next();
        // An upgrade that was cut off leaves both versions in the database.
        if packages.next().is_some() || files::metadata(PENDING)?.is_some() {
            return Ok(Some(Package { status: Status::Broken, ..first.unwrap_or_default() }));
        }
        Ok(first)
    }

    fn stock_conffiles(&self) -> Result<Vec<String>> {
        let stock = listed_files(None)?.into_iter().filter(|it| it.is_config() && it.is_stock());
        Ok(stock.map(|file| file.path).collect())
    }

    fn inspect(&self, file: &File) -> Result<Package> {
        let fields = query(Some(file), FIELDS).context("rpm can't read it")?;
        Ok(package(fields.trim_end()).unwrap_or_default())
    }

    fn lock(&self, timeout: Duration) -> Result<File> {
        fcntl_lock::take("rpm's lock", &expand("%{_rpmlock_path}")?, INNER_LOCK, timeout)
    }

    fn install(&self, file: &str) -> Result<()> {
        let brought = listed_files(Some(&File::open(file)?))?;
        begin(&brought)?;
        // The digest was already checked, and a host need not have Grafana's signing key.
        change(["--upgrade", "--oldpackage", "--replacepkgs", "--nosignature", file])?;
        Ok(PinnedPath::open(PENDING)?.remove()?)
    }

    /// rpm has no state between installed and purged.
    fn remove(&self, _purge: bool) -> Result<()> {
        let owned = listed_files(None)?;
        let paths = begin(&owned)?;
        // Remove these first, since rpm would keep an edited config under another name.
        paths.iter().try_for_each(|path| files::unlink(path.as_ref()))?;
        if !query(None, FIELDS)?.is_empty() {
            change(["--erase", "--allmatches", NAME])?;
        }
        Ok(PinnedPath::open(PENDING)?.remove()?)
    }

    fn repack(&self, output: &str, _original: &dyn Fn(&str) -> Option<String>) -> Result<()> {
        rpm_repack::repack(output).context("can't save the installed package")
    }
}

/// A file, as the package describes it.
pub(super) struct Listed {
    pub path: String,
    pub mode: u16,
    pub flags: u32,
    pub user: String,
    pub group: String,
    pub digest: String,
}

impl Listed {
    pub fn is_config(&self) -> bool {
        self.flags & 1 != 0
    }

    pub fn is_stock(&self) -> bool {
        let file = PinnedPath::open(&self.path).and_then(|pinned| pinned.open_file());
        file.and_then(|file| files::sha256_of(&file)).is_ok_and(|digest| digest == self.digest)
    }

    fn is_directory(&self) -> bool {
        u32::from(self.mode) & nix::libc::S_IFMT == nix::libc::S_IFDIR
    }
}

/// Lists the files of a package file, or else of the installed package.
pub(super) fn listed_files(file: Option<&File>) -> Result<Vec<Listed>> {
    let format = "[%{FILEMODES}\t%{FILEFLAGS}\t%{FILEUSERNAME}\t%{FILEGROUPNAME}\t\
                  %{FILEDIGESTS}\t%{FILENAMES}\n]";
    let parse = |line: &str| {
        let mut fields = line.splitn(6, '\t').map(str::to_owned);
        Some(Listed {
            mode: fields.next()?.parse().ok()?,
            flags: fields.next()?.parse().ok()?,
            user: fields.next()?,
            group: fields.next()?,
            digest: fields.next()?,
            path: fields.next()?,
        })
    };
    query(file, format)?.lines().map(|line| parse(line).context("rpm's list is garbled")).collect()
}

/// Queries a package file, or else the installed package. The result is empty if there is none.
pub(super) fn query(file: Option<&File>, format: &str) -> Result<String> {
    let mut rpm = command("rpm", ["--query", "--nosignature", "--queryformat", format]);
    if let Some(file) = file {
        rpm.args(["--nomanifest", "--package", "/dev/stdin"]);
        return run(rpm.stdin(File::open(files::path_of(file))?), MINUTE);
    }
    // It exits 1 for an absent package and for a damaged database, and complains only of that.
    let answer = finish(rpm.arg(NAME), MINUTE)?;
    match (answer.status.success(), answer.stderr.trim()) {
        (true, _) => Ok(answer.stdout),
        (false, "") => Ok(String::new()),
        (false, complaint) => bail!("rpm failed: {complaint}"),
    }
}

fn expand(name: &str) -> Result<String> {
    Ok(run(&mut command("rpm", ["--eval", name]), MINUTE)?.trim().to_owned())
}

fn package(line: &str) -> Option<Package> {
    let mut fields = line.split('\t').map(str::to_owned);
    Some(Package {
        name: fields.next()?,
        version: fields.next()?,
        arch: debian_arch(&fields.next()?),
        size: fields.next()?.parse().ok()?,
        status: Status::Installed,
    })
}

fn debian_arch(arch: &str) -> String {
    let arch = match Arch::from_machine(arch) {
        Some(known) => known.as_str(),
        None if arch == "noarch" => "all",
        None => arch,
    };
    arch.to_owned()
}

/// Records these files with those of a transaction that was cut off, and returns them all.
fn begin(listed: &[Listed]) -> Result<Vec<String>> {
    let earlier = files::text(PENDING).unwrap_or_default();
    earlier.lines().try_for_each(remove_temporary_copies)?;
    let mut paths: Vec<_> = earlier.lines().map(str::to_owned).collect();
    paths.extend(listed.iter().filter(|file| !file.is_directory()).map(|file| file.path.clone()));
    PinnedPath::open(PENDING)?.write(paths.join("\n").as_bytes(), Ownership::PRIVATE)?;
    Ok(paths)
}

/// rpm unpacks a file as `NAME;TRANSACTION`, and renames it.
fn remove_temporary_copies(path: &str) -> Result<()> {
    let (directory, name) = path.rsplit_once('/').unwrap_or_default();
    for found in files::names(directory) {
        let id = found.strip_prefix(name).and_then(|rest| rest.strip_prefix(';'));
        if id.is_some_and(|id| id.len() == 8 && id.bytes().all(|byte| byte.is_ascii_hexdigit())) {
            fs::remove_file(format!("{directory}/{found}"))?;
        }
    }
    Ok(())
}

/// Runs rpm without the package's scripts. They only create what a run creates itself, and start and
/// stop Alloy.
fn change<const N: usize>(arguments: [&str; N]) -> Result<()> {
    let mut rpm = command("rpm", ["--noscripts", "--define"]);
    run(rpm.arg(format!("_rpmlock_path {INNER_LOCK}")).args(arguments), HOUR).map(drop)
}
