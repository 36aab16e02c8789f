//! What is lost when there is much data, the backend fails, or something on the host does.

use std::collections::BTreeSet;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::scene::{self, NODE, Scene, alloy_metric, log_as, span};
use crate::support::eventually;

/// In each second there is also one scrape.
const LINES_A_SECOND: usize = 10;
const SPANS_A_SECOND: usize = 5;

const POSITIONS: &str = "/var/lib/alloy/data/loki.source.journal.host/positions.yml";
/// The spool tries again within 15 s, and Alloy's OTLP exporter within 45.
const CATCH_UP: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Down,
    Failing,
    Revoked,
    /// The backend is down, and the spool has no room for logs.
    SpoolFull,
    /// The backend works.
    DiskFull,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Event {
    Restart,
    Kill,
    KillSpool,
    PowerCut,
}

#[derive(Debug, Default, PartialEq)]
struct Lost {
    scrapes: usize,
    lines: usize,
    /// Of those that Alloy accepted.
    spans: usize,
}

#[derive(Debug)]
struct Outcome {
    lost: Lost,
    repeated_lines: usize,
    repeated_spans: usize,
    /// Of `systemctl stop alloy`.
    longest_stop: Duration,
}

struct Traffic {
    scene: Scene,
    lines: usize,
    accepted_spans: BTreeSet<String>,
}

impl Traffic {
    fn flow(&mut self, seconds: u64) {
        let end = Instant::now() + Duration::from_secs(seconds);
        while Instant::now() < end {
            let next = Instant::now() + Duration::from_secs(1);
            let names = Vec::from_iter((0..LINES_A_SECOND).map(|n| name(self.lines + n)));
            // A full disk has no room for a file of lines.
            let log = self.scene.host.exec(&["systemd-cat"]).stdin(names.join("\n") + "\n");
            assert_eq!(log.output().exit, 0);
            self.lines += names.len();
            let names = &names[..SPANS_A_SECOND];
            let spans = names.iter().map(|name| span(name, json!({}))).collect();
            if self.scene.send_otlp("traces", &scene::traces(json!({}), spans)) {
                self.accepted_spans.extend(names.iter().cloned());
            }
            thread::sleep(next.saturating_duration_since(Instant::now()));
        }
    }

    fn set(&self, fault: Fault, is_on: bool) {
        let Scene { host, backend } = &self.scene;
        match fault {
            Fault::Down | Fault::SpoolFull => backend.set_down(is_on),
            Fault::Failing => backend.set_failing(is_on),
            Fault::Revoked => backend.set_revoked(is_on),
            Fault::DiskFull => host.leave_free(if is_on { 0 } else { 1 << 30 }),
        }
        if fault == Fault::SpoolFull && is_on {
            host.run("head -c 10M /dev/urandom | base64 -w 20000 | systemd-cat");
            eventually("a full spool", || {
                host.spool_stats()["loki"]["last_push_back"].as_str().map(drop)
            });
            let status = host.alloy_host(&["status"]).report();
            assert_eq!(status.codes(), ["spool-full"]);
            assert!(
                host.run("du -sk /var/lib/alloy-host-spool/ | cut -f1").parse::<u64>().unwrap()
                    <= 16 << 10
            );
        }
    }

    /// Gives how long a stop took.
    fn undergo(&self, event: Event) -> Duration {
        let (host, started) = (&self.scene.host, Instant::now());
        match event {
            Event::Restart => drop(host.run("systemctl stop alloy")),
            Event::Kill => drop(host.run("systemctl kill -s KILL alloy; systemctl stop alloy")),
            Event::KillSpool => drop(host.run("systemctl kill -s KILL alloy-host-spool")),
            Event::PowerCut => {
                host.run("journalctl --sync");
                host.cut_power();
            }
        }
        let time = if event == Event::Restart { started.elapsed() } else { Duration::ZERO };
        host.run("systemctl start alloy");
        host.wait_until("curl -sf http://127.0.0.1:12345/-/ready && curl -s localhost:4318");
        time
    }
}

fn name(number: usize) -> String {
    format!("numbered {number:06}")
}

/// Each fault lasts so many seconds, and the events come within the first, one after another.
fn outage(buffer: &str, faults: &[Fault], seconds: u64, events: &[Event]) -> Outcome {
    let scene = Scene::new();
    scene.host.lift_journal_limit();
    let size = if faults.contains(&Fault::SpoolFull) { 16 } else { 1024 };
    scene
        .apply(&format!(
            "buffer = '{buffer}'\nbuffer_size_mb = {size}\nhost_scrape_interval = '60s'"
        ))
        .ok();
    scene.backend.wait_for_series("node_peers");
    let mut traffic = Traffic { scene, lines: 0, accepted_spans: BTreeSet::new() };
    let (mut longest_stop, mut events) = (Duration::ZERO, events);
    traffic.flow(2);
    for &fault in faults {
        traffic.set(fault, true);
        let part = seconds / (events.len() as u64 + 1);
        for &event in std::mem::take(&mut events) {
            traffic.flow(part);
            longest_stop = longest_stop.max(traffic.undergo(event));
        }
        traffic.flow(part);
        traffic.set(fault, false);
    }
    traffic.flow(2);

    let Traffic { scene: Scene { backend, host: _host }, lines, accepted_spans } = &traffic;
    let (scrapes, ended) = (backend.count_scrapes("node_peers").1, Instant::now());
    eventually("the backlog", || {
        let [arrived_lines, spans] = [backend.logs(), backend.spans()].map(|records| {
            Vec::from_iter(
                records.into_iter().map(|it| it.text).filter(|it| it.starts_with("numbered ")),
            )
        });
        let [distinct_lines, distinct_spans] = [&arrived_lines, &spans].map(BTreeSet::from_iter);
        let lost = Lost {
            scrapes,
            lines: lines - distinct_lines.len(),
            spans: accepted_spans.iter().filter(|it| !distinct_spans.contains(it)).count(),
        };
        let is_over = (lost.lines, lost.spans) == (0, 0) || ended.elapsed() > CATCH_UP;
        is_over.then_some(Outcome {
            lost,
            repeated_lines: arrived_lines.len() - distinct_lines.len(),
            repeated_spans: spans.len() - distinct_spans.len(),
            longest_stop,
        })
    })
}

