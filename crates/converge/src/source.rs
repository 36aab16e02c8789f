//! Gets the package or the binary, and proves it, before the first change.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;

use super::change::{Change, Step, Thing};
use super::failure::diagnose;
use super::kept;
use crate::code;
use crate::diagnostic::{Diagnostic, Level};
use crate::host::dpkg::{self, PACKAGE};
use crate::host::machine::Arch;
use crate::host::{download, files, machine};
use crate::spec::Spec;
use crate::spec::value::InstallMethod;

/// A proven copy with no name yet, so a refusal or a kill leaves nothing of it.
pub struct Proven {
    pub sha256: String,
    pub file: File,
}

/// The digest of the program that these steps install.
pub fn needed<'a>(spec: &Spec, steps: &'a [Step]) -> Option<&'a str> {
    let program = match spec.install_method {
        InstallMethod::Manual => Thing::file(&spec.bin),
        InstallMethod::Release | InstallMethod::Deb => Thing::Package,
    };
    steps.iter().filter(|_| spec.enabled).find_map(|step| match step {
        Step::Change(Change { thing, from, to }) if *thing == program => {
            to.kept().filter(|_| *thing == Thing::Package || from.kept() != to.kept())
        }
        _ => None,
    })
}

/// Follows links, as the operator named it, but reads only a regular file.
pub fn open(path: &str) -> std::io::Result<File> {
    let file = File::options().read(true).custom_flags(nix::libc::O_NONBLOCK).open(path)?;
    if file.metadata()?.is_file() {
        Ok(file)
    } else {
        Err(std::io::Error::other("it is not a regular file"))
    }
}

