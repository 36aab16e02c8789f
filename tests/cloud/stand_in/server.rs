//! Just enough HTTP/1.1, written here because no server crate lets a reply be lost.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

pub struct Request {
    pub method: String,
    /// With the query.
    pub target: String,
    pub path: String,
    pub query: HashMap<String, String>,
    /// With names in lower case.
    pub headers: HashMap<String, String>,
    pub body: Value,
}

#[derive(Clone)]
pub struct Reply {
    pub status: u16,
    /// In a 200, null is an empty message of binary protobuf.
    pub body: Value,
    pub header: Option<String>,
}

impl Reply {
    pub fn new(status: u16, body: Value) -> Self {
        Self { status, body, header: None }
    }

    pub fn ok(body: Value) -> Self {
        Self::new(200, body)
    }

    pub fn error(status: u16, code: &str, message: &str) -> Self {
        Self::new(status, json!({ "code": code, "message": message }))
    }

    pub fn with(self, header: &str) -> Self {
        Self { header: Some(header.to_owned()), ..self }
    }
}

/// Serves on a free loopback port, and gives it. A handler's `None` closes the connection.
pub fn start(handler: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, handler) = (listener.local_addr().unwrap().port(), Arc::new(handler));
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let handler = handler.clone();
            thread::spawn(move || converse(&stream, &*handler));
        }
    });
    port
}

fn converse(mut stream: &TcpStream, handler: &dyn Fn(&Request) -> Option<Reply>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream);
    while let Some(reply) = read(&mut reader)?.and_then(|request| handler(&request)) {
        let (kind, body) = match (reply.status, &reply.body) {
            (200, Value::Null) => ("proto", String::new()),
            (204, _) => ("json", String::new()),
            (_, body) => ("json", body.to_string()),
        };
        let extra = reply.header.map_or(String::new(), |header| header + "\r\n");
        let head =
            format!("HTTP/1.1 {} -\r\nContent-Type: application/{kind}\r\n{extra}", reply.status);
        stream
            .write_all(format!("{head}Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
    }
    Ok(())
}

fn read(reader: &mut BufReader<&TcpStream>) -> io::Result<Option<Request>> {
    let mut lines = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = lines.next().unwrap_or_default();
    let [method, target, _] = first.split(' ').collect::<Vec<_>>()[..] else { return Ok(None) };
    let header =
        |line: String| line.split_once(": ").map(|(k, v)| (k.to_lowercase(), v.to_owned()));
    let headers: HashMap<_, _> = lines.filter_map(header).collect();
    let mut body =
        vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;

    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Ok(Some(Request {
        method: method.to_owned(),
        target: target.to_owned(),
        path: path.to_owned(),
        query: pairs.map(|(name, value)| (name.to_owned(), decode(value))).collect(),
        headers,
        body: serde_json::from_slice(&body).unwrap_or_default(),
    }))
}
