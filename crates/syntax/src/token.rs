//! The tokens of the language.

use super::{BinaryOperator, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Identifier,
    Number,
    String,
    True,
    False,
    Null,
    /// `-` is one too, even where it negates.
    Operator(BinaryOperator),
    Not,
    Assign,
    Comma,
    Dot,
    OpenBrace,
    CloseBrace,
    OpenBracket,
    CloseBracket,
    OpenParen,
    CloseParen,
    /// A line break, or the end of the file, after something that can end a statement.
    Terminator,
    End,
    /// The scanner has reported it.
    Invalid,
}

impl Kind {
    pub fn is_opener(self) -> bool {
        matches!(self, Self::OpenBrace | Self::OpenBracket | Self::OpenParen)
    }

    pub fn is_closer(self) -> bool {
        matches!(self, Self::CloseBrace | Self::CloseBracket | Self::CloseParen)
    }

    pub fn is_keyword(self) -> bool {
        matches!(self, Self::True | Self::False | Self::Null)
    }

    /// A line break after such a token is a terminator, inside brackets too.
    pub(super) fn ends_value(self) -> bool {
        matches!(self, Self::Identifier | Self::Number | Self::String | Self::Invalid)
            || self.is_keyword()
            || self.is_closer()
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Operator(operator) => return write!(formatter, "`{}`", operator.as_str()),
            Self::Identifier => "a name",
            Self::Number => "a number",
            Self::String => "a string",
            Self::True => "`true`",
            Self::False => "`false`",
            Self::Null => "`null`",
            Self::Not => "`!`",
            Self::Assign => "`=`",
            Self::Comma => "`,`",
            Self::Dot => "`.`",
            Self::OpenBrace => "`{`",
            Self::CloseBrace => "`}`",
            Self::OpenBracket => "`[`",
            Self::CloseBracket => "`]`",
            Self::OpenParen => "`(`",
            Self::CloseParen => "`)`",
            Self::Terminator => "the end of the line",
            Self::End => "the end of the file",
            Self::Invalid => "text that is not valid",
        })
    }
}
