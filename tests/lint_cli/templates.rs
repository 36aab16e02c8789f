//! Jinja templates, their variables, and the other places that fill a config in.

use crate::support::{CLEAN, Project};

const SINK: &str = "loki.echo \"out\" { }\n";

/// A journal source with `body` from line 3 on, and its sink.
fn journal(body: &str) -> String {
    format!(
        "loki.source.journal \"host\" {{\n\tforward_to = [loki.echo.out.receiver]\n{body}\n}}\n{SINK}"
    )
}

/// What `lint` finds in a template, each as `line level code`.
fn found(template: &str) -> Vec<String> {
    let output = Project::with(&[("a.alloy.j2", template)]).run("lint --format json");
    output.found().iter().map(|it| it.replace("a.alloy.j2:", "")).collect()
}

#[track_caller]
fn expect(template: &str, expected: &[&str]) {
    assert_eq!(found(template), expected, "{template}");
}

#[test]
fn a_value_that_jinja_fills_in_is_unknown_wherever_it_stands() {
    let bodies = [
        r#"max_age = "{{ age }}""#,
        r#"max_age = "{{ hours }}h""#,
        "max_age = {{ age | to_json }}",
        "matches = `{{ a }}{{ b }}=\\{{ c }}`",
        r#"matches = "\{{ c }}""#,
        r#"matches = "{{ facts["unit"] | default("A=b") }}""#,
        "format_as_json = {{ as_json | lower }}",
        "labels = {{ labels | to_json }}",
        r#"labels = {"{{ k }}" = "{{ v }}"}"#,
        "labels = {\n{% for k, v in labels.items() %}\n{{ k }} = \"{{ v }}\",\n{% endfor %}\n}",
        "labels = {\n{{ pairs }}\n}",
        "// {{ ansible_managed }} {{ \"x\" }}\n{{ note | comment('c') }}",
        "{# max_agee = 1 #}",
        "{% raw %}// {{ .Value }}{% endraw %}\n",
    ];
    for body in bodies {
        expect(&journal(body), &[]);
        let wrong = journal(&format!("pathh = \"/\"\n{body}"));
        expect(&wrong, &["3 error unknown-argument"]);
    }
}

