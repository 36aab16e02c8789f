//! What is particular to RPM. systems.rs runs the lifecycle and the kill tests with it.

use crate::support::{Fault, Package, System, TestHost};
use crate::*;

const SYSCONFIG: &str = "/etc/sysconfig/alloy";

fn rpm_host(package: &Package) -> TestHost {
    System::Rpm.select();
    serving(package)
}

#[test]
#[ignore = "needs root and other systems: run scripts/test --part systems"]
fn another_file_than_the_pinned_one_is_refused() {
    let package = Package::new("1.19.20", Fault::None);
    let host = rpm_host(&package);
    let (rpm, digest) = (&package.rpm().rpm_on_host, &package.rpm().sha256);
    let local =
        |path: &str| spec_for(&package, &format!("install_method = 'rpm'\nrpm_path = '{path}'"));

    assert_refused(&host, &with_version(&local(rpm), &package, "1.19.2"), &["version-mismatch"]);
    assert_refused(&host, &local(&package.deb_on_host), &["digest-mismatch"]);
    let deb = local(&package.deb_on_host).replace(digest, &package.sha256);
    assert_refused(&host, &deb, &["version-mismatch"]);
    assert_refused(&host, &deb.replace("rpm", "deb"), &["unsupported-host"]);

    host.apply(&local(rpm)).ok();
    assert_eq!(host.run("rpm --query alloy"), "alloy-1.19.20-1.x86_64");
}

#[test]
#[ignore = "needs root and other systems: run scripts/test --part systems"]
fn the_built_in_pin_is_that_of_the_rpm_and_another_version_needs_its_own() {
    let host = rpm_host(Package::pinned());
    let bare = "enabled = true\nregion = 'US'\nrelease_base = 'https://releases.test'\n";

    let report = assert_apply_refused(&host, bare, &["digest-mismatch"]);
    assert!(report.printed.contains("pins daac715d840ce8c1"), "{report:?}");
    assert_eq!(host.requests(), ["/v1.19.2/alloy-1.19.2-1.amd64.rpm"]);

    let report = assert_refused(&host, &format!("{bare}version = '1.19.77'"), &["missing-key"]);
    for words in ["alloy-1.19.77-1.amd64.rpm", "/v1.19.77/SHA256SUMS"] {
        assert!(report.printed.contains(words), "{report:?}");
    }
}

#[test]
#[ignore = "needs root and other systems: run scripts/test --part systems"]
fn a_failed_upgrade_goes_back_to_a_package_that_we_did_not_install() {
    let bad = Package::new("1.19.98", Fault::CrashAtStart);
    let host = rpm_host(&bad);
    host.install_by_hand(Package::pinned());
    host.run(&format!(
        "echo CUSTOM_ARGS=--disable-reporting >>{SYSCONFIG}; systemctl -q enable --now alloy"
    ));
    host.wait_until("curl -f http://127.0.0.1:12345/-/ready");
    let record =
        "rpm --query --scripts --configfiles alloy; rpm --query --provides alloy | head -n1
                  rpm --verify --nomtime --nosize alloy | cut -c 1-9 || true";
    let before = (host.snapshot(), host.run(record));

    let report = host.apply(&spec_for(&bad, "adopt = true"));

    assert_eq!((report.exit, report.codes()), (3, vec!["unhealthy"]), "{report:?}");
    host.snapshot().assert_same(&before.0);
    assert_eq!(running_version(&host), Package::pinned().version);
    let without_verify = |text: &str| text.replace("\n..5......", "");
    assert_eq!(without_verify(&host.run(record)), without_verify(&before.1));

    // To rpm, their edit is still an edit.
    let edited = host.read(SYSCONFIG);
    host.install_by_hand(&Package::new("1.19.20", Fault::None));
    assert_eq!(host.read(SYSCONFIG), edited);
}

