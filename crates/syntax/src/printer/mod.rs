//! The formatter. Its output is what `alloy fmt` settles on, wherever that keeps the meaning.
//!
//! `walk` turns the tree into tokens and gaps, `writer` weaves the comments in, and `table` aligns.

mod table;
mod walk;
mod writer;

use writer::{CommentPlacement, Printed, Writer};

use super::{File, Span, SyntaxError, parse};

/// Moving a comment can give the next pass a reason to move it again. No input is known to need
/// more than half of these.
const MAX_PASSES: usize = 16;

/// The text in its standard layout, or the errors that keep it from being read.
pub fn format(text: &str) -> Result<String, Vec<SyntaxError>> {
    let file = parse(text);
    if !file.errors.is_empty() {
        return Err(file.errors);
    }
    let mut printed = print(file);
    for _ in 0..MAX_PASSES {
        let Some(text) = printed.text else {
            let message = "formatted, the file would be larger than the limit of its size";
            return Err(vec![SyntaxError::new(Span::default(), message, "split it")]);
        };
        if printed.settled {
            return Ok(text);
        }
        let file = parse(&text);
        if !file.errors.is_empty() {
            break;
        }
        printed = print(file);
    }
    let help = "this is a fault in alloy-host: please report it";
    Err(vec![SyntaxError::new(Span::default(), "the file can't be formatted safely", help)])
}

fn print(file: File) -> Printed {
    let print = |placement| {
        let mut writer = Writer::new(&file, placement);
        writer.statements(&file.body);
        writer.finish()
    };
    let printed = print(CommentPlacement::AsAlloy);
    if printed.broken { print(CommentPlacement::Exact) } else { printed }
}
