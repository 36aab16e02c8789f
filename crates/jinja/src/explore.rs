//! Plans renderings until each branch has gone both ways.
//!
//! One rendering serves all branches that don't conflict, so their number grows with the nesting
//! and with the longest chain of `elif`s, and not with the number of branches.

use alloy_host_syntax::Span;
use rustc_hash::FxHashSet;

use crate::value::fingerprint;
use crate::{Branch, BranchKind, Plan, Rendering};

/// A branch is given up after so many ways to it have led elsewhere.
const MAX_ATTEMPTS: usize = 3;

type Way = (Span, BranchKind, bool);

#[derive(Default)]
pub struct Explorer {
    visited: FxHashSet<Way>,
    /// The ways that have yet to be gone, each with the branches that should lead there.
    goals: Vec<(Way, Vec<Branch>)>,
    waiting: FxHashSet<Way>,
    /// For each goal so far, its way with the number of the attempt, and its answers.
    attempts: FxHashSet<(Way, usize)>,
    tried: FxHashSet<u64>,
}

fn way(branch: &Branch) -> Way {
    (branch.at, branch.kind, branch.is_taken)
}

impl Explorer {
    pub fn record(&mut self, rendering: &Rendering) {
        self.visited.extend(rendering.branches.iter().map(way));
        for branch in &rendering.branches {
            let other_way = (branch.at, branch.kind, !branch.is_taken);
            if self.visited.contains(&other_way) || self.waiting.contains(&other_way) {
                continue;
            }
            // A condition stops at the answer that decides it, so that is the one to turn round.
            let mut other = Branch { is_taken: !branch.is_taken, ..branch.clone() };
            let Some((question, answer)) = other.answers.pop() else { continue };
            let mut path = rendering.conditions_around(branch.parent);
            // A condition around it may have used that answer, and must then hold in another way.
            for outer in &mut path {
                outer.answers.retain(|(asked, _)| *asked != question);
            }
            other.answers.retain(|(asked, _)| *asked != question);
            other.answers.push((question, !answer));
            path.push(other);
            let answers: Vec<_> = path.iter().map(|branch| &branch.answers).collect();
            if self.tried.insert(fingerprint((other_way, answers)))
                && (0..MAX_ATTEMPTS).any(|attempt| self.attempts.insert((other_way, attempt)))
            {
                self.waiting.insert(other_way);
                self.goals.push((other_way, path));
            }
        }
        self.goals.retain(|(way, _)| !self.visited.contains(way));
    }

    /// A plan for as many of the remaining branches as agree. `None` if none remains.
    pub fn next_plan(&mut self) -> Option<Plan> {
        if self.goals.is_empty() {
            return None;
        }
        let mut plan = Plan::default();
        self.goals.retain(|(_, path)| !plan.follow(path));
        self.waiting = self.goals.iter().map(|(way, _)| *way).collect();
        Some(plan)
    }

    /// The place of a branch that has yet to go its other way.
    pub fn remaining(&self) -> Option<Span> {
        self.goals.first().map(|((at, ..), _)| *at)
    }
}
