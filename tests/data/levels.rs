//! A line's level is the one that its writer meant.

use crate::scene::{NODE, Scene, log_as};

/// Each line, and its level. With none, it is dropped.
const DAEMON: &[(&str, Option<&str>)] = &[
    ("<7>chatter", None),
    ("<4>at a priority", Some("warning")),
    ("<3>at another", Some("error")),
    ("with no level", Some("info")),
    (r#"{"level":"TRACE"}"#, None),
    (r#"{"level":"debug"}"#, None),
    (r#"{"level":"INFO","message":"the ERROR is over"}"#, Some("info")),
    (r#"{"level":"WARN"}"#, Some("warning")),
    (r#"{"level":"ERROR"}"#, Some("error")),
    (r#"{"level":"FATAL"}"#, Some("crit")),
    (r#"{"level":"Critical"}"#, Some("crit")),
    (r#"{"level":30}"#, Some("info")),
    (r#"<7>{"level":"ERROR","message":"its own word wins"}"#, Some("error")),
    ("2026-12-26T08:00:00.1Z DEBUG decdn: dialling", None),
    ("2026-12-26T08:00:00.1Z  WARN decdn: slow", Some("warning")),
    ("2026-12-26T08:00:00.1Z FATAL decdn: no disk", Some("crit")),
    ("\x1b[2m2026-12-26T08:00:00.1Z\x1b[0m \x1b[31mERROR\x1b[0m decdn: in colour", Some("error")),
    ("thread 'main' panicked at src/main.rs:7:5:", Some("error")),
    ("thread 'tokio-runtime-worker' (41) panicked at src/peer.rs:90:1:", Some("error")),
    (
        "note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace",
        Some("error"),
    ),
    ("Error: no such key file", Some("error")),
];

const OTHER: &[(&str, Option<&str>)] = &[
    ("<7>chatter", None),
    ("<3>failed", Some("error")),
    (r#"{"level":"debug","message":"only journald's level counts here"}"#, Some("info")),
];

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn each_line_arrives_at_its_level_and_debug_is_dropped() {
    let scene = Scene::installed("sponsord_enabled = true");
    for (unit, lines) in [(NODE, DAEMON), ("sponsord", DAEMON), ("other", OTHER)] {
        let sent: Vec<_> = lines.iter().map(|(line, _)| *line).collect();
        // Lines of one stream keep their order, so each level has a last one to wait for.
        let last = ["<2>end", "<3>end", "<4>end", "<6>end"];
        log_as(&scene.host, unit, &[&sent[..], &last].concat());

        let mut arrived = crate::support::eventually(unit, || {
            let logs = scene.backend.logs().into_iter();
            let its =
                logs.filter(|log| log.attributes.get("unit") == Some(&format!("{unit}.service")));
            let (ends, lines): (Vec<_>, Vec<_>) = its
                .map(|log| (log.text, log.attributes["level"].clone()))
                .partition(|(line, _)| line == "end");
            (ends.len() == last.len()).then_some(lines)
        });

        let without_priority =
            |line: &str| line[if line.starts_with('<') { 3 } else { 0 }..].to_owned();
        let mut expected: Vec<_> = (lines.iter())
            .filter_map(|(line, level)| Some((without_priority(line), (*level)?.to_owned())))
            .collect();
        expected.sort();
        arrived.sort();
        assert_eq!(arrived, expected, "{unit}");
    }
}
