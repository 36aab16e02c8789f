//! Reads a sample a piece at a time, so that it may be of any length.

pub mod exposition;
pub mod otlp;

use std::io::{BufRead, Read};

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::text::{is_odd_space, lone_return};
use jiff::Timestamp;
use serde_json::Value;

use crate::item::{Item, ItemKind, Labels};
use crate::plan::Reads;
use crate::{Result, code};

/// Of one line, or one JSON document.
const MAX_RECORD: usize = 16 << 20;
pub const SHORT_SAMPLE: usize = 1000;
const CHUNK_ITEMS: usize = 3000;
const CHUNK_BYTES: usize = 4 << 20;

/// What is sent in one piece: a line, or an OTLP request.
#[derive(Clone, Debug)]
pub struct Record {
    /// Where it starts in the sample, counted from 1.
    pub line: usize,
    pub items: Vec<Item>,
    pub request: Option<(ItemKind, String)>,
}

pub struct Sample<'a> {
    name: String,
    reads: Reads,
    input: Box<dyn BufRead + 'a>,
    /// Refuse log lines that look like another kind of sample.
    checks_kind: bool,
    parser: exposition::Parser,
    line: usize,
    pub bytes_read: usize,
}

impl<'a> Sample<'a> {
    pub fn new(name: &str, reads: Reads, input: impl BufRead + 'a, checks_kind: bool) -> Self {
        let (name, input) = (name.to_owned(), Box::new(input));
        Self { name, reads, input, checks_kind, parser: Default::default(), line: 0, bytes_read: 0 }
    }

    /// The next records. There are none at the end.
    pub fn chunk(&mut self) -> Result<Vec<Record>> {
        // A sample that fits into the first chunk is short. For the others, each chunk costs a wait.
        let most = if self.line == 0 { SHORT_SAMPLE } else { CHUNK_ITEMS };
        let (mut records, mut items, start) = (Vec::new(), 0, self.bytes_read);
        while items < most && self.bytes_read - start < CHUNK_BYTES {
            let Some(text) = self.next_line()? else { break };
            let line = self.line;
            let record = |items| Record { line, items, request: None };
            let before = records.len();
            match self.reads {
                Reads::Lines => records.push(record(vec![self.log_line(text)?])),
                _ if text.trim().is_empty() => {}
                Reads::Metrics if lone_return(&text).is_some() => {
                    let error = self.refuse(line, "lines end in a carriage return alone here");
                    return Err(error.help("save it with LF or CRLF"));
                }
                Reads::Metrics => {
                    let sample = self.parser.line(&text);
                    let sample = sample.map_err(|cause| self.malformed(line, &text, cause))?;
                    records.extend(sample.map(|sample| record(vec![sample])));
                }
                Reads::Journal | Reads::Otlp | Reads::Targets => {
                    for json in self.json(text)? {
                        let read = match self.reads {
                            Reads::Journal => {
                                journal_entry(&json).map(|entry| vec![record(vec![entry])])
                            }
                            Reads::Targets => targets(&json).map(|targets| vec![record(targets)]),
                            _ => requests(&json, line),
                        };
                        records.extend(read.map_err(|cause| self.refuse(line, cause))?);
                    }
                }
            }
            items += records[before..].iter().map(|record| record.items.len()).sum::<usize>();
        }
        records.retain(|record| !record.items.is_empty());
        Ok(records)
    }

    pub fn is_at_end(&mut self) -> bool {
        self.input.fill_buf().is_ok_and(<[u8]>::is_empty)
    }

    pub fn empty(&self) -> Diagnostic {
        Diagnostic::error(code::BAD_SAMPLE, format!("{} holds nothing to send", self.name))
            .help(format!("give {}", self.reads.describe()))
    }

    fn refuse(&self, line: usize, cause: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::error(code::BAD_SAMPLE, format!("line {line} of {}: {cause}", self.name))
            .help(format!("this component reads {}", self.reads.describe()))
    }

    /// As `refuse`, for a line that does not parse. It names a cause that can't be seen.
    fn malformed(&self, line: usize, text: &str, cause: &str) -> Diagnostic {
        let error = self.refuse(line, cause);
        if text.contains(is_odd_space) {
            error.help("replace the no-break or other special space with a plain one")
        } else {
            error
        }
    }

