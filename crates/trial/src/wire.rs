//! The requests that carry a sample to the feeder. Both are small protobuf messages, in Snappy's format.

use alloy_host_syntax::quote;

use crate::item::Item;
use crate::render::{CASE_KEY, FILLER_LABEL, INPUT_KEY, LABEL_PREFIX, RELABELLED_PREFIX};
use crate::trace::Sent;

/// How the labels of a log entry get through `loki.source.api`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Labelling {
    /// Each entry has a label, and none starts with `__`.
    Plain,
    /// Each name has a prefix, which the feeder takes off again.
    Prefixed,
}

/// A push request of Loki's. Each entry carries its number, and its case if `with_cases` is set.
pub fn loki_push(entries: &[(&Sent, &Item)], labelling: Labelling, with_cases: bool) -> Vec<u8> {
    let mut request = Vec::new();
    let (mut stream, mut entry, mut part) = (Vec::new(), Vec::new(), Vec::new());
    let is_same_stream = |(a, first): &(&Sent, &Item), (b, second): &(&Sent, &Item)| {
        first.labels == second.labels && a.relabelled == b.relabelled
    };
    for run in entries.chunk_by(is_same_stream) {
        put(&mut stream, 1, stream_labels(run[0].0, run[0].1, labelling).as_bytes());
        for (sent, item) in run {
            let nanoseconds = item.timestamp.unwrap_or_default().as_nanosecond();
            put_number(&mut part, 1, nanoseconds.div_euclid(1_000_000_000) as u64);
            put_number(&mut part, 2, nanoseconds.rem_euclid(1_000_000_000) as u64);
            put_message(&mut entry, 1, &mut part);
            put(&mut entry, 2, item.line.as_deref().unwrap_or_default().as_bytes());
            let marks = [(INPUT_KEY, sent.number), (CASE_KEY, sent.case)];
            for (key, number) in &marks[..if with_cases { 2 } else { 1 }] {
                put(&mut part, 1, key.as_bytes());
                put(&mut part, 2, number.to_string().as_bytes());
                put_message(&mut entry, 3, &mut part);
            }
            put_message(&mut stream, 2, &mut entry);
        }
        put_message(&mut request, 1, &mut stream);
    }
    snappy(&request)
}

fn stream_labels(sent: &Sent, item: &Item, labelling: Labelling) -> String {
    let pair = |prefix: &str, name: &str, value: &str| format!("{prefix}{name}={}", quote(value));
    let prefix = if labelling == Labelling::Prefixed { LABEL_PREFIX } else { "" };
    let mut pairs: Vec<_> =
        item.labels.iter().map(|(name, value)| pair(prefix, name, value)).collect();
    if labelling == Labelling::Prefixed {
        pairs.push(pair(prefix, FILLER_LABEL, "1"));
    }
    if let Some(labels) = &sent.relabelled {
        pairs.push(pair(RELABELLED_PREFIX, FILLER_LABEL, "1"));
        pairs.extend(labels.iter().map(|(name, value)| pair(RELABELLED_PREFIX, name, value)));
    }
    format!("{{{}}}", pairs.join(", "))
}

/// A request of Prometheus' remote write 1.0.
pub fn remote_write(samples: &[&Item]) -> Vec<u8> {
    let (mut request, mut series, mut part) = (Vec::new(), Vec::new(), Vec::new());
    for item in samples {
        let mut labels: Vec<_> =
            item.labels.iter().map(|(name, value)| (&**name, &**value)).collect();
        labels.push(("__name__", item.name.as_deref().unwrap_or_default()));
        labels.sort_unstable();
        for (name, value) in labels {
            put(&mut part, 1, name.as_bytes());
            put(&mut part, 2, value.as_bytes());
            put_message(&mut series, 1, &mut part);
        }
        // Field 1 is a double, whose wire type is 1.
        part.push(1 << 3 | 1);
        part.extend(item.value.unwrap_or_default().to_le_bytes());
        put_number(&mut part, 2, item.timestamp.unwrap_or_default().as_millisecond() as u64);
        put_message(&mut series, 2, &mut part);
        put_message(&mut request, 1, &mut series);
    }
    snappy(&request)
}

/// Snappy may leave data as it is: the length, then one literal whose length takes four bytes.
fn snappy(data: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(data.len() + 16);
    put_varint(&mut bytes, data.len() as u64);
    bytes.push(63 << 2);
    bytes.extend((data.len() as u32).saturating_sub(1).to_le_bytes());
    bytes.extend_from_slice(data);
    bytes
}

fn put(message: &mut Vec<u8>, field: u8, bytes: &[u8]) {
    message.push(field << 3 | 2);
    put_varint(message, bytes.len() as u64);
    message.extend_from_slice(bytes);
}

/// Moves `inner` into `message`, and leaves it empty for the next.
fn put_message(message: &mut Vec<u8>, field: u8, inner: &mut Vec<u8>) {
    put(message, field, inner);
    inner.clear();
}

fn put_number(message: &mut Vec<u8>, field: u8, value: u64) {
    message.push(field << 3);
    put_varint(message, value);
}

fn put_varint(bytes: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}
