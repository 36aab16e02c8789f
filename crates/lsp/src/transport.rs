//! The protocol's framing. `lsp_server` has one too, but it allocates whatever a header asks for.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::mpsc::{self, Receiver};

use lsp_server::Message;

const MAX_HEADER_BYTES: u64 = 4 << 10;
/// Parsed, JSON can take 60 times its size.
const MAX_MESSAGE_MEGABYTES: usize = 8;
const MAX_WAITING_MESSAGES: usize = 16;

/// The body of each message, up to the first error.
pub fn read_in_background(
    input: impl Read + Send + 'static,
) -> io::Result<Receiver<io::Result<Vec<u8>>>> {
    let (sender, receiver) = mpsc::sync_channel(MAX_WAITING_MESSAGES);
    std::thread::Builder::new().spawn(move || {
        let mut input = BufReader::new(input);
        while let Some(body) = read_body(&mut input).transpose() {
            let is_last = body.is_err();
            if sender.send(body).is_err() || is_last {
                return;
            }
        }
    })?;
    Ok(receiver)
}

fn read_body(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let (mut header, mut length) = (input.take(MAX_HEADER_BYTES), None);
    loop {
        let mut line = Vec::new();
        header.read_until(b'\n', &mut line)?;
        let line = String::from_utf8_lossy(&line);
        match line.split_once(':') {
            _ if line == "\r\n" => break,
            _ if header.limit() == 0 => {
                let kilobytes = MAX_HEADER_BYTES >> 10;
                return refuse(format!("a header is longer than the limit of {kilobytes} KB"));
            }
            _ if line.is_empty() => return Ok(None),
            Some((name, value)) if name.eq_ignore_ascii_case("Content-Length") => {
                length = value.trim().parse::<u128>().ok();
            }
            Some(_) => {}
            None => return refuse("a message does not start with a header".into()),
        }
    }
    let Some(length) = length else { return refuse("a message has no Content-Length".into()) };
    if length > (MAX_MESSAGE_MEGABYTES << 20) as u128 {
        return refuse(format!("a message is larger than the limit of {MAX_MESSAGE_MEGABYTES} MB"));
    }
    let mut body = vec![0; length as usize];
    input.read_exact(&mut body)?;
    Ok(Some(body))
}

pub fn parse(body: &[u8]) -> io::Result<Message> {
    serde_json::from_slice(body)
        .or_else(|error| refuse(format!("a message is not JSON-RPC: {error}")))
}

pub fn refuse<T>(cause: String) -> io::Result<T> {
    Err(io::Error::new(io::ErrorKind::InvalidData, cause))
}

pub fn send(
    output: &mut impl Write,
    messages: impl IntoIterator<Item = Message>,
) -> io::Result<()> {
    let mut bytes = Vec::new();
    messages.into_iter().try_for_each(|message| message.write(&mut bytes))?;
    match output.write_all(&bytes).and_then(|()| output.flush()) {
        // The editor has gone, as the end of the input is about to say.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}
