//! Tells secrets by their names and by their shapes.

use std::ops::Range;

/// The last word of a name that holds a secret.
const SECRET_WORDS: [&str; 12] = [
    "password",
    "passwd",
    "pwd",
    "passphrase",
    "secret",
    "token",
    "credentials",
    "authorization",
    "apikey",
    "apitoken",
    "cookie",
    "pass",
];

/// The word before `key` in a name that holds a secret.
const KEY_KINDS: [&str; 9] =
    ["api", "secret", "private", "license", "hmac", "consumer", "auth", "ingest", "shared"];

/// How well-known tokens start, and the least that follows.
const TOKEN_SHAPES: [(&str, usize); 11] = [
    ("glc_", 20),
    ("glsa_", 20),
    ("glpat-", 20),
    ("ghp_", 30),
    ("ghs_", 30),
    ("github_pat_", 30),
    ("xoxb-", 20),
    ("hvs.", 20),
    ("eyJ", 40),
    ("Bearer ", 6),
    ("Basic ", 12),
];

/// The bytes at which `embedded_secrets` looks closer: its signs, and the tokens' first letters.
static MAY_START: [bool; 256] = {
    let (mut table, mut index) = ([false; 256], 0);
    while index < TOKEN_SHAPES.len() {
        table[TOKEN_SHAPES[index].0.as_bytes()[0] as usize] = true;
        index += 1;
    }
    let mut signs = b"@?&;-".as_slice();
    while let [sign, rest @ ..] = signs {
        (table[*sign as usize], signs) = (true, rest);
    }
    table
};

/// The last two words of a name, lower-cased, last first.
fn last_words(name: &str) -> (String, String) {
    let mut words = name.rsplit(['_', '-', '.']).map(str::to_ascii_lowercase);
    (words.next().unwrap_or_default(), words.next().unwrap_or_default())
}

/// Whether an argument, a header or a variable of this name holds a secret.
pub fn names_secret(name: &str) -> bool {
    // Every name in a config is asked, and its last two letters rule out nearly all.
    let ending = name.as_bytes().last_chunk().map(|pair| pair.map(|byte| byte | 0x20));
    if !matches!(
        ending.as_ref(),
        Some(b"rd" | b"wd" | b"se" | b"et" | b"en" | b"ls" | b"on" | b"ey" | b"ie" | b"ss")
    ) {
        return false;
    }
    let ends = |word: &str| {
        let Some(start) = name.len().checked_sub(word.len()) else { return false };
        let (before, last) = name.as_bytes().split_at(start);
        last.eq_ignore_ascii_case(word.as_bytes())
            && (before.last().is_none_or(|byte| !byte.is_ascii_alphabetic()) || word.len() > 4)
    };
    SECRET_WORDS.into_iter().any(ends) || ends("key") && KEY_KINDS.contains(&&*last_words(name).1)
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

/// The secrets that show by their shape: passwords in URLs, known tokens and private keys.
/// In order, and apart.
pub fn embedded_secrets(text: &str) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    let bytes = text.as_bytes();
    let mut at = 0;
    while let Some(skipped) = bytes[at..].iter().position(|byte| MAY_START[usize::from(*byte)]) {
        at += skipped;
        let secret = match bytes[at] {
            b'@' => password_before(text, at),
            b'?' | b'&' | b';' => parameter_after(text, at + 1),
            b'-' => private_key(text, at),
            // No token starts within a word.
            _ if bytes[..at].last().is_some_and(u8::is_ascii_alphanumeric) => None,
            _ => token(text, at),
        };
        at += 1;
        if let Some(secret) = secret {
            at = at.max(secret.end);
            // A password is found from its end, and may hold what was found before.
            while found.pop_if(|last| last.start >= secret.start).is_some() {}
            let start = secret.start.max(found.last().map_or(0, |last| last.end));
            found.push(start..secret.end);
        }
    }
    found
}

/// `scheme://user:password@host`, and MySQL's `user:password@tcp(host)`.
fn password_before(text: &str, sign: usize) -> Option<Range<usize>> {
    let near = text.get(text.ceil_char_boundary(sign.saturating_sub(1024))..sign)?;
    let word = near.rsplit([' ', '\t', '\n', '"', '`', '\'']).next()?;
    let is_mysql = ["@tcp(", "@unix(", "@(", "@/"].iter().any(|s| text[sign..].starts_with(s));
    let login = word.split_once("://").map(|(_, login)| login).or(is_mysql.then_some(word))?;
    let (user, password) = login.split_once(':')?;
    let is_port = password.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    (!user.contains('/') && !password.is_empty() && !is_port).then(|| sign - password.len()..sign)
}

/// `?token=…` in a URL, and `;Password=…` in a connection string.
fn parameter_after(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = text.get(start..)?;
    let name = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-')?;
    let value = rest.get(name..)?.strip_prefix('=').filter(|_| names_secret(&rest[..name]))?;
    let length = value.find(['&', ';', ' ', '"', '`', '\'', '\r', '\n']).unwrap_or(value.len());
    (length > 0).then(|| start + name + 1..start + name + 1 + length)
}

fn private_key(text: &str, start: usize) -> Option<Range<usize>> {
    let kind = text.get(start..)?.strip_prefix("-----BEGIN ")?;
    let kind = kind.trim_start_matches(|c: char| c.is_ascii_uppercase() || c == ' ');
    let header = &text[start..text.len() - kind.len()];
    let body = kind.strip_prefix("-----").filter(|_| header.ends_with("PRIVATE KEY"))?;
    let from = text.len() - body.len();
    let length = body.find(['"', '`']).unwrap_or(body.len());
    Some(from..from + body[..length].find("-----END").unwrap_or(length))
}

fn token(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = text.get(start..)?;
    let front = rest.as_bytes().first_chunk::<2>();
    let starts =
        |prefix: &str| prefix.as_bytes().first_chunk() == front && rest.starts_with(prefix);
    let (prefix, least) = TOKEN_SHAPES.iter().find(|(prefix, _)| starts(prefix))?;
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.=+/".contains(byte);
    let body = &rest[prefix.len()..];
    let body = &body[..body.bytes().take_while(is_part).count()];
    // "Bearer token" and "Basic authentication" are prose.
    let is_word = body.trim_end_matches('.').bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
    let from = start + prefix.len();
    (body.len() >= *least && !is_word).then(|| from..from + body.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_secret_word_is_known_in_any_case() {
        for word in SECRET_WORDS {
            assert!(names_secret(word) && names_secret(&format!("X-{}", word.to_uppercase())));
        }
        assert!(names_secret("api_key") && !names_secret("sort_key") && !names_secret("compass"));
    }
}
