//! Writes the parts of an .rpm: <https://rpm-software-management.github.io/rpm/manual/format_v4.html>.
//!
//! A host has no `rpmbuild`, and the libraries for this hold all of Alloy's binary in memory.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use crate::files::sha256;

const SIGNATURE_REGION: u32 = 62;
const HEADER_REGION: u32 = 63;
const SIGNED_SHA256: u32 = 273;
const SIGNED_SIZE: u32 = 1000;
const BINARY: u32 = 7;
const ENTRY_BYTES: u32 = 16;

pub enum Value {
    Shorts(Vec<u16>),
    Numbers(Vec<u32>),
    Text(String),
    Texts(Vec<String>),
}

/// Values by their tag.
pub type Header = BTreeMap<u32, Value>;

impl Value {
    /// Its type, alignment, count and bytes.
    fn encoded(&self) -> (u32, usize, usize, Vec<u8>) {
        let terminated = |text: &String| [text.as_bytes(), &[0]].concat();
        match self {
            Self::Shorts(all) => {
                (3, 2, all.len(), all.iter().flat_map(|n| n.to_be_bytes()).collect())
            }
            Self::Numbers(all) => (4, 4, all.len(), big_endian(all)),
            Self::Text(text) => (6, 1, 1, terminated(text)),
            Self::Texts(all) => (8, 1, all.len(), all.iter().flat_map(terminated).collect()),
        }
    }
}

fn big_endian(numbers: &[u32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_be_bytes()).collect()
}

fn encode(header: &Header, region: u32) -> Vec<u8> {
    let (mut index, mut data) = (Vec::new(), Vec::new());
    for (tag, value) in header {
        let (kind, alignment, count, bytes) = value.encoded();
        data.resize(data.len().next_multiple_of(alignment), 0);
        index.extend([*tag, kind, data.len() as u32, count as u32]);
        data.extend(bytes);
    }
    let (entries, end) = (header.len() as u32 + 1, data.len() as u32);
    let start = [0x8ead_e801, 0, entries, end + ENTRY_BYTES, region, BINARY, end, ENTRY_BYTES];
    let trailer = [region, BINARY, (entries * ENTRY_BYTES).wrapping_neg(), ENTRY_BYTES];
    [big_endian(&start), big_endian(&index), data, big_endian(&trailer)].concat()
}

/// All that comes before the payload. Its length does not depend on `payload_bytes`.
pub fn front(header: &Header, payload_bytes: u32) -> Vec<u8> {
    let header = encode(header, HEADER_REGION);
    let signature = Header::from([
        (SIGNED_SHA256, Value::Text(sha256(&header))),
        (SIGNED_SIZE, Value::Numbers(vec![payload_bytes.saturating_add(header.len() as u32)])),
    ]);
    // Of the lead, rpm reads only the magic number, the version and the signature's type.
    let mut bytes = vec![0; 96];
    bytes[..5].copy_from_slice(&[0xed, 0xab, 0xee, 0xdb, 3]);
    bytes[79] = 5;
    bytes.extend(encode(&signature, SIGNATURE_REGION));
    bytes.resize(bytes.len().next_multiple_of(8), 0);
    bytes.extend(header);
    bytes
}

/// Adds a file to the payload, which is a cpio archive. Owners and times are in the header.
pub fn add_file(
    payload: &mut impl Write,
    name: &str,
    mode: u16,
    size: u32,
    content: impl Read,
) -> io::Result<()> {
    let padding = |length: usize| &[0; 3][..length.next_multiple_of(4) - length];
    let fields = [0, mode.into(), 0, 0, 1, 0, size, 0, 0, 0, 0, name.len() as u32 + 1, 0];
    let head = format!("070701{}{name}\0", hex::encode(big_endian(&fields)));
    payload.write_all(&[head.as_bytes(), padding(head.len())].concat())?;
    if io::copy(&mut content.take(size.into()), payload)? != u64::from(size) {
        return Err(io::Error::other(format!("{name} changed while it was read")));
    }
    payload.write_all(padding(size as usize))
}

pub fn end_payload(payload: &mut impl Write) -> io::Result<()> {
    add_file(payload, "TRAILER!!!", 0, 0, io::empty())
}
