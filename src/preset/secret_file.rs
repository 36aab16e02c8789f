//! What a spec asks of the secret file: who writes it, and the keys that it must have.

use alloy_host_desired::{SecretFile, SecretKey, SecretSource};

use super::own::OwnConfig;
use crate::code;
use crate::diagnostic::Diagnostic;
use crate::secret::Secret;
use crate::spec::connection::{self, OTLP_USER, Setting, TOKEN};
use crate::spec::value::{HttpUrl, HttpsUrl, Id, Value};
use crate::spec::{Checked, Spec};

pub fn secret_file(Checked { spec, stored, .. }: &Checked, own: Option<&OwnConfig>) -> SecretFile {
    let source = match (text(spec), &spec.credentials_file) {
        (Some(text), _) => SecretSource::Inventory(Some(text)),
        (None, Some(_)) => SecretSource::Store(None),
        (None, None) if stored.api_token_set => SecretSource::Inventory(None),
        (None, None) => SecretSource::Host,
    };
    let key = |name: &str, instead, check| SecretKey {
        name: name.into(),
        is_required: true,
        instead,
        check,
    };
    let of_setting = |it: Setting| match (it.is_url(), spec.backend(it.sink).allow_http) {
        (true, true) => key(it.variable, Some(it.key), url::<HttpUrl>),
        (true, false) => key(it.variable, Some(it.key), url::<HttpsUrl>),
        (false, _) => key(it.variable, Some(it.key), word),
    };
    let mut keys: Vec<_> = connection::from_secret_file(spec).map(of_setting).collect();
    keys.extend(connection::secret_keys(spec).into_iter().map(|name| key(name, None, word)));
    if connection::shares_user(spec) {
        keys.push(SecretKey {
            is_required: false,
            ..key(OTLP_USER, Some("otlp_username"), valid::<Id>)
        });
    }
    for name in own.into_iter().flat_map(|own| own.secret_keys(spec)) {
        if !keys.iter().any(|key| key.name == name && key.is_required) {
            keys.push(key(name, Some("environment"), |_, _| None));
        }
    }
    keys.retain(|key| !spec.environment.0.contains_key(&key.name));
    let (path, overwrite) = (spec.secret_file.to_string(), spec.overwrite_host_file);
    SecretFile { path, source, overwrite, keys }
}

/// The whole file, where the spec writes it.
fn text(spec: &Spec) -> Option<Secret> {
    let token = spec
        .api_token
        .iter()
        .map(|token| format!("{TOKEN}={}\n", serde_json::Value::from(token.0.expose())));
    let variables = spec.secret_env.0.iter().map(|(name, value)| {
        let escaped = ['\\', '"', '$', '`']
            .into_iter()
            .fold(value.expose().to_owned(), |text, sign| text.replace(sign, &format!("\\{sign}")));
        format!("{name}=\"{escaped}\"\n")
    });
    Some(token.chain(variables).collect::<String>())
        .filter(|text| !text.is_empty())
        .map(Secret::new)
}

fn word(key: &str, value: &str) -> Option<Diagnostic> {
    let message = format!("the value of {key} holds a blank, or a character that is not ASCII");
    let error = Diagnostic::error(code::SECRET_SYNTAX, message)
        .help("paste it again, with no curly quotes");
    (!value.bytes().all(|byte| byte.is_ascii_graphic())).then_some(error)
}

fn url<T: Value>(key: &str, value: &str) -> Option<Diagnostic> {
    word(key, value).or_else(|| valid::<T>(key, value))
}

fn valid<T: Value>(key: &str, value: &str) -> Option<Diagnostic> {
    let invalid = T::parse(&value.into()).err()?;
    let message = format!("{key} has a value {}", invalid.problem);
    Some(Diagnostic::error(invalid.code, message).help(invalid.help))
}
