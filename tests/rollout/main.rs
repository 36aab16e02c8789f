//! The playbooks `rollout` and `status`, on real hosts that each send to a real backend.
//!
//! `ROLLOUT_HOSTS` is the number of hosts. scripts/rollout sets it to ten.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod controller;
mod member;

use controller::Controller;
use member::Member;
use serde_json::{Value, json};

/// What each mistake is, the variables that make it, and the words that must name it.
fn mistakes() -> [(&'static str, Value, &'static str); 4] {
    let unknown = "no.such \"component\" { }";
    let fails_to_load = "remote.http \"settings\" { url = \"http://127.0.0.1:19999/\" }";
    [
        (
            "a wrong user",
            json!({"grafana_alloy_prom_username": "999999"}),
            "grafana_alloy_prom_username",
        ),
        ("a wrong port", json!({"decdn_metrics_port": 19999}), "decdn_metrics_port"),
        ("a config with an error", json!({"grafana_alloy_extra_config": unknown}), "no.such"),
        (
            "a config that fails to load",
            json!({"grafana_alloy_extra_config": fails_to_load}),
            "Failed to build component",
        ),
    ]
}

#[test]
#[ignore = "needs root, Alloy and Ansible: run scripts/test"]
fn a_mistake_stops_at_the_first_host_and_loses_no_data() {
    let count = std::env::var("ROLLOUT_HOSTS").map_or(3, |text| text.parse().unwrap());
    let fleet: Vec<_> = (0..count).map(|_| Member::boot()).collect();
    let controller = Controller::new(&fleet);
    let installed = controller.play("rollout", &json!({}));
    assert_eq!((installed.exit, installed.changed().len()), (0, count), "{}", installed.printed);
    fleet.iter().for_each(Member::start_sending);

    for (mistake, variables, words) in mistakes() {
        let before: Vec<_> = fleet.iter().map(Member::files).collect();
        let run = controller.play("rollout", &variables);

        assert_ne!(run.exit, 0, "{mistake}: {}", run.printed);
        assert_eq!(run.reached(), [fleet[0].name()], "{mistake}: {}", run.printed);
        assert!(run.printed.contains(words), "{mistake}: {}", run.printed);
        assert_eq!(Vec::from_iter(fleet.iter().map(Member::files)), before, "{mistake}");
        let outcome = if run.printed.contains("[undone]") { "undone" } else { "refused" };
        println!("{mistake}: {outcome} on the first of {count} hosts, and no other was reached");
    }

    let good = controller.play("rollout", &json!({"grafana_alloy_logs_max_age": "6h"}));
    assert_eq!((good.exit, good.changed().len()), (0, count), "{}", good.printed);
    for member in &fleet {
        member.assert_all_arrived();
    }
    status_has_a_row_for_each_host(&controller, &fleet);
}

fn status_has_a_row_for_each_host(controller: &Controller, fleet: &[Member]) {
    let (green, json) = controller.status();
    assert_eq!(
        (green.exit, green.changed(), &json["ok"]),
        (0, vec![], &json!(true)),
        "{}",
        green.printed
    );
    assert_eq!(green.remote_commands, fleet.len());
    for member in fleet {
        let row = green.row(member.name());
        println!("{}", row.join("  "));
        let version = env!("CARGO_PKG_VERSION");
        assert_eq!([row[1], row[2], row[4], row[5]], ["ok", version, "none", "healthy"]);
        assert_eq!(row.iter().filter(|cell| cell.ends_with(" ago")).count(), 3, "{row:?}");
    }

    fleet[0].host.run("echo '// edited' >>/etc/alloy/config.alloy");
    fleet[1].host.run("systemctl stop ssh.socket ssh.service");
    let (red, json) = controller.status();
    assert_ne!(red.exit, 0);
    let state = |member: &Member| json["hosts"][member.name()]["state"].clone();
    assert_eq!(Vec::from_iter(fleet[..3].iter().map(state)), ["red", "red", "ok"]);
    assert_eq!(red.row(fleet[0].name())[4], "1");
    assert!(red.printed.contains(&format!("{}: error[unreachable]", fleet[1].name())));
}