    fn next_line(&mut self) -> Result<Option<String>> {
        let mut bytes = Vec::new();
        let read = self.input.by_ref().take(MAX_RECORD as u64 + 1).read_until(b'\n', &mut bytes);
        if read.map_err(|error| self.refuse(self.line + 1, error))? == 0 {
            return Ok(None);
        }
        self.line += 1;
        self.bytes_read += bytes.len();
        let mut text = bytes.as_slice();
        if self.line == 1 {
            match text {
                [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => {
                    return Err(self.refuse(1, "it is UTF-16; save it as UTF-8"));
                }
                [0x1F, 0x8B, ..] => {
                    return Err(self.refuse(1, "it is compressed; pipe it through `zcat`"));
                }
                _ => text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text),
            }
        }
        if text.len() > MAX_RECORD {
            return Err(self.refuse(self.line, "it is longer than 16 MB"));
        }
        let text = text.strip_suffix(b"\n").unwrap_or(text);
        Ok(Some(String::from_utf8_lossy(text.strip_suffix(b"\r").unwrap_or(text)).into_owned()))
    }

    fn log_line(&self, text: String) -> Result<Item> {
        if self.line == 1
            && self.checks_kind
            && let Some(kind) = other_kind(&text)
        {
            return Err(self.refuse(1, format!("this looks like {kind}")).help(
                "this component reads log lines: name another with `--at`, or pass `--lines` if they are",
            ));
        }
        Ok(Item { line: Some(text), ..Item::default() })
    }

    /// The documents that start on this line. One that is printed over many lines is read on.
    fn json(&mut self, mut text: String) -> Result<Vec<Value>> {
        let first = self.line;
        let (mut depth, mut scanned) = (0, 0);
        loop {
            depth += nesting(&text[scanned..]);
            let is_open = depth > 0 && text.trim_start().starts_with(['{', '[']);
            let Some(more) = is_open.then(|| self.next_line()).transpose()?.flatten() else {
                break;
            };
            scanned = text.len();
            text = text + "\n" + &more;
            if text.len() > MAX_RECORD {
                return Err(self.refuse(first, "this JSON document is larger than 16 MB"));
            }
        }
        let documents = serde_json::Deserializer::from_str(&text).into_iter();
        documents.collect::<serde_json::Result<_>>().map_err(|error| {
            let cause = if error.is_eof() { "the JSON ends too early" } else { "this is not JSON" };
            let within = error.line().saturating_sub(1);
            self.malformed(first + within, text.lines().nth(within).unwrap_or_default(), cause)
        })
    }
}

/// How many more brackets a line of JSON opens than it closes.
fn nesting(line: &str) -> isize {
    let (mut depth, mut in_string, mut bytes) = (0, false, line.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth -= 1,
            _ => {}
        }
    }
    depth
}

fn other_kind(first_line: &str) -> Option<&'static str> {
    if first_line.starts_with("# HELP ") || first_line.starts_with("# TYPE ") {
        return Some("Prometheus text");
    }
    let json: Value = serde_json::from_str(first_line).ok()?;
    let is_otlp = otlp::KINDS.iter().any(|kind| json.get(kind.resources).is_some());
    is_otlp.then_some("OTLP JSON").or(json.get("__CURSOR").map(|_| "journal entries"))
}

/// The fields are its `details`, for the source to make labels of.
fn journal_entry(json: &Value) -> std::result::Result<Item, &'static str> {
    let is_field = |name: &String| !name.contains(|c: char| c.is_ascii_lowercase());
    let fields = json.as_object().filter(|fields| fields.keys().all(is_field));
    let fields = fields.ok_or("this is not a journal entry, whose fields are in capitals")?;
    let time = json.get("__REALTIME_TIMESTAMP").and_then(journal_value);
    let stored = fields.iter().filter(|(name, _)| !name.starts_with("__"));
    let details: Labels =
        stored.filter_map(|(name, value)| Some((name.clone(), journal_value(value)?))).collect();
    Ok(Item {
        line: details.get("MESSAGE").cloned(),
        timestamp: time.and_then(|time| Timestamp::from_microsecond(time.parse().ok()?).ok()),
        details,
        ..Item::default()
    })
}

/// journalctl prints what is not plain text as a list of bytes, and a repeated field as a list.
fn journal_value(value: &Value) -> Option<String> {
    match value {
        Value::Array(parts) => {
            let bytes = parts.iter().map(|part| u8::try_from(part.as_u64()?).ok());
            match bytes.collect::<Option<Vec<_>>>() {
                Some(bytes) => Some(String::from_utf8_lossy(&bytes).into_owned()),
                None => journal_value(parts.last()?),
            }
        }
        _ => scalar(value),
    }
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// A label set, a group as `discovery.file` reads it, or a list of either.
fn targets(json: &Value) -> std::result::Result<Vec<Item>, &'static str> {
    const NOT_A_TARGET: &str = "this is not a target, which maps labels to texts";
    let labels = |json: &Value| {
        let pairs =
            json.as_object()?.iter().map(|(name, value)| Some((name.clone(), scalar(value)?)));
        pairs.collect::<Option<Labels>>()
    };
    let target = |labels| Item { signal: ItemKind::Targets, labels, ..Item::default() };
    let mut all = Vec::new();
    for json in json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice) {
        let Some(addresses) = json.get("targets").and_then(Value::as_array) else {
            all.push(target(labels(json).ok_or(NOT_A_TARGET)?));
            continue;
        };
        let shared = json.get("labels").map_or(Some(Labels::new()), labels).ok_or(NOT_A_TARGET)?;
        for address in addresses {
            let address = ("__address__".to_owned(), scalar(address).ok_or(NOT_A_TARGET)?);
            all.push(target(shared.clone().into_iter().chain([address]).collect()));
        }
    }
    Ok(all)
}

