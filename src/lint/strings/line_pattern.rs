//! The patterns of `stage.pattern`: text, with captures such as `<status>` and `<_>` in it.

use rustc_hash::FxHashSet;

use super::Fault;
use super::fault::shown;

pub fn check(pattern: &str) -> Result<(), Fault> {
    let (mut names, mut last_end) = (FxHashSet::default(), None);
    for (start, _) in pattern.match_indices('<') {
        let rest = &pattern[start + 1..];
        let after = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let name = &rest[..rest.len() - after.len()];
        if !after.starts_with('>') || !name.starts_with(|first: char| !first.is_ascii_digit()) {
            continue;
        }
        let at = start..start + name.len() + 2;
        if last_end.replace(at.end) == Some(start) {
            return Err(Fault::new(
                at,
                "two captures touch",
                "put the text that parts them between",
            ));
        }
        if name != "_" && !names.insert(name) {
            let message = format!("{} is captured twice", shown(name));
            return Err(Fault::new(at, message, "rename one, or skip it with `<_>`"));
        }
    }
    if names.is_empty() {
        let help = "name a part of the line, as in `<ip> - <_>`; this is no regular expression";
        return Err(Fault::new(0..pattern.len(), "it captures nothing", help));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn captures_must_be_there_apart_and_distinct() {
        assert_eq!(check("<ip> <_> <_> <1> a<b <<size>>"), Ok(()));
        for (pattern, cause) in [("<_> x", "nothing"), ("<a><_>", "touch"), ("<a> <a>", "twice")] {
            assert!(check(pattern).unwrap_err().message.contains(cause), "{pattern}");
        }
    }
}
