//! That the rules look in the right places. Each checker has its own tests.

use alloy_host_diagnostic::Level;
use alloy_host_lint::Finding;
use alloy_host_lint::rules::strings::RULES;
use alloy_host_model::{Options, Source, analyse};

fn findings(text: &str) -> Vec<Finding> {
    let outcome = analyse(&[Source::new("test", text)], &Options::default(), |config| {
        alloy_host_lint::check(config, RULES)
    });
    assert!(outcome.rules_ran, "{text}");
    outcome.findings
}

/// `a "x" { b { body } }` from `a b`.
fn nested(path: &str, body: &str) -> String {
    let (component, blocks) = path.split_once(' ').unwrap_or((path, ""));
    let wrap = |body, block| format!("{block} {{\n{body}\n}}");
    let body = blocks.split_whitespace().rev().fold(body.replace("; ", "\n"), wrap);
    format!("{component} \"x\" {{\n{body}\n}}")
}

/// Each case is a place, a body, and the code and the marked text that it gives, if any.
fn check(cases: &[(&str, &str, &str)]) {
    for (path, body, expected) in cases {
        let text = nested(path, body);
        let show = |found: &Finding| format!("{} {}", found.code, found.at.span.text(&text));
        let found: Vec<_> = findings(&text).iter().map(show).collect();
        assert_eq!(found.join(", "), *expected, "{text}");
    }
}

#[test]
fn patterns_are_found_wherever_alloy_compiles_them() {
    let sampling = "otelcol.processor.tail_sampling policy string_attribute";
    check(&[
        (
            "loki.process stage.match stage.multiline",
            r#"firstline = "\\d\\Z""#,
            r"invalid-regex \\Z",
        ),
        ("prometheus.exporter.unix filesystem", "mount_points_exclude = `a**`", "invalid-regex **"),
        ("prometheus.exporter.unix sysctl", "include = [`*`]", ""),
        (
            "prometheus.remote_write endpoint write_relabel_config",
            "action = `drop`; regex = `*_total`",
            "invalid-regex *",
        ),
        ("discovery.relabel rule", "action = `drop`; regex = `a)|(b`", ""),
        ("discovery.relabel rule", r"action = `drop`; regex = `\Qa`", r"invalid-regex `\Qa`"),
        ("loki.source.kafka", "topics = [`a(`, `^a[`]", "invalid-regex ["),
        (sampling, "values = [`a(`]", ""),
        (sampling, "values = [`a(`]; enabled_regex_matching = true", "invalid-regex ("),
        ("loki.process stage.regex", "expression = `a` + `(`", "invalid-regex `a` + `(`"),
        ("loki.process stage.regex", "expression = sys.env(`A`) + `(`", ""),
    ]);
}

#[test]
fn relabel_rules_are_held_to_their_action() {
    let rule = "loki.relabel rule";
    check(&[
        (rule, "source_labels = [`a`]", "invalid-relabel rule"),
        (rule, "action = `hashmod`; target_label = `a`", "invalid-relabel rule"),
        (rule, "action = `labeldrop`; source_labels = [`a`]", "invalid-relabel source_labels"),
        (rule, "action = `labeldrop`; regex = `a`; replacement = `$1`", ""),
        (rule, "action = `keepequal`; target_label = `a`; regex = `b`", "invalid-relabel regex"),
        (
            rule,
            "action = `lowercase`; target_label = `a`; replacement = `b`",
            "invalid-relabel replacement",
        ),
        (rule, "action = `labelmap`; replacement = `a-${1}`", "invalid-relabel `a-${1}`"),
        (rule, "target_label = `a.${1}`", "invalid-relabel `a.${1}`"),
        (rule, "target_label = `a.b`", ""),
        (rule, "action = sys.env(`A`)", ""),
        (rule, "target_label = `a`; regex = `(b)`; replacement = `$1:$2`", "missing-group $2"),
        (rule, "target_label = `a`; regex = `(?P<n>b)`; replacement = `$$2 $0 ${n}x $ ${`", ""),
        (rule, "target_label = `a`; regex = `b.*`", "missing-group `b.*`"),
    ]);
}

