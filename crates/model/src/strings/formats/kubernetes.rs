//! Kubernetes's labels and selectors.

use super::{Verdict, is_made_of, unless};

fn is_name(text: &str, signs: &str) -> bool {
    let is_edge = |sign: char| sign.is_ascii_alphanumeric();
    text.starts_with(is_edge) && text.ends_with(is_edge) && is_made_of(text, signs)
}

pub fn kubernetes_key(text: &str) -> Verdict {
    let (domain, name) = text.split_once('/').unwrap_or(("a", text));
    let is_domain = domain.split('.').all(|part| is_name(part, "-"))
        && !domain.contains(|sign: char| sign.is_ascii_uppercase());
    unless(
        is_domain && name.len() <= 63 && is_name(name, "-_."),
        "is not the key of a Kubernetes label",
        "use up to 63 letters, digits, `-`, `_` and `.`, after a domain and `/` if it has one",
    )
}

pub fn kubernetes_value(text: &str) -> Verdict {
    unless(
        text.is_empty() || text.len() <= 63 && is_name(text, "-_."),
        "is not the value of a Kubernetes label",
        "use up to 63 letters, digits, `-`, `_` and `.`, with a letter or a digit at each end",
    )
}
