//! Finds the key in a URL that has no name for it: a webhook's, or an RPC provider's.

use std::ops::Range;

/// All that follows one of these in a URL lets its holder post.
pub const WEBHOOKS: [&str; 11] = [
    "hooks.slack.com/services/",
    "hooks.slack.com/workflows/",
    "hooks.slack.com/triggers/",
    "discord.com/api/webhooks/",
    "discordapp.com/api/webhooks/",
    "webhook.office.com/webhookb2/",
    "outlook.office.com/webhook/",
    "api.telegram.org/bot",
    "hooks.zapier.com/hooks/catch/",
    "events.pagerduty.com/integration/",
    "hc-ping.com/",
];

/// A long part of a path is a key where it follows one of these, or a version such as `v3`.
pub const KEY_FOLDERS: [&str; 7] = ["hook", "hooks", "webhook", "webhooks", "key", "token", "rpc"];

/// So is the first such part, if the host's name holds one of these.
pub const KEYED_HOSTS: [&str; 6] =
    ["rpc", "infura", "alchemy", "quiknode", "chainstack", "getblock"];

/// Parameters that hold a key if their value is long, and something else if it is short.
pub const KEY_PARAMETERS: [&str; 5] = ["key", "dkey", "sig", "signature", "auth"];

/// No key that has only its place to tell it is shorter.
pub const SHORTEST_KEY: usize = 20;

fn is_long_word(text: &str) -> bool {
    text.len() >= SHORTEST_KEY
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

/// Words change between digits, capitals and small letters less often than a key does.
pub(super) fn looks_random(text: &str) -> bool {
    let changes = text.as_bytes().windows(2).filter(|pair| match pair {
        [a, b] if a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric() => {
            a.is_ascii_digit() != b.is_ascii_digit()
                || a.is_ascii_lowercase() && b.is_ascii_uppercase()
        }
        _ => false,
    });
    text.len() >= 16 && changes.count() >= 4
}

/// `snake_case` and `kebab-case` names are as long as keys, and `0x` starts a hash or an address.
fn may_be_key(text: &str) -> bool {
    let is_name = text.bytes().all(|byte| byte.is_ascii_lowercase() || b"_-".contains(&byte));
    is_long_word(text) && !is_name && !text.starts_with("0x")
}

pub(super) fn is_key(parameter: &str, value: &str) -> bool {
    let parameter = parameter.rsplit('-').next().unwrap_or_default();
    value.len() >= SHORTEST_KEY
        && KEY_PARAMETERS.iter().any(|it| parameter.eq_ignore_ascii_case(it))
}

/// Where the host starts, and the URL from there on, if `colon` ends a scheme.
fn after_scheme(text: &str, colon: usize) -> Option<(usize, &str)> {
    let rest = text.get(colon..)?.strip_prefix("://")?;
    // The bound keeps a text of nothing but schemes from taking quadratic time.
    let rest = &rest[..rest.floor_char_boundary(2048)];
    let ends = |c: char| c.is_whitespace() || "\"`'\\<>()".contains(c);
    Some((colon + "://".len(), rest.split(ends).next()?))
}

/// Each piece of `text` with its offset.
fn pieces<'a>(text: &'a str, marks: &'a [char]) -> impl Iterator<Item = (usize, &'a str)> {
    text.split(marks).scan(0, |next, piece| {
        let start = std::mem::replace(next, *next + piece.len() + 1);
        Some((start, piece))
    })
}

/// The key that a URL's path is known to hold, if its scheme ends at `colon`.
pub(super) fn key_in_path(text: &str, colon: usize) -> Option<Range<usize>> {
    let (start, url) = after_scheme(text, colon)?;
    let url = url.split(['?', '#']).next()?;
    let host = url.split('/').next()?;
    // No webhook and no key has a shorter path.
    if url.len() < host.len() + 12 {
        return None;
    }
    let hook = WEBHOOKS.iter().find_map(|hook| Some(url.find(hook)? + hook.len()));
    if let Some(from) = hook {
        return (from < url.len()).then(|| start + from..start + url.len());
    }
    let is_version =
        |folder: &str| folder.strip_prefix('v').is_some_and(|n| n.parse::<u8>().is_ok());
    let mut folder = "";
    for (offset, part) in pieces(url, &['/']).skip(1) {
        let word = part.trim_end_matches(['.', ',', ';', ':']);
        if may_be_key(word)
            // After a version, a UUID is as often a tenant's id.
            && (is_version(folder) && word.split('-').map(str::len).ne([8, 4, 4, 4, 12])
                || KEY_FOLDERS.contains(&folder)
                || KEYED_HOSTS.iter().any(|name| host.contains(name)))
        {
            return Some(start + offset..start + offset + word.len());
        }
        folder = part;
    }
    None
}

/// Wider than what is known to be a key, for masking: each part of a URL's path or query that
/// looks random, and a user with no password, who may be a token.
pub fn doubtful_parts(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut done = 0;
    for (colon, _) in text.match_indices("://") {
        if colon < done {
            continue;
        }
        let Some((start, url)) = after_scheme(text, colon) else {
            continue;
        };
        done = start + url.len();
        let path = url.find(['/', '?', '#']).unwrap_or(url.len());
        let host = url[..path].rfind('@').unwrap_or(0)..path;
        let marks = ['/', '?', '#', '&', '=', ',', ';', ':', '@', '.'];
        for (offset, part) in pieces(url, &marks) {
            if !host.contains(&offset) && (looks_random(part) || offset > path && is_unbroken(part))
            {
                found.push(start + offset..start + offset + part.len());
            }
        }
    }
    found
}

/// Longer than any word, with no `_` or `-` to make words of it.
fn is_unbroken(part: &str) -> bool {
    is_long_word(part) && !part.contains(['_', '-'])
}
