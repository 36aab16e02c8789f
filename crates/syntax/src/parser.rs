//! Tokens to statements. After an error it goes on at the next line, and leaves a `}` to its block.

use super::scanner::{Scanner, is_identifier, is_letter_or_digit};
use super::source::{lone_returns, too_large};
use super::token::{Kind, Token};
use super::{
    Attribute, Block, Expr, ExprKind, File, Ident, MAX_BYTES, Path, Span, Statement, SyntaxError,
};

/// Deeper nesting of blocks and expressions is refused.
pub const MAX_DEPTH: u32 = 256;

pub fn parse(text: &str) -> File<'_> {
    if text.len() > MAX_BYTES {
        return File { text, errors: vec![too_large()], ..File::default() };
    }
    let mut scanner = Scanner::new(text);
    scanner.forbidden_characters();
    let token = scanner.next();
    let mut parser = Parser {
        scanner,
        token,
        last_end: 0,
        depth: 0,
        deepest: 0,
        statements: Vec::with_capacity(10),
    };
    parser.body();
    while parser.at(Kind::CloseBrace) {
        parser.error("this `}` closes nothing", "remove it, or add the `{` that it belongs to");
        parser.bump();
        parser.body();
    }
    let Parser { scanner, statements: body, .. } = parser;
    let mut errors = scanner.errors.into_sorted();
    // With no line break, a `//` comment takes all the rest of the file, and nothing seems amiss.
    let swallows = |comment: &Span| {
        let comment = comment.text(text);
        comment.starts_with("//") && comment.trim_end().contains('\r')
    };
    if !errors.is_empty() || scanner.comments.last().is_some_and(swallows) {
        errors = lone_returns(text).map_or(errors, |cause| vec![cause]);
    }
    File { text, body, comments: scanner.comments, errors }
}

pub(super) struct Parser<'a> {
    pub scanner: Scanner<'a>,
    pub token: Token,
    /// Where the token before `token` ends.
    pub last_end: u32,
    pub depth: u32,
    /// The depth of the lowest node in the expression at hand.
    pub deepest: u32,
    /// The statements of all open blocks. A block takes its own when it closes, in one exact
    /// allocation.
    statements: Vec<Statement<'a>>,
}

impl<'a> Parser<'a> {
    pub fn at(&self, kind: Kind) -> bool {
        self.token.kind == kind
    }

    /// Moves on, and gives the span of the token that is left behind.
    pub fn bump(&mut self) -> Span {
        let span = self.token.span;
        self.last_end = span.end;
        self.token = self.scanner.next();
        span
    }

    #[inline]
    pub fn eat(&mut self, kind: Kind) -> bool {
        let found = self.at(kind);
        if found {
            self.bump();
        }
        found
    }

