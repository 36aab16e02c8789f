//! Lints one rendering, and marks the findings that an unknown value may have caused.

use std::cell::OnceCell;

use alloy_host_diagnostic::Level;
use alloy_host_diagnostic::secret::mask::Mask;
use alloy_host_diagnostic::text::nearest;
use alloy_host_jinja::{Origin, Piece, Rendering};
use alloy_host_model::{Config, Options, Source, analyse, catalogue};
use alloy_host_syntax::{Edit, Lines, Span};
use rustc_hash::FxHashSet;

use super::Context;
use super::draft::Draft;
use super::stand_ins::{Kind, PREFIX};
use crate::driver::check::{apply_settings_in_template, with_moved_lines};
use crate::{Finding, Outcome, Rule, rules};

const UNKNOWN_REFERENCE: &str = "unknown-reference";
/// Rules that object to something missing, which an unknown statement may supply.
const ABOUT_ABSENCE: [&str; 6] = [
    "missing-argument",
    "incomplete-block",
    "scrape-timeout",
    "invalid-relabel",
    "conflicting-arguments",
    "missing-group",
];

#[derive(Default)]
pub struct Review {
    pub findings: Vec<Reviewed>,
    pub rules_ran: bool,
    /// The place of an unknown value that stands for statements, or that kept the draft from parsing.
    pub unknown_code: Option<Span>,
}

pub struct Reviewed {
    /// At its place in the template.
    pub finding: Finding,
    /// The pieces of output on its line.
    pub line: Vec<Piece>,
    /// An unknown value may be the cause, so this rendering is no reason to report it.
    pub is_doubtful: bool,
}

pub struct Reviewer<'a> {
    template: &'a str,
    template_lines: Lines<'a>,
    context: Context<'a>,
}

impl<'a> Reviewer<'a> {
    pub fn new(template: &'a str, context: Context<'a>) -> Self {
        Self { template, template_lines: Lines::new(template), context }
    }

    pub fn review(&self, rendering: &Rendering) -> Review {
        const MAX_PIECES_OF_A_LINE: usize = 32;
        let draft = Draft::new(&rendering.pieces);
        let Outcome { findings, rules_ran, .. } = self.lint(&draft);
        let first_statement = draft.stand_ins.first_statement;
        let mut unknown_code = first_statement.map(|at| draft.output_in_template(at));
        let (lines, mask) = (OnceCell::new(), OnceCell::new());
        let (mut reviewed, mut follows_guess) = (Vec::new(), false);
        for finding in findings {
            let span = finding.at.span;
            // The parser may not recover from a wrong guess, so later errors are doubtful too.
            if !rules_ran && let Some(guess) = draft.guess_on_line(span) {
                follows_guess = true;
                unknown_code.get_or_insert(guess);
            }
            let line = draft.pieces_on_line(span);
            let line = line[..line.len().min(MAX_PIECES_OF_A_LINE)].to_vec();
            let is_doubtful = follows_guess || is_doubtful(&finding, &draft);
            let mut finding = with_moved_lines(finding, |number| {
                let line = lines.get_or_init(|| Lines::new(&draft.text)).span(number);
                let text = line.text(&draft.text);
                let start = line.end as usize - text.trim_start().len();
                self.template_lines.position(draft.in_template(Span::new(start, start + 1)).start).0
            });
            let is_filled_in =
                draft.holds_value(span) || line.iter().any(|it| it.origin == Origin::Value);
            for text in finding.help.iter_mut().chain([&mut finding.message]) {
                if is_filled_in {
                    // What is shown of the template can't tell which parts of a value are secret.
                    let mask = mask.get_or_init(|| Mask::new(&draft.text));
                    *text = mask.message(text, &span.range(), "");
                }
                *text = without_stand_ins(text);
            }
            if let Some(help) = help_for_python_value(&finding, &draft) {
                finding.help(help);
            }
            reviewed.push(Reviewed { finding: self.placed(finding, &draft), line, is_doubtful });
        }
        Review { findings: reviewed, rules_ran, unknown_code }
    }

    fn placed(&self, mut finding: Finding, draft: &Draft) -> Finding {
        let span = draft.in_template(finding.at.span);
        let (start, end) = (span.start as usize, span.end as usize);
        finding.at.span = Span::new(
            self.template.floor_char_boundary(start),
            self.template.ceil_char_boundary(end),
        );
        let moved = |edit: &Edit| draft.edit_of_template(edit);
        finding.fix = finding.fix.iter().map(moved).collect::<Option<_>>().unwrap_or_default();
        finding.suggestion = finding.suggestion.as_ref().and_then(moved);
        finding
    }

    /// Where components that we don't see may take part, the draft is linted as with `--partial`.
    /// A reference that none of them can satisfy is still reported.
    fn lint(&self, draft: &Draft) -> Outcome {
        let Context { options, relation, .. } = self.context;
        if options.partial {
            return self.run(draft, true, rules::all(), |_, _| {});
        }
        let mut is_partial = relation.is_part || draft.stand_ins.may_connect;
        let chosen = rules::all().filter(|rule| !is_partial || rule.code == UNKNOWN_REFERENCE);
        let mut has_excuse = false;
        let strict = self.run(draft, false, chosen, |config, findings| {
            has_excuse = self.excuse_references(config, draft, findings);
        });
        is_partial |= has_excuse;
        if !is_partial || !strict.rules_ran {
            return strict;
        }
        let others = rules::all().filter(|rule| rule.code != UNKNOWN_REFERENCE);
        let mut outcome = self.run(draft, true, others, |_, _| {});
        outcome
            .findings
            .extend(strict.findings.into_iter().filter(|it| it.code == UNKNOWN_REFERENCE));
        outcome
    }

