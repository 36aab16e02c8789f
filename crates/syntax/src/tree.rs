//! The tree of a file. It borrows the file's text, and is shallow enough to walk by recursion.

use super::{Number, Span, Str, SyntaxError};

#[derive(Clone, Debug, Default)]
pub struct File<'a> {
    pub text: &'a str,
    pub body: Vec<Statement<'a>>,
    /// The comments in order, each with its `//` or `/* */`.
    pub comments: Vec<Span>,
    /// The errors in order. The tree holds whatever could be read around them.
    pub errors: Vec<SyntaxError>,
}

#[derive(Clone, Debug)]
pub enum Statement<'a> {
    Attribute(Attribute<'a>),
    Block(Block<'a>),
}

impl<'a> Statement<'a> {
    pub fn span(&self) -> Span {
        match self {
            Self::Attribute(attribute) => attribute.span(),
            Self::Block(block) => block.span,
        }
    }

    pub fn as_attribute(&self) -> Option<&Attribute<'a>> {
        match self {
            Self::Attribute(attribute) => Some(attribute),
            Self::Block(_) => None,
        }
    }

    pub fn as_block(&self) -> Option<&Block<'a>> {
        match self {
            Self::Block(block) => Some(block),
            Self::Attribute(_) => None,
        }
    }
}

/// `name = value`
#[derive(Clone, Debug)]
pub struct Attribute<'a> {
    pub name: Ident<'a>,
    pub value: Expr<'a>,
}

impl Attribute<'_> {
    pub fn span(&self) -> Span {
        self.name.span.to(self.value.span)
    }
}

/// `name "label" { body }`
#[derive(Clone, Debug)]
pub struct Block<'a> {
    pub name: Path<'a>,
    /// The span holds the quotes, and the text does not. `""` is no label.
    pub label: Option<Ident<'a>>,
    pub body: Vec<Statement<'a>>,
    /// The offset of `{`.
    pub open: u32,
    /// From the name to `}`.
    pub span: Span,
    /// A syntax error lies within, so what seems to be missing may only be unread.
    pub damaged: bool,
}

impl<'a> Block<'a> {
    /// The name and the label.
    pub fn header(&self) -> Span {
        self.name.span.to(self.label.map_or(self.name.span, |label| label.span))
    }

    pub fn attributes(&self) -> impl Iterator<Item = &Attribute<'a>> {
        self.body.iter().filter_map(Statement::as_attribute)
    }

    pub fn blocks(&self) -> impl Iterator<Item = &Block<'a>> {
        self.body.iter().filter_map(Statement::as_block)
    }

    pub fn attribute(&self, name: &str) -> Option<&Attribute<'a>> {
        self.attributes().find(|attribute| attribute.name.text == name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ident<'a> {
    pub text: &'a str,
    pub span: Span,
}

/// One or more identifiers joined by dots: a block's name, or a reference.
#[derive(Clone, Debug)]
pub struct Path<'a> {
    pub span: Span,
    spelling: Spelling<'a>,
}

