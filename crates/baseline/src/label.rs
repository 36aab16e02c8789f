//! Sets a label of ours, and keeps a value that the data brought as `exported_NAME`, as Prometheus
//! does. Were it overwritten, series that differ only in it would merge.

// OTTL's strings take Go's escapes, as Alloy's do.
use alloy_host_syntax::quote;

use crate::block::{Block, raw};

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Text(&'a str),
    /// An Alloy expression, whose value needs no escaping anywhere. It may come to nothing.
    Expression(&'a str),
}

impl Value<'_> {
    /// The Alloy expression for `template`, with this value in the place of each `{}`.
    fn within(self, template: &str, escape: fn(&str) -> String) -> String {
        match self {
            Self::Text(text) => raw(&template.replace("{}", &escape(text))),
            Self::Expression(expression) => {
                let parts: Vec<_> = template.split("{}").map(raw).collect();
                parts.join(&format!(" + {expression} + "))
            }
        }
    }

    fn in_ottl(self, template: &str) -> String {
        self.within(template, |text| {
            let literal = quote(text);
            literal.get(1..literal.len() - 1).unwrap_or_default().to_owned()
        })
    }
}

/// The relabelling rules. A value that is ours already is no clash.
pub fn rules(name: &str, value: Value) -> [Block; 3] {
    let keep = |target: &str, exported: &str| {
        let regex = format!(r"(?:\Q{{}}\E|(.+))\n{exported}");
        Block::new("rule")
            .set("source_labels", format!(r#"["{name}", "exported_{name}"]"#))
            .text("separator", "\n")
            .set("regex", value.within(&regex, |text| text.replace('\\', r"\E\\\Q")))
            .text("target_label", &format!("{target}_{name}"))
    };
    let replacement = match value {
        Value::Text(text) => quote(&text.replace('$', "$$")),
        Value::Expression(expression) => expression.to_owned(),
    };
    let set = Block::new("rule").text("target_label", name).set("replacement", replacement);
    [keep("exported_exported", ".+"), keep("exported", ""), set]
}

/// The OTTL for the attributes of `context`.
pub fn statements(context: &str, key: &str, value: Value) -> [String; 2] {
    let own = format!("{context}.attributes[\"{key}\"]");
    let exported = format!("{context}.attributes[\"exported_{key}\"]");
    let keep = format!(r#"set({exported}, {own}) where {own} != nil and {own} != "{{}}""#);
    [value.in_ottl(&keep), set(context, key, value)]
}

/// The OTTL for a resource that keeps its own `key`, and then has ours under `other_key`.
pub fn unless_set(key: &str, other_key: &str, value: Value) -> [String; 2] {
    let [own, other] = [key, other_key].map(|key| format!("resource.attributes[\"{key}\"]"));
    let lacks = format!(r#"({own} == nil or {own} == "")"#);
    [
        format!(r#"set({other}, "{{}}") where not {lacks} and {own} != "{{}}""#),
        format!(r#"set({own}, "{{}}") where {lacks}"#),
    ]
    .map(|statement| value.in_ottl(&statement))
}

/// The OTTL that only sets an attribute.
pub fn set(context: &str, key: &str, value: Value) -> String {
    let set = format!(r#"set({context}.attributes["{key}"], "{{}}")"#);
    match value {
        Value::Text(_) => value.in_ottl(&set),
        Value::Expression(_) => value.in_ottl(&(set + r#" where "{}" != """#)),
    }
}
