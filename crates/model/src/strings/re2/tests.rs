use super::*;

#[test]
fn what_only_go_accepts_is_accepted_and_translates() {
    for pattern in [
        r"\Qa.b\E+",
        "a{",
        "a{,3}",
        "{foo}",
        "a{01}",
        r"\0",
        r"\12",
        r"\p{^Greek}",
        "[a[b]",
        r"[\w-a]",
        "(?P<1n>x)",
        "(?P<n>x)(?<n>y)",
        "(?)",
        "[]a]",
        "a(?i)*",
        r"\x{D800}",
        r"\pL",
        r"\p{Any}",
        r"\p{Cs}",
        "(a{2}){500}",
        "(a{1000}){0}",
    ] {
        assert!(to_regex(pattern).is_some(), "{pattern}: {:?}", translate(pattern));
    }
}

#[test]
fn what_go_refuses_is_named() {
    for (pattern, cause) in [
        ("a(?!b)", "look-ahead"),
        ("(?<=a)b", "look-behind"),
        (r"(a)\1", "back-references"),
        ("*.log", "no glob"),
        ("a++", "repeats a repetition"),
        ("a{2}{3}", "repeats a repetition"),
        ("a{1001}", "limit of 1000"),
        ("(a{2}|b){501}", "limit of 1000"),
        ("a{3,2}", "backwards"),
        ("[z-a]", "backwards"),
        ("[a--b]", "backwards"),
        (r"[a-\d]", "can't end a range"),
        (r"\u0041", r"\x{"),
        (r"a\Z", r"\z"),
        (r"[\b]", "not an escape"),
        (r"\p{sc=Greek}", "Unicode class"),
        (r"\p{Grek}", "Unicode class"),
        ("[[:foo:]]", "not a class"),
        ("(?x)a", "flags"),
        ("(?i-)", "flags"),
        ("(?P<a.b>x)", "valid name"),
        ("(a", "never closed"),
        ("[]", "never closed"),
        ("a)", "closes no group"),
        ("a\\", "ends the pattern"),
    ] {
        let Fault { message, help, .. } = check(pattern).unwrap_err();
        assert!(format!("{message} {help}").contains(cause), "{pattern}: {message}; {help}");
    }
}

#[test]
fn a_translation_matches_what_go_matches() {
    for (pattern, matching, other) in [
        (r"^\d$", "1", "١"),
        (r"^\w$", "a", "é"),
        (r"\<a\>", "<a>", "a"),
        ("^a{ 2 }$", "a{ 2 }", "aa"),
        ("^[a&&b]$", "&", "c"),
        ("^(?i)a|b$", "B", "c"),
        ("^((?i)a)b$", "Ab", "AB"),
        ("^(?s:.)$", "\n", ""),
        (r"^\S$", "\x0b", " "),
    ] {
        let regex = to_regex(pattern).unwrap();
        assert!(regex.is_match(matching) && !regex.is_match(other), "{pattern}");
    }
}

#[test]
fn groups_are_counted_and_named() {
    assert_eq!(check(r"(a)(?:b)\((?P<c>[(])").unwrap().names, [None, Some("c")]);
}
