//! Reads one spec file, in any of the three formats, into its top-level entries.

mod indent;
mod json;
mod toml;
mod yaml;

use std::collections::BTreeMap;
use std::io::Read;

use alloy_host_diagnostic::secret::mask_tokens;
use alloy_host_diagnostic::text::is_odd_space;
use alloy_host_diagnostic::{Diagnostic, code};
use serde_json::Value as Json;

const MAX_MEGABYTES: usize = 4;
/// The role sends up to 8 MB of files as JSON, in which a character may take six bytes.
const MAX_JSON_MEGABYTES: usize = 64;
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
    pub doubts: Doubts,
    /// Ansible would not expand Jinja in it.
    pub is_literal: bool,
}

/// By the field of a table that each is in. `None` is the value as a whole.
pub type Doubts = BTreeMap<Option<String>, Doubt>;

/// Why what was read may not be the value that was meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    Vault,
    Jinja,
    /// YAML takes `!word` for a tag, and leaves it out of the text.
    Tag,
    /// YAML takes `null`, `~` and `&word` for no value.
    Null,
}

struct Malformed {
    cause: Cause,
    offset: Option<usize>,
}

/// A parser quotes a value that it can't take, and that may be a token. So only one has its words.
enum Cause {
    Syntax(String),
    NotATable,
    RepeatedKey,
    /// In our own words.
    Other {
        words: String,
        help: &'static str,
    },
}

impl Cause {
    fn too_deep() -> Self {
        let words = format!("it nests over {MAX_DEPTH} deep");
        Self::Other { words, help: "close its brackets" }
    }
}

/// What stands without quotes. It is a number or a boolean only if that is written the same way,
/// so a key that takes text gets `0x1F`, `1.10` and `+49` as they were typed.
fn scalar(typed: &str) -> Json {
    let parsed = serde_json::from_str::<Json>(typed).ok();
    let plain = parsed.filter(|value| value.is_number() || value.is_boolean());
    match plain.map(|value| (value.to_string(), value)) {
        Some((written, value)) if written == typed => value,
        _ => typed.into(),
    }
}

impl Document {
    /// `-` is standard input.
    pub fn open(path: &std::path::Path) -> Result<Self, Diagnostic> {
        let mut bytes = Vec::new();
        let most = (MAX_JSON_MEGABYTES as u64) << 20;
        let mut take = |source: &mut dyn Read| source.take(most + 1).read_to_end(&mut bytes);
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
        if format != Format::Json && bytes.len() > MAX_MEGABYTES << 20 {
            return Err(too_large(&name, MAX_MEGABYTES));
        }
        let parsed = match format {
            Format::Toml => toml::entries(&text),
            Format::Yaml => yaml::entries(&text),
            Format::Json => json::entries(&text),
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

fn too_large(name: &str, megabytes: usize) -> Diagnostic {
    let help = "pass a file that holds the keys alone; `key:config_source` takes large configs";
    unreadable(name, &format!("it is over {megabytes} MB"), help)
}

fn decode(name: &str, bytes: &[u8]) -> Result<String, Diagnostic> {
    if bytes.len() > MAX_JSON_MEGABYTES << 20 {
        return Err(too_large(name, MAX_JSON_MEGABYTES));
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

impl Malformed {
    fn diagnostic(&self, name: &str, text: &str, format: Format) -> Diagnostic {
        let (language, example) = match format {
            Format::Toml => ("TOML", "region = \"eu-west\""),
            Format::Yaml => ("YAML", "region: eu-west"),
            Format::Json => ("JSON", "{\"region\": \"eu-west\"}"),
        };
        let invalid = |cause: &str| format!("it is not valid {language}: {cause}");
        let cause = match &self.cause {
            Cause::Syntax(words) => {
                invalid(&mask_tokens(words.split(" at line ").next().unwrap_or_default()))
            }
            Cause::NotATable => invalid("it is not a table of keys"),
            Cause::RepeatedKey => invalid("a table repeats a key"),
            Cause::Other { words, .. } => words.clone(),
        };
        let before = &text[..text.floor_char_boundary(self.offset.unwrap_or(0))];
        let start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let line = text[start..].lines().next().unwrap_or_default();
        let help = if let Cause::Other { help, .. } = self.cause {
            help.into()
        } else if line.contains(['“', '”', '‘', '’']) {
            "replace the curly quotes with straight ones".into()
        } else if line.contains(is_odd_space) {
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
        unreadable(name, &cause, &help)
            .at(before.matches('\n').count() + 1, before.len() - start + 1)
    }
}
