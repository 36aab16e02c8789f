//! Lints Ansible's Jinja templates.
//!
//! A template is rendered several times, so that each branch goes both ways. Each rendering becomes
//! a `Draft`, which is plain Alloy with stand-ins for the unknown values, and is linted as usual.
//! The `Evidence` of all drafts then decides what is reported.

mod compose;
mod draft;
mod evidence;
mod files;
mod gaps;
mod neighbours;
mod review;
mod stand_ins;
mod variables;

use alloy_host_diagnostic::Level;
use alloy_host_diagnostic::text::lone_return;
use alloy_host_jinja::{Dialect, Explorer, Otherwise, Plan, Rendering, Template, Variables};
use alloy_host_model::Options;
use alloy_host_syntax::{Location, Span};
pub use compose::check as check_compose;
pub use files::{has_suffix, is_template, may_be_drop_in, renders};
pub use neighbours::{Names, Neighbours, Relation};
pub use variables::{KnownVariables, read_given};

use self::evidence::{Evidence, MAX_RENDERINGS};
use self::gaps::Gaps;
use self::review::Reviewer;
use super::{NOT_LINTED, Settings, finding};
use crate::Finding;

/// How many renderings look for a case in which a finding does not hold.
const COUNTEREXAMPLES: u32 = 12;
/// The work of all renderings of a template is limited to this, and to `WORK_OF_A_BYTE` for each of
/// its bytes. The unit is that of `Rendering::work`.
const BASE_WORK: usize = 8_000_000;
const WORK_OF_A_BYTE: usize = 40;

/// All that a template is checked with.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub options: &'a Options,
    pub settings: &'a Settings,
    pub variables: &'a KnownVariables,
    pub relation: Relation<'a>,
}

/// The findings, at the template's own places.
pub fn check(text: &str, dialect: Dialect, context: Context) -> Vec<Finding> {
    // To Jinja a carriage return is a line end. Changing it moves no offset.
    let with_line_feeds = lone_return(text).map(|_| text.replace('\r', "\n"));
    let text = with_line_feeds.as_deref().unwrap_or(text);
    let template = match Template::parse(text, dialect) {
        Ok(template) => template,
        Err(error) => {
            return vec![at("syntax", Level::Error, error.span, &error.message, error.help)];
        }
    };
    if context.relation.is_fragment {
        let message = "another template includes this one, and it holds no whole component";
        let help = "to check it in its place, lint the config that Ansible renders";
        return vec![at(NOT_LINTED, Level::Note, Span::default(), message, help)];
    }
    let mut check = Check {
        template: &template,
        reviewer: Reviewer::new(text, context),
        evidence: Evidence::default(),
        work_left: BASE_WORK + WORK_OF_A_BYTE * text.len(),
        gaps: Gaps::new(context.variables.are_given),
    };
    check.explore(&context.variables.values, true);
    // An inventory may change any default, so the branches that the defaults leave out count too.
    if !context.variables.are_given && !context.variables.values.is_empty() {
        check.explore(&context.variables.derived(), false);
    }
    let mut findings = check.evidence.into_findings(text);
    if template.has_own_delimiters() {
        // We can't tell whether an edit would make a tag.
        findings.iter_mut().for_each(Finding::withdraw_edits);
    }
    findings.extend(check.gaps.finding(&context.variables.unread));
    findings.sort_by_key(|finding| finding.at.span.start);
    findings
}

fn at(code: &'static str, level: Level, span: Span, message: &str, help: &str) -> Finding {
    finding(code, level, Location { file: 0, span }, message, help)
}

struct Check<'a> {
    template: &'a Template<'a>,
    reviewer: Reviewer<'a>,
    evidence: Evidence,
    work_left: usize,
    gaps: Gaps,
}

impl Check<'_> {
    /// Renders until each branch has gone both ways, and then tries to refute what was found.
    fn explore(&mut self, variables: &Variables, has_values: bool) {
        let (mut explorer, mut plan) = (Explorer::default(), Plan::default());
        let mut has_branches = false;
        // Each of the two explorations may have half of the renderings.
        for renderings_left in (0..MAX_RENDERINGS / 2 - COUNTEREXAMPLES).rev() {
            let Some(rendering) = self.render(variables, &plan, has_values) else { return };
            has_branches |= !rendering.branches.is_empty();
            explorer.record(&rendering);
            if renderings_left == 0 {
                self.gaps.unexplored = self.gaps.unexplored.or(explorer.remaining());
            }
            let Some(next) = explorer.next_plan() else { break };
            plan = next;
        }
        if !has_branches {
            return;
        }
        for attempt in 0..COUNTEREXAMPLES {
            let mut plan = Plan::new(match attempt {
                0 => Otherwise::Leave,
                1 => Otherwise::Take,
                seed => Otherwise::Random(seed.into()),
            });
            if !self.evidence.keep_suspects(&mut plan, attempt, has_values)
                || self.render(variables, &plan, has_values).is_none()
            {
                return;
            }
        }
    }

    /// Renders, and adds what the rules find to the evidence. `None` at a limit.
    fn render(
        &mut self,
        variables: &Variables,
        plan: &Plan,
        has_values: bool,
    ) -> Option<Rendering> {
        if self.gaps.hit_limit {
            return None;
        }
        let rendering = self.template.render(variables, plan);
        self.work_left = self.work_left.saturating_sub(rendering.work);
        if rendering.is_cut_short || self.work_left == 0 {
            self.gaps.hit_limit = true;
            return None;
        }
        let reviewer = &self.reviewer;
        let unknown_code =
            self.evidence.add(&rendering, has_values, || reviewer.review(&rendering));
        if has_values {
            self.gaps.add(&rendering, unknown_code);
        }
        Some(rendering)
    }
}
