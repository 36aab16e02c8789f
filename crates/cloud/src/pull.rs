//! On a host: reads its credentials from the store, and checks them.

use std::time::Duration;

use alloy_host_desired::variables::EXPIRY_KEY;
use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::secret::Secret;
use alloy_host_host::files::Ownership;
use alloy_host_host::private_file::PrivateFile;
use alloy_host_model::load::unreadable;
use indicatif::ProgressBar;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::api::client::Client;
use crate::clock;
use crate::code::Code;
use crate::credential::{self, Credential, Purpose};
use crate::input::names::is_https;
use crate::store::access::{ENROLMENT_FORMAT, Enrolment};

const MAX_WAIT: Duration = Duration::from_secs(10);

/// A key of the secret file, the field of a document that fills it, and what that must be.
type Setting = (&'static str, &'static str, fn(&str) -> bool);

const TELEMETRY: &[Setting] = &[
    ("GC_API_TOKEN", "token", is_token),
    // Fleet's own `self_monitoring_*` pipelines send with this one.
    ("GCLOUD_RW_API_KEY", "token", is_token),
    ("GC_PROM_REMOTE_WRITE_URL", "prom_url", is_https),
    ("GC_PROM_USERNAME", "prom_username", is_id),
    ("GC_LOKI_URL", "loki_url", is_https),
    ("GC_LOKI_USERNAME", "loki_username", is_id),
    ("GC_OTLP_ENDPOINT", "otlp_endpoint", is_https),
    ("GC_OTLP_USERNAME", "otlp_username", is_id),
];
const FLEET: &[Setting] = &[("GC_FLEET_TOKEN", "token", is_token)];

/// The keys of the secret file and their values, none of which needs quoting there.
pub fn fetch(enrolment_file: &str) -> Result<Vec<(&'static str, Secret)>, Diagnostic> {
    let enrolment = read_enrolment(enrolment_file)?;
    let (store, folder) = enrolment.open(&Client::new(MAX_WAIT, ProgressBar::hidden()))?;
    let (mut pairs, mut earliest) = (Vec::new(), Timestamp::MAX);
    for (purpose, settings) in [(Purpose::Telemetry, TELEMETRY), (Purpose::FleetRead, FLEET)] {
        let path = format!("{folder}{purpose}");
        let Some(document) = store.get(&path)?.data else {
            let message = format!("the store has no {}", store.show(&path));
            let help = "the store is not mounted, the enrolment was revoked, or the stack deleted";
            return Err(Code::EnrolmentRejected.error(message).help(help));
        };
        let invalid = |what: String| {
            Code::CredentialsInvalid
                .error(format!("{} {what}", store.show(&path)))
                .help("run `alloy-host cloud apply` on the control side")
        };
        earliest = earliest.min(check(&document, &enrolment).map_err(invalid)?);
        for (key, field, is_valid) in settings {
            let value = document[field].as_str().filter(|value| is_plain(value) && is_valid(value));
            let value = value.ok_or_else(|| invalid(format!("has no valid `{field}`")))?;
            pairs.push((*key, Secret::new(value)));
        }
    }
    pairs.push((EXPIRY_KEY, Secret::new(earliest.to_string())));
    Ok(pairs)
}

/// Checks a document, and returns its expiry.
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

fn read_enrolment(path: &str) -> Result<Enrolment, Diagnostic> {
    let install = format!("install the file from `cloud enroll`: `install -m 600 FILE {path}`");
    let refusal = |code: Code, what: &str| {
        code.error(format!("the enrolment {path} {what}")).help(&install).file(path)
    };
    let bytes = match PrivateFile::read(path).map_err(|cause| unreadable(path.as_ref(), &cause))? {
        PrivateFile::Regular { ownership: Ownership::PRIVATE, bytes: Some(bytes) } => bytes,
        PrivateFile::Missing => return Err(refusal(Code::SecretMissing, "does not exist")),
        _ => return Err(refusal(Code::SecretMode, "is not a regular root:root 0600 file")),
    };
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let json: Value = serde_json::from_slice(text).unwrap_or_default();
    if json["format"].as_u64() > Some(ENROLMENT_FORMAT.into()) {
        let refusal = refusal(Code::SecretSyntax, "is from a newer alloy-host");
        return Err(refusal.help("upgrade this host's"));
    }
    // Serde's own message could quote the secret.
    Enrolment::deserialize(json)
        .map_err(|_| refusal(Code::SecretSyntax, "is not one, or is cut short"))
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
