//! The files that hold requests, one after another. `docs/spool.md` has their format.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use alloy_host_host::files::if_present;
use bytes::Bytes;
use prost::Message;
use serde::{Deserialize, Serialize};

use crate::payload::{self, Request};

pub const SUFFIX: &str = ".segment";
/// A segment that has reached this size takes no further request.
pub const FULL: u64 = 1 << 20;

/// It starts each record, and ends with the format's version.
const MAGIC: [u8; 4] = *b"\xa7SP\x01";
/// The magic, a byte of state, the payload's length, and its CRC-32.
const HEADER: usize = 13;
const WAITING: u8 = b'W';
/// The state of a request that left the queue before older ones did.
const DONE: u8 = 0xd0;
/// A request's body, and room for its headers.
const MAX_PAYLOAD: usize = payload::MAX_BODY + (1 << 20);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub segment: u64,
    pub offset: u64,
}

impl Position {
    pub fn next_segment(self) -> Self {
        Self { segment: self.segment.saturating_add(1), offset: 0 }
    }

    pub fn after(self, length: usize) -> Self {
        Self { offset: self.offset.saturating_add(length as u64), ..self }
    }
}

/// What is found at a position.
pub enum Record {
    Waiting(Request),
    Done,
    /// Bytes that are no record.
    Damaged,
    /// The segment has no more.
    End,
}

pub fn path(directory: &Path, segment: u64) -> PathBuf {
    directory.join(format!("{segment:012}{SUFFIX}"))
}

pub fn encode(request: &Request) -> Vec<u8> {
    let mut record = Vec::with_capacity(HEADER + request.encoded_len());
    record.extend(MAGIC.into_iter().chain([WAITING]).chain([0; 8]));
    // A vector grows, so this can't fail.
    let _ = request.encode(&mut record);
    let (length, checksum) = (record.len() - HEADER, crc32fast::hash(&record[HEADER..]));
    record[5..9].copy_from_slice(&(length as u32).to_le_bytes());
    record[9..HEADER].copy_from_slice(&checksum.to_le_bytes());
    record
}

pub fn mark_done(directory: &Path, at: Position) -> io::Result<()> {
    let file = File::options().write(true).open(path(directory, at.segment))?;
    file.write_all_at(&[DONE], at.offset + MAGIC.len() as u64)?;
    file.sync_data()
}

/// Reads a record, and returns where the next one starts. An error may be temporary, such as too many open files.
pub fn read(directory: &Path, at: Position) -> io::Result<(Record, Position)> {
    let Some(mut file) = if_present(File::open(path(directory, at.segment)))? else {
        return Ok((Record::End, at.next_segment()));
    };
    if at.offset >= file.metadata()?.len() {
        return Ok((Record::End, at.next_segment()));
    }
    if let Some((record, length)) = decode(&file, at.offset) {
        return Ok((record, at.after(length)));
    }
    // One bad byte costs one request: reading goes on at the next record that is whole.
    let mut rest = Vec::new();
    file.seek(SeekFrom::Start(at.offset))?;
    match (&file).take(MAX_PAYLOAD as u64).read_to_end(&mut rest) {
        Err(error) if error.kind() == ErrorKind::OutOfMemory => return Err(error),
        // What can be read of a bad block is all that there is.
        Ok(_) | Err(_) => {}
    }
    let mut starts = memchr::memmem::find_iter(&rest, &MAGIC).map(|start| at.after(start));
    let next = starts.find(|start| decode(&file, start.offset).is_some());
    Ok((Record::Damaged, next.unwrap_or(at.next_segment())))
}

fn decode(file: &File, offset: u64) -> Option<(Record, usize)> {
    let mut header = [0; HEADER];
    file.read_exact_at(&mut header, offset).ok()?;
    let number = |at: usize| Some(u32::from_le_bytes(*header[at..].first_chunk()?));
    let (state, length, checksum) = (header[4], number(5)? as usize, number(9)?);
    if !header.starts_with(&MAGIC) || length > MAX_PAYLOAD {
        return None;
    }
    let mut payload = vec![0; length];
    file.read_exact_at(&mut payload, offset + HEADER as u64).ok()?;
    if crc32fast::hash(&payload) != checksum {
        return None;
    }
    let record = match state {
        DONE => Record::Done,
        _ => Record::Waiting(Request::decode(Bytes::from(payload)).ok()?),
    };
    Some((record, HEADER + length))
}
