//! Tokens to expressions.

use super::parser::Parser;
use super::token::{Kind, Token};
use super::{
    BinaryOperator, Expr, ExprKind, Field, Ident, Number, Operand, Span, Str, SyntaxError,
    UnaryOperator, is_identifier,
};

impl<'a> Parser<'a> {
    pub(super) fn expression(&mut self) -> Expr<'a> {
        self.binary(1)
    }

    /// Parses operators of `lowest` precedence and above.
    fn binary(&mut self, lowest: u8) -> Expr<'a> {
        let outer = std::mem::replace(&mut self.deepest, self.depth);
        let mut value = self.unary();
        while let Kind::Operator(operator) = self.token.kind
            && operator.precedence() >= lowest
        {
            value = self.run(value, operator.precedence());
        }
        self.deepest = self.deepest.max(outer);
        value
    }

    /// Parses all the operators of one precedence that follow `first`.
    fn run(&mut self, first: Expr<'a>, precedence: u8) -> Expr<'a> {
        let is_run = |value: &Expr| matches!(value.kind, ExprKind::Binary { .. });
        let mut rest = Vec::new();
        while let Kind::Operator(operator) = self.token.kind
            && operator.precedence() == precedence
        {
            let at = self.bump().start;
            rest.push(Operand { operator, at, value: self.binary(precedence + 1) });
        }
        // A run within a run nests as if it stood in parentheses.
        if is_run(&first) || rest.iter().any(|operand| is_run(&operand.value)) {
            self.reach(self.deepest + 1);
        }
        let span = self.since(first.span.start);
        Expr { kind: ExprKind::Binary { first: Box::new(first), rest }, span }
    }

    #[inline]
    fn unary(&mut self) -> Expr<'a> {
        let operator = match self.token.kind {
            Kind::Not => UnaryOperator::Not,
            Kind::Operator(BinaryOperator::Subtract) => UnaryOperator::Negate,
            _ => return self.postfix(),
        };
        let start = self.bump().start;
        let value = Box::new(self.nested(Self::unary));
        Expr { kind: ExprKind::Unary { operator, value }, span: self.since(start) }
    }

    #[inline]
    fn postfix(&mut self) -> Expr<'a> {
        let mut value = self.primary();
        loop {
            match self.token.kind {
                Kind::Dot | Kind::OpenBracket | Kind::OpenParen => value = self.suffix(value),
                Kind::String | Kind::OpenBrace => return self.block_as_value(value),
                _ => return value,
            }
        }
    }

    /// Parses `.name`, `[index]` or `(arguments)`.
    fn suffix(&mut self, value: Expr<'a>) -> Expr<'a> {
        let (start, value) = (value.span.start, Box::new(value));
        let Token { kind, span: Span { start: open, .. } } = self.token;
        // All that was read so far moves one level down.
        let lowered = self.deepest + 1;
        let kind = match kind {
            Kind::OpenBracket => {
                let index = Box::new(self.enclosed(Kind::CloseBracket));
                ExprKind::Index { value, index, open }
            }
            Kind::OpenParen => {
                let arguments = self.list(Kind::CloseParen, Self::expression);
                ExprKind::Call { callee: value, arguments, open }
            }
            _ => self
                .name_after_dot()
                .map_or(ExprKind::Error, |name| ExprKind::Access { value, name }),
        };
        self.reach(lowered);
        Expr { kind, span: self.since(start) }
    }

    /// `name = other { ... }` is a block with an `=` too many.
    #[cold]
    fn block_as_value(&mut self, value: Expr<'a>) -> Expr<'a> {
        let has_body = self.at(Kind::OpenBrace)
            || self.scanner.rest().trim_start_matches([' ', '\t']).starts_with('{');
        match value.kind {
            ExprKind::Path(_) if has_body => {
                let help = "define the block on its own, and refer to one of its exports here";
                self.error_at(value.span, "a block can't be used as a value", help);
                self.eat(Kind::String);
                self.skip_body();
                Expr { kind: ExprKind::Error, span: self.since(value.span.start) }
            }
            _ => value,
        }
    }

    #[inline]
    fn primary(&mut self) -> Expr<'a> {
        let Token { kind, span } = self.token;
        let text = self.scanner.text;
        let mut single = |kind| {
            self.bump();
            kind
        };
        let kind = match kind {
            Kind::String => single(ExprKind::String(Str { raw: span.text(text) })),
            Kind::Number => single(ExprKind::Number(Number { raw: span.text(text) })),
            Kind::True => single(ExprKind::Bool(true)),
            Kind::False => single(ExprKind::Bool(false)),
            Kind::Null => single(ExprKind::Null),
            Kind::Invalid => single(ExprKind::Error),
            Kind::Identifier => {
                let path = self.path();
                return Expr { span: path.span, kind: ExprKind::Path(path) };
            }
            Kind::OpenBracket => ExprKind::Array(self.list(Kind::CloseBracket, Self::expression)),
            Kind::OpenBrace => ExprKind::Object(self.list(Kind::CloseBrace, Self::field)),
            Kind::OpenParen => ExprKind::Paren(Box::new(self.enclosed(Kind::CloseParen))),
            _ => return self.no_value(),
        };
        Expr { kind, span: self.since(span.start) }
    }

    #[cold]
    fn no_value(&mut self) -> Expr<'a> {
        let help = match self.token.kind {
            Kind::Operator(BinaryOperator::Less) => "if this is a placeholder, fill it in",
            Kind::Operator(_) | Kind::Dot => "text, such as a path, goes in double quotes",
            Kind::Comma => "remove the comma, or put a value before it",
            _ => "write a string, a number, a list, an object or a reference",
        };
        self.expected("a value", help);
        self.skip_item()
    }

    /// Skips to the next comma, closer or line break, and gives what stands in for the item.
    fn skip_item(&mut self) -> Expr<'a> {
        let (start, mut open) = (self.last_end, 0usize);
        loop {
            match self.token.kind {
                Kind::End => break,
                Kind::Terminator | Kind::Comma if open == 0 => break,
                kind if kind.is_closer() && open == 0 => break,
                kind if kind.is_closer() => open -= 1,
                kind if kind.is_opener() => open += 1,
                _ => {}
            }
            self.bump();
        }
        Expr { kind: ExprKind::Error, span: self.since(start) }
    }

    /// Parses one expression between an opener and its `closer`.
    fn enclosed(&mut self, closer: Kind) -> Expr<'a> {
        let open = self.bump().start;
        let value = self.nested(Self::expression);
        if !self.eat(closer) {
            self.unclosed(open, closer);
            if self.at(Kind::Terminator) && self.scanner.rest().trim_start().starts_with([')', ']'])
            {
                self.bump();
            }
            self.skip_item();
            self.eat(closer);
        }
        value
    }

    /// Parses items between an opener and its `closer`.
    fn list<T>(&mut self, closer: Kind, item: impl Fn(&mut Self) -> T) -> Vec<T> {
        let open = self.bump().start;
        let mut items = Vec::new();
        self.nested(|parser| {
            while !parser.token.kind.is_closer() && !parser.at(Kind::End) {
                // Most lists hold one item, and a first push would make room for four.
                items.reserve_exact(usize::from(items.is_empty()));
                items.push(item(parser));
                if !parser.eat(Kind::Comma) && !parser.at(closer) && !parser.no_comma(open, closer)
                {
                    break;
                }
            }
        });
        if !self.eat(closer) {
            self.unclosed(open, closer);
            // The wrong bracket is a typo, but a brace is its block's.
            if matches!(self.token.kind, Kind::CloseBracket | Kind::CloseParen) {
                self.bump();
            }
        }
        items
    }

    /// Reports what follows an item in place of a comma, and says whether the list goes on.
    #[cold]
    fn no_comma(&mut self, open: u32, closer: Kind) -> bool {
        if self.token.kind.is_closer() || self.at(Kind::End) {
            return false;
        }
        if !self.at(Kind::Terminator) {
            self.expected(&format!("`,` or {closer}"), "put a comma between two items");
            self.skip_item();
            return self.eat(Kind::Comma) || self.eat(Kind::Terminator);
        }
        if is_outside(self.scanner.rest(), closer) {
            self.unclosed(open, closer);
            return false;
        }
        let place = Span::empty(self.last_end);
        self.bump();
        let next = self.token.kind;
        self.scanner.report(place, || missing_comma(place, next));
        self.eat(Kind::Comma);
        true
    }

    fn field(&mut self) -> Field<'a> {
        let Token { kind, span } = self.token;
        let mut key = self.ident(span);
        let quoted = kind == Kind::String && key.text.len() > 2;
        if quoted {
            key = Ident { text: &key.text[1..key.text.len() - 1], span };
        }
        if !matches!(kind, Kind::String | Kind::Identifier) {
            let help = match kind {
                Kind::OpenBrace => "if this is a template, render it first",
                Kind::Comma => "remove the comma",
                _ => "put the key in double quotes",
            };
            self.expected("a key", help);
            return Field { key, quoted, value: self.skip_item() };
        }
        self.bump();
        if self.eat(Kind::Assign) {
            return Field { key, quoted, value: self.expression() };
        }
        let help = match self.token.kind {
            Kind::Dot | Kind::Operator(_) => "put the key in double quotes",
            Kind::OpenBrace => "an object holds no blocks; for a block, remove the `=` before it",
            _ => "write `key = value`; a list goes in `[ ]`",
        };
        self.expected("`=` after the key", help);
        Field { key, quoted, value: self.skip_item() }
    }
}

