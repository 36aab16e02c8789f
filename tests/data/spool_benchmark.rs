//! What the spool costs in memory and in CPU, and how fast it catches up.

use std::thread;
use std::time::{Duration, Instant};

use crate::scene::{NODE, log_as};
use crate::support::{Background, Package, TestHost, eventually};

const SPEC: &str = "enabled = true\nregion = 'eu-west'\nsettle_time = '0s'\n";

/// Takes everything at the endpoints of the secret file, after the seconds that it is given.
const SLOW_SINK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hosts/slow-sink");

fn installed() -> TestHost {
    let host = TestHost::with_alloy_release();
    host.lift_journal_limit();
    host.apply(&(SPEC.to_owned() + &Package::pinned().spec())).ok();
    host
}

fn sink(host: &TestHost, delay: &str) -> Background {
    let (certificate, _) = host.server_identity();
    Background::start(host.beside(SLOW_SINK).arg(certificate.parent().unwrap()).arg(delay))
}

fn cpu_seconds(host: &TestHost, pid: &str) -> f64 {
    let stat = host.read(&format!("/proc/{pid}/stat"));
    let fields = Vec::from_iter(stat.split(' '));
    fields[13..15].iter().map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum()
}

fn peak_memory(host: &TestHost) -> String {
    let megabytes = "awk '/^VmHWM/ { printf \"%.1f MB\", $2 * 1024 / 1e6 }'";
    host.run(&format!("{megabytes} /proc/{}/status", host.spool("MainPID")))
}

fn loki(host: &TestHost, field: &str) -> u64 {
    host.spool_stats()["loki"].pointer(field).unwrap().as_u64().unwrap()
}

fn await_empty_queue(host: &TestHost) {
    eventually("an empty queue", || (loki(host, "/waiting/requests") == 0).then_some(()));
}

fn lines(count: usize) -> Vec<String> {
    let line = |_| {
        let message = format!("served blob {:032x} to a peer in 12 ms", fastrand::u128(..));
        format!(
            r#"{{"timestamp":"2026-12-26T08:00:00.123456Z","level":"INFO","fields":{{"message":"{message}"}}}}"#
        )
    };
    (0..count).map(line).collect()
}

#[test]
#[ignore = "a measurement: run bench/spool"]
fn measure_the_spools_share_of_the_cpu() {
    const LINES: usize = 300_000;
    let host = installed();
    let _sink = sink(&host, "0");
    await_empty_queue(&host);
    host.run("systemctl stop alloy");
    log_as(&host, NODE, &lines(LINES));
    let (before, started) = (cpu_seconds(&host, &host.spool("MainPID")), Instant::now());
    host.run("systemctl start alloy");
    while loki(&host, "/delivered/items") < LINES as u64 {
        assert!(started.elapsed().as_secs() < 600);
        thread::sleep(Duration::from_secs(1));
    }
    let rate = LINES as f64 / started.elapsed().as_secs_f64();
    let spool = cpu_seconds(&host, &host.spool("MainPID")) - before;
    let alloy = cpu_seconds(&host, &host.service("MainPID"));
    let share = 100.0 * spool / alloy;
    println!(
        "at {rate:.0} lines a second: {spool:.2} s of CPU, {share:.1}% of Alloy's {alloy:.1} s"
    );
    println!("peak memory: {}", peak_memory(&host));
}

#[test]
#[ignore = "a measurement: run bench/spool"]
fn measure_the_spools_memory_by_its_backlog() {
    let host = installed();
    let noise = "head -c 48M /dev/urandom | base64 -w 40000 | systemd-cat";
    for megabytes in [10, 100, 500] {
        while loki(&host, "/waiting/bytes") < megabytes * 1_000_000 {
            let before = loki(&host, "/waiting/bytes");
            host.run(&if megabytes == 10 { noise.replace("48M", "8M") } else { noise.into() });
            host.wait_for_spool("/loki/waiting/bytes", before + megabytes.min(55) * 1_000_000);
        }
        let waiting = loki(&host, "/waiting/bytes") / 1_000_000;
        println!("with {waiting} MB waiting, peak memory: {}", peak_memory(&host));
    }
    for unit in ["alloy", "alloy-host-spool.socket alloy-host-spool"] {
        let started = Instant::now();
        host.run(&format!("systemctl stop {unit}"));
        println!("in that outage, `systemctl stop {unit}`: {:.2?}", started.elapsed());
    }
    let _sink = sink(&host, "0");
    host.run("systemctl start alloy-host-spool");
    await_empty_queue(&host);
    println!("a new process has delivered it all, peak memory: {}", peak_memory(&host));
}

#[test]
#[ignore = "a measurement: run bench/spool"]
fn measure_the_spools_catching_up() {
    const SECONDS: u64 = 300;
    let host = installed();
    host.write("/run/lines", lines(10).join("\n") + "\n", 0o644);
    host.run("systemd-run -q sh -c 'while cat /run/lines; do sleep 1; done'");
    thread::sleep(Duration::from_secs(SECONDS));
    let (requests, delivered) = (loki(&host, "/waiting/requests"), loki(&host, "/delivered/items"));
    let _sink = sink(&host, "0.1");

    // The pause before its next try is no part of the rate.
    host.wait_for_spool("/loki/delivered/items", delivered);
    let started = Instant::now() - Duration::from_millis(100);
    await_empty_queue(&host);

    let time = started.elapsed().as_secs_f64();
    let factor = SECONDS as f64 / time;
    println!(
        "{SECONDS} s of logs in {requests} requests: {time:.2} s, {factor:.0} times real time"
    );
}
