//! The files that systemd hands to Alloy as it starts: secrets and certificates.

use alloy_host_desired::{CREDENTIALS, Credential};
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
    /// The running Alloy was given another content.
    pub is_stale: bool,
}

impl Credentials {
    /// `pid` is that of our Alloy.
    pub fn observe(wanted: &[Credential], pid: Option<i32>) -> Result<Self> {
        let see = |wanted: &Credential| {
            let Credential { name, path, is_private } = wanted;
            // A certificate is often a link.
            let real = std::fs::canonicalize(path).ok().filter(|_| !is_private);
            let real = real.as_deref().and_then(|it| it.to_str()).unwrap_or(path);
            let file = PrivateFile::read(real).with_context(|| format!("can't read {path}"))?;
            let given = pid.and_then(|pid| {
                let copy = format!("/proc/{pid}/root{CREDENTIALS}/{name}");
                files::read_limited(&alloy_host_fs::open_regular(copy.as_ref()).ok()?).ok()
            });
            let is_stale = file.bytes().zip(given).is_some_and(|(now, given)| now != given);
            Ok(Seen {
                wanted: wanted.clone(),
                file,
                parents: private_file::parents(path),
                is_stale,
            })
        };
        let files = wanted.iter().map(see).collect::<Result<Vec<_>>>()?;
        Ok(Self { systemd_version: files.first().and_then(|_| systemd::version()), files })
    }

    /// The path of one that has changed since Alloy started.
    pub fn stale(&self) -> Option<&str> {
        self.files.iter().find(|seen| seen.is_stale).map(|seen| &*seen.wanted.path)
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
