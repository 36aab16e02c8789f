//! Alloy's flags. Any other is fatal, and a switch takes its value only after `=`.

use std::collections::HashMap;
use std::path::PathBuf;

const SHARED_OPTIONS: &str = "config.format config.extra-args stability.level";
const SHARED_SWITCHES: &str =
    "config.bypass-conversion-errors feature.community-components.enabled";
const RUN_OPTIONS: &str = "server.http.listen-addr server.http.memory-addr \
    server.http.ui-path-prefix storage.path feature.component-shutdown-deadline \
    cluster.node-name cluster.advertise-address cluster.join-addresses cluster.discover-peers \
    cluster.advertise-interfaces cluster.rejoin-interval cluster.max-join-peers cluster.name \
    cluster.tls-ca-path cluster.tls-cert-path cluster.tls-key-path cluster.tls-server-name \
    cluster.wait-for-size cluster.wait-timeout";
const RUN_SWITCHES: &str = "server.http.enable-pprof server.http.disable-support-bundle \
    server.http.enable-graphql server.http.enable-graphql-playground disable-reporting \
    cluster.enabled cluster.enable-tls cluster.use-discovery-v1 \
    feature.prometheus.direct-fanout.enabled feature.prometheus.metric-validation-scheme";

#[derive(Clone)]
pub struct Flags {
    pub path: PathBuf,
    values: HashMap<String, String>,
}

impl Flags {
    pub fn for_validate(arguments: &[String]) -> Result<Self, String> {
        Self::parse(arguments, &[SHARED_OPTIONS], &[SHARED_SWITCHES])
    }

    pub fn for_run(arguments: &[String]) -> Result<Self, String> {
        Self::parse(arguments, &[SHARED_OPTIONS, RUN_OPTIONS], &[SHARED_SWITCHES, RUN_SWITCHES])
    }

    pub fn get<'a>(&'a self, name: &str, default: &'a str) -> &'a str {
        self.values.get(name).map_or(default, String::as_str)
    }

    fn parse(arguments: &[String], options: &[&str], switches: &[&str]) -> Result<Self, String> {
        let mut values = HashMap::new();
        let mut paths = Vec::new();
        let mut arguments = arguments.iter();
        while let Some(argument) = arguments.next() {
            let Some(flag) = argument.strip_prefix("--") else {
                paths.push(argument);
                continue;
            };
            let (name, given) = flag.split_once('=').map_or((flag, None), |(n, v)| (n, Some(v)));
            let among = |lists: &[&str]| lists.iter().flat_map(|l| l.split(' ')).any(|n| n == name);
            let value = if among(switches) {
                Some(given.unwrap_or("true")).filter(|value| ["true", "false"].contains(value))
            } else if among(options) {
                given.or_else(|| arguments.next().map(String::as_str))
            } else {
                return Err(format!("unknown flag: --{name}"));
            };
            let value = value.ok_or_else(|| format!("invalid argument for \"--{name}\" flag"))?;
            values.insert(name.to_owned(), value.to_owned());
        }
        match paths[..] {
            [path] => Ok(Self { path: path.into(), values }),
            _ => Err(format!("accepts 1 arg(s), received {}", paths.len())),
        }
    }
}
