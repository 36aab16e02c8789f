//! The values that describe the operator's own config, and what it may do.

use std::collections::BTreeMap;

use alloy_host_desired::names::{is_own_unit, is_word};
use alloy_host_diagnostic::secret::Secret;
use alloy_host_runtime::CommandLine;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::{Invalid, Value, text_type};

pub const MAX_CONFIG_FILES: usize = 1000;

/// Flags of `alloy run` that a key sets.
const FLAGS_WITH_KEYS: [(&str, &str); 3] = [
    ("server.http.listen-addr", "server_http_addr"),
    ("stability.level", "stability_level"),
    ("storage.path", "state_dir"),
];

text_type!(
    /// A path that stays below the directory that it starts in.
    FileName,
    |path| {
        let is_name = |name: &str| !matches!(name, "" | "." | "..") && name.len() <= 200;
        if path.len() <= 1024 && path.split('/').all(is_name) && !path.contains(char::is_control) { Ok(path) } else { Err(Invalid::expected(
            "a plain relative path",
            "names of up to 200 bytes between slashes, with no `.`, `..` or control character",
        )) }
    }
);

text_type!(
    /// The name of a variable, or of a systemd credential.
    SecretName,
    |name| if is_word(&name, 100, "._-") && !name.starts_with(['.', '-']) { Ok(name) } else { Err(Invalid::expected("a name", "the secret's name, not its value: A-Z a-z 0-9 . _ -")) }
);

text_type!(
    /// Another program's service. Its suffix is added if it is left out.
    ServiceName,
    |name| {
        let stem = name.trim().strip_suffix(".service").unwrap_or(name.trim());
        let name = format!("{stem}.service");
        if !is_word(stem, 200, "._-@:") || stem.starts_with(['-', '.']) {
            return Err(Invalid::expected("a list of services", "each as \"promtail.service\""));
        }
        if is_own_unit(&name) {
            let help = "take it out; `key:adopt = true` takes over an Alloy";
            return Err(Invalid::new(format!("but {name} is our own unit"), help));
        }
        Ok(name)
    }
);

text_type!(
    /// What Mimir, Loki and Tempo take in `X-Scope-OrgID`.
    Tenant,
    |name| if is_word(&name, 150, "!-_.*'()") && !matches!(&*name, "." | "..") { Ok(name) } else { Err(Invalid::expected("a tenant", "1 to 150 of A-Z a-z 0-9 ! - _ . * ' ( )")) }
);

text_type!(
    /// One flag of `alloy run`, with its value.
    Flag,
    |flag| {
        let flag = flag.trim();
        let name = flag.split('=').next().and_then(|name| name.strip_prefix("--"));
        let name = name.filter(|name| is_word(name, 100, ".-") && !flag.contains(char::is_control));
        let Some(name) = name else {
            return Err(Invalid::expected("a list of flags", "each as \"--name\" or \"--name=value\""));
        };
        match FLAGS_WITH_KEYS.iter().find(|(flag, _)| *flag == name) {
            Some((_, key)) => Err(Invalid::new(format!("but `--{name}` has a key"), format!("set `key:{key}`"))),
            None if name.starts_with("config.") => Err(Invalid::new(
                "but only a config in Alloy's own language can be checked",
                "convert it once, with `alloy-host init DIR --from FILE`",
            )),
            None if name == "server.http.ui-path-prefix" => Err(Invalid::new(
                "but that prefix moves the API by which a start is verified",
                "remove it, and have your proxy strip the prefix",
            )),
            None => Ok(flag.to_owned()),
        }
    }
);

text_type!(
    /// Flags of `alloy run`, with blanks between them.
    FlagText,
    |text| match CommandLine::of_flags(&text) {
        None => Err(Invalid::new("with a quote that is not closed", "close it")),
        Some(line) if line.positional.is_empty() => Ok(text),
        Some(_) => Err(Invalid::new(
            "with a word that belongs to no flag",
            "write each flag as --name or --name=value, and leave the config's path out",
        )),
    }
);

/// Variables by name.
#[derive(Clone, Debug, Serialize)]
pub struct Environment(pub BTreeMap<String, String>);

impl Value for Environment {
    fn parse(json: &Json) -> Result<Self, Invalid> {
        let variable = |(name, value): (String, &Json)| {
            if !is_word(&name, 100, "_") || name.starts_with(|c: char| c.is_ascii_digit()) {
                let help = "keep names to A-Z a-z 0-9 _, with no digit first";
                return Err(Invalid::new("with a name that no variable can have", help));
            }
            let value = match value {
                Json::Bool(_) | Json::Number(_) => value.to_string(),
                _ => String::parse(value)?,
            };
            if value.contains(char::is_control) {
                let help = "keep it to one line, or put it in a file of `key:secret_files`";
                return Err(Invalid::new(format!("with a control character in {name}"), help));
            }
            Ok((name, value))
        };
        table(json)?.map(variable).collect::<Result<_, _>>().map(Self)
    }

    fn schema() -> Json {
        json!({"type": "object", "additionalProperties": {"type": ["string", "number", "boolean"]}})
    }
}

/// Variables that go into the secret file. Templates never see them.
#[derive(Clone, Debug)]
pub struct SecretEnvironment(pub Vec<(String, Secret)>);

impl Serialize for SecretEnvironment {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_unit()
    }
}

impl Value for SecretEnvironment {
    const IS_SECRET: bool = true;

    fn parse(json: &Json) -> Result<Self, Invalid> {
        let variables = Environment::parse(json)?.0.into_iter();
        Ok(Self(variables.map(|(name, value)| (name, Secret::new(value))).collect()))
    }

    fn schema() -> Json {
        Environment::schema()
    }
}

/// Texts by their path below the config's directory. They may hold passwords.
#[derive(Clone, Debug)]
pub struct ConfigFiles(pub Vec<(FileName, Secret)>);

impl Serialize for ConfigFiles {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_unit()
    }
}

impl Value for ConfigFiles {
    const IS_SECRET: bool = true;

    fn parse(json: &Json) -> Result<Self, Invalid> {
        let file = |(name, text): (String, &Json)| {
            let name = FileName::parse(&name.into()).map_err(|invalid| Invalid {
                problem: format!("with a name {}", invalid.problem),
                ..invalid
            })?;
            if name.match_indices('/').any(|(end, _)| json.get(&name[..end]).is_some()) {
                return Err(Invalid::new(format!("where {name} lies in a file"), "rename one"));
            }
            Ok((name, Secret::new(String::parse(text)?)))
        };
        match table(json)?.map(file).collect::<Result<Vec<_>, _>>()? {
            files if files.len() <= MAX_CONFIG_FILES => Ok(Self(files)),
            _ => Err(Invalid::new(format!("of over {MAX_CONFIG_FILES} files"), "join some")),
        }
    }

    fn schema() -> Json {
        json!({"type": "object", "additionalProperties": {"type": "string"}})
    }
}

fn table(json: &Json) -> Result<impl Iterator<Item = (String, &Json)>, Invalid> {
    match json {
        Json::Object(_) | Json::Null => {
            Ok(json.as_object().into_iter().flatten().map(|(name, value)| (name.clone(), value)))
        }
        _ => Err(Invalid::expected("a table", "names with their values")),
    }
}
