//! Has a real source decode a whole sample, before the pipeline runs.

use std::io::{self, BufRead, Cursor, Write};
use std::net::{TcpStream, UdpSocket};
use std::time::Duration;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_syntax::quote;

use crate::alloy::{Alloy, Complaint, Runner};
use crate::item::Labels;
use crate::plan::{FILE, Plan, RealSource};
use crate::render::{self, SOURCE_LABEL, Tap, component};
use crate::sample::otlp;
use crate::session::explain;
use crate::{Result, code};

const MAX_MEGABYTES: usize = 64;
/// The Collector's receivers hold a last line for up to 500 ms, and then a batch for up to 100 ms.
const OTEL_QUIET_TIME: Duration = Duration::from_millis(750);
/// This many datagrams fit into a socket's default buffer.
const DATAGRAMS_AT_ONCE: usize = 20;

/// The sample in the form that the feeder takes: as it is, or as the source has decoded it. It
/// comes with its name, and whether it is a test's own text.
pub fn decode<'a>(
    runner: &Runner,
    plan: &mut Plan,
    env: &Labels,
    (name, is_text): (&str, bool),
    mut input: impl BufRead + 'a,
) -> Result<Box<dyn BufRead + 'a>> {
    // An error comes again, with its line, when the sample is read.
    let start = input.fill_buf().unwrap_or_default();
    let is_utf16 = matches!(start, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]);
    let source = match plan.source.real.clone() {
        Some(RealSource::File { .. }) if is_text => {
            let message = format!(
                "{} does not decode the sample, since a test holds it as text",
                plan.source.id
            );
            let note =
                Diagnostic::note(code::ASSUMED, message).help("a case's `input_file` is decoded");
            plan.notes.push(plan.nodes[0].place.mark(note));
            return Ok(Box::new(input));
        }
        // Alloy goes by a byte order mark, whatever `encoding` says.
        None if is_utf16 && plan.source.name == FILE => RealSource::File {
            settings: String::new(),
            encoding: String::new(),
            is_compressed: false,
        },
        Some(RealSource::OtelFile { .. } | RealSource::OtelSocket { .. }) if is_otlp(start) => {
            let message = format!("{} is not run: the sample is OTLP already", plan.source.id);
            let note =
                Diagnostic::note(code::ASSUMED, message).help("give it the lines that it reads");
            plan.notes.push(plan.nodes[0].place.mark(note));
            return Ok(Box::new(input));
        }
        Some(source) if !source.takes_messages() => source,
        _ => return Ok(Box::new(input)),
    };
    let bytes = alloy_host_fs::read_limited(input, MAX_MEGABYTES).map_err(|error| {
        Diagnostic::error(code::BAD_SAMPLE, format!("can't decode {name}: {error}"))
            .help("a sample that its source must decode may have 64 MB")
    })?;
    let config = render::questions(plan);
    let alloy = Alloy::start(runner, &config, &plan.directory, env)
        .map_err(|failure| explain(failure, &config, plan))?;
    let decoder = Decoder { alloy, plan };
    let decoded = match &source {
        RealSource::File { settings, encoding, is_compressed } => {
            let bytes = if *is_compressed { bytes } else { with_last_line_end(bytes, encoding) };
            decoder.read_file(settings, &bytes)?
        }
        RealSource::OtelFile { settings, path } => {
            decoder.read_otel_file(settings, path, &bytes)?
        }
        RealSource::OtelSocket { settings, block } => {
            decoder.send_to_otel(settings, block, &bytes)?
        }
        _ => String::new(),
    };
    let mut complaints = decoder.alloy.recorder.take().complaints;
    complaints.retain(Complaint::is_problem);
    let (id, place) = (&plan.source.id, &plan.nodes[0].place);
    if let Some(first) = complaints.first().map(Complaint::message) {
        if decoded.is_empty() {
            let message = format!("{id} reads nothing from {name}: {first}");
            let help = "give the sample as it lies on the host, or correct the source's settings";
            return Err(place.mark(Diagnostic::error(code::BAD_SAMPLE, message).help(help)));
        }
        let times = alloy_host_diagnostic::text::count(complaints.len(), "problem");
        let message = format!("{id} logged {times} with the sample, the first: {first}");
        let warning = place.mark(Diagnostic::warning(code::ALLOY_COMPLAINED, message));
        plan.notes.push(warning);
    }
    Ok(Box::new(Cursor::new(decoded)))
}

fn is_otlp(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(start);
    let key = start.trim_start_matches(|c: char| c.is_whitespace() || "\u{feff}{\"".contains(c));
    otlp::KINDS.iter().any(|kind| key.starts_with(kind.resources))
}

