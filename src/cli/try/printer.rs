//! Prints the result of `try`, as text or as JSON.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use alloy_host_diagnostic::report::Report;
use alloy_host_trial::Journey;
use alloy_host_trial::review::{Part, Summary, text};
use alloy_host_trial::secrets::Secrets;
use serde::Serialize;

use super::Args;
use crate::cli::{Format, output};

/// Prints each part as it comes, so that no sample is ever in memory whole.
pub struct Printer<'a> {
    args: &'a Args,
    /// Those of `--env`, and those in a sample from this host. A sample that the user gives is shown
    /// as it is, since that is what a redaction is judged by.
    secrets: &'a Secrets,
    /// In JSON, `outputs`, `inputs` and `differences`. They wait, as a failure prints another object.
    lists: Option<[List; 3]>,
}

struct List {
    file: BufWriter<File>,
    separator: &'static str,
}

impl List {
    fn new() -> io::Result<Self> {
        Ok(Self { file: BufWriter::with_capacity(64 << 10, tempfile::tempfile()?), separator: "" })
    }

    fn add(&mut self, item: impl Serialize, secrets: &Secrets) -> io::Result<()> {
        self.file.write_all(std::mem::replace(&mut self.separator, ",").as_bytes())?;
        if secrets.is_empty() {
            return Ok(serde_json::to_writer(&mut self.file, &item)?);
        }
        let mut json = serde_json::to_value(item)?;
        secrets.mask_json(&mut json);
        Ok(serde_json::to_writer(&mut self.file, &json)?)
    }
}

impl<'a> Printer<'a> {
    pub fn new(args: &'a Args, format: Format, secrets: &'a Secrets) -> io::Result<Self> {
        let lists = || io::Result::Ok([List::new()?, List::new()?, List::new()?]);
        Ok(Self { args, secrets, lists: (format == Format::Json).then(lists).transpose()? })
    }

    pub fn part(&mut self, Part { mut journeys, differences, .. }: Part) -> io::Result<()> {
        let Args { stages, summary, against, .. } = self.args;
        let secrets = self.secrets;
        if !stages {
            journeys = journeys.into_iter().map(Journey::without_steps).collect();
        }
        match &mut self.lists {
            _ if *summary => Ok(()),
            Some([outputs, inputs, differing]) => {
                journeys
                    .iter()
                    .flat_map(Journey::outputs)
                    .try_for_each(|it| outputs.add(it, secrets))?;
                differences.iter().try_for_each(|it| differing.add(it, secrets))?;
                journeys.iter().try_for_each(|it| inputs.add(it, secrets))
            }
            None if against.is_some() => print(differences.iter().map(text::difference), secrets),
            None => print(journeys.iter().map(text::journey), secrets),
        }
    }

    pub fn end(self, report: &mut Report, summary: &Summary) -> io::Result<()> {
        let Some(lists) = self.lists else {
            report.changes.iter_mut().for_each(|change| change.diff = None);
            output::print(report, Format::Text)?;
            return anstream::stdout()
                .write_all(self.secrets.mask(&text::summary(summary)).as_bytes());
        };
        let mut json = report.to_json();
        json["cost"] = serde_json::to_value(&summary.cost)?;
        json["cost_before"] = serde_json::to_value(summary.against.as_ref().map(|(cost, _)| cost))?;
        for name in ["cost", "cost_before"] {
            self.secrets.mask_json(&mut json[name]);
        }
        let (json, mut out) = (json.to_string(), io::stdout().lock());
        out.write_all(json.strip_suffix('}').unwrap_or_default().as_bytes())?;
        for (name, list) in ["outputs", "inputs", "differences"].into_iter().zip(lists) {
            let mut file = list.file.into_inner()?;
            file.rewind()?;
            write!(out, ",\"{name}\":[")?;
            io::copy(&mut file, &mut out)?;
            write!(out, "]")?;
        }
        writeln!(out, "}}")
    }
}

fn print(paragraphs: impl Iterator<Item = String>, secrets: &Secrets) -> io::Result<()> {
    let text: String = paragraphs.map(|paragraph| secrets.mask(&paragraph) + "\n").collect();
    // Standard output makes a system call for each piece that ends a line, so the colours go first.
    let mut bytes =
        anstream::AutoStream::new(Vec::new(), anstream::AutoStream::choice(&io::stdout()));
    bytes.write_all(text.as_bytes())?;
    io::stdout().write_all(&bytes.into_inner())
}
