//! What a spec asks of the secret file: who writes it, and the keys that it must have.

use alloy_host_desired::spool::Sink;
use alloy_host_desired::variables::assignment;
use alloy_host_desired::{KnownSecrets, SecretFile, SecretKey, SecretSource};
use alloy_host_diagnostic::secret::Secret;
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_model::needs::Needs;
use alloy_host_runtime::env_file::EnvFile;

use crate::spec::connection::{self, OTLP_USER, Setting, TOKEN};
use crate::spec::value::{Auth, HttpUrl, HttpsUrl, Id, Preset, Value};
use crate::spec::{Checked, PRESET_HINT, Spec};

/// systemd gives these to every service, and our unit adds `HOSTNAME` where the config reads it.
const GIVEN_VARIABLES: [&str; 8] =
    ["HOME", "HOSTNAME", "INVOCATION_ID", "LOGNAME", "PATH", "SHELL", "STATE_DIRECTORY", "USER"];

pub fn secret_file(checked @ Checked { spec, .. }: &Checked, needs: &Needs) -> SecretFile {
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
    for name in variables_without_value(spec, needs) {
        if !keys.iter().any(|key| key.name == name && key.is_required) {
            keys.push(key(name, Some("environment"), |_, _| None));
        }
    }
    keys.retain(|key| !spec.environment.0.contains_key(&key.name));
    let (path, overwrite) = (spec.secret_file.to_string(), spec.overwrite_host_file);
    let alternatives = alternatives(checked, &keys);
    SecretFile { path, source: source(checked), overwrite, keys, alternatives }
}

/// The settings with which Alloy would need fewer of these keys.
fn alternatives(checked @ Checked { spec, .. }: &Checked, keys: &[SecretKey]) -> Vec<String> {
    let mut ways = Vec::new();
    if checked.has_unasked_preset() {
        ways.push(PRESET_HINT.to_owned());
    }
    if keys.iter().any(|key| key.instead == Some("environment")) {
        ways.push("a variable that is no secret can go in `key:environment`".to_owned());
    }
    // Grafana Cloud, whose URLs are in the secret file, always asks for a login.
    let may_be_open = |sink: &Sink| {
        spec.backend(*sink).auth != Auth::None
            && (spec.url(*sink).is_some() || spec.preset == Preset::Host)
    };
    let logins = connection::sinks(spec).filter(may_be_open);
    let logins: Vec<_> =
        logins.map(|sink| format!("`key:{} = \"none\"`", sink.key("auth"))).collect();
    if !logins.is_empty() {
        ways.push(format!("for a backend with no login, set {}", logins.join(", ")));
    }
    ways
}

/// The keys of `sys.env` that only the secret file can give.
fn variables_without_value<'a>(spec: &Spec, needs: &'a Needs) -> impl Iterator<Item = &'a str> {
    let known = spec.known_variables();
    let keys = needs.variables.iter().filter(|read| !read.has_fallback).map(|read| &*read.key);
    keys.filter(move |key| !known.contains_key(*key) && !GIVEN_VARIABLES.contains(key))
}

fn source(Checked { spec, stored, layers, .. }: &Checked) -> SecretSource {
    let token = spec.api_token.iter().map(|token| (TOKEN.to_owned(), token.0.clone()));
    let given: Vec<_> = token.chain(spec.secret_env.0.iter().cloned()).collect();
    let removed = layers.removed_secrets.clone();
    if layers.adds_to_stored_secrets() && !(given.is_empty() && removed.is_empty()) {
        return SecretSource::Amendment { set: given.into_iter().collect(), removed };
    }
    let is_emptied = layers.token_was_set && layers.sets_all_secrets();
    if !given.is_empty() || (is_emptied && spec.credentials_file.is_none()) {
        let lines = given.iter().map(|(name, value)| assignment(name, value) + "\n");
        return SecretSource::Inventory(Some(Secret::new(String::from_iter(lines))));
    }
    match spec.credentials_file {
        Some(_) => SecretSource::Store(None),
        None if stored.api_token_set => SecretSource::Inventory(None),
        None => SecretSource::Host,
    }
}

/// The secrets of the spec and of the secret file, which no output may show.
pub fn known_secrets(spec: &Spec, secret_file: &EnvFile) -> KnownSecrets {
    let mut known = KnownSecrets::default();
    known.add_file(secret_file);
    let token = spec.api_token.iter().map(|token| (TOKEN.to_owned(), token.0.clone()));
    for (name, value) in token.chain(spec.secret_env.0.clone()).chain(spec.private_variables()) {
        known.add(&name, value.expose());
    }
    known
}

/// systemd gives the file's value precedence, so the spec's would have no effect.
pub fn clashes(spec: &Spec, file: &EnvFile) -> Vec<Diagnostic> {
    let clash = |(name, value): (&String, &String)| {
        let entry = file.get(name).filter(|entry| entry.value.expose() != value)?;
        let message = format!("`key:environment` and the secret file give {name} different values");
        let help = format!(
            "keep one: `--set environment-={name}` leaves the file's, and `--set secret_env-={name}` the spec's"
        );
        let error = Diagnostic::error(code::INVALID_VALUE, message).help(help);
        Some(error.file(&*spec.secret_file).line(entry.line))
    };
    spec.environment.0.iter().filter_map(clash).collect()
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
