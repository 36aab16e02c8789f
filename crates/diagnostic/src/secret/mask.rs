//! Keeps secrets out of the lines and messages that are shown.
//!
//! It reads text, not the tree: the line to show may be the one that does not parse, or lie in a
//! string, a unit or YAML. In doubt it masks.

use std::ops::Range;

use super::assigned::flag_secrets;
use super::joined;
use super::names::may_name_secret;
use super::shapes::embedded_secrets;
use super::urls::doubtful_parts;

const MASK: &str = "****";

/// The secrets of one text.
pub struct Mask<'a> {
    text: &'a str,
    /// The ranges are in order, and do not overlap.
    secrets: Vec<Range<usize>>,
}

impl<'a> Mask<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut found = [shaped(text), flag_secrets(text)].concat();
        let mut done = 0;
        for sign in memchr::memchr2_iter(b'=', b':', text.as_bytes()) {
            if sign >= done && names_secret(text, sign) {
                done = literals(text, sign + 1, &mut found);
            }
        }
        Self { text, secrets: joined(text, found) }
    }

    fn within(&self, range: &Range<usize>) -> impl Iterator<Item = &Range<usize>> {
        let first = self.secrets.partition_point(|secret| secret.end <= range.start);
        let (rest, end) = (self.secrets.get(first..).unwrap_or_default(), range.end);
        rest.iter().take_while(move |secret| secret.start < end)
    }

    /// A line as it may be shown, and where `marked` then lies in it.
    pub fn line(&self, line: Range<usize>, marked: Range<usize>) -> (String, Range<usize>) {
        let (mut shown, mut at) = (String::new(), line.start);
        let mut end = marked.end.min(line.end).saturating_sub(line.start);
        let mut start = marked.start.saturating_sub(line.start);
        for secret in self.within(&line) {
            let secret = secret.start.max(line.start)..secret.end.min(line.end);
            shown += part(self.text, at..secret.start);
            at = secret.end;
            // Before the mark the width stays, so that the column does.
            if secret.end <= marked.start {
                shown += &"*".repeat(secret.len());
                continue;
            }
            start = start.min(shown.len());
            if end > shown.len() {
                end = end.saturating_sub(secret.len()).max(shown.len()) + MASK.len();
            }
            shown += MASK;
        }
        (shown + part(self.text, at..line.end), start..end)
    }

    /// A message about `range`, less what it quotes of the secrets there. `shown` is no secret.
    pub fn message(&self, message: &str, range: &Range<usize>, shown: &str) -> String {
        let mut message = message.to_owned();
        for secret in joined(&message, shaped(&message)).into_iter().rev() {
            message.replace_range(secret, MASK);
        }
        for secret in self.within(range).take(16).map(|secret| part(self.text, secret.clone())) {
            message = without_quotations(&message, secret, shown);
        }
        message
    }
}

/// A whole text as it may be shown.
pub fn masked(text: &str) -> String {
    Mask::new(text).line(0..text.len(), 0..0).0
}

/// Masks only the secrets that show by their shape. It suits a text whose names we chose.
pub fn masked_by_shape(text: &str) -> String {
    Mask { text, secrets: joined(text, shaped(text)) }.line(0..text.len(), 0..0).0
}

fn shaped(text: &str) -> Vec<Range<usize>> {
    [embedded_secrets(text), doubtful_parts(text)].concat()
}

/// A quotation may hold the whole secret, or be a piece of it.
fn without_quotations(message: &str, secret: &str, shown: &str) -> String {
    let mask = |piece: &str| {
        let text = piece.trim_end_matches(['"', '`']);
        let core = text.trim_end_matches(['…', '.']);
        if text.len() < piece.len()
            && core.len() >= 3
            && secret.contains(core)
            && !shown.contains(core)
        {
            return piece.replacen(text, MASK, 1);
        }
        // A short secret may well be a word of the message.
        let is_word = secret.len() < 12 && text.contains(' ');
        if is_word || secret.len() < 3 || shown.contains(secret) {
            piece.to_owned()
        } else {
            piece.replace(secret, MASK)
        }
    };
    message.split_inclusive(['"', '`']).map(mask).collect()
}

