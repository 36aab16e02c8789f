//! Semantic tokens, by which an editor colours a file with no grammar of its own.

use alloy_host_syntax::{self as syntax, Expr, ExprKind, Span, Statement};
use lsp_types::{SemanticToken, SemanticTokens};

use super::position::Encoding;

/// The protocol's names, in the order of `Kind`.
pub const KINDS: [&str; 9] = [
    "comment", "string", "number", "keyword", "operator", "type", "property", "function",
    "variable",
];

#[derive(Clone, Copy)]
enum Kind {
    Comment,
    String,
    Number,
    Keyword,
    Operator,
    Type,
    Property,
    Function,
    Variable,
}

/// `code` is what is parsed, and `text` what the editor shows. They differ only in a template's tags.
pub fn tokens(code: &str, text: &str, encoding: Encoding) -> SemanticTokens {
    let file = syntax::parse(code);
    let mut marks = Marks(file.comments.iter().map(|span| (*span, Kind::Comment)).collect());
    marks.body(&file.body);
    // The sort is stable, so that a callee's mark comes before the one that it gets as a reference.
    marks.0.sort_by_key(|(span, _)| span.start);
    SemanticTokens { result_id: None, data: encode(text, &marks.0, encoding) }
}

struct Marks(Vec<(Span, Kind)>);

impl Marks {
    fn body(&mut self, body: &[Statement]) {
        for statement in body {
            match statement {
                Statement::Attribute(attribute) => {
                    self.0.push((attribute.name.span, Kind::Property));
                    attribute.value.walk(&mut |expr| self.expression(expr));
                }
                Statement::Block(block) => {
                    self.path(&block.name, Kind::Type);
                    self.0.extend(block.label.map(|label| (label.span, Kind::String)));
                    self.body(&block.body);
                }
            }
        }
    }

    /// Marks an expression's own tokens, and not those of the expressions within it.
    fn expression(&mut self, Expr { kind, span }: &Expr) {
        let operator = |start: u32, text: &str| {
            (Span { start, end: start + text.len() as u32 }, Kind::Operator)
        };
        match kind {
            ExprKind::Null | ExprKind::Bool(_) => self.0.push((*span, Kind::Keyword)),
            ExprKind::Number(_) => self.0.push((*span, Kind::Number)),
            ExprKind::String(_) => self.0.push((*span, Kind::String)),
            ExprKind::Path(path) => self.path(path, Kind::Variable),
            ExprKind::Access { name, .. } => self.0.push((name.span, Kind::Property)),
            ExprKind::Object(fields) => {
                self.0.extend(fields.iter().map(|field| (field.key.span, Kind::Property)));
            }
            ExprKind::Call { callee, .. } => {
                if let ExprKind::Path(path) = &callee.kind {
                    self.path(path, Kind::Function);
                }
            }
            ExprKind::Unary { operator: sign, .. } => {
                self.0.push(operator(span.start, sign.as_str()));
            }
            ExprKind::Binary { rest, .. } => {
                self.0.extend(rest.iter().map(|it| operator(it.at, it.operator.as_str())));
            }
            ExprKind::Array(_) | ExprKind::Index { .. } | ExprKind::Paren(_) | ExprKind::Error => {}
        }
    }

    fn path(&mut self, path: &syntax::Path, kind: Kind) {
        if path.as_str().len() == path.span.range().len() {
            self.0.push((path.span, kind));
        } else {
            // Comments may stand between the path's names.
            self.0.extend(path.segments().map(|name| (name.span, kind)));
        }
    }
}

/// Each token counts from the one before. None may overlap another, or span lines.
fn encode(text: &str, marks: &[(Span, Kind)], encoding: Encoding) -> Vec<SemanticToken> {
    let (mut tokens, mut last_start, mut done) = (Vec::new(), 0, 0);
    for &(span, kind) in marks {
        if span.start < done {
            continue;
        }
        done = span.end;
        let mut start = span.start as usize;
        for line in span.text(text).split_inclusive('\n') {
            let length = encoding.width(line.trim_end_matches(['\r', '\n']));
            if length > 0 {
                let since = &text[last_start..start];
                tokens.push(SemanticToken {
                    delta_line: since.matches('\n').count() as u32,
                    delta_start: encoding.width(since.rsplit('\n').next().unwrap_or_default()),
                    length,
                    token_type: kind as u32,
                    token_modifiers_bitset: 0,
                });
                last_start = start;
            }
            start += line.len();
        }
    }
    tokens
}
