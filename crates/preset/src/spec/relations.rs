//! The checks that take more than one key, and the values that fall back on others.

use std::net::SocketAddr;
use std::time::Duration;

use alloy_host_desired::variables::PRIVATE_FILE;
use alloy_host_diagnostic::code;

use super::reader::KeyReader;
use super::value::*;
use super::{Layers, PRESET_HINT, Spec, connection};

pub fn check(spec: &mut Spec, layers: &Layers, reader: &mut KeyReader) {
    identity(spec, reader);
    paths(spec, reader);
    source(spec, reader);
    addresses(spec, reader);
    credentials(spec, layers, reader);
    pipelines(spec, reader);
    fleet(spec, reader);
}

fn identity(spec: &mut Spec, reader: &mut KeyReader) {
    if spec.preset == Preset::Decdn
        && spec.region.is_none()
        && reader.are_valid(&["region", "preset"])
    {
        spec.region = reader.given::<Option<Label>>("decdn_region").flatten();
        if spec.region.is_none() && reader.are_valid(&["decdn_region"]) {
            let mut help =
                "set `key:region`, or `key:decdn_region`, to a label such as \"eu-west\""
                    .to_owned();
            if spec.has_own_config && !reader.is_given("preset") {
                help = format!("the default preset is for a deCDN node: {PRESET_HINT}; or {help}");
            }
            reader.missing("region", "and all data is labelled with it", &help);
        }
    }
    let is_labelled = spec.preset != Preset::None || spec.fleet_url.is_some();
    if is_labelled && spec.instance_id.is_none() && reader.are_valid(&["instance_id"]) {
        let name = match spec.inventory_hostname.as_str() {
            "" => host_name().unwrap_or_default().to_string_lossy().into_owned(),
            name => name.to_owned(),
        };
        spec.instance_id = Label::parse(&name.as_str().into()).ok();
        if spec.instance_id.is_none() {
            let reason = format!("and the host's name, {name:?}, is not a label");
            reader.missing("instance_id", &reason, "set it to 1 to 63 of A-Z a-z 0-9 . _ / -");
        }
    }
}

fn paths(spec: &mut Spec, reader: &mut KeyReader) {
    if reader.are_valid(&["config_dir"]) && parent(&spec.config_file) != &*spec.config_dir {
        let help = format!("set `key:config_file` to {}/config.alloy", spec.config_dir);
        reader
            .refuse("config_file", Invalid::new("which is not directly in `key:config_dir`", help));
    }
    if parent(&spec.secret_file) != "/etc" {
        let invalid = Invalid::new("which is not directly in /etc", "use /etc/grafana-alloy.env");
        reader.refuse("secret_file", invalid);
    }
    if *spec.secret_file == *PRIVATE_FILE {
        let problem = "which is where the secrets of `key:environment` go";
        reader.refuse("secret_file", Invalid::new(problem, "use /etc/grafana-alloy.env"));
    }
    let record = format!("{}.sha256", spec.secret_file);
    if *spec.env_checksum_file != record && reader.are_valid(&["secret_file"]) {
        // The role passes its default on, also where only `secret_file` was changed.
        let is_default = super::keys::find("env_checksum_file")
            .is_some_and(|key| key.default == *spec.env_checksum_file);
        match PlainPath::parse(&record.as_str().into()) {
            Ok(record) if is_default => spec.env_checksum_file = record,
            _ => reader.refuse(
                "env_checksum_file",
                Invalid::new(
                    "which is not `key:secret_file` plus .sha256",
                    format!("use {record}"),
                ),
            ),
        }
    }
    if [&*spec.secret_file, &record, PRIVATE_FILE]
        .iter()
        .any(|file| is_within(&spec.config_dir, file))
    {
        let invalid = Invalid::new("which clashes with the secret file", "use /etc/alloy");
        reader.refuse("config_dir", invalid);
    }
    let taken = ["/etc", "/var/lib/alloy-host", &spec.state_dir, "/usr/local/bin/alloy-host"];
    if taken.iter().any(|directory| is_within(&spec.bin, directory)) {
        let invalid = Invalid::new("which is no place for a binary", "use /usr/local/bin/alloy");
        reader.refuse("bin", invalid);
    }
}

fn source(spec: &Spec, reader: &mut KeyReader) {
    let (key, path) = match spec.install_method {
        InstallMethod::Release => return,
        InstallMethod::Deb => ("deb_path", &spec.deb_path),
        InstallMethod::Rpm => ("rpm_path", &spec.rpm_path),
        InstallMethod::Manual => ("manual_bin_src", &spec.manual_bin_src),
    };
    if path.is_none() {
        let reason = format!("and `key:install_method` is {}", spec.install_method.as_str());
        reader.missing(key, &reason, "set it to the file's path");
    }
}

