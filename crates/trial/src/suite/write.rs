//! Writes cases and their expectations. All else in a file stays byte for byte.

use std::path::{Component, Path, PathBuf};

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::report::ChangeLine;
use alloy_host_diagnostic::secret::mask;
use alloy_host_diagnostic::text::diff;
use alloy_host_fs::Rewrite;

use super::file::{Case, Settings, Subject, TestFile};
use super::judge;
use super::yaml::{flow_map, quote};
use crate::item::Labels;
use crate::plan::Entrance;
use crate::secrets::Secrets;
use crate::trace::Journey;
use crate::{Result, code};

/// What `try` saw.
pub struct Seen<'a> {
    pub name: Option<&'a str>,
    pub subject: Subject,
    pub entrance: &'a Entrance,
    pub labels: &'a Labels,
    pub input: &'a str,
    pub journeys: &'a [Journey],
}

/// Adds a case to a file, which is made if it is not there.
pub fn save(path: &Path, seen: &Seen) -> Result<ChangeLine> {
    let old = path.exists().then(|| TestFile::read(path)).transpose()?;
    let failed = |error: std::io::Error| unwritable(path, &error);
    let real = |subject: &Subject| {
        subject.paths().iter().map(std::fs::canonicalize).collect::<Result<Vec<_>, _>>()
    };
    let own = real(&seen.subject).map_err(failed)?;
    let (mut text, defaults, column, number) = match &old {
        Some(old) if real(&old.subject).ok().as_ref() != Some(&own) => {
            let error =
                Diagnostic::error(code::BAD_TEST, "this file tests another config").file(path);
            return Err(error.help("save the case to a new file"));
        }
        Some(old) => {
            (old.text.clone(), old.defaults.clone(), old.cases[0].column, old.cases.len() + 1)
        }
        None => {
            let directory = std::path::absolute(path)
                .and_then(|path| path.with_file_name("").canonicalize())
                .map_err(failed)?;
            let paths: Vec<_> = own.iter().map(|path| quote(&relative(path, &directory))).collect();
            let subject = match seen.subject {
                Subject::Config(_) => format!("config: {}", paths.concat()),
                Subject::Spec(_) => format!("spec: [{}]", paths.join(", ")),
            };
            (format!("version: 1\n{subject}\ncases:\n"), Settings::initial(), 4, 1)
        }
    };
    let name = seen.name.map_or_else(|| format!("case {number}"), str::to_owned);
    let case = indented(&case_text(&name, seen, &defaults), column);
    let (ending, dash) = (line_ending(&text), " ".repeat(column.saturating_sub(2)) + "- ");
    text += if text.ends_with('\n') { "" } else { ending };
    text += &(dash + case.trim_start()).replace('\n', ending);
    let wanted = Settings { entrance: seen.entrance.clone(), labels: seen.labels.clone() };
    match TestFile::parse(path, text.clone())?.cases.last() {
        Some(case) if case.name == name && case.settings == wanted => {}
        _ => {
            let error = Diagnostic::error(
                code::BAD_TEST,
                "a case at the end of this file would not run as this did",
            )
            .file(path);
            return Err(error.help("give `try` the `labels`, `target` and `env` that stand above `cases`, or save to a new file"));
        }
    }
    replace(path, old.as_ref().map(|old| old.text.as_str()), &text)
}

fn case_text(name: &str, seen: &Seen, defaults: &Settings) -> String {
    let (own, given) = (seen.entrance, &defaults.entrance);
    let mut text = format!("name: {}\n", quote(name));
    if own.at != given.at {
        text += &format!("at: {}\n", quote(&own.at));
    }
    for (key, own, given) in [
        ("labels", seen.labels, &defaults.labels),
        ("target", &own.target, &given.target),
        ("env", &own.env, &given.env),
    ] {
        if own != given {
            text += &format!(
                "{key}: {}\n",
                flow_map(own.iter().map(|(name, value)| (name, quote(value))))
            );
        }
    }
    if own.skip != given.skip {
        text += &format!(
            "skip: [{}]\n",
            own.skip.iter().map(|name| quote(name)).collect::<Vec<_>>().join(", ")
        );
    }
    if own.hostname != given.hostname
        && let Some(hostname) = &own.hostname
    {
        text += &format!("hostname: {}\n", quote(hostname));
    }
    text += "input:\n";
    text.extend(
        seen.input
            .trim_start_matches('\u{feff}')
            .lines()
            .map(|line| format!("  - {}\n", quote(line))),
    );
    let outputs: Vec<_> = seen.journeys.iter().flat_map(Journey::outputs).collect();
    text + &outputs_text(&judge::corrected(&[], &outputs, &Secrets::default()))
}

