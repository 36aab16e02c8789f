//! Text that must never be shown.

use base64::Engine;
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

/// Where a Grafana token, a JWT or a Vault token starts. `surveyJob` and `hvs.example.com` hold none.
fn find_token(text: &str) -> Option<usize> {
    let starts = |prefix: &'static str| text.match_indices(prefix).map(|(start, _)| start);
    let length = |from: usize| {
        text[from..]
            .bytes()
            .take(24)
            .take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
            .count()
    };
    let begins_word = |start: usize| !text[..start].ends_with(|c: char| c.is_ascii_alphanumeric());
    let jwt = starts("eyJ").find(|start| begins_word(*start) || length(*start) == 24);
    let vault = starts("hvs.").find(|start| length(start + 4) >= 20);
    [text.find("glc_"), text.find("glsa_"), jwt, vault].into_iter().flatten().min()
}

/// The value of an `Authorization` header.
pub fn basic_auth(user: &str, password: &str) -> Secret {
    let pair = base64::engine::general_purpose::STANDARD.encode(format!("{user}:{password}"));
    Secret::new(format!("Basic {pair}"))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_are_masked_and_names_that_resemble_one_are_not() {
        assert_eq!(
            mask_tokens("a=glc_b+/= \"eyJc\" hvs.0123456789abcdefghijklmn"),
            "a=<redacted> \"<redacted>\" <redacted>"
        );
        assert!(!has_token("surveyJob on hvs.example.com"));
    }
}
