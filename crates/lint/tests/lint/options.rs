//! What the options change, and configs of several files.

use std::fs;
use std::sync::Arc;

use alloy_host_diagnostic::Level::{self, Error, Note, Warning};
use alloy_host_lint as lint;
use alloy_host_model::catalogue::Stability;
use alloy_host_model::load::Planned;
use alloy_host_model::{Options, Source};

use crate::support::{line, refusals};

fn codes(text: &str, options: &Options) -> Vec<(Level, &'static str)> {
    let outcome = refusals(&[Source::new("config.alloy", text)], options);
    outcome.findings.iter().map(|finding| (finding.level, finding.code)).collect()
}

#[test]
fn a_stability_level_allows_itself_and_what_is_more_stable() {
    let gated = [
        (
            r#"otelcol.receiver.filelog "a" { include = []
            output { } }"#,
            Stability::PublicPreview,
        ),
        (r#"otelcol.exporter.debug "a" { }"#, Stability::Experimental),
        (
            r#"prometheus.scrape "a" { targets = []
            forward_to = []
            honor_metadata = true }"#,
            Stability::Experimental,
        ),
        (
            r#"loki.write "a" { endpoint { url = "http://a"
            queue_config { min_shards = 4 } } }"#,
            Stability::Experimental,
        ),
    ];
    for (text, needed) in gated {
        for stability in Stability::ALL {
            let expected = if stability > needed { vec![(Error, "stability")] } else { vec![] };
            assert_eq!(
                codes(text, &Options { stability, ..Options::default() }),
                expected,
                "{text}"
            );
        }
    }
}

#[test]
fn a_community_component_needs_its_flag_and_no_level() {
    let text = r#"otelcol.exporter.googlecloud "a" { }"#;
    let experimental = Options { stability: Stability::Experimental, ..Options::default() };
    assert_eq!(codes(text, &experimental), [(Error, "stability")]);
    assert_eq!(codes(text, &Options { community: true, ..Options::default() }), []);
}

#[test]
fn with_a_newer_alloy_an_unknown_name_is_only_a_warning() {
    let text = r#"loki.future "a" { }
        loki.relabel "a" {
            forward_to = [loki.future.a.receiver, loki.echo.a.future]
            future     = string.future()
            future_block { }
            rule { action = "future" }
            max_cache_size = true
        }
        loki.echo "a" { }"#;
    let levels = |version: &str| {
        let options =
            Options { alloy_version: Some(version.parse().unwrap()), ..Options::default() };
        codes(text, &options).into_iter().map(|(level, _)| level).collect::<Vec<_>>()
    };
    assert_eq!(levels("1.19.9"), [Error; 7]);
    assert_eq!(
        levels("v1.20.0-rc.1"),
        [Warning, Warning, Warning, Warning, Warning, Warning, Error]
    );
}

#[test]
fn a_partial_config_may_refer_to_what_stands_elsewhere_but_is_still_typed() {
    let partial = Options { partial: true, ..Options::default() };
    let sending_to = |receiver| format!("loki.relabel \"a\" {{ forward_to = [{receiver}] }}");
    assert_eq!(codes(&sending_to("loki.write.cloud.receiver, lib.sink.a.input"), &partial), []);
    assert_eq!(codes(&sending_to("loki.write.cloud.input"), &partial), [(Error, "unknown-export")]);
    assert_eq!(
        codes(&sending_to("prometheus.remote_write.cloud.receiver"), &partial),
        [(Error, "wrong-receiver")]
    );
    assert_eq!(
        codes("lib.sink \"a\" { }\nloki.wirte \"a\" { }", &partial),
        [(Error, "unknown-component")]
    );
}

#[test]
fn a_module_body_may_export_but_not_set_up_logging() {
    let text =
        "export \"a\" { value = argument.pipeline_exports.value[\"b\"][\"c\"] }\nlogging { }";
    let module =
        refusals(&[Source::new("pipeline", text)], &Options { module: true, ..Options::default() });
    let found: Vec<_> = module.findings.iter().map(|finding| finding.at.span.text(text)).collect();
    assert_eq!(found, ["logging"]);
}

#[test]
fn several_sources_are_one_config() {
    let sources = [
        Source::new(
            "a.alloy",
            "loki.relabel \"a\" { forward_to = [loki.echo.b.receiver] }\nlogging { }",
        ),
        Source::new("b.alloy", "loki.echo \"b\" { }\nlogging { }"),
    ];
    let found: Vec<_> =
        refusals(&sources, &Options::default()).diagnostics(&sources).iter().map(line).collect();
    assert_eq!(
        found,
        ["b.alloy:2: Error[duplicate-component] `logging` is already defined on line 2 of a.alloy"]
    );
}

#[test]
fn a_syntax_error_is_not_buried_under_what_follows_from_it() {
    let outcome = lint::lint(
        &[Source::new("a.alloy", "local.file \"a\" {\n\tfilename: \"x\"\n}")],
        &Options::default(),
    );
    assert!(!outcome.rules_ran);
    assert_eq!(outcome.findings.iter().map(|finding| finding.code).collect::<Vec<_>>(), ["syntax"]);
}

