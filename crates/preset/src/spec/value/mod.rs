//! The types of spec values. One that exists is valid.

mod address;
mod digests;
mod listener;
mod own;
mod path;
mod quantity;
mod words;

use std::collections::BTreeMap;

pub use address::*;
use alloy_host_diagnostic::code;
pub use digests::Digests;
pub use listener::*;
pub use own::*;
pub use path::*;
pub use quantity::*;
use serde_json::{Value as Json, json};
pub use words::*;

pub trait Value: Sized {
    const IS_SECRET: bool = false;

    fn parse(json: &Json) -> Result<Self, Invalid>;

    fn schema() -> Json {
        json!({"type": "string"})
    }
}

/// Why a value was refused. The key and the value are put in front of `problem`.
#[derive(Debug)]
pub struct Invalid {
    pub code: &'static str,
    pub problem: String,
    pub help: String,
}

impl Invalid {
    pub fn new(problem: impl Into<String>, help: impl Into<String>) -> Self {
        Self { code: code::INVALID_VALUE, problem: problem.into(), help: help.into() }
    }

    /// `kind` names the type, and `form` says how to write it.
    pub fn expected(kind: &str, form: &str) -> Self {
        Self::new(format!("which is not {kind}"), format!("write {form}"))
    }

    pub fn code(mut self, code: &'static str) -> Self {
        self.code = code;
        self
    }
}

/// Ids and labels are often written as bare numbers, and YAML reads `key:` as null.
fn text(json: &Json) -> Result<String, Invalid> {
    match json {
        Json::String(text) => Ok(text.clone()),
        Json::Number(number) => Ok(number.to_string()),
        Json::Null => Ok(String::new()),
        _ => Err(Invalid::expected("text", "it in quotes")),
    }
}

/// A text type with one way in: `$check` returns its canonical form.
macro_rules! text_type {
    ($(#[$doc:meta])* $name:ident, $check:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
        pub struct $name(String);

        impl super::Value for $name {
            fn parse(json: &serde_json::Value) -> Result<Self, super::Invalid> {
                let check: fn(String) -> Result<String, super::Invalid> = $check;
                check(super::text(json)?).map(Self)
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.write_str(&self.0)
            }
        }
    };
}
use text_type;

impl Value for String {
    fn parse(json: &Json) -> Result<Self, Invalid> {
        text(json)
    }
}

impl Value for bool {
    fn parse(json: &Json) -> Result<Self, Invalid> {
        let word = json.as_str().map(|word| word.trim().to_ascii_lowercase());
        match (json, word.as_deref()) {
            (Json::Bool(value), _) => Ok(*value),
            (_, Some("true" | "yes" | "on")) => Ok(true),
            (_, Some("false" | "no" | "off")) => Ok(false),
            _ => Err(Invalid::expected("a boolean", "true or false")),
        }
    }

    fn schema() -> Json {
        json!({"type": "boolean"})
    }
}

/// An empty string is "not set", as in the inventory.
impl<T: Value> Value for Option<T> {
    const IS_SECRET: bool = T::IS_SECRET;

    fn parse(json: &Json) -> Result<Self, Invalid> {
        if json.is_null() || json == "" { Ok(None) } else { T::parse(json).map(Some) }
    }

    fn schema() -> Json {
        T::schema()
    }
}

/// A value, or the word `preset` for the preset's own. The role passes every default on, so a
/// default that is a value could not be told from one that was chosen.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct OrPreset<T>(pub Option<T>);

impl<T: Value> Value for OrPreset<T> {
    fn parse(json: &Json) -> Result<Self, Invalid> {
        if json == "preset" { Ok(Self(None)) } else { T::parse(json).map(Some).map(Self) }
    }

    fn schema() -> Json {
        let mut schema = T::schema();
        match schema.get_mut("enum").and_then(Json::as_array_mut) {
            Some(words) => words.push("preset".into()),
            None => schema["type"] = json!([schema["type"], "string"]),
        }
        schema
    }
}

/// Text is split at commas, as Ansible does for a list.
impl<T: Value> Value for Vec<T> {
    fn parse(json: &Json) -> Result<Self, Invalid> {
        match json {
            Json::Array(items) => items.iter().map(T::parse).collect(),
            Json::String(list) => {
                let items = list.split(',').map(str::trim).filter(|item| !item.is_empty());
                items.map(|item| T::parse(&item.into())).collect()
            }
            Json::Null => Ok(Self::new()),
            _ => Err(Invalid::expected("a list", r#"["a", "b"]"#)),
        }
    }

    fn schema() -> Json {
        json!({"type": "array", "items": T::schema()})
    }
}

impl<T: Value> Value for BTreeMap<String, T> {
    fn parse(json: &Json) -> Result<Self, Invalid> {
        match json {
            Json::Object(table) => {
                table.iter().map(|(name, item)| Ok((name.clone(), T::parse(item)?))).collect()
            }
            Json::Null => Ok(Self::new()),
            _ => Err(Invalid::expected("a table", "names with their values")),
        }
    }

    fn schema() -> Json {
        json!({"type": "object", "additionalProperties": T::schema()})
    }
}

impl Value for alloy_host_baseline::Rules {
    fn parse(json: &Json) -> Result<Self, Invalid> {
        let rules = serde_json::from_value::<Option<Self>>(json.clone()).map_err(|error| {
            Invalid::new(format!("where {error}"), "copy it from `alloy-host cloud render`")
        })?;
        Ok(rules.unwrap_or_default())
    }

    fn schema() -> Json {
        json!({"type": "object"})
    }
}

/// An enum that is written as one of a few words.
macro_rules! choice {
    ($name:ident { $($variant:ident = $word:literal),* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
        pub enum $name {
            $(#[serde(rename = $word)] $variant),*
        }

        impl Value for $name {
            fn parse(json: &Json) -> Result<Self, Invalid> {
                match json.as_str() {
                    $(Some($word) => Ok(Self::$variant),)*
                    _ => Err(Invalid::expected("a choice", &format!("one of {}", [$($word),*].join(", ")))),
                }
            }

            fn schema() -> Json {
                json!({"type": "string", "enum": [$($word),*]})
            }
        }

        impl $name {
            #[allow(dead_code, reason = "most choices are only matched on")]
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),*
                }
            }
        }
    };
}

choice!(InstallMethod { Release = "release", Deb = "deb", Rpm = "rpm", Manual = "manual" });
choice!(Preset { Decdn = "decdn", Host = "host", None = "none" });
choice!(Auth { None = "none", Basic = "basic", Bearer = "bearer" });
choice!(Grant { AllFiles = "all-files", Processes = "processes", Ebpf = "ebpf" });
choice!(Buffer { Memory = "memory", Disk = "disk" });
choice!(Redact { Urls = "urls", Secrets = "secrets", None = "none" });
choice!(MetricSet { All = "all", Minimal = "minimal" });
choice!(Stability {
    GenerallyAvailable = "generally-available",
    PublicPreview = "public-preview",
    Experimental = "experimental"
});
