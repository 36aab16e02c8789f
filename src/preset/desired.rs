//! What a spec asks of a host.

use alloy_host_desired::{
    Config, ConfigFile, Desired, Listener, Program, SecretFile, SecretKey, SecretSource, Source,
    Timeouts,
};

use super::decdn;
use crate::diagnostic::Diagnostic;
use crate::secret::Secret;
use crate::spec::connection::{self, OTLP_USER, TOKEN};
use crate::spec::value::{HttpsUrl, Id, InstallMethod, Value};
use crate::spec::{Checked, Spec};
use crate::{code, lint};

/// `journal_groups` are those that the host has.
pub fn desired(
    checked: &Checked,
    pipelines: &str,
    journal_groups: &[&str],
) -> Result<Desired, Diagnostic> {
    let spec = &checked.spec;
    let mut desired = Desired {
        enabled: spec.enabled,
        adopt: spec.adopt,
        program: program(spec),
        user: spec.user.to_string(),
        group: spec.group.to_string(),
        extra_groups: spec.extra_groups.iter().map(ToString::to_string).collect(),
        reads_journal: spec.logs_enabled,
        state_dir: spec.state_dir.to_string(),
        config: Config {
            directory: spec.config_dir.to_string(),
            path: spec.config_file.to_string(),
            is_remote: spec.fleet_url.is_some(),
            ..Config::default()
        },
        secret: Some(secret_file(checked)),
        settings: Vec::from_iter(spec.node_config.as_deref().map(decdn::endpoint_setting)),
        admin: Some(spec.server_http_addr.get()),
        timeouts: Timeouts {
            download: spec.download_timeout.length,
            lock: spec.lock_timeout.length,
            start: spec.start_timeout.length,
            settle: spec.settle_time.length,
        },
        stored: checked.stored.clone(),
        ..Desired::default()
    };
    if spec.enabled {
        let bytes = super::config(spec, pipelines)?.into_bytes();
        desired.config.files.insert(desired.config.path.clone(), ConfigFile { bytes, mode: 0o644 });
        desired.unit = super::unit(spec, journal_groups)?;
        let command = lint::install::Unit::parse([&*desired.unit]).command_line();
        let stability = command.flag("stability.level");
        desired.config.flags.extend(stability.map(|level| format!("--stability.level={level}")));
        let interval = spec.credentials_pull_interval.as_ref();
        desired.pull_units = interval.map(super::unit::credentials_units).transpose()?;
        desired.listeners = listeners(spec);
    }
    Ok(desired)
}

fn program(spec: &Spec) -> Program {
    let path = |path: Option<&str>| path.unwrap_or_default().to_owned();
    let package =
        |file, key| Source::Package { path: path(file), key, format: spec.install_method.as_str() };
    let source = match spec.install_method {
        InstallMethod::Release => Source::Release(spec.release_base.to_string()),
        InstallMethod::Deb => package(spec.deb_path.as_deref(), "deb_path"),
        InstallMethod::Rpm => package(spec.rpm_path.as_deref(), "rpm_path"),
        InstallMethod::Manual => Source::Binary(path(spec.manual_bin_src.as_deref())),
    };
    let sha256 = match (&source, &spec.manual_bin_sha256) {
        (Source::Binary(_), Some(pin)) => {
            ["amd64", "arm64"].map(|arch| (arch.into(), pin.to_string())).into()
        }
        (Source::Binary(_), None) => [].into(),
        _ => spec.sha256.of_version(&spec.version),
    };
    Program { source, sha256, binary: spec.binary().into(), version: spec.version.to_string() }
}

fn listeners(spec: &Spec) -> Vec<Listener> {
    let mut listeners = spec.listeners().map(|(key, address)| Listener::tcp(key, address)).to_vec();
    if !spec.extra_config.is_empty() {
        let extra = [lint::Source::new("extra_config", &*spec.extra_config)];
        let options = lint::Options { partial: true, ..lint::Options::default() };
        listeners.extend(lint::analyse(&extra, &options, |config| Listener::declared(config)));
    }
    listeners
}

fn secret_file(Checked { spec, stored, .. }: &Checked) -> SecretFile {
    let source = match (&spec.api_token, &spec.credentials_file) {
        (Some(token), _) => {
            let quoted = serde_json::Value::from(token.0.expose());
            SecretSource::Inventory(Some(Secret::new(format!("{TOKEN}={quoted}\n"))))
        }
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
    let mut keys: Vec<_> = connection::from_secret_file(spec)
        .map(|it| key(it.variable, Some(it.key), if it.is_url() { url } else { word }))
        .collect();
    keys.push(key(TOKEN, None, word));
    if spec.otlp_username.is_none() {
        keys.push(SecretKey {
            is_required: false,
            ..key(OTLP_USER, Some("otlp_username"), valid::<Id>)
        });
    }
    SecretFile {
        path: spec.secret_file.to_string(),
        source,
        overwrite: spec.overwrite_host_file,
        keys,
    }
}

fn word(key: &str, value: &str) -> Option<Diagnostic> {
    let message = format!("the value of {key} holds a blank, or a character that is not ASCII");
    let error = Diagnostic::error(code::SECRET_SYNTAX, message)
        .help("paste it again, with no curly quotes");
    (!value.bytes().all(|byte| byte.is_ascii_graphic())).then_some(error)
}

fn url(key: &str, value: &str) -> Option<Diagnostic> {
    word(key, value).or_else(|| valid::<HttpsUrl>(key, value))
}

fn valid<T: Value>(key: &str, value: &str) -> Option<Diagnostic> {
    let invalid = T::parse(&value.into()).err()?;
    let message = format!("{key} has a value {}", invalid.problem);
    Some(Diagnostic::error(invalid.code, message).help(invalid.help))
}