    #[inline]
    pub fn ident(&self, span: Span) -> Ident<'a> {
        Ident { text: span.text(self.scanner.text), span }
    }

    /// From `start` to the end of the last token taken.
    pub fn since(&self, start: u32) -> Span {
        Span { start, end: self.last_end.max(start) }
    }

    pub fn error(&mut self, message: &str, help: &str) {
        self.error_at(self.token.span, message, help);
    }

    pub fn error_at(&mut self, span: Span, message: &str, help: &str) {
        self.scanner.report(span, || SyntaxError::new(span, message, help));
    }

    pub fn expected(&mut self, what: &str, help: &str) {
        let Token { kind, span } = self.token;
        let error = || SyntaxError::new(span, format!("expected {what}, found {kind}"), help);
        self.scanner.report(span, error);
    }

    /// Reports, here, that the bracket at `open` lacks its `closer`.
    pub fn unclosed(&mut self, open: u32, closer: Kind) {
        let (Token { kind, span }, text) = (self.token, self.scanner.text);
        self.scanner.report(span, || {
            let line = memchr::memchr_iter(b'\n', &text.as_bytes()[..open as usize]).count() + 1;
            let opener = Span { start: open, end: open + 1 }.text(text);
            let help = format!("close the `{opener}` of line {line}");
            SyntaxError::new(span, format!("expected {closer}, found {kind}"), help)
        });
    }

    /// Runs `parse` one level further down.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        self.reach(self.depth);
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Notes a node at `depth`. Past the limit, the file ends here, and so does the recursion.
    pub fn reach(&mut self, depth: u32) {
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH {
            self.scanner.errors.add_last(SyntaxError::new(
                self.token.span,
                format!("this is nested deeper than the limit of {MAX_DEPTH} levels"),
                "check for brackets that are never closed, or flatten the config",
            ));
            self.scanner.stop();
            self.token = self.scanner.next();
        }
    }

    /// Adds statements to `statements`, up to a `}` or the end.
    fn body(&mut self) {
        loop {
            match self.token.kind {
                Kind::CloseBrace | Kind::End => return,
                // Only an error leaves one of these here.
                Kind::Terminator => {}
                Kind::Identifier => {
                    self.statement();
                    self.end_of_statement();
                }
                _ => {
                    self.not_a_statement();
                    self.skip_statement();
                }
            }
            self.eat(Kind::Terminator);
        }
    }

    #[cold]
    fn not_a_statement(&mut self) {
        let rest = self.scanner.rest();
        let help = match self.token.kind {
            Kind::String => "an attribute's name has no quotes; only an object's keys may",
            Kind::OpenBrace if rest.starts_with(['{', '%']) => {
                "this looks like a template: render it first"
            }
            Kind::OpenBrace => "a block's `{` goes on the same line as its name",
            Kind::Operator(_) if rest.starts_with("<<<<<<") => "resolve the merge conflict",
            Kind::Operator(_) | Kind::Dot => {
                "to go on with a value, end the line above with the operator"
            }
            _ => "write `name = value`, or `name { ... }`",
        };
        self.expected("an attribute or a block", help);
    }

    fn end_of_statement(&mut self) {
        match self.token.kind {
            Kind::Terminator | Kind::CloseBrace | Kind::End => {}
            Kind::Comma => {
                let comma = self.bump();
                let rest = self.scanner.text[comma.end as usize..].trim_start_matches([' ', '\t']);
                self.scanner.report(comma, || {
                    let message = "statements are parted by line breaks, not by commas";
                    let help = "remove the comma, and put each statement on a line of its own";
                    let ends_line = rest.starts_with(['\r', '\n']) || rest.starts_with("//");
                    let error = SyntaxError::new(comma, message, help);
                    if ends_line { error.fix(comma, "") } else { error }
                });
            }
            kind => {
                let help = match kind {
                    Kind::Assign => {
                        "compare with `==`, and put each statement on a line of its own"
                    }
                    Kind::CloseBracket | Kind::CloseParen => "remove it, or add its opener",
                    _ => "put each statement on a line of its own, and text in double quotes",
                };
                self.expected("the end of the line", help);
                self.skip_statement();
            }
        }
    }

    /// Skips to the end of the line, and past any brackets that open on it.
    fn skip_statement(&mut self) {
        let mut open = 0usize;
        loop {
            match self.token.kind {
                Kind::End => return,
                Kind::Terminator | Kind::CloseBrace if open == 0 => return,
                kind if kind.is_opener() => open += 1,
                kind if kind.is_closer() => open = open.saturating_sub(1),
                _ => {}
            }
            self.bump();
        }
    }

    fn statement(&mut self) {
        let errors = self.scanner.errors.seen;
        let name = self.path();
        if self.at(Kind::Assign) {
            return self.attribute(&name);
        }
        let label = self.label();
        if self.at(Kind::OpenBrace) {
            self.block(name, label, errors);
        } else {
            self.unfinished_statement(name, label, errors);
        }
    }

    fn attribute(&mut self, name: &Path<'a>) {
        let dotted = name.as_str().as_bytes().contains(&b'.');
        if dotted {
            let help = "nest a block, or quote the name if it is an object's key";
            self.error_at(name.span, "an attribute's name can't hold a dot", help);
        }
        let sign = self.bump();
        let mut value = self.expression();
        // Where a value is left out, the name on the next line is read in its place.
        if self.at(Kind::Assign)
            && matches!(value.kind, ExprKind::Path(_))
            && sign.to(value.span).text(self.scanner.text).contains('\n')
        {
            self.expected(
                "the end of the line",
                "the attribute before this one may lack its value",
            );
            self.token = self.scanner.break_line_before(value.span.start);
            value = Expr { kind: ExprKind::Error, span: Span::empty(sign.end) };
        }
        if !dotted {
            let name = self.ident(name.span);
            self.statements.push(Statement::Attribute(Attribute { name, value }));
        }
    }

    #[cold]
    fn unfinished_statement(&mut self, name: Path<'a>, label: Option<Ident<'a>>, errors: usize) {
        let plain = label.is_none() && !name.as_str().contains('.');
        let (what, help) = match self.token.kind {
            Kind::Assign => ("`{`", "a label belongs to a block, and a block has no `=`"),
            Kind::Terminator if !plain => (
                "`{`",
                "a block's `{` goes on the same line as its name; an attribute needs an `=`",
            ),
            Kind::Operator(_) if label.is_none() => {
                ("`=` or `{`", "a name holds only letters, digits and `_`")
            }
            _ if plain => ("`=` or `{`", "write `name = value`, or `name { ... }`"),
            _ => ("`{`", "write `name \"label\" { ... }`"),
        };
        self.expected(what, help);
        // A body that follows is still worth reading.
        if self.scanner.rest().trim_start().starts_with('{')
            && matches!(self.token.kind, Kind::Terminator | Kind::Assign)
        {
            self.bump();
        }
        if self.at(Kind::OpenBrace) {
            self.block(name, label, errors);
        } else {
            self.skip_statement();
        }
    }

    fn label(&mut self) -> Option<Ident<'a>> {
        let Token { kind, span } = self.token;
        let raw = span.text(self.scanner.text);
        let text = match kind {
            Kind::String => &raw[1..raw.len() - 1],
            Kind::Invalid => raw.trim_matches(|character| !is_letter_or_digit(character)),
            Kind::Identifier if self.scanner.rest().trim_start_matches(' ').starts_with('{') => raw,
            _ => return None,
        };
        if !raw.starts_with('"') {
            self.error("a block's label needs double quotes", "write `name \"label\" { ... }`");
        } else if !text.is_empty() && !is_identifier(text) {
            let help = "use letters, digits and `_`, with no digit first, and not `true`, `false` \
                        or `null`; an attribute needs an `=`";
            self.error("a block's label must be an identifier", help);
        }
        self.bump();
        (!text.is_empty()).then_some(Ident { text, span })
    }

    /// Parses from `{` to `}`. `errors` is how many had been seen before the block's name.
    fn block(&mut self, name: Path<'a>, label: Option<Ident<'a>>, errors: usize) {
        let first = self.statements.len();
        let open = self.bump().start;
        self.nested(Self::body);
        let (last, end) = if self.eat(Kind::CloseBrace) {
            (self.statements.len(), self.last_end)
        } else {
            self.unclosed_block(name.span.start, open, first)
        };
        let body = self.statements.drain(first..last).collect();
        let (span, damaged) =
            (Span { start: name.span.start, end }, self.scanner.errors.seen > errors);
        let block = Block { name, label, body, open, span, damaged };
        self.statements.insert(first, Statement::Block(block));
    }

    /// Guesses where the `}` was left out: before the first labelled block that is indented no
    /// further. Gives that statement's index, and the offset.
    #[cold]
    fn unclosed_block(&mut self, start: u32, open: u32, first: usize) -> (usize, u32) {
        self.unclosed(open, Kind::CloseBrace);
        let text = self.scanner.text;
        let indent =
            |at: u32| at as usize - text[..at as usize].trim_end_matches([' ', '\t']).len();
        let own = indent(start);
        let mut blocks =
            (first..).zip(&self.statements[first..]).filter_map(|(index, statement)| {
                let block = statement.as_block().filter(|block| block.label.is_some())?;
                (indent(block.span.start) <= own).then_some((index, block.span.start))
            });
        blocks.next().unwrap_or((self.statements.len(), text.len() as u32))
    }

    /// Reads a body in braces, and keeps nothing of it.
    pub fn skip_body(&mut self) {
        let first = self.statements.len();
        self.bump();
        self.nested(Self::body);
        self.eat(Kind::CloseBrace);
        self.statements.truncate(first);
    }

    /// Parses `a.b.c`, from its first identifier.
    #[inline]
    pub fn path(&mut self) -> Path<'a> {
        self.token.span.end = self.scanner.dotted_names();
        let span = self.bump();
        let path = Path::tight(self.ident(span));
        if self.at(Kind::Dot) { self.loose_path(&path) } else { path }
    }

    #[cold]
    fn loose_path(&mut self, start: &Path<'a>) -> Path<'a> {
        let (mut span, mut segments) = (start.span, start.segments().collect::<Vec<_>>());
        while self.at(Kind::Dot) {
            let Some(name) = self.name_after_dot() else { break };
            span = span.to(name.span);
            segments.push(name);
        }
        Path::loose(span, segments)
    }

    pub fn name_after_dot(&mut self) -> Option<Ident<'a>> {
        self.bump();
        if !self.at(Kind::Identifier) {
            self.expected("a name after the dot", "finish the name, or remove the dot");
            return None;
        }
        let span = self.bump();
        Some(self.ident(span))
    }
}