fn part(text: &str, range: Range<usize>) -> &str {
    text.get(range).unwrap_or_default()
}

/// Whether what stands before the `=` or `:` at `sign` says that a secret follows.
fn names_secret(text: &str, sign: usize) -> bool {
    let before = part(text, 0..sign).trim_end_matches([' ', '\t', '"', '\'', '\\']);
    let is_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let name = part(before, before.trim_end_matches(is_name).len()..before.len());
    // A stage may copy to or from an internal label, and then both sides are names.
    let value = part(text, sign + 1..text.len()).trim_start_matches(' ');
    if name.starts_with("__metadata_") || value.starts_with("\"__metadata_") {
        return false;
    }
    if !matches!(name, "value" | "default" | "default_value") {
        return may_name_secret(name);
    }
    // `header { value = … }` and `argument "password" { default = … }`: the block tells.
    let near = part(before, before.floor_char_boundary(sign.saturating_sub(400))..before.len());
    let header = near.rsplit_once('{').and_then(|(header, _)| header.lines().next_back());
    let mut words = header.unwrap_or_default().split(|c| !is_name(c));
    words.any(|word| word == "header" || may_name_secret(word))
}

/// Adds the literals of the value that starts at `at`, and returns its end.
fn literals(text: &str, mut at: usize, found: &mut Vec<Range<usize>>) -> usize {
    let (mut depth, mut goes_on, mut first) = (0_usize, true, true);
    while let Some(character) = part(text, at..text.len()).chars().next() {
        let (before, rest) = (part(text, 0..at), part(text, at..text.len()));
        let mut width = character.len_utf8();
        match character {
            '\n' if depth == 0 && !goes_on => break,
            ',' | ')' | ']' | '}' if depth == 0 && !first => break,
            // What is never closed must not hide the rest of the file.
            '\n' if depth > 0 && rest.starts_with("\n}") => break,
            ' ' | '\t' | '\r' | '\n' => {
                at += 1;
                continue;
            }
            '(' | '[' | '{' if !first || opens_collection(rest) => depth += 1,
            ')' | ']' | '}' if !first => depth -= 1,
            '"' | '`' | '\'' | '“' | '‘' | '\\' if !first || !is_bare(rest) => {
                let content = quoted(rest);
                width = rest.ceil_char_boundary(content.end + 1).max(width);
                width += usize::from(
                    character == '\\' && part(rest, width..rest.len()).starts_with('"'),
                );
                let after = part(rest, width..rest.len());
                width -= usize::from(part(rest, 0..width).ends_with('\n'));
                if !is_name(before, after) {
                    found.push(at + content.start..at + content.end);
                }
            }
            _ if first && is_bare(rest) => {
                let line = rest.split(['\r', '\n']).next().unwrap_or_default();
                found.push(at..at + line.len());
                return at + line.len();
            }
            _ => {}
        }
        (at, goes_on, first) = (at + width, character == '+', false);
    }
    at
}

/// A password that lacks its quotes may start with a bracket too.
fn opens_collection(value: &str) -> bool {
    let mut inner =
        value.chars().skip(1).take(80).take_while(|c| !matches!(c, '\r' | '\n')).peekable();
    inner.peek().is_none()
        || !value.starts_with("{{") && inner.any(|c| matches!(c, '"' | '`' | '=' | ' ' | '.'))
}

/// Neither quoted nor a reference nor a call: a secret as a shell or YAML has it.
fn is_bare(value: &str) -> bool {
    const ROOTS: [&str; 13] = [
        "sys.",
        "env(",
        "local.",
        "remote.",
        "argument.",
        "convert.",
        "string.",
        "encoding.",
        "array.",
        "coalesce(",
        "nonsensitive(",
        "json_path(",
        "otelcol.",
    ];
    const OLD_FUNCTIONS: [&str; 14] = [
        "base64_decode",
        "concat",
        "format",
        "join",
        "json_decode",
        "replace",
        "split",
        "to_lower",
        "to_upper",
        "trim",
        "trim_prefix",
        "trim_space",
        "trim_suffix",
        "yaml_decode",
    ];
    let quoted = value.starts_with(['"', '`', '\'', '“', '‘']) || value.starts_with("\\\"");
    let starts_with_root = |text: &str| ROOTS.iter().any(|root| text.starts_with(root));
    // The older functions, such as `join` and `format`, have no namespace.
    let is_call = OLD_FUNCTIONS
        .iter()
        .any(|name| value.strip_prefix(name).is_some_and(|rest| rest.starts_with('(')));
    !quoted && !is_call && !starts_with_root(value)
}

