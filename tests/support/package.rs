//! Alloy's package, its stand-ins, and the ways in which a download goes wrong.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::Deserialize;

use super::{RELEASE_BASE, System, testhost};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    None,
    CrashAtStart,
    /// Seconds after it became ready.
    DiesAfter(f32),
    /// A component is `unhealthy`.
    Unhealthy,
    /// A component has `exited`.
    Exited,
    /// A component inside a module is `unhealthy`.
    UnhealthyModule,
    /// Its receivers bind 0.0.0.0, whatever the config says.
    BindsEverywhere,
    ValidateRejects,
    /// `validate` prints a warning and no error, and exits 1.
    ValidateWarns,
    PostinstFails,
}

impl Fault {
    fn name(self) -> String {
        let name = match self {
            Self::None => "none",
            Self::CrashAtStart => "crash-at-start",
            Self::DiesAfter(seconds) => return format!("dies-after-{seconds}"),
            Self::Unhealthy => "unhealthy",
            Self::Exited => "exited",
            Self::UnhealthyModule => "unhealthy-module",
            Self::BindsEverywhere => "binds-everywhere",
            Self::ValidateRejects => "validate-rejects",
            Self::ValidateWarns => "validate-warns",
            Self::PostinstFails => "postinst-fails",
        };
        name.to_owned()
    }
}

/// A built package. Every host can read it and its binary, at the `_on_host` paths.
#[derive(Clone, Debug, Deserialize)]
pub struct Package {
    pub version: String,
    pub deb: PathBuf,
    pub deb_on_host: String,
    pub sha256: String,
    pub binary: PathBuf,
    pub binary_on_host: String,
    pub binary_sha256: String,
    #[serde(skip)]
    options: Vec<String>,
    #[serde(skip)]
    rpm: OnceLock<Rpm>,
}

/// The files of a [`Package`], as an .rpm.
#[derive(Clone, Debug, Deserialize)]
pub struct Rpm {
    pub rpm: PathBuf,
    pub rpm_on_host: String,
    pub sha256: String,
}

impl Package {
    /// The real Alloy. Its /usr/bin/alloy is a link to the cached binary, so it installs quickly.
    pub fn pinned() -> &'static Self {
        static PINNED: OnceLock<Package> = OnceLock::new();
        PINNED.get_or_init(|| Self::build(&[]))
    }

    /// The real Alloy's package as `scripts/alloy` gives it, with 350 MB to unpack.
    pub fn whole() -> &'static Self {
        static WHOLE: OnceLock<Package> = OnceLock::new();
        WHOLE.get_or_init(|| Self::build(&["--whole"]))
    }

    /// The real Alloy of an earlier minor version, whole. The first call on a machine builds it.
    pub fn previous() -> Self {
        Self::build(&["--previous"])
    }

    /// A stand-in.
    pub fn new(version: &str, fault: Fault) -> Self {
        Self::build(&["--version", version, "--fault", &fault.name()])
    }

    /// A healthy stand-in whose binary is so many megabytes larger.
    pub fn padded(version: &str, megabytes: u32) -> Self {
        Self::build(&["--version", version, "--padding-mb", &megabytes.to_string()])
    }

    /// The lines of a TOML spec that ask for this package from the release server.
    pub fn spec(&self) -> String {
        let (version, (_, sha256)) = (&self.version, self.release());
        format!(
            "version = '{version}'\nrelease_base = '{RELEASE_BASE}'\n\
             sha256 = {{ amd64 = '{sha256}', arm64 = '{sha256}' }}\n"
        )
    }

    pub fn rpm(&self) -> &Rpm {
        self.rpm.get_or_init(|| {
            let mut words = vec!["package", "--format=rpm"];
            words.extend(self.options.iter().map(String::as_str));
            serde_json::from_value(testhost(&words)).unwrap()
        })
    }

    /// The file that the current [`System`] installs, and its digest.
    pub fn release(&self) -> (&Path, &str) {
        match System::current() {
            System::Rpm | System::RpmServices => (&self.rpm().rpm, &self.rpm().sha256),
            System::Debian12 | System::Debian13 | System::Services => (&self.deb, &self.sha256),
        }
    }

    fn build(options: &[&str]) -> Self {
        let built = serde_json::from_value(testhost(&[&["package"], options].concat())).unwrap();
        Self { options: options.iter().map(|&word| word.to_owned()).collect(), ..built }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Download {
    Whole,
    /// A 302 first, as GitHub answers.
    Redirected,
    /// Half of it, and then the connection closes.
    Cut,
    /// Half of it, and then silence.
    Stalled,
    /// Zeros without end, and no length.
    Endless,
    /// 503 so many times, and then the whole.
    Unavailable(u32),
}

impl Download {
    pub(super) fn mode(self) -> String {
        match self {
            Self::Whole => String::new(),
            Self::Redirected => "redirect".into(),
            Self::Cut => "cut".into(),
            Self::Stalled => "stall".into(),
            Self::Endless => "endless".into(),
            Self::Unavailable(times) => format!("unavailable {times}"),
        }
    }
}
