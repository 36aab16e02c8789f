//! Teardown removes what is ours, and nothing else.

use crate::*;

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn no_link_is_followed_and_no_mount_is_crossed() {
    let host = installed();
    host.run(
        "mkdir -p /srv/precious /var/lib/alloy/data/mounted; echo keep > /srv/precious/file; chown -R alloy: /srv/precious
         runuser -u alloy -- sh -c 'cd /var/lib/alloy; ln -s /srv/precious link; ln -s /srv/precious/file data/file'
         mount --bind /srv/precious /var/lib/alloy/data/mounted; touch /etc/alloy/notes.txt",
    );

    let owner = host.run("stat -c %u:%g /srv/precious/file");

    let report = host.apply(OFF).ok();

    assert_eq!(host.read("/srv/precious/file"), "keep\n");
    assert_eq!(host.run("stat -c %u:%g /srv/precious/file"), owner);
    assert_eq!(
        host.run("find /var/lib/alloy /etc/alloy -mindepth 1 ! -type d"),
        "/var/lib/alloy/data/mounted/file\n/etc/alloy/notes.txt"
    );
    assert_eq!(report.codes_at("warning"), ["left-behind", "left-behind"]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_link_in_place_of_the_data_directory_is_neither_followed_nor_handed_over() {
    let host = installed();
    host.run(
        "systemctl stop alloy; install -d -o alloy -m 711 /srv/precious; touch /srv/precious/file
         runuser -u alloy -- sh -c 'cd /var/lib/alloy; rm -r data; ln -s /srv/precious data'",
    );

    host.apply(&spec("state_dir = '/var/lib/other'")).ok();
    host.apply(OFF).ok();

    assert_eq!(host.run("stat -c %a /srv/precious; ls /srv/precious"), "711\nfile");
    assert!(!host.exists("/var/lib/alloy"));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn without_a_receipt_only_what_is_marked_goes() {
    for damage in [
        "rm -r /var/lib/alloy-host",
        "echo '{\"format\": 1, \"fo' > /var/lib/alloy-host/receipt.json",
    ] {
        let host = installed();
        host.run(damage);
        assert_eq!(status(&host).codes(), ["receipt-damaged"]);

        let report = host.apply(OFF).ok();

        let mut warnings = report.codes_at("warning");
        warnings.dedup();
        assert_eq!(warnings, ["receipt-damaged", "copy-saved"]);
        for gone in [UNIT, CONFIG, "/var/lib/alloy", "/var/lib/alloy-host"] {
            assert!(!host.exists(gone), "{gone}");
        }
        assert_eq!(
            host.run("grep ^alloy: /etc/passwd /etc/group || dpkg-query -Wf '${Status}' alloy"),
            "install ok installed"
        );
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_lost_receipt_never_widens_what_is_deleted() {
    let host = fresh();
    host.run("useradd -r -U -m -d /var/lib/alloy alloy; touch /var/lib/alloy/theirs");
    host.apply(&spec("")).ok();
    host.run("rm -r /var/lib/alloy-host");

    assert!(!host.apply(&spec("")).ok().changed());
    status(&host).ok();
    host.apply(OFF).ok();

    host.run(
        "id alloy && test -e /var/lib/alloy/theirs && ! test -e /etc/systemd/system/alloy.service",
    );
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_receipt_from_a_newer_version_is_refused() {
    let host = installed();
    host.write(RECEIPT, r#"{"format": 99, "found": "in a new form"}"#, 0o600);
    assert_apply_refused(&host, OFF, &["receipt-newer"]);
    assert_refused(&host, &spec(""), &["receipt-newer"]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_unit_that_somebody_replaced_keeps_its_alloy() {
    let host = installed();
    host.run(&format!("cp /usr/lib/systemd/system/alloy.service {UNIT}; systemctl daemon-reload"));
    let before = host.snapshot();

    let report = host.apply(OFF).ok();

    assert_eq!((report.changed(), report.codes_at("warning")), (false, vec!["foreign-install"]));
    host.snapshot().assert_same(&before);
}