/// Each stop of Alloy may cut off the one scrape that is under way.
#[track_caller]
fn assert_nothing_lost(Outcome { lost, .. }: &Outcome, stops: usize) {
    assert!(lost.scrapes <= stops && (lost.lines, lost.spans) == (0, 0), "{lost:?}");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn an_outage_with_a_restart_loses_nothing_and_repeats_nothing() {
    let outcome =
        outage("disk", &[Fault::Down, Fault::Revoked, Fault::Failing], 4, &[Event::Restart]);
    assert_nothing_lost(&outcome, 1);
    assert_eq!((outcome.repeated_lines, outcome.repeated_spans), (0, 0));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn an_outage_with_kills_and_a_power_cut_loses_nothing() {
    let events = [Event::Kill, Event::KillSpool, Event::PowerCut];
    assert_nothing_lost(&outage("disk", &[Fault::Down], 12, &events), 2);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_full_spool_loses_no_line_though_alloy_is_restarted() {
    assert_nothing_lost(&outage("disk", &[Fault::SpoolFull], 4, &[Event::Restart]), 1);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_full_disk_loses_nothing_and_metrics_go_on() {
    assert_nothing_lost(&outage("disk", &[Fault::DiskFull], 8, &[]), 0);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn in_memory_a_short_outage_loses_nothing() {
    assert_nothing_lost(&outage("memory", &[Fault::Down], 4, &[]), 0);
}

#[test]
#[ignore = "a measurement: run bench/pipeline"]
fn measure_what_each_setting_loses() {
    let cases: [(Fault, u64, &[Event]); 9] = [
        (Fault::Down, 720, &[]),
        (Fault::Down, 60, &[Event::Restart]),
        (Fault::Down, 60, &[Event::Kill]),
        (Fault::Down, 60, &[Event::PowerCut]),
        (Fault::Revoked, 30, &[]),
        (Fault::Failing, 30, &[]),
        (Fault::DiskFull, 60, &[]),
        (Fault::Down, 60, &[Event::KillSpool]),
        (Fault::SpoolFull, 60, &[Event::Restart]),
    ];
    let measure = |buffer: &str, (fault, seconds, events): (Fault, u64, &[Event])| {
        let Outcome { lost, repeated_lines, repeated_spans, longest_stop } =
            outage(buffer, &[fault], seconds, events);
        println!(
            "{buffer}, {seconds} s of {fault:?} and {events:?}: {lost:?}, {repeated_lines} lines \
             and {repeated_spans} spans twice, a stop took {longest_stop:.1?}"
        );
    };
    // The long case runs beside the others. The last three need a spool: without one, Alloy sends
    // no more metrics after a full disk, so the case would not end.
    thread::scope(|scope| {
        for (buffer, count) in [("disk", 9), ("memory", 6)] {
            scope.spawn(move || measure(buffer, cases[0]));
            scope.spawn(move || cases[1..count].iter().for_each(|case| measure(buffer, *case)));
        }
    });
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_stop_or_a_kill_in_the_middle_of_a_burst_loses_no_line() {
    const LINES: usize = 20_000;
    let scene = Scene::new();
    scene.host.lift_journal_limit();
    scene.apply("host_metrics_enabled = false").ok();
    scene.host.run("systemctl stop alloy");
    log_as(&scene.host, NODE, &numbered(LINES));

    // The stop saves the place, and the kill takes the lines that were still on their way.
    let kill_once_saved = format!(
        "saved=$(cat {POSITIONS}); systemctl stop --no-block alloy
        while [ \"$saved\" = \"$(cat {POSITIONS})\" ]; do :; done
        systemctl kill -s KILL alloy || :; systemctl stop alloy"
    );
    for end in ["systemctl stop alloy", &kill_once_saved, "systemctl stop alloy"] {
        scene.host.run("systemctl start alloy");
        let read = || alloy_metric(&scene.host, &["loki_source_journal_target_lines_total"]);
        eventually("a part of the burst", || (read() > 0.0).then_some(()));
        scene.host.run(end);
    }
    scene.host.run("systemctl start alloy");

    assert_all_arrive(&scene, LINES);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_hundred_thousand_lines_arrive_and_none_is_missing() {
    let scene = Scene::new();
    scene.host.lift_journal_limit();
    scene.apply("").ok();
    log_as(&scene.host, NODE, &numbered(100_000));
    assert_all_arrive(&scene, 100_000);
}

pub fn numbered(count: usize) -> Vec<String> {
    (0..count).map(name).collect()
}

pub fn assert_all_arrive(scene: &Scene, count: usize) {
    // As long as lines keep coming, however slow the machine is.
    let mut arrived = 0;
    while arrived < count {
        arrived = eventually(&format!("more than {arrived} lines"), || {
            // Reading all that has arrived is costly, so it is done only once a second.
            thread::sleep(Duration::from_secs(1));
            let received = scene.backend.received();
            let numbers = received.split("\"numbered ").skip(1).map(|rest| &rest[..6]);
            Some(BTreeSet::from_iter(numbers).len()).filter(|now| *now > arrived)
        });
    }
}
