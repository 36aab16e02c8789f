//! Alloy's counters and its stored state differ by version, so two real versions take turns here.

use std::collections::BTreeMap;

use crate::*;

const LOG: &str = "/var/log/app.log";

fn spec(package: &Package, keys: &str) -> String {
    node(keys).replace(&Package::pinned().spec(), &package.spec())
}

/// Sends a numbered line to the journal and to a file, every 50 ms, until it is stopped.
fn start_writer(host: &TestHost) {
    let script = format!(
        "n=0; until [ -e /run/stop-writer ]; do n=$((n+1)); echo journal-line-$n; \
         echo file-line-$n >>{LOG}; sleep 0.05; done"
    );
    host.write("/opt/test/share/writer", script, 0o755);
    host.run("systemd-run --quiet --unit writer sh /opt/test/share/writer");
}

#[test]
#[ignore = "needs root and two versions of Alloy: run scripts/test --part versions"]
fn an_upgrade_and_a_downgrade_lose_nothing_and_both_versions_are_judged_alike() {
    let (backend, host) = with_backend();
    let (previous, pinned) = (Package::previous(), Package::whole());
    host.serve(&previous);
    host.serve(pinned);
    host.lift_journal_limit();
    host.write(LOG, "", 0o644);
    // One sink sends through the spool. Only Alloy's own counters tell of the other.
    let extra = tail("app", &format!("__path__ = \"{LOG}\"")) + &loki_write("");
    let keys = format!("extra_config = '''\n{extra}'''");
    let assert_runs = |package: &Package| {
        let report = status(&host).ok();
        assert_has(&report.printed, &[&package.version]);
        assert_has(&host.run("alloy --version"), &[&package.version]);
        assert_flows(&backend, "exposed");
    };

    host.apply(&spec(&previous, &keys)).ok();
    start_writer(&host);
    for package in [&previous, pinned, &previous] {
        host.apply(&spec(package, &keys)).ok();
        assert_runs(package);
        let typo = host.apply(&spec(package, &format!("metrics_port = 19109\n{keys}")));
        assert_red(&typo, 3, "data-stopped", &["metrics_port"]);

        backend.set_down(true);
        let waiting = eventually("a backlog in both sinks", || {
            Some(status(&host)).filter(|report| report.printed.contains("loki.write.out wait"))
        });
        assert_eq!(waiting.exit, 0, "{waiting:?}");
        assert_has(&waiting.printed, &["wait in Alloy: the backend answers HTTP 503"]);
        backend.set_down(false);
        eventually("no backlog", || (!status(&host).codes().contains(&"backlog")).then_some(()));
    }

    host.run("touch /run/stop-writer");
    host.wait_until("! systemctl is-active --quiet writer");
    let written = host.read(LOG).lines().count();
    // As it starts, the earlier Alloy reads the journal's entry at its saved position again.
    for (kind, may_repeat) in [("journal-line-", 1), ("file-line-", 0)] {
        backend.wait_for_log(&format!("{kind}{written}"));
        let mut arrivals = BTreeMap::new();
        for record in backend.logs() {
            if let Some(number) = record.text.strip_prefix(kind) {
                *arrivals.entry(number.parse::<usize>().unwrap()).or_insert(0) += 1;
            }
        }
        let lost = Vec::from_iter((1..=written).filter(|line| !arrivals.contains_key(line)));
        assert_eq!(lost, [0; 0], "of {written} {kind}s");
        let repeats = arrivals.values().sum::<usize>() - written;
        assert!(repeats <= may_repeat, "{repeats} {kind}s arrived again");
    }
}
