use crate::support::{Package, TOKEN};
use crate::*;

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_well_host_is_described() {
    let host = fresh();
    assert_eq!(status(&host).ok().json["installed"], false);
    host.apply(&spec("")).ok();

    let report = status(&host).ok();

    assert_eq!(
        (&report.json["version"], &report.json["healthy"]),
        (&Package::pinned().version.as_str().into(), &true.into())
    );
    let listeners = report.json["listeners"]
        .as_array()
        .unwrap()
        .iter()
        .map(|listener| listener["address"].as_str().unwrap());
    assert_eq!(
        listeners.collect::<Vec<_>>(),
        ["127.0.0.1:4317", "127.0.0.1:4318", "127.0.0.1:12345"]
    );
    assert!(host.run("alloy-host status").contains("service     active, pid "));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn drift_comes_with_a_diff_that_holds_no_secret() {
    let host = installed();
    host.run(&format!("printf '// by hand {TOKEN}\\nremote.http \"a\" {{\\n\\tpassword = \"hunter2\"\\n}}\\n' >> {CONFIG}"));
    let before = host.snapshot();

    let report = status(&host);

    assert_eq!((report.exit, report.codes(), report.changed()), (1, vec!["drift"], false));
    assert!(report.json["changes"][0]["diff"].as_str().unwrap().contains("-// by hand <redacted>"));
    assert!(!report.printed.contains("hunter2"));
    host.snapshot().assert_same(&before);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_stopped_service_and_an_overriding_drop_in_are_off() {
    let host = installed();
    host.run(&format!("mkdir {UNIT}.d; printf '[Service]\\nNice=5\\n' > {UNIT}.d/a.conf"));
    status(&host).ok();
    host.run(&format!(
        "printf '[Service]\\nProtectSystem=no\\n' > {UNIT}.d/b.conf; systemctl stop alloy"
    ));
    assert_eq!(status(&host).codes(), ["unhealthy", "drop-in"]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_port_opened_behind_our_back_is_caught() {
    let host = installed();
    host.run(&format!(
        "cp -p {CONFIG} /run/good; sed -i s/127.0.0.1:4318/0.0.0.0:4319/ {CONFIG}; systemctl reload alloy
         until ss -Htln | grep -q 4319; do sleep .05; done; cp -p /run/good {CONFIG}"
    ));

    assert!(status(&host).codes().contains(&"not-loopback"));

    host.apply(&spec("")).ok();
    status(&host).ok();
}