fn outputs_text(list: &str) -> String {
    if list.is_empty() {
        "outputs: []\n".to_owned()
    } else {
        format!("outputs:\n{}", indented(list, 2))
    }
}

/// Gives each of these cases its new list of `outputs`. They are in the file's order.
pub fn update(file: &TestFile, updates: &[(&Case, String)]) -> Result<ChangeLine> {
    let ending = line_ending(&file.text);
    let mut lines: Vec<_> = file.text.split_inclusive('\n').map(str::to_owned).collect();
    if let Some(last) = lines.last_mut().filter(|last| !last.ends_with('\n')) {
        *last += ending;
    }
    for (case, list) in updates.iter().rev() {
        let new = indented(&outputs_text(list), case.column).replace('\n', ending);
        let first =
            case.outputs.as_ref().map_or(case.line, |(line, _)| *line).clamp(1, lines.len());
        let belongs = |line: &str| match case.outputs {
            Some(_) => {
                indent(line) > case.column
                    || indent(line) == case.column && line.trim_start().starts_with('-')
            }
            None => indent(line) >= case.column,
        };
        // Comments and blank lines at its end go with what follows, unless they are an input's.
        let is_content = |line: &str| {
            !line.trim().is_empty()
                && (!line.trim_start().starts_with('#') || indent(line) > case.column)
        };
        let rest = (first + 1..).zip(&lines[first..]).filter(|(_, line)| is_content(line));
        let end =
            rest.take_while(|(_, line)| belongs(line)).last().map_or(first, |(number, _)| number);
        if case.outputs.is_some() {
            let dash: String = lines[first - 1].chars().take(case.column).collect();
            lines.splice(first - 1..end, [dash + new.trim_start()]);
        } else {
            lines.insert(end, new);
        }
    }
    let text = lines.concat();
    let is_right = |new: TestFile| {
        let is_kept = |(old, new): (&Case, &Case)| {
            let list = new.outputs.iter().flat_map(|(_, all)| all).map(|pattern| pattern.yaml());
            let update = updates.iter().find(|(case, _)| case.name == old.name);
            (&old.name, &old.input, old.contains.len(), old.excludes.len())
                == (&new.name, &new.input, new.contains.len(), new.excludes.len())
                && update.is_none_or(|(_, wanted)| {
                    new.outputs.is_some() && *wanted == list.collect::<String>()
                })
        };
        new.cases.len() == file.cases.len() && file.cases.iter().zip(&new.cases).all(is_kept)
    };
    if !TestFile::parse(&file.path, text.clone()).is_ok_and(is_right) {
        let error =
            Diagnostic::error(code::BAD_TEST, "`outputs` can't be rewritten in this layout")
                .file(&file.path);
        return Err(
            error.help("give each key of a case a line of its own, and put no anchor in `outputs`")
        );
    }
    replace(&file.path, Some(&file.text), &text)
}

fn replace(path: &Path, old: Option<&str>, new: &str) -> Result<ChangeLine> {
    let written = match old {
        Some(old) => Rewrite::stage(path, old.as_bytes(), new.as_bytes()).and_then(Rewrite::commit),
        None => std::fs::File::create_new(path)
            .and_then(|mut file| std::io::Write::write_all(&mut file, new.as_bytes())),
    };
    written.map_err(|error| unwritable(path, &error))?;
    let target = path.display().to_string();
    Ok(ChangeLine { action: "write", diff: Some(mask(&diff(&target, old, Some(new)))), target })
}

fn unwritable(path: &Path, error: &std::io::Error) -> Diagnostic {
    Diagnostic::error(code::BAD_TEST, format!("can't write {}: {error}", path.display())).file(path)
}

fn line_ending(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

fn indented(text: &str, by: usize) -> String {
    text.lines().map(|line| format!("{:by$}{line}\n", "")).collect()
}

/// With `/`, which every system takes. Both paths are canonical.
fn relative(path: &Path, directory: &Path) -> String {
    let shared = path.components().zip(directory.components()).take_while(|(a, b)| a == b).count();
    let up = directory.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = up.chain(path.components().skip(shared)).collect();
    Some(way.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
        .filter(|way| !way.is_empty())
        .unwrap_or_else(|| ".".to_owned())
}
