//! The names of labels and of structured metadata that may hold a URL or a secret.

use std::collections::BTreeSet;

use alloy_host_syntax::{self as syntax, ExprKind, Statement};

const COMMON: &str = "addr address api api_key apikey args auth authorization backend cmd cmdline \
    command connection cookie dest destination dsn endpoint err error exported_instance full_url \
    header headers host href http_url instance link location message msg name origin password path \
    peer provider query reason referer referrer remote request rpc rpc_url secret server service \
    source target to token upstream uri url url_full user value webhook";

pub fn with_common(names: &BTreeSet<String>) -> BTreeSet<&str> {
    COMMON.split(' ').chain(names.iter().map(String::as_str)).collect()
}

/// Each name that a config may give: objects' keys, `target_label`s, and patterns' groups.
pub fn named_in(config: &str) -> impl Iterator<Item = String> {
    let mut names = Vec::new();
    collect(&syntax::parse(config).body, &mut names);
    let groups = ["(?P<", "(?<"].into_iter().flat_map(|start| config.split(start).skip(1));
    names.extend(groups.filter_map(|rest| Some(rest.split_once('>')?.0.to_owned())));
    names.into_iter().filter(|name| {
        name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    })
}

fn collect(body: &[Statement], names: &mut Vec<String>) {
    for statement in body {
        match statement {
            Statement::Block(block) => collect(&block.body, names),
            Statement::Attribute(attribute) => attribute.value.walk(&mut |expr| match &expr.kind {
                ExprKind::Object(fields) => {
                    names.extend(fields.iter().map(|field| field.key.text.to_string()));
                }
                ExprKind::String(text) if attribute.name.text == "target_label" => {
                    names.push(text.value().into_owned());
                }
                _ => {}
            }),
        }
    }
}
