//! `status`, `doctor` and an `apply` with nothing to change speak of now.

use crate::*;

fn state(report: &Report, signal: &str) -> String {
    let mut flows = report.json["delivery"].as_array().unwrap().iter();
    flows.find(|flow| flow["signal"] == signal).unwrap()["state"].as_str().unwrap().to_owned()
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn an_outage_is_a_warning_and_a_rejection_is_red_until_it_is_put_right() {
    let (backend, host) = with_backend();
    backend.set_down(true);
    // No span is ever sent, so only a probe can tell that this user is wrong.
    let wrong = node("otlp_username = '7'");
    let first = host.apply(&wrong).ok();
    assert_has(&first.printed, &["HTTP 503", "will probe it again"]);
    let waiting = eventually("a backlog", || {
        Some(status(&host).ok()).filter(|it| state(it, "metrics") == "waiting")
    });
    assert_eq!(waiting.json["alloy_host_version"], env!("CARGO_PKG_VERSION"));
    host.apply(&wrong).ok();

    backend.set_down(false);
    for report in [status(&host), host.apply(&wrong), host.apply(&wrong)] {
        assert_red(&report, 1, "credentials-rejected", &["OTLP", "otlp_username"]);
    }
    host.apply(&node("")).ok();
    backend.wait_for_series("exposed");
    assert!(!host.read("/var/lib/alloy-host/receipt.json").contains("owes_probes"));

    backend.set_revoked(true);
    assert_eq!(state(&red_status(&host, "spool-rejected"), "metrics"), "rejected");
    assert_red(&host.apply(&node("")), 1, "spool-rejected", &["HTTP 401"]);
    // A change that has nothing to do with it lands, and the run is not green.
    let changed = host.apply(&node("logs_max_age = '7h'"));
    assert_red(&changed, 3, "spool-rejected", &[]);
    assert!(changed.changed() && host.read("/etc/alloy/config.alloy").contains("\"7h\""));
}

/// It answers with the status that is in a file.
const MOODY: &str = r#"
import http.server
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(int(open("/opt/status").read()))
        self.send_header("Content-Length", "0")
        self.end_headers()
http.server.ThreadingHTTPServer(("127.0.0.1", 9500), Handler).serve_forever()
"#;

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn each_endpoint_and_each_component_is_judged_by_its_own_counters() {
    let (backend, host) = with_backend();
    host.write("/opt/moody.py", MOODY, 0o644);
    let answer = |status: &str| host.write("/opt/status", status, 0o644);
    answer("204");
    host.run("systemd-run -q python3 /opt/moody.py");
    host.wait_until("ss -Htln sport = :9500 | grep -q .");
    let second =
        "endpoint {\nurl = \"http://127.0.0.1:9500/loki/api/v1/push\"\nbatch_wait = \"100ms\"\n}";
    let syslog = |format: &str| {
        format!(
            "loki.source.syslog \"in\" {{\nlistener {{\naddress = \"127.0.0.1:1514\"\nprotocol = \"udp\"\n\
             syslog_format = \"{format}\"\nlabels = {{job = \"syslog\"}}\n}}\nforward_to = [loki.write.out.receiver]\n}}\n"
        )
    };
    let app = tail("app", r#"__path__ = "/var/log/app.log", job = "app""#);
    put(&host, "config.alloy", &[loki_write(second), app.clone(), syslog("rfc5424")].concat());
    host.write("/var/log/app.log", "", 0o644);
    host.apply(&own("")).ok();
    host.run("systemd-run -q sh -c 'while echo line >> /var/log/app.log; do sleep 0.3; done'");
    backend.wait_for_log("line");
    let is_green = || (status(&host).exit == 0).then_some(());

    for (status_code, code) in [("401", "credentials-rejected"), ("400", "delivery-failing")] {
        answer(status_code);
        let words = [&*format!("HTTP {status_code}")];
        assert_red(&red_status(&host, code), 1, code, &words);
        assert_red(&host.apply(&own("")), 1, code, &words);
        assert_has(&doctor(&host).printed, &words);
        answer("204");
        eventually("a green status", is_green);
    }

    let send = "for n in $(seq 20); do logger --rfc3164 -d -n 127.0.0.1 -P 1514 from-bsd; done";
    host.run(send);
    assert_red(
        &red_status(&host, "component-failing"),
        1,
        "component-failing",
        &["could not be parsed"],
    );
    assert_red(&doctor(&host), 1, "component-failing", &["loki.source.syslog.in"]);
    put(&host, "config.alloy", &[loki_write(second), app, syslog("rfc3164")].concat());
    // The journal has its times in whole seconds.
    host.wait_until("[ -z \"$(journalctl -qu alloy --since=-1s --grep=syslog)\" ]");
    host.apply(&own("")).ok();
    host.run(send);
    backend.wait_for_log("from-bsd");
    status(&host).ok();

    let pid = host.service("MainPID");
    host.run(&format!(
        "runuser -u alloy -- prlimit --pid {pid} --nofile=$(($(ls /proc/{pid}/fd | wc -l) + 3))"
    ));
    assert_has(&status(&host).printed, &["too-many-files"]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_broken_wal_is_red_and_apply_makes_the_restart_that_cures_it() {
    let (backend, host) = with_backend();
    backend.expose(&String::from_iter((0..500).map(|n| format!("exposed{{n=\"{n}\"}} 1\n"))));
    let exposed = "exposed{n=\"0\"}";
    let data = "/var/lib/alloy/data";
    let sources = scrape("a", r#"[{__address__ = "127.0.0.1:19101"}]"#)
        + &tail("app", r#"__path__ = "/var/log/app.log", job = "app""#);
    put(&host, "config.alloy", &[sources, remote_write(), loki_write("")].concat());
    host.write("/var/log/app.log", "", 0o644);
    host.apply(&own("")).ok();
    let restart = format!("mount -t tmpfs -o size=8m,uid=alloy,gid=alloy,mode=750 state {data}");
    host.run(&format!("systemctl stop alloy; {restart}; systemctl start alloy"));
    assert_flows(&backend, exposed);

    host.run(&format!("rm {data}/prometheus.remote_write.out/wal/0*"));
    assert_red(&status(&host), 1, "wal-broken", &["deleted"]);
    assert_eq!(host.apply(&own("")).ok().changes(), ["restart alloy.service"]);
    assert_flows(&backend, exposed);
    assert_eq!(state(&status(&host).ok(), "metrics"), "delivering");

    host.try_run(&format!("cat /dev/zero > {data}/filler"));
    assert_eq!(state(&red_status(&host, "disk-full"), "metrics"), "losing");
    assert_red(&doctor(&host), 1, "disk-full", &["the last sample that it sent"]);
    host.run(&format!("rm {data}/filler"));
    // The WAL may outlast a full disk. If it has not, the run restarts Alloy.
    let newest = || backend.samples(exposed).last().map_or(0.0, |(time, _)| *time);
    let stopped_at = newest();
    eventually("new samples", || {
        // It is red for a moment if the backend refuses samples that the WAL gives twice.
        let is_green = host.apply(&own("")).exit == 0;
        (is_green && newest() > stopped_at + 8.0).then_some(())
    });

    let positions = format!("{data}/loki.source.file.app/positions.yml");
    host.run(&format!("systemctl stop alloy; echo '{{[' > {positions}; chown alloy {positions}; systemctl start alloy"));
    host.wait_until("systemctl show -P SubState alloy | grep -q auto-restart");
    for report in [status(&host), doctor(&host)] {
        assert_has(&report.printed, &[&format!("mv {positions} ")]);
    }
}
