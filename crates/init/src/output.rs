//! Writes the draft, and says what to run next.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use alloy_host_diagnostic::report::{ChangeLine, Exit, Report};
use alloy_host_diagnostic::{Diagnostic, Level, code};
use alloy_host_preset::spec::Checked;
use alloy_host_preset::spec::connection::TOKEN;
use alloy_host_preset::{Rendered, known_secrets};

use crate::draft::{CONFIG, Draft, SPEC};
use crate::secrets;

/// Returns it as an absolute path.
pub fn check_directory(directory: &Path) -> Result<PathBuf, Diagnostic> {
    let refusal = |path: &Path, problem: &str| {
        let error = Diagnostic::error(code::USAGE, format!("{} {problem}", path.display()));
        error.help("name a new directory, such as /srv/alloy")
    };
    let absolute =
        std::path::absolute(directory).map_err(|_| refusal(directory, "is not a path"))?;
    if absolute.exists() && !absolute.is_dir() {
        return Err(refusal(directory, "is not a directory"));
    }
    if absolute.starts_with("/etc/alloy") {
        return Err(refusal(
            directory,
            "is where `apply` installs the config, so your copy can't be there",
        ));
    }
    match [SPEC, CONFIG]
        .map(|name| directory.join(name))
        .iter()
        .find(|it| it.symlink_metadata().is_ok())
    {
        Some(taken) => Err(refusal(taken, "exists already, and `init` overwrites nothing")),
        None => Ok(absolute),
    }
}

/// `named` is the directory as the operator wrote it.
pub fn write(mut draft: Draft, named: &Path) -> Result<Report, Diagnostic> {
    let checked = draft.check()?;
    let rendered = draft.render(&checked)?;
    let mut findings = rendered.findings(&checked);
    findings.extend(missing_secrets(&checked, &rendered, &draft));
    let is_ready = !findings.iter().any(Diagnostic::is_error);
    // The files are written all the same, as that is where they are put right.
    findings.retain(|found| found.level > Level::Note);
    let mut diagnostics = std::mem::take(&mut draft.remarks);
    diagnostics.extend(findings.into_iter().map(|it| Diagnostic { level: Level::Warning, ..it }));
    let known = known_secrets(&checked.spec, &secrets::on_host(&draft));
    diagnostics.iter_mut().for_each(|found| known.hide_in(found));

    let spec = draft.spec_text();
    let config =
        draft.files.iter().map(|(name, bytes)| (named.join(CONFIG).join(name), &bytes[..]));
    let mut changes = Vec::new();
    for (path, bytes) in config.chain([(named.join(SPEC), spec.as_bytes())]) {
        if let Err(error) = write_private(&path, bytes) {
            let message = format!("can't write {}: {error}", path.display());
            let error = Diagnostic::error(code::STEP_FAILED, message)
                .help("name a directory that you can write to");
            let exit = if changes.is_empty() { Exit::Findings } else { Exit::Failed };
            let (changed, diagnostics) = (!changes.is_empty(), vec![error]);
            return Ok(Report { exit, changed, diagnostics, changes, ..Report::default() });
        }
        changes.push(ChangeLine {
            action: "write",
            target: path.display().to_string(),
            diff: None,
        });
    }

    let next = format!("sudo alloy-host apply -f {}", shell_word(&named.join(SPEC)));
    let mut text = String::from("\n");
    text.extend(draft.sources.iter().map(|source| format!("Found {source}.\n")));
    text += if is_ready {
        "Nothing else was changed. To install it, run this; `plan` in place of `apply` shows what it does:\n"
    } else {
        "Nothing else was changed. Put right what the warnings above name, and then run:\n"
    };
    let report = Report { changed: true, changes, ..Report::findings(diagnostics) };
    Ok(report
        .text(format!("{text}\n    {next}\n"))
        .detail("found", &draft.sources)
        .detail("next", next))
}

fn missing_secrets(checked: &Checked, rendered: &Rendered, draft: &Draft) -> Vec<Diagnostic> {
    let (spec, file) = (&checked.spec, secrets::on_host(draft));
    let is_given = |name: &str| {
        draft.has_variable(name)
            || file.get(name).is_some()
            || spec.credentials_file.is_some()
            || (name == TOKEN && spec.api_token.is_some())
    };
    let missing = rendered.secret.keys.iter().filter(|key| key.is_required && !is_given(&key.name));
    let finding = |name: &str| {
        let error = Diagnostic::error(
            code::SECRET_KEY_MISSING,
            format!("nothing gives {name} a value yet"),
        );
        error.help(format!("add `key:secret_env.{name} = \"VALUE\"` to {SPEC}"))
    };
    missing.map(|key| finding(&key.name)).collect()
}

/// The spec holds secrets, and a config may hold one that we did not recognise.
fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o755).create(path.parent().unwrap_or(path))?;
    File::options().write(true).create_new(true).mode(0o600).open(path)?.write_all(bytes)
}

fn shell_word(path: &Path) -> String {
    let text = path.display().to_string();
    if text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)) {
        text
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
