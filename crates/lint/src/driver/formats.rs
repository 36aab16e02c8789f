//! Diagnostics as code-scanning services and GitHub Actions read them.

use alloy_host_diagnostic::{Diagnostic, Level};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

const URI_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// SARIF 2.1.0. `why` explains a code.
pub fn sarif(diagnostics: &[Diagnostic], why: impl Fn(&str) -> Option<&'static str>) -> String {
    let mut codes: Vec<_> = diagnostics.iter().map(|diagnostic| diagnostic.code).collect();
    codes.sort_unstable();
    codes.dedup();
    let rule = |code: &&str| {
        let why = json!({"text": why(code).unwrap_or(code)});
        json!({"id": code, "shortDescription": {"text": code}, "fullDescription": why, "help": why})
    };
    let result = |diagnostic: &Diagnostic| {
        json!({
            "ruleId": diagnostic.code,
            "level": diagnostic.level,
            "message": {"text": whole_message(diagnostic)},
            "locations": Vec::from_iter(location(diagnostic)),
        })
    };
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "alloy-host",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Vec::from_iter(codes.iter().map(rule)),
            }},
            "columnKind": "unicodeCodePoints",
            "results": Vec::from_iter(diagnostics.iter().map(result)),
        }],
    });
    format!("{log:#}\n")
}

fn location(diagnostic: &Diagnostic) -> Option<Value> {
    let file = diagnostic.file.as_ref()?;
    let scheme = if file.starts_with('/') { "file://" } else { "" };
    let uri = format!("{scheme}{}", utf8_percent_encode(file, URI_PATH));
    let mut place = json!({"artifactLocation": {"uri": uri}});
    if let Some(line) = diagnostic.line {
        place["region"] = json!({"startLine": line, "startColumn": character_column(diagnostic)});
    }
    Some(json!({"physicalLocation": place}))
}

/// One workflow command for each diagnostic.
pub fn github(diagnostics: &[Diagnostic]) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let command = |diagnostic: &Diagnostic| {
        let level = match diagnostic.level {
            Level::Error => "error",
            Level::Warning => "warning",
            Level::Note => "notice",
        };
        let file = diagnostic.file.as_ref().map(|file| format!("file={},", property(file)));
        let column = character_column(diagnostic);
        let line = diagnostic.line.map(|line| format!("line={line},col={column},"));
        let (file, line) = (file.unwrap_or_default(), line.unwrap_or_default());
        format!(
            "::{level} {file}{line}title={}::{}\n",
            diagnostic.code,
            data(&whole_message(diagnostic))
        )
    };
    diagnostics.iter().map(command).collect()
}

fn whole_message(Diagnostic { message, help, .. }: &Diagnostic) -> String {
    help.as_ref().map_or(message.clone(), |help| format!("{message}\nhelp: {help}"))
}

/// Our columns count bytes, but SARIF and GitHub count characters.
fn character_column(diagnostic: &Diagnostic) -> usize {
    let before = diagnostic.excerpt.as_ref().and_then(|shown| shown.text.get(..shown.marked.start));
    before.map_or(diagnostic.column.unwrap_or(1), |before| before.chars().count() + 1)
}
