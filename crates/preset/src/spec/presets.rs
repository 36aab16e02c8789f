//! What a preset means for the other keys, and the checks of an own config and an own backend.

use alloy_host_desired::is_allowed;
use alloy_host_desired::spool::Sink;
use alloy_host_diagnostic::code;
use serde_json::Value as Json;

use super::daemons;
use super::keys::{self, Spec};
use super::reader::KeyReader;
use super::value::*;

/// The units that the `systemd` collector reports on any other host than a deCDN node.
const ANY_HOSTS_UNITS: &str = r"(nginx|alloy|ssh|sshd)\.service";

/// What Grafana's Linux integration runs: node_exporter's defaults, less five for special storage
/// and networks.
const ANY_HOSTS_COLLECTORS: &str = "arp,bcache,bonding,conntrack,cpu,cpufreq,diskstats,dmi,edac,\
    entropy,fibrechannel,filefd,filesystem,hwmon,loadavg,mdadm,meminfo,netclass,netdev,netstat,nfs,\
    nfsd,nvme,os,powersupplyclass,pressure,processes,rapl,schedstat,selinux,sockstat,softnet,stat,\
    tapestats,textfile,thermal_zone,time,timex,udp_queues,uname,vmstat";

/// The role passes every default on, so a default counts as not given.
fn is_default(key: &str, value: impl serde::Serialize) -> bool {
    keys::find(key).is_some_and(|key| key.default == serde_json::json!(value))
}

/// Whether another preset than `decdn` makes no use of this.
pub(super) fn is_for_decdn(key: &str, value: &Json) -> bool {
    match key {
        "host_systemd_unit_include" | "service_namespace" => {
            value.as_str().is_some_and(|text| is_default(key, text))
        }
        "decdn_metrics_bind" | "decdn_region" | "node_job" | "service_name" => true,
        _ => daemons::keys().iter().any(|daemons| daemons.name == key),
    }
}

impl Spec {
    pub fn redact(&self) -> Redact {
        let is_node = self.preset == Preset::Decdn;
        self.redact.0.unwrap_or(if is_node { Redact::Urls } else { Redact::Secrets })
    }

    pub fn trace_sampling_ratio(&self) -> Ratio {
        let is_node = self.preset == Preset::Decdn;
        self.trace_sampling_ratio.0.unwrap_or(if is_node { Ratio::QUARTER } else { Ratio::ALL })
    }
}

/// Turns off all that the preset, or a signal's switch, leaves out.
pub(super) fn narrow(spec: &mut Spec) {
    spec.has_own_config |= spec.config_source.is_some() || !spec.config_files.0.is_empty();
    if spec.preset != Preset::Decdn {
        spec.service_namespace.take_if(|it| is_default("service_namespace", &*it));
        if is_default("host_systemd_unit_include", &spec.host_systemd_unit_include)
            && let Ok(units) = Pattern::parse(&ANY_HOSTS_UNITS.into())
        {
            spec.host_systemd_unit_include = units;
        }
        if is_default("host_collectors", &spec.host_collectors)
            && let Ok(collectors) = Vec::parse(&ANY_HOSTS_COLLECTORS.into())
        {
            spec.host_collectors = collectors;
        }
        if is_default("logs_drop_unit_regex", &spec.logs_drop_unit_regex)
            && let Ok(none) = Pattern::parse(&"".into())
        {
            spec.logs_drop_unit_regex = none;
        }
        (spec.node_enabled, spec.service_name, spec.node_config) = (false, None, None);
        spec.node_otlp_endpoint.clear();
        spec.daemons.clear();
    }
    if spec.host_textfile_directory.is_some() {
        spec.host_extra_collectors.extend(Collector::parse(&"textfile".into()));
    }
    if spec.preset == Preset::None {
        (spec.metrics_enabled, spec.logs_enabled, spec.otlp_enabled) = (false, false, false);
    }
    if !spec.runs_others() {
        spec.logs_enabled &= spec.journal_enabled;
        spec.otlp_enabled &= spec.otlp_receiver_enabled;
    }
    spec.journal_enabled &= spec.logs_enabled;
    spec.otlp_receiver_enabled &= spec.otlp_enabled;
    spec.spool_metrics_enabled &= spec.metrics_enabled && spec.has_spool();
    if !spec.metrics_enabled {
        (spec.node_enabled, spec.host_metrics_enabled) = (false, false);
        spec.self_metrics_enabled = false;
        spec.daemons.iter_mut().for_each(|daemon| daemon.scrape = None);
    }
}

