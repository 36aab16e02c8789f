//! Writes the keys that a message mentions as its reader spells them.
//!
//! A diagnostic's message and help mark a key as `` `key:NAME` `` or `` `key:NAME.FIELD` ``, and an
//! assignment as `` `key:NAME = VALUE` ``. VALUE must read the same in TOML and in YAML, as `true`,
//! `5`, `"text"` and `["a", "b"]` do. The command line calls [`spell`] just before it prints.

use alloy_host_diagnostic::report::{Report, Spelling};
use serde_json::Value as Json;

use super::keys::{self, Key};

const MARK: &str = "`key:";

/// The keys that the role `alloy` has a variable for. It takes the others in `alloy_spec`.
const ALLOY_ROLE_VARIABLES: [(&str, &str); 7] = [
    ("version", "alloy_version"),
    ("sha256", "alloy_sha256"),
    ("extra_groups", "alloy_user_groups"),
    ("allow_listeners", "alloy_allow_listeners"),
    ("adopt", "alloy_adopt"),
    ("secret_env", "alloy_env_file_vars"),
    ("custom_args", "alloy_env_file_vars.CUSTOM_ARGS"),
];

/// The key behind a variable of the role `alloy`.
pub fn key_of_alloy_role(variable: &str) -> Option<&'static Key> {
    let listed = ALLOY_ROLE_VARIABLES.iter().find(|(_, name)| *name == variable);
    keys::find(match (listed, variable) {
        (Some((key, _)), _) => key,
        (None, "alloy_uninstall") => "enabled",
        (None, "alloy_config" | "alloy_config_src") => "config_files",
        (None, _) => variable.strip_prefix("alloy_spec.")?,
    })
}

pub fn spell(report: &mut Report) {
    for found in &mut report.diagnostics {
        found.message = spelled(&found.message, report.spelling);
        found.help = found.help.as_deref().map(|help| spelled(help, report.spelling));
    }
}

/// For a report whose text and details quote diagnostics, and hold no data of the user's.
pub fn spell_details(report: &mut Report) {
    fn walk(value: &mut Json, spelling: Spelling) {
        match value {
            Json::String(text) => *text = spelled(text, spelling),
            Json::Array(items) => items.iter_mut().for_each(|item| walk(item, spelling)),
            Json::Object(table) => table.values_mut().for_each(|item| walk(item, spelling)),
            _ => {}
        }
    }
    report.text = spelled(&report.text, report.spelling);
    report.details.values_mut().for_each(|value| walk(value, report.spelling));
}

/// What only looks like a mark, and names no key, stays as it is.
pub fn spelled(text: &str, spelling: Spelling) -> String {
    let mut parts = text.split(MARK);
    let mut result = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let marked = part.split_once('`');
        match marked.and_then(|(inner, rest)| Some((Mention::parse(inner)?, rest))) {
            Some((mention, rest)) => result += &format!("`{}`{rest}", mention.spelled(spelling)),
            None => result += &format!("{MARK}{part}"),
        }
    }
    result
}

struct Mention<'a> {
    key: &'static Key,
    field: Option<&'a str>,
    value: Option<&'a str>,
}

impl<'a> Mention<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let split = |text: &'a str, separator| match text.split_once(separator) {
            Some((before, after)) => (before, Some(after)),
            None => (text, None),
        };
        let (place, value) = split(text, " = ");
        let (name, field) = split(place, ".");
        Some(Self { key: keys::find(name)?, field, value })
    }

    fn spelled(&self, spelling: Spelling) -> String {
        let name = &*self.key.name;
        let mut path = match (spelling, name, self.value) {
            (Spelling::Toml | Spelling::Yaml, ..) => vec![name],
            (Spelling::Inventory, ..) => vec![&*self.key.variable],
            (Spelling::AlloyRole, "enabled", None) => return "alloy_uninstall".into(),
            (Spelling::AlloyRole, "enabled", Some(value)) => {
                return format!("alloy_uninstall: {}", value == "false");
            }
            (Spelling::AlloyRole, "config_files", None) if self.field.is_none() => {
                return "alloy_config` or `alloy_config_src".into();
            }
            (Spelling::AlloyRole, ..) => {
                match ALLOY_ROLE_VARIABLES.iter().find(|(key, _)| *key == name) {
                    Some((_, variable)) => variable.split('.').collect(),
                    None => vec!["alloy_spec", name],
                }
            }
        };
        path.extend(self.field);
        match self.value {
            None => path.join("."),
            Some(value) if spelling == Spelling::Toml => format!("{} = {value}", path.join(".")),
            Some(value) => format!("{}: {value}{}", path.join(": {"), "}".repeat(path.len() - 1)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_caller_reads_its_own_spelling() {
        let spellings = [Spelling::Toml, Spelling::Yaml, Spelling::Inventory, Spelling::AlloyRole];
        for (marked, expected) in [
            (
                "loki_allow_http = true",
                [
                    "loki_allow_http = true",
                    "loki_allow_http: true",
                    "grafana_alloy_loki_allow_http: true",
                    "alloy_spec: {loki_allow_http: true}",
                ],
            ),
            (
                r#"extra_groups = ["adm"]"#,
                [
                    r#"extra_groups = ["adm"]"#,
                    r#"extra_groups: ["adm"]"#,
                    r#"grafana_alloy_extra_groups: ["adm"]"#,
                    r#"alloy_user_groups: ["adm"]"#,
                ],
            ),
            (
                r#"secret_files.db = "/a""#,
                [
                    r#"secret_files.db = "/a""#,
                    r#"secret_files: {db: "/a"}"#,
                    r#"grafana_alloy_secret_files: {db: "/a"}"#,
                    r#"alloy_spec: {secret_files: {db: "/a"}}"#,
                ],
            ),
            (
                "enabled = false",
                [
                    "enabled = false",
                    "enabled: false",
                    "decdn_grafana_cloud_enabled: false",
                    "alloy_uninstall: true",
                ],
            ),
            (
                "metrics_port",
                ["metrics_port", "metrics_port", "decdn_metrics_port", "alloy_spec.metrics_port"],
            ),
        ] {
            let found = spellings.map(|it| spelled(&format!("set `key:{marked}` now"), it));
            assert_eq!(found, expected.map(|it| format!("set `{it}` now")));
        }
    }

    #[test]
    fn other_text_stays_as_it_is() {
        for text in ["`version`", "`key:no_such_key`", "`key:version", "key:version", "`key:`key:"]
        {
            assert_eq!(spelled(text, Spelling::Inventory), text);
        }
    }

    /// A mark that names no key would be printed as it is.
    #[test]
    fn each_mark_in_the_source_names_a_key() {
        let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let entries =
            ["src", "crates"].into_iter().flat_map(|it| walkdir::WalkDir::new(root.join(it)));
        let mut marks = 0;
        for path in entries.map(|entry| entry.unwrap().into_path()) {
            if path.extension().is_none_or(|it| it != "rs") || path.ends_with("spelling.rs") {
                continue;
            }
            for part in std::fs::read_to_string(&path).unwrap().split(MARK).skip(1) {
                let name = part.split(['`', '.', ' ']).next().unwrap();
                let is_literal = !name.is_empty() && !name.contains('{');
                assert!(!is_literal || keys::find(name).is_some(), "{name} in {}", path.display());
                marks += 1;
            }
        }
        assert!(marks > 20);
    }
}