enum Origin {
    Url(String),
    Local { key: &'static str, path: String },
}

fn origin(spec: &Spec, arch: Arch) -> Origin {
    let local =
        |key, path: Option<&str>| Origin::Local { key, path: path.unwrap_or_default().to_owned() };
    let (base, version, arch) = (&spec.release_base, &spec.version, arch.as_str());
    let url = format!("{base}/v{version}/alloy-{version}-1.{arch}.deb");
    match spec.install_method {
        InstallMethod::Release if url.starts_with("file://") => {
            local("release_base", url.strip_prefix("file://"))
        }
        InstallMethod::Release => Origin::Url(url),
        InstallMethod::Deb => local("deb_path", spec.deb_path.as_deref()),
        InstallMethod::Manual => local("manual_bin_src", spec.manual_bin_src.as_deref()),
    }
}

fn missing(key: &str, path: &str, error: &std::io::Error) -> Diagnostic {
    Diagnostic::error(
        code::SOURCE_MISSING,
        format!("`{key}` names {path}, which can't be read: {error}"),
    )
    .file(path)
    .help("copy the file to this host, or correct the path")
}

/// For `plan` and `preflight`: downloads and writes nothing.
pub fn check(spec: &Spec, arch: Arch, sha256: &str) -> Option<Diagnostic> {
    if kept::is_whole(sha256) {
        return None;
    }
    match origin(spec, arch) {
        Origin::Url(url) => {
            let message = format!("the digest of {url} is checked when `apply` downloads it");
            Some(Diagnostic::note(code::NOT_CHECKED, message))
        }
        Origin::Local { key, path } => {
            let read = open(&path).and_then(|mut file| {
                Ok((files::copy_hashing(&mut file, &mut std::io::sink())?, file))
            });
            match read {
                Ok((digest, file)) => prove(spec, arch, &path, &file, &digest, sha256).err(),
                // Pinned content may be uploaded just before `apply`, as the role does.
                Err(error) if !sha256.is_empty() => {
                    Some(Diagnostic { level: Level::Note, ..missing(key, &path, &error) })
                }
                Err(error) => Some(missing(key, &path, &error)),
            }
        }
    }
}

/// `None` if we have it already.
pub fn fetch(spec: &Spec, arch: Arch, sha256: &str) -> Result<Option<Proven>, Diagnostic> {
    if kept::is_whole(sha256) {
        return Ok(None);
    }
    let failed = |error: anyhow::Error, name: &str| {
        let help = "check `release_base`, `version` and the proxy variables, or use `install_method = \"deb\"`";
        diagnose(&error.context(format!("can't fetch {name}")), code::DOWNLOAD_FAILED, help)
    };
    let mut file =
        tempfile::tempfile_in("/var/lib").map_err(|error| failed(error.into(), "into /var/lib"))?;
    // Others need the disk too.
    let room = machine::disk("/var/lib").map_or(u64::MAX, |disk| disk.free - disk.free / 10);
    let (name, digest) = match origin(spec, arch) {
        Origin::Url(url) => {
            let digest = download::download(&url, &file, spec.download_timeout.length, room);
            (url, digest)
        }
        Origin::Local { key, path } => {
            let mut source = open(&path).map_err(|error| missing(key, &path, &error))?;
            (path, files::copy_hashing(&mut source, &mut file).map_err(Into::into))
        }
    };
    let digest = digest.map_err(|error| failed(error, &name))?;
    prove(spec, arch, &name, &file, &digest, sha256)?;
    Ok(Some(Proven { sha256: digest, file }))
}

fn prove(
    spec: &Spec,
    arch: Arch,
    name: &str,
    file: &File,
    digest: &str,
    pinned: &str,
) -> Result<(), Diagnostic> {
    let is_manual = spec.install_method == InstallMethod::Manual;
    if digest != pinned {
        let key = if is_manual { "manual_bin_sha256" } else { "sha256" };
        let message = format!("{name} has sha256 {digest}, but `{key}` pins {pinned}");
        let help = format!(
            "if you changed `version`, take `{key}` from the release's SHA256SUMS; else don't trust the file"
        );
        return Err(Diagnostic::error(code::DIGEST_MISMATCH, message).help(help));
    }
    let size = match is_manual {
        true => check_binary(arch, name, file)?,
        false => check_package(spec, arch, name, file)?,
    };
    super::gates::room(spec.binary(), size).map_or(Ok(()), Err)
}

/// Returns its size.
fn check_binary(arch: Arch, name: &str, file: &File) -> Result<u64, Diagnostic> {
    let mut header = [0; 20];
    let is_elf =
        File::open(files::path_of(file)).and_then(|mut file| file.read_exact(&mut header)).is_ok()
            && header.starts_with(b"\x7fELF");
    let machine = match arch {
        Arch::Amd64 => [62, 0],
        Arch::Arm64 => [183, 0],
    };
    if is_elf && !header.ends_with(&machine) {
        let message = format!("{name} is not built for {}", arch.as_str());
        return Err(Diagnostic::error(code::UNSUPPORTED_ARCH, message)
            .help("give the binary for this host"));
    }
    Ok(file.metadata().map_or(0, |found| found.len()))
}

/// Returns its installed size.
fn check_package(spec: &Spec, arch: Arch, name: &str, file: &File) -> Result<u64, Diagnostic> {
    let mismatch = |code, problem: String| {
        let help = format!(
            "pin the digest of alloy-{}-1.{}.deb, or correct `version`",
            spec.version,
            arch.as_str()
        );
        Diagnostic::error(code, format!("{name} {problem}")).help(help)
    };
    let control = dpkg::inspect(file).map_err(|error| {
        mismatch(code::VERSION_MISMATCH, format!("is not a package: {error:#}"))
    })?;
    let (package, version, built_for) =
        (control.field("Package"), control.field("Version"), control.field("Architecture"));
    if package != PACKAGE || !spec.version.is_package(version) {
        return Err(mismatch(
            code::VERSION_MISMATCH,
            format!("holds {package} {version}, but `version` is {}", spec.version),
        ));
    }
    if built_for != arch.as_str() && built_for != "all" {
        return Err(mismatch(code::UNSUPPORTED_ARCH, format!("is built for {built_for}")));
    }
    Ok(control.field("Installed-Size").parse::<u64>().unwrap_or(0).saturating_mul(1024))
}

pub fn pinned(spec: &Spec, arch: Arch) -> Option<&str> {
    match arch {
        Arch::Amd64 => spec.sha256.amd64.as_deref(),
        Arch::Arm64 => spec.sha256.arm64.as_deref(),
    }
}
