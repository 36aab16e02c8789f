//! Streams a release into an open file.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};

use crate::{files, progress, signals};

const TRIES: u32 = 3;
const SILENCE: Duration = Duration::from_secs(30);
/// This is several times the size of Alloy's package. It cuts off an endless reply.
const MAX_BYTES: u64 = 1 << 30;

enum Failure {
    Passing(anyhow::Error),
    Final(anyhow::Error),
}

/// Returns the digest. `room` is how many bytes the disk can spare.
pub fn download(url: &str, into: &File, timeout: Duration, room: u64) -> Result<String> {
    let (url, mut file) = (url.to_owned(), into.try_clone()?);
    let (sender, receiver) = mpsc::channel();
    // Download on a thread, so that a signal need not wait for a silent server.
    std::thread::Builder::new()
        .spawn(move || sender.send(with_retries(&url, &mut file, timeout, room)))?;
    loop {
        match receiver.recv_timeout(Duration::from_millis(50)) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Timeout) => signals::check()?,
            Err(RecvTimeoutError::Disconnected) => bail!("the download broke off"),
        }
    }
}

fn with_retries(url: &str, file: &mut File, timeout: Duration, room: u64) -> Result<String> {
    let started = Instant::now();
    let mut tries = 1;
    loop {
        file.set_len(0)?;
        file.rewind()?;
        let pause = Duration::from_millis(500) * tries;
        match attempt(url, file, timeout.saturating_sub(started.elapsed()), room) {
            Ok(digest) => return Ok(digest),
            Err(Failure::Passing(_)) if tries < TRIES && started.elapsed() + pause < timeout => {
                std::thread::sleep(pause);
                tries += 1;
            }
            Err(Failure::Passing(error)) if tries > 1 => {
                return Err(error.context(format!("{tries} tries failed")));
            }
            Err(Failure::Passing(error) | Failure::Final(error)) => return Err(error),
        }
    }
}

fn attempt(url: &str, file: &mut File, timeout: Duration, room: u64) -> Result<String, Failure> {
    let client = crate::http::client(timeout).max_redirects(10);
    let client = client.timeout_connect(Some(SILENCE)).timeout_per_read(Some(SILENCE));
    let reply = ureq::Agent::from(client.build())
        .get(url)
        .call()
        .map_err(|error| Failure::Passing(error.into()))?;
    match reply.status().as_u16() {
        200 => {}
        status @ (408 | 429 | 500..) => {
            return Err(Failure::Passing(anyhow!("the server answers {status}")));
        }
        status => return Err(Failure::Final(anyhow!("the server answers {status}"))),
    }
    let limit = MAX_BYTES.min(room);
    let too_large = || match limit {
        MAX_BYTES => Failure::Final(anyhow!("the reply is over 1 GB")),
        _ => Failure::Final(std::io::Error::from(ErrorKind::StorageFull).into()),
    };
    let bar = progress::bytes("downloading Alloy");
    if let Some(length) = reply.body().content_length() {
        if length > limit {
            return Err(too_large());
        }
        bar.set_length(length);
    }
    let mut body = bar.wrap_read(reply.into_body().into_reader()).take(limit + 1);
    match files::copy_hashing(&mut body, file) {
        Ok(_) if body.limit() == 0 => Err(too_large()),
        Ok(digest) => Ok(digest),
        Err(error) if error.kind() == ErrorKind::StorageFull => Err(Failure::Final(error.into())),
        Err(error) => Err(Failure::Passing(anyhow!(error).context("the reply broke off"))),
    }
}
