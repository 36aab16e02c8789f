//! What `doctor` says was delivered, against what a backend has.

use jiff::Timestamp;

use crate::mock::{Answer, reply};
use crate::scene::*;
use crate::support::{Backend, Report, TestHost, eventually};

fn detail<'a>(report: &'a Report, chain: &str) -> &'a str {
    link(report, chain, "delivery")["detail"].as_str().unwrap()
}

fn delivered(report: &Report, chain: &str) -> usize {
    detail(report, chain).split(' ').next().unwrap().parse().unwrap()
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn samples_that_the_backend_has_not_answered_are_not_delivered() {
    let Scene { host, prometheus, .. } = &Scene::new();
    prometheus.answer_alloy(Answer::Stall);
    host.apply(&spec("node_enabled = false\nhost_scrape_interval = '2s'")).ok();
    prometheus.wait_for_alloy();

    let report = doctor(host, &["--window", "1s"]);
    assert_eq!(delivered(&report, "metrics"), 0, "{report:?}");
    assert_ne!(link(&report, "metrics", "delivery")["state"], "ok");

    prometheus.answer(reply(503, ""));
    assert_eq!(first_broken(&doctor(host, &["--window", "1s"])), ["metrics: backend"]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn it_waits_for_a_scrape_and_claims_nothing_of_the_time_before_a_restart() {
    let host = &TestHost::with_alloy_release();
    let backend = Backend::start(host);
    host.apply(&spec(
        "node_enabled = false\nhost_scrape_interval = '15s'\nself_metrics_set = 'minimal'",
    ))
    .ok();
    backend.set_down(true);
    assert_eq!(
        first_broken(&doctor(host, &[])),
        ["metrics: backend", "logs: backend", "traces: backend"]
    );

    host.run("systemctl stop alloy");
    backend.set_down(false);
    let stopped = Timestamp::now().as_second();
    host.run("systemctl start alloy");
    host.wait_until("curl -f 127.0.0.1:12345/-/ready");
    let report = doctor(host, &["--window", "80s"]).ok();

    assert_eq!(link(&report, "metrics", "delivery")["state"], "ok", "{report:?}");
    assert!(delivered(&report, "metrics") <= backend.samples("{job!=''}").len());
    let since = report.json["counts_since"].as_str().unwrap();
    assert!(since.parse::<Timestamp>().unwrap().as_second() >= stopped - 2);
    assert!(link(&report, "alloy", "counts")["detail"].as_str().unwrap().contains(since));
    assert!(!report.printed.contains("0 lost"), "{report:?}");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn each_sink_is_followed_through_the_spool() {
    let host = &TestHost::with_alloy_release();
    let backend = Backend::start(host);
    let keys = "self_metrics_set = 'minimal'\nnode_enabled = false\n\
                host_metrics_enabled = false\nhost_scrape_interval = '2s'\nbatch_timeout = '200ms'";
    host.apply(&spec(keys)).ok();
    host.run("echo a line | systemd-cat");
    backend.wait_for_log("a line");

    let report = eventually("a scrape", || {
        Some(doctor(host, &[]).ok()).filter(|it| link(it, "metrics", "delivery")["state"] == "ok")
    });
    assert!(
        !report.printed.contains("unchecked") && report.codes_at("warning").is_empty(),
        "{report:?}"
    );
    for (chain, sink) in
        [("metrics", "prometheus.remote_write.cloud"), ("logs", "loki.write.cloud")]
    {
        assert_eq!(link(&report, chain, "delivery")["subject"], sink);
        assert!(delivered(&report, chain) > 0, "{report:?}");
    }

    backend.set_down(true);
    assert_eq!(
        first_broken(&doctor(host, &[])),
        ["metrics: backend", "logs: backend", "traces: backend"]
    );
}
