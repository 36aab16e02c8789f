use alloy_host_syntax::{ExprKind, MAX_BYTES, MAX_TOKENS, Number, Str, decode, format, parse};

use crate::shape;

fn error_lines(text: &str) -> Vec<usize> {
    parse(text).errors.iter().map(|error| error.diagnostic(text).line.unwrap()).collect()
}

#[test]
fn the_tree_follows_alloys_grammar() {
    for (text, expected) in [
        ("a = 1 + 2 * 3 - 4 || !b && c == d", "a = <<1 + <2 * 3> - 4> || <<!b> && <c == d>>>"),
        ("a = -2 ^ 2 ^ 3", "a = <<-2> ^ 2 ^ 3>"),
        ("a = f(1).b[0]", "a = f(1)->b[0]"),
        ("a =\nb .\nc +\n.5", "a = <b.c + .5>"),
        ("\u{feff}é.b \"l\" { c \"\" { d = 1 } }\r\n", "é.b l {c {d = 1}}"),
        ("a = {b = 1, \"c\\n\" = null,\n}", "a = {b: 1, c\\n: null}"),
        ("a = 1 /* \n */ b = 2", "a = 1; b = 2"),
    ] {
        let file = parse(text);
        assert_eq!((shape::body(&file.body).as_str(), file.errors), (expected, vec![]));
    }
}

#[test]
fn literals_have_alloys_values() {
    let string = Str { raw: r#""\t\101\x42\u00e9\xc3\xa9\"""# };
    assert_eq!(string.value(), "\tABéé\"");
    assert_eq!([0, 1, 2, 99].map(|offset| string.source_offset(offset)), [1, 3, 7, 27]);
    assert_eq!(Str { raw: "`a\\n\r\nb`" }.value(), "a\\n\nb");
    let numbers = ["010", "09", "0", "1.", ".5", "1e-3"].map(|raw| Number { raw }.value());
    assert_eq!(numbers, [8.0, 9.0, 0.0, 1.0, 0.5, 0.001]);
}

#[test]
fn what_people_type_is_named_once() {
    for (text, cause) in [
        ("# why\na = 1", "use `//`"),
        ("a = “text”", "curly quotes"),
        ("a = 'text'", "single quotes"),
        ("a = [\n1,\n2\n]", "a comma is missing"),
        ("a = {\nb = 1 // why\n}", "a comma is missing"),
        ("a = 1,\nb = 2", "not by commas"),
        ("a = 1;\nb = 2", "`;`"),
        ("a = 1\rb = 2\r", "carriage return alone"),
        ("a: 1", "name = value"),
        ("a =\u{a0}1", "no-break space"),
        ("a\u{200b} = 1", "invisible"),
        ("a = 10s", "double quotes"),
        ("a = 127.0.0.1:80", "double quotes"),
        ("a = ${HOME}", "sys.env"),
        ("a = \"\\d\"", "backquotes"),
        ("a = \"\\ud800\"", "names no character"),
        ("a = b ? 1 : 2", "conditional"),
        ("a \"b-c\" { }", "identifier"),
        ("a b { }", "needs double quotes"),
        ("a \"b\"\n{\nc = 1\n}", "same line"),
        ("a = b \"c\" {\n}", "block can't be used as a value"),
        ("a {\nb {\n}", "the `{` of line 1"),
        ("a = 1\n\u{feff}b = 2", "byte order mark"),
        ("// \0", "NUL"),
        ("{{ ansible_managed }}\na = 1", "template"),
    ] {
        let errors = parse(text).errors;
        let said: Vec<_> = errors.iter().map(|e| format!("{}; {}", e.message, e.help)).collect();
        assert!(said.len() == 1 && said[0].contains(cause), "{text}: {said:?}");
    }
}

#[test]
fn a_fix_makes_the_file_parse() {
    for (text, fixed) in [
        ("# why", "// why"),
        ("a = “it's”", "a = \"it's\""),
        ("a = 'say \"b\"'", "a = \"say \\\"b\\\"\""),
        ("a = [\n1 // why\n]", "a = [\n1, // why\n]"),
        ("a = 1,\n", "a = 1\n"),
    ] {
        let edit = parse(text).errors[0].fix.clone().unwrap();
        let mut text = text.to_owned();
        text.replace_range(edit.span.range(), &edit.text);
        assert_eq!((text.as_str(), error_lines(&text)), (fixed, vec![]));
    }
}

#[test]
fn one_run_reports_each_error_and_keeps_the_rest() {
    let text = "a {\nb = [1\nc = 2\n}\nd {\ne =\n}\nf { g = 1 }\n}\nh = @\n";
    assert_eq!(error_lines(text), [2, 7, 9, 10]);
    let file = parse(text);
    assert_eq!(shape::body(&file.body), "a {b = [1]; c = 2}; d {e = ?}; f {g = 1}; h = ?");
    let damaged: Vec<_> = file.body.iter().filter_map(|s| Some(s.as_block()?.damaged)).collect();
    assert_eq!(damaged, [true, true, false]);
}

#[test]
fn no_error_quotes_what_may_be_a_secret() {
    for text in
        ["password \"hunter-2\"", "password = my hunter", "password = 'hunter'", "a = 2hunter"]
    {
        let errors = parse(text).errors;
        assert!(
            !errors.is_empty()
                && errors.iter().all(|e| !(e.message.clone() + &e.help).contains("hunter"))
        );
    }
}

#[test]
fn another_encoding_is_named() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    for (bytes, cause) in [
        (utf16("\u{feff}a = 1"), "UTF-16LE"),
        (utf16("a = 1"), "UTF-16LE"),
        (b"\0\0\xfe\xff\0\0\0a".to_vec(), "UTF-32BE"),
        (b"a = 1\n// caf\xe9".to_vec(), "0xE9 is not UTF-8"),
        (vec![b' '; MAX_BYTES + 1], "64 MB"),
    ] {
        assert!(decode(&bytes).unwrap_err().message.contains(cause), "{cause}");
    }
}

