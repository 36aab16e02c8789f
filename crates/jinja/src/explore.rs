//! Plans renderings until each branch has gone both ways.
//!
//! One rendering serves all branches that don't conflict, so their number grows with the nesting
//! and with the longest chain of `elif`s, and not with the number of branches.

use std::collections::BTreeMap;

use alloy_host_syntax::Span;
use rustc_hash::FxHashSet;

use crate::{Branch, BranchKind, Plan, Rendering};

/// A branch is taken to be unreachable after so many plans for it have led elsewhere.
const MAX_ATTEMPTS: usize = 3;

/// A branch's place and kind, and whether it is taken.
type Way = (Span, BranchKind, bool);

#[derive(Default)]
pub struct Explorer {
    visited: FxHashSet<Way>,
    /// The ways that no rendering has gone yet.
    goals: BTreeMap<Way, Goal>,
}

#[derive(Default)]
struct Goal {
    /// The branches that should lead there.
    path: Vec<Branch>,
    attempts: usize,
}

impl Explorer {
    pub fn record(&mut self, rendering: &Rendering) {
        self.visited.extend(rendering.branches.iter().map(|it| (it.at, it.kind, it.is_taken)));
        self.goals.retain(|way, _| !self.visited.contains(way));
        let mut seen = FxHashSet::default();
        for branch in &rendering.branches {
            let other_way = (branch.at, branch.kind, !branch.is_taken);
            if !self.visited.contains(&other_way) && seen.insert(other_way) {
                self.goals.entry(other_way).or_default().path =
                    path_to_other_way(branch, rendering);
            }
        }
    }

    /// A plan for as many of the remaining branches as agree. `None` if none remains.
    pub fn next_plan(&mut self) -> Option<Plan> {
        let mut goals: Vec<_> = self.goals.values_mut().collect();
        goals.retain(|goal| goal.attempts < MAX_ATTEMPTS);
        if goals.is_empty() {
            return None;
        }
        goals.sort_by_key(|goal| goal.attempts);
        let mut plan = Plan::default();
        for goal in goals {
            goal.attempts += usize::from(plan.follow(&goal.path));
        }
        Some(plan)
    }

    /// The place of a branch whose other way has not even been tried.
    pub fn remaining(&self) -> Option<Span> {
        self.goals.iter().find(|(_, goal)| goal.attempts == 0).map(|((at, ..), _)| *at)
    }
}

/// A condition stops at the answer that decides it, so that is the answer to turn round.
fn path_to_other_way(branch: &Branch, rendering: &Rendering) -> Vec<Branch> {
    let mut path = rendering.conditions_around(branch.parent);
    let mut other = Branch { is_taken: !branch.is_taken, ..branch.clone() };
    if let Some((question, answer)) = other.answers.pop() {
        // A condition around it may have used that answer, and must then hold in another way.
        for earlier in path.iter_mut().chain([&mut other]) {
            earlier.answers.retain(|(asked, _)| *asked != question);
        }
        other.answers.push((question, !answer));
    }
    path.push(other);
    path
}
