//! How many journal lines the default pipeline takes in a second, and in how much memory.

use std::thread;
use std::time::{Duration, Instant};

use crate::scene::{NODE, alloy_metric, log_as};
use crate::support::{Package, TestHost};

const LINES: usize = 100_000;
const CONFIG: &str = "/etc/alloy/config.alloy";

#[test]
#[ignore = "a measurement: run bench/pipeline"]
fn measure_the_journal_pipeline() {
    for one_url_in in [10, 1] {
        let host = TestHost::with_sink();
        host.serve(Package::pinned());
        host.lift_journal_limit();
        let spec = "enabled = true\nregion = 'eu-west'\nsettle_time = '0s'\n";
        host.apply(&(spec.to_owned() + &Package::pinned().spec())).ok();
        host.run("systemctl stop alloy");
        log_as(&host, NODE, &Vec::from_iter((0..LINES).map(|n| line(n, n % one_url_in == 0))));

        println!("{LINES} lines, one in {one_url_in} with a URL");
        let redacted = read_all(&host, "as installed");
        let config = host.read(CONFIG);
        let around = config
            .replace("loki.process.redact_urls.receiver", "loki.process.daemon_level.receiver");
        assert_ne!(around, config);
        host.write(CONFIG, around, 0o644);
        let plain = read_all(&host, "with no redaction");
        let [by_clock, by_cpu] = [0, 1].map(|index| plain[index] / redacted[index]);
        println!("  redaction keeps {by_clock:.2} of the throughput, and {by_cpu:.2} by CPU time");
    }
}

fn line(number: usize, has_url: bool) -> String {
    let message = match has_url {
        true => format!("request to https://rpc.example.com/v3/{number:032x} failed"),
        false => format!("served blob {number:032x} to a peer in 12 ms"),
    };
    format!(
        r#"{{"timestamp":"2026-12-26T08:00:00.123456Z","level":"INFO","fields":{{"message":"{message}"}},"target":"decdn_node::serve"}}"#
    )
}

/// Starts Alloy at the journal's first line. Returns the seconds by the clock, and of CPU.
fn read_all(host: &TestHost, name: &str) -> [f64; 2] {
    let started = Instant::now();
    host.run("rm -r /var/lib/alloy/data; systemctl start alloy");
    while alloy_metric(host, &["loki_write_sent_entries_total{"]) < LINES as f64 {
        assert!(started.elapsed().as_secs() < 600);
        thread::sleep(Duration::from_millis(250));
    }
    let seconds = started.elapsed().as_secs_f64();
    let cpu = alloy_metric(host, &["alloy_resources_process_cpu_seconds_total"]);
    let status = host.read(&format!("/proc/{}/status", host.service("MainPID")));
    let memory =
        status.lines().filter(|line| line.starts_with("VmHWM") || line.starts_with("RssAnon"));
    let memory = Vec::from_iter(memory.flat_map(str::split_whitespace)).join(" ");
    println!("  {name}: {:.0} lines a second, {cpu:.1} s of CPU, {memory}", LINES as f64 / seconds);
    host.run("systemctl stop alloy");
    [seconds, cpu]
}
