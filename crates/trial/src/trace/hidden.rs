//! Finds the samples that `prometheus.echo` did not print, as it prints each series only once.

use std::collections::BTreeSet;

use super::Tracer;
use crate::alloy::Recording;
use crate::render::Tap;

impl Tracer {
    /// The samples that went missing at a place where nothing can drop them.
    pub fn hidden_samples(&self, sent: BTreeSet<usize>, recording: &Recording) -> BTreeSet<usize> {
        let numbers = |tap| -> BTreeSet<_> {
            recording.items.get(&tap).into_iter().flatten().filter_map(|item| item.input).collect()
        };
        let (mut arriving, mut hidden) =
            (vec![BTreeSet::new(); self.plan.nodes.len()], BTreeSet::new());
        for (index, node) in self.plan.nodes.iter().enumerate().filter(|(_, node)| !node.is_sink())
        {
            let mut present = std::mem::take(&mut arriving[index]);
            for step in (0..node.steps.len()).filter(|step| node.is_tapped(*step, self.every_step))
            {
                let after = numbers(Tap { node: index, step: Some(step) });
                if !node.steps[step].effect.loses_data() {
                    hidden.extend(present.difference(&after));
                }
                present = after;
            }
            let leaving =
                if index == 0 { sent.clone() } else { numbers(Tap { node: index, step: None }) };
            hidden.extend(present.difference(&leaving));
            node.next.iter().for_each(|(to, _)| arriving[*to].extend(&leaving));
        }
        hidden
    }
}
