//! A red run leaves the host as it was, with the old version running.

use nix::sys::signal::Signal;

use crate::support::{Fault, Package, TOKEN};
use crate::*;

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_bad_upgrade_ends_with_the_old_version_running() {
    let host = installed();
    let (before, seed) = (host.snapshot(), host.read(SEED));
    for (fault, code, cause) in [
        (Fault::CrashAtStart, "unhealthy", "panic"),
        (Fault::DiesAfter(0.5), "unhealthy", "exited"),
        (Fault::Unhealthy, "unhealthy", "is unhealthy"),
        (Fault::Exited, "unhealthy", "is exited"),
        (Fault::UnhealthyModule, "unhealthy", "is unhealthy"),
        (Fault::BindsEverywhere, "not-loopback", "0.0.0.0:4317"),
        (Fault::ValidateRejects, "validate-failed", "Error"),
        (Fault::PostinstFails, "step-failed", "dpkg"),
    ] {
        let bad = Package::new("1.19.98", fault);
        host.serve(&bad);
        let more = if matches!(fault, Fault::DiesAfter(_)) { "settle_time = '2s'" } else { "" };

        let report = host.apply(&spec_for(&bad, &format!("scrape_interval = '15s'\n{more}")));

        assert_eq!(
            (report.exit, report.codes(), report.changed()),
            (3, vec![code], false),
            "{fault:?}: {report:?}"
        );
        assert!(
            report.printed.contains(cause) && report.codes_at("note") == ["undone"],
            "{report:?}"
        );
        host.snapshot().assert_same(&before);
        assert_eq!(
            (running_version(&host), host.read(SEED)),
            (Package::pinned().version.clone(), seed.clone())
        );
        status(&host).ok();
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
pub fn a_bad_first_install_leaves_nothing() {
    let host = fresh();
    let before = host.snapshot();
    for fault in [Fault::CrashAtStart, Fault::PostinstFails] {
        let bad = Package::new("1.19.98", fault);
        host.serve(&bad);
        assert_eq!(host.apply(&spec_for(&bad, "")).exit, 3);
        host.snapshot().assert_same(&before);
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_binary_of_another_version_than_its_package_is_taken_back() {
    let host = fresh();
    let inner = Package::new("1.19.20", Fault::None);
    let build = "cd /opt/test/share; dpkg-deb -R $DEB tree; sed -i s/1.19.20/1.19.2/ tree/DEBIAN/control; dpkg-deb -Znone -b tree a.deb >&2; sha256sum a.deb";
    let digest = host.run(&build.replace("$DEB", &inner.deb_on_host));
    let before = host.snapshot();

    let lying = spec_for(&inner, "install_method = 'deb'\ndeb_path = '/opt/test/share/a.deb'");
    let lying = with_version(&lying, &inner, "1.19.2").replace(&inner.sha256, &digest[..64]);
    let report = host.apply(&lying);

    assert_eq!((report.exit, report.codes()), (3, vec!["version-mismatch"]));
    host.snapshot().assert_same(&before);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_reload_that_fails_is_taken_back_with_alloys_error_redacted() {
    let host = installed();
    let before = host.snapshot();

    let report = host
        .apply(&spec("extra_config = 'local.file \"a\" { filename = sys.env(\"GC_API_TOKEN\") }'"));

    assert_eq!((report.exit, report.codes()), (3, vec!["unhealthy"]), "{report:?}");
    assert!(
        report.printed.contains("open <redacted>") && !report.printed.contains(TOKEN),
        "{report:?}"
    );
    host.snapshot().assert_same(&before);
    status(&host).ok();
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_drop_in_that_opens_a_port_or_swaps_the_binary_fails_the_run() {
    let host = fresh();
    let path = "/etc/systemd/system/alloy.service.d/local.conf";
    host.run(&format!("mkdir {UNIT}.d; cp {} /opt/other", older().binary_on_host));
    for (command, code) in [
        ("/usr/bin/alloy run --server.http.listen-addr=0.0.0.0:12345", "not-loopback"),
        ("/opt/other run", "version-mismatch"),
    ] {
        host.write(path, format!("[Service]\nExecStart=\nExecStart={command} --disable-reporting --storage.path=/var/lib/alloy/data {CONFIG}\n"), 0o644);
        let before = host.snapshot();

        let report = host.apply(&spec(""));

        assert_eq!(
            (report.exit, report.codes(), report.codes_at("warning")),
            (3, vec![code], vec!["drop-in"])
        );
        host.snapshot().assert_same(&before);
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_signal_undoes_the_run() {
    let host = fresh();
    let before = host.snapshot();
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        let run = host.alloy_host(&["apply", "-f", "-"]).stdin(spec("settle_time = '1m'")).spawn();
        host.wait_until("systemctl is-active alloy");

        run.signal(signal);

        let report = run.output().report();
        assert_eq!((report.exit, report.codes()), (3, vec!["interrupted"]));
        host.snapshot().assert_same(&before);
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_run_whose_connection_drops_still_finishes() {
    let host = fresh();
    let mut run = host.alloy_host(&["apply", "-f", "-"]).stdin(spec("")).spawn();

    run.close_output();

    assert_eq!(run.output().exit, 0);
    status(&host).ok();
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn an_interrupted_dpkg_is_finished() {
    let host = installed();
    host.run(&format!("dpkg --unpack {}", Package::pinned().deb_on_host));

    host.apply(&spec("")).ok();

    assert_eq!(host.run("dpkg --audit"), "");
    status(&host).ok();
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_disk_that_fills_during_a_run_loses_nothing() {
    let host = fresh();
    host.serve(&older());
    host.apply(&spec_for(&older(), "")).ok();
    let before = host.snapshot();
    let large = Package::padded("1.19.98", 8);
    let local = format!("install_method = 'deb'\ndeb_path = '{}'", large.deb_on_host);
    let fill = "#!/bin/sh\ncase \"$*\" in *SHA*) cat /dev/zero > /filler; /usr/bin/dpkg \"$@\"; s=$?; rm /filler; exit $s;; esac\nexec /usr/bin/dpkg \"$@\"\n";
    host.write("/usr/local/bin/dpkg", fill.replace("SHA", &large.sha256), 0o755);
    host.leave_free(64 << 20);

    let report = host.apply(&spec_for(&large, &local));

    assert_eq!(report.exit, 3, "{report:?}");
    host.run("rm /usr/local/bin/dpkg");
    assert_eq!(host.snapshot().without("/filler").differences(&before), Vec::<String>::new());
    status(&host).ok();
}
