//! `alloy-host graph`.

use std::path::{Path, PathBuf};

use super::Format;
use crate::diagnostic::Diagnostic;
use crate::lint::analyse;
use crate::lint::driver::{Settings, show};
use crate::lint::flow::draw::Drawing;
use crate::lint::load::{Document, read_config, unreadable};
use crate::report::Report;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A config, or a directory of them as for `alloy run`; `-` is standard input
    #[arg(value_name = "PATH", default_value = ".")]
    path: PathBuf,
}

pub fn run(args: &Args, format: Format) -> Report {
    draw(&args.path, format).unwrap_or_else(Report::usage).raw()
}

fn draw(path: &Path, format: Format) -> Result<Report, Diagnostic> {
    let documents = match path.is_dir() {
        true => read_config(path, Path::to_owned).map_err(|error| unreadable(path, &error))?,
        false => vec![Document::read(path)?],
    };
    let first = documents.first().ok_or_else(|| {
        Diagnostic::error("usage", format!("{} holds no `.alloy` file", path.display()))
            .help("name a config, or the directory that `alloy run` is given")
    })?;
    let options = Settings::for_directory(first.directory())?.options();
    let sources: Vec<_> = documents.iter().map(Document::source).collect();
    let (outcome, drawing) =
        analyse(&sources, &options, |config| (config.check([]), Drawing::of(config)));
    let report = Report::findings(show::diagnostics(&outcome, &sources));
    Ok(match format {
        _ if !outcome.rules_ran => report,
        Format::Json => report.detail("graph", drawing),
        Format::Mermaid => report.text(drawing.mermaid()),
        Format::Dot => report.text(drawing.dot()),
        _ => report.text(drawing.text()),
    })
}
