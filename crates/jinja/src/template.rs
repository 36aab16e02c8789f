//! A parsed template.

use alloy_host_syntax::Span;
use minijinja::machinery::{self, Token, ast};
use minijinja::syntax::SyntaxConfig;

use crate::header;

/// MiniJinja recurses without a limit on `elif` and on chains of operators, so we set the limits.
const MAX_OPEN_BRANCHES: usize = 200;
const MAX_OPERATORS_OF_A_TAG: usize = 400;

/// Why Ansible could not render a template. It quotes no string from the template.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub span: Span,
    pub message: String,
    pub help: &'static str,
}

/// Where a template stands. Ansible reads the two kinds a little differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// A file for the module `template`.
    File,
    /// The value of a variable. Within its `{{ }}`, a backslash in a string escapes nothing.
    Variable,
}

pub struct Template<'t> {
    /// The text after the `#jinja2:` line.
    pub(crate) body: &'t str,
    pub(crate) dialect: Dialect,
    header_length: u32,
    has_own_delimiters: bool,
    root: ast::Stmt<'t>,
}

impl<'t> Template<'t> {
    pub fn parse(text: &'t str, dialect: Dialect) -> Result<Self, Error> {
        let header = header::read(text)?;
        let body = &text[header.length..];
        let place = |start: usize, end: usize| {
            let start = body.floor_char_boundary(start);
            let end = body.ceil_char_boundary(end.max(start));
            Span::new(header.length + start, header.length + end)
        };
        if let Some((at, message)) = past_a_limit(body, &header.syntax) {
            let span = place(at.start_offset as usize, at.end_offset as usize);
            return Err(Error { span, message, help: "split it up with `{% set %}`" });
        }
        let root = machinery::parse(body, "", header.syntax.clone()).map_err(|error| {
            let at = error.range().unwrap_or_default();
            if let Some((tag, name)) = unclosed_tag(body, &header.syntax)
                && at.end >= body.trim_end().len()
            {
                let span = place(tag.start_offset as usize, tag.end_offset as usize);
                let message = format!("this `{name}` has no `end{name}`");
                return Error {
                    span,
                    message,
                    help: "close it, or look for an inner tag that lacks its end",
                };
            }
            let is_like_go = body.get(at.start..).is_some_and(|it| it.starts_with(['.', '$']));
            Error {
                span: place(at.start, at.end),
                message: format!(
                    "Jinja can't parse this: {}",
                    error.detail().unwrap_or("a string has an invalid escape")
                ),
                help: if is_like_go {
                    "put a template that is meant for Alloy between `{% raw %}` and `{% endraw %}`"
                } else {
                    "check this tag, and that each `if` and `for` has its `endif` or `endfor`"
                },
            }
        })?;
        let (header_length, has_own_delimiters) = (header.length as u32, header.has_own_delimiters);
        Ok(Self { body, dialect, header_length, has_own_delimiters, root })
    }

    /// Whether a header has replaced `{{`, `{%` or `{#`, or added to them.
    pub fn has_own_delimiters(&self) -> bool {
        self.has_own_delimiters
    }

    pub(crate) fn statements(&self) -> &[ast::Stmt<'t>] {
        match &self.root {
            ast::Stmt::Template(root) => &root.children,
            other => std::slice::from_ref(other),
        }
    }

    /// Text of the template's own, with its place. MiniJinja trims the line break after
    /// `{% raw %}` and Jinja does not, so it is put back.
    pub(crate) fn literal(&self, mut span: machinery::Span) -> (&'t str, machinery::Span) {
        let before = self.body.get(..span.start_offset as usize).unwrap_or_default();
        if let Some(line) = before.strip_suffix("\r\n").or_else(|| before.strip_suffix('\n'))
            && let Some(tag) = line.strip_suffix("%}")
            && let Some(opening) = tag.trim_end().strip_suffix("raw")
            && opening.trim_end().trim_end_matches(['-', '+']).ends_with("{%")
        {
            span.start_offset = line.len() as u32;
        }
        let text = self.body.get(span.start_offset as usize..span.end_offset as usize);
        (text.unwrap_or_default(), span)
    }