fn addresses(spec: &Spec, reader: &mut KeyReader) {
    let grpc = spec.otlp_grpc_bind.with(spec.otlp_grpc_port);
    let fixed = || Invalid::new(format!("but the node exports to {OTLP_GRPC}"), "remove the key");
    let is_node = spec.preset == Preset::Decdn;
    if is_node && grpc.ip() != OTLP_GRPC.ip() && !grpc.ip().is_unspecified() {
        reader.refuse("otlp_grpc_bind", fixed());
    }
    if is_node && grpc.port() != OTLP_GRPC.port() {
        reader.refuse("otlp_grpc_port", fixed());
    }

    let mut taken: Vec<(&str, SocketAddr)> = Vec::new();
    let spool = spec.has_spool().then(|| ("spool_port", spec.spool_address()));
    for (key, address) in spec.listeners().chain(spool).chain(spec.scrape_targets()) {
        if let Some((other, _)) = taken.iter().find(|(_, held)| *held == address) {
            let (key, other) = if reader.is_given(key) { (key, *other) } else { (*other, key) };
            if reader.are_valid(&[other]) {
                let problem = format!("but `key:{other}` takes {address} too");
                reader.refuse(key, Invalid::new(problem, "give each its own port"));
            }
        }
        taken.push((key, address));
    }

    if !spec.node_otlp_endpoint.is_empty() && !is_our_receiver(&spec.node_otlp_endpoint) {
        let help = format!("empty it, set it to {NODE_ENDPOINT}, or turn the flag off");
        let invalid = Invalid::new("so the node's traces would bypass Alloy", help);
        reader.refuse("node_otlp_endpoint", invalid.code(code::OTLP_ENDPOINT_CONFLICT));
    }
}

fn credentials(spec: &Spec, layers: &Layers, reader: &mut KeyReader) {
    if spec.api_token.is_some() {
        // What the secret file already has is checked on the host.
        let is_written = |key: &str| {
            layers.adds_to_stored_secrets() || spec.secret_env.0.iter().any(|(name, _)| name == key)
        };
        for setting in connection::from_secret_file(spec).filter(|it| !is_written(it.variable)) {
            let reason = "and `key:api_token` writes a secret file that holds only the token";
            let help = format!("set it to the value of {}", setting.variable);
            reader.missing(setting.key, reason, &help);
        }
        if spec.credentials_file.is_some() {
            let invalid =
                Invalid::new("but `key:api_token` writes the secret file too", "empty one of them");
            reader.refuse("credentials_file", invalid);
        }
    }
    if spec.credentials_pull_interval.is_some() && spec.credentials_file.is_none() {
        let help = "set it to the file that `alloy-host cloud enroll` made";
        reader.missing("credentials_file", "and `key:credentials_pull_interval` needs it", help);
    }
}

fn pipelines(spec: &Spec, reader: &mut KeyReader) {
    if spec.batch_max_size < spec.batch_send_size && reader.are_valid(&["batch_send_size"]) {
        let least = spec.batch_send_size.get();
        let invalid =
            Invalid::new("which is below `key:batch_send_size`", format!("use {least} or more"));
        reader.refuse("batch_max_size", invalid);
    }
    let limit = spec.retry_max_elapsed_time.length;
    if !limit.is_zero() && limit < spec.retry_initial_interval.length {
        let problem = "which is below `key:retry_initial_interval`, so nothing is retried";
        reader.refuse("retry_max_elapsed_time", Invalid::new(problem, "raise it"));
    }
    let lists = ["host_extra_collectors", "host_disable_collectors"];
    if spec.collectors().is_empty() && reader.are_valid(&lists) {
        let help = "name one that `key:host_disable_collectors` does not, or set `key:host_metrics_enabled` to false";
        reader.refuse("host_collectors", Invalid::new("which leaves no collector", help));
    }
}

fn fleet(spec: &Spec, reader: &mut KeyReader) {
    let labels = [("team", &spec.team), ("cost_centre", &spec.cost_centre)];
    let attributed = labels.iter().any(|(_, label)| label.is_some());
    for (key, _) in labels.iter().filter(|(_, label)| attributed && label.is_none()) {
        reader.missing(
            key,
            "and `key:team` and `key:cost_centre` go together",
            "set both, or neither",
        );
    }
    if spec.fleet_url.is_none() {
        return;
    }
    if spec.fleet_username.is_none() {
        reader.missing(
            "fleet_username",
            "and `key:fleet_url` needs it",
            "set it to Fleet's instance id",
        );
    }
    if spec.fleet_poll_frequency.length < Duration::from_secs(10) {
        reader
            .refuse("fleet_poll_frequency", Invalid::new("which Alloy refuses", "use 10s or more"));
    }
    let attributes = spec.fleet_attributes();
    let is_plain = |(name, value): (&String, &String)| {
        let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "._-/".contains(c));
        is_name
            && (1..=100).contains(&name.len())
            && !name.starts_with("collector.")
            && value.len() <= 150
    };
    if attributes.len() > 22 || !attributes.iter().all(is_plain) {
        let help = "keep to 22 with the host's labels, names of up to 100 of A-Z a-z 0-9 . _ - / \
                    that don't start with `collector.`, and values of up to 150 bytes";
        reader
            .refuse("fleet_attributes", Invalid::new("which Fleet Management would refuse", help));
    }
}

fn host_name() -> Option<std::ffi::OsString> {
    #[cfg(unix)]
    return nix::unistd::gethostname().ok();
    #[cfg(not(unix))]
    return std::env::var_os("COMPUTERNAME");
}
