//! No key in a URL leaves the host.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::scene::{self, NODE, Scene, attributes, log_as, span};
use crate::support::eventually;
use crate::urls::planted;

/// Each line as it is logged, and as it arrives.
const LINES: &[(&str, &str)] = &[
    (
        "https://rpc.example.com/v3?who=ops@example.org&key=KEY",
        "https://rpc.example.com/<redacted>",
    ),
    ("https://rpc.example.com/main@KEY", "https://rpc.example.com/<redacted>"),
    ("wss://ops:KEY@rpc.example.com:8546", "wss://<redacted>@rpc.example.com:8546"),
    ("https://ops:KE/KEY@rpc.example.com/v1", "https://<redacted>@rpc.example.com/<redacted>"),
    ("https%3A%2F%2Frpc.example.com%2Fv1%2FKEY", "https%3A%2F%2Frpc.example.com/<redacted>"),
    (
        r#"{"url":"https:\u002F\u002Frpc.example.com\u002FKEY","try":2}"#,
        r#"{"url":"https:\u002F\u002Frpc.example.com/<redacted>","try":2}"#,
    ),
    (
        r#"Url { scheme: "https", password: Some("KEY"), host: Some(Domain("rpc.example.com")), path: "/KEY", query: Some("k=KEY") }"#,
        r#"Url { scheme: "https", <redacted>, host: Some(Domain("rpc.example.com")), <redacted> }"#,
    ),
    (
        "url=https://rpc.example.com/KEY,status=500",
        "url=https://rpc.example.com/<redacted>,status=500",
    ),
    // This could be more of the path, so it goes.
    ("url=https://rpc.example.com/v1,key=KEY", "url=https://rpc.example.com/<redacted>"),
    (
        "(https://a.example.com/KEY), then http://b.example.com?KEY.",
        "(https://a.example.com/<redacted>), then http://b.example.com/<redacted>.",
    ),
    ("https://rpc.example.com:8545 is up", "https://rpc.example.com:8545 is up"),
    ("ops@example.org read /var/lib/a//b at 50%", "ops@example.org read /var/lib/a//b at 50%"),
];

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_url_keeps_its_scheme_and_host_and_what_follows_it() {
    let scene = Scene::installed("");
    let numbered = |side: fn(&(&'static str, &'static str)) -> &'static str| -> Vec<_> {
        LINES.iter().enumerate().map(|(n, line)| format!("known {n:02} {}", side(line))).collect()
    };
    let (sent, expected) = (numbered(|line| line.0), numbered(|line| line.1));
    log_as(&scene.host, "any-unit", &sent);
    assert!(
        scene.send_otlp("logs", &scene::logs(&Vec::from_iter(sent.iter().map(|line| json!(line)))))
    );

    let mut arrived = eventually("each line, twice", || {
        let lines = scene.backend.logs().into_iter().map(|log| log.text);
        let lines: Vec<_> = lines.filter(|line| line.starts_with("known ")).collect();
        (lines.len() == 2 * LINES.len()).then_some(lines)
    });
    arrived.sort();
    arrived.dedup();
    assert_eq!(arrived, expected);

    otlp_is_redacted_wherever_it_holds_text(&scene);
}

fn otlp_is_redacted_wherever_it_holds_text(scene: &Scene) {
    let (url, redacted) = ("https://rpc.example.com/v1/KEY", "https://rpc.example.com/<redacted>");
    let error = format!("error sending request for url ({url})");
    let mut flat = span(
        &format!("GET {url}"),
        json!({
            "url.full": url, "http.url": url, "url.path": "/v1/KEY", "url.query": "key=KEY",
            "http.target": "/v1/KEY?k=KEY", "http.response.status_code": 500, "peer": "b",
        }),
    );
    flat["status"] = json!({"code": 2, "message": error});
    flat["events"] =
        json!([{"name": error, "attributes": attributes(&json!({"exception.message": error}))}]);
    let nested = span("nested", json!({"tried": [url], "request": {"to": {"url": url}}}));
    let mut served = span("served", json!({"url.path": "/blobs", "http.target": "/blobs?k=KEY"}));
    served["kind"] = json!(2);
    let resource = json!({"process.command_line": format!("node --rpc {url}")});
    assert!(scene.send_otlp("traces", &scene::traces(resource, vec![flat, nested, served])));
    assert!(scene.send_otlp("logs", &scene::logs(&[json!({"structured": {"url": url}})])));
    assert!(scene.send_otlp("metrics", &scene::gauge(json!({}), "calls", json!({"to": url}))));

    let flat = scene.backend.wait_for_span(&format!("GET {redacted}"));
    scene::assert_has(
        &flat.attributes,
        &[
            ("url.full", redacted),
            ("http.url", redacted),
            ("url.path", "/<redacted>"),
            ("http.response.status_code", r#"{"intValue":"500"}"#),
            ("peer", "b"),
        ],
    );
    assert_eq!(flat.attributes.len(), 7, "{flat:?}");
    assert_eq!(flat.json["status"]["message"], error.replace(url, redacted));
    assert!(scene.backend.wait_for_span("nested").attributes["request"].contains(redacted));
    let served = scene.backend.wait_for_span("served").attributes;
    scene::assert_has(&served, &[("url.path", "/blobs"), ("http.target", "/blobs?<redacted>")]);
    assert!(scene.backend.wait_for_log("structured").text.contains("kvlistValue"));
    assert_eq!(scene.backend.wait_for_series("calls")[0]["to"], redacted);
    assert!(!scene.backend.received().contains("KEY"));
}

/// `URLS=5000` makes it a long run.
#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_key_anywhere_in_a_url_but_its_host_never_arrives_and_json_stays_json() {
    let cases = planted(std::env::var("URLS").map_or(250, |count| count.parse().unwrap()));
    let scene = Scene::new();
    scene.host.lift_journal_limit();
    scene.apply("").ok();

    log_as(&scene.host, NODE, &Vec::from_iter(cases.iter().map(|case| &case.line)));
    // OTTL is slower, and runs the same patterns: 7 is prime to the 8 spellings.
    let by_otlp: Vec<_> = cases.iter().step_by(7).map(|case| json!(case.line)).collect();
    for lines in by_otlp.chunks(100) {
        let spans = lines.iter().map(|line| span("case", json!({"error": line}))).collect();
        assert!(scene.send_otlp("logs", &scene::logs(lines)));
        assert!(scene.send_otlp("traces", &scene::traces(json!({}), spans)));
    }

    let number = |line: &str| line.split_once("case ")?.1.split_once(':')?.0.parse::<usize>().ok();
    let arrived = eventually("every line", || {
        let logs = scene.backend.logs().into_iter().map(|log| log.text);
        let spans = scene.backend.spans().into_iter().map(|span| span.attributes["error"].clone());
        let lines: Vec<_> =
            logs.chain(spans).filter_map(|line| Some((number(&line)?, line))).collect();
        (lines.len() == cases.len() + 2 * by_otlp.len()).then_some(lines)
    });
    let mut faults = BTreeMap::new();
    for (number, line) in arrived {
        let case = &cases[number];
        let is_whole = |json: Value| json["try"] == 2;
        if line.contains(&case.key)
            || case.is_json && !serde_json::from_str(&line).is_ok_and(is_whole)
        {
            faults.insert(&case.line, line);
        }
    }
    assert!(faults.is_empty(), "{} lines: {faults:#?}", faults.len());
}