fn requests(json: &Value, line: usize) -> std::result::Result<Vec<Record>, &'static str> {
    let present = otlp::KINDS.iter().filter(|kind| json[kind.resources].is_array());
    let records: Vec<_> = present
        .map(|kind| Record {
            line,
            items: kind.items(json),
            request: Some((kind.signal, json.to_string())),
        })
        .collect();
    if records.is_empty() { Err("this JSON is not an OTLP request") } else { Ok(records) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_that_cant_be_seen_is_named() {
        for (reads, text, cause) in [
            (Reads::Metrics, "# TYPE up gauge\rup 1\r", "carriage return alone"),
            (Reads::Metrics, "up 1\rdown 0\r\n", "carriage return alone"),
            (Reads::Metrics, "up\u{a0}1\n", "no-break"),
            (Reads::Targets, "{\"a\":\u{a0}\"b\"}", "no-break"),
        ] {
            let error = Sample::new("a", reads, text.as_bytes(), true).chunk().unwrap_err();
            assert!(format!("{error:?}").contains(cause), "{error:?}");
        }
    }

    fn read(reads: Reads, text: &[u8]) -> Result<Vec<Item>> {
        let records = Sample::new("sample", reads, text, true).chunk()?;
        Ok(records.into_iter().flat_map(|record| record.items).collect())
    }

    #[test]
    fn lines_lose_their_byte_order_mark_and_their_ends() {
        let items = read(Reads::Lines, b"\xEF\xBB\xBFa\r\n\nb \xFF").unwrap();
        let lines: Vec<_> = items.iter().filter_map(|item| item.line.as_deref()).collect();
        assert_eq!(lines, ["a", "", "b \u{fffd}"]);
    }

    #[test]
    fn a_journal_entry_may_be_pretty_and_hold_bytes() {
        let text = b"{\n \"MESSAGE\": [104, 105],\n \"A\": [\"}\", \"2\"],\n \"__REALTIME_TIMESTAMP\": \"1000000\"\n}\n";
        let entry = &read(Reads::Journal, text).unwrap()[0];
        assert_eq!((entry.line.as_deref(), entry.details["A"].as_str()), (Some("hi"), "2"));
        assert_eq!(entry.timestamp.unwrap().to_string(), "1970-01-01T00:00:01Z");
    }

    #[test]
    fn targets_come_alone_in_lists_or_in_groups() {
        let text = br#"{"a": 1} [{"targets": ["x:1", "y:1"], "labels": {"env": "prod"}}]"#;
        let items = read(Reads::Targets, text).unwrap();
        assert_eq!((items.len(), items[2].labels["__address__"].as_str()), (3, "y:1"));
        assert_eq!(items[2].labels["env"], "prod");
    }

    #[test]
    fn each_kind_refuses_the_others_and_names_the_line() {
        let samples: [(Reads, &[u8]); 5] = [
            (Reads::Lines, b"GET /cart took 12 ms"),
            (Reads::Journal, br#"{"__CURSOR": "s=1", "MESSAGE": "hi", "TAGS": ["a", "b"]}"#),
            (Reads::Metrics, b"# TYPE up gauge\nup 1"),
            (Reads::Otlp, br#"{"resourceLogs": [{"scopeLogs": [{"logRecords": [{}]}]}]}"#),
            (Reads::Targets, br#"[{"__address__": "db:9100"}]"#),
        ];
        for (reads, _) in samples {
            for (kind, text) in samples {
                // Any text may be a log line, so only what is plainly something else is refused.
                let fits = reads == kind || (reads, kind) == (Reads::Lines, Reads::Targets);
                match read(reads, text) {
                    Ok(items) => assert!(fits && items.len() == 1, "{reads:?} took {kind:?}"),
                    Err(error) => {
                        assert!(!fits && error.message.starts_with("line 1 of sample"), "{error:?}")
                    }
                }
            }
        }
    }

    #[test]
    fn an_endless_line_is_refused() {
        let endless = std::io::BufReader::new(std::io::repeat(b'a'));
        let error = Sample::new("sample", Reads::Lines, endless, true).chunk().unwrap_err();
        assert!(error.message.contains("16 MB"));
    }
}
