//! A TOML file, and the places in it that diagnostics point at.

use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

use crate::diagnostic::Diagnostic;
use crate::lint::driver::mask::Mask;
use crate::lint::driver::walk::unreadable;
use crate::secret::has_token;
use crate::syntax::{self, Lines};
use crate::text::nearest;

const MAX_BYTES: u64 = 4 << 20;

#[derive(Debug, Default)]
pub struct Source {
    pub path: PathBuf,
    text: String,
}

/// Without a BOM or carriage returns, so that a file saved on Windows gives the same pipelines.
pub fn read_text(path: &Path) -> Result<String, Diagnostic> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| unreadable(path, &cause))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(unreadable(path, &"it is over the limit of 4 MB").help("check the path"));
    }
    let text = syntax::decode(&bytes)
        .map_err(|error| unreadable(path, &error.message).help("save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

impl Source {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let text = read_text(path)?;
        if let Some(line) = text.lines().position(has_token) {
            return Err(Diagnostic::error(
                "token-in-file",
                "this line holds what looks like a token",
            )
            .help("remove it, and revoke it; in a pattern, write the prefix as `gl[c]_`")
            .file(path)
            .line(line + 1));
        }
        Ok(Self { path: path.to_owned(), text })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Diagnostic> {
        let placed = |diagnostic: Diagnostic, error: toml::de::Error| match error.span() {
            Some(span) if span != (0..0) => self.mark(diagnostic, span),
            _ => diagnostic.file(&self.path),
        };
        let table = toml::Deserializer::parse(&self.text).map_err(|error| {
            let cause = format!("it is not TOML: {}", error.message());
            placed(unreadable(&self.path, &cause).help("mend this line"), error)
        })?;
        T::deserialize(table).map_err(|error| placed(self.explain(&error), error))
    }

    /// Serde names the field, and then those that it knows, each in backquotes.
    fn explain(&self, error: &toml::de::Error) -> Diagnostic {
        let message = error.message();
        let mut names = message.split('`').skip(1).step_by(2);
        let name = names.next().unwrap_or_default();
        if message.starts_with("missing field") {
            return Diagnostic::error("missing-key", format!("`{name}` is mandatory"))
                .help(format!("add `{name} = ...`"));
        }
        let known: Vec<_> = names.collect();
        let choice = match nearest(name, known.iter().copied()) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("use one of: {}", known.join(", ")),
        };
        if message.starts_with("unknown field") {
            return Diagnostic::error("unknown-key", format!("`{name}` is not a key here"))
                .help(choice);
        }
        let subject = match error.span().and_then(|span| self.key_before(span.start)) {
            Some(key) => format!("`{key}` is not valid"),
            None => "this is not valid".to_owned(),
        };
        if message.starts_with("unknown variant") {
            return Diagnostic::error("invalid-value", format!("{subject}: `{name}` is no choice"))
                .help(choice);
        }
        Diagnostic::error("invalid-value", format!("{subject}: {message}"))
    }

    fn key_before(&self, offset: usize) -> Option<&str> {
        let key = self.text.get(..offset)?.trim_end().strip_suffix('=')?.trim_end();
        key.rsplit(|c: char| c.is_whitespace() || c == '{' || c == ',').next()
    }

    /// Points at the value of a nested key, or at the innermost of its parents that is written.
    pub fn at(&self, keys: &[&str], diagnostic: Diagnostic) -> Diagnostic {
        match self.span(keys) {
            Some(span) => self.mark(diagnostic, span),
            None => diagnostic.file(&self.path),
        }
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
        match found {
            Some(span) => self.mark(diagnostic, span),
            None => self.at(keys, diagnostic),
        }
    }

    fn span(&self, keys: &[&str]) -> Option<Range<usize>> {
        let root = DeValue::Table(DeTable::parse(&self.text).ok()?.into_inner());
        let (mut value, mut span) = (&root, None);
        for key in keys {
            let Some(inner) = value.get(*key) else { break };
            (value, span) = (inner.get_ref(), Some(inner.span()));
        }
        span
    }

    fn mark(&self, diagnostic: Diagnostic, span: Range<usize>) -> Diagnostic {
        let lines = Lines::new(&self.text);
        let (line, column) = lines.position(span.start as u32);
        let (text, marked) = Mask::new(&self.text).line(lines.span(line).range(), span);
        diagnostic.file(&self.path).at(line, column).excerpt(text, marked)
    }
}
