//! What a secret is, for output, for lint and for redaction: by its name, or by its shape.
//!
//! The baseline makes Alloy's patterns from the same tables.

pub mod assigned;
pub mod mask;
pub mod names;
pub mod shapes;
pub mod urls;

use std::ops::Range;

use base64::Engine;
use secrecy::{ExposeSecret, SecretString};

/// What stands in a secret's place.
pub const REDACTED: &str = "<redacted>";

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

/// Whether a variable is a secret, by its name or by what its value holds.
pub fn is_secret(name: &str, value: &str) -> bool {
    let is_real = |range: &Range<usize>| !names::is_placeholder(&value[range.clone()]);
    names::names_secret(name) && !names::stands_for_secret(value)
        || has_token(value)
        || shapes::embedded_secrets(value).iter().any(is_real)
        || !assigned::assigned_secrets(value).is_empty()
}

/// Any text as it may be shown. In doubt it masks.
pub fn mask(text: &str) -> String {
    let found = [shapes::embedded_secrets, assigned::assigned_secrets, urls::doubtful_parts]
        .map(|it| it(text));
    let (mut shown, mut done) = (String::with_capacity(text.len()), 0);
    for secret in joined(text, found.concat()) {
        shown.extend([&text[done..secret.start], REDACTED]);
        done = secret.end;
    }
    mask_tokens(&(shown + &text[done..]))
}

/// The places of secrets in order and apart, less those that hold nothing or a placeholder.
pub fn joined(text: &str, mut found: Vec<Range<usize>>) -> Vec<Range<usize>> {
    let is_real = |secret: &str| !secret.is_empty() && !names::is_placeholder(secret);
    found.retain(|range| text.get(range.clone()).is_some_and(is_real));
    found.sort_by_key(|range| range.start);
    found.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    found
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
    let grafana = ["glc_", "glsa_"].map(|it| starts(it).find(|start| length(start + it.len()) > 0));
    let jwt = starts("eyJ")
        .filter(|start| length(start + 3) > 0)
        .find(|start| begins_word(*start) || length(*start) == 24);
    let vault = starts("hvs.").find(|start| length(start + 4) >= 20);
    grafana.into_iter().chain([jwt, vault]).flatten().min()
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
                masked += REDACTED;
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

    const KEY: &str = "9aa3d95b3bc440fa88ea12eaa4456161";

    #[test]
    fn a_variable_is_a_secret_by_its_name_or_its_value() {
        let secrets = [
            ("DB_PASSWORD", "x"),
            ("PGPASSWORD", "/9j4AAQSkZJRgAB3a7Qx"),
            ("DATABASE_URL", "postgres://ops:PW@db"),
            ("DSN", "user:PW@tcp(db:3306)/shop"),
            ("DSN", "host=db password=PW"),
            ("HOOK", "https://hooks.slack.com/services/T0/B0/abc"),
            ("RPC", &format!("https://mainnet.example.io/v3/{KEY}")),
            ("ANY", "glc_abc"),
        ];
        for (name, value) in secrets {
            assert!(is_secret(name, value), "{name}={value}");
        }
        let ordinary = [
            ("DB_PASSWORD", ""),
            ("DB_PASSWORD_FILE", "/etc/db"),
            ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/alloy/gcp.json"),
            ("USE_TOKEN", "true"),
            ("PUSH", "https://example.com/v1/550e8400-e29b-41d4-a716-446655440000/push"),
            ("GOMEMLIMIT", "400MiB"),
            ("DATABASE_URL", "postgres://ops@db:5432/shop"),
            ("RULES", &format!("https://git.example.com/raw/{KEY}/rules.yaml")),
        ];
        for (name, value) in ordinary {
            assert!(!is_secret(name, value), "{name}={value}");
        }
    }

    #[test]
    fn free_text_loses_its_secrets_and_nothing_else() {
        let texts = [
            "Authorization: Bearer KEY",
            "login password=KEY user=ops",
            "password: KEY",
            r#"{"api_key":"KEY","try":2}"#,
            r#"{"body":"{\"privateKey\": \"KEY\"}"}"#,
            "run --token KEY --verbose",
            "user:KEY@tcp(db:3306)/shop",
            "GET https://example.com/any/KEY?page=2 failed",
            "https://example.com/?key=KEY&page=2",
            "https://KEY@git.example.com/ops",
            "https://ops:KEY@rpc.example.com/v1/KEY",
            "https://discord.com/api/webhooks/KEY",
        ];
        for text in texts {
            assert_eq!(mask(&text.replace("KEY", KEY)), text.replace("KEY", REDACTED));
        }
        let ordinary = [
            "tokens_used=42 token= next=1",
            "password authentication failed",
            "invalid token: signature is wrong",
            "password=${PASSWORD}",
            "https://example.com/v1.19.2/alloy-1.19.2-1.amd64.deb",
            "https://prometheus-prod-24-prod-eu-west-2.grafana.net/api/prom/push",
        ];
        for text in ordinary {
            assert_eq!(mask(text), text);
        }
    }

    #[test]
    fn tokens_are_masked_and_names_that_resemble_one_are_not() {
        assert_eq!(
            mask_tokens("a=glc_b+/= \"eyJc\" hvs.0123456789abcdefghijklmn"),
            "a=<redacted> \"<redacted>\" <redacted>"
        );
        assert!(!has_token("surveyJob on hvs.example.com"));
    }
}
