//! A spool in this process, and requests as Alloy makes them.

use std::io::Write;
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use alloy_host_backend::route::Sources;
use alloy_host_desired::spool::{Login, Route, Settings, Sink, Value};
use alloy_host_diagnostic::secret::Secret;
use alloy_host_spool::report::Report;
use alloy_host_spool::stats::Stats;
use alloy_host_spool::{Backoff, Destination, Spool};
use tempfile::TempDir;
use tokio::sync::oneshot;

use crate::backend::Backend;

pub const TOKEN: &str = "the-planted-token";

pub struct Scene {
    pub backend: Backend,
    pub settings: Settings,
    pub backoff: Backoff,
    pub directory: TempDir,
    listener: TcpListener,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

pub fn inline(text: impl Into<String>) -> Value {
    Value::Inline { key: "a_key".into(), text: text.into() }
}

pub fn token() -> Value {
    Value::Variable { variable: "TOKEN".into() }
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "waited in vain for {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

impl Scene {
    pub fn started() -> Self {
        let mut scene = Self::new(Backend::start(None));
        scene.start();
        scene
    }

    pub fn new(backend: Backend) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let route = |sink: Sink| Route {
            login: Login::Basic { users: vec![inline("111")], password: token() },
            ..Route::to(inline(format!("http://{}/{}", backend.address, sink.prefix())))
        };
        let settings = Settings {
            format: 1,
            address: listener.local_addr().unwrap(),
            sender: nix::unistd::geteuid().to_string(),
            size_mb: 16,
            routes: Sink::ALL.map(|sink| (sink, route(sink))).into(),
        };
        let [first_wait, longest_wait, patience] = [2, 20, 3_600_000].map(Duration::from_millis);
        let backoff = Backoff { first_wait, longest_wait, patience };
        Self {
            backend,
            settings,
            backoff,
            directory: TempDir::new().unwrap(),
            listener,
            running: None,
        }
    }

    pub fn open(&self) -> anyhow::Result<Spool> {
        let variable = |name: &str| (name == "TOKEN").then(|| Secret::new(TOKEN));
        let sources = Sources { variable: &variable, credentials: None };
        Spool::open(&self.settings, self.directory.path(), sources)
    }

    pub fn start(&mut self) {
        let (spool, listener, backoff) =
            (self.open().unwrap(), self.listener.try_clone().unwrap(), self.backoff);
        let (stop, stopped) = oneshot::channel();
        self.running =
            Some((stop, thread::spawn(move || spool.run(listener, backoff, stopped).unwrap())));
    }

    pub fn stop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            thread.join().unwrap();
        }
    }

    pub fn address(&self) -> SocketAddr {
        self.settings.address
    }

    pub fn queue(&self, of: Destination) -> PathBuf {
        self.directory.path().join(of.name())
    }

    pub fn stats(&self, of: Destination) -> Stats {
        Report::ask(self.address(), Duration::from_secs(30)).unwrap().stats(of)
    }

    /// Once nothing waits.
    #[track_caller]
    pub fn settled(&self, of: Destination) -> Stats {
        eventually("an empty queue", || self.stats(of).waiting.requests == 0);
        self.stats(of)
    }

    /// Each number in a request of its own, which the spool must take.
    #[track_caller]
    pub fn send(&self, to: Destination, numbers: impl IntoIterator<Item = u32>) {
        for number in numbers {
            assert_eq!(self.post(to, &[], &message(to, number, &[])), 200);
        }
    }

    /// Gives the status.
    pub fn post(&self, to: Destination, headers: &[(&str, &str)], plain: &[u8]) -> u16 {
        let (encoding, body) = match to.sink() {
            Sink::Prom | Sink::Loki => {
                ("snappy", snap::raw::Encoder::new().compress_vec(plain).unwrap())
            }
            Sink::Otlp => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
                encoder.write_all(plain).unwrap();
                ("gzip", encoder.finish().unwrap())
            }
        };
        let url = to.protocol().url(&to.sink().url_at(self.address()));
        let mut request =
            alloy_host_host::http::loopback(Duration::from_secs(30)).post(url.expose());
        if !headers.iter().any(|(name, _)| *name == "Content-Type") {
            request = request.header("Content-Type", "application/x-protobuf");
        }
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        request.header("Content-Encoding", encoding).send(&body[..]).unwrap().status().as_u16()
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        self.stop();
    }
}

/// A field of protobuf's that has a length.
pub fn field(number: u32, parts: &[&[u8]]) -> Vec<u8> {
    let mut bytes = Vec::new();
    prost::encoding::bytes::encode(number, &parts.concat(), &mut bytes);
    bytes
}

/// One item with this number, and with `bulk` in it.
pub fn message(to: Destination, number: u32, bulk: &[u8]) -> Vec<u8> {
    let name = [format!("item-{number};").as_bytes(), bulk].concat();
    let in_scope = |item: &[u8]| field(1, &[&field(2, &[&field(2, &[item])])]);
    match to {
        Destination::Prom => field(1, &[&field(1, &[&field(2, &[&name])]), &field(2, &[])]),
        Destination::Loki => {
            field(1, &[&field(1, &[b"{a=\"b\"}"]), &field(2, &[&field(2, &[&name])])])
        }
        Destination::OtlpMetrics => {
            in_scope(&[field(1, &[&name]), field(5, &[&field(1, &[])])].concat())
        }
        Destination::OtlpLogs | Destination::OtlpTraces => in_scope(&field(5, &[&name])),
    }
}

/// It does not compress.
pub fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}