/// `next` starts the next line. If it could go on with the item, a comma would make two of one.
fn missing_comma(place: Span, next: Kind) -> SyntaxError {
    let error = |help| SyntaxError::new(place, "a comma is missing at the end of the line", help);
    match next {
        Kind::Operator(_) | Kind::Dot | Kind::OpenBracket | Kind::OpenParen => {
            error("add `,` if the next line is a new item; if it goes on with this one, join them")
        }
        _ => {
            error("add `,`: every item before a line break needs one, the last too").fix(place, ",")
        }
    }
}

/// Whether `rest`, which follows a line break, reads as if the list had been closed before it.
fn is_outside(rest: &str, closer: Kind) -> bool {
    let rest = rest.trim_start();
    let after_name = rest.trim_start_matches(|c: char| c.is_alphanumeric() || "_.".contains(c));
    let name = &rest[..rest.len() - after_name.len()];
    let after_name = after_name.trim_start_matches([' ', '\t']);
    let is_name = name.split('.').all(is_identifier);
    let starts_block = is_name && after_name.starts_with(['{', '"']);
    let starts_attribute = is_name && after_name.starts_with('=') && !after_name.starts_with("==");
    rest.is_empty()
        || starts_block
        || closer != Kind::CloseBrace && (starts_attribute || rest.starts_with('}'))
}
