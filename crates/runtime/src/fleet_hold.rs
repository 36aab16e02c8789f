//! Lets Alloy run its local pipelines while Fleet Management is out of reach.
//!
//! Alloy exits if it can't register as it starts. So after such an exit, the hold file gets Fleet's
//! URL, which the config then trims off its own. Once Alloy listens, the file is given other texts.
//! Each of them has Alloy try to register, and a failure no longer ends it.

use std::fs::{self, File};
use std::io;
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The unit names the hold file in this variable, for the config and for the hooks.
pub const VARIABLE: &str = "FLEET_HOLD_FILE";
/// Alloy listens a moment before its first load has ended.
const LOAD_TIME: Duration = Duration::from_secs(2);

/// The config reads the file, so it must exist. A hold that is in it stays.
pub fn create(file: &Path) -> io::Result<()> {
    File::options().create(true).append(true).open(file).map(drop)
}

pub fn is_held(file: &Path) -> io::Result<bool> {
    Ok(fs::metadata(file)?.len() > 0)
}

/// `exit_status` is systemd's: a number, or the name of a signal.
pub fn note_exit(file: &Path, exit_status: Option<&str>, url: &str) -> io::Result<()> {
    fs::write(file, if exit_status == Some("1") { url } else { "" })
}

/// Waits until Alloy listens, and then changes the file at each `interval`. It returns only an error.
pub fn release(file: &Path, admin: SocketAddr, interval: Duration) -> io::Result<()> {
    while TcpStream::connect(admin).is_err() {
        sleep(Duration::from_secs(1));
    }
    sleep(LOAD_TIME);
    loop {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        fs::write(file, format!("released at {}\n", now.as_secs()))?;
        sleep(interval);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_exit_with_1_holds_the_next_start() {
        let directory = tempfile::tempdir().unwrap();
        let file = directory.path().join("hold");
        create(&file).unwrap();
        assert!(!is_held(&file).unwrap());

        for (status, expected) in [
            (Some("1"), "https://fleet.test"),
            (Some("0"), ""),
            (Some("1"), "https://fleet.test"),
            (Some("KILL"), ""),
            (None, ""),
        ] {
            note_exit(&file, status, "https://fleet.test").unwrap();
            create(&file).unwrap();
            assert_eq!(fs::read_to_string(&file).unwrap(), expected, "{status:?}");
            assert_eq!(is_held(&file).unwrap(), !expected.is_empty());
        }
    }
}
