//! Ansible lets a quoted text or a `[…]` go on in a line that is indented too little for YAML 1.2.
//! An inventory must be read as it is, so such lines are indented here.

use alloy_host_model::yaml::{self, Cause, Fault, Node};

/// More than any table is indented. Within quotes and brackets, indentation means nothing.
const PADDING: usize = 200;
/// Each repair parses the text again, and this many bytes take about a second.
const MAX_WORK: usize = 16 << 20;

pub fn parse(text: &str) -> Result<Node, Fault> {
    yaml::parse(text).or_else(|fault| repaired(text, &fault).ok_or(fault))
}

fn repaired(text: &str, first: &Fault) -> Option<Node> {
    let (mut padded, mut work) = (padded_at(text, first)?, 0);
    let mut line = first.line;
    let root = loop {
        work += padded.len();
        match yaml::parse(&padded) {
            Ok(root) => break root,
            Err(next) if next.line > line && work < MAX_WORK => {
                (padded, line) = (padded_at(&padded, &next)?, next.line);
            }
            Err(_) => return None,
        }
    };
    // `serde_yaml` descends from Ansible's parser, and says whether the meaning is the same.
    let meaning = |text| serde_yaml::from_str::<serde_yaml::Value>(text).ok();
    (meaning(&padded)? == meaning(text)?).then_some(root)
}

/// Indents the fault's line if the fault starts it, and the further lines of a quoted text there.
fn padded_at(text: &str, fault: &Fault) -> Option<String> {
    let Cause::Syntax(_) = fault.cause else { return None };
    let (before, rest) = text.split_at(offset(text, fault.line, fault.column));
    let (quoted, after) = rest.split_at(quoted_length(rest).unwrap_or_default());
    let padding = " ".repeat(PADDING);
    let starts_line = before.trim_end_matches(' ').ends_with('\n');
    let lines = quoted.split('\n');
    if lines.clone().count() * PADDING > MAX_WORK {
        return None;
    }
    let quoted = lines.collect::<Vec<_>>().join(&format!("\n{padding}"));
    Some([before, if starts_line { &padding } else { "" }, &quoted, after].concat())
}

/// That of the text in quotes at the start.
fn quoted_length(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate().peekable();
    let (_, quote) = bytes.next().filter(|(_, first)| matches!(first, b'"' | b'\''))?;
    loop {
        match (quote, bytes.next()?) {
            (b'"', (_, b'\\')) => drop(bytes.next()),
            (b'\'', (_, b'\'')) if bytes.next_if(|(_, next)| *next == b'\'').is_some() => {}
            (_, (at, byte)) if byte == quote => return Some(at + 1),
            _ => {}
        }
    }
}

/// The byte at a line, from 1, and a character of it, from 0.
pub fn offset(text: &str, line: usize, column: usize) -> usize {
    let start: usize = text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    let within = text[start..].chars().take_while(|next| *next != '\n').take(column);
    start + within.map(char::len_utf8).sum::<usize>()
}
