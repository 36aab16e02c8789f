//! The mistakes that people make in JMESPath, in the community's dialect that Alloy uses.

pub const HELP: &str = r#"a name with other signs than letters, digits and `_` needs its own quotes, as in `agent = "\"user-agent\""`"#;

/// Only an expression that is a plain path is judged: names and dots, with no quotes, brackets,
/// variables or operators between blanks.
pub fn may_compile(text: &str) -> bool {
    let text = text.trim();
    if text.contains(|sign| "\"'`[]{}()|&<>=!*$+,−×÷".contains(sign)) || text.contains(" - ") {
        return true;
    }
    let is_name = |name: &str| {
        let name = name.trim();
        name == "@"
            || name.starts_with(|first: char| !first.is_ascii_digit())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let names = text.trim_start_matches('-').split("//");
    names.flat_map(|part| part.split(['.', '-', '/', '%'])).all(is_name)
}

/// `user-agent` compiles, as a subtraction, and `k8s.io/name` as a division.
pub fn is_a_name_read_as_a_sum(text: &str) -> bool {
    let is_bare = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-/".contains(&byte);
    text.contains(['-', '/']) && text.bytes().all(is_bare) && may_compile(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each verdict is that of jmespath-community/go-jmespath v1.1.1.
    #[test]
    fn only_what_the_library_refuses_is_refused() {
        let taken = [
            "thumbs-up",
            "$.a",
            "a[0]",
            "a/b",
            "a.b-c",
            "a||b",
            "\"a-b\"",
            "a + b",
            "let $x = a in $x",
            "a[-1]",
            "log.level",
            "-a",
        ];
        let refused = [
            "@timestamp",
            "a b",
            ".a",
            "a.",
            "a.0",
            "a:b",
            "2xx",
            "a-1",
            "#x",
            "é",
            "a%",
            "a-",
            "a..b",
            "a?b:c",
        ];
        taken.into_iter().for_each(|text| assert!(may_compile(text), "{text}"));
        refused.into_iter().for_each(|text| assert!(!may_compile(text), "{text}"));
    }
}
