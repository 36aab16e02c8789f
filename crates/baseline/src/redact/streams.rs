//! Redacts a log line together with its labels and its structured metadata.
//!
//! No stage goes through all labels, but a template sees them. So they stand before the line, as
//! JSON, while it is redacted. A stage sets only labels that it names, and a rule can take the name
//! from a value, so the changes are left in one label for `loki.relabel`.

use alloy_host_syntax::quote;

use super::{Redaction, holders, lines};
use crate::block::{Block, raw};

const CHANGES: &str = "__redacted_labels";
/// Loki takes no more by default.
const MOST_LABELS: usize = 15;

pub fn stages(redaction: &Redaction) -> Vec<Block> {
    let names = holders::with_common(&redaction.names);
    let copy = |name: &str| format!("__metadata_{}", name.replace(['.', '-'], "_"));
    let object = |entry: &dyn Fn(&str) -> (String, String)| {
        let entries = names.iter().map(|name| entry(name));
        let entries = entries.map(|(key, value)| format!("{} = {}", quote(&key), quote(&value)));
        format!("{{{}}}", Vec::from_iter(entries).join(", "))
    };
    let copies = Vec::from_iter(names.iter().map(|name| quote(&copy(name)))).join(", ");

    let write_back = vec![
        Block::new("stage.regex").set("expression", raw(r"^(?P<__fields>.*)")),
        template(
            CHANGES,
            r#"{{ range $name, $value := fromJson .__fields }}{{ if and (ne $value (index $ $name)) (not (hasPrefix "__metadata_" $name)) }}{{ printf "%s=%s\x1f" $name $value }}{{ end }}{{ end }}"#,
        ),
        Block::new("stage.labels").set("values", format!("{{{CHANGES} = \"\"}}")),
        Block::new("stage.json").text("source", "__fields").text("regex", "^__metadata_"),
        Block::new("stage.structured_metadata")
            .set("values", object(&|name| (name.to_owned(), copy(name)))),
    ];
    let join = [
        Block::new("stage.label_drop").set("values", format!("[{copies}]")),
        template("__joined", r#"{{ toRawJson (omit . "Entry") }}{{ "\n" }}{{ .Entry }}"#),
        Block::new("stage.output").text("source", "__joined"),
    ];
    let part = Block::new("stage.replace").set("expression", raw(r"^(.*\n)")).text("replace", "");
    let work = join.into_iter().chain(lines::stages(redaction, r"\n", write_back)).chain([part]);
    vec![
        Block::new("stage.labels")
            .text("source_type", "structured_metadata")
            .set("values", object(&|name| (copy(name), name.to_owned()))),
        // It takes every line. Entering it shows the new labels to templates.
        Block::new("stage.match").set("selector", raw(r#"{__joined=""}"#)).with(work),
    ]
}

fn template(name: &str, text: &str) -> Block {
    Block::new("stage.template").text("source", name).set("template", raw(text))
}

pub fn rules() -> Vec<Block> {
    let set = |skipped| {
        Block::new("rule")
            .set("source_labels", format!("[\"{CHANGES}\"]"))
            .set("regex", raw(&format!(r"(?:[^\x1f]*\x1f){{{skipped}}}([^=]+)=([^\x1f]*).*")))
            .text("target_label", "$1")
            .text("replacement", "$2")
    };
    let drop = Block::new("rule").text("action", "labeldrop").text("regex", CHANGES);
    (0..MOST_LABELS).map(set).chain([drop]).collect()
}
