//! `apply` probes a changed secret before it restarts Alloy.

use crate::mock::{Answer, Mock, refusal, reply};
use crate::scene::{Scene, assert_error, basic, discreet, doctor, set_secret, spec};
use crate::support::{HostCommand, TestHost};

const NEW_TOKEN: &str = "glc_planted0second";

fn apply(host: &TestHost, keys: &str) -> HostCommand {
    host.alloy_host(&["apply", "-f", "-"]).stdin(spec(keys))
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_rejected_secret_is_refused_and_alloy_runs_on() {
    let (Scene { host, loki, .. }, _node) = &Scene::installed("");
    let elsewhere = Mock::https(host, 9500, reply(204, ""));
    discreet(apply(host, "")).ok();
    assert!(loki.requests().is_empty(), "an unchanged secret is not probed");
    set_secret(host, "GC_API_TOKEN", NEW_TOKEN);
    let (before, pid) = (host.snapshot(), host.service("MainPID"));

    loki.answer(refusal("invalid token"));
    assert_error(&discreet(apply(host, "")), "token-rejected", "GC_API_TOKEN");
    assert_eq!(loki.requests()[0].header("authorization"), Some(&*basic("222222", NEW_TOKEN)));
    loki.answer(Answer::Reply(307, "Location: https://loki.test:9500/\r\n".into(), "".into()));
    assert_error(&discreet(apply(host, "")), "wrong-url", "redirect");

    assert!(elsewhere.requests().is_empty());
    host.snapshot().assert_same(&before);
    assert_eq!(host.service("MainPID"), pid);
    assert_eq!(host.files_holding(NEW_TOKEN), ["/etc/grafana-alloy.env"]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_rejected_inventory_token_never_replaces_the_one_that_works() {
    let Scene { host, prometheus, .. } = &Scene::new();
    host.run("rm /etc/grafana-alloy.env");
    let keys = |token: &str| {
        format!(
            "api_token = '{token}'\nlogs_enabled = false\nprom_username = '1'\n\
             prom_url = 'https://localhost:9443/p'\notlp_endpoint = 'https://localhost:9444/otlp'"
        )
    };
    discreet(apply(host, &keys("glc_planted0first"))).ok();
    let (before, pid) = (host.snapshot(), host.service("MainPID"));

    prometheus.answer(refusal("invalid scope requested"));
    assert_error(&discreet(apply(host, &keys(NEW_TOKEN))), "scope-missing", "metrics:write");

    host.snapshot().assert_same(&before);
    assert_eq!(host.service("MainPID"), pid);
    assert!(host.files_holding(NEW_TOKEN).is_empty());
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn no_answer_only_warns() {
    let (Scene { host, prometheus, otlp, loki }, _node) = Scene::installed("");
    let pid = host.spool("MainPID");
    set_secret(&host, "GC_API_TOKEN", NEW_TOKEN);
    drop(prometheus);
    loki.answer(reply(503, ""));
    otlp.answer(reply(429, ""));

    let report = discreet(apply(&host, "")).ok();

    let warnings = ["connection-failed", "endpoint-unavailable", "endpoint-unavailable"];
    assert_eq!(report.codes_at("warning"), warnings);
    assert_ne!(host.spool("MainPID"), pid);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn loopback_checks_never_use_a_proxy() {
    let Scene { host, .. } = &Scene::new();
    let _node = Mock::http(host, 9090, reply(200, "up 1\n"));
    let proxy = Mock::http(host, 3128, Answer::Tunnel);
    let with_proxy = |command: HostCommand| {
        let names = ["http_proxy", "HTTP_PROXY"].into_iter();
        discreet(names.fold(command, |command, name| command.env(name, "http://127.0.0.1:3128")))
    };
    let key = "proxy_url = 'http://127.0.0.1:3128'";
    discreet(apply(host, key)).ok();
    set_secret(host, "GC_API_TOKEN", NEW_TOKEN);

    with_proxy(apply(host, key)).ok();
    with_proxy(host.alloy_host(&["status"])).ok();
    with_proxy(host.alloy_host(&["doctor"])).ok();

    let mut lines: Vec<_> = proxy.requests().into_iter().map(|request| request.line).collect();
    lines.sort();
    lines.dedup();
    let endpoints = ["loki.test:9445", "otlp.test:9444", "prometheus.test:9443"];
    assert_eq!(lines, endpoints.map(|endpoint| format!("CONNECT {endpoint}")));

    proxy.answer(reply(403, ""));
    let broken = crate::scene::first_broken(&doctor(host, &[]));
    assert_eq!(broken, ["metrics: proxy", "logs: proxy", "traces: proxy"]);
}
