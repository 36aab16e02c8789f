use crate::support::TestHost;
use crate::*;

const NODE_TOML: &str = "/etc/decdn/node.toml";
const ORIGINAL: &str =
    "# ours\nrpc_key = \"hunter2\"\n\n[observability] # how we watch\nmetrics_port = 9090\n";

fn with_node(config: &str) -> TestHost {
    let host = fresh();
    host.run("useradd -r -U decdn; install -d -o decdn -g decdn -m 750 /etc/decdn");
    host.write(NODE_TOML, config, 0o640);
    host.write(
        "/etc/systemd/system/decdn-node.service",
        "[Service]\nExecStart=sleep infinity\n",
        0o644,
    );
    host.run(&format!("chown decdn: {NODE_TOML}; systemctl start decdn-node"));
    host
}

fn editing(more: &str) -> String {
    spec(&format!("node_config = '{NODE_TOML}'\n{more}"))
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_one_key_is_set_and_taken_out_and_the_node_restarts_only_then() {
    let host = with_node(ORIGINAL);
    let before = host.snapshot();
    let node_pid = || host.run("systemctl show -P MainPID decdn-node");
    let first = node_pid();

    let report = host.apply(&editing("")).ok();
    let edited: toml::Table = host.read(NODE_TOML).parse().unwrap();
    assert_eq!(edited["observability"]["otlp_endpoint"].as_str(), Some("http://127.0.0.1:4317"));
    assert_eq!(host.run(&format!("stat -c '%U:%G %a' {NODE_TOML}")), "decdn:decdn 640");
    assert!(!report.printed.contains("hunter2") && host.files_holding("hunter2") == [NODE_TOML]);
    let second = node_pid();
    host.apply(&editing("memory_max = '1G'")).ok();
    status(&host).ok();
    assert!(first != second && second == node_pid());

    host.apply(OFF).ok();
    host.snapshot().assert_same(&before);
    assert_ne!(node_pid(), second);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn another_endpoint_or_a_link_is_refused() {
    let host = with_node(&format!("{ORIGINAL}otlp_endpoint = \"http://collector:4317\"\n"));
    assert_refused(&host, &editing(""), &["otlp-endpoint-conflict"]);
    host.run(&format!("ln -sf /etc/shadow {NODE_TOML}"));
    assert_refused(&host, &editing(""), &["invalid-value"]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_operators_own_endpoint_is_left_alone() {
    let host = with_node(&format!("{ORIGINAL}otlp_endpoint = \"http://localhost:4317\"\n"));
    let before = host.snapshot();

    let reports = [host.apply(&editing("")).ok(), host.apply(OFF).ok()];

    assert!(
        reports.iter().flat_map(|report| report.changes()).all(|change| !change.contains("decdn"))
    );
    host.snapshot().assert_same(&before);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_node_that_disagrees_is_a_warning_in_preflight_and_an_error_in_status() {
    let host = with_node(&ORIGINAL.replace("9090", "9091"));
    assert_eq!(host.preflight(&spec("")).ok().codes_at("warning"), ["node-wiring", "node-wiring"]);
    host.apply(&spec("")).ok();
    assert_eq!(status(&host).codes(), ["node-wiring", "node-wiring"]);
    assert_eq!(host.read(NODE_TOML), ORIGINAL.replace("9090", "9091"));

    host.write(NODE_TOML, format!("{ORIGINAL}otlp_endpoint = 'http://127.0.0.1:4317'\n"), 0o640);
    status(&host).ok();
}
