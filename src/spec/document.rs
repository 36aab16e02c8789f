//! Reads one spec file, in any of the three formats, into its top-level entries.

use std::io::Read;
use std::marker::PhantomData;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value as Json;

use crate::code;
use crate::diagnostic::Diagnostic;
use crate::secret::mask_tokens;

const MAX_BYTES: u64 = 4 << 20;
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Toml,
    Yaml,
    Json,
}

pub struct Document {
    pub name: String,
    pub text: String,
    pub format: Format,
    pub entries: Vec<Entry>,
}

pub struct Entry {
    pub name: String,
    pub value: Json,
    pub is_vault: bool,
    /// Ansible would not expand Jinja in it.
    pub is_literal: bool,
}

pub struct Malformed {
    pub cause: Cause,
    pub offset: Option<usize>,
}

/// A parser quotes a value that it can't take, and that may be a token. So only one has its words.
pub enum Cause {
    Syntax(String),
    NotATable,
    Value,
}

impl Document {
    /// `-` is standard input.
    pub fn open(path: &std::path::Path) -> Result<Self, Diagnostic> {
        let mut bytes = Vec::new();
        let mut take = |source: &mut dyn Read| source.take(MAX_BYTES + 1).read_to_end(&mut bytes);
        let (name, read) = match path.to_str() {
            Some("-") => ("<stdin>".into(), take(&mut std::io::stdin())),
            _ => (
                path.display().to_string(),
                std::fs::File::open(path).and_then(|mut file| take(&mut file)),
            ),
        };
        if let Err(error) = read {
            return Err(unreadable(&name, &error.to_string(), "check the path after `-f`"));
        }
        Self::parse(name, &bytes)
    }

    pub fn parse(name: String, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let text = decode(&name, bytes)?;
        let format = format_of(&name, &text);
        let parsed = match format {
            Format::Toml => toml_entries(&text),
            Format::Yaml => super::yaml::entries(&text),
            Format::Json => json_entries(&text),
        };
        match parsed {
            Ok(entries) => Ok(Self { name, text, format, entries }),
            Err(malformed) => Err(malformed.diagnostic(&name, &text, format)),
        }
    }
}

fn unreadable(name: &str, cause: &str, help: &str) -> Diagnostic {
    Diagnostic::error(code::SPEC_UNREADABLE, format!("can't read {name}: {cause}"))
        .file(name)
        .help(help)
}

fn decode(name: &str, bytes: &[u8]) -> Result<String, Diagnostic> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(unreadable(name, "it is over 4 MB", "pass a file that holds the keys alone"));
    }
    if bytes.starts_with(&[0xff, 0xfe]) || bytes.starts_with(&[0xfe, 0xff]) || bytes.contains(&0) {
        return Err(unreadable(name, "it is UTF-16, or not text", "save it as UTF-8"));
    }
    let text = std::str::from_utf8(bytes).map_err(|error| {
        let line = bytes.iter().take(error.valid_up_to()).filter(|byte| **byte == b'\n').count();
        unreadable(name, "its encoding is not UTF-8", "save it as UTF-8").line(line + 1)
    })?;
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    if text.starts_with("$ANSIBLE_VAULT;") {
        let help = "pipe it in: `ansible-vault view FILE | alloy-host COMMAND -f -`";
        return Err(unreadable(name, "it is encrypted with Ansible Vault", help));
    }
    // The YAML scanner takes quadratic time over a run of open brackets.
    let mut depth = 0usize;
    for byte in text.bytes() {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(unreadable(name, "it nests over 64 deep", "close its brackets"));
        }
    }
    Ok(text)
}

