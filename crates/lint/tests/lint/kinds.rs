//! Each file in `kinds/` holds configs parted by `// ---` lines, which may name flags. A line that
//! ends in `// ! CODE…` must get those codes, and no other line may get a warning or an error.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use alloy_host_diagnostic::Level;
use alloy_host_lint as lint;
use alloy_host_model::catalogue::Stability;
use alloy_host_model::{Caller, Options, Policy, Source};

/// Each is added to a config that refers to it.
const SINKS: [(&str, &str); 3] = [
    (
        "loki.write.out.",
        r#"loki.write "out" { endpoint { url = "https://l.example/loki/api/v1/push" } }"#,
    ),
    (
        "prometheus.remote_write.out.",
        r#"prometheus.remote_write "out" { endpoint { url = "https://m.example/api/v1/push" } }"#,
    ),
    (
        "otelcol.exporter.otlp.out.",
        r#"otelcol.exporter.otlp "out" { client { endpoint = "o.example:4317" } }"#,
    ),
];

/// What was missed, and what was not expected.
fn differences(case: &str) -> Vec<String> {
    let flags = case.lines().next().unwrap();
    let version = |flag| flags.split([' ', ':']).skip_while(|it| *it != flag).nth(1)?.parse().ok();
    let options = Options {
        caller: if flags.contains("preflight") { Caller::Installer } else { Caller::Other },
        alloy_version: version("--alloy-version"),
        upgrade_to: version("--upgrade-to"),
        stability: Stability::Experimental,
        policy: flags.contains("--policy").then_some(Policy::Loopback),
        partial: flags.contains("--partial"),
        required_labels: Vec::from_iter(flags.contains("--require-label").then(|| "team".into())),
        ..Options::default()
    };
    let sinks = SINKS.iter().filter(|(reference, _)| case.contains(reference));
    let text = sinks.fold(format!("//{case}"), |text, (_, sink)| format!("{text}\n{sink}"));
    let sources = [Source::new("case", &text)];
    let mut found = lint::lint(&sources, &options).diagnostics(&sources);
    found.retain(|it| it.level > Level::Note || flags.contains("--notes"));
    let marked = (1..)
        .zip(text.lines())
        .filter_map(|(line, text)| Some((line, text.split_once("// ! ")?.1)));
    let expected: BTreeSet<_> =
        marked.flat_map(|(line, codes)| codes.split(' ').map(move |code| (line, code))).collect();

    let line = |number: usize| text.lines().nth(number - 1).unwrap().trim();
    let is_found = |(line, code): &&(usize, &str)| {
        found.iter().any(|it| (it.line, it.code) == (Some(*line), code))
    };
    let missed = expected
        .iter()
        .filter(|it| !is_found(it))
        .map(|it| format!("{flags}: missed: {}", line(it.0)));
    let extra = found.iter().filter(|it| !expected.contains(&(it.line.unwrap(), it.code)));
    missed
        .chain(extra.map(|it| {
            format!("{flags}: {}: {} at: {}", it.code, it.message, line(it.line.unwrap()))
        }))
        .collect()
}

#[test]
fn each_marked_line_is_reported_and_no_other() {
    let (mut wrong, mut cases) = (Vec::new(), 0);
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/lint/kinds").read_dir().unwrap()
    {
        for case in fs::read_to_string(entry.unwrap().path()).unwrap().split("// ---").skip(1) {
            wrong.extend(differences(case));
            cases += 1;
        }
    }
    assert!(cases > 0 && wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn listeners_are_listed_with_their_defaults_and_arguments() {
    let text = r#"
        declare "push" {
            argument "port" { }
            loki.source.api "in" {
                forward_to = []
                http { listen_port = argument.port.value }
                grpc { listen_address = "::1" }
            }
        }
        declare "unused" { prometheus.exporter.statsd "in" { } }
        push "a" { port = 3500 }
        loki.source.gelf "in" { listen_address = sys.env("A") + ":1" }
        otelcol.receiver.zipkin "idle" { output { } }"#;

    let found = alloy_host_model::analyse(&[Source::new("a", text)], &Options::default(), |it| {
        alloy_host_model::flow::listeners(it)
    });

    let shown: Vec<_> =
        found.iter().map(|it| format!("{} {:?} {it}", it.component, it.host)).collect();
    let expected = [
        "loki.source.gelf.in None UDP port 1",
        r#"push.a/loki.source.api.in Some("") TCP port 3500"#,
        r#"push.a/loki.source.api.in Some("::1") a random TCP port"#,
    ];
    assert_eq!(shown, expected);
}
