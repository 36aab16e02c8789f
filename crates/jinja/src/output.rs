//! The pieces that a rendering is made of.

use std::rc::Rc;

use alloy_host_syntax::Span;

#[derive(Clone, Debug)]
pub struct Piece {
    /// Empty if the piece is unknown.
    pub text: Rc<str>,
    pub origin: Origin,
    /// Its place in the template: the text itself, or the expression that gave it.
    pub at: Span,
    /// The innermost branch that it depends on, as an index into the rendering's branches.
    pub branch: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// The template's own text.
    Literal,
    /// A value that Jinja filled in.
    Value,
    /// A value that is not known. Pieces with the same number have the same value.
    Unknown(u64),
}

impl Piece {
    /// A piece that gets its place when an expression writes it out.
    pub(crate) fn unplaced(text: impl Into<Rc<str>>, origin: Origin) -> Self {
        Self { text: text.into(), origin, at: Span::default(), branch: None }
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.origin, Origin::Unknown(_))
    }
}
