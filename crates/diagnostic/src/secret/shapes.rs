//! Tells a secret by its shape, whatever it is named.

use std::ops::Range;

use super::names::names_secret;
use super::urls;

/// How well-known tokens start, and the least that follows.
pub const TOKEN_SHAPES: [(&str, usize); 22] = [
    ("glc_", 20),
    ("glsa_", 20),
    ("glpat-", 20),
    ("ghp_", 30),
    ("gho_", 30),
    ("ghs_", 30),
    ("ghu_", 30),
    ("github_pat_", 30),
    ("xoxb-", 20),
    ("xoxp-", 20),
    ("hvs.", 20),
    ("eyJ", 40),
    ("AKIA", 16),
    ("AIza", 35),
    ("sk_live_", 20),
    ("rk_live_", 20),
    ("sk-proj-", 20),
    ("sk-ant-", 20),
    ("dop_v1_", 40),
    ("AGE-SECRET-KEY-", 40),
    ("Bearer ", 6),
    ("Basic ", 12),
];

/// For each byte, the second bytes with which `embedded_secrets` looks closer, each as a bit. They
/// are the tokens' first two letters, and its signs with anything after them.
static MAY_START: [u128; 256] = {
    let (mut table, mut index) = ([0; 256], 0);
    while index < TOKEN_SHAPES.len() {
        let start = TOKEN_SHAPES[index].0.as_bytes();
        table[start[0] as usize] |= 1 << start[1];
        index += 1;
    }
    let mut signs = b"@?&;".as_slice();
    while let [sign, rest @ ..] = signs {
        (table[*sign as usize], signs) = (u128::MAX, rest);
    }
    table[b'-' as usize] = 1 << b'-';
    table[b':' as usize] = 1 << b'/';
    table
};

fn may_start(pair: &[u8]) -> bool {
    matches!(pair, [first, second] if MAY_START[usize::from(*first)] >> (second & 127) & 1 == 1)
}

/// The secrets that show by their shape: passwords and keys in URLs, known tokens and private keys.
/// The ranges are in order, and do not overlap.
pub fn embedded_secrets(text: &str) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    let (bytes, mut keys) = (text.as_bytes(), Vec::new());
    let mut at = 0;
    while let Some(skipped) = bytes[at..].windows(2).position(may_start) {
        at += skipped;
        // It lies further on, and a login may come first.
        if bytes[at] == b':' {
            keys.extend(urls::key_in_path(text, at));
        }
        let secret = match bytes[at] {
            b'@' => password_before(text, at),
            b'?' | b'&' | b';' => parameter_after(text, at + 1),
            b':' => None,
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
    if keys.is_empty() { found } else { super::joined(text, [found, keys].concat()) }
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
    let value = rest.get(name..)?.strip_prefix('=')?;
    let length = value.find(['&', ';', ' ', '"', '`', '\'', '\r', '\n']).unwrap_or(value.len());
    let is_secret = names_secret(&rest[..name]) || urls::is_key(&rest[..name], &value[..length]);
    (is_secret && length > 0).then(|| start + name + 1..start + name + 1 + length)
}

fn private_key(text: &str, start: usize) -> Option<Range<usize>> {
    let kind = text.get(start..)?.strip_prefix("-----BEGIN ")?;
    let kind = kind.trim_start_matches(|c: char| c.is_ascii_uppercase() || c == ' ');
    let header = &text[start..text.len() - kind.len()];
    if !header.ends_with("PRIVATE KEY") {
        return None;
    }
    let body = kind.strip_prefix("-----")?;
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
