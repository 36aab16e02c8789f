//! A TOML file, and the places in it that diagnostics point at.

use std::ops::Range;
use std::path::{Path, PathBuf};

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::secret::has_token;
use alloy_host_diagnostic::secret::mask::Mask;
use alloy_host_diagnostic::text::is_odd_space;
use alloy_host_model::load::unreadable;
use alloy_host_syntax::{self as syntax, Lines};
use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

use super::names::CURLY_QUOTES;
use super::typed;
use crate::code::Code;

const MAX_MEGABYTES: usize = 4;

#[derive(Debug, Default)]
pub struct TomlFile {
    pub path: PathBuf,
    text: String,
}

/// Without a BOM or carriage returns, so that the editor that saved it makes no difference.
pub fn read_text(path: &Path) -> Result<String, Diagnostic> {
    let bytes = std::fs::File::open(path)
        .and_then(|file| alloy_host_fs::read_limited(file, MAX_MEGABYTES))
        .map_err(|cause| unreadable(path, &cause))?;
    let text = syntax::decode(&bytes)
        .map_err(|error| unreadable(path, &error.message).help("save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

impl TomlFile {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let text = read_text(path)?;
        if let Some(line) = text.lines().position(has_token) {
            return Err(Code::TokenInFile
                .error("this line holds what looks like a token")
                .help("remove it, and revoke it; in a pattern, write the prefix as `gl[c]_`")
                .file(path)
                .line(line + 1));
        }
        Ok(Self { path: path.to_owned(), text })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Diagnostic> {
        let root = self.root().map_err(|error| {
            let before =
                &self.text[..self.text.floor_char_boundary(error.span().unwrap_or(0..0).start)];
            let start = before.rfind('\n').map_or(0, |newline| newline + 1);
            let help = syntax_help(self.text[start..].lines().next().unwrap_or_default());
            let cause = format!("it is not TOML: {}", error.message());
            self.mark(unreadable(&self.path, &cause).help(help), error.span())
        })?;
        typed::from_toml(&root, &self.text)
            .map_err(|error| self.mark(*error.diagnostic, error.span))
    }

    fn root(&self) -> Result<DeValue<'_>, toml::de::Error> {
        Ok(DeValue::Table(DeTable::parse(&self.text)?.into_inner()))
    }

    /// Points at the value of a nested key, or at the innermost of its parents that is written.
    pub fn at(&self, keys: &[&str], diagnostic: Diagnostic) -> Diagnostic {
        self.mark(diagnostic, self.span(keys))
    }

    /// Points at a line, from 1, of a multi-line string.
    pub fn within(&self, keys: &[&str], line: usize, diagnostic: Diagnostic) -> Diagnostic {
        let found = self.span(keys).and_then(|span| {
            let literal = self.text.get(span.clone())?;
            // TOML drops a line break that follows the opening quotes.
            let skipped = usize::from(literal.get(3..4) == Some("\n"));
            let mut lines = literal.split_inclusive('\n');
            let before: usize = lines.by_ref().take(line + skipped - 1).map(str::len).sum();
            let text = lines.next()?;
            let start = span.start + before + text.len() - text.trim_start().len();
            Some(start..start + text.trim().len())
        });
        self.mark(diagnostic, found.or_else(|| self.span(keys)))
    }

    fn span(&self, keys: &[&str]) -> Option<Range<usize>> {
        let root = self.root().ok()?;
        let (mut value, mut span) = (&root, None);
        for key in keys {
            let Some(inner) = value.get(*key) else { break };
            (value, span) = (inner.get_ref(), Some(inner.span()));
        }
        span
    }

    fn mark(&self, diagnostic: Diagnostic, span: Option<Range<usize>>) -> Diagnostic {
        let Some(span) = span else { return diagnostic.file(&self.path) };
        let lines = Lines::new(&self.text);
        let (line, column) = lines.position(span.start as u32);
        let (text, marked) = Mask::new(&self.text).line(lines.span(line).range(), span);
        diagnostic.file(&self.path).at(line, column).excerpt(text, marked)
    }
}

fn syntax_help(line: &str) -> &'static str {
    if line.contains(CURLY_QUOTES) {
        "replace the curly quotes with straight ones"
    } else if line.contains(is_odd_space) {
        "replace the no-break space with a plain one"
    } else if line.starts_with("```") {
        "remove the Markdown fence around it"
    } else {
        "fix this line"
    }
}
