//! The key `environment`, where it holds a secret or meets the secret file.

use test_support::{SECRET_FILE, assert_has};

use crate::*;

const PRIVATE_FILE: &str = "/etc/alloy-host.env";
const RECEIPT: &str = "/var/lib/alloy-host/receipt.json";
const SPOOL: &str = "alloy-host-spool";

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_secret_reaches_both_services_and_no_other_user_or_output() {
    let host = TestHost::with_sink();
    host.serve(package());
    let before = host.snapshot();
    let spec = enabled(
        "preset = 'host'\nenvironment.LEVEL = 'plain'\nenvironment.DB_PASSWORD = 'sesame $\"%1'\n\
         environment.HTTPS_PROXY = 'http://ops:sesame2@127.0.0.1:1'\nenvironment.NO_PROXY = '.test'",
    );
    let render = host.alloy_host(&["render", "unit", "-f", "-"]).stdin(&spec).report();

    let reports = [render, host.plan(&spec), host.apply(&spec), status(&host)].map(Report::ok);

    reports.iter().for_each(|report| assert_lacks(&report.printed, &["sesame"]));
    assert_eq!(variable_of(&host, "alloy", "DB_PASSWORD").unwrap(), "sesame $\"%1");
    assert_has(&variable_of(&host, SPOOL, "HTTPS_PROXY").unwrap(), &["sesame2"]);
    let shown = host.run(&format!("systemctl show alloy {SPOOL}"));
    assert!(shown.contains("LEVEL=plain") && !shown.contains("sesame"));
    assert_eq!(host.files_holding("sesame"), [PRIVATE_FILE]);
    assert!(!can_read(&host, "alloy", PRIVATE_FILE));
    assert!(!set(&host, &[]).ok().changed());

    let rotated = set(&host, &["environment.HTTPS_PROXY=http://ops:sesame3@127.0.0.1:1"]).ok();
    assert_lacks(&rotated.printed, &["sesame"]);
    assert_has(&variable_of(&host, SPOOL, "HTTPS_PROXY").unwrap(), &["sesame3"]);
    assert_eq!(variable_of(&host, "alloy", "DB_PASSWORD").unwrap(), "sesame $\"%1");
    let refused = set(&host, &["environment.1=a", "environment-=HTTPS_PROXY"]);
    assert_eq!(refused.codes(), ["invalid-value"]);
    assert_lacks(&refused.printed, &["sesame"]);

    host.run(&format!("rm {PRIVATE_FILE}"));
    assert_eq!(set(&host, &[]).codes(), ["secret-key-missing"; 2]);
    host.apply(&spec).ok();
    host.alloy_host(&["teardown"]).report().ok();
    host.snapshot().assert_same(&before);
}

/// The older version had the secret in the unit and in the receipt, and no record of what it wrote.
#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_host_of_format_2_loses_the_secret_from_its_unit_and_keeps_an_edit() {
    let host = fresh();
    host.apply(&own("environment.DB_PASSWORD = 'sesame'")).ok();
    let line = "Environment=\"DB_PASSWORD=sesame\"";
    host.run(&format!(
        "sed -i 's|EnvironmentFile={PRIVATE_FILE}|{line}|' {UNIT}; rm {PRIVATE_FILE}"
    ));
    host.write(RECEIPT, include_str!("../../fixtures/receipts/format-2-environment.json"), 0o600);
    host.run(&format!("echo '// by hand' >>{CONFIG}"));
    let pin = format!("sha256={}", package().sha256);

    let reports = [status(&host), set(&host, &[&pin]).ok()];

    reports.iter().for_each(|report| assert_lacks(&report.printed, &["sesame"]));
    assert_eq!(copies(&reports[1]), [format!("{SAVED}/1{CONFIG}")]);
    assert_eq!(host.files_holding("sesame"), [PRIVATE_FILE]);
    assert_eq!(variable_of(&host, "alloy", "DB_PASSWORD").unwrap(), "sesame");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_variable_with_two_values_is_refused() {
    let host = fresh();
    host.write(SECRET_FILE, "OTHER=1\nTENANT=of-the-file\n", 0o600);

    let report = host.apply(&own("environment.TENANT = 'of-the-spec'"));

    let found = &report.json["diagnostics"][0];
    assert_eq!((report.exit, &found["file"], &found["line"]), (1, &SECRET_FILE.into(), &2.into()));
    assert_has(&report.printed, &["give TENANT different values"]);
    assert_lacks(&report.printed, &["of-the-file"]);

    host.apply(&own("environment.TENANT = 'of-the-file'")).ok();
    host.run(&format!("echo TENANT=later >{SECRET_FILE}"));
    assert!(status(&host).codes().contains(&"invalid-value"));
}
