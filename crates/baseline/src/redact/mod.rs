//! Takes all but the scheme and the host out of URLs, since an RPC URL carries its provider's key.

mod patterns;

use alloy_host_syntax::quote;
use patterns::{Form, Pass, passes};

use crate::block::{Block, raw};
use crate::section::ottl_block;

/// The stages for a log line.
pub fn stages() -> Vec<Block> {
    let stage = |pass: Pass| {
        // `stage.replace` replaces each group that takes part in a match.
        let form = |Form { before, secret, after }| format!("{before}({secret}){after}");
        let forms: Vec<_> = pass.forms.into_iter().map(form).collect();
        let replace = Block::new("stage.replace").set("expression", raw(&forms.join("|")));
        let selector = format!(r#"{{job=~".*"}} |~ {}"#, quote(pass.hint));
        let only_hinted = Block::new("stage.match").set("selector", raw(&selector));
        only_hinted.with([replace.text("replace", pass.replacement)])
    };
    passes().into_iter().map(stage).collect()
}

/// The statements for spans with their events, log records, data points, and their resources.
pub fn ottl_blocks() -> impl Iterator<Item = Block> {
    [
        ("trace", "resource", texts("resource", &[])),
        ("trace", "span", [texts("span", &["name", "status.message"]), url_parts()].concat()),
        ("trace", "spanevent", texts("spanevent", &["name"])),
        ("log", "resource", texts("resource", &[])),
        ("log", "log", log_record()),
        ("metric", "resource", texts("resource", &[])),
        ("metric", "datapoint", texts("datapoint", &[])),
    ]
    .into_iter()
    .filter_map(|(signal, context, ottl)| {
        let ottl: Vec<_> = ottl.iter().map(|statement| raw(statement)).collect();
        ottl_block(signal, "statements", context, &ottl)
    })
}

/// Redacts the attributes and these fields. All go through the cache, so that each pattern stands
/// once. OTTL reaches no text within a list or a map, so the attributes go through as JSON too.
fn texts(context: &str, fields: &[&str]) -> Vec<String> {
    let (cache, attributes) = (format!("{context}.cache"), format!("{context}.attributes"));
    let json = format!(r#"{cache}["__json"]"#);
    let fields =
        fields.iter().map(|name| (format!("{context}.{name}"), format!(r#"{cache}["__{name}"]"#)));
    let mut ottl = vec![
        format!(r#"merge_maps({cache}, {attributes}, "upsert")"#),
        format!("set({json}, String({attributes}))"),
    ];
    ottl.extend(fields.clone().map(|(field, slot)| format!("set({slot}, {field})")));
    ottl.extend(passes().map(|pass| replace_all(&cache, pass)));
    ottl.extend(fields.map(|(field, slot)| format!("set({field}, {slot})")));
    ottl.push(format!(r#"merge_maps({attributes}, {cache}, "update")"#));
    // Only where it must be, as whole numbers come back from JSON as doubles.
    ottl.push(format!(
        "set({attributes}, ParseJSON({json})) where {json} != nil and \
         String(ParseJSON({json})) != String(ParseJSON(String({attributes})))"
    ));
    ottl
}

fn log_record() -> Vec<String> {
    let slot = r#"log.cache["__body"]"#;
    let is_nested = "(IsMap(log.body) or IsList(log.body))";
    let mut ottl = vec![format!("set({slot}, String(log.body)) where log.body != nil")];
    ottl.extend(texts("log", &[]));
    ottl.extend([
        format!("set(log.body, {slot}) where IsString(log.body)"),
        format!(
            "set(log.body, ParseJSON({slot})) where {is_nested} and {slot} != String(log.body)"
        ),
    ]);
    ottl
}

/// A URL's parts, in attributes of their own. The path that a server was asked for is its own.
fn url_parts() -> Vec<String> {
    let hide = |key: &str, pattern: &str, condition: &str| {
        let part = format!(r#"span.attributes["{key}"]"#);
        format!(
            r#"replace_pattern({part}, "{pattern}", "$1<redacted>") where IsString({part}){condition}"#
        )
    };
    let is_outgoing = " and span.kind != SPAN_KIND_SERVER";
    vec![
        hide("url.query", "^().+", ""),
        hide("url.fragment", "^().+", ""),
        hide("http.target", "([?#]).+", ""),
        hide("http.target", "^(/?).+", is_outgoing),
        hide("url.path", "^(/?).+", is_outgoing),
    ]
}

/// OTTL replaces a whole match, so its groups are what stays.
fn replace_all(map: &str, pass: Pass) -> String {
    let groups = |first: usize| -> String {
        (0..pass.forms.len()).map(|form| format!("${{{}}}", first + 2 * form)).collect()
    };
    let replacement = groups(1) + pass.replacement + &groups(2);
    let form = |Form { before, secret, after }| format!("({before}){secret}({after})");
    let forms: Vec<_> = pass.forms.into_iter().map(form).collect();
    format!(r#"replace_all_patterns({map}, "value", {}, "{replacement}")"#, quote(&forms.join("|")))
}