#[test]
fn ottl_is_read_in_the_context_of_its_block() {
    let logs = "otelcol.processor.transform log_statements";
    check(&[
        (logs, "context = `LOG`; statements = [`set(body, name)`]", "invalid-ottl name"),
        (logs, "context = `span`; statements = [`set(name, 1)`]", "invalid-ottl `span`"),
        (logs, "context = sys.env(`A`); statements = [`set(name, 1)`]", ""),
        (logs, "context = `log`; conditions = [`body = 1`]", "invalid-ottl ="),
        (
            "otelcol.processor.transform statements",
            "trace = [`set(span.name, name)`]",
            "invalid-ottl name",
        ),
        ("otelcol.processor.filter log_conditions", "context = `logs`", "invalid-ottl `logs`"),
        ("otelcol.processor.filter metrics", "datapoint = [`name == nil`]", "invalid-ottl name"),
        ("otelcol.connector.count logs", "conditions = [`kind == 1`]", "invalid-ottl kind"),
        ("otelcol.connector.signaltometrics spans sum", "value = `Int(bod)`", "invalid-ottl bod"),
    ]);
}

#[test]
fn templates_have_the_functions_of_their_place() {
    check(&[
        ("loki.process stage.replace", "replace = `{{ upper .Value }}`", ""),
        (
            "faro.receiver sourcemaps location",
            "path = `{{ upper .Release }}`",
            "invalid-template upper",
        ),
    ]);
}

#[test]
fn yaml_is_held_to_its_exporter() {
    let (blackbox, snmp) = ("prometheus.exporter.blackbox", "prometheus.exporter.snmp");
    check(&[
        (blackbox, "config = `{modules: {a: {prober: http, timeout: 5s}}}`", ""),
        (blackbox, "config = `{modules: {a: {probe: http}}}`", "invalid-yaml probe"),
        (blackbox, "config = `{modules: {a: {timeout: soon}}}`", "invalid-yaml timeout"),
        (blackbox, "config = `{modules: {a: {dns: {query_type: A}}}}`", "invalid-yaml dns"),
        (blackbox, "config = sys.env(`A`)", ""),
        (snmp, "config = `{auths: {a: {version: 2, community: public}}}`", ""),
        (snmp, "config = `{auths: {a: {version: 4}}}`", "invalid-yaml version"),
        (snmp, "config = `{modules: {a: {walk: 1.3.6}}}`", "invalid-yaml walk"),
    ]);
}

#[test]
fn statsd_mappings_are_read_from_their_file() {
    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("config.alloy");
    let text = nested("prometheus.exporter.statsd", "mapping_config_path = `statsd.yml`");
    let options = Options { read_imports: true, ..Options::default() };
    for (mapping, expected) in [("a.*", 0), ("a.b*", 1)] {
        let yaml = format!("mappings:\n- match: {mapping}\n  name: a\n  unknown: 1\n");
        std::fs::write(folder.path().join("statsd.yml"), yaml).unwrap();
        let sources = [Source::new(config.to_str().unwrap(), &text)];
        let found =
            analyse(&sources, &options, |config| alloy_host_lint::check(config, RULES)).findings;
        assert_eq!(found.len(), expected, "{found:?}");
    }
}

#[test]
fn a_bad_fallback_is_a_warning_with_a_fix() {
    let text = nested("prometheus.scrape", r#"scrape_interval = coalesce(sys.env("A"), "", "1d")"#);
    let [found] = findings(&text).try_into().unwrap();
    assert_eq!((found.code, found.level), ("invalid-duration", Level::Warning));
    assert_eq!((found.fix[0].span.text(&text), found.fix[0].text.as_str()), ("\"1d\"", "\"24h\""));
}
