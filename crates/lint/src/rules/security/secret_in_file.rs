use alloy_host_diagnostic::secret::names::{is_placeholder, names_secret};
use alloy_host_diagnostic::secret::shapes::embedded_secrets;
use alloy_host_model::catalogue::Type;
use alloy_host_model::{Attribute, Config, Kind, Value};
use alloy_host_syntax::Location;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "secret-in-file",
    why: "A config is copied, committed and shown in errors and support bundles, so everyone who \
          sees it has a secret that is written in it.",
    bad: r#"remotecfg {
	url          = "https://fleet.example.com"
	bearer_token = "plum-orchard-kettle"
}
"#,
    good: r#"remotecfg {
	url          = "https://fleet.example.com"
	bearer_token = sys.env("FLEET_TOKEN")
}
"#,
    check,
};

/// These arguments have the type of a secret, but only a password within them is one.
const CONTAINERS: [&str; 8] = [
    "connection_string",
    "data_source_name",
    "data_source_names",
    "mongodb_uri",
    "global_config",
    "http_headers",
    "proxy_connect_header",
    "config",
];

/// No shorter text has room for a secret and for what marks it as one.
const SHORTEST: usize = "a:b@/".len();

fn check(config: &Config, report: &mut Report) {
    for attribute in config.attributes() {
        let value = attribute.value();
        if matches!(value.kind, Kind::Bool(_) | Kind::Export { .. })
            || attribute.block().name() == "import.string"
        {
            continue;
        }
        let mut say = |at: Location, what: &str| {
            report.warning(at, format!("{what} is written in the file")).help(
                "read it with `sys.env(\"NAME\")` or `local.file`, and replace it if the \
                       file was shared",
            );
        };
        if let Some(name) = secret_name(attribute)
            && is_written(value)
        {
            say(value.at, &format!("the value of `{name}`"));
            continue;
        }
        let takes_headers =
            || attribute.name().contains("header") || attribute.name().ends_with("params");
        let mut said = None;
        value.walk(&mut |part| {
            let mut named =
                part.members().iter().filter(|it| names_secret(it.key.text) && takes_headers());
            if let Some(member) = named.find(|member| is_written(&member.value)) {
                say(member.value.at, &format!("the value of `{}`", member.key.text));
                said = Some(part.at.span);
            } else if said.is_none_or(|said| !said.contains(part.at.span.start))
                && let Some(offset) = part.text().and_then(|text| within(attribute, text))
            {
                say(part.at_offset(offset), "a password, a token or a private key");
            }
        });
    }
}

/// The name under which all of an attribute's value is a secret.
fn secret_name(attribute: Attribute<'_>) -> Option<&str> {
    let (name, block) = (attribute.name(), attribute.block());
    match (attribute.ty(), name) {
        (Type::Secret, _) => (!CONTAINERS.contains(&name)).then_some(name),
        (_, "value" | "default_value") if block.name() == "header" => {
            block.text("key").filter(|key| names_secret(key))
        }
        (_, "default") if block.name() == "argument" => {
            Some(block.label()).filter(|label| names_secret(label))
        }
        (Type::String | Type::Unknown, _) => names_secret(name).then_some(name),
        _ => None,
    }
}

fn is_written(value: &Value) -> bool {
    match &value.kind {
        Kind::String(text) => {
            let text = text.strip_prefix("Bearer ").or(text.strip_prefix("Basic ")).unwrap_or(text);
            !text.is_empty() && !is_placeholder(text) && !text.starts_with("sys.env(")
        }
        Kind::Number(_) => true,
        Kind::List(parts) => parts.iter().any(is_written),
        Kind::Sum(parts) => parts.iter().all(|part| part.text().is_some() || is_written(part)),
        Kind::Call { function, arguments } => match function.name {
            "coalesce" => arguments.iter().any(is_written),
            name => name != "sys.env" && arguments.iter().all(is_written),
        },
        _ => false,
    }
}

/// The offset of a secret in a longer text.
fn within(attribute: Attribute, text: &str) -> Option<usize> {
    // A pattern that finds secrets, in order to redact them, holds none.
    const PATTERNS: [&str; 9] = [
        "regex",
        "expression",
        "replace",
        "replacement",
        "selector",
        "template",
        "statements",
        "comment",
        "blocked_values",
    ];
    let is_real = |secret: &str| {
        !is_placeholder(secret) && !secret.contains(['*', '(', '[', '\\']) || secret.len() > 200
    };
    if text.len() < SHORTEST || PATTERNS.contains(&attribute.name()) {
        return None;
    }
    let shaped = embedded_secrets(text)
        .into_iter()
        .find(|range| text.get(range.clone()).is_some_and(is_real));
    let assigned = || CONTAINERS.contains(&attribute.name()).then(|| assigned(text))?;
    shaped.map(|range| range.start).or_else(assigned)
}

/// `password=…` in a connection string, or `password: …` in YAML.
fn assigned(text: &str) -> Option<usize> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    text.match_indices(['=', ':']).map(|(sign, _)| sign).find(|sign| {
        let name = text[..*sign].rsplit(|c| !is_name(c)).next().unwrap_or_default();
        let value = || {
            text[sign + 1..]
                .trim_start_matches([' ', '"', '\''])
                .split([' ', ';', '\n', '"', '\''])
                .next()
        };
        (names_secret(name) || name == "SharedAccessKey")
            && value().is_some_and(|it| !it.is_empty() && !is_placeholder(it))
    })
}