    /// A span of the parser's, as a span of the whole text.
    pub(crate) fn span(&self, span: machinery::Span) -> Span {
        let shift = self.header_length;
        Span { start: span.start_offset + shift, end: span.end_offset + shift }
    }
}

/// The innermost tag that is still open at the end of the text, with its name.
fn unclosed_tag<'t>(body: &'t str, syntax: &SyntaxConfig) -> Option<(machinery::Span, &'t str)> {
    let (mut open, mut starts_statement) = (Vec::new(), false);
    for token in machinery::tokenize(body, false, syntax.clone()) {
        let (token, at) = token.ok()?;
        if starts_statement && let Token::Ident(name) = token {
            if matches!(name, "if" | "for" | "macro" | "call" | "filter" | "with" | "block") {
                open.push((at, name));
            } else if name != "endset" && name.starts_with("end") {
                open.pop();
            }
        }
        starts_statement = matches!(token, Token::BlockStart);
    }
    open.pop()
}

fn past_a_limit(body: &str, syntax: &SyntaxConfig) -> Option<(machinery::Span, String)> {
    // For each open `if`, how many branches it has had.
    let mut open = Vec::new();
    let (mut branches, mut operators, mut starts_statement) = (0, 0, false);
    for (token, at) in machinery::tokenize(body, false, syntax.clone()).map_while(Result::ok) {
        match token {
            Token::BlockStart | Token::VariableStart => operators = 0,
            Token::Ident("if") if starts_statement => {
                open.push(1);
                branches += 1;
            }
            Token::Ident("elif") if starts_statement => {
                open.last_mut().into_iter().for_each(|count| *count += 1);
                branches += 1;
            }
            Token::Ident("endif") if starts_statement => branches -= open.pop().unwrap_or(0),
            Token::Ident("not" | "and" | "or" | "if" | "is") => operators += 1,
            Token::TemplateData(_) | Token::Ident(_) | Token::Str(_) | Token::String(_) => {}
            Token::Int(_) | Token::Float(_) | Token::Comma | Token::Colon => {}
            Token::BraceOpen | Token::BraceClose | Token::BracketClose | Token::ParenClose => {}
            _ => operators += 1,
        }
        starts_statement = matches!(token, Token::BlockStart);
        if branches > MAX_OPEN_BRANCHES {
            return Some((
                at,
                format!("this passes the limit of {MAX_OPEN_BRANCHES} open branches"),
            ));
        }
        if operators > MAX_OPERATORS_OF_A_TAG {
            let limit = MAX_OPERATORS_OF_A_TAG;
            return Some((at, format!("this tag passes the limit of {limit} operators")));
        }
    }
    None
}

/// The text with every byte in its place, but with each `{{ }}` as a word of `_`, and all else of
/// Jinja's as blanks. From a tag that is still being typed on, the text stays as it is.
pub fn without_tags(text: &str) -> String {
    let Ok(header) = header::read(text) else { return text.to_owned() };
    let body = &text[header.length..];
    let mut plain = String::with_capacity(text.len());
    blank(&text[..header.length], &mut plain);
    let mut done = 0;
    for token in machinery::tokenize(body, false, header.syntax) {
        let Ok((token, at)) = token else { return plain + &body[done..] };
        let (start, end) = (at.start_offset as usize, at.end_offset as usize);
        match token {
            Token::TemplateData(data) => {
                blank(&body[done..start], &mut plain);
                plain += data;
                done = end;
            }
            Token::VariableStart => {
                blank(&body[done..start], &mut plain);
                done = start;
            }
            Token::VariableEnd => {
                plain.extend(std::iter::repeat_n('_', end - done));
                done = end;
            }
            _ => {}
        }
    }
    blank(&body[done..], &mut plain);
    plain
}

fn blank(text: &str, out: &mut String) {
    out.extend(text.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
}
