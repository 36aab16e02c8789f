//! Says which tokens a tree has, and which gaps go between them.

use super::writer::{CommentPlacement, Gap, Writer};
use crate::{Block, Expr, ExprKind, Field, Ident, Path, Span, Statement};

impl Writer<'_> {
    pub fn statements(&mut self, body: &[Statement]) {
        let mut previous_end = None;
        for statement in body {
            let span = statement.span();
            let start = self.line(span.start);
            let is_block = matches!(statement, Statement::Block(_));
            if previous_end.is_some_and(|end| is_block || start > end + 1) {
                self.gap(Gap::Section);
            }
            self.between_statements = true;
            match statement {
                Statement::Block(block) => self.block(block),
                Statement::Attribute(attribute) => {
                    self.token(span.start, attribute.name.text);
                    self.assignment(&attribute.value);
                }
            }
            let end = self.last_line(span);
            self.gap(if end > start { Gap::Section } else { Gap::Line });
            previous_end = Some(end);
        }
    }

    fn last_line(&mut self, span: Span) -> usize {
        self.line(span.end - 1)
    }

    fn block(&mut self, block: &Block) {
        match self.placement {
            CommentPlacement::AsAlloy => {
                self.token(block.span.start, block.name.as_str());
                self.note_respaced(block.name.as_str().len() != block.name.span.range().len());
            }
            CommentPlacement::Exact => self.path(&block.name),
        }
        if let Some(label) = block.label {
            self.gap(Gap::Space);
            self.token(label.span.start, label.span.text(self.source));
        }
        self.gap(Gap::Space);
        self.token(block.open, "{");
        self.gap(Gap::Indent);
        self.gap(if block.body.is_empty() { Gap::Space } else { Gap::Section });
        self.statements(&block.body);
        self.gap(Gap::Outdent);
        self.between_statements = true;
        self.token(block.span.end - 1, "}");
    }

    fn assignment(&mut self, value: &Expr) {
        self.gap(Gap::Cell);
        self.punctuation("=");
        self.gap(Gap::Space);
        self.expression(value);
    }

    fn expression(&mut self, Expr { kind, span }: &Expr) {
        match kind {
            ExprKind::String(string) if string.is_backquoted() => {
                self.raw_string(span.start, string.raw);
            }
            ExprKind::Null
            | ExprKind::Bool(_)
            | ExprKind::Number(_)
            | ExprKind::String(_)
            | ExprKind::Error => self.token(span.start, span.text(self.source)),
            ExprKind::Path(path) => self.path(path),
            ExprKind::Array(items) => self.array(items, *span),
            ExprKind::Object(fields) => self.object(fields, *span),
            ExprKind::Access { value, name } => {
                self.expression(value);
                // Without a gap, the dot would be read as a decimal point.
                if matches!(value.kind, ExprKind::Number(n) if !n.raw.contains(['.', 'e', 'E'])) {
                    self.gap(Gap::Space);
                }
                self.note_respaced(name.span.start > value.span.end + 1);
                self.member(*name);
            }
            ExprKind::Index { value, index, open } => {
                self.expression(value);
                self.token(*open, "[");
                self.expression(index);
                self.token(span.end - 1, "]");
            }
            ExprKind::Call { callee, arguments, open } => {
                self.expression(callee);
                self.arguments(arguments, Span { start: *open, end: span.end });
            }
            ExprKind::Unary { operator, value } => {
                self.token(span.start, operator.as_str());
                self.expression(value);
            }
            ExprKind::Binary { first, rest } => {
                self.expression(first);
                for operand in rest {
                    self.gap(Gap::Space);
                    self.token(operand.at, operand.operator.as_str());
                    self.gap(Gap::Space);
                    self.expression(&operand.value);
                }
            }
            ExprKind::Paren(inner) => {
                self.guessed(span.start, "(");
                self.expression(inner);
                self.guessed(span.end - 1, ")");
            }
        }
    }

    fn path(&mut self, path: &Path) {
        if path.as_str().len() == path.span.range().len() {
            return self.token(path.span.start, path.as_str());
        }
        self.note_respaced(true);
        let mut segments = path.segments();
        if let Some(first) = segments.next() {
            self.token(first.span.start, first.text);
        }
        segments.for_each(|segment| self.member(segment));
    }

    fn member(&mut self, name: Ident) {
        self.punctuation(".");
        self.guessed(name.span.start, name.text);
    }

    fn array(&mut self, items: &[Expr], span: Span) {
        self.token(span.start, "[");
        let mut line = self.line(span.start);
        for (index, item) in items.iter().enumerate() {
            let starts_line = self.line(item.span.start) > line;
            if starts_line {
                self.gap(Gap::Indent);
                self.gap(Gap::Section);
            } else if index > 0 {
                self.gap(Gap::Space);
            }
            self.expression(item);
            line = self.last_line(item.span);
            if index + 1 < items.len() {
                self.punctuation(",");
            }
            if starts_line {
                self.gap(Gap::Outdent);
            }
        }
        if !items.is_empty() && self.last_line(span) > line {
            self.punctuation(",");
            // Comments after the last item are indented as it is.
            [Gap::Indent, Gap::Section, Gap::Outdent].into_iter().for_each(|gap| self.gap(gap));
        }
        self.token(span.end - 1, "]");
    }

    fn object(&mut self, fields: &[Field], span: Span) {
        self.token(span.start, "{");
        self.gap(Gap::Indent);
        // Alloy measures from the last key, not from the end of its value.
        let mut line = self.line(span.start);
        let mut line_break = Gap::Section;
        for (index, field) in fields.iter().enumerate() {
            if self.line(field.key.span.start) > line {
                self.gap(line_break);
            } else if index > 0 {
                self.gap(Gap::Space);
            }
            self.key(field);
            line = self.last_line(field.key.span);
            let value_line = self.line(field.value.span.start);
            self.assignment(&field.value);
            let spans_lines = self.last_line(field.value.span) > value_line;
            line_break = if spans_lines { Gap::Section } else { Gap::Line };
            if index + 1 < fields.len() {
                self.punctuation(",");
            }
        }
        if !fields.is_empty() && self.last_line(span) > line {
            self.punctuation(",");
            self.gap(Gap::Section);
        }
        self.gap(Gap::Outdent);
        self.token(span.end - 1, "}");
    }

    fn key(&mut self, Field { key, quoted, .. }: &Field) {
        let raw = key.span.text(self.source);
        if !raw.starts_with('`') {
            self.token(key.span.start, raw);
        } else if *quoted && !key.text.contains(['"', '\\', '\n']) {
            self.token(key.span.start, &format!("\"{}\"", key.text));
        } else {
            self.raw_string(key.span.start, raw);
        }
    }

    /// `span` is that of the parentheses.
    fn arguments(&mut self, arguments: &[Expr], span: Span) {
        self.guessed(span.start, "(");
        let mut line = self.line(span.start);
        for (index, argument) in arguments.iter().enumerate() {
            let starts_line = self.line(argument.span.start) > line;
            if starts_line {
                self.gap(Gap::Section);
                self.gap(Gap::Indent);
            }
            self.expression(argument);
            line = self.last_line(argument.span);
            if index + 1 < arguments.len() {
                self.punctuation(",");
                self.gap(Gap::Space);
            }
            if starts_line {
                self.gap(Gap::Outdent);
            }
        }
        if self.last_line(span) > line {
            // Alloy puts a comma here too, and so breaks the file.
            if arguments.is_empty() {
                return self.token(span.end - 1, ")");
            }
            self.punctuation(",");
            self.gap(Gap::Section);
        }
        self.guessed(span.end - 1, ")");
    }
}
