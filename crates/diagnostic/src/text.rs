//! Small helpers for messages.

/// The candidate that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Edit distance is quadratic, and no real name is this long.
    if name.len() > 128 {
        return None;
    }
    let lowered = name.to_lowercase();
    let mut best = None;
    for known in candidates {
        // A later candidate must be nearer than the best so far, so the first of equals wins.
        let limit = match best {
            Some((0, _)) => break,
            Some((distance, _)) => most_edits(name, known).min(distance - 1),
            None => most_edits(name, known),
        };
        if fewest_edits(name, known) > limit {
            continue;
        }
        let distance = strsim::damerau_levenshtein(&lowered, &known.to_lowercase());
        if distance <= limit {
            best = Some((distance, known));
        }
    }
    best.map(|(_, known)| known)
}

/// A quick lower bound of the edit distance: each letter that one name has more of needs an edit.
fn fewest_edits(one: &str, other: &str) -> usize {
    if !one.is_ascii() || !other.is_ascii() {
        return 0;
    }
    let mut spare = [0_usize; 128];
    one.bytes().for_each(|letter| spare[usize::from(letter.to_ascii_lowercase())] += 1);
    let mut shared = 0;
    for letter in other.bytes() {
        let count = &mut spare[usize::from(letter.to_ascii_lowercase())];
        shared += usize::from(*count > 0);
        *count = count.saturating_sub(1);
    }
    one.len().max(other.len()) - shared
}

/// At most a third of the name, and half of what follows the dotted words that both start with.
fn most_edits(one: &str, other: &str) -> usize {
    let words = one.split_inclusive('.').zip(other.split_inclusive('.'));
    let shared: usize = words.take_while(|(a, b)| a == b).map(|(word, _)| word.len()).sum();
    let length = one.len().max(other.len());
    (length / 3).min((length - shared) / 2).clamp(1, 5)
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

/// Whether a value starts or ends with a curly quote, which a word processor put for a straight
/// one. In YAML and in env files it would become part of the value. `’` may end a word.
pub fn has_curly_quotes(value: &str) -> bool {
    let value = value.trim();
    value.starts_with(['“', '”', '„', '‘', '’', '‚', '«']) || is_unopened(value)
}

fn is_unopened(value: &str) -> bool {
    value.strip_suffix(['“', '”']).is_some_and(|rest| !rest.contains(['“', '”', '„']))
}

/// A no-break space, or another that looks like a plain one or like nothing. Web pages and chats
/// put them into what is copied.
pub fn is_odd_space(character: char) -> bool {
    (character.is_whitespace() && !character.is_ascii()) || character == '\u{200b}'
}

/// The first line end, if all of them are a carriage return alone. To most parsers that is no
/// line end, so a leading comment swallows the whole file.
pub fn lone_return(text: &str) -> Option<usize> {
    let body = text.strip_suffix('\n').unwrap_or(text);
    if body.contains('\n') {
        return None;
    }
    body.trim_end_matches('\r').find('\r')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn curly_quotes_around_a_value_are_told_from_those_in_prose() {
        for value in ["“eu”", " ‘eu’", "„eu“", "“eu", "eu”"] {
            assert!(has_curly_quotes(value), "{value}");
        }
        for value in ["eu", "the teams’", "the “eu” one", "called “eu”"] {
            assert!(!has_curly_quotes(value), "{value}");
        }
    }

    #[test]
    fn only_a_file_without_line_feeds_has_lone_returns() {
        let found = ["a\rb\r", "a\rb\r\n", "a\r\n", "a\r", "a\rb\nc\n"].map(lone_return);
        assert_eq!(found, [Some(1), Some(1), None, None, None]);
    }

    #[test]
    fn only_a_close_name_is_suggested() {
        assert_eq!(nearest("regoin", ["user", "region"]), Some("region"));
        assert_eq!(nearest("colour", ["user", "region"]), None);
        let exporters = ["prometheus.exporter.unix", "prometheus.exporter.redis"];
        assert_eq!(nearest("prometheus.exporter.nginx", exporters), None);
        assert_eq!(nearest("prometheus.exporter.reddis", exporters), Some(exporters[1]));
        assert_eq!(nearest("promethues.exporter.unix", exporters), Some(exporters[0]));
    }
}
