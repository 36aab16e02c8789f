//! What the operator asks for: files and `--set` in, a checked `Spec` out.

pub mod backend;
pub mod connection;
mod daemons;
mod document;
pub mod keys;
mod layers;
mod presets;
mod reader;
mod relations;
mod request;
pub mod schema;
pub mod spelling;
pub mod value;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};

use alloy_host_desired::spool::Sink;
use alloy_host_desired::variables::Variables;
use alloy_host_desired::{Credential, OWN_BINARY, Stored};
use alloy_host_diagnostic::secret::{Secret, is_secret};
use alloy_host_diagnostic::{Diagnostic, Level, code};
use backend::Backend;
pub use document::Document;
use keys::Scope;
pub use keys::Spec;
pub use layers::Layers;
use reader::KeyReader;
pub use request::Request;
use value::{Buffer, HttpUrl, InstallMethod, Preset, parent};

/// The help for a refusal of what only the default preset needs.
pub const PRESET_HINT: &str = "to run only your own config, set `key:preset = \"none\"`";

/// A spec with all that is wrong with it. A refused key holds its default.
#[derive(Debug)]
pub struct Checked {
    pub spec: Spec,
    pub diagnostics: Vec<Diagnostic>,
    /// Whether the host's gates can still be run, to report everything at once.
    pub fits_host: bool,
    pub stored: Stored,
    pub layers: Layers,
}

impl Checked {
    pub fn new(layers: Layers) -> Result<Self, Diagnostic> {
        let mut reader = KeyReader::new(&layers);
        let mut spec = Spec::read(&mut reader).ok_or_else(|| {
            Diagnostic::error(code::INVALID_VALUE, "a built-in default is invalid")
                .help("report this as a bug")
        })?;
        presets::narrow(&mut spec);
        presets::check(&spec, &mut reader);
        relations::check(&mut spec, &layers, &mut reader);
        if !reader.is_given("enabled") {
            let help = "set `key:enabled = true` to install Alloy, or `key:enabled = false` to take it off";
            reader.missing("enabled", "and a forgotten file must not take Alloy off a host", help);
        }

        let mut refused = reader.refused;
        let usable = |key: &str| !refused.contains_key(key);
        let stored = spec.stored(&layers, usable);
        let is_teardown = !spec.enabled && usable("enabled") && !layers.is_flag_misspelt;
        let scope = |key: &str| keys::find(key).map_or(Scope::Install, |key| key.scope);
        let is_undecided = !spec.enabled && !is_teardown;
        refused.retain(|key, refusal| {
            if is_teardown {
                scope(key) == Scope::Teardown
            } else if is_undecided && refusal.code == code::MISSING_KEY {
                key == "enabled"
            } else {
                spec.reads(key)
            }
        });
        let fits_host = !is_undecided && refused.keys().all(|key| scope(key) == Scope::Install);

        let mut diagnostics = layers.remarks.clone();
        if is_teardown {
            let unknown = diagnostics.iter_mut().filter(|remark| remark.code == code::UNKNOWN_KEY);
            unknown.for_each(|remark| remark.level = Level::Warning);
        }
        diagnostics.extend(refused.into_values());
        diagnostics.sort_by_key(|found| (found.file.is_none(), found.file.clone(), found.line));
        Ok(Self { spec, diagnostics, fits_host, stored, layers })
    }

    /// The operator brings a config and has chosen no preset, so may not know that one is on.
    pub fn has_unasked_preset(&self) -> bool {
        self.spec.has_own_config && self.layers.get("preset").is_none()
    }

