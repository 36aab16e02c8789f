use super::ProblemKind::*;
use super::*;

#[track_caller]
fn check(text: impl AsRef<[u8]>, entries: &[(&str, &str)], problems: &[(usize, ProblemKind)]) {
    let file = EnvFile::parse(text.as_ref());
    let read: Vec<_> = file.entries.iter().map(|e| (e.key.as_str(), e.value.expose())).collect();
    let found: Vec<_> = file.problems.iter().map(|problem| (problem.line, problem.kind)).collect();
    assert_eq!((read.as_slice(), found.as_slice()), (entries, problems));
}

#[test]
fn what_systemd_reads_as_meant_has_no_problem() {
    check(
        "# c\r\n; d\r\n\r\n A = b c \t\r\nB=\r\nC=x#y",
        &[("A", "b c"), ("B", ""), ("C", "x#y")],
        &[],
    );
    check(r#"A='a\"$X ' "b\"\$\x" c"d""#, &[("A", r#"a\"$X b"$\xc"d""#)], &[]);
    check("A=a\\\n  b\nB=\"c\\\nd\ne\"\n", &[("A", "a  b"), ("B", "cd\ne")], &[]);
    check("A=a\\  \nB=#b\nC='${c}'", &[("A", "a "), ("B", "#b"), ("C", "${c}")], &[]);
    check("\u{feff}# c\nA=1\nA=1", &[("A", "1"), ("A", "1")], &[]);
    check("# c \\\r\nA=1\r\n# d \\\\\nB=2\n# e \\\n\n", &[("A", "1"), ("B", "2")], &[]);
}

#[test]
fn a_lost_line_is_named() {
    check("\u{feff}A=1\nB=2", &[("B", "2")], &[(1, ByteOrderMark)]);
    check("A=1\r\nexport B=2", &[("A", "1")], &[(2, Export)]);
    check("1A=1\rA-B=2\r=a=b", &[], &[(1, InvalidKey), (2, InvalidKey), (3, InvalidKey)]);
    check("A: 1\n=", &[], &[(1, NoEquals), (2, NoEquals)]);
    check(b"A=\xe9\nB=\xef\xbf\xbf", &[], &[(1, InvalidUtf8), (2, InvalidUtf8)]);
    check(b"\xff\xfeA\0=\0", &[], &[(1, Utf16)]);
    check("A=1\nB=\0", &[], &[(2, Nul)]);
    check("# c \\\nA=1", &[("A", "1")], &[(1, CommentBackslash)]);
}

#[test]
fn a_garbled_value_is_read_as_systemd_does_and_named() {
    check("A=v # c", &[("A", "v # c")], &[(1, TrailingComment)]);
    check("A=\"v\" # c", &[("A", "v# c")], &[(1, TrailingComment)]);
    check("A= # c", &[("A", "# c")], &[(1, TrailingComment)]);
    check("A='v\nb", &[("A", "v\nb")], &[(1, UnclosedQuote)]);
    check("A=\"v\nB=\"w\"", &[("A", "v\nB=w\"")], &[(1, UnclosedQuote)]);
    check("A=v\\\nB=w", &[("A", "vB=w")], &[(1, JoinedLines)]);
    check("A=v\\w\nB=x\\\r\n", &[("A", "vw"), ("B", "x")], &[(1, Backslash), (2, Backslash)]);
    check("A=${B}/c\nD=\"$E\"", &[("A", "${B}/c"), ("D", "$E")], &[(1, Expansion), (2, Expansion)]);
    check(
        "A=“v”\nB=v\u{a0}",
        &[("A", "“v”"), ("B", "v\u{a0}")],
        &[(1, CurlyQuotes), (2, Invisible)],
    );
    check("A=1\nA=2", &[("A", "1"), ("A", "2")], &[(2, Repeated { earlier: 1 })]);
}

#[test]
fn a_token_on_a_line_of_its_own_is_not_shown() {
    let token = "glc_eyJvIjoiMTIzNDU2IiwibiI6InN0YWNrIn0";
    let file = EnvFile::parse(format!("TOKEN=\n{token}==\n").as_bytes());

    assert_eq!(file.problems, [Problem { line: 2, kind: BareValue }]);
    assert!(!format!("{:?}", file.problems[0].diagnostic("code")).contains(token));
}

#[test]
fn the_last_assignment_holds_and_knows_its_place() {
    let file = EnvFile::parse(b"A=1\r\n  A='2\n3' \r\nB=4");
    let entry = file.get("A").unwrap();

    assert_eq!((entry.value.expose(), entry.line, entry.bytes.clone()), ("2\n3", 2, 7..15));
    assert_eq!(file.get("B").unwrap().line, 4);
}
