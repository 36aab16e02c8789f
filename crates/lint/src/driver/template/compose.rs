//! Lints a config in a Compose file, where `$NAME` and `${NAME}` are filled in and `$$` is `$`.

use std::hash::BuildHasher;

use alloy_host_jinja::{Origin, Piece, Rendering};
use alloy_host_syntax::Span;

use super::Context;
use super::review::Reviewer;
use crate::Finding;

pub fn check(text: &str, context: Context) -> Vec<Finding> {
    let rendering = Rendering { pieces: interpolate(text), ..Rendering::default() };
    let review = Reviewer::new(text, context).review(&rendering);
    review.findings.into_iter().filter(|it| !it.is_doubtful).map(|it| it.finding).collect()
}

fn interpolate(text: &str) -> Vec<Piece> {
    let piece = |start: usize, end: usize, origin| {
        let written = if origin == Origin::Literal { &text[start..end] } else { "" };
        Piece { text: written.into(), origin, at: Span::new(start, end), branch: None }
    };
    let (mut pieces, mut done) = (Vec::new(), 0);
    for (at, _) in text.match_indices('$') {
        if at < done {
            continue;
        }
        let rest = &text[at + 1..];
        if rest.starts_with('$') {
            pieces.push(piece(done, at + 1, Origin::Literal));
            done = at + 2;
        } else if let Some(length) = variable_length(rest) {
            let id = rustc_hash::FxBuildHasher.hash_one(&rest[..length]);
            pieces.push(piece(done, at, Origin::Literal));
            done = at + 1 + length;
            pieces.push(piece(at, done, Origin::Unknown(id)));
        }
    }
    pieces.push(piece(done, text.len(), Origin::Literal));
    pieces
}

/// The length of `NAME` or of `{NAME…}` at the start of a text. A default may hold braces too.
fn variable_length(text: &str) -> Option<usize> {
    const MAX_LENGTH: usize = 1000;
    let name = text.strip_prefix('{').unwrap_or(text);
    if !name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
        return None;
    }
    if !text.starts_with('{') {
        return Some(
            name.bytes().take_while(|it| it.is_ascii_alphanumeric() || *it == b'_').count(),
        );
    }
    let mut depth = 0;
    let closes = |byte: u8| {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        depth == 0
    };
    text.bytes().take(MAX_LENGTH).position(closes).map(|last| last + 1)
}
