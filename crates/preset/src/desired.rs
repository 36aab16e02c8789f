//! What a spec asks of a host.

use alloy_host_desired::{
    Config, ConfigFile, Desired, Listener, Program, Source, Timeouts, is_allowed,
};
use alloy_host_diagnostic::Diagnostic;

use super::findings::COMMUNITY_FLAG;
use super::sandbox::Sandbox;
use super::{Rendered, decdn};
use crate::spec::value::InstallMethod;
use crate::spec::{Checked, Spec};

pub fn desired(checked: &Checked, rendered: &Rendered) -> Result<Desired, Diagnostic> {
    let needs = rendered.own.as_ref().map(|own| &own.needs);
    let spec = &checked.spec;
    let mut desired = Desired {
        enabled: spec.enabled,
        adopt: spec.adopt,
        stays_stopped: !spec.start,
        program: program(spec),
        user: spec.user.to_string(),
        group: spec.group.to_string(),
        extra_groups: spec.extra_groups.iter().map(ToString::to_string).collect(),
        reads_journal: Sandbox::new(spec, needs).reads_journal,
        state_dir: spec.state_dir.to_string(),
        config: Config {
            directory: spec.config_dir.to_string(),
            path: spec.config_file.to_string(),
            inline_text: spec.extra_config.to_string(),
            is_remote: spec.fleet_url.is_some() || needs.is_some_and(|needs| needs.is_remote),
            ..Config::default()
        },
        secret: Some(rendered.secret.clone()),
        allowed_listeners: spec.allowed_listeners(),
        settings: Vec::from_iter(spec.node_config.as_deref().map(decdn::endpoint_setting)),
        admin: Some(spec.server_http_addr.get()),
        delivery_timeout: spec.require_delivery.then_some(spec.delivery_timeout.length),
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
        if let Some(own) = &rendered.own {
            desired.config.path = desired.config.directory.clone();
            desired.config.read_at_start = own.read_at_start();
            for (path, bytes) in own.planned.files.clone() {
                // The operator's files may hold passwords.
                let mode = if own.is_rendered(&path) { 0o644 } else { 0o640 };
                desired.config.files.insert(path, ConfigFile { bytes, mode });
            }
        } else {
            let bytes = super::config(spec, &rendered.pipelines)?.into_bytes();
            desired
                .config
                .files
                .insert(desired.config.path.clone(), ConfigFile { bytes, mode: 0o644 });
        }
        desired.unit = rendered.unit.clone();
        desired.private_variables = spec.private_variables();
        desired.credentials = rendered.withheld.other_credentials(spec);
        desired.spool = super::spool::spool(spec)?;
        let command = alloy_host_runtime::Unit::parse([&*desired.unit]).command_line();
        let stability = command.flag("stability.level");
        desired.config.flags.extend(stability.map(|level| format!("--stability.level={level}")));
        desired
            .config
            .flags
            .extend(command.is_on(COMMUNITY_FLAG).then(|| format!("--{COMMUNITY_FLAG}")));
        let interval = spec.credentials_pull_interval.as_ref();
        desired.pull_units =
            interval.map(|it| super::unit::credentials_units(spec, it)).transpose()?;
        if desired.spool.is_some() || desired.pull_units.is_some() || spec.fleet_url.is_some() {
            desired.own_binary = Some(spec.own_binary());
        }
        desired.listeners = listeners(spec, rendered);
        if rendered.own.is_none() && !spec.extra_config.is_empty() {
            let extra = [alloy_host_model::Source::new("extra_config", &*spec.extra_config)];
            let options =
                alloy_host_model::Options { partial: true, ..alloy_host_model::Options::default() };
            alloy_host_model::analyse(&extra, &options, |config| desired.add_needs(config));
        }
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

fn listeners(spec: &Spec, rendered: &Rendered) -> Vec<Listener> {
    let mut listeners: Vec<_> = spec.listeners().map(|(key, it)| Listener::tcp(key, it)).collect();
    if let Some(own) = &rendered.own {
        let declared = own.needs.listeners.iter().map(|need| Listener::from(need.what.clone()));
        // The preset's are there already, and one that is not allowed is refused with its line.
        let is_preset =
            |it: &Listener| spec.otlp_receiver_enabled && it.owner == "otelcol.receiver.otlp.local";
        let allowed = spec.allowed_listeners();
        listeners.extend(
            declared.filter(|it| {
                !is_preset(it) && it.address.is_none_or(|it| is_allowed(it, &allowed))
            }),
        );
    }
    listeners
}
