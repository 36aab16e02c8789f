//! A backend that answers as a test tells it, and keeps what it was sent.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use rustls::{ServerConfig, ServerConnection, StreamOwned};

#[derive(Clone, Debug)]
pub struct Received {
    /// `POST /path`.
    pub line: String,
    pub headers: BTreeMap<String, String>,
    /// The number of each item in it.
    pub items: Vec<u32>,
    pub status: u16,
    pub at: Instant,
}

#[derive(Clone, Default)]
pub struct Answer {
    pub status: u16,
    pub header: &'static str,
    pub body: Vec<u8>,
}

pub fn status(status: u16) -> Answer {
    Answer { status, ..Answer::default() }
}

type Rule = Box<dyn FnMut(&Received) -> Answer + Send>;

#[derive(Clone)]
pub struct Backend {
    pub address: SocketAddr,
    rule: Arc<Mutex<Rule>>,
    received: Arc<Mutex<Vec<Received>>>,
}

impl Backend {
    pub fn start(tls: Option<Arc<ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let rule: Rule = Box::new(|_| status(204));
        let address = listener.local_addr().unwrap();
        let backend = Self { address, rule: Arc::new(Mutex::new(rule)), received: Arc::default() };
        let server = backend.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (server, tls) = (server.clone(), tls.clone());
                thread::spawn(move || match tls {
                    Some(tls) => {
                        server.serve(StreamOwned::new(ServerConnection::new(tls).unwrap(), stream))
                    }
                    None => server.serve(stream),
                });
            }
        });
        backend
    }

    pub fn answer(&self, rule: impl FnMut(&Received) -> Answer + Send + 'static) {
        *self.rule.lock().unwrap() = Box::new(rule);
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    /// The items that it has taken, in the order that they came.
    pub fn taken(&self) -> Vec<u32> {
        let taken = self.received().into_iter().filter(|request| request.status / 100 == 2);
        taken.flat_map(|request| request.items).collect()
    }

    fn serve(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        loop {
            let lines = (&mut stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let Some((line, headers)) = head.split_first() else { return Ok(()) };
            let pairs = headers.iter().filter_map(|header| header.split_once(": "));
            let headers: BTreeMap<_, _> =
                pairs.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
            let mut body =
                vec![0; headers.get("content-length").map_or(0, |it| it.parse().unwrap())];
            stream.read_exact(&mut body)?;
            let items = items(&body, headers.get("content-encoding").map_or("", String::as_str));
            let line = line.trim_end_matches(" HTTP/1.1").to_owned();
            let request = Received { line, headers, items, status: 0, at: Instant::now() };
            let Answer { status, header, body } = self.rule.lock().unwrap()(&request);
            self.received.lock().unwrap().push(Received { status, ..request });
            let head =
                format!("HTTP/1.1 {status} -\r\n{header}Content-Length: {}\r\n\r\n", body.len());
            stream.get_mut().write_all(&[head.as_bytes(), &body].concat())?;
        }
    }
}

fn items(body: &[u8], encoding: &str) -> Vec<u32> {
    let mut plain = Vec::new();
    match encoding {
        "snappy" => plain = snap::raw::Decoder::new().decompress_vec(body).unwrap_or_default(),
        "gzip" => drop(flate2::read::GzDecoder::new(body).read_to_end(&mut plain)),
        _ => plain = body.to_vec(),
    }
    let text = String::from_utf8_lossy(&plain);
    text.split("item-").skip(1).filter_map(|rest| rest.split_once(';')?.0.parse().ok()).collect()
}
