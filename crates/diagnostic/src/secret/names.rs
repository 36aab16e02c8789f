//! Tells a secret by the name that it is given.

/// The last word of a name that holds a secret. It may be joined to the one before: `PGPASSWORD`.
pub const SECRET_WORDS: [&str; 10] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credential",
    "credentials",
    "authorization",
    "cookie",
    "mnemonic",
];

/// These count only as words of their own, since `compass` and `OLDPWD` name no secret.
pub const SHORT_SECRET_WORDS: [&str; 2] = ["pass", "pwd"];

/// The word before `key` in a name that holds a secret.
pub const KEY_KINDS: [&str; 15] = [
    "api",
    "secret",
    "private",
    "priv",
    "license",
    "hmac",
    "consumer",
    "auth",
    "ingest",
    "shared",
    "access",
    "account",
    "signing",
    "encryption",
    "master",
];

/// The word before `token` in a name that holds a place in a list, and no secret.
pub const CURSOR_KINDS: [&str; 5] = ["page", "next", "continuation", "pagination", "idempotency"];

/// Values that say whether there is a secret, and are none.
pub const NO_VALUES: [&str; 12] = [
    "true",
    "false",
    "null",
    "nil",
    "none",
    "yes",
    "no",
    "undefined",
    "missing",
    "expired",
    "invalid",
    "redacted",
];

/// What stands before `word`, if `name` ends with it in any case.
fn before<'a>(name: &'a str, word: &str) -> Option<&'a str> {
    let (front, last) = name.split_at_checked(name.len().checked_sub(word.len())?)?;
    last.eq_ignore_ascii_case(word).then_some(front)
}

/// Whether `name` ends with one of `kinds` and then `word`, as `api_key` and `apiKey` do.
fn is_of_kind(name: &str, kinds: &[&str], word: &str) -> bool {
    let Some(front) = before(name, word) else { return false };
    let front = front.strip_suffix(['_', '-', '.']).unwrap_or(front);
    kinds.iter().any(|kind| before(front, kind).is_some())
}

/// Whether an argument, a header or a variable of this name holds a secret.
pub fn names_secret(name: &str) -> bool {
    // Every name in a config is asked, and its last two letters rule out nearly all.
    let ending = name.as_bytes().last_chunk().map(|pair| pair.map(|byte| byte | 0x20));
    if !matches!(
        ending.as_ref(),
        Some(
            b"rd"
                | b"wd"
                | b"se"
                | b"et"
                | b"en"
                | b"al"
                | b"ls"
                | b"on"
                | b"ey"
                | b"ie"
                | b"ic"
                | b"ss"
        )
    ) {
        return false;
    }
    let stands_alone = |word| {
        before(name, word).is_some_and(|it| !it.ends_with(|c: char| c.is_ascii_alphabetic()))
    };
    let has_word = SECRET_WORDS.iter().any(|word| before(name, word).is_some());
    has_word && !is_of_kind(name, &CURSOR_KINDS, "token")
        || SHORT_SECRET_WORDS.into_iter().any(stands_alone)
        || is_of_kind(name, &KEY_KINDS, "key")
}

/// Wider than [`names_secret`], for masking: it takes misspellings, and what may hold a secret.
pub fn may_name_secret(name: &str) -> bool {
    const HOLDERS: [&str; 10] = [
        "key",
        "key_pem",
        "headers",
        "http_headers",
        "proxy_connect_header",
        "dsn",
        "mongodb_uri",
        "connection_string",
        "data_source_name",
        "data_source_names",
    ];
    if name.len() > 128 {
        return false;
    }
    let last = name.rsplit(['_', '-']).next().unwrap_or_default();
    let misspelt = |word: &str| {
        let slips = word.len() / 4;
        word.len().abs_diff(last.len()) <= slips
            && word.as_bytes().first() == last.as_bytes().first()
            && strsim::osa_distance(last, word) <= slips
    };
    names_secret(name)
        || HOLDERS.contains(&name)
        || last.eq_ignore_ascii_case("key") && !name.ends_with("routing_key")
        || ["password", "secret", "token", "credentials"].into_iter().any(misspelt)
}

/// Text that stands for a secret and is none: `${NAME}`, `$NAME`, `{{ name }}`, `<name>` or `%s`.
pub fn is_placeholder(text: &str) -> bool {
    let is_name = |name: &str| {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "_-. :".contains(c);
        !name.is_empty() && !name.contains(":-") && name.chars().all(allowed)
    };
    let upper = |name: &str| is_name(name) && !name.contains(char::is_lowercase);
    let between = |open, close| text.strip_prefix(open)?.strip_suffix(close);
    [("${", "}"), ("$(", ")"), ("<", ">")].iter().any(|(a, b)| between(*a, *b).is_some_and(is_name))
        || between("{{", "}}").is_some()
        || text.strip_prefix('$').is_some_and(upper)
        || matches!(text, "%s" | "%v")
}

/// Whether a value under a secret's name is not the secret: nothing, a switch, a placeholder, or
/// the path of the file that holds it.
pub fn stands_for_secret(value: &str) -> bool {
    let is_in_path = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
    // Base64 may start with a slash too.
    let is_path = value.starts_with('/')
        && value.chars().all(is_in_path)
        && !value.split('/').any(super::urls::looks_random);
    is_path
        || value.bytes().all(|byte| byte == b'*')
        || is_placeholder(value)
        || NO_VALUES.iter().any(|word| value.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_secret_word_is_known_in_any_case() {
        for word in SECRET_WORDS.into_iter().chain(SHORT_SECRET_WORDS) {
            assert!(names_secret(word) && names_secret(&format!("X-{}", word.to_uppercase())));
        }
        assert!(["api_key", "privateKey", "APIKEY", "PGPASSWORD"].into_iter().all(names_secret));
        let ordinary = ["sort_key", "compass", "tokens_used", "nextPageToken", "é"];
        assert!(!ordinary.into_iter().any(names_secret));
    }
}
