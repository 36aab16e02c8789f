//! The spec's JSON Schema. The role's defaults and argument specs are generated from it.

use serde_json::{Value as Json, json};

use super::keys::{self, Key};

pub fn schema() -> Json {
    let properties: serde_json::Map<_, _> =
        keys::all().iter().map(|key| (key.name.clone(), property(key))).collect();
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "alloy-host spec",
        "description": "Each key may also be spelled as its x-variable, the name in an Ansible inventory.",
        "type": "object",
        "properties": properties,
        "additionalProperties": false,
    })
}

/// Whether its value, or each item or field of that, is text.
pub fn takes_text(key: &Key) -> bool {
    let is_scalar = |kind: &str| (key.schema)()["type"] == kind;
    !["integer", "number", "boolean"].into_iter().any(is_scalar) && !is_nested(key)
}

/// Whether it is a table of tables. Each other table's fields are text.
pub fn is_nested(key: &Key) -> bool {
    (key.schema)() == json!({"type": "object"})
}

fn property(key: &Key) -> Json {
    let mut property = (key.schema)();
    property["description"] = key.about.as_str().into();
    property["default"] = key.default.clone();
    property["x-variable"] = key.variable.as_str().into();
    if key.is_secret {
        property["x-secret"] = true.into();
    }
    property
}
