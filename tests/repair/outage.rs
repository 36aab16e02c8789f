//! The backend is out of reach.

use test_support::eventually;

use crate::*;

const DEAD: &str = "loki_url = 'https://localhost:1/loki/api/v1/push'\n";

/// Logs more than `loki.write` holds, so that it blocks.
fn fill_the_queue(host: &TestHost) {
    host.lift_journal_limit();
    let lines = "head -c 12000000 /dev/urandom | base64 -w 40000";
    host.run(&format!("systemd-run --quiet --wait --collect sh -c '{lines}'"));
    let read = || {
        let counters = host.run("curl -s http://127.0.0.1:12345/metrics");
        let line =
            counters.lines().find(|line| line.starts_with("loki_source_journal_target_lines"));
        line?.rsplit(' ').next()?.parse::<u32>().ok().filter(|lines| *lines > 250)
    };
    eventually("the journal source to block", || {
        let before = read()?;
        std::thread::sleep(std::time::Duration::from_secs(2));
        (read()? == before).then_some(())
    });
}

/// With no spool to relieve it, Alloy can't stop. systemd would wait a day, so only our own bound
/// lets the test end.
const NO_BOUND: &str = "buffer = 'memory'\nstop_timeout_sec = 86400\n";

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_fix_for_an_outage_lands_with_a_warning_of_the_backlog() {
    let (backend, host) = with_backend();
    host.apply(&spec(&format!("{DEAD}{NO_BOUND}"))).ok();
    fill_the_queue(&host);
    // Any plan tells of the outage. Only one with a restart warns of what that would drop.
    let at_stake = "loki.write.cloud (logs)";
    let plan = host.plan(&spec(&format!("{DEAD}{NO_BOUND}"))).ok();
    assert!(plan.printed.contains("loki.write.cloud wait") && !plan.printed.contains(at_stake));
    let plan = host.plan(&spec(&format!("{DEAD}{NO_BOUND}memory_max = '2G'"))).ok();
    assert!(plan.codes_at("warning").iter().all(|code| *code == "backlog"), "{plan:?}");
    assert!(plan.printed.contains(at_stake));

    let started = std::time::Instant::now();
    let report = host.apply(&spec(NO_BOUND)).ok();
    println!("the fix took {:?}", started.elapsed());

    assert_eq!(report.codes_at("warning"), ["backlog", "reload-failed"]);
    assert_eq!(report.changes().last().unwrap(), "restart alloy.service");
    log(&host, "after the fix");
    backend.wait_for_log("after the fix");
    let plan = host.plan(&spec(&format!("{NO_BOUND}memory_max = '2G'"))).ok();
    assert!(plan.codes_at("warning").is_empty(), "{plan:?}");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn teardown_does_not_wait_for_a_dead_endpoint() {
    let host = fresh();
    let before = host.snapshot();
    host.apply(&spec(&format!("{DEAD}{NO_BOUND}"))).ok();
    log(&host, "never sent");
    host.wait_until(
        "curl -s http://127.0.0.1:12345/metrics | grep -q '^loki_write_batch_retries.* [1-9]'",
    );

    let started = std::time::Instant::now();
    host.apply("enabled = false").ok();
    println!("teardown took {:?}", started.elapsed());

    host.snapshot().assert_same(&before);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn require_delivery_is_green_only_on_the_backends_word() {
    let rejected = "lines wait in the spool, as the Loki endpoint rejects";
    require_delivery("disk", rejected, ["samples wait in the spool", "spans wait in the spool"]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn in_memory_require_delivery_is_green_only_on_the_backends_word() {
    let waiting = [
        "the metrics of prometheus.remote_write.cloud wait",
        "the traces of otelcol.exporter.otlphttp.cloud wait",
    ];
    require_delivery("memory", "the logs of loki.write.cloud were refused", waiting);
}

/// With the words for logs that are rejected, and for metrics and traces in an outage.
fn require_delivery(buffer: &str, rejected: &str, [metrics, traces]: [&str; 2]) {
    let (backend, host) = with_backend();
    let keys = |more: &str| {
        spec(&format!(
            "require_delivery = true\nbuffer = '{buffer}'\nhost_scrape_interval = '1s'\n{more}"
        ))
    };
    host.apply(&keys("")).ok();
    assert!(!backend.series("up").is_empty() && !backend.logs().is_empty());
    let before = host.snapshot();

    // It loads, is healthy and passes the probes, and every line is refused.
    backend.set_unscoped(true);
    let report = host.apply(&keys("memory_max = '2G'"));
    assert_red(&report, 3, "not-delivered", rejected);
    assert!(!report.printed.contains(metrics), "{report:?}");
    host.snapshot().assert_same(&before);

    backend.set_unscoped(false);
    backend.set_down(true);
    let pid = host.service("MainPID");
    let span = r#"{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"ID","spanId":"0000000000000001","name":"a"}]}]}]}"#;
    for id in 1..40 {
        let span = span.replace("ID", &format!("{id:032x}"));
        host.run(&format!("curl -sf -H 'Content-Type: application/json' -d '{span}' http://127.0.0.1:4318/v1/traces"));
    }
    let report = host.apply(&keys("delivery_timeout = '12s'"));
    assert_red(&report, 1, "not-delivered", metrics);
    assert_red(&report, 1, "not-delivered", traces);
    assert_eq!(host.service("MainPID"), pid);
}
