//! The lines of a spec that a help offers.

/// The line that adds `more` to the list which `key` has now.
pub fn with_more<T: ToString>(
    key: &str,
    now: &[T],
    more: impl IntoIterator<Item = String>,
) -> String {
    let mut items: Vec<_> = now.iter().map(T::to_string).collect();
    for item in more {
        if !items.contains(&item) {
            items.push(item);
        }
    }
    let quoted: Vec<_> = items.iter().map(|item| format!("{item:?}")).collect();
    format!("{key} = [{}]", quoted.join(", "))
}
