//! A value arrives as it was typed, or is refused with its cause.

use crate::{render, render_with};

const FLEET: &str = "fleet_url = 'https://fleet.test'\nfleet_username = 1";

/// The config's words, for a spec on top of one that shows `fleet_attributes`.
pub fn words(spec: &str, sets: &[&str]) -> String {
    let directory = tempfile::tempdir().unwrap();
    let fleet = directory.path().join("fleet.toml");
    std::fs::write(&fleet, FLEET).unwrap();
    let mut args = vec!["-f", "fixtures/specs/node.toml", "-f", fleet.to_str().unwrap(), "-f", "-"];
    args.extend(sets.iter().flat_map(|set| ["--set", set]));
    render_with(spec, &args).config().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn what_has_no_quotes_keeps_its_spelling_in_each_format() {
    let json = ["1.10", "1.5", "1e3", "1E+3", "-0", "31", "123456789012345678901234567890", "true"];
    let toml = ["0x1F", "0o17", "+4912345", "1_000", "inf", "2027-01-01 08:00:00.50z"];
    let yaml = ["007", "True", "NO", ".5", ".NaN", "12:30", "1."];
    for (values, start, pair, end) in [
        (json.to_vec(), "{\"environment\": {", "\"K\": V", "}}"),
        ([&json[..], &toml].concat(), "environment = {", "K = V", "}"),
        ([&json[..], &toml, &yaml].concat(), "environment:\n  {", "K: V", "}"),
    ] {
        let pair = |(n, value)| pair.replace('K', &format!("A{n}")).replace('V', value);
        let pairs: Vec<_> = values.iter().copied().enumerate().map(pair).collect();
        let output = crate::alloy_host(&["render", "unit", "-f", "fixtures/specs/node.toml"])
            .args(["-f", "-"])
            .write_stdin(format!("{start}{}{end}", pairs.join(", ")))
            .output()
            .unwrap();
        let unit = String::from_utf8(output.stdout).unwrap().replace('"', "");
        for (n, value) in values.iter().enumerate() {
            assert!(unit.contains(&format!("A{n}={value}\n")), "{start} {value}: {unit}");
        }
    }
}

#[test]
fn labels_ids_and_the_names_of_fields_keep_their_spelling() {
    let yaml = "region: 1.10\nprom_username: 0x1F\nfleet_attributes: {1.20: 1.5, a: !!str ~, b: }";
    let config = words(&format!("buffer: memory\n{yaml}"), &[]);
    for wanted in [r#"= "1.10""#, r#"= "0x1F""#, r#""1.20" = "1.5""#, r#""a" = "~""#, r#""b" = """#]
    {
        assert!(config.contains(wanted), "{wanted}");
    }
}

#[test]
fn a_key_that_takes_a_number_reads_tomls_spellings() {
    let spelled =
        "queue_size = 4_000\ntrace_sampling_ratio = 0.50\nprofile.logs.lines_per_second = 1_000";
    let plain =
        "queue_size: 4000\ntrace_sampling_ratio: .5\nprofile: {logs: {lines_per_second: 1000}}";
    assert_eq!(render(spelled).config(), render(plain).config());
}

#[test]
fn what_yaml_would_drop_from_a_value_is_refused_unquoted() {
    for (value, cause) in [
        ("!hunter2", "for a tag"),
        ("!hunter2 x", "for a tag"),
        ("&hunter2", "for no value"),
        ("NULL", "for no value"),
        ("~", "for no value"),
    ] {
        let rendered = render(format!("secret_env:\n  PASSWORD: {value}\n"));
        let message = rendered.first("message");
        assert!(message.contains("`secret_env.PASSWORD`") && message.contains(cause), "{message}");
        assert!(rendered.exit == 1 && !rendered.json.to_string().contains("hunter2"));
    }
}

#[test]
fn brackets_in_a_text_are_no_nesting() {
    let pattern = r"\[".repeat(70);
    for spec in [
        format!("logs_drop_unit_regex = '{pattern}'"),
        format!("logs_drop_unit_regex: {pattern}"),
        serde_json::json!({"logs_drop_unit_regex": pattern}).to_string(),
    ] {
        assert!(render(spec).config().contains(&r"\\[".repeat(70)));
    }
}

#[test]
fn a_file_that_is_refused_has_its_cause_and_its_line() {
    let indented: String = (0..200).map(|n| format!("{:n$}a:\n", "")).collect();
    let aliases = |item: &str| {
        let level =
            |n: usize| format!("a{n}: &a{n} [{}]\n", item.replace('N', &(n - 1).to_string()));
        format!("a0: &a0 {}\n{}", "x".repeat(100_000), (1..70).map(level).collect::<String>())
    };
    let brackets = format!("{}{}", "[".repeat(70), "]".repeat(70));
    for (spec, cause, line) in [
        ("region:\u{a0}eu".to_owned(), "no-break", 1),
        ("team: a\nregion:\u{a0}eu\nuser: b".into(), "no-break", 2),
        ("decdn_region:\u{a0}eu\nuser: b".into(), "no-break", 1),
        ("ansible_user: a\n\u{a0}grafana_alloy_region: b".into(), "no-break", 2),
        ("environment:\n\u{a0}\u{a0}A: b".into(), "no-break", 2),
        ("environment:\n  A: b\u{a0}\n".into(), "no-break", 2),
        ("environment:\n  A: b\u{a0}# note\n".into(), "no-break", 2),
        ("extra_groups:\n  -\u{202f}adm".into(), "U+202F", 2),
        ("team = 'a'\nregion = 'eu\u{a0}'".into(), "no-break", 2),
        (indented, "over 64 deep", 65),
        (aliases("*aN"), "over 64 deep", 65),
        (aliases("*aN, *aN"), "aliases written out", 10),
        ("a: &a [*a]".into(), "its own anchor", 1),
        ("a: b\n---\nc: d".into(), "second document", 3),
        (format!("a = {brackets}"), "over 64 deep", 1),
        (format!("{{\"a\": {brackets}}}"), "over 64 deep", 1),
        ("{\"environment\": {\"A\": 1,\n\"A\": 2}}".into(), "repeats a key", 2),
    ] {
        let rendered = render(spec);
        let found = &rendered.json["diagnostics"][0];
        assert!(rendered.exit != 0 && found.to_string().contains(cause), "{cause}: {found}");
        assert_eq!(found["line"], line, "{found}");
    }
}

#[test]
fn yaml_as_inventories_have_it_is_read() {
    let spec = "---\nansible_user: a\nnote: bon\u{a0}jour\nbase: &base {a: x, b: y}\n\
                users: [\n  a,\n]\nnested:\n  list: [\n    a,\n  ]\n  text: \"a\n  b\"\n\
                flat: [a,\nb]\ntab:\tx\ngrafana_alloy_fleet_attributes:\n  <<: *base\n  b: z\n  c: 'it''s\nso'\n...\n";
    let config = words(spec, &[]);
    assert!(config.contains(r#""a" = "x""#) && config.contains(r#""b" = "z""#));
    assert!(config.contains(r#""c" = "it's so""#));
}

#[test]
fn json_holds_the_eight_megabytes_of_files_that_the_role_sends() {
    let files = serde_json::json!({"a.alloy": "logging { }", "b.txt": "\"".repeat(8 << 20)});
    let spec = serde_json::json!({"preset": "none", "config_files": files});
    crate::alloy_host(&["render", "unit", "-f", "-"])
        .write_stdin(spec.to_string())
        .assert()
        .success();
}