#[test]
#[ignore = "needs root and other systems: run scripts/test --part systems"]
fn rpm_killed_as_it_unpacks_is_finished_or_leaves_nothing() {
    let large = Package::padded("1.19.98", 48);
    let host = rpm_host(&large);
    host.serve(&older());
    let (on, earlier) = (spec_for(&large, ""), spec_for(&older(), ""));
    let killer = r#"#!/bin/sh
        case "$*" in *--upgrade*) ;; *) exec /usr/bin/rpm "$@" ;; esac
        nice -n 19 /usr/bin/rpm "$@" &
        until set -- /usr/bin/alloy\;* && [ -e "$1" ]; do :; done
        kill -KILL $! $PPID"#;

    for (start, way_out) in [(OFF, OFF), (OFF, &on), (&earlier, &earlier), (&earlier, OFF)] {
        host.apply(way_out).ok();
        let expected = outcome(&host);
        host.apply(start).ok();
        host.write("/usr/local/bin/rpm", killer, 0o755);
        assert_eq!(host.alloy_host(&["apply", "-f", "-"]).stdin(&on).output().exit, 137);
        host.run("rm /usr/local/bin/rpm; ls /usr/bin/alloy\\;*");

        host.apply(way_out).ok();

        outcome(&host).assert_same(&expected);
    }
}

#[test]
#[ignore = "needs root and other systems: run scripts/test --part systems"]
fn two_versions_in_the_database_become_one() {
    let host = rpm_host(&older());
    host.apply(&spec_for(&older(), "")).ok();
    let good = outcome(&host);
    let newer = Package::new("1.19.98", Fault::None);
    host.run(&format!("rpm --install --justdb --force {}", newer.rpm().rpm_on_host));

    assert!(host.apply(&spec_for(&older(), "")).ok().changed());

    outcome(&host).assert_same(&good);
    assert_eq!(host.run("rpm --query alloy"), "alloy-1.19.1-1.x86_64");
}

#[test]
#[ignore = "needs root and other systems: run scripts/test --part systems"]
fn a_held_lock_is_waited_for() {
    let host = rpm_host(&older());
    let hold = "import fcntl, time; f = open('/var/lib/rpm/.rpm.lock', 'w'); fcntl.lockf(f, fcntl.LOCK_EX); open('/run/held', 'w'); time.sleep(600)";
    host.run(&format!("systemd-run -q --unit holder python3 -c \"{hold}\""));
    host.wait_until("test -e /run/held");

    let refusal =
        assert_apply_refused(&host, &spec_for(&older(), "lock_timeout = '200ms'"), &["locked"]);

    assert!(refusal.printed.contains("python3 (pid"), "{refusal:?}");
}

/// A test host's kernel has no SELinux, so this shows the calls and not their effect.
#[test]
#[ignore = "needs root and other systems: run scripts/test --part systems"]
fn all_that_is_written_is_labelled_before_alloy_starts() {
    let host = rpm_host(&older());
    let log = "#!/bin/sh\necho \"$3 $(systemctl is-active alloy)\" >>/opt/test/share/labelled";
    host.write("/usr/sbin/restorecon", log, 0o755);

    host.apply(&spec_for(&older(), "")).ok();

    let labelled = host.read("/opt/test/share/labelled");
    let link = "/etc/systemd/system/multi-user.target.wants/alloy.service";
    for path in [CONFIG, UNIT, link, "/etc/alloy", "/var/lib/alloy", "/var/lib/alloy/data"] {
        assert!(labelled.lines().any(|line| line == format!("{path} inactive")), "{labelled}");
    }
}

#[test]
#[ignore = "needs root and other systems: run scripts/test --part systems"]
fn an_upgrade_by_rpm_does_not_bring_the_stock_config_back() {
    let package = Package::new("1.19.20", Fault::None);
    let host = rpm_host(&package);
    let own = "preset = 'none'\nconfig_files.'mine.alloy' = 'logging { }'";
    host.apply(&spec_for(&package, own)).ok();
    let placeholder = host.read("/etc/alloy/config.alloy");
    assert!(placeholder.lines().all(|line| line.starts_with("//")), "{placeholder}");

    let newer = Package::new("1.19.21", Fault::None);
    host.run(&format!("rpm --upgrade --nodeps {}", newer.rpm().rpm_on_host));
    assert_eq!(host.read("/etc/alloy/config.alloy"), placeholder);
}
