//! A YAML spec's entries.

use alloy_host_model::yaml::{Kind, Node};
use serde_json::{Map, Value as Json};

use super::{Cause, Doubt, Entry, Malformed, indent, scalar};

pub fn entries(text: &str) -> Result<Vec<Entry>, Malformed> {
    let root = indent::parse(text).map_err(|fault| {
        let cause = match fault.cause.help() {
            Some(help) => Cause::Other { words: fault.cause.words(), help },
            None => Cause::Syntax(fault.cause.words()),
        };
        malformed(text, (fault.line, fault.column), cause)
    })?;
    let entry = |(key, node): &(Node, Node)| {
        let repeated = |key: &Node| malformed(text, (key.line, key.column), Cause::RepeatedKey);
        let fields = match &node.kind {
            Kind::Map(pairs) => &pairs[..],
            _ => &[],
        };
        let field = |(key, node): &(Node, Node)| match node.kind {
            Kind::Null { is_spelled: true } => Some((Some(name(key)), Doubt::Null)),
            _ => Some((Some(name(key)), doubt(node)?)),
        };
        let whole = if fields.is_empty() { doubt(node) } else { tag_doubt(node) };
        Ok(Entry {
            name: name(key),
            value: json(node).map_err(repeated)?,
            doubts: fields.iter().filter_map(field).chain(whole.map(|it| (None, it))).collect(),
            is_literal: node.tag.as_deref() == Some("unsafe"),
        })
    };
    match &root.kind {
        Kind::Null { .. } => Ok(Vec::new()),
        Kind::Map(pairs) => pairs.iter().map(entry).collect(),
        _ => Err(malformed(text, (root.line, root.column), Cause::NotATable)),
    }
}

fn malformed(text: &str, (line, column): (usize, usize), cause: Cause) -> Malformed {
    Malformed { cause, offset: Some(indent::offset(text, line, column)) }
}

fn name(key: &Node) -> String {
    key.as_str().unwrap_or_default().to_owned()
}

/// The error is a key that its table has twice.
fn json(node: &Node) -> Result<Json, &Node> {
    Ok(match &node.kind {
        Kind::Null { .. } => Json::Null,
        Kind::Text { text, is_plain: true } => scalar(text),
        Kind::Text { text, .. } => text.as_str().into(),
        Kind::List(items) => items.iter().map(json).collect::<Result<_, _>>()?,
        Kind::Map(pairs) => {
            let mut table = Map::new();
            for (key, value) in pairs {
                if table.insert(name(key), json(value)?).is_some() {
                    return Err(key);
                }
            }
            table.into()
        }
    })
}

fn doubt(node: &Node) -> Option<Doubt> {
    tag_doubt(node).or_else(|| match &node.kind {
        Kind::List(items) => items.iter().find_map(doubt),
        Kind::Map(pairs) => pairs.iter().find_map(|(_, value)| doubt(value)),
        Kind::Null { .. } | Kind::Text { .. } => None,
    })
}

fn tag_doubt(node: &Node) -> Option<Doubt> {
    match node.tag.as_deref()? {
        "unsafe" => None,
        "vault" => Some(Doubt::Vault),
        _ => Some(Doubt::Tag),
    }
}