/// Whether the string between two texts names something: a variable, an index or a key.
fn is_name(before: &str, after: &str) -> bool {
    let indexed = before.strip_suffix('[').is_some_and(|v| v.ends_with(char::is_alphanumeric));
    let is_key = after.trim_start_matches(' ').starts_with("= ") && !before.ends_with('=');
    indexed || is_key || before.ends_with("env(")
}

/// The content of the string that starts `text`. One that is not closed ends with its line.
fn quoted(text: &str) -> Range<usize> {
    let opener = if text.starts_with('\\') { 2 } else { text.ceil_char_boundary(1) };
    let opener = text.ceil_char_boundary(opener);
    let (quote, rest) = text.split_at(opener);
    let mut escaped = false;
    let closes = |character: char| {
        let was_escaped = std::mem::replace(&mut escaped, false);
        escaped = character == '\\' && !was_escaped;
        match quote {
            "`" => character == '`',
            _ if character == '\n' => true,
            "\"" => character == '"' && !was_escaped,
            "'" => character == '\'',
            "\\\"" => character == '"',
            _ => matches!(character, '”' | '’' | '"'),
        }
    };
    let content = part(rest, 0..rest.find(closes).unwrap_or(rest.len()));
    let content =
        if quote == "\\\"" { content.strip_suffix('\\').unwrap_or(content) } else { content };
    opener..opener + content.trim_end_matches('\r').len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_however_it_is_written() {
        let texts = [
            r#"password = "hunter2""#,
            r#"pasword = "a\"hunter2"#,
            "bearer_token =\n\t\"a\" +\n\t`hunter2`",
            "password = hunter2",
            "password: 'hunter2'",
            "password = “hunter2”",
            "password = {hunter2",
            r#"content = "a { api_key = \"hunter2\" }""#,
            r#"password = coalesce(sys.env("A"), "hunter2")"#,
            r#"headers = {"X-Api-Key" = "hunter2"}"#,
            r#"x = {"Authorization" = "Bearer hunter2"}"#,
            r#"url = "https://me:hunter2@example.com/?token=hunter2""#,
            "data_source_names = [\n\"me:hunter2@tcp(db)/\",\n]",
            "header {\nkey = \"X-Team\"\nvalue = \"hunter2\"\n}",
            r#"argument "db_password" { default = "hunter2" }"#,
            r#"url = "https://hooks.slack.com/services/T0/B0/hunter2""#,
            r#"address = "https://rpc.example.com/hunter2x9Qz4Lm7Rt1V""#,
            r#"url = "https://example.com/ping/hunter2x9Qz4Lm7Rt1V?a=b""#,
            "ExecStart=/usr/bin/sync --api-token hunter2",
            "Environment=A=1 GC_API_TOKEN=hunter2",
            "x = `-----BEGIN EC PRIVATE KEY-----\nhunter2\n-----END EC PRIVATE KEY-----`",
        ];
        for text in texts {
            assert!(!masked(text).contains("hunter2"), "{}", masked(text));
        }
    }

    #[test]
    fn what_only_points_at_a_secret_stays() {
        let texts = [
            r#"password = sys.env("TOKEN")"#,
            r#"password = "${TOKEN}""#,
            r#"password = remote.vault.a.data["key"]"#,
            r#"password_file = "/etc/token""#,
        ];
        for text in texts {
            assert_eq!(masked(text), text);
        }
    }

    #[test]
    fn the_mark_and_the_message_follow_the_mask() {
        let text = r#"b { password = "hunter2-and-more" }"#;
        let mask = Mask::new(text);

        let (shown, marked) = mask.line(0..text.len(), 15..33);
        assert_eq!(&shown[marked], r#""****""#);
        let message = r#"`password` is "hunter2-and-more", or "hunter2…""#;
        assert_eq!(mask.message(message, &(0..35), &shown), r#"`password` is "****", or "****""#);
    }
}