#[derive(Clone, Debug)]
enum Spelling<'a> {
    /// Nothing stands between the names and the dots, so the source is the name.
    Tight(&'a str),
    Loose(Box<(String, Vec<Ident<'a>>)>),
}

impl<'a> Path<'a> {
    pub(super) fn tight(Ident { text, span }: Ident<'a>) -> Self {
        Self { span, spelling: Spelling::Tight(text) }
    }

    pub(super) fn loose(span: Span, segments: Vec<Ident<'a>>) -> Self {
        let names: Vec<_> = segments.iter().map(|segment| segment.text).collect();
        Self { span, spelling: Spelling::Loose(Box::new((names.join("."), segments))) }
    }

    /// `a.b.c`, however it was spaced.
    pub fn as_str(&self) -> &str {
        match &self.spelling {
            Spelling::Tight(text) => text,
            Spelling::Loose(loose) => &loose.0,
        }
    }

    pub fn segments(&self) -> impl Iterator<Item = Ident<'a>> {
        let (tight, loose) = match &self.spelling {
            Spelling::Tight(text) => (*text, [].as_slice()),
            Spelling::Loose(loose) => ("", loose.1.as_slice()),
        };
        let mut start = self.span.start as usize;
        let tight = tight.split_terminator('.').map(move |text| {
            let span = Span::new(start, start + text.len());
            start += text.len() + 1;
            Ident { text, span }
        });
        tight.chain(loose.iter().copied())
    }
}

#[derive(Clone, Debug)]
pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind<'a> {
    Null,
    Bool(bool),
    Number(Number<'a>),
    String(Str<'a>),
    Path(Path<'a>),
    Array(Vec<Expr<'a>>),
    Object(Vec<Field<'a>>),
    /// `.name` after anything but a path, as in `f().name`.
    Access {
        value: Box<Expr<'a>>,
        name: Ident<'a>,
    },
    /// `open` is the offset of `[`.
    Index {
        value: Box<Expr<'a>>,
        index: Box<Expr<'a>>,
        open: u32,
    },
    /// `open` is the offset of `(`.
    Call {
        callee: Box<Expr<'a>>,
        arguments: Vec<Expr<'a>>,
        open: u32,
    },
    Unary {
        operator: UnaryOperator,
        value: Box<Expr<'a>>,
    },
    /// A run of operators of one precedence, kept flat so that a long one is not a deep one.
    /// `^` groups from the right, and the others from the left.
    Binary {
        first: Box<Expr<'a>>,
        rest: Vec<Operand<'a>>,
    },
    Paren(Box<Expr<'a>>),
    /// Stands where a syntax error was reported.
    Error,
}

impl<'a> Expr<'a> {
    /// Without the parentheses around it.
    pub fn unwrapped(&self) -> &Self {
        match &self.kind {
            ExprKind::Paren(inner) => inner.unwrapped(),
            _ => self,
        }
    }

    /// Visits this expression, and then all within it, in the order of the source.
    pub fn walk<'t>(&'t self, visit: &mut impl FnMut(&'t Expr<'a>)) {
        visit(self);
        match &self.kind {
            ExprKind::Array(items) => items.iter().for_each(|item| item.walk(visit)),
            ExprKind::Object(fields) => fields.iter().for_each(|field| field.value.walk(visit)),
            ExprKind::Access { value, .. }
            | ExprKind::Unary { value, .. }
            | ExprKind::Paren(value) => value.walk(visit),
            ExprKind::Index { value, index, .. } => {
                value.walk(visit);
                index.walk(visit);
            }
            ExprKind::Call { callee, arguments, .. } => {
                callee.walk(visit);
                arguments.iter().for_each(|argument| argument.walk(visit));
            }
            ExprKind::Binary { first, rest } => {
                first.walk(visit);
                rest.iter().for_each(|operand| operand.value.walk(visit));
            }
            ExprKind::Null
            | ExprKind::Bool(_)
            | ExprKind::Number(_)
            | ExprKind::String(_)
            | ExprKind::Path(_)
            | ExprKind::Error => {}
        }
    }
}

/// `key = value` in an object.
#[derive(Clone, Debug)]
pub struct Field<'a> {
    /// As Alloy reads it: quotes are cut off without unescaping, and `""` keeps them.
    /// The span holds the quotes.
    pub key: Ident<'a>,
    pub quoted: bool,
    pub value: Expr<'a>,
}

/// An operator, and the value to its right.
#[derive(Clone, Debug)]
pub struct Operand<'a> {
    pub operator: BinaryOperator,
    /// The offset of the operator.
    pub at: u32,
    pub value: Expr<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOperator {
    Not,
    Negate,
}

impl UnaryOperator {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Not => "!",
            Self::Negate => "-",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOperator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

impl BinaryOperator {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Or => "||",
            Self::And => "&&",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
            Self::Power => "^",
        }
    }

    /// A higher one binds tighter.
    pub(super) fn precedence(self) -> u8 {
        match self {
            Self::Or => 1,
            Self::And => 2,
            Self::Equal | Self::NotEqual => 3,
            Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual => 3,
            Self::Add | Self::Subtract => 4,
            Self::Multiply | Self::Divide | Self::Remainder => 5,
            Self::Power => 6,
        }
    }
}
