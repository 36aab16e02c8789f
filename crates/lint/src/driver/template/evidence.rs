//! Weighs the findings of all renderings.
//!
//! A rendering may combine branches that no host ever does, so one rendering proves nothing. A
//! finding is reported as it is only if it holds in every rendering that has its line. An error that
//! comes and goes with a single branch within its own is reported with that branch. All else is dropped.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash};

use alloy_host_diagnostic::Level;
use alloy_host_jinja::{Branch, BranchKind, Origin, Piece, Plan, Rendering};
use alloy_host_syntax::{Lines, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::review::{Review, Reviewed};
use crate::Finding;

/// A set of renderings, with one bit for each.
type Renderings = u128;
pub const MAX_RENDERINGS: u32 = Renderings::BITS;
/// The search for the branch that causes an error goes through all branches.
const MAX_EXPLAINED: usize = 200;
const MAX_CAUSES: usize = 20;
const MAX_FINDINGS_AT_A_PLACE: usize = 100;

#[derive(Default)]
pub struct Evidence {
    count: u32,
    /// The renderings that were given the variables' values, and those in which the rules ran.
    with_values: Renderings,
    parsed: Renderings,
    /// For each piece of output, the renderings that have it.
    pieces: FxHashMap<u64, Renderings>,
    /// For each way of each branch, the renderings that went it.
    branches: BTreeMap<(Span, BranchKind, bool), Renderings>,
    /// By the place, the code and the pieces of the line.
    suspects: BTreeMap<(u32, &'static str, Vec<u64>), Suspect>,
    /// For each distinct output, the first rendering that had it.
    outputs: FxHashMap<u64, Renderings>,
}

#[derive(Default)]
struct Suspect {
    found_in: Renderings,
    doubted_in: Renderings,
    /// From the first rendering in which it was not doubtful, and that rendering.
    findings: Vec<Finding>,
    taken_from: Renderings,
    /// The conditions that lead to its line, and the innermost branch of any kind.
    path: Vec<Branch>,
    innermost: Option<Span>,
}

fn hash(of: impl Hash) -> u64 {
    std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default().hash_one(of)
}

/// Tells a piece from others, in any rendering.
fn identity(piece: &Piece) -> u64 {
    match piece.origin {
        Origin::Literal => piece.at.start.into(),
        Origin::Value => hash((piece.at, &piece.text)),
        Origin::Unknown(_) => hash(piece.at),
    }
}

impl Evidence {
    /// Adds a rendering. `review` runs only if the output is new. Returns its `unknown_code`.
    pub fn add(
        &mut self,
        rendering: &Rendering,
        has_values: bool,
        review: impl FnOnce() -> Review,
    ) -> Option<Span> {
        let this = Renderings::checked_shl(1, self.count)?;
        self.count += 1;
        if has_values {
            self.with_values |= this;
        }
        for branch in &rendering.branches {
            *self.branches.entry((branch.at, branch.kind, branch.is_taken)).or_default() |= this;
        }
        let output: Vec<_> = rendering.pieces.iter().map(|it| (identity(it), it.origin)).collect();
        for (piece, _) in &output {
            *self.pieces.entry(*piece).or_default() |= this;
        }
        let first = *self.outputs.entry(hash(output)).or_insert(this);
        if first != this {
            let found = self.suspects.values_mut().map(|suspect| &mut suspect.found_in);
            found
                .chain([&mut self.parsed])
                .filter(|set| **set & first != 0)
                .for_each(|set| *set |= this);
            return None;
        }
        let Review { findings, rules_ran, unknown_code } = review();
        if rules_ran {
            self.parsed |= this;
        }
        findings.into_iter().for_each(|found| self.add_finding(found, rendering, this));
        unknown_code
    }

    fn add_finding(&mut self, found: Reviewed, rendering: &Rendering, this: Renderings) {
        let Reviewed { finding, line, is_doubtful } = found;
        let key = (finding.at.span.start, finding.code, line.iter().map(identity).collect());
        let suspect = self.suspects.entry(key).or_default();
        suspect.found_in |= this;
        if is_doubtful {
            suspect.doubted_in |= this;
            return;
        }
        if suspect.findings.is_empty() {
            let branch = line.iter().filter_map(|piece| piece.branch).max();
            suspect.taken_from = this;
            suspect.path = rendering.conditions_around(branch);
            suspect.innermost = branch.map(|index| rendering.branches[index].at);
        }
        let has_room = suspect.findings.len() < MAX_FINDINGS_AT_A_PLACE;
        match suspect.findings.iter_mut().find(|known| known.message == finding.message) {
            // A fix must be right for every rendering.
            Some(known) if known.fix != finding.fix => known.fix.clear(),
            None if suspect.taken_from == this && has_room => suspect.findings.push(finding),
            _ => {}
        }
    }

    /// The renderings in which a finding could have been made.
    fn witnesses(&self, code: &str, line: &[u64]) -> Renderings {
        let able = if code == "syntax" { Renderings::MAX } else { self.parsed };
        line.iter().fold(able, |all, piece| all & self.pieces.get(piece).copied().unwrap_or(0))
    }

    /// The renderings that were given the same variables as one.
    fn alike(&self, rendering: Renderings) -> Renderings {
        if rendering & self.with_values == 0 { !self.with_values } else { self.with_values }
    }

    /// Makes a plan keep the lines of findings that further renderings may refute or explain.
    /// False if there are none.
    pub fn keep_suspects(&self, plan: &mut Plan, attempt: u32, has_values: bool) -> bool {
        let renderings = if has_values { self.with_values } else { !self.with_values };
        let mut has_suspects = false;
        for ((start, code, line), suspect) in &self.suspects {
            let Some(finding) = suspect.findings.first() else { continue };
            let is_refuted = self.witnesses(code, line) & !suspect.found_in != 0;
            if is_refuted && finding.level != Level::Error || suspect.found_in & renderings == 0 {
                continue;
            }
            has_suspects = true;
            // The line of one finding may be the cause of another, so later attempts keep only some.
            if attempt < 2 || hash((attempt, start)) & 1 == 0 {
                plan.follow(&suspect.path);
            }
        }
        has_suspects
    }

    pub fn into_findings(self, template: &str) -> Vec<Finding> {
        let (mut findings, mut conditional, mut reported) =
            (Vec::new(), Vec::new(), FxHashSet::default());
        for ((start, code, line), suspect) in &self.suspects {
            let Some(first) = suspect.findings.first() else { continue };
            if suspect.doubted_in & self.alike(suspect.taken_from) != 0 {
                continue;
            }
            let witnesses = self.witnesses(code, line);
            let (refuting, is_error) = (witnesses & !suspect.found_in, first.level == Level::Error);
            // With its own defaults a role must load, whatever other values would do.
            let fails_with_values = is_error
                && suspect.found_in & self.with_values != 0
                && refuting & self.with_values == 0;
            if refuting == 0 || fails_with_values {
                if reported.insert((*start, *code)) {
                    findings.extend(suspect.findings.iter().cloned());
                }
            } else if is_error {
                conditional.push((suspect, witnesses));
            }
        }
        let lines = Lines::new(template);
        for (suspect, witnesses) in conditional.into_iter().take(MAX_EXPLAINED) {
            if let Some(finding) = self.explained(suspect, witnesses, &lines)
                && reported.insert((finding.at.span.start, finding.code))
            {
                findings.push(finding);
            }
        }
        findings
    }

    /// Whether a branch lies within another that does not hold `offset` too.
    fn is_in_other_branch(&self, branch: Span, offset: u32) -> bool {
        self.branches.keys().any(|(other, ..)| {
            *other != branch && other.contains(branch.start) && !other.contains(offset)
        })
    }

    /// An error with the one branch that brings it about, if there is such a branch.
    fn explained(
        &self,
        suspect: &Suspect,
        witnesses: Renderings,
        lines: &Lines,
    ) -> Option<Finding> {
        let mut finding = suspect.findings.first()?.clone();
        let witnesses = witnesses & self.alike(suspect.taken_from);
        if witnesses & !suspect.found_in == 0 {
            return None;
        }
        let (is_syntax, start) = (finding.code == "syntax", finding.at.span.start);
        let is_cause = |&(at, kind, _): &(Span, BranchKind, bool)| {
            // A branch outside the finding's own may never be combined with it.
            let is_within = suspect.innermost.is_none_or(|own| own.contains(at.start));
            // No host may get past the last `elif`, or have items like those that we make up.
            let is_plausible = || match kind {
                BranchKind::Loop => suspect.innermost == Some(at),
                BranchKind::Condition => !self.is_in_other_branch(at, start),
            };
            is_within && (is_syntax || is_plausible())
        };
        let mut ways: Vec<_> = self.branches.iter().collect();
        ways.retain(|(_, went)| *went & witnesses == suspect.found_in & witnesses);
        ways.sort_by_key(|((at, ..), _)| at.start.abs_diff(start));
        let (&(at, kind, is_taken), _) =
            ways.into_iter().take(MAX_CAUSES).find(|(way, _)| is_cause(way))?;
        let line = lines.position(at.start).0;
        let case = match (kind, is_taken) {
            (BranchKind::Condition, _) => format!("the condition on line {line} is {is_taken}"),
            (BranchKind::Loop, true) => format!("the loop on line {line} has several items"),
            (BranchKind::Loop, false) => format!("the loop on line {line} has one item"),
        };
        finding.message = format!("when {case}: {}", finding.message);
        if !is_syntax {
            // The owner may know that no host takes this branch.
            finding.level = Level::Warning;
        }
        finding.withdraw_edits();
        Some(finding)
    }
}
