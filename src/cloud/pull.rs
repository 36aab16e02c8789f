//! On a host: reads its credentials from the store, and checks them.

use std::fs::OpenOptions;
use std::io::Read;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

use indicatif::ProgressBar;
use jiff::Timestamp;
use nix::fcntl::OFlag;
use serde::Deserialize;
use serde_json::Value;

use super::api::client::Client;
use super::credential::{self, Credential, Purpose};
use super::input::names::is_https;
use super::input::source::unreadable;
use super::store::access::{ENROLMENT_FORMAT, Enrolment};
use super::{clock, expiry};
use crate::diagnostic::Diagnostic;
use crate::secret::Secret;

const MAX_WAIT: Duration = Duration::from_secs(10);
const MAX_ENROLMENT_BYTES: u64 = 64 << 10;

/// A key of the secret file, the field of a document that fills it, and what that must be.
type Setting = (&'static str, &'static str, fn(&str) -> bool);

const TELEMETRY: &[Setting] = &[
    ("GC_API_TOKEN", "token", is_token),
    ("GC_PROM_REMOTE_WRITE_URL", "prom_url", is_https),
    ("GC_PROM_USERNAME", "prom_username", is_id),
    ("GC_LOKI_URL", "loki_url", is_https),
    ("GC_LOKI_USERNAME", "loki_username", is_id),
    ("GC_OTLP_ENDPOINT", "otlp_endpoint", is_https),
    ("GC_OTLP_USERNAME", "otlp_username", is_id),
];
const FLEET: &[Setting] = &[("GC_FLEET_TOKEN", "token", is_token)];

/// The keys of the secret file and their values, none of which needs quoting there.
pub fn fetch(enrolment_file: &Path) -> Result<Vec<(&'static str, Secret)>, Diagnostic> {
    let enrolment = read_enrolment(enrolment_file)?;
    let (store, folder) = enrolment.open(&Client::new(MAX_WAIT, ProgressBar::hidden()))?;
    let (mut pairs, mut earliest) = (Vec::new(), Timestamp::MAX);
    for (purpose, settings) in [(Purpose::Telemetry, TELEMETRY), (Purpose::FleetRead, FLEET)] {
        let path = format!("{folder}{purpose}");
        let Some(document) = store.get(&path)?.data else {
            let message = format!("the store has no {}", store.show(&path));
            let help = "the store is not mounted, the enrolment was revoked, or the stack deleted";
            return Err(Diagnostic::error("enrolment-rejected", message).help(help));
        };
        let invalid = |what: String| {
            Diagnostic::error("credentials-invalid", format!("{} {what}", store.show(&path)))
                .help("run `alloy-host cloud apply` on the control side")
        };
        earliest = earliest.min(check(&document, &enrolment).map_err(invalid)?);
        for (key, field, is_valid) in settings {
            let value = document[field].as_str().filter(|value| is_plain(value) && is_valid(value));
            let value = value.ok_or_else(|| invalid(format!("has no valid `{field}`")))?;
            pairs.push((*key, Secret::new(value)));
        }
    }
    pairs.push((expiry::KEY, Secret::new(earliest.to_string())));
    Ok(pairs)
}

/// Gives its expiry.
fn check(document: &Value, enrolment: &Enrolment) -> Result<Timestamp, String> {
    if credential::is_newer(document) {
        return Err("was written by a newer alloy-host than this host's".into());
    }
    if document["stack_id"].as_str() != Some(&enrolment.stack_id.to_string()) {
        return Err(format!(
            "is not for stack {}, which this host is enrolled in",
            enrolment.stack_id
        ));
    }
    match Credential::from_document(document).map(|credential| credential.expires_at) {
        Some(time) if time > clock::now() => Ok(time),
        Some(time) => Err(format!("holds a token that expired at {time}")),
        None => Err("lacks a token, or its name or expiry".into()),
    }
}

fn read_enrolment(path: &Path) -> Result<Enrolment, Diagnostic> {
    let (shown, flags) = (path.display(), OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK);
    let refuse = |code, what: &str, help: String| {
        Err(Diagnostic::error(code, format!("the enrolment {shown} {what}")).help(help).file(path))
    };
    let install = format!("install the file from `cloud enroll`: `install -m 600 FILE {shown}`");
    let file = match OpenOptions::new().read(true).custom_flags(flags.bits()).open(path) {
        Err(_) if path.is_symlink() => return refuse("secret-symlink", "is a symlink", install),
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {
            return refuse("secret-missing", "does not exist", install);
        }
        opened => opened.map_err(|cause| unreadable(path, cause).help("run this as root"))?,
    };
    let metadata = file.metadata().map_err(|cause| unreadable(path, cause))?;
    if !metadata.is_file() {
        return refuse("secret-missing", "is not a regular file", install);
    }
    if (metadata.uid(), metadata.gid()) != (0, 0) {
        return refuse("secret-owner", "is not root's", format!("run `chown root:root {shown}`"));
    }
    if metadata.mode() & 0o7777 != 0o600 {
        let help = format!("run `chmod 600 {shown}`; enroll the host anew if others could read it");
        return refuse(
            "secret-mode",
            &format!("has mode {:04o}, not 0600", metadata.mode() & 0o7777),
            help,
        );
    }
    let mut bytes = Vec::new();
    file.take(MAX_ENROLMENT_BYTES)
        .read_to_end(&mut bytes)
        .map_err(|cause| unreadable(path, cause))?;
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let json: Value = serde_json::from_slice(text).unwrap_or_default();
    if json["format"].as_u64() > Some(ENROLMENT_FORMAT.into()) {
        return refuse("secret-syntax", "is from a newer alloy-host", "upgrade this host's".into());
    }
    // Serde's own message could quote the secret.
    Enrolment::deserialize(json)
        .or_else(|_| refuse("secret-syntax", "is not one, or is cut short", install))
}

fn is_plain(value: &str) -> bool {
    value.len() <= 4096 && value.chars().all(|c| c.is_ascii_graphic() && !"\"'\\$`#".contains(c))
}

fn is_token(value: &str) -> bool {
    value.len() >= 8
}

fn is_id(value: &str) -> bool {
    !value.is_empty() && value.chars().all(|c| c.is_ascii_digit())
}