pub(super) fn check(spec: &Spec, reader: &mut KeyReader) {
    sources(spec, reader);
    binds(spec, reader);
    secrets(spec, reader);
    backends(spec, reader);
}

fn sources(spec: &Spec, reader: &mut KeyReader) {
    if spec.config_source.is_some() && !spec.config_files.0.is_empty() {
        reader.refuse(
            "config_files",
            Invalid::new("but `key:config_source` is set too", "empty one of them"),
        );
    }
    let has_signal = spec.metrics_enabled || spec.logs_enabled || spec.otlp_enabled;
    match spec.preset {
        Preset::None if !spec.has_own_config && reader.are_valid(&["config_files"]) => {
            let help = "set it to the file or the directory of your config";
            reader.missing("config_source", "and `key:preset` is none", help);
        }
        Preset::Decdn | Preset::Host if !has_signal => {
            let help = "turn a signal on, or set `key:preset = \"none\"`";
            reader
                .refuse("preset", Invalid::new("and with every signal off it sends nothing", help));
        }
        _ => {}
    }
    if !spec.otlp_receiver_enabled && spec.node_config.is_some() {
        let invalid = Invalid::new(
            "but the node would send its traces to nothing",
            "empty `key:node_config`",
        );
        let is_receiver_off = reader.given("otlp_receiver_enabled") == Some(false);
        let key = if is_receiver_off { "otlp_receiver_enabled" } else { "otlp_enabled" };
        reader.refuse(key, invalid);
    }
}

fn binds(spec: &Spec, reader: &mut KeyReader) {
    let allowed = spec.allowed_listeners();
    let keys = |key| match key {
        "otlp_grpc_port" => "otlp_grpc_bind",
        "otlp_http_port" => "otlp_http_bind",
        key => key,
    };
    for (key, address) in spec.listeners().filter(|(_, it)| !is_allowed(*it, &allowed)) {
        let help =
            format!("use 127.0.0.1, remove the key, or add \"{address}\" to `key:allow_listeners`");
        let invalid = Invalid::new("which is open to the network", help);
        reader.refuse(keys(key), invalid.code(code::NOT_LOOPBACK));
    }
}

fn secrets(spec: &Spec, reader: &mut KeyReader) {
    if let Some(invalid) =
        spec.secret_files.keys().find_map(|it| SecretName::parse(&it.as_str().into()).err())
    {
        let help = "keep names to A-Z a-z 0-9 . _ -";
        reader
            .refuse("secret_files", Invalid::new(format!("with a key {}", invalid.problem), help));
    }
    let credentials = spec.credentials();
    if let Some(twice) = credentials
        .iter()
        .find(|it| credentials.iter().filter(|other| other.name == it.name).count() > 1)
    {
        let problem = format!("but the key `{}` takes that name", twice.name);
        reader.refuse("secret_files", Invalid::new(problem, "choose another"));
    }
    if let Some((name, _)) =
        spec.secret_env.0.iter().find(|(name, _)| spec.environment.0.contains_key(name))
    {
        let problem = format!("and `key:secret_env` sets {name} too");
        reader.refuse("environment", Invalid::new(problem, "keep one"));
    }
    if !spec.secret_env.0.is_empty() && spec.credentials_file.is_some() {
        let invalid =
            Invalid::new("but `key:secret_env` writes the secret file too", "empty one of them");
        reader.refuse("credentials_file", invalid);
    }
}

fn backends(spec: &Spec, reader: &mut KeyReader) {
    for sink in Sink::ALL {
        let (backend, key) = (spec.backend(sink), sink.url_key());
        if spec.url(sink).is_some_and(HttpUrl::is_plain) {
            if !backend.allow_http {
                reader.refuse(key, not_https(sink));
            } else if let Some((name, _)) = backend.tls_files().next() {
                let problem = format!("but `key:{}` needs TLS", sink.key(name));
                reader.refuse(key, Invalid::new(problem, "start it with https://"));
            }
        }
        let pair = [("cert_file", &backend.cert_file), ("key_file", &backend.key_file)];
        if let [(given, Some(_)), (missing, None)] | [(missing, None), (given, Some(_))] = pair {
            let reason = format!("and `key:{}` needs it", sink.key(given));
            reader.missing(
                &sink.key(missing),
                &reason,
                &format!("set `key:{}` too", sink.key(missing)),
            );
        }
    }
}

fn not_https(sink: Sink) -> Invalid {
    let help = format!("start it with https://, or set `key:{} = true`", sink.key("allow_http"));
    Invalid::new("which is not https", help).code(code::URL_NOT_HTTPS)
}