/// Alloy waits for the end of a file's last line, which a sample often lacks.
fn with_last_line_end(mut bytes: Vec<u8>, encoding: &str) -> Vec<u8> {
    let line_end: &[u8] = match (bytes.as_slice(), encoding) {
        ([0xFE, 0xFF, ..], _) => b"\0\n",
        ([0xFF, 0xFE, ..], _) | (_, "UTF-16LE") => b"\n\0",
        (_, "UTF-16" | "UTF-16BE") => b"\0\n",
        _ => b"\n",
    };
    if !bytes.is_empty() && !bytes.ends_with(line_end) {
        bytes.extend(line_end);
    }
    bytes
}

struct Decoder<'a> {
    alloy: Alloy,
    plan: &'a Plan,
}

impl Decoder<'_> {
    fn load(&self, body: &str, recorder: &str) -> Result<()> {
        let source = component(self.plan.source.name, SOURCE_LABEL, body);
        let config = render::questions(self.plan) + &source + recorder;
        self.alloy.load(&config).map_err(|failure| explain(failure, &config, self.plan))
    }

    /// Returns the lines.
    fn read_file(&self, settings: &str, bytes: &[u8]) -> Result<String> {
        let (path, tap) = (self.alloy.write_sample("sample", bytes)?, Tap::SOURCE.label());
        let body = format!(
            "targets = [{{__path__ = {}}}]\nforward_to = [loki.echo.{tap}.receiver]\n{settings}",
            quote(&path)
        );
        self.load(&body, &component("loki.echo", &tap, ""))?;
        let entries = self.alloy.recorder.take_items(Tap::SOURCE);
        Ok(entries.into_iter().map(|entry| entry.line.unwrap_or_default() + "\n").collect())
    }

    fn load_otel(&self, settings: &str) -> Result<()> {
        let tap = Tap::SOURCE.label();
        let output = format!("output {{\nlogs = [otelcol.exporter.otlphttp.{tap}.input]\n}}\n");
        let recorder = render::otlp_recorder(Tap::SOURCE, self.alloy.recorder.port);
        self.load(&format!("{settings}{output}"), &recorder)
    }

    /// The requests that the receiver has sent, once it has been quiet for a while.
    fn otlp_requests(&self) -> Result<String> {
        loop {
            let before = self.alloy.recorder.progress();
            std::thread::sleep(OTEL_QUIET_TIME);
            self.alloy.settle()?;
            if self.alloy.recorder.progress() == before {
                return Ok(self.alloy.recorder.take_source_requests());
            }
        }
    }

    /// The file lies under the name that the config gives it, which may become an attribute.
    fn read_otel_file(&self, settings: &str, pattern: &str, bytes: &[u8]) -> Result<String> {
        let plain = pattern
            .replace("**", "*")
            .replace('*', "sample")
            .replace(['?', '[', ']', '{', '}'], "_");
        let (directory, name) = plain.rsplit_once(['/', '\\']).unwrap_or((".", &plain));
        let name =
            format!("{}{}", if name.trim_matches('.').is_empty() { "sample" } else { "" }, name);
        let path = self.alloy.write_sample(&name, bytes)?;
        self.load_otel(&format!(
            "include = [{}]\nstart_at = \"beginning\"\npoll_interval = \"20ms\"\n{settings}",
            quote(&path)
        ))?;
        let [temporary, real] = [path, format!("{directory}/{name}")]
            .map(|path| serde_json::Value::from(path).to_string());
        Ok(self.otlp_requests()?.replace(&temporary, &real))
    }

    fn send_to_otel(
        &self,
        settings: &str,
        block: &Option<(&str, String)>,
        bytes: &[u8],
    ) -> Result<String> {
        let address = ("127.0.0.1", self.alloy.source_ports[0]);
        let listen = format!("listen_address = \"{}:{}\"\n", address.0, address.1);
        self.load_otel(&match block {
            Some((name, body)) => format!("{settings}{name} {{\n{listen}{body}}}\n"),
            None => format!("{listen}{settings}"),
        })?;
        let failed =
            |error: io::Error| self.alloy.failed(&format!("did not take the sample ({error})"));
        if matches!(block, Some(("udp", _))) {
            let socket = UdpSocket::bind("127.0.0.1:0").map_err(failed)?;
            let lines: Vec<_> =
                bytes.split(|byte| *byte == b'\n').filter(|it| !it.is_empty()).collect();
            for some in lines.chunks(DATAGRAMS_AT_ONCE) {
                some.iter()
                    .try_for_each(|line| socket.send_to(line, address).map(drop))
                    .map_err(failed)?;
                self.alloy.settle()?;
            }
        } else {
            let mut stream = TcpStream::connect(address).map_err(failed)?;
            stream.set_write_timeout(Some(self.alloy.timeout)).map_err(failed)?;
            stream.write_all(bytes).map_err(failed)?;
        }
        self.otlp_requests()
    }
}
