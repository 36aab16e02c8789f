//! Alloy stays healthy with a listener that could not bind.

use crate::*;

fn syslog(address: &str, protocol: &str) -> String {
    format!(
        "loki.source.syslog \"a\" {{\nlistener {{\naddress = {address}\nprotocol = \"{protocol}\"\n}}\n\
         forward_to = [loki.write.cloud.receiver]\n}}"
    )
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn every_declared_listener_must_be_bound() {
    let host = fresh();
    let keys = spec(&extra(&syslog("\"127.0.0.1:5514\"", "udp")));
    host.apply(&keys).ok();
    let bind = "import socket, time; s = socket.socket(type=socket.SOCK_DGRAM); s.bind((\"127.0.0.1\", 5514)); time.sleep(600)";
    host.run(&format!(
        "systemctl stop alloy; systemd-run --quiet --unit other python3 -c '{bind}'"
    ));
    host.wait_until("ss -Huln | grep -q :5514");
    assert_red(&host.preflight(&keys), 1, "port-in-use", "loki.source.syslog.a");
    host.run("systemctl start alloy");
    host.wait_until("ss -Htln | grep -q :4318");

    for report in [status(&host), doctor(&host)] {
        assert_red(&report, 1, "unhealthy", "does not listen on 127.0.0.1:5514 (udp)");
    }
    host.run("systemctl stop other");
    assert_eq!(host.apply(&keys).ok().changes(), ["restart alloy.service"]);

    // No gate knows this address, and Alloy may not bind it.
    host.run("echo PORT=514 >> /etc/grafana-alloy.env");
    let report = host.apply(&spec(&extra(&syslog("\"127.0.0.1:\" + sys.env(\"PORT\")", "tcp"))));
    assert_red(&report, 3, "unhealthy", "has no tcp socket for `loki.source.syslog.a`");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_silenced_open_listener_is_refused_before_any_change() {
    let host = fresh();
    let open = syslog("\"0.0.0.0:5514\"", "tcp");
    let keys = spec(&extra(&format!("// alloy-host: ignore open-listener\n{open}")));
    let render = host.alloy_host(&["render", "config", "-f", "-"]).stdin(&keys).report();

    for report in [render, host.preflight(&keys), host.apply(&keys)] {
        assert_eq!((report.exit, report.codes()), (1, vec!["not-loopback"]), "{report:?}");
    }
    assert!(host.requests().is_empty());
}
