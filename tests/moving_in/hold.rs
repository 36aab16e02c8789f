//! An upgrade of the whole system leaves our package alone, and only while it is ours.

use test_support::{Fault, Package, System, TestHost};

fn install(host: &TestHost) {
    let package = Package::new("1.19.1", Fault::None);
    host.serve(&package);
    host.apply(&format!("enabled = true\nregion = 'US'\nsettle_time = '0s'\n{}", package.spec()))
        .ok();
}

/// Each script succeeds if its package manager would install the newer Alloy.
fn check(host: &TestHost, scripts: &[&str]) {
    let would_upgrade = || scripts.iter().filter(|script| host.try_run(script).exit == 0).count();
    assert_eq!(would_upgrade(), scripts.len());
    let untouched = host.snapshot().without("/var/");

    install(host);
    assert_eq!(would_upgrade(), 0);
    host.alloy_host(&["status"]).report().ok();

    host.apply("enabled = false").ok();
    assert_eq!(would_upgrade(), scripts.len());
    host.snapshot().without("/var/").assert_same(&untouched);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn apt_leaves_the_package_alone() {
    let host = TestHost::with_sink();
    host.install_by_hand(&Package::new("1.19.1", Fault::None));
    let newer = Package::new("1.19.98", Fault::None).deb_on_host;
    host.run(&format!(
        "cd /opt/test/share; cp {newer} alloy.deb
         (dpkg-deb --field alloy.deb; echo Filename: ./alloy.deb; stat -c 'Size: %s' alloy.deb) >Packages
         echo 'deb [trusted=yes] file:/opt/test/share ./' >/etc/apt/sources.list; apt-get update -qq"
    ));
    check(&host, &["apt-get --simulate dist-upgrade | grep '^Inst alloy'"]);
}

#[test]
#[ignore = "needs dnf and zypper: run scripts/test --part moving-in"]
fn zypper_and_dnf_leave_the_package_alone() {
    System::RpmServices.select();
    let host = TestHost::with_sink();
    host.install_by_hand(&Package::new("1.19.1", Fault::None));
    host.run(&format!(
        "cp {} /opt/test/share/alloy.rpm",
        Package::new("1.19.98", Fault::None).rpm().rpm_on_host
    ));

    host.run(
        "zypper -n addrepo --no-gpgcheck --type plaindir /opt/test/share local; zypper -n refresh",
    );
    check(
        &host,
        &[
            "zypper -n update --dry-run | grep 'going to be upgraded'",
            "dnf --releasever=1 --assumeno upgrade /opt/test/share/alloy.rpm | grep '^Upgrading'",
        ],
    );
}
