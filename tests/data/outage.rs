//! What is lost when there is much data, or the backend is down.

use std::collections::BTreeSet;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::scene::{self, NODE, Scene, alloy_metric, log_as, span};
use crate::support::eventually;

/// In each round, a daemon logs lines, sends spans, and shows a new value until that is scraped.
const ROUNDS: usize = 10;
const PER_ROUND: usize = 20;
const DOWN_FROM: usize = 2;
const EVENT_AT: usize = 6;
const UP_FROM: usize = 8;

const POSITIONS: &str = "/var/lib/alloy/data/loki.source.journal.host/positions.yml";

/// Retries are at most 30 s apart, and in so short an outage far less.
const CATCH_UP: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Event {
    Restart,
    Kill,
    /// For the whole outage.
    FullDisk,
}

#[derive(Debug, Default, PartialEq)]
struct Lost {
    values: usize,
    lines: usize,
    /// Of those that Alloy accepted.
    spans: usize,
}

fn outage(buffer: &str, events: &[Event]) -> Lost {
    let quiet = "host_metrics_enabled = false\nself_metrics_enabled = false";
    let scene = Scene::installed(&format!("buffer = '{buffer}'\n{quiet}"));
    let (host, backend) = (&scene.host, &scene.backend);
    let mut accepted = 0;
    for round in 0..ROUNDS {
        backend.set_down((DOWN_FROM..UP_FROM).contains(&round));
        if events.contains(&Event::FullDisk) && [DOWN_FROM, UP_FROM].contains(&round) {
            host.leave_free(if round == DOWN_FROM { 0 } else { 1 << 30 });
        }
        let names: Vec<_> = (0..PER_ROUND).map(|n| format!("numbered {round}.{n}")).collect();
        log_as(host, NODE, &names);
        let spans = names.iter().map(|name| span(name, json!({}))).collect();
        accepted +=
            PER_ROUND * usize::from(scene.send_otlp("traces", &scene::traces(json!({}), spans)));
        backend.expose(&format!("round {round}\n"));
        // The first may have begun before the value changed.
        (0..2).for_each(|_| wait_for_scrape(&scene));
        if round + 1 == DOWN_FROM {
            eventually("the first rounds", || {
                (arrived(&scene) == [2, 2 * PER_ROUND, 2 * PER_ROUND]).then_some(())
            });
        }
        // Each further event comes a round earlier.
        match EVENT_AT.checked_sub(round).and_then(|index| events.get(index)) {
            Some(Event::Restart) => host.run("systemctl restart alloy"),
            Some(Event::Kill) => host.run("systemctl kill -s KILL alloy; systemctl restart alloy"),
            _ => continue,
        };
        host.wait_until("curl -sf http://127.0.0.1:12345/-/ready && curl -s localhost:4318");
    }

    let ended = Instant::now();
    eventually("the backlog", || {
        let [values, lines, spans] = arrived(&scene);
        let lost = Lost {
            values: ROUNDS - values,
            lines: ROUNDS * PER_ROUND - lines,
            spans: accepted.saturating_sub(spans),
        };
        (lost == Lost::default() || ended.elapsed() > CATCH_UP).then_some(lost)
    })
}

fn wait_for_scrape(scene: &Scene) {
    let scrapes =
        || alloy_metric(&scene.host, &["prometheus_target_interval_length_seconds_count"]);
    let before = scrapes();
    eventually("a scrape", || (scrapes() > before).then_some(()));
}

/// How many distinct values, lines and spans.
fn arrived(scene: &Scene) -> [usize; 3] {
    let values = scene.backend.samples("round").into_iter().map(|(_, value)| value as u64);
    let [lines, spans] = [scene.backend.logs(), scene.backend.spans()].map(|records| {
        let texts = records.into_iter().map(|record| record.text);
        BTreeSet::from_iter(texts.filter(|text| text.starts_with("numbered "))).len()
    });
    [BTreeSet::from_iter(values).len(), lines, spans]
}

#[test]
fn in_memory_a_short_outage_loses_nothing() {
    assert_eq!(outage("memory", &[]), Lost::default());
}

#[test]
fn on_disk_an_outage_with_a_restart_and_a_kill_loses_nothing() {
    assert_eq!(outage("disk", &[Event::Kill, Event::Restart]), Lost::default());
}

#[test]
fn on_disk_a_stop_or_a_kill_in_the_middle_of_a_burst_loses_no_line() {
    const LINES: usize = 6_000;
    let scene = Scene::new();
    scene.host.lift_journal_limit();
    scene.apply("buffer = 'disk'\nhost_metrics_enabled = false").ok();
    scene.host.run("systemctl stop alloy");
    log_as(&scene.host, NODE, &numbered(LINES));

    // The stop saves the place, and the kill takes the lines that were still on their way.
    let kill_once_saved = format!(
        "systemctl stop --no-block alloy; until grep -q ';x=' {POSITIONS}; do :; done
        systemctl kill -s KILL alloy || :; systemctl stop alloy"
    );
    for end in ["systemctl stop alloy", &kill_once_saved] {
        scene.host.run("systemctl start alloy");
        let read = || alloy_metric(&scene.host, &["loki_source_journal_target_lines_total"]);
        eventually("a part of the burst", || (read() > 100.0).then_some(()));
        scene.host.run(end);
    }
    scene.host.run("systemctl start alloy");

    assert_all_arrive(&scene, LINES);
}

