//! Knows Grafana's and Vault's tokens by their shape.

const PREFIXES: [&str; 5] = ["glc_", "glsa_", "hvs.", "hvb.", "eyJ"];

fn is_token_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.+/=".contains(c)
}

fn tokens(text: &str) -> impl Iterator<Item = &str> {
    PREFIXES.iter().flat_map(move |prefix| text.match_indices(prefix)).filter_map(
        |(start, prefix)| {
            let (before, rest) = text.split_at_checked(start)?;
            let token = rest.split(|c| !is_token_character(c)).next()?;
            let starts_a_word = !before.ends_with(|c: char| c.is_ascii_alphanumeric());
            (starts_a_word && token.len() >= prefix.len() + 8).then_some(token)
        },
    )
}

pub fn holds_token(text: &str) -> bool {
    tokens(text).next().is_some()
}

/// For a server's or a stranger's text, before it is shown.
pub fn mask(text: &str) -> String {
    let mut masked = String::new();
    for word in text.split_inclusive(|c| !is_token_character(c)) {
        match holds_token(word) {
            true => masked.extend(["<redacted>", word.trim_start_matches(is_token_character)]),
            false => masked += word,
        }
    }
    masked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_masked_and_its_neighbours_stay() {
        assert_eq!(mask(r#"bad "12:glc_abcdefgh==", retry"#), r#"bad "12:<redacted>", retry"#);
        assert_eq!(mask("tokens start with glc_"), "tokens start with glc_");
    }
}
