use alloy_host_model::catalogue::Type;
use alloy_host_model::catalogue::facts::{Check, Format, Subject};
use alloy_host_model::strings::formats;
use alloy_host_model::strings::formats::Flaw;
use alloy_host_model::{Config, Kind, Value};
use alloy_host_syntax::Location;

use super::facts::{self, quoted, texts};
use super::{jmespath, operators};
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "malformed-value",
    why: "Some strings must have a form: a URL, an address with its port, a UUID, a JMESPath \
          expression. Alloy finds out when it builds or starts the component.",
    bad: r#"loki.write "local" {
	endpoint {
		url = "127.0.0.1:3100/loki/api/v1/push"
	}
}"#,
    good: r#"loki.write "local" {
	endpoint {
		url = "http://127.0.0.1:3100/loki/api/v1/push"
	}
}"#,
    check,
};

/// The headers that Prometheus's HTTP client refuses to be given.
const RESERVED_HEADERS: &[&str] = &[
    "Accept-Encoding",
    "Authorization",
    "Connection",
    "Content-Encoding",
    "Content-Length",
    "Content-Type",
    "Host",
    "Keep-Alive",
    "Proxy-Authenticate",
    "Proxy-Authorization",
    "User-Agent",
    "Www-Authenticate",
];

fn check(config: &Config, report: &mut Report) {
    for attribute in config
        .attributes()
        .filter(|attribute| matches!(attribute.ty(), Type::Text("common/config.URL")))
    {
        if let Some(Err(Flaw(problem, help))) = attribute.value().text().map(formats::url) {
            report
                .error(attribute.value().at, format!("`{}` {problem}", attribute.name()))
                .help(help);
        }
    }
    facts::each(config, Subject::Format, |case| {
        let &Check::Shaped(name, format) = case.check else { return };
        let Some(value) = case.block.value(name) else { return };
        flaws(value, format, &mut |at, problem, help| {
            case.report(report, at, format!("`{name}` {problem}")).help(help);
        });
    });
}

/// Calls `found` with the place, the problem and the help of each. Texts that may hold a password
/// are never quoted.
fn flaws(value: &Value, format: Format, found: &mut dyn FnMut(Location, &str, &str)) {
    let of_text = match format {
        Format::Url => formats::url,
        Format::HttpUrl => formats::http_url,
        Format::HostAndPort => formats::host_and_port,
        Format::HostAlone => formats::host_alone,
        Format::Uuid => formats::uuid,
        Format::OctalMode => formats::octal_mode,
        Format::JournalMatches => formats::journal_matches,
        Format::LokiPattern => formats::loki_pattern,
        Format::Text(parse) => parse,
        Format::Sole(parse) if value.items().len() == 1 => parse,
        _ => return flaws_of_parts(value, format, found),
    };
    for (value, text) in texts(value) {
        if let Err(Flaw(problem, help)) = of_text(text) {
            found(value.at, problem, help);
        }
    }
}

fn flaws_of_parts(value: &Value, format: Format, found: &mut dyn FnMut(Location, &str, &str)) {
    let keys =
        value.members().iter().map(|member| (value.at.with(member.key.span), member.key.text));
    match format {
        Format::Prefixed(prefixes) => {
            for (value, _) in texts(value)
                .filter(|(_, text)| !prefixes.iter().any(|prefix| text.starts_with(prefix)))
            {
                found(
                    value.at,
                    "starts the wrong way",
                    &format!("start it with {}", quoted(prefixes[0])),
                );
            }
        }
        Format::NoneOf(refused, help) => {
            for (value, text) in texts(value).filter(|(_, text)| refused.contains(text)) {
                found(value.at, &format!("can't be {}", quoted(text)), help);
            }
        }
        Format::NoRepeats => {
            let mut seen = rustc_hash::FxHashSet::default();
            for (value, text) in texts(value).filter(|(_, text)| !seen.insert(*text)) {
                found(value.at, &format!("holds {} twice", quoted(text)), "remove one");
            }
        }
        Format::List(parse) => {
            let texts: Option<Vec<_>> =
                value.list().and_then(|items| items.iter().map(Value::text).collect());
            if let Some(Err(Flaw(problem, help))) = texts.map(|texts| parse(&texts)) {
                found(value.at, problem, help);
            }
        }
        Format::Keys(parse) => {
            for (at, key) in keys {
                if let Err(Flaw(problem, help)) = parse(key) {
                    found(at, &format!("has the key {}, which {problem}", quoted(key)), help);
                }
            }
        }
        Format::Values(parse) => {
            for member in value.members() {
                flaws(&member.value, Format::Text(parse), &mut |at, problem, help| {
                    found(at, &format!("has a value that {problem}"), help);
                });
            }
        }
        Format::OwnHeaders => {
            for (at, key) in keys.filter(|(_, key)| {
                RESERVED_HEADERS.iter().any(|header| header.eq_ignore_ascii_case(key))
            }) {
                found(
                    at,
                    &format!("can't set `{key}`"),
                    "remove it; credentials go in `authorization` or `basic_auth`",
                );
            }
        }
        Format::KeysWithout(prefix) => {
            for (at, _) in keys.filter(|(_, key)| key.starts_with(prefix)) {
                found(
                    at,
                    &format!("can't have a key that starts with {}", quoted(prefix)),
                    "Alloy sets those itself; rename it",
                );
            }
        }
        Format::JmesPaths => {
            for (at, path) in jmespaths(value).filter(|(_, path)| !jmespath::may_compile(path)) {
                found(
                    at,
                    &format!("holds {}, which is not a JMESPath expression", quoted(path)),
                    jmespath::HELP,
                );
            }
        }
        Format::JmesNames => {
            for (at, path) in
                jmespaths(value).filter(|(_, path)| jmespath::is_a_name_read_as_a_sum(path))
            {
                found(
                    at,
                    &format!(
                        "holds {}, which JMESPath reads as arithmetic, so nothing is extracted",
                        quoted(path)
                    ),
                    jmespath::HELP,
                );
            }
        }
        Format::Operators => value.items().iter().for_each(|it| operators::check(it, found)),
        Format::NamedTargets => {
            for target in
                value.items().iter().filter(|target| matches!(target.kind, Kind::Object(_)))
            {
                let address = target.get("address").or(target.get("__address__"));
                let is_lacking =
                    |value: Option<&Value>| value.is_none_or(|it| it.text() == Some(""));
                if is_lacking(target.get("name")) || is_lacking(address) {
                    found(
                        target.at,
                        "holds a target without a name or an address",
                        "give each one the keys `name` and `address`",
                    );
                }
            }
        }
        _ => {}
    }
}

/// The expression of each member is its value, or its key if that is empty.
fn jmespaths<'v>(object: &'v Value) -> impl Iterator<Item = (Location, &'v str)> {
    object.members().iter().filter_map(|member| match member.value.text()? {
        "" => Some((object.at.with(member.key.span), member.key.text)),
        path => Some((member.value.at, path)),
    })
}
