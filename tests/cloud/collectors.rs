//! Which pipelines a collector gets, and that Alertmanager reads matchers the same way.

use std::process::Command;

use serde_json::{Value, json};

use crate::platform::{Platform, STACK};

/// Each collector's pipelines, as a line of names.
fn assigned(platform: &Platform) -> Vec<String> {
    let report = platform.run(&["collectors"]).ok();
    assert_eq!(report.json["diagnostics"], json!([]));
    let names = |collector: &Value| {
        Vec::from_iter(collector["pipelines"].as_array().unwrap().iter().flat_map(Value::as_str))
            .join(",")
    };
    report.json["collectors"].as_array().unwrap().iter().map(names).collect()
}

#[test]
fn collectors_are_listed_with_their_pipelines_and_never_written() {
    let platform = Platform::new().applied();
    let local = json!({ "collector.os": "linux", "environment": "production", "role": "app" });
    let mut state = platform.cloud.state();
    let stack = state.stacks.get_mut(&STACK).unwrap();
    stack.collectors = vec![
        json!({ "id": "a", "localAttributes": local }),
        json!({ "id": "b", "localAttributes": local, "remoteAttributes": { "role": "edge", "collector.os": "x" } }),
        json!({ "id": "c", "localAttributes": local, "enabled": false }),
        json!({ "id": "d", "localAttributes": local, "collectorType": "COLLECTOR_TYPE_OTEL" }),
        json!({ "id": "e", "localAttributes": { "collector.os": "linux", "environment": "production-2" } }),
    ];
    let theirs = json!({ "id": "7", "name": "theirs", "matchers": ["collector.ID=e"] });
    stack.pipelines.insert("theirs".into(), theirs);
    drop(state);

    let expected = ["app_logs,app_metrics,app_traces", "app_metrics", "", "", "app_logs,theirs"];
    assert_eq!(assigned(&platform), expected);
    assert_eq!(platform.cloud.writes(), [""; 0]);
}

/// Debian's amtool has no dotted or quoted names, so none are here.
#[test]
#[ignore = "needs amtool: run scripts/test"]
fn matchers_select_what_amtool_routes() {
    let texts = [
        "prod",
        "\"\"",
        "\"prod|dev\"",
        "pro",
        "pro.*",
        ".+",
        ".*",
        "\"(?i)PROD\"",
        "\"a b\"",
        "\"a,b\"",
        r#""\d+""#,
        r#""\\d+""#,
        r#""\w+""#,
        r#""say \"hi\"""#,
        r#""a\nb""#,
        "a.b",
        r#""a\.b""#,
        "é",
        r#""\Qa.b\E""#,
        "\"[[:alpha:]]{4}\"",
        "\"x{,2}\"",
        "\"^prod$\"",
        r#""\s*""#,
        r#""\pL+""#,
    ];
    let values = [
        "prod",
        "PROD",
        "dev",
        "production",
        "preprod",
        "prod|dev",
        "a b",
        "a,b",
        "123",
        "١٢",
        r"\d+",
        "say \"hi\"",
        "a\nb",
        "a.b",
        "axb",
        "é",
        "x{,2}",
        "xx",
    ];
    let mut matchers = Vec::new();
    for (text, operator) in texts.iter().flat_map(|text| ["=", "!=", "=~", "!~"].map(|o| (text, o)))
    {
        matchers.push(vec![format!("env{operator}{text}")]);
    }
    matchers.push(vec![" env =~ \"p.*\" ".into(), "zone = eu".into()]);
    matchers.push(vec!["env=prod".into(), "zone!=eu".into()]);
    let name = |number: usize| format!("p{number:03}");
    let mut labels = Vec::from_iter(values.map(|value| json!({ "env": value, "zone": "eu" })));
    labels.push(json!({ "zone": "eu" }));

    let platform = Platform::new().applied();
    let mut state = platform.cloud.state();
    let stack = state.stacks.get_mut(&STACK).unwrap();
    let pipeline = |(n, matchers)| {
        (name(n), json!({ "name": name(n), "enabled": true, "matchers": matchers }))
    };
    stack.pipelines = matchers.iter().enumerate().map(pipeline).collect();
    let collector = |(n, labels)| json!({ "id": name(n), "localAttributes": labels });
    stack.collectors = labels.iter().enumerate().map(collector).collect();
    drop(state);

    let route =
        |(n, matchers)| json!({ "receiver": name(n), "matchers": matchers, "continue": true });
    let config = json!({
        "route": { "receiver": name(0), "routes": Vec::from_iter(matchers.iter().enumerate().map(route)) },
        "receivers": Vec::from_iter((0..matchers.len()).map(|n| json!({ "name": name(n) }))),
    });
    platform.write("alertmanager.yml", &config.to_string());
    let routed = |labels: &Value| {
        let pairs =
            labels.as_object().unwrap().iter().map(|(name, value)| format!("{name}={value}"));
        let mut amtool = Command::new("amtool");
        amtool
            .args(["config", "routes", "test", "--config.file"])
            .arg(platform.path("alertmanager.yml"));
        let output = amtool.args(pairs).output().expect("amtool is on PATH");
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    for (labels, ours) in labels.iter().zip(assigned(&platform)) {
        assert_eq!(ours, routed(labels), "for {labels}");
    }
}
