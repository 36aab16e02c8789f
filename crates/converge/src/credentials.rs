//! The files that systemd hands to Alloy or to the spool as it starts: secrets and certificates.

use alloy_host_desired::Credential;
use alloy_host_host::files::{self, Ownership};
use alloy_host_host::private_file::{self, PrivateFile};
use alloy_host_host::systemd;
use anyhow::{Context, Result};

/// An older one passes over `LoadCredential=`.
pub const LEAST_SYSTEMD: u32 = 247;

#[derive(Default)]
pub struct Credentials {
    pub files: Vec<Seen>,
    /// Asked only where there are any.
    pub systemd_version: Option<u32>,
}

pub struct Seen {
    pub wanted: Credential,
    pub file: PrivateFile,
    pub parents: Vec<(String, Ownership)>,
    /// The service that is given it.
    pub unit: &'static str,
    /// Its process was given another content.
    pub is_stale: bool,
}

impl Credentials {
    /// Each service comes with its process, and with the files that it is to have.
    pub fn observe(services: [(&'static str, Option<i32>, &[Credential]); 2]) -> Result<Self> {
        let see = |unit, pid: Option<i32>, wanted: &Credential| {
            let Credential { name, path, is_private } = wanted;
            // A certificate is often a link.
            let real = if *is_private { None } else { std::fs::canonicalize(path).ok() };
            let real = real.as_deref().and_then(|it| it.to_str()).unwrap_or(path);
            let file = PrivateFile::read(real).with_context(|| format!("can't read {path}"))?;
            let given = pid.and_then(|pid| {
                let copy = format!("/proc/{pid}/root/run/credentials/{unit}/{name}");
                files::read_limited(&alloy_host_fs::open_regular(copy.as_ref()).ok()?).ok()
            });
            let is_stale = file.bytes().zip(given).is_some_and(|(now, given)| now != given);
            Ok(Seen {
                wanted: wanted.clone(),
                file,
                parents: private_file::parents(path),
                unit,
                is_stale,
            })
        };
        let mut files = Vec::new();
        for (unit, pid, wanted) in services {
            files.extend(wanted.iter().map(|it| see(unit, pid, it)).collect::<Result<Vec<_>>>()?);
        }
        Ok(Self { systemd_version: files.first().and_then(|_| systemd::version()), files })
    }

    /// The path of one that has changed since the service started.
    pub fn stale(&self, unit: &str) -> Option<&str> {
        self.files
            .iter()
            .find(|seen| seen.is_stale && seen.unit == unit)
            .map(|seen| &*seen.wanted.path)
    }

    /// What no message may hold.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        let private = self.files.iter().filter(|seen| seen.wanted.is_private);
        private
            .filter_map(|seen| str::from_utf8(seen.file.bytes()?).ok())
            .flat_map(str::lines)
            .map(str::trim)
    }
}
