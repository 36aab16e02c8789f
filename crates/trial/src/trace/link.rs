//! Works out which item after a step stems from which item before it.

use std::collections::{HashMap, VecDeque};

use crate::item::{Item, ItemKind};

/// Ways to recognise an item, from the surest to the least sure.
const KEYS: [fn(&Item) -> Option<String>; 6] = [
    |item| item.input.map(|number| format!("{number} {:?} {:?}", item.line, item.labels)),
    |item| item.input.map(|number| number.to_string()),
    |item| Some(format!("{:?} {:?}", item.timestamp, item.fields())),
    |item| match item.signal {
        ItemKind::Traces => {
            Some(format!("{:?}", (item.details.get("trace_id"), item.details.get("span_id")?)))
        }
        ItemKind::Logs => Some(format!("{:?}", (item.timestamp, &item.line))),
        ItemKind::Metrics | ItemKind::Targets => Some(format!("{:?}", (&item.name, &item.labels))),
    },
    |item| item.name.clone().or_else(|| Some(item.timestamp?.to_string())),
    |item| item.line.clone(),
];

/// For each item of `after`, its index in `before`.
pub fn link(before: &[&Item], after: &[Item]) -> Vec<Option<usize>> {
    let in_order = |(before, after): (&&Item, &Item)| {
        before.signal == ItemKind::Targets || before.input.is_some() && before.input == after.input
    };
    if before.len() == after.len() && before.iter().zip(after).all(in_order) {
        return (0..after.len()).map(Some).collect();
    }
    if let Some(links) = by_number(before, after) {
        return links;
    }
    let (mut links, mut is_taken) = (vec![None; after.len()], vec![false; before.len()]);
    let may_be = |parent: usize, item: &Item| {
        let parent = before[parent];
        parent.signal == item.signal && parent.input.zip(item.input).is_none_or(|(a, b)| a == b)
    };
    for key in KEYS {
        if links.iter().all(Option::is_some) {
            break;
        }
        let mut free: HashMap<_, VecDeque<_>> = HashMap::new();
        for (index, item) in before.iter().enumerate().filter(|(index, _)| !is_taken[*index]) {
            key(item).into_iter().for_each(|key| free.entry(key).or_default().push_back(index));
        }
        for (link, item) in links.iter_mut().zip(after).filter(|(link, _)| link.is_none()) {
            let queue = key(item).and_then(|key| free.get_mut(&key));
            *link = queue.and_then(|queue| queue.pop_front_if(|parent| may_be(*parent, item)));
            link.iter().for_each(|parent| is_taken[*parent] = true);
        }
    }
    // One entry can be split into several.
    let numbered: HashMap<_, _> =
        (0..).zip(before).filter_map(|(index, item)| Some((item.input?, index))).collect();
    for (link, item) in links.iter_mut().zip(after).filter(|(link, _)| link.is_none()) {
        *link = item.input.and_then(|number| numbered.get(&number).copied());
    }
    // Components keep the order, so if as many are left on each side, they are the same.
    let left: Vec<_> = (0..before.len()).filter(|index| !is_taken[*index]).collect();
    if left.len() == links.iter().filter(|link| link.is_none()).count() {
        for ((link, item), parent) in
            links.iter_mut().zip(after).filter(|(link, _)| link.is_none()).zip(left)
        {
            *link = may_be(parent, item).then_some(parent);
        }
    }
    links
}

/// The usual case: each item has a number, and no two before the step have the same.
fn by_number(before: &[&Item], after: &[Item]) -> Option<Vec<Option<usize>>> {
    let mut numbered = HashMap::with_capacity(before.len());
    for (index, item) in before.iter().enumerate() {
        if numbered.insert(item.input?, index).is_some() {
            return None;
        }
    }
    after.iter().map(|item| Some(numbered.get(&item.input?).copied())).collect()
}

/// The same for series that were made of OTLP data points. One point can give many, under longer names.
pub fn link_series(points: &[&Item], series: &[Item]) -> Vec<Option<usize>> {
    let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
    for (index, point) in points.iter().enumerate() {
        by_name
            .entry(underscored(point.name.as_deref().unwrap_or_default()))
            .or_default()
            .push(index);
    }
    let parent = |series: &Item| {
        let name = series.name.as_deref()?;
        let ends = std::iter::once(name.len()).chain(name.rmatch_indices('_').map(|(end, _)| end));
        let fits = |index: &&usize| {
            let point = points[**index];
            let has = |(key, value): (&String, &String)| {
                value.is_empty() || series.labels.get(&underscored(key)) == Some(value)
            };
            let is_of = |key, label| {
                let pair = point.resource.get(key).zip(series.labels.get(label));
                pair.is_none_or(|(own, given): (&String, &String)| given.ends_with(own))
            };
            point.labels.iter().all(has)
                && is_of("service.name", "job")
                && is_of("service.instance.id", "instance")
        };
        let mut named = ends.filter_map(|end| by_name.get(&name[..end]));
        named.find_map(|all| {
            let closeness = |index: &&usize| {
                (points[**index].labels.len(), points[**index].value == series.value)
            };
            all.iter().filter(fits).max_by_key(closeness).copied()
        })
    };
    series.iter().map(parent).collect()
}

fn underscored(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != ':', "_")
}
