//! Strongly connected components, without recursion: a chain may be as long as a file.

/// Calls `found` with each group of nodes that all reach each other, and with each lone node.
/// A group comes after all that it has edges to.
pub fn groups<E: Iterator<Item = usize>>(
    count: usize,
    edges: impl Fn(usize) -> E,
    mut found: impl FnMut(&[usize]),
) {
    const UNSEEN: usize = usize::MAX - 1;
    const DONE: usize = usize::MAX;
    // For a node on `open`: the lowest position there that it is known to reach.
    let mut lowest = vec![UNSEEN; count];
    let (mut open, mut path) = (Vec::new(), Vec::new());
    for start in 0..count {
        let mut entering = Some(start).filter(|start| lowest[*start] == UNSEEN);
        loop {
            if let Some(node) = entering.take() {
                lowest[node] = open.len();
                path.push((node, open.len(), edges(node)));
                open.push(node);
            }
            let Some((node, position, remaining)) = path.last_mut() else { break };
            let (node, position) = (*node, *position);
            match remaining.next() {
                Some(next) if lowest[next] == UNSEEN => entering = Some(next),
                Some(next) => lowest[node] = lowest[node].min(lowest[next]),
                None => {
                    path.pop();
                    if lowest[node] == position {
                        found(&open[position..]);
                        open.drain(position..).for_each(|member| lowest[member] = DONE);
                    } else if let Some((caller, ..)) = path.last() {
                        lowest[*caller] = lowest[*caller].min(lowest[node]);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn groups_come_after_what_they_reach() {
        let edges: [&[usize]; 5] = [&[1], &[2], &[1, 3], &[], &[0, 4]];
        let mut found = Vec::new();
        super::groups(5, |node| edges[node].iter().copied(), |group| found.push(group.to_vec()));
        assert_eq!(found, [vec![3], vec![1, 2], vec![0], vec![4]]);
    }
}
