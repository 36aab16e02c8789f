use super::*;

#[test]
fn what_go_parses_is_accepted() {
    for template in [
        "plain }} text",
        "{{ .Value | ToUpper | trunc -3 }}{{.}}{{ $.a.b }}",
        r#"{{- if eq .Value "}}" -}} a {{ else if not (.b) }} b {{ else }} c {{ end }}"#,
        "{{ range $i, $x := .l }}{{ if $i }}{{ break }}{{ end }}{{ $x }}{{ else }}-{{ end }}",
        r#"{{ $a := 'x' }}{{ $a = 1.5e3 }}{{ (split "," $a)._0 }}{{/* why */}}"#,
        r#"{{ define "t" }}{{ . }}{{ end }}{{ template "t" . }}{{ block `b` nil }}{{ end }}"#,
        r#"{{ regexReplaceAll "(\\d+)" .Value "(" }}"#,
    ] {
        assert_eq!(check(template, STAGE), Ok(()), "{template}");
    }
}

#[test]
fn what_go_refuses_is_named() {
    for (template, cause) in [
        ("{{ .Value }", "never closed"),
        ("{{ }}", "write a value"),
        ("{{ Value }}", "no function `Value`"),
        ("{{ toLower .a }}", "did you mean `ToLower`"),
        ("{{ .user-agent }}", "index ."),
        ("{{ if .a }}b", "never ended"),
        ("{{ end }}", "ends nothing"),
        ("{{ if .a }}{{ else }}{{ else }}{{ end }}", "belongs to nothing"),
        (r#"{{ if .a == "b" }}{{ end }}"#, "eq .Value"),
        (r#"{{ .a | "b" }}"#, "default"),
        ("{{ eq .a 'bc' }}", "one character"),
        ("{{ with $x := 1 }}{{ end }}{{ $x }}", "not declared"),
        ("{{ (len .a }}", "`(` is never closed"),
        ("{{ .a + 1 }}", "no operators"),
        ("{{ break }}", "outside"),
        ("{{/* a */ }}", "comment"),
        (r#"{{ regexReplaceAll "\d" .a "" }}"#, "not an escape"),
        (r#"{{ regexMatch "(?!a)" .a }}"#, "look-ahead"),
        (&format!("{{{{ {} }}}}", "(".repeat(10_000)), "deeper"),
    ] {
        let Fault { message, help, .. } = check(template, STAGE).unwrap_err();
        assert!(format!("{message} {help}").contains(cause), "{template}: {message}; {help}");
    }
}

#[test]
fn only_stages_have_sprig() {
    assert!(check("{{ upper . }}", BUILT_IN).is_err());
    assert!(BUILT_IN.is_sorted() && STAGE.is_sorted());
}
