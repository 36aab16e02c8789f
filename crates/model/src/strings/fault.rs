//! What a checker says of a string that is wrong.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub message: String,
    pub help: String,
    /// The bytes of the string's value that are wrong.
    pub at: Range<usize>,
    /// The whole string as it was surely meant.
    pub meant: Option<String>,
}

impl Fault {
    pub fn new(at: Range<usize>, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { message: message.into(), help: help.into(), at, meant: None }
    }

    /// The fault of a pattern, as one of the text that quotes the pattern `at` some place.
    pub fn within_pattern(self, at: Range<usize>) -> Self {
        Self::new(at, format!("in this regular expression, {}", self.message), self.help)
    }

    pub fn meant(self, text: String) -> Self {
        Self {
            help: format!("write {}", alloy_host_syntax::quote(&text)),
            meant: Some(text),
            ..self
        }
    }
}

/// A piece of the user's text for a message, cut short if it is long.
pub fn shown(text: &str) -> String {
    let cut = text.floor_char_boundary(40);
    format!("`{}{}`", &text[..cut], if cut < text.len() { "..." } else { "" })
}

/// Names the nearest of `known` to `name`, or else gives `advice`.
pub fn nearest_or<'a>(
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
    advice: &str,
) -> String {
    alloy_host_diagnostic::text::nearest(name, known)
        .map_or_else(|| advice.to_owned(), |nearest| format!("did you mean `{nearest}`?"))
}

/// The checkers recurse, and may themselves be called from deep within a file.
const MAX_DEPTH: usize = 64;

pub fn check_depth(depth: usize, at: Range<usize>) -> Result<(), Fault> {
    if depth > MAX_DEPTH {
        let message = format!("this is nested deeper than the limit of {MAX_DEPTH} levels");
        return Err(Fault::new(at, message, "flatten it"));
    }
    Ok(())
}
