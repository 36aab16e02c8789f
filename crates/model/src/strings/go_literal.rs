//! Go's quoted strings, which the other languages borrow.

use std::borrow::Cow;
use std::ops::Range;

use alloy_host_syntax::{Str, escape_length};

use super::Fault;

/// The double-quoted string that starts at `start` of `text`: where it ends, and its value.
pub fn string_at(text: &str, start: usize) -> Result<(usize, Cow<'_, str>), Fault> {
    let (end, value) = multiline_string_at(text, start)?;
    if text[start..end].contains('\n') { Err(unclosed(start..start + 1)) } else { Ok((end, value)) }
}

/// The same, for a language whose strings may hold line breaks.
pub fn multiline_string_at(text: &str, start: usize) -> Result<(usize, Cow<'_, str>), Fault> {
    let (bytes, mut at) = (text.as_bytes(), start + 1);
    loop {
        match bytes.get(at) {
            Some(b'"') => return Ok((at + 1, Str { raw: &text[start..=at] }.value())),
            Some(b'\\') => at += escape_length(&bytes[at..]).ok_or_else(|| bad_escape(text, at))?,
            None => return Err(unclosed(start..start + 1)),
            Some(_) => at += 1,
        }
    }
}

pub fn unclosed(at: Range<usize>) -> Fault {
    Fault::new(at, "this string is never closed", "close it with the quote that opens it")
}

fn bad_escape(text: &str, at: usize) -> Fault {
    let end = text.ceil_char_boundary(at + 2);
    let help = "the inner string is unescaped once more, so a backslash is `\\\\` within \
                backquotes, and `\\\\\\\\` within double quotes";
    Fault::new(at..end, format!("`{}` is not an escape in the inner string", &text[at..end]), help)
}
