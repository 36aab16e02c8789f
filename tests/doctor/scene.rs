//! A host whose three endpoints answer as Grafana Cloud's do.

use base64::Engine;
use serde_json::Value;

use crate::mock::{Answer, Mock, reply};
use crate::support::{HostCommand, Package, Report, SECRET_FILE, TOKEN, TestHost};

pub const NODE_CONFIG: &str = "/etc/decdn/node.toml";
pub const NODE_TOML: &str =
    "[observability]\nmetrics_port = 9090\notlp_endpoint = \"http://127.0.0.1:4317\"\n";
pub const NODE_METRICS: &str = "# TYPE up gauge\na 1\nb{c=\"d\"} 2\nb{c=\"e\"} 3\nf 4\n";

pub struct Scene {
    pub prometheus: Mock,
    pub otlp: Mock,
    pub loki: Mock,
    pub host: TestHost,
}

fn loki_accepts() -> Answer {
    reply(422, "error at least one valid stream is required for ingestion")
}

impl Scene {
    pub fn new() -> Self {
        let host = TestHost::with_secret();
        host.serve(Package::pinned());
        Self {
            prometheus: Mock::https(&host, 9443, reply(200, "")),
            otlp: Mock::https(&host, 9444, reply(200, r#"{"partialSuccess":{}}"#)),
            loki: Mock::https(&host, 9445, loki_accepts()),
            host,
        }
    }

    /// With Alloy installed, and the node that it scrapes.
    pub fn installed(keys: &str) -> (Self, Mock) {
        let scene = Self::new();
        scene.host.write(NODE_CONFIG, NODE_TOML, 0o600);
        let node = Mock::http(&scene.host, 9090, reply(200, NODE_METRICS));
        scene.host.apply(&spec(keys)).ok();
        for endpoint in [&scene.prometheus, &scene.loki, &scene.otlp] {
            assert!(endpoint.requests().len() <= 1, "an install probes an endpoint once");
        }
        (scene, node)
    }
}

/// Unless a test asks for scrapes, they are so rare that none meets a link that it has broken.
pub fn spec(keys: &str) -> String {
    let rare = "scrape_interval = '1000h'\nhost_scrape_interval = '1000h'";
    let scrapes = if keys.contains("scrape_interval") { "" } else { rare };
    let package = Package::pinned().spec();
    format!(
        "enabled = true\nregion = 'US'\nsettle_time = '0s'\nstop_timeout_sec = 3\n\
         {scrapes}\n{keys}\n{package}"
    )
}

pub fn set_secret(host: &TestHost, key: &str, value: &str) {
    let text = host.read(SECRET_FILE);
    let others = text.lines().filter(|line| !line.starts_with(&format!("{key}=")));
    let others: String = others.map(|line| format!("{line}\n")).collect();
    host.write(SECRET_FILE, format!("{others}{key}={value}\n"), 0o600);
}

pub fn basic(user: &str, token: &str) -> String {
    format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(format!("{user}:{token}")))
}

/// Every run in this suite passes through here.
#[track_caller]
pub fn assert_discreet(printed: &str) {
    let encoded = basic("111111", TOKEN);
    let hosts = ["prometheus.test", "otlp.test", "loki.test", "nowhere.test"];
    for secret in ["planted", &encoded[6..], "111111", "222222"].into_iter().chain(hosts) {
        assert!(!printed.contains(secret), "{secret} is in {printed}");
    }
}

#[track_caller]
pub fn discreet(command: HostCommand) -> Report {
    let report = command.report();
    assert_discreet(&report.printed);
    report
}

pub fn online(host: &TestHost, keys: &str) -> HostCommand {
    host.alloy_host(&["preflight", "--online", "-f", "-"]).stdin(spec(keys))
}

#[track_caller]
pub fn doctor(host: &TestHost, arguments: &[&str]) -> Report {
    discreet(host.alloy_host(&[&["doctor"], arguments].concat()))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// As in `metrics: credentials`, for each chain that has a broken link.
pub fn first_broken(report: &Report) -> Vec<String> {
    let name = |chain: &Value| {
        Some(format!("{}: {}", chain["name"].as_str()?, chain["first_broken"]["link"].as_str()?))
    };
    items(&report.json["chains"]).filter_map(name).collect()
}

/// The first link of that name in a chain.
#[track_caller]
pub fn link<'a>(report: &'a Report, chain: &str, link: &str) -> &'a Value {
    let chains = items(&report.json["chains"]).filter(|it| it["name"] == chain);
    let found = chains.flat_map(|chain| items(&chain["links"])).find(|it| it["link"] == link);
    found.unwrap_or_else(|| panic!("no {link} in {chain}: {report:?}"))
}

/// The messages and the help of its errors.
pub fn errors(report: &Report) -> String {
    let errors = items(&report.json["diagnostics"]).filter(|it| it["level"] == "error");
    errors.map(|it| format!("{} {}\n", it["message"], it["help"])).collect()
}

/// It exits 1 with this one error, which says `words`.
#[track_caller]
pub fn assert_error(report: &Report, code: &str, words: &str) {
    assert_eq!((report.exit, report.codes()), (1, vec![code]), "{report:?}");
    assert!(errors(report).contains(words), "no `{words}` in {}", errors(report));
}
