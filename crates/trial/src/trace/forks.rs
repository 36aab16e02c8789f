//! Finds the places where a pipeline splits its data between two branches.
//!
//! One branch starts with a `keep` rule, and the other with the same rule as a `drop`. What either
//! rule drops goes on in the other branch, so it is not reported as dropped.

use std::collections::BTreeSet;

use crate::plan::Plan;

/// The nodes that start such a branch.
pub fn of(plan: &Plan) -> BTreeSet<usize> {
    let first_rule = |node: usize| plan.nodes[node].steps.first().map(|step| &step.settings);
    let mut found = BTreeSet::new();
    for parent in &plan.nodes {
        for (keeps, _) in &parent.next {
            let Some(rule) = first_rule(*keeps) else { continue };
            let opposite = rule.replace(r#"action = "keep""#, r#"action = "drop""#);
            if opposite == *rule {
                continue;
            }
            let drops = parent.next.iter().find(|(to, _)| first_rule(*to) == Some(&opposite));
            if let Some((drops, _)) = drops {
                found.extend([*keeps, *drops]);
            }
        }
    }
    found
}
