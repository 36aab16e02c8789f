//! What a spec asks of the secret file: who writes it, and the keys that it must have.

use std::path::Path;

use alloy_host_desired::variables::assignment;
use alloy_host_desired::{KnownSecrets, SecretFile, SecretKey, SecretSource};
use alloy_host_diagnostic::secret::Secret;
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_runtime::env_file::EnvFile;

use super::own::OwnConfig;
use crate::spec::connection::{self, OTLP_USER, Setting, TOKEN};
use crate::spec::value::{HttpUrl, HttpsUrl, Id, Value};
use crate::spec::{Checked, Spec};

pub fn secret_file(
    checked @ Checked { spec, .. }: &Checked,
    own: Option<&OwnConfig>,
) -> SecretFile {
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
    SecretFile { path, source: source(checked), overwrite, keys }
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

/// The spec's secrets, and those of the secret file if it is here and this user may read it.
pub fn known_secrets(spec: &Spec) -> KnownSecrets {
    let mut known = KnownSecrets::default();
    let file = alloy_host_fs::open_regular(Path::new(&*spec.secret_file));
    if let Ok(bytes) = file.and_then(|file| alloy_host_fs::read_limited(file, 8)) {
        known.add_file(&EnvFile::parse(&bytes));
    }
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
        let message = format!("`environment` and the secret file give {name} different values");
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