#[test]
fn nesting_is_refused_just_past_256_levels() {
    for (start, open, middle, close) in [
        ("", "b {\n", "", "}\n"),
        ("a = ", "[", "1", "]"),
        ("a = ", "(1 + ", "1", ")"),
        ("a = ", "{b = ", "1", "}"),
        ("a = ", "f(", "1", ")"),
        ("a = ", "!", "b", ""),
        ("a = ", "", "b", "[0]"),
    ] {
        let nest = |depth| [start, &open.repeat(depth), middle, &close.repeat(depth)].concat();
        assert!(format(&nest(256)).is_ok(), "{open}{close}");
        for depth in [257, 100_000] {
            let errors = format(&nest(depth)).unwrap_err();
            assert!(
                errors.len() == 1 && errors[0].message.contains("256"),
                "{open}{close}: {errors:?}"
            );
        }
    }
}

#[test]
fn chains_within_chains_count_towards_the_limit() {
    let text = format!("a = {}b{}", "(".repeat(20), format!("{})", "[0]".repeat(20)).repeat(20));
    assert!(parse(&text).errors[0].message.contains("256"));
}

#[test]
fn a_long_chain_of_operators_is_not_a_deep_one() {
    for link in [" + b", " ^ b", " * b + c || d", ".b"] {
        let text = format!("a = b{}\n", link.repeat(50_000));
        assert!(format(&text).unwrap() == text, "{link}");
    }
    let file = parse("a = 1 + 2 + 3");
    let kind = &file.body[0].as_attribute().unwrap().value.kind;
    assert!(matches!(kind, ExprKind::Binary { rest, .. } if rest.len() == 2));
}

#[test]
fn junk_gives_no_more_than_a_hundred_errors() {
    assert_eq!(parse(&"@\n".repeat(10_000)).errors.len(), 100);
}

#[test]
fn an_unclosed_block_does_not_swallow_the_components_after_it() {
    let file = parse("a \"x\" {\n\tb {\n\t\tc = 1\n}\n\nd \"y\" {\n\te \"z\" { }\n}\n");
    assert_eq!(shape::body(&file.body), "a x {b {c = 1}}; d y {e z {}}");
    assert_eq!(file.errors.len(), 1);
}

#[test]
fn a_missing_value_does_not_swallow_the_next_attribute() {
    let text = "a =\nb /* c */ = 1";
    let file = parse(text);
    assert_eq!((shape::body(&file.body).as_str(), file.comments.len()), ("a = ?; b = 1", 1));
    assert_eq!(error_lines(text), [2]);
}

#[test]
fn too_many_tokens_are_refused_at_a_stated_limit() {
    for (start, piece) in [("a = [", "1,"), ("a = b", ".c"), ("", "//\n")] {
        let text = start.to_owned() + &piece.repeat(MAX_TOKENS as usize + 1);
        let errors = parse(&text).errors;
        assert!(errors.len() == 1 && errors[0].message.contains("3 million tokens"), "{errors:?}");
    }
}

#[test]
fn lone_carriage_returns_are_named_unless_they_do_no_harm() {
    for text in ["a = 1\rb = 2\r", "// c\ra { }\r", "a { } // c\rb { }\r\n"] {
        assert!(parse(text).errors[0].message.contains("carriage return"), "{text:?}");
    }
    for text in ["a {\rb = 1\r}\r", "a { } // c\r", "/* b\rc */ a { }"] {
        assert_eq!(parse(text).errors, [], "{text:?}");
    }
}
