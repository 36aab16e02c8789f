//! Collects what reaches the taps: from Alloy's log for its echo components, and over HTTP for OTLP.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::item::{Item, Labels};
use crate::render::{self, Tap};
use crate::sample::{exposition, otlp};

/// We write this line into Alloy's log pipe. Once it has been read, so has everything before it.
const MARK: &[u8] = b"\0mark\n";
const MAX_LINE: u64 = 256 << 20;
/// Past this, nothing more is recorded. A small compressed sample can hold any amount of text.
const MAX_RECORDED_BYTES: usize = 512 << 20;
const MAX_PLAIN_LINES: usize = 40;

#[derive(Default)]
pub struct Recording {
    pub items: BTreeMap<Tap, Vec<Item>>,
    pub complaints: Vec<Complaint>,
}

/// A line that a component of the plan logged.
#[derive(Clone, Debug)]
pub struct Complaint {
    pub node: usize,
    /// The line's fields, such as `msg`, `level`, `stage` and `err`.
    pub fields: Labels,
}

#[derive(Default)]
struct State {
    recording: Recording,
    /// Grows with all that a tap is given.
    progress: usize,
    /// The size of what the taps have sent since the recording was last taken.
    bytes: usize,
    /// The OTLP requests of a real source, one on each line.
    source_requests: String,
    marks: usize,
    /// The first lines that are not of the log, such as a panic's.
    plain: Vec<String>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    marked: Condvar,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn record(&self, tap: Tap, items: Vec<Item>, bytes: usize) {
        let mut state = self.lock();
        state.bytes += bytes;
        if state.bytes > MAX_RECORDED_BYTES {
            return;
        }
        state.progress += items.len();
        state.recording.items.entry(tap).or_default().extend(items);
    }
}

pub struct Recorder {
    shared: Arc<Shared>,
    log: PipeWriter,
    /// The server ends when this is gone.
    open: Option<Arc<()>>,
    pub port: u16,
}

impl Recorder {
    /// Also returns the pipe that Alloy must print to.
    pub fn start() -> io::Result<(Self, PipeWriter)> {
        let (reader, log) = io::pipe()?;
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let (shared, open, port) =
            (Arc::<Shared>::default(), Arc::new(()), listener.local_addr()?.port());
        let (for_log, for_server, is_open) =
            (Arc::clone(&shared), Arc::clone(&shared), Arc::downgrade(&open));
        std::thread::Builder::new().spawn(move || read_log(reader, &for_log))?;
        std::thread::Builder::new().spawn(move || serve(&listener, &for_server, &is_open))?;
        Ok((Self { shared, log: log.try_clone()?, open: Some(open), port }, log))
    }

    /// Waits until all that has been printed is read.
    pub fn sync(&self, limit: Duration) -> bool {
        let before = self.shared.lock().marks;
        (&self.log).write_all(MARK).is_ok() && {
            let waited = self
                .shared
                .marked
                .wait_timeout_while(self.shared.lock(), limit, |it| it.marks == before);
            waited.is_ok_and(|(_, wait)| !wait.timed_out())
        }
    }

    pub fn progress(&self) -> usize {
        self.shared.lock().progress
    }

    pub fn count(&self, tap: Tap) -> usize {
        self.shared.lock().recording.items.get(&tap).map_or(0, Vec::len)
    }

    pub fn take(&self) -> Recording {
        let mut state = self.shared.lock();
        state.bytes = 0;
        std::mem::take(&mut state.recording)
    }

    pub fn take_items(&self, tap: Tap) -> Vec<Item> {
        self.shared.lock().recording.items.remove(&tap).unwrap_or_default()
    }

    pub fn take_complaints(&self, node: usize) -> Vec<Complaint> {
        self.shared.lock().recording.complaints.extract_if(.., |it| it.node == node).collect()
    }

    pub fn take_source_requests(&self) -> String {
        std::mem::take(&mut self.shared.lock().source_requests)
    }

    pub fn has_overflowed(&self) -> bool {
        self.shared.lock().bytes > MAX_RECORDED_BYTES
    }