#[test]
fn an_unknown_string_is_still_a_string() {
    expect(&journal(r#"format_as_json = "{{ as_json }}""#), &["3 error wrong-type"]);
}

#[test]
fn a_value_in_pythons_spelling_gets_the_filter_that_mends_it() {
    let cases = [("{{ a | default(true) }}", "| lower"), ("{{ ['a'] }}", "| to_json")];
    for (value, filter) in cases {
        let template = journal(&format!("format_as_json = {value}"));
        let output = Project::with(&[("a.alloy.j2", &template)]).run("lint");
        assert!(output.exit == 1 && output.stdout.contains(filter), "{}", output.stdout);
    }
}

#[test]
fn a_roles_extra_file_may_use_the_sink_of_another_role() {
    let source = CLEAN.replace(SINK, "");
    let project = Project::with(&[
        ("a/templates/app.alloy.j2", &source),
        ("b/templates/config.alloy.j2", &source),
    ]);
    project.expect("a", 0, &["a/templates/app.alloy.j2:2 note unknown-reference"]);
    project.expect("b", 1, &["b/templates/config.alloy.j2:2 error unknown-reference"]);
}

#[test]
fn labels_and_references_may_be_unknown() {
    let files = r#"{% for log in logs %}
local.file_match "{{ log.name }}" {
	path_targets = [{"__path__" = "{{ log.path }}"}]
}
loki.source.file "{{ log.name }}" {
	targets    = local.file_match.{{ log.name | lower }}.targets
	forward_to = [{{ receivers | join(", ") }}]
}
{% endfor %}
"#;
    expect(&format!("{files}{SINK}"), &[]);
    let typo = files.replace(r#"{{ receivers | join(", ") }}"#, "loki.echo.uot.receiver");
    expect(&format!("{typo}{SINK}"), &["7 error unknown-reference"]);
}

#[test]
fn each_branch_is_checked_at_its_own_line() {
    let body = "{% if a %}\naa = 1\n{% elif b == 'x' %}\nbb = 1\n{% elif b == 'y' and c %}\n\
                {% if not d %}\ncc = 1\n{% endif %}\n{% else %}\ndd = 1\n{% endif %}\n\
                {% for e in f %}\nee = 1\n{% else %}\nff = 1\n{% endfor %}";
    let mut lines = found(&journal(body));
    lines.retain(|it| it.ends_with("error unknown-argument"));
    assert_eq!(lines, [4, 6, 9, 12, 15, 17].map(|line| format!("{line} error unknown-argument")));
    let either = "{% if a or b %}{% if not a %}\naa = 1\n{% endif %}{% endif %}";
    expect(&journal(either), &["4 error unknown-argument"]);
    for value in [
        "{{ '1h' if a else '1d' }}",
        "{{ a | default('1d') }}",
        "{% if a %}1d{% else %}1h{% endif %}",
    ] {
        expect(&journal(&format!("max_age = \"{value}\"")), &["3 error invalid-duration"]);
    }
}

#[test]
fn branches_that_no_host_combines_give_no_error() {
    let source = CLEAN.replace(SINK, "");
    let clean = [
        format!("{source}{{% if a == 'x' %}}\n{SINK}{{% elif a == 'y' %}}\n{SINK}{{% endif %}}\n"),
        format!("{{% for a in b if a == c %}}\n{CLEAN}{{% endfor %}}\n"),
        format!("{{% for a in [1, 2] if a == c %}}\n{CLEAN}{{% endfor %}}\n"),
        format!("{{% for a in [1, 2] %}}\n{CLEAN}{{% break %}}{{% endfor %}}\n"),
        format!(
            "{{% if a %}}\n{SINK}{{% endif %}}\n{{% for b in c %}}\n{}{{% endfor %}}\n",
            source.replace("host", "{{ b }}")
        ),
        "loki.source.file \"a\" {\n{% for k, v in o.items() %}{% if k == 'to' %}\nforward_to = {{ v }}\n{% else %}\n{{ k }} = 1\n{% endif %}{% endfor %}\n}\n".to_owned(),
        format!("{source}{{% if a %}}\n{SINK}{{% else %}}\n{SINK}{{% endif %}}\n"),
        format!(
            "{{% if a | bool %}}\n{source}{{% endif %}}\n{{% if a | length > 0 %}}\n{SINK}{{% endif %}}\n"
        ),
        format!(
            "{{% if a == 'x' %}}\n{CLEAN}{{% endif %}}\n{{% if a == 'y' %}}\n{CLEAN}{{% endif %}}\n"
        ),
        format!(
            "{{% set on = a or b %}}{{% if a %}}\n{source}{{% endif %}}\n{{% if on %}}\n{SINK}{{% endif %}}\n"
        ),
        journal(
            "{% for k in o %}{% if k == 'a' %}\npath = \"/\"\n{% elif k == 'b' %}\nmax_age = \"1h\"\n{% endif %}{% endfor %}",
        ),
    ];
    for template in clean {
        let mut found = found(&template);
        found.retain(|it| !it.ends_with("note not-linted"));
        assert_eq!(found, [""; 0], "{template}");
    }
}

#[test]
fn a_branch_that_always_breaks_the_config_is_named() {
    let template = format!("{}{{% if logs %}}\n{SINK}{{% endif %}}\n", CLEAN.replace(SINK, ""));
    let output = Project::with(&[("a.alloy.j2", &template)]).run("lint --format json");
    assert_eq!(output.found(), ["a.alloy.j2:2 warning unknown-reference"]);
    assert!(output.stdout.contains("when the condition on line 5 is false: there is no"));

    let unclosed = journal("{% if a %}\nlegacy_position {\n{% endif %}");
    assert!(found(&unclosed)[0].ends_with("error syntax"));
    let no_comma = journal("labels = { {% for k in ks %}{{ k }} = \"v\" {% endfor %} }");
    expect(&no_comma, &["3 error syntax"]);
    expect(
        &format!("{{% for a in b %}}\n{CLEAN}{{% endfor %}}\n"),
        &["2 warning duplicate-component", "6 warning duplicate-component"],
    );
}

#[test]
fn a_message_names_the_templates_own_lines() {
    let template = format!("{{#\n\n#}}\n{CLEAN}{SINK}");
    let output = Project::with(&[("a.alloy.j2", &template)]).run("lint");
    assert!(
        output.stdout.contains("a.alloy.j2:9:1") && output.stdout.contains("line 8"),
        "{}",
        output.stdout
    );
}

#[test]
fn a_thousand_conditions_are_all_checked() {
    let branch = |n| {
        format!("{{% if a{n} %}}\n// on\n{{% else %}}\nloki.ecko \"e{n}\" {{ }}\n{{% endif %}}\n")
    };
    assert_eq!(found(&(0..1000).map(branch).collect::<String>()).len(), 1000);
}

#[test]
fn mistakes_in_jinja_itself_are_errors() {
    expect(&journal("{% if a %}"), &["3 error syntax"]);
    expect(&journal("// {{ .Value }}"), &["3 error syntax"]);
    expect(&format!("#jinja2: trim: True\n{CLEAN}"), &["1 error syntax"]);
    expect(&format!("{{{{ ansible_managed | comment }}}}\n{CLEAN}"), &["1 error syntax"]);
    expect(&format!("\u{feff}#jinja2: trim_blocks: True\n{CLEAN}"), &["1 error syntax"]);
    let header = "#jinja2: variable_start_string: '[[', variable_end_string: ']]'\n";
    let body = "// {{ .Value }}\nmax_agee = \"[[ age ]]\"";
    expect(&format!("{header}{}", journal(body)), &["5 error unknown-argument"]);
}

#[test]
fn a_roles_defaults_are_checked_and_hide_no_branch() {
    let body =
        "max_age = \"{{ age }}\"\npath = \"{{ path }}\"\n{% if extra %}\nextra = 1\n{% endif %}";
    let project = Project::with(&[
        ("role/templates/a.alloy.j2", &journal(body)),
        ("role/defaults/main.yml", "days: 1\nage: '{{ days }}d'\nextra: no\npath: ''\n"),
        ("good.yml", "age: 24h\n"),
        ("extra.json", r#"{"extra": true}"#),
    ]);
    let (age, extra) = (
        "role/templates/a.alloy.j2:3 error invalid-duration",
        "role/templates/a.alloy.j2:6 error unknown-argument",
    );

    project.expect("role", 1, &[age, extra]);
    project.expect("role --vars good.yml", 0, &[]);
    project.expect("role --vars good.yml --vars extra.json", 1, &[extra]);
    project.write("alloy-host.toml", "[lint]\nvars = [\"good.yml\"]\n");
    project.expect("role", 0, &[]);
}

#[test]
fn variables_that_can_not_be_read_are_refused() {
    let project = Project::with(&[
        ("a.alloy.j2", CLEAN),
        ("vault.yml", "$ANSIBLE_VAULT;1.1;AES256\n6162\n"),
        ("list.yml", "- a\n"),
        ("bad.yml", "a: 1\nb: [\n"),
    ]);
    for file in ["vault.yml", "list.yml", "bad.yml", "absent.yml"] {
        let output = project.run(&format!("lint --format json --vars {file}"));
        assert_eq!(
            (output.exit, &output.json()["diagnostics"][0]["code"]),
            (2, &"unreadable".into())
        );
    }
}

#[test]
fn what_can_not_be_evaluated_is_said_once_and_is_never_read_or_run() {
    let project =
        Project::with(&[("other.txt", "loki.ecko \"included\" { }\n"), ("vars.yml", "a: 1")]);
    let template = format!(
        "{{% include 'other.txt' %}}\n{{{{ lookup('file', 'other.txt') }}}}\n\
         import.file \"m\" {{ filename = \"other.txt\" }}\n// {{{{ lookup('pipe', 'touch ran') }}}}\n{}",
        journal("max_age = \"{{ 'a' | my_filter }}{{ absent }}\"")
    );
    project.write("a.alloy.j2", template);

    let output = project.run("lint a.alloy.j2 --format json --vars vars.yml");
    assert_eq!(output.found(), ["a.alloy.j2:1 note not-linted"]);
    assert!(
        output.stdout.contains("`{% include %}`, `lookup()`, `my_filter()`, `absent`"),
        "{}",
        output.stdout
    );
    assert!(!project.path("ran").exists());
}

#[test]
fn unknown_statements_excuse_what_is_missing_but_not_a_typo() {
    expect("loki.source.file \"a\" {\n{{ settings }}\n}\n", &["2 note not-linted"]);
    let source = CLEAN.replace("echo.out", "write.elsewhere");
    expect(&format!("{{{{ more }}}}\n{source}"), &["1 note not-linted"]);
    let typo = CLEAN.replace("echo.out", "echo.outt");
    expect(
        &format!("{{{{ more }}}}\n{typo}"),
        &["1 note not-linted", "3 warning unknown-reference"],
    );
}

#[test]
fn no_template_runs_without_end() {
    let endless = [
        "{% macro m() %}{{ m() }}{{ m() }}{% endmacro %}{{ m() }}".to_owned(),
        "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}".to_owned(),
        format!("{{% set a = 'aaaa' %}}{}", "{% set a = a ~ a %}".repeat(99)),
        format!("{{% set a = [1] %}}{}", "{% set a = [a, a] %}{{ a | to_json }}".repeat(99)),
    ];
    for template in endless {
        expect(&template, &["1 warning not-linted"]);
    }
    expect(
        "// {{ 'a' * 99999999999 }} {{ 'a\\nb' | indent(99999999999) }}",
        &["1 note not-linted"],
    );
    for deep in ["not ", "-", "(", "a if a else ", "a + "] {
        expect(&format!("{{{{ {}a }}}}", deep.repeat(100_000)), &["1 error syntax"]);
    }
    expect(
        &format!("{{% if a %}}{}{{% endif %}}", "{% elif a %}".repeat(100_000)),
        &["1 error syntax"],
    );

    let project = Project::with(&[
        ("a.alloy.j2", "// {{ a }}"),
        ("v.yml", "a: '{{ b }}'\nb: '{{ a }}{{ a }}'"),
    ]);
    project.expect("a.alloy.j2 --vars v.yml", 0, &[]);
}

#[test]
fn no_secret_of_the_variables_shows() {
    let variables = "db_password: hunter2\nvault_x: hunter2\nlogin: {token: hunter2}\n\
                     url: https://me:hunter2@example.com\nalias: '{{ db_password | upper }}'\n\
                     enc: !vault hunter2\nplain: hunter.two.hunter2\n";
    let uses = ["db_password", "vault_x", "login.token", "url", "alias", "enc", "from_vault"];
    let source =
        |name: &&str| journal(&format!("max_age = \"{{{{ {name} }}}}\"\n{{{{ {name} }}}}_x = 1"));
    let project = Project::with(&[("v.yml", variables), ("vault.yml", "from_vault: hunter2")]);
    uses.iter().for_each(|name| project.write(&format!("{name}/a.alloy.j2"), source(name)));
    let write =
        "loki.write \"w\" {\nendpoint {\nurl = \"https://a\"\nbearer_token = {{ plain }}\n}\n}\n";
    project.write("bare/a.alloy.j2", write);

    for format in ["text", "json", "sarif", "github"] {
        let output = project.run(&format!("lint --vars v.yml --vars vault.yml --format {format}"));
        assert_eq!(output.exit, 1, "{}", output.stdout);
        assert!(!(output.stdout + &output.stderr).to_lowercase().contains("hunter"), "{format}");
    }
    project.write("bare/a.alloy.j2", write.replace("{{ plain }}", "\"{{ plain }}\""));
    assert!(!project.run("lint bare --vars v.yml").stdout.contains("secret-in-file"));
}

#[test]
fn fix_changes_only_the_templates_own_text_and_fmt_nothing() {
    let before = journal(
        "{% if a -%}\n  # why\n  max_age =  \"1d\"\n{% else %}\nmax_age = \"{{ '1d' }}\"\n{% endif %}\npath = \"{{ \"-\" }}\"",
    );
    let project = Project::with(&[
        ("a.alloy.j2", &before),
        ("templates/b.alloy", &journal("path = \"{{ \"-\" }}\"")),
    ]);
    let unmarked = project.read("templates/b.alloy");

    assert_eq!(project.run("fmt a.alloy.j2 .").exit, 0);
    assert_eq!(
        (project.read("a.alloy.j2"), project.read("templates/b.alloy")),
        (before.clone(), unmarked)
    );
    project.run("lint --fix");
    assert_eq!(
        project.read("a.alloy.j2"),
        before.replace("# why", "// why").replace("\"1d\"", "\"24h\"")
    );
}

#[test]
fn the_templates_of_a_directory_may_be_alternatives_or_parts() {
    let source = CLEAN.replace(SINK, "");
    let project = Project::with(&[
        ("either/linux.alloy.j2", CLEAN),
        ("either/windows.alloy.j2", CLEAN),
        ("either/default.alloy.j2", "{{ ansible_managed | comment }}\nCUSTOM_ARGS={{ args }}\n"),
        ("either/nginx.conf.j2", "http {\n{% if %}"),
        ("parts/in.alloy.j2", &source),
        ("parts/more.alloy", &source.replace("\"host\"", "\"more\"")),
        ("parts/out.j2", SINK),
    ]);
    project.expect("", 0, &[]);

    project.expect(
        "either/default.alloy.j2",
        0,
        &["either/default.alloy.j2:null warning not-linted"],
    );
    let compose = format!("configs:\n  a:\n    content: {source:?}\n  b:\n    content: {SINK:?}\n");
    Project::with(&[("compose.yml", &compose)]).expect("compose.yml", 0, &[]);

    project.write("parts/in.alloy.j2", source.replace("echo.out", "echo.absent"));
    project.expect("", 1, &["parts/in.alloy.j2:2 error unknown-reference"]);
}

#[test]
fn configs_are_found_in_ansibles_variables_compose_and_argo() {
    let config = |indent: usize, value: &str| {
        let text = journal(&format!("max_age = \"{value}\"\npathh = \"/\"")).replace('\t', "");
        text.lines().map(|line| format!("{}{line}\n", " ".repeat(indent))).collect::<String>()
    };
    let argo =
        "spec:\n  helm:\n    values: |\n      alloy:\n        configMap:\n          content: |\n";
    let project = Project::with(&[
        ("all.yml", &format!("age: 1d\nalloy_config: |\n{}", config(2, "{{ age }}"))),
        ("app.yaml", &format!("{argo}{}", config(12, "1h"))),
        ("compose.yaml", &format!("configs:\n  a:\n    content: |\n{}", config(6, "${AGE:-1h}"))),
        ("play.yml", &format!("- vars:\n    alloy_config: !unsafe |\n{}", config(6, "{{ .A }}"))),
    ]);
    let expected = [
        "all.yml:5 error invalid-duration",
        "all.yml:6 error unknown-argument",
        "app.yaml:10 error unknown-argument",
        "compose.yaml:7 error unknown-argument",
        "play.yml:5 error invalid-duration",
        "play.yml:6 error unknown-argument",
    ];
    project.expect("", 1, &expected);
    assert_eq!(project.run("lint app.yaml --format json").json()["diagnostics"][0]["column"], 13);
}
