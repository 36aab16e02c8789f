//! `alloy-host graph`.

use std::path::{Path, PathBuf};

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::report::Report;
use alloy_host_lint::driver::{Settings, show};
use alloy_host_model::analyse;
use alloy_host_model::flow::draw::Drawing;
use alloy_host_model::load::{Document, read_config, unreadable};

use super::Format;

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
    let documents = if path.is_dir() {
        read_config(path, Path::to_owned).map_err(|error| unreadable(path, &error))?
    } else {
        vec![Document::read(path)?]
    };
    let first = documents.first().ok_or_else(|| {
        Diagnostic::error("usage", format!("{} holds no `.alloy` file", path.display()))
            .help("name a config, or the directory that `alloy run` is given")
    })?;
    let options = Settings::for_directory(first.directory())?.options();
    let sources: Vec<_> = documents.iter().map(Document::source).collect();
    let (outcome, drawing) = analyse(&sources, &options, |config| {
        (alloy_host_lint::check(config, []), Drawing::of(config))
    });
    let report = Report::findings(show::diagnostics(&outcome, &sources));
    Ok(match format {
        _ if !outcome.rules_ran => report,
        Format::Json => report.detail("graph", drawing),
        Format::Mermaid => report.text(drawing.mermaid()),
        Format::Dot => report.text(drawing.dot()),
        _ => report.text(drawing.text()),
    })
}
