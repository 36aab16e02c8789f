//! Follows data through one stage or rule.

use std::collections::{BTreeMap, BTreeSet};

use super::complaints::{Visit, is_json_object};
use super::{Event, NOTHING_LEFT, Tracer, Tracked, link};
use crate::item::Item;
use crate::plan::{Effect, Step};
use crate::render::{Tap, WITHIN_KEY};

impl Tracer {
    /// Takes data through one step, by what was seen after it.
    pub(super) fn step(
        &mut self,
        tap: Tap,
        step: &Step,
        entering: Vec<Tracked>,
        mut seen: Vec<Item>,
        visits: &mut Vec<Visit>,
        is_last: bool,
    ) -> Vec<Tracked> {
        let mut before = self.held.remove(&tap).unwrap_or_default();
        before.extend(entering);
        let depths: Vec<_> = seen.iter_mut().map(take_depth).collect();
        let mut links =
            link::link(&before.iter().map(|tracked| &tracked.item).collect::<Vec<_>>(), &seen);
        let mut is_through = vec![false; before.len()];
        let joins = matches!(step.effect, Effect::JoinsLines | Effect::JoinsParts);
        let joined = if joins { self.join(step, &before, &seen, &mut links) } else { Vec::new() };
        let mut tally = std::mem::take(&mut self.tallies[tap.node][tap.step.unwrap_or_default()]);
        let mut after = Vec::with_capacity(seen.len());
        for ((mut item, link), depth) in seen.into_iter().zip(links).zip(depths) {
            let Some(link) = link else { continue };
            let Tracked { origin, item: old } = &before[link];
            is_through[link] = true;
            item.nulls = nulls_after(step, old, &item, depth >= step.depth);
            if self.every_step && depth >= step.depth {
                let (at, mut changes) = (step.place.clone(), old.changes_to(&item));
                let changed = if step.effect == Effect::Selects {
                    depth > step.depth
                } else {
                    !changes.is_empty()
                };
                tally.reached += 1;
                tally.affected += usize::from(changed || step.effect == Effect::JoinsLines);
                let found =
                    step.extracts.iter().filter(|(key, _)| item.extracted.contains_key(key));
                tally.extracted.extend(found.map(|(key, _)| key.clone()));
                if step.name().starts_with("stage.") {
                    visits.push(Visit {
                        step: tap.step.unwrap_or_default(),
                        origin: *origin,
                        before: old.clone(),
                        changed,
                    });
                }
                changes.retain(|change| !step.is_implied || change.to.is_some());
                match step.effect {
                    Effect::Selects => self.note(*origin, Event::Match { at, matched: changed }),
                    _ if step.is_implied && changes.is_empty() => {}
                    _ => self.note(*origin, Event::Step { at, changes }),
                }
            }
            after.push(Tracked { origin: *origin, item });
        }
        joined.into_iter().for_each(|index| is_through[index] = true);
        for (lost, _) in before.into_iter().zip(is_through).filter(|(_, is_through)| !is_through) {
            if joins && !is_last {
                self.held.entry(tap).or_default().push(lost);
                continue;
            }
            (tally.reached, tally.affected) = (tally.reached + 1, tally.affected + 1);
            let reason = match step.effect {
                _ if joins => "it still waits for the rest of the entry".to_owned(),
                Effect::Drops | Effect::Keeps => step.settings.clone(),
                _ => NOTHING_LEFT.to_owned(),
            };
            if tap.step != Some(0) || !self.forks.contains(&tap.node) {
                self.note(lost.origin, Event::Dropped { at: step.place.clone(), reason });
            }
            if self.every_step {
                visits.push(Visit {
                    step: tap.step.unwrap_or_default(),
                    origin: lost.origin,
                    before: lost.item,
                    changed: false,
                });
            }
        }
        self.tallies[tap.node][tap.step.unwrap_or_default()] = tally;
        after
    }

    /// Finds the entries that became part of another, and links each whole to the right part.
    fn join(
        &mut self,
        step: &Step,
        before: &[Tracked],
        seen: &[Item],
        links: &mut [Option<usize>],
    ) -> Vec<usize> {
        let case =
            |tracked: &Tracked| self.journeys.get(&tracked.origin).map(|journey| journey.case);
        let mut streams: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        let wholes: BTreeSet<_> = links.iter().flatten().copied().collect();
        for (index, tracked) in
            before.iter().enumerate().filter(|(index, _)| !wholes.contains(index))
        {
            streams.entry((&tracked.item.labels, case(tracked))).or_default().insert(index);
        }
        let line = |index: usize| {
            before[index].item.line.as_deref().unwrap_or_default().trim_end_matches(['\r', '\n'])
        };
        let (mut joined, mut used) = (Vec::new(), BTreeSet::new());
        for (link, item) in links.iter_mut().zip(seen) {
            let mut rest = item.line.as_deref().unwrap_or_default();
            // After `max_lines`, a block goes on as a new entry that bears the first line's number.
            let first = link.filter(|first| used.insert(*first));
            let stream = link.map_or((&item.labels, Some(self.case)), |it| {
                (&before[it].item.labels, case(&before[it]))
            });
            let Some(parts) = streams.get_mut(&stream) else { continue };
            if step.effect == Effect::JoinsParts {
                let earlier = parts.extract_if(..first.unwrap_or_default(), |part| {
                    rest.contains(cri_content(line(*part)))
                });
                joined.extend(earlier.map(|part| (part, first)));
                continue;
            }
            *link = first.or_else(|| parts.pop_first()).or(*link);
            let Some(first) = *link else { continue };
            rest = rest.strip_prefix(line(first)).unwrap_or_default();
            while let Some(&part) = parts.range(first..).next()
                && let Some(after) =
                    rest.strip_prefix('\n').and_then(|rest| rest.strip_prefix(line(part)))
            {
                rest = after;
                parts.remove(&part);
                joined.push((part, Some(first)));
            }
        }
        for (part, whole) in &joined {
            let into = whole.and_then(|whole| self.journeys.get(&before[whole].origin)?.line);
            self.note(before[*part].origin, Event::Joined { at: step.place.clone(), into });
        }
        joined.into_iter().map(|(part, _)| part).collect()
    }
}

/// `stage.json` sets each key that it does not find to null.
fn nulls_after(step: &Step, before: &Item, after: &Item, has_run: bool) -> BTreeSet<String> {
    let mut nulls = before.nulls.clone();
    let read = step.source.as_ref().map_or(before.line.as_ref(), |it| before.extracted.get(it));
    if has_run && step.name() == "stage.json" && read.is_some_and(|text| is_json_object(text)) {
        nulls.extend(step.extracts.iter().map(|(key, _)| key.clone()));
    }
    nulls.retain(|key| !after.extracted.contains_key(key));
    nulls
}

/// In how many `stage.match` blocks the entry was at the end of a copy.
fn take_depth(item: &mut Item) -> usize {
    item.extracted.extract_if(.., |key, _| key.starts_with(WITHIN_KEY)).count()
}

/// A line of the container runtime's, without its time, stream and flag.
fn cri_content(line: &str) -> &str {
    line.splitn(4, ' ').nth(3).unwrap_or_default()
}
