//! The statements that redact spans with their events, log records, data points, and their scopes
//! and resources.
//!
//! OTTL reaches no text within a list or a map, so a map is redacted as JSON. JSON has no whole
//! numbers and no bytes, so only the entries that changed are taken back from it.

use alloy_host_diagnostic::secret::REDACTED;
use alloy_host_syntax::quote;

use super::pass::{Groups, Pass, hint_pattern};
use super::{ID_LABEL, IF_SECRETS, IF_URLS, Redaction, salt, shaped};
use crate::block::{Block, raw};
use crate::section::ottl_block;

/// Brackets what an exception matched. It is no character of any text.
const MARK: char = '\u{fdd0}';

/// Stands for a path, in a statement that several blocks share.
const BLANK: &str = "<path>";

/// Something to redact, by its path.
#[derive(Clone, Copy)]
enum Part<'a> {
    Text(&'a str),
    Map(&'a str),
    /// The attributes that make a series.
    Labels(&'a str),
    /// A text, a map or a list.
    Body,
}

pub fn blocks(redaction: &Redaction) -> Vec<Block> {
    use Part::{Body, Labels, Map, Text};
    let around = [Map("resource.attributes"), Map("scope.attributes")];
    let span = [Map("span.attributes"), Text("span.name"), Text("span.status.message")];
    let patterns = Patterns::new(redaction);
    let block = |signal, context, parts: &[Part]| patterns.block(signal, context, parts);
    let mut blocks = vec![
        block("trace", "scope", &around),
        block("trace", "span", &span),
        block("trace", "spanevent", &[Map("spanevent.attributes"), Text("spanevent.name")]),
        block("log", "scope", &around),
        block("log", "log", &[Map("log.attributes"), Body]),
        block("metric", "scope", &[Labels("resource.attributes"), Map("scope.attributes")]),
        block("metric", "datapoint", &[Labels("datapoint.attributes")]),
    ];
    blocks.extend(ottl_block("trace", "statements", "span", &url_parts(redaction)));
    blocks.extend(ottl_block("metric", "statements", "datapoint", &[resource_id()]));
    blocks
}

/// What every block says alike, as Alloy expressions with a blank in them. They are long, so they
/// are worked out once.
struct Patterns {
    /// The blank is for the texts to search.
    is_hinted: String,
    /// The blank is for the cache.
    replacements: Vec<String>,
}

impl Patterns {
    fn new(redaction: &Redaction) -> Self {
        let searches = redaction.searches();
        let hints = quote(&hint_pattern(&searches));
        let passes = searches.iter().flat_map(|search| &search.passes);
        let replacements = passes.flat_map(|pass| replace_all(BLANK, pass));
        Self {
            is_hinted: redaction
                .expression(&format!(r#"IsMatch(Concat([{BLANK}], " "), {hints})"#)),
            replacements: replacements.map(|it| redaction.expression(&it)).collect(),
        }
    }

    /// All parts go through the cache, so that each pattern stands once.
    fn block(&self, signal: &str, context: &str, parts: &[Part]) -> Block {
        let cache = format!("{context}.cache");
        let loads = parts
            .iter()
            .enumerate()
            .flat_map(|(number, part)| Slot { cache: &cache, number }.load(*part));
        let stores = parts
            .iter()
            .enumerate()
            .flat_map(|(number, part)| Slot { cache: &cache, number }.store(*part));
        let replacements = self.replacements.iter().map(|it| it.replacen(BLANK, &cache, 1));
        let statements = Vec::from_iter(loads.map(|it| raw(&it)).chain(replacements).chain(stores));

        let texts = parts.iter().map(|part| match part {
            Part::Text(path) => (*path).to_owned(),
            Part::Map(path) | Part::Labels(path) => format!("ToKeyValueString({path})"),
            Part::Body => "log.body".into(),
        });
        let is_hinted = self.is_hinted.replacen(BLANK, &Vec::from_iter(texts).join(", "), 1);
        Block::new(&format!("{signal}_statements"))
            .text("context", context)
            .set("conditions", format!("[{is_hinted}]"))
            .list("statements", &statements)
    }
}

/// OTTL replaces a whole match, an exception's too. The second statement gives that back.
fn replace_all(map: &str, pass: &Pass) -> Vec<String> {
    let mut groups = Groups::default();
    let pattern = pass.with_the_rest_in_groups(&mut groups);
    let (Groups { before, kept, after, .. }, hidden) = (groups, pass.replacement);
    let replace = |pattern: &str, by: &str| {
        format!(r#"replace_all_patterns({map}, "value", {}, {})"#, literal(pattern), quote(by))
    };
    if kept.is_empty() {
        return vec![replace(&pattern, &format!("{before}{hidden}{after}"))];
    }
    vec![
        replace(&pattern, &format!("{before}{MARK}{kept}{MARK}{hidden}{after}")),
        replace(&format!("{MARK}(?:{MARK}|([^{MARK}]+){MARK}{hidden})"), "$1"),
    ]
}

/// An OTTL string in which the switches stay as they are.
fn literal(pattern: &str) -> String {
    format!("\"{}\"", pattern.replace('\\', r"\\").replace('"', "\\\"").replace(MARK, r"\ufdd0"))
}

/// The place of one part in the cache.
struct Slot<'a> {
    cache: &'a str,
    number: usize,
}

impl Slot<'_> {
    fn at(&self, name: &str) -> String {
        format!(r#"{}["{name}{}"]"#, self.cache, self.number)
    }

    fn load(&self, part: Part) -> Vec<String> {
        let text = self.at("text");
        match part {
            Part::Text(path) => vec![format!("set({text}, {path})")],
            Part::Body => vec![format!("set({text}, String(log.body)) where log.body != nil")],
            Part::Map(path) | Part::Labels(path) => vec![
                format!("set({text}, String({path}))"),
                // JSON has no NaN.
                format!("set({text}, ToKeyValueString({path})) where {text} == nil"),
            ],
        }
    }

    /// Each is an Alloy expression.
    fn store(&self, part: Part) -> Vec<String> {
        let (text, parsed, changed) = (self.at("text"), self.at("parsed"), self.at("changed"));
        let merge = |path| {
            raw(&format!(r#"merge_maps({path}, {changed}, "upsert") where {changed} != nil"#))
        };
        let as_text = |path: &str, is_kind: &str| {
            raw(&format!(
                r#"set({path}, {{"redacted": {text}}}) where {is_kind}{parsed} == nil and IsMatch({text}, "{REDACTED}")"#
            ))
        };
        match part {
            Part::Text(path) => vec![raw(&format!("set({path}, {text})"))],
            Part::Map(path) => [self.changes(""), vec![merge(path), as_text(path, "")]].concat(),
            Part::Labels(path) => {
                [self.changes(""), self.identify(path), vec![merge(path), as_text(path, "")]]
                    .concat()
            }
            Part::Body => {
                let is_nested = "(IsMap(log.body) or IsList(log.body)) and ";
                let rest = vec![
                    raw(&format!("set(log.body, {text}) where IsString(log.body)")),
                    raw(&format!("set(log.body, {parsed}) where IsList(log.body)")),
                    merge("log.body"),
                    as_text("log.body", is_nested),
                ];
                [self.changes(is_nested), rest].concat()
            }
        }
    }

    /// Leaves the entries that have a secret hidden in `changed`.
    fn changes(&self, is_kind: &str) -> Vec<String> {
        let [text, json, parsed, keys, changed] =
            ["text", "json", "parsed", "keys", "changed"].map(|name| self.at(name));
        // A double holds 15 digits, so a longer whole number becomes a string. The last match has
        // none, and leaves two quotes at the end.
        let up_to_long_number =
            literal(r#"((?:"(?:[^"\\]|\\.)*"|[^"\d-]|-?\d+[.e][\de+-]+|-?\d{1,15}\b)*)(-?\d+|$)"#);
        let entry = literal(&format!(r"(?:([^\x1e\x1f]*)\x1e[^\x1f]*{REDACTED})?[^\x1f]*\x1f?"));
        [
            format!(r#"set({json}, {text}) where {is_kind}IsMatch({text}, "{REDACTED}")"#),
            format!(r#"replace_pattern({json}, {up_to_long_number}, "$1\"$2\"")"#),
            format!(r#"replace_pattern({json}, "\"\"$", "")"#),
            format!("set({parsed}, ParseJSON({json})) where {json} != nil"),
            format!(r#"set({keys}, ToKeyValueString({parsed}, "\x1e", "\x1f")) where IsMap({parsed})"#),
            format!(r#"replace_pattern({keys}, {entry}, "\"$1\":0,")"#),
            format!(r#"set({changed}, ParseJSON(Concat(["{{", {keys}, "\"\":0}}"], ""))) where {keys} != nil"#),
            // A key with a backslash or a control character in it makes that no JSON.
            format!("set({changed}, {parsed}) where {keys} != nil and {changed} == nil"),
            format!(r#"delete_key({changed}, "") where {changed} != nil"#),
            format!(r#"merge_maps({changed}, {parsed}, "update") where {changed} != nil"#),
        ]
        .map(|statement| raw(&statement))
        .into()
    }

    /// Adds a hash of what the changed entries held, and of an earlier such hash.
    fn identify(&self, path: &str) -> Vec<String> {
        let (changed, held) = (self.at("changed"), self.at("held"));
        let id = format!(r#"{changed}["{ID_LABEL}"]"#);
        let [front, back] = [
            format!(r#"set({id}, Substring(SHA256(Concat([{held}, {path}["{ID_LABEL}"], ""#),
            format!(r#""], "")), 0, 16)) where {held} != nil"#),
        ];
        vec![
            raw(&format!("set({held}, {changed})")),
            raw(&format!(r#"merge_maps({held}, {path}, "update") where {held} != nil"#)),
            format!("{} + {} + {}", raw(&front), salt(), raw(&back)),
        ]
    }
}

/// A backend makes `job` and `instance` of these attributes of the resource, and of no others.
fn resource_id() -> String {
    let names = ["name", "namespace", "instance.id"];
    let names = names.map(|name| format!(r#"resource.attributes["service.{name}"]"#)).join(", ");
    let id = format!(r#"resource.attributes["{ID_LABEL}"]"#);
    raw(&format!(
        r#"set(datapoint.attributes["redacted_resource_id"], {id}) where {id} != nil and IsMatch(Concat([{names}], " "), "{REDACTED}")"#
    ))
}

/// A URL's parts, in attributes of their own. The path that a server was asked for is its own.
fn url_parts(redaction: &Redaction) -> Vec<String> {
    let hide = |key: &str, switch: &str, pattern: &str, condition: &str| {
        let (part, pattern) =
            (format!(r#"span.attributes["{key}"]"#), literal(&format!("{switch}{pattern}")));
        redaction.expression(&format!(
            r#"replace_pattern({part}, {pattern}, "${{1}}{REDACTED}") where IsString({part}){condition}"#
        ))
    };
    let [in_path, in_query] = shaped::in_url_parts();
    // Only the host tells a webhook's path from another.
    let has_key = ["url.full", "http.url"]
        .map(|key| format!(r#"IsMatch(span.attributes["{key}"], "(/|/bot){REDACTED}([^@]|$)")"#));
    let has_key = format!(" and ({})", has_key.join(" or "));
    let mut statements = vec![hide("url.query", IF_SECRETS, &in_query, "")];
    for key in ["url.path", "http.target"] {
        statements.push(hide(key, IF_SECRETS, &in_path, ""));
        statements.push(hide(
            key,
            IF_SECRETS,
            "^(/?)[^<]+$",
            &format!("{has_key} and span.kind != SPAN_KIND_SERVER"),
        ));
    }
    if redaction.hides_urls() {
        let is_outgoing = " and span.kind != SPAN_KIND_SERVER";
        statements.extend([
            hide("url.query", IF_URLS, "^().+", ""),
            hide("url.fragment", IF_URLS, "^().+", ""),
            hide("http.target", IF_URLS, "([?#]).+", ""),
            hide("http.target", IF_URLS, "^(/?).+", is_outgoing),
            hide("url.path", IF_URLS, "^(/?).+", is_outgoing),
        ]);
    }
    statements
}