    fn run(
        &self,
        draft: &Draft,
        partial: bool,
        rules: impl Iterator<Item = &'static Rule>,
        amend: impl FnOnce(&Config, &mut Vec<Finding>),
    ) -> Outcome {
        // What a template imports lies on the host that it is rendered for.
        let mut options = Options { partial, read_imports: false, ..self.context.options.clone() };
        if let Some(keys) = &mut options.env_keys {
            keys.extend(draft.stand_ins.names.values().cloned());
        }
        analyse(&[Source::new("template", &draft.text)], &options, |config| {
            let mut outcome = crate::check(config, rules);
            amend(config, &mut outcome.findings);
            apply_settings_in_template(config, outcome, self.context.settings)
        })
    }

    /// Takes out the unknown references that may be to something unseen. True if there were any.
    fn excuse_references(
        &self,
        config: &Config,
        draft: &Draft,
        findings: &mut Vec<Finding>,
    ) -> bool {
        const MAX_SEARCHES: usize = 100;
        if findings.iter().all(|finding| finding.code != UNKNOWN_REFERENCE) {
            return false;
        }
        let with_unknown_label = config.all_components().filter(|it| it.label().contains(PREFIX));
        let with_unknown_label: FxHashSet<_> = with_unknown_label.map(|it| it.name()).collect();
        let names: FxHashSet<_> = config.all_components().map(|it| it.name()).collect();
        let (before, mut searches, mut is_drop_in) = (findings.len(), 0, false);
        findings.retain_mut(|finding| {
            let path = finding.at.span.text(&draft.text);
            if finding.code != UNKNOWN_REFERENCE {
                return true;
            }
            if path.contains(PREFIX) {
                return false;
            }
            let Some((entry, label, _)) = catalogue::split_reference(path) else {
                let is_path = path.contains('.');
                return !(is_path
                    && (self.context.relation.is_part || draft.stand_ins.may_define_components));
            };
            let id = format!("{}.{label}", entry.name);
            if with_unknown_label.contains(entry.name)
                || self.context.relation.neighbour_defines(&id)
            {
                return false;
            }
            if self.context.relation.may_be_drop_in && !names.contains(entry.name) {
                is_drop_in = true;
                finding.level = Level::Note;
                return true;
            }
            if !draft.stand_ins.may_define_components && !self.context.relation.is_included {
                return true;
            }
            // Anything may be defined elsewhere, but a near miss is more likely a typo.
            finding.level = Level::Warning;
            searches += 1;
            let namesakes = config.components(entry.name).map(|component| component.label());
            searches <= MAX_SEARCHES && nearest(label, namesakes).is_some()
        });
        is_drop_in || findings.len() < before
    }
}

fn is_doubtful(finding: &Finding, draft: &Draft) -> bool {
    let span = finding.at.span;
    let is_about_stand_in = draft.stand_ins_in(span).any(|(kind, place)| match kind {
        Kind::Name => finding.code != "syntax",
        Kind::Label => false,
        Kind::Value | Kind::Guess => {
            finding.code != "syntax"
                && place != span
                && place.start <= span.start
                && span.end <= place.end
        }
    });
    let may_be_supplied = || {
        ABOUT_ABSENCE.contains(&finding.code)
            || rules::loss::RULES.iter().any(|rule| rule.code == finding.code)
    };
    is_about_stand_in
        || draft.is_in_open_block(span) && may_be_supplied()
        || finding.code == "secret-in-file" && draft.holds_value(span)
}

/// Jinja writes values as Python does, and the usual help would not say how to change that.
fn help_for_python_value(finding: &Finding, draft: &Draft) -> Option<&'static str> {
    if !draft.holds_value(finding.at.span) {
        return None;
    }
    match (finding.code, finding.at.span.text(&draft.text)) {
        (UNKNOWN_REFERENCE, "True" | "False") => {
            Some("Jinja writes a boolean as `True` or `False`: add `| lower`")
        }
        ("syntax", "'") => Some("Jinja writes a list with single quotes: add `| to_json`"),
        _ => None,
    }
}

/// A message may quote a stand-in, which the reader has never seen.
fn without_stand_ins(message: &str) -> String {
    const DIGITS: usize = 6;
    let (mut plain, mut rest) = (String::new(), message);
    while let Some((before, after)) = rest.split_once(PREFIX) {
        if !after.get(..DIGITS).is_some_and(|digits| digits.bytes().all(|it| it.is_ascii_digit())) {
            plain.extend([before, PREFIX]);
            rest = after;
            continue;
        }
        let call = before.strip_suffix("sys.env(\"").zip(after[DIGITS..].strip_prefix("\")"));
        let (before, after) = call.unwrap_or((before, &after[DIGITS..]));
        plain.extend([before, "{{ … }}"]);
        rest = after;
    }
    plain + rest
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_rules_that_are_named_here_exist() {
        let named =
            super::ABOUT_ABSENCE.into_iter().chain([super::UNKNOWN_REFERENCE, "secret-in-file"]);
        let missing: Vec<_> = named.filter(|code| crate::rules::find(code).is_none()).collect();
        assert_eq!(missing, [""; 0]);
    }
}
