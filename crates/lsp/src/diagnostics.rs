//! The linter's findings, and their fixes.

use std::path::Path;

use alloy_host_diagnostic::{self as diagnostic, Level};
use alloy_host_lint::driver::inputs::Kind;
use alloy_host_lint::driver::template::{Context, KnownVariables, Relation};
use alloy_host_lint::driver::{self, Settings};
use alloy_host_lint::{Finding, rules};
use alloy_host_model::{Component, Config, Source};
use alloy_host_syntax::{Edit, Location};
use lsp_types::{
    CodeAction, CodeActionKind, CodeActionOrCommand, Diagnostic, DiagnosticSeverity,
    NumberOrString, PublishDiagnosticsParams, Range, WorkspaceEdit,
};

use super::position::Positions;
use super::workspace::OpenConfig;

/// More findings than this slow an editor down, and nobody reads them.
const MAX_SHOWN: usize = 1000;

/// What `lint` finds, or the error in a file of variables that keeps it from running.
fn findings(open: &OpenConfig) -> Result<Vec<Finding>, diagnostic::Diagnostic> {
    let (settings, path) = (&open.settings, open.path.unwrap_or(Path::new("")));
    let neighbours = if open.kind == Kind::Yaml { None } else { open.neighbours() };
    let relation =
        neighbours.as_ref().map_or_else(Relation::default, |(own, all)| all.relation_to(path, own));
    let name = path.to_string_lossy();
    let (options, source) = (&settings.options(), Source::new(&name, open.text()));
    let outcome = match open.kind {
        Kind::Alloy => {
            let partial = options.partial || relation.is_part;
            return Ok(open.analyse_as(open.text(), partial, |config| of_config(config, settings)));
        }
        Kind::Template => {
            let variables = &KnownVariables::for_template(path, settings, None)?;
            driver::template_file(source, Context { options, settings, variables, relation })
        }
        Kind::Yaml => {
            let variables = &KnownVariables::for_yaml(path, source.bytes, settings, None)?;
            let outcome =
                driver::yaml::check(source, Context { options, settings, variables, relation });
            // Errors in the YAML itself are left to the editor's server for YAML.
            outcome.filter(|outcome| outcome.rules_ran).unwrap_or_default()
        }
        Kind::Env | Kind::Unit => return Ok(Vec::new()),
    };
    Ok(outcome.findings)
}

/// While a file has syntax errors, a component that seems to be missing may be in the part that
/// did not parse. So damaged blocks show only their syntax errors, and the data flow is not checked.
fn of_config(config: &Config, settings: &Settings) -> Vec<Finding> {
    if config.files().iter().all(|file| file.tree.errors.is_empty()) {
        return driver::check(config, settings).findings;
    }
    let is_about_flow = |code| rules::loss::RULES.iter().any(|rule| rule.code == code);
    let rules = rules::all().filter(|rule| !is_about_flow(rule.code));
    let damaged = config.all_components().filter(|component| component.syntax().damaged);
    // The components in a declare or a template count one by one.
    let extent = |component: Component| match component.body() {
        Some(_) => component.span(),
        None => component.span().with(component.syntax().span),
    };
    let damaged: Vec<_> = damaged.map(extent).map(|at| config.in_host(at)).collect();
    let is_in_damage = |at: Location| {
        damaged.iter().any(|block| {
            block.file == at.file && block.span.range().contains(&(at.span.start as usize))
        })
    };
    let mut findings = driver::apply_settings(
        config,
        alloy_host_lint::check_despite_syntax_errors(config, rules),
        settings,
    )
    .findings;
    findings.retain(|finding| match finding.code {
        "syntax" => true,
        "unused-silencer" => false,
        _ => !is_in_damage(finding.at),
    });
    findings
}

/// The diagnostics of each open file of the config.
pub fn publish(open: &OpenConfig) -> Vec<PublishDiagnosticsParams> {
    let (findings, bad_input) = match findings(open) {
        Ok(findings) => (findings, open.bad_settings.clone()),
        Err(error) => (Vec::new(), Some(error)),
    };
    let open_files = open.members.iter().enumerate().filter(|(_, member)| member.version.is_some());
    open_files
        .map(|(index, member)| {
            let positions = open.positions(index);
            let own = findings.iter().filter(|finding| finding.at.file as usize == index);
            let shown = own.take(MAX_SHOWN).map(|finding| diagnostic(finding, &positions));
            let shown = bad_input.iter().map(about_other_file).chain(shown).collect();
            PublishDiagnosticsParams::new(member.uri.clone(), shown, member.version)
        })
        .collect()
}

/// An error in the settings or the variables shows at the top of each config file, as the file
/// that has it may not be open.
fn about_other_file(error: &diagnostic::Diagnostic) -> Diagnostic {
    let line = error.line.map(|line| format!(":{line}")).unwrap_or_default();
    let message = format!("{}{line}: {}", error.file.as_deref().unwrap_or_default(), error.message);
    shown(Range::default(), error.level, error.code, &message, error.help.as_deref())
}

fn diagnostic(finding: &Finding, positions: &Positions) -> Diagnostic {
    let range = positions.range(finding.at.span);
    shown(range, finding.level, finding.code, &finding.message, finding.help.as_deref())
}

fn shown(range: Range, level: Level, code: &str, message: &str, help: Option<&str>) -> Diagnostic {
    Diagnostic {
        range,
        severity: Some(match level {
            Level::Error => DiagnosticSeverity::ERROR,
            Level::Warning => DiagnosticSeverity::WARNING,
            Level::Note => DiagnosticSeverity::INFORMATION,
        }),
        code: Some(NumberOrString::String(code.to_owned())),
        source: Some("alloy-host".to_owned()),
        message: help.map_or_else(|| message.to_owned(), |help| format!("{message}\nhelp: {help}")),
        ..Diagnostic::default()
    }
}

/// The fixes of the findings on the lines of `range`.
pub fn fixes(open: &OpenConfig, range: Range) -> Vec<CodeActionOrCommand> {
    let positions = open.positions(open.current);
    let action = |finding: &Finding, edits: &[Edit]| {
        let title = title(finding, edits, open.text());
        let edits = edits.iter().map(|edit| positions.edit(edit.span, &edit.text)).collect();
        CodeActionOrCommand::from(CodeAction {
            title,
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(vec![diagnostic(finding, &positions)]),
            edit: Some(WorkspaceEdit::new(
                [(open.members[open.current].uri.clone(), edits)].into(),
            )),
            is_preferred: Some(!finding.fix.is_empty()),
            ..CodeAction::default()
        })
    };
    let is_near = |finding: &&Finding| {
        let Range { start, end } = positions.range(finding.at.span);
        start.line <= range.end.line && range.start.line <= end.line
    };
    let findings = findings(open).unwrap_or_default();
    let own = findings.iter().filter(|finding| finding.at.file == open.file());
    let offer = |finding: &Finding| {
        let edits =
            if finding.fix.is_empty() { finding.suggestion.as_slice() } else { &finding.fix };
        if edits.is_empty() { None } else { Some(action(finding, edits)) }
    };
    own.filter(is_near).filter_map(offer).collect()
}

fn title(finding: &Finding, edits: &[Edit], text: &str) -> String {
    let is_short = |text: &str| text.len() <= 60 && !text.contains('\n') && !text.trim().is_empty();
    match edits {
        [edit] if is_short(&edit.text) && edit.span.text(text).is_empty() => {
            format!("Insert `{}`", edit.text.trim())
        }
        [edit] if is_short(&edit.text) => format!("Change to `{}`", edit.text.trim()),
        _ => format!("Fix: {}", finding.message),
    }
}
