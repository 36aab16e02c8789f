//! How many journal lines a preset's pipeline takes in a second, with redaction and without.

use std::thread;
use std::time::{Duration, Instant};

use crate::scene::{NODE, log_as};
use crate::support::{Package, TestHost};

const LINES: usize = 100_000;

/// How many ways `line` has to hold a URL or a secret.
const KINDS: usize = 5;

/// `RUNS=1` makes it a short run.
#[test]
#[ignore = "a measurement: run bench/pipeline"]
fn measure_the_journal_pipeline() {
    let runs = std::env::var("RUNS").map_or(3, |count| count.parse().unwrap());
    for one_in in [10, 1] {
        let host = TestHost::with_sink();
        host.serve(Package::pinned());
        host.lift_journal_limit();
        let kind = |number: usize| number.is_multiple_of(one_in).then_some(number / one_in % KINDS);
        log_as(&host, NODE, &Vec::from_iter((0..LINES).map(|number| line(number, kind(number)))));

        for preset in ["decdn", "host"] {
            println!("{LINES} lines, a URL or a secret in one of {one_in}, preset {preset}");
            // In turns, so that other work on the machine weighs on both alike.
            let pair = |_| ["preset", "none"].map(|redact| read_all(&host, preset, redact));
            let pairs = Vec::from_iter((0..runs).map(pair));
            let [by_clock, by_cpu] = [0, 1].map(|index| {
                median(
                    pairs.iter().map(|[redacted, plain]| plain[index] / redacted[index]).collect(),
                )
            });
            println!(
                "  redaction keeps {by_clock:.2} of the throughput, and {by_cpu:.2} by CPU time"
            );
        }
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn line(number: usize, kind: Option<usize>) -> String {
    let key = format!("{:032x}", (number as u128 + 1).wrapping_mul(u128::MAX / 257 * 101));
    let message = match kind {
        Some(0) => format!("request to https://rpc.example.com/v3/{key} failed"),
        Some(1) => format!("login with password={key} failed"),
        Some(2) => format!("sent Authorization: Bearer {key}"),
        Some(3) => format!(r#"got {{\"api_key\":\"{key}\"}} from a peer"#),
        Some(_) => format!("the backend refused glc_{key}"),
        None => format!("served blob {key} to a peer in 12 ms"),
    };
    format!(
        r#"{{"timestamp":"2026-12-26T08:00:00.123456Z","level":"INFO","fields":{{"message":"{message}"}},"target":"decdn_node::serve"}}"#
    )
}

/// Starts Alloy at the journal's first line. Returns a line's seconds by the clock, and of CPU.
fn read_all(host: &TestHost, preset: &str, redact: &str) -> [f64; 2] {
    let spec = format!(
        "enabled = true\nregion = 'eu-west'\nsettle_time = '0s'\npreset = '{preset}'\nredact = '{redact}'\n"
    );
    host.apply(&(spec + &Package::pinned().spec())).ok();
    host.run("systemctl stop alloy; rm -r /var/lib/alloy/data");
    host.run("systemctl start alloy");
    // From the first line that is sent, so that loading the config does not count.
    let [first, last] = [1, LINES].map(|lines| wait_for(host, lines));
    let lines = last.lines - first.lines;
    let seconds = (last.time - first.time).as_secs_f64() / lines;
    let cpu = (last.cpu - first.cpu) / lines;
    let status = host.read(&format!("/proc/{}/status", host.service("MainPID")));
    let memory =
        status.lines().filter(|line| line.starts_with("VmHWM") || line.starts_with("RssAnon"));
    let memory = Vec::from_iter(memory.flat_map(str::split_whitespace)).join(" ");
    let (rate, micros) = (1.0 / seconds, cpu * 1e6);
    println!("  redact = {redact}: {rate:.0} lines a second, {micros:.0} µs of CPU each, {memory}");
    [seconds, cpu]
}

struct Progress {
    time: Instant,
    lines: f64,
    cpu: f64,
}

fn wait_for(host: &TestHost, wanted: usize) -> Progress {
    let started = Instant::now();
    loop {
        let metrics = host.exec(&["curl", "-s", "-m20", "http://127.0.0.1:12345/metrics"]).output();
        let sum = |name: &str| -> f64 {
            let series = metrics.stdout.lines().filter(|line| line.starts_with(name));
            series.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum()
        };
        let lines = sum("loki_write_sent_entries_total{");
        if lines >= wanted as f64 {
            let cpu = sum("alloy_resources_process_cpu_seconds_total");
            return Progress { time: Instant::now(), lines, cpu };
        }
        assert!(started.elapsed().as_secs() < 600);
        thread::sleep(Duration::from_millis(250));
    }
}
