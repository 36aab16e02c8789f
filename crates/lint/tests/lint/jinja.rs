//! Our renderings against Ansible's own, which `scripts/confirm-templates` writes.

use std::path::Path;

use alloy_host_jinja::{Dialect, Plan, Template};
use alloy_host_lint::driver::template::{Context, KnownVariables, Relation, read_given};
use alloy_host_lint::driver::{self, Settings};
use alloy_host_model::Source;
use alloy_host_model::load::files_in;
use proptest::collection::vec;
use proptest::sample::select;
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};

#[test]
fn templates_render_as_in_ansible() {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/lint/jinja");
    let variables = read_given(&[cases.join("vars.yml")]).unwrap().unwrap();
    let templates = files_in(&cases, "j2").unwrap();
    assert!(!templates.is_empty());
    for path in templates {
        let text = std::fs::read_to_string(&path).unwrap();
        let rendering =
            Template::parse(&text, Dialect::File).unwrap().render(&variables, &Plan::default());

        let shown = |piece: &alloy_host_jinja::Piece| {
            if piece.is_unknown() { "<unknown>".into() } else { piece.text.to_string() }
        };
        let ours: String = rendering.pieces.iter().map(shown).collect();
        let theirs = std::fs::read_to_string(path.with_extension("txt")).unwrap();
        let difference = alloy_host_diagnostic::text::diff("rendering", Some(&theirs), Some(&ours));
        // Ansible may differ in the number of line breaks at the very end.
        assert!(ours.trim_end() == theirs.trim_end(), "{}:\n{difference}", path.display());
    }
}

/// Pieces of Alloy and of Jinja, which are joined at random.
const FRAGMENTS: [&str; 36] = [
    "loki.echo \"a\" { }\n",
    "loki.source.journal \"{{ l }}\" {\n",
    "forward_to = [",
    "loki.echo.{{ l }}.receiver",
    "labels = {",
    "max_age = \"1d\"\n",
    "{{ a }}",
    "{{- 'é' -}}",
    "{{ b | default('1d') | upper }}",
    "{{ [a, 1][-1:] | join('\"') }}",
    "{% if a %}\n# é\n{% else %}'{% endif %}",
    "{% if b == 1 %}}{% endif %}",
    "{% for c in d %}{{ c }} = 1\n{% endfor %}",
    "{% macro m() %}x = \"{% endmacro %}",
    "{{ m() }}",
    "{% raw %}\n{{{% endraw %}",
    "{# é #}",
    "{% include 'a' %}",
    "// alloy-host: ignore nothing\n",
    "\u{200b}",
    "\u{a0}",
    "{ ",
    "}\n",
    "]",
    "(",
    "\"",
    "`",
    "\\",
    ",",
    " = ",
    ".",
    "é",
    "\n",
    "\r\n",
    "/*",
    "//",
];

#[test]
fn any_template_gets_findings_within_it_and_fixes_that_keep_its_tags() {
    let config = Config {
        cases: 1500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let templates = vec(select(&FRAGMENTS[..]), 1..12).prop_map(|parts| parts.concat());
    let (settings, variables) = (&Settings::default(), &KnownVariables::default());
    let context = Context {
        options: &settings.options(),
        settings,
        variables,
        relation: Relation::default(),
    };
    let tags = |text: &str| ["{{", "{%", "{#"].map(|tag| text.matches(tag).count());

    let outcome = TestRunner::new(config).run(&templates, |text| {
        let sources = [Source::new("a.alloy.j2", &text)];
        let outcome = driver::template_file(sources[0], context);
        driver::show::diagnostics(&outcome, &sources);
        for finding in outcome.findings {
            assert!(text.get(finding.at.span.range()).is_some(), "{finding:?}");
            for edit in finding.fix {
                let mut fixed = text.clone();
                fixed.replace_range(edit.span.range(), &edit.text);
                assert_eq!(tags(&fixed), tags(&text));
            }
        }
        Ok(())
    });
    outcome.unwrap();
}
