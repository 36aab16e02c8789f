//! `alloy-host fmt`.

use std::fs::File;
use std::path::{Path, PathBuf};

use alloy_host_diagnostic::report::{ChangeLine, Exit, Report};
use alloy_host_diagnostic::text::count;
use alloy_host_diagnostic::{Diagnostic, Topic};
use alloy_host_fs::Rewrite;
use alloy_host_lint::driver::walk::files_under;
use alloy_host_lint::driver::{show, template};
use alloy_host_lint::{Finding, Outcome};
use alloy_host_model::Source;
use alloy_host_model::load::{is_alloy_file, unreadable};
use alloy_host_syntax as syntax;
use alloy_host_syntax::SyntaxError;

use super::Format;

const NOT_FORMATTED: &str = "not-formatted";

pub const TOPICS: &[Topic] = &[
    Topic {
        code: "unformatted",
        why: "`alloy-host fmt` would change this file. With `--check` it says so, and changes nothing.",
    },
    Topic {
        code: NOT_FORMATTED,
        why: "`alloy-host fmt` leaves a Jinja template as it is, because blanks and line breaks \
              around its tags can change what Ansible renders.",
    },
    Topic {
        code: "unwritable",
        why: "A file is rewritten by putting a new one, with the same mode and owner, in its place. \
              That needs permission to write both the file and its directory.",
    },
];

const STDIN: &str = "<stdin>";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Change nothing, and exit 1 if a file is not formatted
    #[arg(long)]
    check: bool,
    /// Files, or directories to search for *.alloy; `-` is standard input to standard output
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
}

/// A file that parses.
struct Formatted {
    path: PathBuf,
    old: Vec<u8>,
    new: String,
}

impl Formatted {
    fn differs(&self) -> bool {
        self.old != self.new.as_bytes()
    }
}

pub fn run(args: &Args, format: Format) -> Report {
    match args.paths.as_slice() {
        [path] if path == "-" => standard_input(args.check, format),
        paths if paths.iter().any(|path| path == "-") => Report::usage(
            Diagnostic::error("usage", "`-` can't be given with other paths")
                .help("format standard input in a run of its own"),
        ),
        paths => files(paths, args.check),
    }
}

fn standard_input(check: bool, format: Format) -> Report {
    let mut report = Report::default().raw();
    match format_one(STDIN.into(), syntax::read(std::io::stdin().lock()), &mut report) {
        Some(file) if check => report_difference(&file, &mut report),
        Some(file) if format == Format::Json => return report.detail("text", file.new),
        Some(file) => return report.text(file.new),
        None => {}
    }
    report
}

fn files(paths: &[PathBuf], check: bool) -> Report {
    let mut report = Report::default();
    let paths = expand(paths, &mut report);
    let read = |path: &PathBuf| File::open(path).and_then(syntax::read);
    let changes: Vec<_> = paths
        .iter()
        .filter_map(|path| format_one(path.clone(), read(path), &mut report))
        .filter(Formatted::differs)
        .collect();
    let templates = report.diagnostics.iter().filter(|it| it.code == NOT_FORMATTED).count();
    let all = count(paths.len() - templates, "file");
    if check {
        changes.iter().for_each(|file| report_difference(file, &mut report));
    } else if report.exit == Exit::Done {
        rewrite(&changes, &mut report);
    }
    let summary = match (check, report.exit, report.changes.len()) {
        (_, Exit::Done, _) if paths.len() == templates => "no .alloy files found".to_owned(),
        (_, Exit::Done, 0) => format!("{all} already formatted"),
        (true, ..) => format!("{} of {all} would be reformatted", changes.len()),
        (false, _, 0) => "nothing was changed".to_owned(),
        (false, _, done) => format!("{done} of {all} reformatted"),
    };
    report.text(summary + "\n")
}

/// Lists each file once, however many of the paths lead to it.
fn expand(paths: &[PathBuf], report: &mut Report) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        match files_under(path, is_alloy_file) {
            Ok(found) => files.extend(found),
            Err(error) => fail(report, Exit::Usage, error),
        }
    }
    let mut seen = std::collections::HashSet::new();
    files.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
    files
}

fn fail(report: &mut Report, exit: Exit, diagnostic: Diagnostic) {
    report.exit = report.exit.max(exit);
    report.diagnostics.push(diagnostic);
}

fn format_one(
    path: PathBuf,
    read: std::io::Result<Vec<u8>>,
    report: &mut Report,
) -> Option<Formatted> {
    let old = read.map_err(|error| fail(report, Exit::Usage, unreadable(&path, &error))).ok()?;
    // To the formatter, the inside of a tag could look like Alloy's code.
    if template::has_suffix(&path) || template::is_template(&path, &old) {
        let note =
            Diagnostic::note(NOT_FORMATTED, "this is a Jinja template, so it is left as it is");
        report.diagnostics.push(note.help("`alloy-host lint` checks it").file(&path));
        return None;
    }
    match syntax::decode(&old).map_err(|error| vec![error]).and_then(syntax::format) {
        Ok(new) => Some(Formatted { path, old, new }),
        Err(errors) => {
            for diagnostic in syntax_errors(&path, &old, &errors) {
                fail(report, Exit::Findings, diagnostic);
            }
            None
        }
    }
}

/// The errors as `lint` shows them, with their lines and without secrets.
fn syntax_errors(path: &Path, bytes: &[u8], errors: &[SyntaxError]) -> Vec<Diagnostic> {
    let findings = errors.iter().map(|error| Finding::syntax(0, error)).collect();
    let outcome = Outcome { findings, ..Outcome::default() };
    show::diagnostics(&outcome, &[Source::new(&path.to_string_lossy(), bytes)])
}

fn report_difference(file: &Formatted, report: &mut Report) {
    if !file.differs() {
        return;
    }
    let same = file.old.iter().zip(file.new.bytes()).take_while(|(old, new)| *old == new).count();
    let line = memchr::memchr_iter(b'\n', &file.old[..same]).count() + 1;
    let message = match &file.old[same..] {
        [b'\r', ..] => "not formatted: lines end in CRLF",
        [0xEF, 0xBB, 0xBF, ..] => "not formatted: the file starts with a byte order mark",
        [] => "not formatted: the last line has no line break",
        _ => "not formatted, from this line on",
    };
    let difference = Diagnostic::error("unformatted", message).file(&file.path).line(line);
    fail(report, Exit::Findings, difference.help("run `alloy-host fmt` without `--check`"));
}

/// No file is replaced until the new text of all is on disk.
fn rewrite(files: &[Formatted], report: &mut Report) {
    let unwritable = |path: &Path, error: std::io::Error| {
        Diagnostic::error("unwritable", format!("can't rewrite {}: {error}", path.display()))
            .help("run as the file's owner, or take the text from `alloy-host fmt - < FILE`")
            .file(path)
    };
    let mut staged = Vec::new();
    for Formatted { path, old, new } in files {
        match Rewrite::stage(path, old, new.as_bytes()) {
            Ok(rewrite) => staged.push((path, rewrite)),
            Err(error) => fail(report, Exit::Failed, unwritable(path, error)),
        }
    }
    for (path, rewrite) in staged {
        if report.exit != Exit::Done {
            return;
        }
        if let Err(error) = rewrite.commit() {
            return fail(report, Exit::Failed, unwritable(path, error));
        }
        report.changed = true;
        let target = path.display().to_string();
        report.changes.push(ChangeLine { action: "format", target, diff: None });
    }
}
