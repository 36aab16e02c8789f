//! Lints the configs within a YAML file, and reports at that file's own places.

use std::path::Path;

use alloy_host_diagnostic::Level;
use alloy_host_jinja::Dialect;
use alloy_host_model::yaml::{self, Cause};
use alloy_host_model::{Options, Source, analyse};
use alloy_host_syntax::{Edit, Lines, Location, Span};

use super::check::{decoded, with_levels, with_moved_lines};
use super::embedded::{self, Embedded, Filler};
use super::template::{self, Context, Names, Neighbours};
use super::{NOT_LINTED, finding};
use crate::{Finding, Outcome};

/// Whether a variable of Ansible's may hold a config here, so that variables are worth reading.
pub fn may_hold_templates(yaml: &[u8]) -> bool {
    ["alloy_", "copy:"].iter().any(|word| memchr::memmem::find(yaml, word.as_bytes()).is_some())
}

/// `None` if the file is valid YAML, and holds no config.
pub fn check(source: Source, context: Context) -> Option<Outcome> {
    let text = match decoded(&[source]) {
        Ok(texts) => texts[0],
        Err(outcome) => return Some(outcome),
    };
    let lines = Lines::new(text);
    let configs = match embedded::find(text) {
        Ok(configs) if configs.is_empty() => return None,
        Ok(configs) => configs,
        Err(error) => {
            let mut line = error.marker().line();
            let mut cause = error.info().to_owned();
            let mut help =
                "if it is a Helm template, pipe `helm template` into `alloy-host lint -`";
            if let Err(fault) = yaml::parse(text)
                && matches!(fault.cause, Cause::OddSpace(_))
            {
                (line, cause) = (fault.line, fault.cause.words());
                help = fault.cause.help().unwrap_or(help);
            }
            let at = Location { file: 0, span: lines.span(line) };
            let message = format!("this is not valid YAML: {cause}");
            let findings = vec![finding("syntax", Level::Error, at, &message, help)];
            return Some(Outcome { findings, ..Outcome::default() });
        }
    };
    let mut all = Outcome { rules_ran: true, ..Outcome::default() };
    // Compose and Ansible may put several values into one directory of Alloy's.
    let names_of = |files: &Vec<Embedded>| match files.as_slice() {
        [file] if matches!(file.filler, Filler::Ansible | Filler::Compose) => Names::of(&file.text),
        _ => Names::default(),
    };
    let (names, mut neighbours) =
        (Vec::from_iter(configs.iter().map(names_of)), Neighbours::default());
    names.iter().for_each(|names| neighbours.add(names));
    for (files, names) in configs.iter().zip(&names) {
        let context = Context { relation: neighbours.relation_to(Path::new(""), names), ..context };
        let inner_lines: Vec<_> = files.iter().map(|file| Lines::new(&file.text)).collect();
        for found in check_config(source.name, files, context) {
            let index = found.at.file as usize;
            let Some(file) = files.get(index) else { continue };
            let found = with_moved_lines(found, |number| {
                let last_byte = inner_lines[index].span(number).end.saturating_sub(1);
                lines.position(file.outer_offset(last_byte as usize) as u32).0
            });
            all.findings.push(in_outer(file, found));
        }
    }
    all.findings.sort_by_key(|finding| finding.at.span.start);
    Some(with_levels(all, context.settings))
}

/// The findings of one config, at their places in its own files.
fn check_config(name: &str, files: &[Embedded], context: Context) -> Vec<Finding> {
    let partial = context.options.partial || files.iter().any(|file| file.partial);
    // What the config imports lies in a container or on a host, not on this machine.
    let options = &Options { partial, read_imports: false, ..context.options.clone() };
    match files {
        [file] if file.filler == Filler::Ansible => {
            return template::check(&file.text, Dialect::Variable, Context { options, ..context });
        }
        [file] if file.filler == Filler::Compose => {
            return template::check_compose(&file.text, Context { options, ..context });
        }
        _ => {}
    }
    let sources: Vec<_> = files.iter().map(|file| Source::new(name, &file.text)).collect();
    let mut outcome = analyse(&sources, options, |config| super::check(config, context.settings));
    if let [file] = files
        && file.filler == Filler::Helm
    {
        if !outcome.rules_ran {
            return vec![needs_helm(file)];
        }
        outcome.findings.retain(|finding| !is_filled_by_helm(file, finding.at.span));
    }
    outcome.findings
}

fn needs_helm(file: &Embedded) -> Finding {
    let start = file.text.find("{{").unwrap_or(0);
    finding(
        NOT_LINTED,
        Level::Note,
        Location { file: 0, span: Span::new(start, start + 2) },
        &format!(
            "`{}` holds Helm's templates and does not parse as it stands, so it was not checked",
            file.key
        ),
        "pipe `helm template` into `alloy-host lint -`",
    )
}

fn is_filled_by_helm(file: &Embedded, span: Span) -> bool {
    let Some((before, after)) = file.text.split_at_checked(span.start as usize) else {
        return true;
    };
    let mut line = before.rsplit('\n').take(1).chain(after.split('\n').take(1));
    line.any(|part| part.contains("{{"))
}

/// Moves a finding to its place in the YAML file.
fn in_outer(file: &Embedded, mut finding: Finding) -> Finding {
    let is_inline =
        |edit: &Edit| !edit.text.contains('\n') && !edit.span.text(&file.text).contains('\n');
    if !file.verbatim || !finding.fix.iter().all(is_inline) {
        finding.fix.clear();
    }
    finding.suggestion = None;
    finding.fix.iter_mut().for_each(|edit| edit.span = file.outer_span(edit.span));
    finding.at = Location { file: 0, span: file.outer_span(finding.at.span) };
    finding
}
