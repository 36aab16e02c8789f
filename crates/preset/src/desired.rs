//! What a spec asks of a host.

use alloy_host_desired::{
    Config, ConfigFile, Desired, Listener, Program, Source, Timeouts, is_allowed,
};
use alloy_host_diagnostic::Diagnostic;

use super::findings::COMMUNITY_FLAG;
use super::sandbox::Sandbox;
use super::{Rendered, decdn};
use crate::gates::sandbox::host_files;
use crate::spec::value::{Grant, InstallMethod};
use crate::spec::{Checked, Spec};
use alloy_host_model::needs::{Needs, Usage};
use alloy_host_runtime::Unit;

pub fn desired(checked: &Checked, rendered: &Rendered) -> Result<Desired, Diagnostic> {
    let spec = &checked.spec;
    let mut desired = Desired {
        enabled: spec.enabled,
        adopt: spec.adopt,
        stays_stopped: !spec.start,
        program: program(spec),
        user: spec.user.to_string(),
        group: spec.group.to_string(),
        extra_groups: spec.extra_groups.iter().map(ToString::to_string).collect(),
        state_dir: spec.state_dir.to_string(),
        config: Config {
            directory: spec.config_dir.to_string(),
            path: spec.config_file.to_string(),
            ..Config::default()
        },
        secret: Some(rendered.secret.clone()),
        allowed_listeners: spec.allowed_listeners(),
        settings: Vec::from_iter(spec.node_config.as_deref().map(decdn::endpoint_setting)),
        admin: Some(spec.server_http_addr.get()),
        delivery_timeout: spec.require_delivery.then_some(spec.delivery_timeout.length),
        allows_data_stop: spec.allow_data_stop,
        daemon_scrapes: decdn::daemon_scrapes(spec),
        timeouts: Timeouts {
            download: spec.download_timeout.length,
            lock: spec.lock_timeout.length,
            start: spec.start_timeout.length,
            settle: spec.settle_time.length,
            always_settles: checked.layers.get("settle_time").is_some(),
        },
        stored: checked.stored.clone(),
        ..Desired::default()
    };
    if spec.enabled {
        desired.replaces = spec.replaces.iter().map(ToString::to_string).collect();
        desired.positions_from = spec.positions_from.iter().map(ToString::to_string).collect();
        desired.postgres_ports = spec.postgres_ports.iter().map(|port| port.number()).collect();
        desired.config = config(spec, rendered);
        desired.needs = rendered.config.needs.clone();
        let sandbox = Sandbox::new(spec, &desired.needs);
        desired.sandbox = alloy_host_desired::Sandbox {
            allowed: spec.sandbox_allow.iter().map(|grant| grant.as_str()).collect(),
            reads_any_file: sandbox.allows(Grant::AllFiles),
            mounts: sandbox.mounts(spec),
        };
        desired.unit = rendered.unit.clone();
        desired.private_variables = spec.private_variables();
        desired.credentials = rendered.withheld.other_credentials(spec);
        desired.spool = super::spool::spool(spec)?;
        let interval = spec.credentials_pull_interval.as_ref();
        desired.pull_units =
            interval.map(|it| super::unit::credentials_units(spec, it)).transpose()?;
        if spec.needs_own_binary() {
            desired.own_binary = Some(spec.own_binary());
        }
        desired.listeners = listeners(spec, &desired.needs);
    }
    Ok(desired)
}

fn config(spec: &Spec, rendered: &Rendered) -> Config {
    let whole = &rendered.config;
    let mut config = Config {
        directory: spec.config_dir.to_string(),
        path: whole.path.clone(),
        inline_text: spec.extra_config.to_string(),
        host_files: host_files(spec, whole),
        ..Config::default()
    };
    for (path, bytes) in &whole.planned.files {
        // The operator's files may hold passwords.
        let mode = if whole.is_ours(path) { 0o644 } else { 0o640 };
        config.files.insert(path.clone(), ConfigFile { bytes: bytes.clone(), mode });
    }
    for need in &whole.needs.files {
        if need.what.usage == Usage::Required {
            config.read_at_start.push(whole.planned.resolve(&need.what.path));
        }
    }
    let command = Unit::parse([&*rendered.unit]).command_line();
    if let Some(level) = command.flag("stability.level") {
        config.flags.push(format!("--stability.level={level}"));
    }
    if command.is_on(COMMUNITY_FLAG) {
        config.flags.push(format!("--{COMMUNITY_FLAG}"));
    }
    config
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

/// Those of the spec go by their keys, and the others by their components.
fn listeners(spec: &Spec, needs: &Needs) -> Vec<Listener> {
    let mut listeners: Vec<_> = spec.listeners().map(|(key, it)| Listener::tcp(key, it)).collect();
    let allowed = spec.allowed_listeners();
    for need in &needs.listeners {
        let listener = Listener::from(need.what.clone());
        let is_presets =
            spec.otlp_receiver_enabled && listener.owner == "otelcol.receiver.otlp.local";
        // The preset's gate has refused one that is not allowed, with its line.
        if !is_presets && listener.address.is_none_or(|address| is_allowed(address, &allowed)) {
            listeners.push(listener);
        }
    }
    listeners
}
