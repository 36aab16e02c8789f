//! Real receivers at the endpoints of the secret file, and what has arrived at them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::{Child, Command, Stdio};
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;
use tempfile::TempDir;

use crate::{Output, TestHost, alloy_binary, eventually};

const RUN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../hosts/backend/run");

/// What the receiver adds to a Loki entry as it makes OTLP of it.
const CONVERTER_ATTRIBUTES: [&str; 3] = ["loki.attribute.labels", "log.file.name", "log.file.path"];

pub type Labels = BTreeMap<String, String>;

/// A log line, by Loki's protocol or by OTLP, or a span.
#[derive(Clone, Debug)]
pub struct Record {
    /// The line, or the span's name.
    pub text: String,
    pub resource: Labels,
    /// A Loki entry's labels are here.
    pub attributes: Labels,
    /// All of it, as OTLP JSON.
    pub json: Value,
}

impl Record {
    /// All attributes, the resource's too, under the names that Loki gives them.
    pub fn labels(&self) -> Labels {
        let all = self.resource.iter().chain(&self.attributes);
        all.map(|(name, value)| (name.replace('.', "_"), value.clone())).collect()
    }
}

/// Prometheus and a second Alloy behind nginx, on a host's loopback. `tests/hosts/backend` has
/// their ports. They end when this is dropped, or with the thread that started them.
pub struct Backend {
    servers: Child,
    directory: TempDir,
}

impl Backend {
    /// Where [`Self::expose`] is served.
    pub const EXPOSED_PORTS: [u16; 4] = [19101, 19102, 19103, 19104];

    pub fn start(host: &TestHost) -> Self {
        let directory = TempDir::new().unwrap();
        let (certificate, key) = host.server_identity();
        let mut run = host.beside(RUN);
        run.arg(directory.path()).arg(alloy_binary()).arg(certificate).arg(key);
        let mut backend = Self { servers: run.stdin(Stdio::null()).spawn().unwrap(), directory };
        eventually("the backend", || {
            assert!(backend.servers.try_wait().unwrap().is_none(), "{}", backend.file("nginx.log"));
            (!backend.file("ready").is_empty()).then_some(())
        });
        backend
    }

    /// While it is down, every push is answered with 503.
    pub fn set_down(&self, is_down: bool) {
        self.switch("down", is_down);
    }

    /// Every push is answered with 500.
    pub fn set_failing(&self, is_failing: bool) {
        self.switch("failing", is_failing);
    }

    /// Every push is answered with 401.
    pub fn set_revoked(&self, is_revoked: bool) {
        self.switch("revoked", is_revoked);
    }

    /// Every push to Loki is answered with 400.
    pub fn set_refusing_logs(&self, is_refusing: bool) {
        self.switch("refusing", is_refusing);
    }

    /// Loki accepts a probe, and answers 401 to lines, as a gateway may for a token without the scope.
    pub fn set_unscoped(&self, is_unscoped: bool) {
        self.switch("unscoped", is_unscoped);
    }

    pub fn set_fleet_down(&self, is_down: bool) {
        self.switch("fleet-down", is_down);
    }

    /// Has the stand-in for Fleet, at `https://fleet.test:9446`, give user 333333 this config.
    pub fn serve_from_fleet(&self, config: &str) {
        // Protobuf's field 1: a tag, the length as a varint, and the text.
        let (mut reply, mut length) = (vec![0x0a], config.len());
        while length > 0x7f {
            reply.push(length as u8 | 0x80);
            length >>= 7;
        }
        reply.push(length as u8);
        self.replace("fleet", &[&reply, config.as_bytes()].concat());
    }

    /// Serves metrics in Prometheus's text format, as a daemon would.
    pub fn expose(&self, metrics: &str) {
        self.replace("exposed", metrics.as_bytes());
    }

    /// How many scrapes have got the one sample `name` from [`Self::expose`], and how many of those
    /// have not arrived. From now on they get 404.
    pub fn count_scrapes(&self, name: &str) -> (usize, usize) {
        self.switch("exposed", false);
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64();
        let up = || self.samples("up{job='decdn-node'}");
        // Samples go in order, so no earlier one comes after this.
        eventually("a later scrape", || up().last().filter(|(time, _)| *time > now).map(drop));
        let arrived = self.samples(name);
        let last = arrived.last().map_or(0.0, |(time, _)| *time);
        // On a busy machine a scrape may time out. What arrives of it is `up 0`.
        let timed_out = up().into_iter().filter(|(time, up)| *time < last && *up == 0.0).count();
        let served = self.scrapes_served();
        (served, served.saturating_sub(arrived.len() + timed_out))
    }

    pub fn scrapes_served(&self) -> usize {
        self.file("scrapes.log").matches(" 200 ").count()
    }

    /// Each request as `PORT STATUS USER TENANT PATH`, with `-` for what it lacked.
    pub fn requests(&self) -> Vec<String> {
        self.file("requests.log").lines().map(str::to_owned).collect()
    }

    /// The series that a PromQL selector matches.
    pub fn series(&self, selector: &str) -> Vec<Labels> {
        serde_json::from_value(self.ask_prometheus("series", "match[]", selector)).unwrap()
    }

