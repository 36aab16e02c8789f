//! The linter. It knows nothing of the installer.
//!
//! Sources are parsed, `analysis` joins them with the `catalogue` into one [`Config`], and each of
//! the `rules` reads that.

pub mod analysis;
pub mod catalogue;
pub mod driver;
mod finding;
pub mod flow;
pub mod history;
pub mod install;
pub mod load;
mod options;
pub mod rules;
pub mod strings;

pub use analysis::{
    Attribute, Block, Component, ComponentId, ComponentKind, Config, Kind, Module, ModuleId,
    ModuleKind, Reference, Target, Value, analyse,
};
pub use finding::{Finding, Location, Report};
pub use options::{AlloyVersion, Options, Policy};
pub use rules::Rule;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_syntax::Lines;

#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// A path, if `module_path` is to mean its directory.
    pub name: &'a str,
    pub bytes: &'a [u8],
}

impl<'a> Source<'a> {
    pub fn new(name: &'a str, bytes: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { name, bytes: bytes.as_ref() }
    }
}

/// Lints the sources as one config, with every rule.
pub fn lint(sources: &[Source], options: &Options) -> Outcome {
    analyse(sources, options, |config| config.check(rules::all()))
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// In the order of files and places. One in the text of an `import.string` points into it.
    pub findings: Vec<Finding>,
    /// The name and the bytes of each file that `import.file` brought in.
    pub imported: Vec<(String, Vec<u8>)>,
    /// False if a source did not parse: then only syntax errors were looked for.
    pub rules_ran: bool,
}

impl Outcome {
    /// All that a finding's `at.file` counts: the sources that were linted, then their imports.
    pub fn files<'a>(&'a self, sources: &[Source<'a>]) -> Vec<Source<'a>> {
        let imported = self.imported.iter().map(|(name, bytes)| Source::new(name, bytes));
        sources.iter().copied().chain(imported).collect()
    }

    /// The findings with their files, lines and columns, but without excerpts.
    pub fn diagnostics(&self, sources: &[Source]) -> Vec<Diagnostic> {
        let files = self.files(sources);
        let mut diagnostics = Vec::with_capacity(self.findings.len());
        for findings in self.findings.chunk_by(|a, b| a.at.file == b.at.file) {
            let Some(file) = files.get(findings[0].at.file as usize) else { continue };
            let lines = Lines::new(file.bytes);
            diagnostics.extend(findings.iter().map(|found| found.diagnostic(file.name, &lines)));
        }
        diagnostics
    }
}
