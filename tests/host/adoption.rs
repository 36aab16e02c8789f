//! Hosts that have an Alloy already: the old role's, a bare package, or somebody else's.

use crate::support::{Fault, Package, TestHost};
use crate::*;

fn with_old_role(package: &Package, on: bool) -> TestHost {
    let host = fresh();
    host.old_role(package, on);
    host
}

fn with_package(package: &Package, then: &str) -> TestHost {
    let host = fresh();
    host.install_by_hand(package);
    host.run(then);
    host
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
pub fn the_old_roles_host_is_adopted_in_place() {
    let host = with_old_role(Package::pinned(), true);
    let (seed, marker) = (host.read(SEED), host.run(&format!("head -qn1 {UNIT} {CONFIG}")));
    status(&host).ok();

    let report = host.apply(&spec("")).ok();

    assert!(
        report.changes().contains(&"restart alloy.service".into()) && host.requests().is_empty()
    );
    assert_eq!((host.read(SEED), host.run(&format!("head -qn1 {UNIT} {CONFIG}"))), (seed, marker));
    assert!(!host.apply(&spec("")).ok().changed());
    host.apply(OFF).ok();
    host.snapshot().assert_same(&with_old_role(Package::pinned(), false).snapshot());
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_old_roles_host_is_torn_down_by_a_first_run_with_the_flag_off() {
    let host = with_old_role(Package::pinned(), true);
    assert!(host.apply(OFF).ok().changed());
    host.snapshot().assert_same(&with_old_role(Package::pinned(), false).snapshot());
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_host_that_the_old_role_turned_off_turns_on_and_off_again() {
    for package in [Package::pinned(), &older()] {
        let host = with_old_role(package, false);
        let before = host.snapshot();
        assert!(!host.apply(OFF).ok().changed());

        host.apply(&spec("")).ok();
        assert_eq!(running_version(&host), Package::pinned().version);
        host.apply(OFF).ok();

        host.snapshot().assert_same(&before);
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_failed_upgrade_of_an_adopted_host_goes_back_to_its_own_package() {
    let host = with_old_role(&older(), true);
    let before = host.snapshot();
    let bad = Package::new("1.19.98", Fault::CrashAtStart);
    host.serve(&bad);

    let report = host.apply(&spec_for(&bad, ""));

    assert_eq!((report.exit, report.codes()), (3, vec!["unhealthy"]), "{report:?}");
    host.snapshot().assert_same(&before);
    assert_eq!(running_version(&host), "1.19.1");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_bare_package_is_used_and_left() {
    for (package, then) in [
        (Package::pinned(), ""),
        (&older(), ""),
        (&older(), "dpkg --remove alloy"),
        (&older(), "dpkg --purge alloy"),
    ] {
        let host = with_package(package, then);
        let before = host.snapshot();

        host.apply(&spec("")).ok();
        host.apply(OFF).ok();

        let after = host.snapshot();
        // dpkg remembers a removed package under its last version.
        if then.contains("remove") {
            after.without("package").assert_same(&before.without("package"))
        } else {
            after.assert_same(&before)
        }
        assert!(!host.exists(SEED));
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_foreign_alloy_is_refused_and_survives_the_flag_being_off() {
    for sign in [
        "systemctl start alloy",
        "systemctl -q enable alloy",
        "echo '// mine' >> /etc/alloy/config.alloy",
        "touch /etc/alloy/more.alloy",
        "echo CUSTOM_ARGS=--disable-reporting >> /etc/default/alloy",
        "cp /usr/lib/systemd/system/alloy.service /etc/systemd/system; systemctl daemon-reload",
        "systemd-run -q alloy run --disable-reporting --server.http.listen-addr=127.0.0.1:1 --storage.path=/run/a /etc/alloy/config.alloy; until pgrep -x alloy; do sleep .1; done",
    ] {
        let host = with_package(&older(), sign);
        let before = host.snapshot();

        let report = host.apply(&spec(""));
        assert_eq!(
            (report.exit, report.codes().first()),
            (1, Some(&"foreign-install")),
            "{sign}: {report:?}"
        );
        assert!(!host.apply(OFF).ok().changed());

        host.snapshot().assert_same(&before);
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
pub fn adopt_saves_a_foreign_alloy_and_teardown_puts_it_back() {
    let theirs = format!(
        "echo '// hunter2-their-password' >> {CONFIG}; mkdir {UNIT}.d
         printf '[Service]\\nUser=root\\n' > {UNIT}.d/override.conf
         systemctl daemon-reload; systemctl -q enable --now alloy; until test -s {SEED}; do sleep .05; done"
    );
    let host = with_package(&older(), &theirs);
    let (before, seed) = (host.snapshot(), host.read(SEED));

    let adopted = host.apply(&spec("adopt = true")).ok();
    assert_eq!(
        (host.service("User"), running_version(&host)),
        ("alloy".into(), Package::pinned().version.clone())
    );
    assert!(!host.apply(&spec("")).ok().changed());
    let restored = host.apply(OFF).ok();

    assert!(!adopted.printed.contains("hunter2") && !restored.printed.contains("hunter2"));
    host.snapshot().assert_same(&before);
    assert_eq!((running_version(&host), host.read(SEED)), ("1.19.1".into(), seed));
}