    /// The series that have had a sample in the last so many seconds.
    pub fn recent_series(&self, seconds: u32) -> Vec<Labels> {
        let query = format!("{{__name__!=''}}[{seconds}s]");
        let answer = self.ask_prometheus("query", "query", &query);
        list(&answer, "result")
            .map(|it| serde_json::from_value(it["metric"].clone()).unwrap())
            .collect()
    }

    /// Those with a sample after this time, in seconds since 1970.
    pub fn series_since(&self, selector: &str, since: f64) -> BTreeSet<Labels> {
        let answer = self.ask_prometheus("query", "query", &format!("{selector}[10m]"));
        let is_recent =
            |series: &&Value| list(series, "values").any(|it| it[0].as_f64().unwrap() > since);
        let labels = |series: &Value| serde_json::from_value(series["metric"].clone()).unwrap();
        list(&answer, "result").filter(is_recent).map(labels).collect()
    }

    /// The samples of the last hour, as seconds since 1970 and a value, series after series.
    pub fn samples(&self, selector: &str) -> Vec<(f64, f64)> {
        let answer = self.ask_prometheus("query", "query", &format!("{selector}[1h]"));
        let number = |value: &Value| value.as_str().unwrap().parse().unwrap();
        list(&answer, "result")
            .flat_map(|series| list(series, "values"))
            .map(|sample| (sample[0].as_f64().unwrap(), number(&sample[1])))
            .collect()
    }

    /// The labels of each series that a PromQL expression gives now.
    pub fn query(&self, expression: &str) -> Vec<Labels> {
        let answer = self.ask_prometheus("query", "query", expression);
        let labels = |series: &Value| serde_json::from_value(series["metric"].clone()).unwrap();
        list(&answer, "result").map(labels).collect()
    }

    pub fn logs(&self) -> Vec<Record> {
        self.records(["resourceLogs", "scopeLogs", "logRecords"], |log| text(&log["body"]))
    }

    pub fn spans(&self) -> Vec<Record> {
        let name = |span: &Value| span["name"].as_str().unwrap_or_default().to_owned();
        self.records(["resourceSpans", "scopeSpans", "spans"], name)
    }

    /// All that came by Loki's protocol or by OTLP, as OTLP JSON, a request a line.
    pub fn received(&self) -> String {
        // A last line may be half written.
        let whole = |mut text: String| {
            text.truncate(text.rfind('\n').map_or(0, |end| end + 1));
            text
        };
        whole(self.file("loki.json")) + &whole(self.file("otlp.json"))
    }

    #[track_caller]
    pub fn wait_for_series(&self, selector: &str) -> Vec<Labels> {
        eventually(selector, || Some(self.series(selector)).filter(|found| !found.is_empty()))
    }

    /// The first line that holds `part`.
    #[track_caller]
    pub fn wait_for_log(&self, part: &str) -> Record {
        eventually(part, || self.logs().into_iter().find(|log| log.text.contains(part)))
    }

    #[track_caller]
    pub fn wait_for_span(&self, name: &str) -> Record {
        eventually(name, || self.spans().into_iter().find(|span| span.text == name))
    }

    fn records(&self, keys: [&str; 3], text: fn(&Value) -> String) -> Vec<Record> {
        let [resources, scopes, items] = keys;
        let mut records = Vec::new();
        for line in self.received().lines().filter(|line| line.contains(resources)) {
            let request: Value = serde_json::from_str(line).unwrap();
            for group in list(&request, resources) {
                let all = list(group, scopes).flat_map(|scope| list(scope, items));
                records.extend(all.map(|item| Record {
                    text: text(item),
                    resource: attributes(&group["resource"]),
                    attributes: attributes(item),
                    json: item.clone(),
                }));
            }
        }
        records
    }

    fn ask_prometheus(&self, api: &str, parameter: &str, value: &str) -> Value {
        let mut curl = Command::new("nsenter");
        curl.args(["-t", &self.servers.id().to_string(), "-n", "curl", "-sS", "--noproxy", "*"]);
        curl.args(["--fail-with-body", "--data-urlencode", &format!("{parameter}={value}")]);
        curl.arg(format!("http://127.0.0.1:19090/api/v1/{api}"));
        let output = Output::from(curl.output().unwrap());
        assert_eq!(output.exit, 0, "{value}: {output:?}");
        serde_json::from_str::<Value>(&output.stdout).unwrap()["data"].take()
    }

    fn file(&self, name: &str) -> String {
        let bytes = fs::read(self.directory.path().join(name)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn replace(&self, name: &str, content: &[u8]) {
        let new = self.directory.path().join("new");
        fs::write(&new, content).unwrap();
        fs::rename(new, self.directory.path().join(name)).unwrap();
    }

    fn switch(&self, name: &str, is_on: bool) {
        self.replace(name, b"");
        if !is_on {
            fs::remove_file(self.directory.path().join(name)).unwrap();
        }
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        let _ = self.servers.kill();
        let _ = self.servers.wait();
    }
}

fn list<'a>(json: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    json[key].as_array().into_iter().flatten()
}

fn attributes(holder: &Value) -> Labels {
    list(holder, "attributes")
        .map(|pair| (pair["key"].as_str().unwrap().to_owned(), text(&pair["value"])))
        .filter(|(key, _)| !CONVERTER_ATTRIBUTES.contains(&key.as_str()))
        .collect()
}

/// An OTLP value: a string as it is, and any other as its JSON.
fn text(value: &Value) -> String {
    value["stringValue"].as_str().map_or_else(|| value.to_string(), str::to_owned)
}
