//! Keeps a few hundred inputs from all over a long sample, so that each step can be looked at for those.

use crate::sample::Record;

/// Neighbouring lines stay together, as they may be one entry.
const RUN: usize = 20;
const MAX_RUNS: usize = 20;
const MAX_LINE_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Excerpt {
    runs: Vec<Vec<Record>>,
    seen: usize,
    /// One run is kept in each two to the power of this.
    thinned: u32,
}

impl Excerpt {
    pub fn add(&mut self, record: &Record) {
        let (run, is_first) = (self.seen / RUN, self.seen.is_multiple_of(RUN));
        self.seen += 1;
        if is_first && self.runs.len() == MAX_RUNS && run.is_multiple_of(1 << self.thinned) {
            self.runs = std::mem::take(&mut self.runs).into_iter().step_by(2).collect();
            self.thinned += 1;
        }
        if !run.is_multiple_of(1 << self.thinned) {
            return;
        }
        if is_first {
            self.runs.push(Vec::new());
        }
        let bytes: usize = record.items.iter().flat_map(|item| &item.line).map(String::len).sum();
        if let Some(last) = self.runs.last_mut()
            && bytes <= MAX_LINE_BYTES
        {
            last.push(record.clone());
        }
    }

    pub fn records(self) -> Vec<Record> {
        self.runs.concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_short_and_spread_evenly() {
        for length in [1001, 12_800, 12_801, 100_000] {
            let mut excerpt = Excerpt::default();
            (0..length)
                .for_each(|line| excerpt.add(&Record { line, items: Vec::new(), request: None }));
            let kept = excerpt.records();
            let late = kept.iter().filter(|record| record.line >= length / 2).count();
            assert!((200..=400).contains(&kept.len()), "{length}: {}", kept.len());
            assert!((40..=60).contains(&(late * 100 / kept.len())), "{length}: {late}");
        }
    }
}