/// Writes the files, lints the first, and gives the findings without the directory's name.
fn with_imports(files: &[(&str, &str)]) -> Vec<String> {
    let directory = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = directory.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let prefix = format!("{}/", directory.path().display());
    let main = format!("{prefix}{}", files[0].0);
    let sources = [Source::new(&main, files[0].1)];
    let found = refusals(&sources, &Options { read_imports: true, ..Options::default() })
        .diagnostics(&sources);
    found.iter().map(|found| line(found).replace(&prefix, "")).collect()
}

#[test]
fn imported_files_and_directories_are_followed() {
    let found = with_imports(&[
        (
            "main.alloy",
            "import.string \"s\" { content = `` }\nimport.file \"lib\" { filename = file.path_join(module_path, \"lib\") }\nlib.a \"x\" { }\nlib.c \"x\" { }",
        ),
        (
            "lib/a.alloy",
            "import.file \"deep\" { filename = module_path + \"/deep/d.alloy\" }\ndeclare \"a\" { deep.d \"x\" { } }",
        ),
        ("lib/c.txt", "declare \"c\" { }"),
        (
            "lib/deep/d.alloy",
            "declare \"d\" {\n\targument \"needed\" { }\n\tloki.ecko \"x\" { }\n}",
        ),
    ]);
    let expected = [
        "main.alloy:4: Error[unknown-component] `import.file \"lib\"` has no component `lib.c`",
        "lib/a.alloy:2: Error[missing-argument] `deep.d` lacks the required argument `needed`",
        "lib/deep/d.alloy:3: Error[unknown-component] no component is named `loki.ecko`",
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_file_that_imports_itself_is_a_cycle() {
    let import = "import.file \"a\" { filename = \"a.alloy\" }";
    let found = with_imports(&[("main.alloy", import), ("a.alloy", import)]);
    assert_eq!(found, ["a.alloy:1: Error[cycle] `import.file.a` depends on itself"]);
}

#[test]
fn an_import_that_does_not_parse_is_reported_and_its_uses_are_not() {
    let main = "import.file \"a\" { filename = \"a.alloy\" }\na.b \"x\" { }";
    let found = with_imports(&[("main.alloy", main), ("a.alloy", "declare \"b\" {")]);
    assert!(
        matches!(found.as_slice(), [only] if only.starts_with("a.alloy:1: Error[syntax]")),
        "{found:?}"
    );
}

#[test]
fn an_import_that_may_exist_only_on_the_host_is_a_note_and_is_not_read_unasked() {
    let text = "import.file \"a\" { filename = \"/nonexistent/a.alloy\" }\na.b \"x\" { }";
    assert_eq!(
        codes(text, &Options { read_imports: true, ..Options::default() }),
        [(Note, "unreadable-import")]
    );
    assert_eq!(codes(text, &Options::default()), []);
}

#[test]
fn a_caller_can_resolve_the_environment() {
    let text = r#"local.file "a" {
        filename = string.format("%s/%s", coalesce(sys.env("EMPTY"), env("DIR")), "token") + ".txt"
    }"#;
    alloy_host_model::analyse(&[Source::new("a.alloy", text)], &Options::default(), |config| {
        let filename = config.components("local.file").next().unwrap().value("filename").unwrap();
        let env = |key: &str| Some(if key == "DIR" { "/etc" } else { "" }.to_owned());
        assert_eq!(filename.resolve(&env).as_deref(), Some("/etc/token.txt"));
        assert_eq!((filename.text(), filename.resolve(&|_| None)), (None, None));
        let reads: Vec<_> =
            config.env_reads().iter().map(|read| (&*read.key, read.has_fallback)).collect();
        assert_eq!(reads, [("EMPTY", true), ("DIR", false)]);
    });
}

#[test]
fn a_planned_config_imports_the_files_that_come_with_it_however_it_names_them() {
    for path in [r#""./m""#, r#""/etc/x/../alloy/m/b.alloy""#, r#"module_path + "/m""#] {
        let main = format!("import.file \"m\" {{ filename = {path} }}");
        let files = [("a.alloy", &*main), ("m/b.alloy", "a = ["), ("m/c.txt", "b = [")];
        let files = files.map(|(name, text)| (format!("/etc/alloy/{name}"), text.into())).into();
        let planned = Arc::new(Planned { directory: "/etc/alloy".into(), files });
        let sources = planned.sources("/etc/alloy");
        let options =
            Options { read_imports: true, planned: Some(planned.clone()), ..Options::default() };

        let found = refusals(&sources, &options).diagnostics(&sources);

        let files: Vec<_> = found.iter().map(|it| (it.code, it.file.as_deref())).collect();
        assert_eq!(files, [("syntax", Some("/etc/alloy/m/b.alloy"))], "{path}");
    }
}
