//! Small helpers for messages.

/// The candidate that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Edit distance is quadratic, and no real name is this long.
    if name.len() > 128 {
        return None;
    }
    let lowered = name.to_lowercase();
    candidates
        .into_iter()
        .map(|known| (strsim::damerau_levenshtein(&lowered, &known.to_lowercase()), known))
        .filter(|(distance, known)| *distance <= (name.len().max(known.len()) / 3).max(1))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, known)| known)
}

/// "1 change", "2 changes".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A unified diff. `None` is a file that does not exist.
pub fn diff(name: &str, before: Option<&str>, after: Option<&str>) -> String {
    let header = |side: Option<&str>| if side.is_some() { name } else { "/dev/null" };
    similar::TextDiff::configure()
        .timeout(std::time::Duration::from_secs(1))
        .diff_lines(before.unwrap_or_default(), after.unwrap_or_default())
        .unified_diff()
        .header(header(before), header(after))
        .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_close_name_is_suggested() {
        assert_eq!(nearest("regoin", ["user", "region"]), Some("region"));
        assert_eq!(nearest("colour", ["user", "region"]), None);
    }
}
