//! The catalogue, against what is known of Alloy 1.19 from elsewhere.

use alloy_host_model::catalogue;
use alloy_host_model::catalogue::{ENTRIES, Placement, Stability};

#[test]
fn it_has_every_component_at_its_level() {
    let components = || ENTRIES.iter().filter(|entry| entry.placement == Placement::Component);
    let at =
        |level| components().filter(|entry| !entry.community && entry.stability == level).count();
    assert_eq!(Stability::ALL.map(at), [144, 10, 25]);
    assert_eq!(components().filter(|entry| entry.community).count(), 5);
    assert!(ENTRIES.is_sorted_by_key(|entry| entry.name), "the search is binary");
}

#[test]
fn a_shared_block_has_the_defaults_of_the_place_where_it_stands() {
    let default = |component, block, argument| {
        let schema = catalogue::entry(component).unwrap().schema;
        schema.field(block).unwrap().schema().unwrap().field(argument).unwrap().default()
    };
    use catalogue::Literal::Text;
    assert_eq!(default("otelcol.receiver.otlp", "grpc", "endpoint"), Text("0.0.0.0:4317"));
    assert_eq!(
        default("otelcol.extension.jaeger_remote_sampling", "grpc", "endpoint"),
        Text("0.0.0.0:14250")
    );
    assert_eq!(default("loki.write", "endpoint", "batch_size"), Text("1MiB"));
}

#[test]
fn every_name_can_be_described() {
    for name in catalogue::names() {
        let description = catalogue::describe(name).unwrap();
        assert!(description.to_string().starts_with(name));
        assert_eq!(serde_json::to_value(&description).unwrap()["name"], name);
    }
    assert!(catalogue::describe("loki").is_none());
}

#[test]
fn a_description_reads_well_as_text_and_as_json() {
    let describe = |name| catalogue::describe(name).unwrap();
    let texts = ["loki.relabel", "remote.http", "foreach", "string.format", "env"]
        .map(|name| describe(name).to_string());
    insta::assert_snapshot!("text", texts.join("\n"));
    insta::assert_snapshot!("json", serde_json::to_string_pretty(&describe("local.file")).unwrap());
}

#[test]
fn every_deprecated_function_has_a_replacement() {
    for function in catalogue::FUNCTIONS {
        assert_eq!(function.replacement().is_some(), function.deprecated, "{}", function.name);
    }
}
