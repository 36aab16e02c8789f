//! Holds the table against the catalogue, which is generated from Alloy's source.

use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::catalogue::{ENTRIES, Entry, Field, Schema, Type};
use crate::flow::Signals;
use crate::needs::Needs;
use crate::{Options, Source};

/// An argument whose name ends in one of these words looks like a path or an address.
const TELLING_WORDS: &str = "file files filename path paths dir directory directories root db \
    address addresses addr url urls uri uris endpoint endpoints host hostname hostnames server \
    servers broker brokers repository";
/// So does one whose name has one of these in it.
const TELLING_PARTS: [&str; 3] = ["_config", "data_source_name", "connection_string"];

/// Each argument of a component, with the name of the block that holds it.
fn arguments(entry: &Entry) -> Vec<(&'static str, &'static Field)> {
    let (mut found, mut seen) = (Vec::new(), Vec::new());
    let mut blocks: Vec<(&str, &Schema)> = vec![("", entry.schema)];
    while let Some((block, schema)) = blocks.pop() {
        if seen.contains(&(block, schema)) {
            continue;
        }
        seen.push((block, schema));
        for field in schema.fields {
            match field.schema() {
                Some(inner) => blocks.push((field.name, inner)),
                None => found.push((block, field)),
            }
        }
    }
    found
}

fn looks_like_a_path_or_an_address(field: &Field) -> bool {
    let ty = match field.ty() {
        Some(Type::List(item)) => Some(*item),
        ty => ty,
    };
    let last_word = field.name.rsplit('_').next().unwrap_or_default();
    matches!(ty, Some(Type::String | Type::Text(_) | Type::Secret | Type::OptionalSecret))
        && (TELLING_WORDS.split_whitespace().any(|word| word == last_word)
            || TELLING_PARTS.iter().any(|part| field.name.contains(part)))
}

#[test]
fn the_table_has_one_row_for_each_entry_of_the_catalogue() {
    let rows: Vec<_> = all().iter().map(|row| row.name).collect();
    let entries: Vec<_> = ENTRIES.iter().map(|entry| entry.name).collect();
    assert_eq!(rows, entries);
}

#[test]
fn every_argument_that_looks_like_a_path_or_an_address_is_in_the_table() {
    let mut missing = BTreeSet::new();
    for entry in ENTRIES {
        let row = facts(entry.name);
        for (block, field) in arguments(entry) {
            let listens =
                row.listeners.iter().any(|it| (it.block, it.argument) == (block, field.name));
            if looks_like_a_path_or_an_address(field)
                && !listens
                && row.meaning(block, field.name).is_none()
            {
                missing.insert(format!("{}: {block} {}", entry.name, field.name));
            }
        }
    }
    assert!(missing.is_empty(), "add these to components/table.rs: {missing:#?}");
}

#[test]
fn every_argument_in_the_table_exists() {
    let mut unknown = Vec::new();
    for entry in ENTRIES {
        let (row, real) = (facts(entry.name), arguments(entry));
        let listeners = row
            .listeners
            .iter()
            .map(|it| Argument::own(it.argument, Meaning::Other).within(it.block));
        for listed in row.arguments.iter().copied().chain(listeners) {
            if !real.iter().any(|(block, field)| listed.is(block, field.name)) {
                unknown.push(format!("{}: {} {}", entry.name, listed.block, listed.name));
            }
        }
    }
    assert!(unknown.is_empty(), "{unknown:#?}");
}

#[test]
fn a_component_takes_data_exactly_if_it_exports_a_receiver() {
    for entry in ENTRIES {
        let has_receiver =
            entry.exports.iter().any(|it| matches!(it.ty(), Some(Type::Receiver(_))));
        // A few sources export one too, though no pipeline leads through them.
        let row = facts(entry.name);
        if !row.is_source() {
            assert_eq!(row.role.takes() != Signals::NONE, has_receiver, "{}", entry.name);
        }
    }
}

fn needs(text: &str) -> Needs {
    let sources = [Source::new("config.alloy", text)];
    crate::analyse(&sources, &Options::default(), |config| {
        Needs::of(config, &BTreeMap::new(), &str::to_owned)
    })
}

#[test]
fn a_privilege_is_needed_only_where_its_condition_holds() {
    let blackbox = |prober| {
        format!(
            "prometheus.exporter.blackbox \"a\" {{ config = \"modules: {{m: {{prober: {prober}}}}}\" }}"
        )
    };
    let unix = |collector| {
        format!("prometheus.exporter.unix \"a\" {{ enable_collectors = [\"{collector}\"] }}")
    };
    for (text, expected) in [
        (blackbox("icmp"), &[Privilege::RawSockets][..]),
        (blackbox("http"), &[]),
        (unix("perf"), &[Privilege::PerfEvents]),
        (unix("ntp"), &[]),
        (format!("declare \"unused\" {{ {} }}", unix("perf")), &[]),
    ] {
        let found: Vec<_> = needs(&text).privileges.iter().map(|need| need.what).collect();
        assert_eq!(found, expected, "{text}");
    }
}

#[test]
fn files_and_endpoints_are_found_with_their_use() {
    let needs = needs(
        r#"otelcol.auth.basic "a" { htpasswd { file = "/users" } }
        loki.secretfilter "a" { gitleaks_config = "/rules" }
        local.file "a" { filename = "/token" }
        loki.write "a" { endpoint { url = "https://logs.example.com/push" } }"#,
    );
    let files: Vec<_> =
        needs.files.iter().map(|need| (&*need.what.path, need.what.usage)).collect();
    assert_eq!(
        files,
        [("/users", Usage::Required), ("/rules", Usage::Required), ("/token", Usage::Followed)]
    );
    let [endpoint] = &needs.endpoints[..] else { panic!("{:?}", needs.endpoints) };
    let address = endpoint.what.address.as_ref().map(|address| address.expose());
    assert_eq!((endpoint.what.api, address), (Api::Loki, Some("https://logs.example.com/push")));
}
