//! The settings that Ansible gives Jinja, and the `#jinja2:` line that changes them.

use alloy_host_syntax::Span;
use minijinja::syntax::SyntaxConfig;

use crate::Error;

const MARKER: &str = "#jinja2:";
const DELIMITERS: [(&str, &str); 6] = [
    ("block_start_string", "{%"),
    ("block_end_string", "%}"),
    ("variable_start_string", "{{"),
    ("variable_end_string", "}}"),
    ("comment_start_string", "{#"),
    ("comment_end_string", "#}"),
];

pub struct Header {
    /// How many bytes the `#jinja2:` line takes. Zero if there is none.
    pub length: usize,
    pub syntax: SyntaxConfig,
    pub has_own_delimiters: bool,
}

pub fn read(text: &str) -> Result<Header, Error> {
    if text.strip_prefix('\u{feff}').is_some_and(|rest| rest.starts_with(MARKER)) {
        return Err(Error {
            span: Span::new(0, '\u{feff}'.len_utf8() + MARKER.len()),
            message: "Ansible does not see this header, because a byte order mark is before it"
                .into(),
            help: "save the file as UTF-8 without a byte order mark",
        });
    }
    let line = match text.split_inclusive('\n').next() {
        Some(line) if line.starts_with(MARKER) => line,
        _ => "",
    };
    let invalid = |cause: &str| Error {
        span: Span::new(0, line.trim_end().len()),
        message: format!("Ansible can't read this header: {cause}"),
        help: "write it as `#jinja2: trim_blocks: False, variable_start_string: '[['`",
    };
    let mut builder = SyntaxConfig::builder();
    builder.trim_blocks(true).keep_trailing_newline(true);
    let mut delimiters = DELIMITERS.map(|(_, usual)| usual);
    let mut has_own_delimiters = false;
    for pair in line.strip_prefix(MARKER).into_iter().flat_map(|pairs| pairs.split(',')) {
        let (key, value) = pair.split_once(':').ok_or_else(|| invalid("a setting has no `:`"))?;
        let (key, value) = (key.trim(), value.trim());
        let flag = || flag(value).ok_or_else(|| invalid("a switch is `True` or `False`"));
        let text = || quoted(value).ok_or_else(|| invalid("a delimiter goes in quotes"));
        match key {
            "trim_blocks" => _ = builder.trim_blocks(flag()?),
            "lstrip_blocks" => _ = builder.lstrip_blocks(flag()?),
            // These change only line ends.
            "keep_trailing_newline" | "newline_sequence" => {}
            "line_statement_prefix" | "line_comment_prefix" if value == "None" => {}
            "line_statement_prefix" => _ = builder.line_statement_prefix(text()?.to_owned()),
            "line_comment_prefix" => _ = builder.line_comment_prefix(text()?.to_owned()),
            _ => {
                let index = DELIMITERS.iter().position(|(name, _)| *name == key);
                delimiters[index.ok_or_else(|| invalid("it names an unknown setting"))?] = text()?;
            }
        }
        has_own_delimiters |= key.ends_with("_string") || key.ends_with("_prefix");
    }
    let [block, block_end, variable, variable_end, comment, comment_end] =
        delimiters.map(str::to_owned);
    let syntax = builder
        .block_delimiters(block, block_end)
        .variable_delimiters(variable, variable_end)
        .comment_delimiters(comment, comment_end)
        .build()
        .map_err(|_| invalid("blocks, variables and comments must start differently"))?;
    Ok(Header { length: line.len(), syntax, has_own_delimiters })
}

/// A Python literal as a switch. Before ansible-core 2.19, any text in quotes meant true.
fn flag(literal: &str) -> Option<bool> {
    match literal {
        "True" | "1" => Some(true),
        "False" | "0" => Some(false),
        _ => quoted(literal).map(|_| true),
    }
}

fn quoted(literal: &str) -> Option<&str> {
    let between = |quote| literal.strip_prefix(quote)?.strip_suffix(quote);
    between('\'').or_else(|| between('"')).filter(|text| !text.is_empty())
}