    pub fn is_valid(&self) -> bool {
        !self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

impl Spec {
    /// A key behind a switch that is off is not checked.
    fn reads(&self, key: &str) -> bool {
        match key {
            "metrics_port" | "decdn_metrics_bind" | "node_job" => self.node_enabled,
            "decdn_region" => self.region.is_none() && self.preset == Preset::Decdn,
            "inventory_hostname" => self.instance_id.is_none(),
            "host_collectors" | "host_extra_collectors" | "host_disable_collectors" => {
                self.host_metrics_enabled
            }
            "manual_bin_src" | "manual_bin_sha256" => self.install_method == InstallMethod::Manual,
            "deb_path" => self.install_method == InstallMethod::Deb,
            "rpm_path" => self.install_method == InstallMethod::Rpm,
            "sha256" | "version" => self.install_method != InstallMethod::Manual,
            _ => true,
        }
    }

    fn stored(&self, layers: &Layers, usable: impl Fn(&str) -> bool) -> Stored {
        let mut keys: BTreeMap<_, _> = layers
            .values()
            .filter(|(key, value)| {
                let is_secret = keys::find(key).is_some_and(|key| key.is_secret)
                    || alloy_host_diagnostic::secret::has_token(&value.to_string());
                let is_idle = self.preset != Preset::Decdn && presets::is_for_decdn(key, value);
                usable(key) && !is_secret && !is_idle && *key != "allow_data_stop"
            })
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect();
        for (key, path) in [
            ("deb_path", &self.deb_path),
            ("rpm_path", &self.rpm_path),
            ("manual_bin_src", &self.manual_bin_src),
            ("config_source", &self.config_source),
        ] {
            keys.extend(path.as_deref().map(|absolute| (key.to_owned(), absolute.into())));
        }
        let private = self.private_variables();
        if !private.is_empty() {
            keys.insert("environment".into(), serde_json::json!(self.public_variables()));
        }
        let is_replaced = |key| layers.get(key).is_some() && layers.removed_secrets.is_empty();
        let still_set =
            layers.token_was_set && !is_replaced("api_token") && !is_replaced("secret_env");
        let is_set = self.api_token.is_some() || !self.secret_env.0.is_empty();
        Stored {
            keys,
            api_token_set: is_set || still_set,
            own_files: BTreeMap::new(),
            private_variables: private.into_keys().collect(),
        }
    }

    /// Those of `environment` that may stand in a unit, which every user can read.
    pub fn public_variables(&self) -> BTreeMap<&String, &String> {
        self.environment.0.iter().filter(|(name, value)| !is_secret(name, value)).collect()
    }

    /// The variables that Alloy will have, as far as the spec alone tells.
    pub fn known_variables(&self) -> BTreeMap<String, String> {
        let mut variables = self.environment.0.clone();
        if !self.credentials().is_empty() {
            variables
                .insert("CREDENTIALS_DIRECTORY".into(), alloy_host_desired::CREDENTIALS.into());
        }
        variables
    }

    /// Those of `environment` that are secrets.
    pub fn private_variables(&self) -> Variables {
        let secrets = self.environment.0.iter().filter(|(name, value)| is_secret(name, value));
        secrets.map(|(name, value)| (name.clone(), Secret::new(value))).collect()
    }

    pub fn binary(&self) -> &str {
        match self.install_method {
            InstallMethod::Manual => &self.bin,
            _ => alloy_host_desired::PACKAGE_BINARY,
        }
    }

    /// The copy of this program that units run. It goes where Alloy's binary is trusted and can be written.
    pub fn own_binary(&self) -> String {
        let directory = parent(self.binary());
        let prefix = directory.strip_suffix("/bin").unwrap_or(directory);
        format!("{}{OWN_BINARY}", prefix.trim_end_matches('/'))
    }

    /// Whether a unit runs this program: as the spool, for a pull, or in a hook of Alloy's.
    pub fn needs_own_binary(&self) -> bool {
        self.has_spool()
            || self.runs_others()
            || self.fleet_url.is_some()
            || self.credentials_pull_interval.is_some()
            || !(self.read_paths.is_empty() && self.write_paths.is_empty())
    }

    /// It has components of the operator's, which may send to our sinks.
    pub fn runs_others(&self) -> bool {
        !self.extra_config.is_empty() || self.has_own_config
    }

    /// With no sink of ours, there is nothing to keep.
    pub fn has_spool(&self) -> bool {
        self.buffer == Buffer::Disk && connection::sinks(self).next().is_some()
    }

    pub fn spool_address(&self) -> SocketAddr {
        SocketAddr::from((Ipv4Addr::LOCALHOST, self.spool_port.number()))
    }

    /// What Alloy binds, each with the key that sets it.
    pub fn listeners(&self) -> impl Iterator<Item = (&'static str, SocketAddr)> + use<> {
        let otlp = [
            ("otlp_grpc_port", self.otlp_grpc_bind.with(self.otlp_grpc_port)),
            ("otlp_http_port", self.otlp_http_bind.with(self.otlp_http_port)),
        ];
        let otlp = self.otlp_receiver_enabled.then_some(otlp).into_iter().flatten();
        otlp.chain([("server_http_addr", self.server_http_addr.bound())])
    }

    pub fn allowed_listeners(&self) -> Vec<SocketAddr> {
        self.allow_listeners.iter().map(|allowed| allowed.0).collect()
    }

    /// Whether `extra_args` turns a switch of `alloy run` on.
    pub fn has_flag(&self, name: &str) -> bool {
        let words = ["alloy"].into_iter().chain(self.extra_args.iter().map(|flag| &**flag));
        alloy_host_runtime::CommandLine::of_process(words).is_on(name)
    }

    pub fn backend(&self, sink: Sink) -> &Backend {
        &self.backends[sink as usize]
    }

    pub fn url(&self, sink: Sink) -> Option<&HttpUrl> {
        [&self.prom_url, &self.loki_url, &self.otlp_endpoint][sink as usize].as_ref()
    }

    /// The files that systemd hands to Alloy, or to the spool.
    pub fn credentials(&self) -> Vec<Credential> {
        let credential =
            |name, path: &str, is_private| Credential { name, path: path.into(), is_private };
        let secrets = self.secret_files.iter();
        let mut all: Vec<_> =
            secrets.map(|(name, it)| credential(name.clone(), it, true)).collect();
        for sink in connection::sinks(self) {
            let files = self.backend(sink).tls_files();
            all.extend(files.map(|(name, it)| credential(sink.key(name), it, name == "key_file")));
        }
        all
    }

    pub fn node_metrics(&self) -> Option<SocketAddr> {
        self.node_enabled.then(|| self.decdn_metrics_bind.0.with(self.metrics_port))
    }

    fn scrape_targets(&self) -> impl Iterator<Item = (&'static str, SocketAddr)> {
        let daemons = self.daemons.iter().filter_map(|daemon| daemon.scrape.as_ref());
        let node = self.node_metrics().map(|address| ("metrics_port", address));
        node.into_iter().chain(daemons.map(|scrape| (scrape.port_key, scrape.address)))
    }

    /// Both lists, less the vetoed ones: in Alloy, enabling would beat disabling.
    pub fn collectors(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for collector in self.host_collectors.iter().chain(&self.host_extra_collectors) {
            if !self.host_disable_collectors.contains(collector) && !names.contains(&&**collector) {
                names.push(&**collector);
            }
        }
        names
    }

    /// The values of `team`, `cost_centre` and `environment`, where costs are attributed.
    pub fn cost_labels(&self) -> Option<[&str; 3]> {
        Some([self.team.as_deref()?, self.cost_centre.as_deref()?, &self.deployment_environment])
    }

    /// What Fleet's matchers see of this host.
    pub fn fleet_attributes(&self) -> BTreeMap<String, String> {
        let own = [
            ("instance", self.instance_id.as_deref()),
            ("region", self.region.as_deref()),
            ("environment", Some(&self.deployment_environment)),
            ("service_namespace", self.service_namespace.as_deref()),
            ("team", self.team.as_deref()),
            ("cost_centre", self.cost_centre.as_deref()),
        ];
        let own =
            own.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())));
        own.chain(self.fleet_attributes.clone()).collect()
    }
}

#[cfg(test)]
pub fn example(toml: &str) -> Checked {
    let mut layers = Layers::default();
    for text in ["enabled = true\nregion = 'US'\ninstance_id = 'node-1'", toml] {
        layers.add_document(&Document::parse("spec.toml".into(), text.as_bytes()).unwrap());
    }
    Checked::new(layers).unwrap()
}