/// By suffix, else by the first line that is not a comment.
fn format_of(name: &str, text: &str) -> Format {
    match name.rsplit_once('.').map(|(_, suffix)| suffix.to_ascii_lowercase()).as_deref() {
        Some("toml") => return Format::Toml,
        Some("yml" | "yaml") => return Format::Yaml,
        Some("json") => return Format::Json,
        _ => {}
    }
    let first = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
    match first.and_then(|line| line.chars().find(|c| "{[=:".contains(*c))) {
        Some('{') => Format::Json,
        Some('[' | '=') => Format::Toml,
        _ => Format::Yaml,
    }
}

fn plain(name: String, value: Json) -> Entry {
    Entry { name, value, is_vault: false, is_literal: true }
}

fn toml_entries(text: &str) -> Result<Vec<Entry>, Malformed> {
    let table: toml::Table = toml::from_str(text).map_err(|error| Malformed {
        cause: Cause::Syntax(error.message().to_owned()),
        offset: error.span().map(|span| span.start),
    })?;
    let json = |value: toml::Value| match value {
        toml::Value::Datetime(date) => date.to_string().into(),
        toml::Value::Float(number) if !number.is_finite() => number.to_string().into(),
        value => serde_json::to_value(value).unwrap_or_default(),
    };
    Ok(table.into_iter().map(|(name, value)| plain(name, json(value))).collect())
}

fn json_entries(text: &str) -> Result<Vec<Entry>, Malformed> {
    let Pairs::<Json>(pairs) = serde_json::from_str(text).map_err(|error| {
        let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
        let offset = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
        let cause =
            if error.is_data() { Cause::NotATable } else { Cause::Syntax(error.to_string()) };
        Malformed { cause, offset: Some(offset) }
    })?;
    let entry = |(name, value): (String, Json)| Entry {
        is_vault: value.get("__ansible_vault").is_some(),
        ..plain(name, value)
    };
    Ok(pairs.into_iter().map(entry).collect())
}

impl Malformed {
    fn diagnostic(&self, name: &str, text: &str, format: Format) -> Diagnostic {
        let (language, example) = match format {
            Format::Toml => ("TOML", "region = \"eu-west\""),
            Format::Yaml => ("YAML", "region: eu-west"),
            Format::Json => ("JSON", "{\"region\": \"eu-west\"}"),
        };
        let cause = match &self.cause {
            Cause::Syntax(words) => {
                mask_tokens(words.split(" at line ").next().unwrap_or_default())
            }
            Cause::NotATable => "it is not a table of keys".into(),
            Cause::Value => "a value repeats a key, or does not fit its type".into(),
        };
        let before = &text[..text.floor_char_boundary(self.offset.unwrap_or(0))];
        let start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let line = text[start..].lines().next().unwrap_or_default();
        let help = if line.contains(['“', '”', '‘', '’']) {
            "replace the curly quotes with straight ones".into()
        } else if line.contains('\u{a0}') {
            "replace the no-break space with a plain one".into()
        } else if line.starts_with('\t') && format == Format::Yaml {
            "indent with spaces, not tabs".into()
        } else if line.starts_with("```") {
            "remove the Markdown fence around it".into()
        } else if format == Format::Json && line.trim_start().starts_with(['/', '#']) {
            "remove the comment, or use TOML or YAML, which have comments".into()
        } else {
            format!("write each key once, as in `{example}`")
        };
        unreadable(name, &format!("it is not valid {language}: {cause}"), &help)
            .at(before.matches('\n').count() + 1, before.len() - start + 1)
    }
}

/// A table's entries in order, repeated ones too, which a map would hide.
pub struct Pairs<V>(pub Vec<(String, V)>);

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Pairs<V> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(PairsVisitor(PhantomData))
    }
}

struct PairsVisitor<V>(PhantomData<V>);

impl<'de, V: Deserialize<'de>> Visitor<'de> for PairsVisitor<V> {
    type Value = Pairs<V>;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("a table of keys")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<Pairs<V>, A::Error> {
        let pairs = std::iter::from_fn(|| table.next_entry().transpose());
        pairs.collect::<Result<_, _>>().map(Pairs)
    }
}
