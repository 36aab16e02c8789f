//! Gets the package or the binary, and proves it, before the first change.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use alloy_host_desired::{Program, Source};
use alloy_host_diagnostic::{Diagnostic, Level, code};
use alloy_host_fs::open_regular;
use alloy_host_host::arch::Arch;
use alloy_host_host::package::{self, Manager};
use alloy_host_host::{download, files, machine};

use crate::change::{Change, Resource, Step};
use crate::failure::diagnose;
use crate::gates::{self, Case};
use crate::kept;

/// A proven copy with no name yet, so a refusal or a kill leaves nothing of it.
pub struct Proven {
    pub sha256: String,
    pub file: File,
}

/// A program that the plan installs, and that we have not kept.
pub struct Wanted<'a> {
    program: &'a Program,
    arch: Arch,
    /// `None` for a binary.
    manager: Option<&'static dyn Manager>,
    sha256: &'a str,
    timeout: Duration,
    /// Its URL or its path.
    name: String,
    /// The key that names it, if it is a path.
    key: Option<&'static str>,
}

impl<'a> Wanted<'a> {
    pub fn by(Case { desired, host, steps, .. }: Case<'a>) -> Option<Self> {
        let program = &desired.program;
        if !desired.enabled {
            return None;
        }
        let sha256 = steps.iter().find_map(|step| match step {
            Step::Change(Change { resource: Resource::Package, to, .. })
                if program.is_package() =>
            {
                to.kept()
            }
            Step::Change(Change { resource: Resource::File(path), from, to })
                if *path == program.binary =>
            {
                if from.kept() == to.kept() {
                    None
                } else {
                    to.kept()
                }
            }
            _ => None,
        })?;
        if kept::is_whole(sha256) {
            return None;
        }
        let arch = host.machine.arch()?;
        let manager = if program.is_package() { Some(host.machine.packages?) } else { None };
        let (name, key) = match &program.source {
            // A gate refuses this.
            Source::Package { format, .. } if *format != manager?.format() => return None,
            Source::Package { path, key, .. } => (path.clone(), Some(*key)),
            Source::Binary(path) => (path.clone(), Some("manual_bin_src")),
            Source::Release(base) => {
                let asset = manager?.asset(&program.version, arch.as_str());
                let url = format!("{base}/v{}/{asset}", program.version);
                match url.strip_prefix("file://") {
                    Some(path) => (path.to_owned(), Some("release_base")),
                    None => (url, None),
                }
            }
        };
        Some(Self { program, arch, manager, sha256, timeout: desired.timeouts.download, name, key })
    }

    fn missing(&self, key: &str, error: &std::io::Error) -> Diagnostic {
        let message = format!("`key:{key}` names {}, which can't be read: {error}", self.name);
        let error = Diagnostic::error(code::SOURCE_MISSING, message).file(&self.name);
        error.help("copy the file to this host, or correct the path")
    }

    /// For `plan` and `preflight`: downloads and writes nothing.
    pub fn check(&self) -> Option<Diagnostic> {
        let Some(key) = self.key else {
            let message =
                format!("the digest of {} is checked when `apply` downloads it", self.name);
            return Some(Diagnostic::note(code::NOT_CHECKED, message));
        };
        match open_regular(self.name.as_ref()).and_then(|it| Ok((files::sha256_of(&it)?, it))) {
            Ok((digest, file)) => self.prove(&file, &digest).err(),
            Err(error) if self.sha256.is_empty() => Some(self.missing(key, &error)),
            // Pinned content may be uploaded just before `apply`, as the role does.
            Err(error) => Some(Diagnostic { level: Level::Note, ..self.missing(key, &error) }),
        }
    }

    pub fn fetch(&self) -> Result<Proven, Diagnostic> {
        let failed = |error: anyhow::Error, name: &str| {
            let help = "check `key:release_base`, `key:version` and the proxy variables, or set `key:install_method` to `deb` or `rpm`";
            diagnose(&error.context(format!("can't fetch {name}")), code::DOWNLOAD_FAILED, help)
        };
        let file = tempfile::tempfile_in("/var/lib");
        let mut file = file.map_err(|error| failed(error.into(), "into /var/lib"))?;
        // Others need the disk too.
        let room = machine::disk("/var/lib").map_or(u64::MAX, |disk| disk.free - disk.free / 10);
        let digest = match self.key {
            None => download::download(&self.name, &file, self.timeout, room),
            Some(key) => {
                let source = open_regular(self.name.as_ref());
                let mut source = source.map_err(|error| self.missing(key, &error))?;
                files::copy_hashing(&mut source, &mut file).map_err(Into::into)
            }
        };
        let sha256 = digest.map_err(|error| failed(error, &self.name))?;
        self.prove(&file, &sha256).map(|()| Proven { sha256, file })
    }

    fn prove(&self, file: &File, digest: &str) -> Result<(), Diagnostic> {
        let Self { name, sha256, .. } = self;
        if digest != *sha256 {
            let key = if self.manager.is_some() { "sha256" } else { "manual_bin_sha256" };
            let message = format!("{name} has sha256 {digest}, but `key:{key}` pins {sha256}");
            let help = format!(
                "if you changed `key:version`, take `key:{key}` from the release's SHA256SUMS; else don't trust the file"
            );
            return Err(Diagnostic::error(code::DIGEST_MISMATCH, message).help(help));
        }
        let size = self
            .manager
            .map_or_else(|| self.binary_size(file), |it| self.package_size(it, file))?;
        machine::disk(&self.program.binary)
            .and_then(|disk| gates::room(&disk, size))
            .map_or(Ok(()), Err)
    }

    fn binary_size(&self, file: &File) -> Result<u64, Diagnostic> {
        let mut header = [0; 20];
        let is_elf = file.read_exact_at(&mut header, 0).is_ok() && header.starts_with(b"\x7fELF");
        let machine = match self.arch {
            Arch::Amd64 => [62, 0],
            Arch::Arm64 => [183, 0],
        };
        if is_elf && !header.ends_with(&machine) {
            let message = format!("{} is not built for {}", self.name, self.arch.as_str());
            let error = Diagnostic::error(code::UNSUPPORTED_ARCH, message);
            return Err(error.help("give the binary for this host"));
        }
        Ok(file.metadata().map_or(0, |found| found.len()))
    }

    fn package_size(&self, manager: &dyn Manager, file: &File) -> Result<u64, Diagnostic> {
        let (version, arch) = (&self.program.version, self.arch.as_str());
        let (code, problem) = match manager.inspect(file) {
            Err(error) => (code::VERSION_MISMATCH, format!("is not a package: {error:#}")),
            Ok(it) if it.name != package::NAME || !package::is_release(&it.version, version) => {
                let problem =
                    format!("holds {} {}, but `key:version` is {version}", it.name, it.version);
                (code::VERSION_MISMATCH, problem)
            }
            Ok(it) if it.arch != arch && it.arch != "all" => {
                (code::UNSUPPORTED_ARCH, format!("is built for {}", it.arch))
            }
            Ok(it) => return Ok(it.size),
        };
        let help =
            format!("pin the digest of {}, or correct `key:version`", manager.asset(version, arch));
        Err(Diagnostic::error(code, format!("{} {problem}", self.name)).help(help))
    }
}
