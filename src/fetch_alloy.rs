//! Gets the pinned Alloy for `try`, `test` and `init`. It installs nothing.

use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};

use alloy_host_diagnostic::report::{ChangeLine, Report};
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::arch::Arch;
use alloy_host_host::command::{self, MINUTE};
use alloy_host_host::package::{Dpkg, Manager};
use alloy_host_host::{download, files, signals};
use alloy_host_preset::spec::{Request, Spec};
use anyhow::{Context, Result, anyhow};

pub fn run(request: &Request) -> Result<Report, Diagnostic> {
    let checked = request.check(None)?;
    // A download needs none of the mandatory keys.
    let is_wrong = |found: &&Diagnostic| found.is_error() && found.code != code::MISSING_KEY;
    checked
        .diagnostics
        .iter()
        .find(is_wrong)
        .map_or_else(|| fetch(&checked.spec), |error| Err(error.clone()))
}

fn failed(spec: &Spec, error: &anyhow::Error) -> Diagnostic {
    Diagnostic::error(code::DOWNLOAD_FAILED, format!("can't fetch Alloy {}: {error:#}", spec.version))
        .help("`--set release_base=URL` names a mirror; or install Alloy in another way, and put it on PATH")
}

fn fetch(spec: &Spec) -> Result<Report, Diagnostic> {
    let target = alloy_host_trial::cached_alloy(&spec.version)
        .ok_or_else(|| failed(spec, &anyhow!("you have no home directory")))?;
    let name = target.display().to_string();
    let report = Report::default().detail("binary", &name);
    if target.is_file() {
        return Ok(report.text(format!("{name} is there already\n")));
    }
    store(spec, &target)?;
    Ok(Report {
        changed: true,
        changes: vec![ChangeLine { action: "write", target: name, diff: None }],
        ..report
    })
}

/// An Alloy that is deleted when this is dropped.
pub struct Temporary(tempfile::TempDir);

impl Temporary {
    pub fn binary(&self) -> PathBuf {
        self.0.path().join("alloy")
    }
}

pub fn temporary(spec: &Spec) -> Result<Temporary, Diagnostic> {
    // /tmp is often too small for Alloy, or may run no program.
    let directory = tempfile::tempdir_in("/var/lib").or_else(|_| tempfile::tempdir_in("/var/tmp"));
    let temporary = Temporary(directory.map_err(|error| failed(spec, &error.into()))?);
    store(spec, &temporary.binary()).map(|()| temporary)
}

fn store(spec: &Spec, target: &Path) -> Result<(), Diagnostic> {
    let failed = |error: anyhow::Error| failed(spec, &error);
    let arch = Arch::from_machine(ARCH).map_or(ARCH, |arch| arch.as_str());
    let (version, kind) = (&spec.version, format!("{arch}.deb"));
    let pinned = spec.sha256.of_version(version).remove(&kind);
    let pinned = pinned.ok_or_else(|| failed(anyhow!("`sha256` has no digest of its {kind}")))?;
    if !command::exists("dpkg-deb") {
        return Err(failed(anyhow!("`dpkg-deb` is needed to unpack it")));
    }
    let url = match &spec.deb_path {
        Some(path) => format!("file://{path}"),
        None => format!("{}/v{version}/{}", spec.release_base, Dpkg.asset(version, arch)),
    };
    let scratch = scratch_beside(target).map_err(failed)?;
    let package = scratch.path().join("alloy.deb");
    let digest = copy(spec, &url, &package).with_context(|| url.clone()).map_err(failed)?;
    if digest != pinned {
        let message = format!("{url} has sha256 {digest}, but `sha256` pins {pinned}");
        return Err(Diagnostic::error(code::DIGEST_MISMATCH, message).help("don't trust the file"));
    }
    unpack(&package, scratch.path(), target).map_err(failed)
}

fn scratch_beside(target: &Path) -> Result<tempfile::TempDir> {
    // So that Ctrl-C ends the download, and the directory goes.
    signals::catch()?;
    let cache = target.with_file_name("");
    fs::create_dir_all(&cache)
        .and_then(|()| tempfile::tempdir_in(&cache))
        .with_context(|| cache.display().to_string())
}

/// Returns the digest.
fn copy(spec: &Spec, url: &str, package: &Path) -> Result<String> {
    let mut file = fs::File::create(package)?;
    match url.strip_prefix("file://") {
        Some(path) => {
            Ok(files::copy_hashing(&mut alloy_host_fs::open_regular(Path::new(path))?, &mut file)?)
        }
        None => download::download(url, &file, spec.download_timeout.length, u64::MAX),
    }
}

fn unpack(package: &Path, scratch: &Path, target: &Path) -> Result<()> {
    command::run(
        command::command("dpkg-deb", ["--extract"]).arg(package).arg(scratch.join("root")),
        MINUTE * 5,
    )?;
    fs::rename(scratch.join("root/usr/bin/alloy"), target)
        .context("the package holds no /usr/bin/alloy")
}
