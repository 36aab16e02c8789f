//! Text that must never be shown.

use secrecy::{ExposeSecret, SecretString};

/// Has no `Display` and no `Serialize`, so it can't reach output by accident.
#[derive(Clone, Debug)]
pub struct Secret(SecretString);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into().into())
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.expose() == other.expose()
    }
}

const TOKEN_PREFIXES: [&str; 4] = ["glc_", "glsa_", "eyJ", "hvs."];

/// Where a Grafana token, a JWT or a Vault token starts.
fn find_token(text: &str) -> Option<usize> {
    TOKEN_PREFIXES.iter().filter_map(|prefix| text.find(prefix)).min()
}

pub fn has_token(text: &str) -> bool {
    find_token(text).is_some()
}

pub fn mask_tokens(text: &str) -> String {
    let is_token = |c: char| c.is_ascii_alphanumeric() || "_-+/=.".contains(c);
    let mut masked = String::with_capacity(text.len());
    for piece in text.split_inclusive(|c| !is_token(c)) {
        match find_token(piece) {
            Some(start) => {
                masked += &piece[..start];
                masked += "<redacted>";
                masked += piece[start..].trim_start_matches(is_token);
            }
            None => masked += piece,
        }
    }
    masked
}
