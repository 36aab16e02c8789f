//! A small HTTP server on a test host's loopback. It answers alloy-host as it is told, and keeps
//! those requests. What Alloy itself sends has an answer of its own, and is only counted.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{self, JoinHandle};

use jiff::{SignedDuration, Timestamp};
use nix::sched::{CloneFlags, setns};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::support::TestHost;

#[derive(Clone, Debug)]
pub enum Answer {
    /// The status, further header lines and the body.
    Reply(u16, String, String),
    HangUp,
    /// Says nothing until the client gives up.
    Stall,
    /// As a proxy: opens the tunnel that is asked for, to the host's loopback.
    Tunnel,
}

pub fn reply(status: u16, body: &str) -> Answer {
    Answer::Reply(status, String::new(), body.to_owned())
}

/// As Grafana Cloud's gateway words it.
pub fn refusal(cause: &str) -> Answer {
    reply(401, &format!(r#"{{"status":"error","error":"authentication error: {cause}"}}"#))
}

#[derive(Clone, Debug)]
pub struct Request {
    /// `POST /path`.
    pub line: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    fn is_alloys(&self) -> bool {
        self.header("user-agent").is_some_and(|agent| !agent.starts_with("alloy-host/"))
    }
}

/// A certificate and its key, in PEM.
#[derive(Clone)]
pub struct Identity(pub String, pub String);

impl Identity {
    pub fn trusted(host: &TestHost) -> Self {
        let (certificate, key) = host.server_identity();
        Self(std::fs::read_to_string(certificate).unwrap(), std::fs::read_to_string(key).unwrap())
    }

    pub fn self_signed(name: &str, years: std::ops::Range<i32>) -> Self {
        let mut params = rcgen::CertificateParams::new([name.to_owned()]).unwrap();
        params.not_before = rcgen::date_time_ymd(years.start, 1, 1);
        params.not_after = rcgen::date_time_ymd(years.end, 1, 1);
        let key = rcgen::KeyPair::generate().unwrap();
        Self(params.self_signed(&key).unwrap().pem(), key.serialize_pem())
    }

    fn config(&self) -> Arc<ServerConfig> {
        let chain = CertificateDer::pem_slice_iter(self.0.as_bytes()).map(Result::unwrap).collect();
        let key = PrivateKeyDer::from_pem_slice(self.1.as_bytes()).unwrap();
        let builder =
            ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        Arc::new(builder.unwrap().with_no_client_auth().with_single_cert(chain, key).unwrap())
    }
}

#[allow(deprecated, reason = "it is the provider that the product is built with")]
pub fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

struct State {
    answer: Answer,
    answer_to_alloy: Answer,
    from_alloy: usize,
    identity: Option<Identity>,
    ahead: SignedDuration,
    requests: Vec<Request>,
}

pub struct Mock {
    state: Arc<Mutex<State>>,
    listener: TcpStream,
    thread: Option<JoinHandle<()>>,
}

impl Mock {
    pub fn https(host: &TestHost, port: u16, answer: Answer) -> Self {
        let mock = Self::http(host, port, answer);
        mock.answer_alloy(reply(204, ""));
        mock.present(Some(Identity::trusted(host)));
        mock
    }

    pub fn http(host: &TestHost, port: u16, answer: Answer) -> Self {
        let state = Arc::new(Mutex::new(State {
            answer_to_alloy: answer.clone(),
            answer,
            from_alloy: 0,
            identity: None,
            ahead: SignedDuration::ZERO,
            requests: Vec::new(),
        }));
        let (network, shared, (sender, bound)) = (host.network(), state.clone(), mpsc::channel());
        let thread = thread::spawn(move || {
            setns(network, CloneFlags::CLONE_NEWNET).unwrap();
            let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
            sender.send(std::os::fd::OwnedFd::from(listener.try_clone().unwrap())).unwrap();
            for stream in listener.incoming().map_while(Result::ok) {
                let state = shared.clone();
                thread::spawn(move || serve(stream, &state));
            }
        });
        Self { state, listener: bound.recv().unwrap().into(), thread: Some(thread) }
    }

    pub fn answer(&self, answer: Answer) {
        self.state.lock().unwrap().answer = answer;
    }

    pub fn answer_alloy(&self, answer: Answer) {
        self.state.lock().unwrap().answer_to_alloy = answer;
    }

    /// Waits for a request of Alloy's that comes after this call.
    #[track_caller]
    pub fn wait_for_alloy(&self) {
        let count = || self.state.lock().unwrap().from_alloy;
        let before = count();
        crate::support::eventually("a request from Alloy", || (count() > before).then_some(()));
    }

    /// `None` speaks plain HTTP.
    pub fn present(&self, identity: Option<Identity>) {
        self.state.lock().unwrap().identity = identity;
    }

    pub fn set_clock_ahead(&self, ahead: SignedDuration) {
        self.state.lock().unwrap().ahead = ahead;
    }

    /// Those since the last call.
    pub fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }
}

impl Drop for Mock {
    /// Shutting a listening socket down ends its `accept`, and frees the port.
    fn drop(&mut self) {
        let _ = self.listener.shutdown(Shutdown::Both);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

fn serve(mut stream: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let identity = state.lock().unwrap().identity.clone();
    if let Some(identity) = identity {
        let connection = ServerConnection::new(identity.config()).unwrap();
        return exchange(&mut StreamOwned::new(connection, stream), state).map(drop);
    }
    let mut first = [0];
    if stream.peek(&mut first)? == 1 && !first[0].is_ascii_alphabetic() {
        let _ = stream.read(&mut [0; 4096])?;
        return stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n");
    }
    let Some(port) = exchange(&mut stream, state)? else { return Ok(()) };
    let mut far = TcpStream::connect(("127.0.0.1", port))?;
    stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    let (mut near, mut onward) = (stream.try_clone()?, far.try_clone()?);
    thread::spawn(move || io::copy(&mut near, &mut onward));
    io::copy(&mut far, &mut stream).map(drop)
}

/// The port, if a tunnel is to be opened.
fn exchange(stream: &mut (impl Read + Write), state: &Mutex<State>) -> io::Result<Option<u16>> {
    let request = read_request(&mut *stream)?;
    let port = request.line.rsplit(':').next().and_then(|port| port.parse().ok());
    let (answer, ahead) = {
        let mut state = state.lock().unwrap();
        if request.is_alloys() {
            state.from_alloy += 1;
            (state.answer_to_alloy.clone(), state.ahead)
        } else {
            state.requests.push(request);
            (state.answer.clone(), state.ahead)
        }
    };
    match answer {
        Answer::Tunnel => return Ok(port),
        Answer::HangUp => {}
        Answer::Stall => drop(stream.read(&mut [0])?),
        Answer::Reply(status, headers, body) => {
            let date = (Timestamp::now() + ahead).strftime("%a, %d %b %Y %H:%M:%S GMT");
            let head =
                format!("HTTP/1.1 {status} -\r\nDate: {date}\r\nConnection: close\r\n{headers}");
            stream.write_all(
                format!("{head}Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes(),
            )?;
        }
    }
    stream.flush().map(|()| None)
}

fn read_request(stream: impl Read) -> io::Result<Request> {
    let mut reader = BufReader::new(stream);
    let mut lines = (&mut reader).lines().map_while(Result::ok).take_while(|it| !it.is_empty());
    let line = lines.next().ok_or(io::ErrorKind::UnexpectedEof)?;
    let pair = |line: String| line.split_once(": ").map(|(key, value)| (key.into(), value.into()));
    let mut request = Request {
        line: line.trim_end_matches(" HTTP/1.1").to_owned(),
        headers: lines.filter_map(pair).collect(),
        body: String::new(),
    };
    let length = request.header("content-length").map_or(0, |length| length.parse().unwrap());
    let mut body = Vec::new();
    reader.take(length).read_to_end(&mut body)?;
    request.body = String::from_utf8_lossy(&body).into_owned();
    Ok(request)
}
