use crate::support::TestHost;
use crate::*;

fn exposure(host: &TestHost) -> f32 {
    exposure_of(host, "alloy.service")
}

fn exposure_of(host: &TestHost, unit: &str) -> f32 {
    let printed = host.run(&format!("systemd-analyze security --no-pager {unit} | tail -n1"));
    printed.split_whitespace().find_map(|word| word.parse().ok()).unwrap()
}

/// Runs a Python program as the unit's own `ExecStartPre`, so in its whole sandbox.
fn works_in_sandbox(host: &TestHost, program: &str) -> bool {
    host.write(
        "/opt/test/share/probe.py",
        format!("import ctypes, os, socket, subprocess\n{program}"),
        0o644,
    );
    let unit = host.read(UNIT).replace("Type=exec", "Type=oneshot").replace("Restart=always", "");
    // systemd removes a unit's runtime directory as it ends, and the real Alloy reads from its own.
    let unit = unit.replace("RuntimeDirectory=alloy", "").replace("ExecStop", "#ExecStop");
    let (head, tail) =
        (unit.split_once("ExecStart=").unwrap().0, unit.split_once("KillSignal").unwrap().1);
    host.write(
        "/run/systemd/system/probe.service",
        format!("{head}ExecStart=python3 /opt/test/share/probe.py\nKillSignal{tail}"),
        0o644,
    );
    host.try_run("systemctl daemon-reload; systemctl start probe").exit == 0
}

const TIMEX: &str = "assert ctypes.CDLL(None).syscall({'x86_64': 159, 'aarch64': 171}[os.uname().machine], ctypes.create_string_buffer(512)) >= 0";
const NETLINK: &str = "socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)";

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
pub fn the_unit_is_tight_and_still_lets_the_collectors_and_the_journal_see() {
    let host = installed();
    host.run("logger -t probe needle; journalctl --sync");

    println!("exposure: {}", exposure(&host));
    assert!(exposure(&host) <= 1.5, "{}", exposure(&host));
    println!("the spool's: {}", exposure_of(&host, "alloy-host-spool.service"));
    let open = |unit: &str| {
        host.run(&format!("systemd-analyze security {unit} | awk '/^(-|✗) / {{ print $2 }}'"))
    };
    let (alloys, spools) = (open("alloy"), open("alloy-host-spool"));
    assert!(!spools.is_empty() && spools.lines().all(|it| alloys.contains(it)), "{spools}");
    assert_eq!(host.run("systemd-analyze verify alloy.service alloy-host-spool.service 2>&1"), "");
    for needed in [
        "assert b'needle' in subprocess.check_output(['journalctl', '-t', 'probe'])",
        "subprocess.check_call(['busctl', 'status', 'org.freedesktop.systemd1'])",
        "[open(path).read() for path in ['/proc/1/mountinfo', '/proc/stat', '/proc/diskstats', '/proc/sys/fs/file-nr']]",
        "os.listdir('/home'); open('/var/lib/alloy/data/probe', 'w')",
    ] {
        assert!(works_in_sandbox(&host, needed), "{needed}");
    }
    for denied in
        [TIMEX, NETLINK, "open('/etc/grafana-alloy.env')", "open('/etc/alloy/config.alloy', 'a')"]
    {
        assert!(!works_in_sandbox(&host, denied), "{denied}");
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_collector_that_needs_more_opens_just_that() {
    let host = fresh();
    for (collector, opened, closed) in [("timex", TIMEX, NETLINK), ("tcpstat", NETLINK, TIMEX)] {
        host.apply(&spec(&format!("host_extra_collectors = ['{collector}']"))).ok();
        assert!(works_in_sandbox(&host, opened) && !works_in_sandbox(&host, closed), "{collector}");
        println!("exposure with {collector}: {}", exposure(&host));
    }
}
