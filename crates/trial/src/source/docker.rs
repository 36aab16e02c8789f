//! A stand-in for the three calls of Docker's API that `loki.source.docker` makes.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use jiff::Timestamp;

/// The container has stopped, so Alloy reads its log once.
const CONTAINER: &str = r#"{"State": {"Running": false, "FinishedAt": "0001-01-01T00:00:00Z"}, "Config": {"Tty": false}}"#;

/// Serves one container, whose standard output is these lines, until it is dropped.
pub struct DockerApi {
    pub port: u16,
    /// Gets a message each time that the whole log has been sent.
    served: Receiver<()>,
    is_closed: Arc<AtomicBool>,
}

impl DockerApi {
    pub fn start(lines: &[&str]) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let port = listener.local_addr()?.port();
        let (log, (done, served)) = (Arc::new(frames(lines)), channel());
        let is_closed = Arc::new(AtomicBool::new(false));
        let must_end = Arc::clone(&is_closed);
        std::thread::Builder::new().spawn(move || {
            for stream in listener.incoming().map_while(Result::ok) {
                if must_end.load(Ordering::Relaxed) {
                    return;
                }
                let (log, done) = (Arc::clone(&log), done.clone());
                let _ = std::thread::Builder::new().spawn(move || answer(&stream, &log, &done));
            }
        })?;
        Ok(Self { port, served, is_closed })
    }

    /// Returns false if fewer readers than this have fetched the log in time.
    pub fn wait_for(&self, readers: usize, limit: Duration) -> bool {
        (0..readers).all(|_| self.served.recv_timeout(limit).is_ok())
    }
}

impl Drop for DockerApi {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::Relaxed);
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

/// Each frame is the stream's number, three zeros, a length, and a line that starts with its time.
fn frames(lines: &[&str]) -> Vec<u8> {
    let (now, mut bytes) = (Timestamp::now(), Vec::new());
    for line in lines {
        let payload = format!("{now} {line}\n");
        bytes.extend([1, 0, 0, 0]);
        bytes.extend((payload.len() as u32).to_be_bytes());
        bytes.extend(payload.as_bytes());
    }
    bytes
}

fn answer(mut stream: &TcpStream, log: &[u8], done: &Sender<()>) -> io::Result<()> {
    let lines = BufReader::new(stream.take(64 << 10)).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let target = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    let call = target.split('?').next().and_then(|path| path.rsplit('/').next());
    let body = match call {
        Some("logs") => log,
        Some("json") => CONTAINER.as_bytes(),
        _ => b"",
    };
    let length = body.len();
    write!(
        stream,
        "HTTP/1.1 200 OK\r\nApi-Version: 1.47\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n"
    )?;
    stream.write_all(body)?;
    if call == Some("logs") {
        let _ = done.send(());
    }
    Ok(())
}