    pub fn plain_text(&self) -> String {
        self.shared.lock().plain.join("\n")
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.open = None;
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

fn read_log(log: PipeReader, shared: &Shared) {
    let (mut log, mut bytes) = (BufReader::with_capacity(64 << 10, log), Vec::new());
    while log.by_ref().take(MAX_LINE).read_until(b'\n', &mut bytes).is_ok_and(|length| length > 0) {
        match bytes.strip_suffix(MARK) {
            Some(unfinished) => {
                log_line(&String::from_utf8_lossy(unfinished), shared);
                shared.lock().marks += 1;
                shared.marked.notify_all();
            }
            None => log_line(&String::from_utf8_lossy(&bytes), shared),
        }
        bytes.clear();
    }
}

fn log_line(line: &str, shared: &Shared) {
    if !line.starts_with('{') {
        let mut state = shared.lock();
        if !line.trim().is_empty() && state.plain.len() < MAX_PLAIN_LINES {
            state.plain.push(line.trim_end().chars().take(1000).collect());
        }
        return;
    }
    // Most lines are the copies' debug output, so the label is checked before the line is parsed.
    let id = line.split_once("\"component_id\":\"").and_then(|(_, rest)| rest.split_once('"'));
    let Some((_, label)) = id.and_then(|(id, _)| id.rsplit_once('.')) else { return };
    if let Some(tap) = Tap::from_label(label) {
        shared.record(
            tap,
            serde_json::from_str(line).map(Echo::items).unwrap_or_default(),
            line.len(),
        );
    } else if let Some(node) = render::node_of(label) {
        let fields: BTreeMap<String, Value> = serde_json::from_str(line).unwrap_or_default();
        let texts =
            fields.into_iter().filter_map(|(key, value)| Some((key, value.as_str()?.to_owned())));
        shared.lock().recording.complaints.push(Complaint { node, fields: texts.collect() });
    }
}

/// A line of `loki.echo` or `prometheus.echo`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Echo {
    entry: Option<String>,
    entry_timestamp: String,
    labels: String,
    structured_metadata: String,
    metrics: String,
}

impl Echo {
    fn items(self) -> Vec<Item> {
        if self.entry.is_none() {
            return self.metrics.lines().filter_map(exposition::sample).collect();
        }
        let mut metadata: Labels =
            serde_json::from_str(&self.structured_metadata).unwrap_or_default();
        metadata.remove(render::CASE_KEY);
        let extracted = metadata.remove(render::EXTRACTED_KEY);
        vec![Item {
            line: self.entry,
            labels: alloy_host_model::exposition::go_labels(&self.labels).unwrap_or_default(),
            timestamp: self.entry_timestamp.parse().ok(),
            input: metadata.remove(render::INPUT_KEY).and_then(|number| number.parse().ok()),
            extracted: extracted
                .and_then(|json| serde_json::from_str(&json).ok())
                .unwrap_or_default(),
            metadata,
            ..Item::default()
        }]
    }
}

fn serve(listener: &TcpListener, shared: &Arc<Shared>, open: &Weak<()>) {
    for stream in listener.incoming().map_while(Result::ok) {
        if open.strong_count() == 0 {
            return;
        }
        let shared = Arc::clone(shared);
        let _ = std::thread::Builder::new().spawn(move || {
            let mut requests = BufReader::new(&stream);
            while request(&mut requests, &shared).is_some() {}
        });
    }
}

/// Records a request before it answers, so that all is recorded once Alloy is idle.
fn request(stream: &mut BufReader<&TcpStream>, shared: &Shared) -> Option<()> {
    let lines = stream.by_ref().take(64 << 10).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let tap = Tap::from_label(head.first()?.split('/').nth(1)?)?;
    let length = head
        .iter()
        .find_map(|line| line.to_lowercase().strip_prefix("content-length:")?.trim().parse().ok());
    let mut body = Vec::new();
    stream.by_ref().take(MAX_LINE.min(length?)).read_to_end(&mut body).ok()?;
    let json: Value = serde_json::from_slice(&body).ok()?;
    shared.record(tap, otlp::KINDS.iter().flat_map(|kind| kind.items(&json)).collect(), body.len());
    if tap == Tap::SOURCE {
        shared.lock().source_requests += &format!("{json}\n");
    }
    stream.get_mut().write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n").ok()
}
