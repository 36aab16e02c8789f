//! The file beside a queue's segments that holds its statistics, and where it starts and ends.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::Path;

use alloy_host_host::files;
use serde::{Deserialize, Serialize};

use crate::segment::Position;
use crate::stats::Stats;

pub const NAME: &str = "ledger.json";
/// The version of the format of the ledger and of the segments beside it.
pub const FORMAT: u64 = 1;

/// It is padded to this length and written in place, so that it needs no room on a full disk.
const LENGTH: usize = 4096;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    format: u64,
    /// The oldest request that waits.
    pub head: Position,
    /// The end of the last request that the statistics count.
    pub tail: Position,
    #[serde(rename = "books")]
    pub stats: Stats,
}

pub enum Found {
    Ledger(Box<Ledger>),
    None,
    Damaged,
}

impl Ledger {
    pub fn read(directory: &Path) -> io::Result<Found> {
        let file = files::if_present(alloy_host_fs::open_regular(&directory.join(NAME)))?;
        let bytes = match file.as_ref().map(files::read_limited).transpose() {
            Ok(bytes) => bytes.unwrap_or_default(),
            Err(_) => return Ok(Found::Damaged),
        };
        if bytes.is_empty() {
            return Ok(Found::None);
        }
        let json: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if let Some(format) = json["format"].as_u64().filter(|format| *format > FORMAT) {
            let message = format!(
                "{} has format {format}, and this alloy-host knows up to {FORMAT}: upgrade it",
                directory.display()
            );
            return Err(io::Error::new(ErrorKind::Unsupported, message));
        }
        Ok(serde_json::from_value(json).map_or(Found::Damaged, Found::Ledger))
    }

    /// Returns the file, so that the caller can sync it.
    pub fn write(&mut self, directory: &Path) -> io::Result<File> {
        self.format = FORMAT;
        let mut bytes = serde_json::to_vec(self)?;
        bytes.resize(bytes.len().max(LENGTH), b' ');
        let mut options = File::options();
        let file = options.write(true).create(true).truncate(false).open(directory.join(NAME))?;
        file.write_all_at(&bytes, 0)?;
        file.set_len(bytes.len() as u64)?;
        Ok(file)
    }
}
