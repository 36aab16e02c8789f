use alloy_host_syntax::format;

fn check(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(format(text).unwrap(), *expected, "{text:?}");
        assert_eq!(format(expected).unwrap(), *expected, "{text:?}, again");
    }
}

#[test]
fn the_layout_is_alloys() {
    check(&[
        ("", "\n"),
        ("\u{feff}a=1\r\n\r\n\r\n// c \r\nb{}", "a = 1\n\n// c \nb { }\n"),
        (
            "a=1 // c\néé=\"xx\" // d\nb \"\" {c=1}",
            "a  = 1    // c\néé = \"xx\" // d\nb {\n\tc = 1\n}\n",
        ),
        ("a=[\n1,2,\n\n// c\n3]", "a = [\n\t1, 2,\n\n\t// c\n\t3]\n"),
        (
            "a={`b`=[\n1,\n],c=f(\n2,\n)}",
            "a = {\"b\" = [\n\t\t1,\n\t],\n\tc = f(\n\t\t2,\n\t),\n}\n",
        ),
        ("a = 1 .b - -1", "a = 1 .b - -1\n"),
    ]);
}

#[test]
fn strings_and_keys_keep_their_meaning() {
    check(&[
        ("a = \"b\tc\"", "a = \"b\tc\"\n"),
        ("a = `b  \n\t \n\tc\td\u{c}`", "a = `b  \n\t \n\tc\td\u{c}`\n"),
        ("a = {\"b\\\\.c\" = 1}", "a = {\"b\\\\.c\" = 1}\n"),
        ("a = {`b\"` = 1}", "a = {`b\"` = 1}\n"),
    ]);
}

#[test]
fn what_alloy_would_break_stays_whole() {
    check(&[
        ("a = f(\n)", "a = f()\n"),
        ("a = f(1,// c\n)", "a = f(1,\n)\n\n// c\n"),
        ("a = [f(1, // c\n)]", "a = [f(1, // c\n)]\n"),
        ("a = b. // c\nd + 1", "a = b. // c\nd + 1\n"),
    ]);
}

#[test]
fn one_run_gives_what_alloy_needs_two_for() {
    check(&[
        ("a = [\n]\nbbb = 2", "a   = []\nbbb = 2\n"),
        ("a = 1 +\n2\nbbb = 2", "a   = 1 + 2\nbbb = 2\n"),
        ("a = f().\nb\nbbb = 2", "a   = f().b\nbbb = 2\n"),
    ]);
}

#[test]
fn padding_can_not_blow_a_file_up() {
    let text = format!("{} = 1\n{}", "a".repeat(20_000), "b = 1\n".repeat(4_000));
    assert!(format(&text).unwrap_err()[0].message.contains("larger than the limit"));
}