#[test]
fn on_disk_a_crash_loop_steps_back_in_the_journal_only_once() {
    let scene = Scene::installed("buffer = 'disk'\nhost_metrics_enabled = false");
    log_as(&scene.host, NODE, &numbered(800));
    assert_all_arrive(&scene, 800);
    scene.host.run("systemctl stop alloy; echo 'broken {' >>/etc/alloy/config.alloy");
    let entry_number = || {
        let number = scene.host.run(&format!("grep -oP ';i=\\K[0-9a-f]+' {POSITIONS}"));
        u64::from_str_radix(&number, 16).unwrap()
    };
    let saved = entry_number();

    for _ in 0..2 {
        scene.host.run("systemctl start alloy; systemctl stop alloy");
        assert_eq!(saved - entry_number(), 500);
    }
}

#[test]
#[ignore = "a measurement: run bench/pipeline"]
fn measure_what_each_setting_loses() {
    let events = [&[][..], &[Event::Restart], &[Event::Kill], &[Event::FullDisk]];
    for buffer in ["memory", "disk"] {
        let runs = events.map(|events| (events, thread::spawn(move || outage(buffer, events))));
        for (events, run) in runs {
            println!("{buffer}, an outage and {events:?}: {:?}", run.join().unwrap());
        }
    }
}

#[test]
fn the_buffer_stays_within_its_size_and_refuses_what_it_has_no_room_for() {
    let scene = Scene::installed("buffer = 'disk'\nbuffer_size_mb = 192");
    scene.backend.set_down(true);
    // Nothing reads a schema's URL, so it is bulk at no cost.
    let mut request = scene::traces(json!({}), vec![span("bulk", json!({}))]);
    request["resourceSpans"][0]["schemaUrl"] = json!("x".repeat(1 << 20));
    scene.host.write("/run/bulk.json", request.to_string(), 0o644);
    let send = "curl -sf -m5 -o /dev/null -H 'Content-Type: application/json' -d @/run/bulk.json localhost:4318/v1/traces";

    let accepted =
        scene.host.run(&format!("for n in $(seq 100); do {send} || break; done; echo $((n - 1))"));

    let accepted: usize = accepted.parse().unwrap();
    assert!((16..64).contains(&accepted), "{accepted} MiB were accepted");
    assert!(largest_file_mib(&scene) <= 192 / 3);
    scene.backend.set_down(false);
    eventually("every span", || (scene.backend.spans().len() >= accepted).then_some(()));
}

#[test]
#[ignore = "a measurement: run bench/pipeline"]
fn measure_a_buffer_that_is_full_of_short_lines() {
    let scene = Scene::new();
    scene.host.lift_journal_limit();
    scene.apply("buffer = 'disk'\nbuffer_size_mb = 192").ok();
    scene.backend.set_down(true);
    log_as(&scene.host, NODE, &numbered(100_000));

    let of_queue = |name| alloy_metric(&scene.host, &[name, "data_type=\"logs\""]);
    eventually("a full queue", || {
        thread::sleep(Duration::from_secs(1));
        (of_queue("otelcol_exporter_queue_size")
            > 0.999 * of_queue("otelcol_exporter_queue_capacity"))
        .then_some(())
    });

    let lines = alloy_metric(&scene.host, &["loki_source_journal_target_lines_total"]);
    println!("a share of 64 MiB holds {lines} lines, in {} MiB", largest_file_mib(&scene));
    assert!(largest_file_mib(&scene) <= 192 / 3);
    scene.backend.set_down(false);
    assert_all_arrive(&scene, 100_000);
}

fn largest_file_mib(scene: &Scene) -> u64 {
    let largest =
        scene.host.run("find /var/lib/alloy -type f -printf '%s\\n' | sort -n | tail -n 1");
    largest.parse::<u64>().unwrap().div_ceil(1 << 20)
}

#[test]
fn a_hundred_thousand_lines_arrive_and_none_is_missing() {
    let scene = Scene::new();
    scene.host.lift_journal_limit();
    scene.apply("").ok();
    log_as(&scene.host, NODE, &numbered(100_000));
    assert_all_arrive(&scene, 100_000);
}

fn numbered(count: usize) -> Vec<String> {
    (0..count).map(|n| format!("numbered {n:06}")).collect()
}

fn assert_all_arrive(scene: &Scene, count: usize) {
    // As long as lines keep coming, however slow the machine is.
    let mut arrived = 0;
    while arrived < count {
        arrived = eventually(&format!("more than {arrived} lines"), || {
            thread::sleep(Duration::from_secs(3));
            let received = scene.backend.received();
            let numbers = received.split("\"numbered ").skip(1).map(|rest| &rest[..6]);
            Some(BTreeSet::from_iter(numbers).len()).filter(|now| *now > arrived)
        });
    }
}
