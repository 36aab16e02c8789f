//! The outputs of a case, indexed so that thousands of expectations can be checked against them.

use std::collections::HashMap;

use super::pattern::{Maps, Pattern};
use crate::item::Labels;
use crate::trace::Output;

/// After the search has become this costly for each output, it only looks at the next few patterns.
const CHECKS_PER_OUTPUT: usize = 20;
const NEXT_FEW: usize = 8;

pub struct Outputs<'a> {
    pub all: Vec<(&'a Output, Labels)>,
    /// The outputs that have each value of each field.
    by_field: HashMap<(String, String), Vec<usize>>,
}

impl<'a> Outputs<'a> {
    /// `is_searched` says that [`Self::find`] will be called.
    pub fn new(outputs: &[&'a Output], is_searched: bool) -> Self {
        let all: Vec<_> = outputs.iter().map(|output| (*output, output.item.fields())).collect();
        let mut by_field: HashMap<_, Vec<_>> = HashMap::new();
        if is_searched {
            for (index, (_, fields)) in all.iter().enumerate() {
                for field in fields.clone() {
                    by_field.entry(field).or_default().push(index);
                }
            }
        }
        Self { all, by_field }
    }

    fn differences(&self, pattern: &Pattern, index: usize, maps: Maps) -> usize {
        let (output, fields) = &self.all[index];
        pattern.differences(output, fields, maps)
    }

    /// The index of an output that matches. The search starts at `start`, as patterns are often in order.
    pub fn find(&self, pattern: &Pattern, start: usize) -> Option<usize> {
        let matches = |index: &usize| self.differences(pattern, *index, Maps::InPart) == 0;
        let sharing = |field| self.by_field.get(&field).map_or(&[][..], Vec::as_slice);
        match pattern.exact_fields().map(sharing).min_by_key(|outputs| outputs.len()) {
            Some(candidates) => {
                let (before, after) =
                    candidates.split_at(candidates.partition_point(|it| *it < start));
                after.iter().chain(before).copied().find(matches)
            }
            None => (start..self.all.len()).chain(0..start).find(matches),
        }
    }

    pub fn nearest(&self, pattern: &Pattern) -> Option<&'a Output> {
        let index =
            (0..self.all.len()).min_by_key(|it| self.differences(pattern, *it, Maps::InPart))?;
        Some(self.all[index].0)
    }

    /// For each output, the pattern of `expected` that stands for it. If there are as many of each,
    /// that is the one in its place. Otherwise it is one that matches it, if there is one.
    pub fn align<'p>(&self, expected: &'p [Pattern]) -> Vec<Option<&'p Pattern>> {
        if expected.len() == self.all.len() {
            return expected.iter().map(Some).collect();
        }
        let (mut next, mut budget) = (0, CHECKS_PER_OUTPUT * self.all.len().max(expected.len()));
        let find = |output: usize| {
            let order = (next..expected.len()).chain(0..next).take(budget.max(NEXT_FEW));
            for index in order {
                budget = budget.saturating_sub(1);
                if self.differences(&expected[index], output, Maps::Whole) == 0 {
                    next = index + 1;
                    return Some(&expected[index]);
                }
            }
            None
        };
        (0..self.all.len()).map(find).collect()
    }
}
