//! What one stand-in differs in from another: the last bytes of its file say.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::time::Duration;

const TRAILER_BYTES: i64 = 128;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    None,
    CrashAtStart,
    DiesAfter(Duration),
    /// The last component is `unhealthy`, which `/-/healthy` shows.
    Unhealthy,
    /// The last component has `exited`, which only the components API shows.
    Exited,
    /// The last component inside a module is `unhealthy`, which only that module's list shows.
    UnhealthyModule,
    BindsEverywhere,
    ValidateRejects,
    ValidateWarns,
}

#[derive(Clone)]
pub struct Build {
    pub version: String,
    pub fault: Fault,
}

impl Build {
    pub fn of_this_file() -> Self {
        Self::from_trailer().unwrap_or(Self { version: "0.0.0".into(), fault: Fault::None })
    }

    fn from_trailer() -> Option<Self> {
        let mut file = File::open("/proc/self/exe").ok()?;
        file.seek(SeekFrom::End(-TRAILER_BYTES)).ok()?;
        let mut trailer = String::new();
        file.read_to_string(&mut trailer).ok()?;
        let (version, fault) = trailer.trim().split_once(' ')?;
        let fault = match fault {
            "none" | "postinst-fails" => Fault::None,
            "crash-at-start" => Fault::CrashAtStart,
            "unhealthy" => Fault::Unhealthy,
            "exited" => Fault::Exited,
            "unhealthy-module" => Fault::UnhealthyModule,
            "binds-everywhere" => Fault::BindsEverywhere,
            "validate-rejects" => Fault::ValidateRejects,
            "validate-warns" => Fault::ValidateWarns,
            other => {
                let seconds = other.strip_prefix("dies-after-")?.parse().ok()?;
                Fault::DiesAfter(Duration::try_from_secs_f64(seconds).ok()?)
            }
        };
        Some(Self { version: version.into(), fault })
    }
}
