//! What Alloy finds only by evaluating a config, and the components that it then runs.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::time::Duration;

use crate::check::{Config, is_component};
use crate::syntax::{Block, Problem, Value};

#[derive(Clone)]
pub struct Component {
    /// Empty in the root module.
    pub module: String,
    pub name: String,
    pub label: String,
    pub state: &'static str,
    pub message: String,
    pub creates_module: bool,
    pub listens: Vec<String>,
    pub scrapes: Vec<String>,
}

impl Component {
    pub fn local_id(&self) -> String {
        format!("{}.{}", self.name, self.label)
    }

    pub fn id(&self) -> String {
        format!("{}/{}", self.module, self.local_id()).trim_start_matches('/').to_owned()
    }
}

#[derive(Default)]
pub struct Loaded {
    pub components: Vec<Component>,
    pub problems: Vec<Problem>,
}

pub fn load(blocks: &[Block]) -> Loaded {
    let mut loaded = Loaded::default();
    loaded.add("", blocks, blocks);
    let Some(remote) = blocks.iter().find(|block| block.name == "remotecfg") else { return loaded };
    // The stand-in has no TLS to fetch pipelines with, so a test leaves them in a file.
    if let Ok(sent) = Config::read(format!("{}/remote.alloy", crate::CONTROLS).as_ref()) {
        loaded.add("remotecfg", &sent.blocks, &sent.blocks);
    }
    if let Err(error) = register(remote) {
        loaded.problems.push(remote.at.error(format!("Failed to evaluate service: {error}")));
    }
    loaded
}

impl Loaded {
    fn add(&mut self, module: &str, blocks: &[Block], root: &[Block]) {
        for block in blocks.iter().filter(|block| is_component(block)) {
            let declares = |other: &&Block| other.name == "declare" && other.label == block.name;
            let definition = blocks.iter().chain(root).find(declares);
            let error = build(block).err();
            if let Some(error) = &error {
                self.problems.push(block.at.error(format!("Failed to build component: {error}")));
            }
            let component = Component {
                module: module.to_owned(),
                name: block.name.clone(),
                label: block.label.clone(),
                state: if error.is_some() { "unhealthy" } else { "healthy" },
                message: error.unwrap_or_else(|| "started component".into()),
                creates_module: definition.is_some(),
                listens: listens(block),
                scrapes: scrapes(block),
            };
            if let Some(definition) = definition.filter(|_| !module.contains(&block.id())) {
                self.add(&component.id(), &definition.blocks, root);
            }
            self.components.push(component);
        }
    }
}

fn build(block: &Block) -> Result<(), String> {
    match block.name.as_str() {
        "otelcol.auth.basic" if block.block("htpasswd").is_none() => {
            let is_empty = |name| block.attribute(name).is_none_or(|v| text(v) == Some("".into()));
            match (is_empty("username"), is_empty("password")) {
                (true, true) => Err("no credential source provided".into()),
                (false, true) => Err("decoding configuration: no password provided".into()),
                _ => Ok(()),
            }
        }
        "prometheus.scrape" => {
            let time = |name, default| setting(block, name).map_or(Some(default), |t| seconds(&t));
            match (time("scrape_timeout", 10.0), time("scrape_interval", 60.0)) {
                (Some(timeout), Some(interval)) if timeout > interval => Err(format!(
                    "scrape_timeout ({timeout}s) greater than scrape_interval ({interval}s)"
                )),
                _ => Ok(()),
            }
        }
        "local.file" => setting(block, "filename").map_or(Ok(()), |name| {
            let read = std::fs::read(&name).map(drop);
            read.map_err(|error| format!("failed to read file: open {name}: {error}"))
        }),
        _ => Ok(()),
    }
}

fn listens(block: &Block) -> Vec<String> {
    let has_consumer = |output: &Block| !output.names().is_empty();
    if block.name == "otelcol.receiver.otlp" && block.block("output").is_some_and(has_consumer) {
        let endpoint = |(protocol, default): (&str, &str)| {
            Some(setting(block.block(protocol)?, "endpoint").unwrap_or_else(|| default.into()))
        };
        let protocols = [("grpc", "0.0.0.0:4317"), ("http", "0.0.0.0:4318")];
        return protocols.into_iter().filter_map(endpoint).collect();
    }
    let is_syslog = block.name == "loki.source.syslog";
    let listeners = block.blocks.iter().filter(|inner| is_syslog && inner.name == "listener");
    listeners.filter_map(|listener| setting(listener, "address")).collect()
}

fn scrapes(block: &Block) -> Vec<String> {
    let ("prometheus.scrape", Some(Value::List(targets))) =
        (block.name.as_str(), block.attribute("targets"))
    else {
        return Vec::new();
    };
    let address = |target: &Value| match target {
        Value::Object(fields) => text(&fields.iter().find(|(key, _)| key == "__address__")?.1),
        _ => None,
    };
    targets.iter().filter_map(address).collect()
}

/// Over http the server must say 200. The stand-in has no TLS: over https, connecting is enough.
fn register(remote: &Block) -> Result<(), String> {
    let url = setting(remote, "url").unwrap_or_default();
    let Some((scheme, rest)) = url.split_once("://") else { return Ok(()) };
    let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let port = if scheme == "https" { 443 } else { 80 };
    let address = if host.contains(':') { host.to_owned() } else { format!("{host}:{port}") };
    let outcome = if scheme == "https" {
        TcpStream::connect(&address).map(drop).map_err(|e| format!("dial tcp {address}: {e}"))
    } else {
        let call = "collector.v1.CollectorService/RegisterCollector";
        request(&address, "POST", &format!("{}/{call}", path.trim_end_matches('/')))
    };
    outcome.map_err(|error| format!("failed to register collector: unavailable: {error}"))
}

/// Makes one request with no body, and wants a 200.
pub fn request(address: &str, method: &str, path: &str) -> Result<(), String> {
    let mut status = String::new();
    TcpStream::connect(address)
        .and_then(|mut stream| {
            stream.set_read_timeout(Some(Duration::from_secs(2)))?;
            let head = format!("{method} {path} HTTP/1.0\r\nHost: {address}\r\n\r\n");
            stream.write_all(head.as_bytes())?;
            BufReader::new(stream).read_line(&mut status)
        })
        .map_err(|error| format!("dial tcp {address}: {}", error.to_string().to_lowercase()))?;
    match status.trim().split_once(' ') {
        Some((_, status)) if status.starts_with("200") => Ok(()),
        other => Err(format!("server returned HTTP status {}", other.unwrap_or_default().1)),
    }
}

fn setting(block: &Block, name: &str) -> Option<String> {
    text(block.attribute(name)?)
}

/// A string's value, where the stand-in can work it out.
fn text(value: &Value) -> Option<String> {
    let call = match value {
        Value::Text(text) => return Some(text.clone()),
        Value::Call(call) => call,
        _ => return None,
    };
    let (Value::Name(function, _), arguments) = call.split_first()? else { return None };
    let mut arguments = arguments.iter().map(text).collect::<Option<Vec<_>>>()?.into_iter();
    match function.as_str() {
        "sys.env" | "env" => Some(std::env::var(arguments.next()?).unwrap_or_default()),
        "coalesce" => Some(arguments.find(|text| !text.is_empty()).unwrap_or_default()),
        _ => None,
    }
}

fn seconds(duration: &str) -> Option<f64> {
    let (number, unit) = duration.split_at(duration.find(char::is_alphabetic)?);
    let units = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];
    Some(number.parse::<f64>().ok()? * units.iter().find(|(name, _)| *name == unit)?.1)
}
