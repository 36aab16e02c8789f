//! Secret variables, and how they are written in an `EnvironmentFile`.

use std::collections::BTreeMap;

use alloy_host_diagnostic::secret::Secret;

use crate::{SIGNATURE, UNIT_MARKER};

/// Holds the secrets among the spec's variables. Only root can read it.
pub const PRIVATE_FILE: &str = "/etc/alloy-host.env";

/// The key of the secret file that holds the earliest expiry of its tokens, in RFC 3339.
pub const EXPIRY_KEY: &str = "GC_TOKEN_EXPIRES_AT";

pub type Variables = BTreeMap<String, Secret>;

/// The line from which systemd reads just this value, without its line break.
pub fn assignment(name: &str, value: &Secret) -> String {
    let mut line = format!("{name}=\"");
    for sign in value.expose().chars() {
        if matches!(sign, '\\' | '"' | '$' | '`') {
            line.push('\\');
        }
        line.push(sign);
    }
    line + "\""
}

/// The text of `PRIVATE_FILE`.
pub fn private_file(variables: &Variables) -> String {
    let lines = variables.iter().map(|(name, value)| assignment(name, value) + "\n");
    format!("{UNIT_MARKER}\n{SIGNATURE}\n{}", String::from_iter(lines))
}
