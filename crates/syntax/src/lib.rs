//! The Alloy language: scanner, tree, parser and printer.
//!
//! Nothing here knows what a component is. Parsing always gives a tree and a list of errors.

mod error;
mod expression;
mod literal;
mod parser;
mod printer;
mod scanner;
mod source;
mod token;
mod tree;

pub use error::SyntaxError;
pub use literal::{Number, Str, escape_length, quote};
pub use parser::{MAX_DEPTH, parse};
pub use printer::format;
pub use scanner::{MAX_TOKENS, is_identifier};
pub use source::{Edit, Lines, Location, MAX_BYTES, Span, decode, read};
pub use tree::{
    Attribute, BinaryOperator, Block, Expr, ExprKind, Field, File, Ident, Operand, Path, Statement,
    UnaryOperator,
};
