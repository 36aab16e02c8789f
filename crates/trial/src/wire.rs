//! The requests that carry a sample to the feeder.

use serde_json::{Value, json};

use crate::item::{Item, Labels};
use crate::render::{CASE_KEY, FILLER_LABEL, INPUT_KEY, LABEL_PREFIX};

/// A push request of Loki's, in JSON. Each entry comes with its case.
pub fn loki_push(entries: &[(usize, &Item)]) -> Vec<u8> {
    let streams = entries.chunk_by(|(_, a), (_, b)| a.labels == b.labels).map(|stream| {
        let own = stream[0].1.labels.iter().map(|(name, value)| (format!("{LABEL_PREFIX}{name}"), value.clone()));
        let labels: Labels = own.chain([(FILLER_LABEL.to_owned(), "1".to_owned())]).collect();
        let values = stream.iter().map(|(case, entry)| {
            let marks = json!({INPUT_KEY: entry.input.unwrap_or_default().to_string(), CASE_KEY: case.to_string()});
            json!([entry.timestamp.unwrap_or_default().as_nanosecond().to_string(), entry.line, marks])
        });
        json!({"stream": labels, "values": values.collect::<Value>()})
    });
    json!({"streams": streams.collect::<Value>()}).to_string().into_bytes()
}

/// A request of Prometheus' remote write 1.0: three small protobuf messages, in Snappy's format.
pub fn remote_write(samples: &[&Item]) -> Vec<u8> {
    let mut request = Vec::new();
    for item in samples {
        let mut labels = item.labels.clone();
        labels.insert("__name__".to_owned(), item.name.clone().unwrap_or_default());
        let mut series = Vec::new();
        for (name, value) in labels {
            series.extend(field(
                1,
                &[field(1, name.as_bytes()), field(2, value.as_bytes())].concat(),
            ));
        }
        let value = item.value.unwrap_or_default().to_le_bytes();
        let time = varint(item.timestamp.unwrap_or_default().as_millisecond() as u64);
        series.extend(field(2, &[&[1 << 3 | 1][..], &value, &[2 << 3], &time].concat()));
        request.extend(field(1, &series));
    }
    // Snappy may leave data as it is: the length, then one literal whose length takes four bytes.
    let literal = (request.len() as u32).saturating_sub(1).to_le_bytes();
    [&varint(request.len() as u64), &[63 << 2][..], &literal, &request].concat()
}

fn field(number: u8, bytes: &[u8]) -> Vec<u8> {
    [&[number << 3 | 2][..], &varint(bytes.len() as u64), bytes].concat()
}

fn varint(mut value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}
