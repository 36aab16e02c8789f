//! The linter's findings, and their fixes.

use alloy_host_diagnostic::Level;
use alloy_host_lint::driver::{self, Settings};
use alloy_host_lint::{Finding, rules};
use alloy_host_model::{Component, Config};
use alloy_host_syntax::{Edit, Location};
use lsp_types::{
    CodeAction, CodeActionKind, CodeActionOrCommand, Diagnostic, DiagnosticSeverity,
    NumberOrString, PublishDiagnosticsParams, Range, WorkspaceEdit,
};

use super::position::Positions;
use super::workspace::OpenConfig;

/// An editor slows down under more, and nobody reads them.
const MAX_SHOWN: usize = 1000;

/// While a file does not parse, what is unread may be what seems to be missing. So damaged blocks
/// show only their syntax errors, and nothing is said of the flow of data.
fn findings(config: &Config, settings: &Settings) -> Vec<Finding> {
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
    let mut findings = driver::settle(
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

/// For each open file of the config.
pub fn publish(unit: &OpenConfig) -> Vec<PublishDiagnosticsParams> {
    let findings = unit.analyse(|config| findings(config, &unit.settings));
    let open = unit.members.iter().enumerate().filter(|(_, member)| member.version.is_some());
    open.map(|(index, member)| {
        let positions = unit.positions(index);
        let own = findings.iter().filter(|finding| finding.at.file as usize == index);
        let shown = own.take(MAX_SHOWN).map(|finding| diagnostic(finding, &positions));
        let shown = about_settings(unit).into_iter().chain(shown).collect();
        PublishDiagnosticsParams::new(member.uri.clone(), shown, member.version)
    })
    .collect()
}

/// It stands at the top of each config file, as the editor may not have the settings open.
fn about_settings(unit: &OpenConfig) -> Option<Diagnostic> {
    let error = unit.bad_settings.as_ref()?;
    let line = error.line.map(|line| format!(":{line}")).unwrap_or_default();
    let message = format!("{}{line}: {}", error.file.as_deref().unwrap_or_default(), error.message);
    Some(shown(Range::default(), error.level, error.code, &message, error.help.as_deref()))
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
pub fn fixes(unit: &OpenConfig, range: Range) -> Vec<CodeActionOrCommand> {
    let positions = unit.positions(unit.current);
    let action = |finding: &Finding, edits: &[Edit]| {
        let title = title(finding, edits, unit.text());
        let edits = edits.iter().map(|edit| positions.edit(edit.span, &edit.text)).collect();
        CodeActionOrCommand::from(CodeAction {
            title,
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(vec![diagnostic(finding, &positions)]),
            edit: Some(WorkspaceEdit::new(
                [(unit.members[unit.current].uri.clone(), edits)].into(),
            )),
            is_preferred: Some(!finding.fix.is_empty()),
            ..CodeAction::default()
        })
    };
    let is_near = |finding: &&Finding| {
        let Range { start, end } = positions.range(finding.at.span);
        start.line <= range.end.line && range.start.line <= end.line
    };
    let findings = unit.analyse(|config| findings(config, &unit.settings));
    let own = findings.iter().filter(|finding| finding.at.file == unit.file());
    let offer = |finding: &Finding| {
        let edits =
            if finding.fix.is_empty() { finding.suggestion.as_slice() } else { &finding.fix };
        (!edits.is_empty()).then(|| action(finding, edits))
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
