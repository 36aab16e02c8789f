//! Edits by hand, files that others add, and what teardown leaves.

use test_support::assert_has;

use crate::*;

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn an_edit_by_hand_is_shown_saved_and_named_and_its_copy_outlasts_teardown() {
    let host = fresh();
    host.apply(&own("config_files.'key.txt' = 'ours'")).ok();
    assert!(copies(&set(&host, &["config_files.key.txt=ours again"]).ok()).is_empty());
    assert!(!host.exists(SAVED));
    let edit = "// by hand, with password=hunter2\n// token = sys.env(\"NAME\")\nlogging { }\n";
    host.write(CONFIG, edit, 0o640);
    host.run(&format!(
        "echo unseen >/etc/alloy/key.txt; echo Nice=5 >>{UNIT}; systemctl daemon-reload"
    ));

    let before = host.snapshot();
    let plan = host.alloy_host(&["plan"]).report().ok();
    host.snapshot().assert_same(&before);
    let broken = Package::new("1.19.98", Fault::ValidateRejects);
    host.serve(&broken);
    let undone = host.apply(&own("").replace(&package().spec(), &broken.spec()));
    assert_eq!((undone.exit, copies(&undone).len()), (3, 0), "{undone:?}");
    host.snapshot().assert_same(&before);
    let applied = set(&host, &[]).ok();

    assert_has(&plan.printed, &["-// by hand, with password=", "= sys.env(", "-Nice=5"]);
    assert_lacks(&plan.printed, &["hunter2", "unseen", "not shown"]);
    let expected = [CONFIG, "/etc/alloy/key.txt", UNIT].map(|path| format!("{SAVED}/1{path}"));
    assert_eq!(copies(&plan), expected);
    assert_eq!(copies(&applied), expected);
    assert_eq!(host.read(CONFIG), "logging { }");

    // Teardown removes the one, and the package's purge the other.
    host.run(&format!("echo '// second' >>{CONFIG}; echo MINE=1 >>/etc/default/alloy"));
    let removed = host.apply(OFF).ok();

    let [second, defaults] = copies(&removed)[..] else { panic!("{removed:?}") };
    assert_has(&(host.read(second) + &host.read(defaults)), &["// second", "MINE=1"]);
    assert_eq!(host.read(&expected[0]), edit);
    assert!(!can_read(&host, "ops", &expected[0]));
    assert!(!host.exists("/etc/alloy") && !host.apply(OFF).ok().changed());
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn adoption_happens_once_though_every_run_asks_for_it() {
    let host = fresh();
    host.install_by_hand(package());
    let drop_in = format!("{UNIT}.d/override.conf");
    host.write(&drop_in, "[Service]\nNice=1\n", 0o644);
    host.write("/etc/alloy/old.alloy", "// found\n", 0o644);
    host.write("/etc/alloy/token", "behind the directory's mode", 0o644);
    assert!(!can_read(&host, "ops", "/etc/alloy/token"));
    let spec = own("adopt = true");
    host.apply(&spec).ok();
    assert!(!host.exists("/etc/alloy/old.alloy") && !host.exists(&drop_in));
    assert!(!can_read(&host, "ops", "/etc/alloy/token") && can_read(&host, "alloy", CONFIG));

    for path in ["/etc/alloy/colleague.alloy", "/etc/alloy/old.alloy"] {
        host.write(path, "// months later\n", 0o644);
        for report in [host.apply(&spec), set(&host, &[])] {
            assert_eq!((report.exit, report.codes()), (1, vec!["foreign-install"]), "{report:?}");
            assert_has(&report.printed, &[path]);
        }
        assert_eq!(host.run(&format!("cat {path}; rm {path}")), "// months later");
    }
    host.write(&drop_in, "[Service]\nNice=2\n", 0o644);
    assert!(!host.apply(&spec).ok().changed());

    let removed = host.apply(OFF).ok();

    assert_has(&host.read(copies(&removed)[0]), &["Nice=2"]);
    assert_has(&(host.read(&drop_in) + &host.read("/etc/alloy/old.alloy")), &["Nice=1", "found"]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn teardown_removes_what_alloy_made_and_names_what_stays() {
    let host = fresh();
    host.apply(&own("")).ok();
    host.run(
        "cd /var/lib/alloy; mkdir -p textfile data/loki.source.file.app data/remotecfg .cache/a
         for file in textfile/backup.prom GeoLite2.mmdb data/asn.mmdb data/loki.source.file.app/positions.yml
         do echo content >$file; done; chown -R alloy: .; echo mine >/etc/alloy/notes.txt",
    );

    let (plan, removed) = (host.plan(OFF).ok(), host.apply(OFF).ok());

    assert_eq!(
        host.run("cd /var/lib/alloy; find . -mindepth 1 | LC_ALL=C sort | xargs"),
        "./GeoLite2.mmdb ./data ./data/asn.mmdb ./textfile ./textfile/backup.prom"
    );
    let said = warned(&removed, "left-behind", "message");
    assert_eq!(warned(&plan, "left-behind", "message"), said);
    assert_has(&said.concat(), &["GeoLite2.mmdb", "data/asn.mmdb", "textfile", "notes.txt"]);
    // Another account may get the number that Alloy's had.
    assert_eq!(host.run("stat -c '%U:%G %a' /var/lib/alloy"), "root:root 700");

    host.apply(&own("")).ok();
    assert!(can_read(&host, "alloy", "/var/lib/alloy/textfile/backup.prom"));
    host.apply(OFF).ok();
    assert_eq!(host.read("/var/lib/alloy/data/asn.mmdb"), "content\n");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_config_file_of_an_earlier_package_is_no_edit() {
    let host = TestHost::with_alloy_release();
    let spec = own("");
    let newer = Package::new("1.19.98", Fault::None);
    host.apply(&spec.replace(&package().spec(), &Package::pinned().spec())).ok();
    host.serve(&newer);
    host.apply(&spec.replace(&package().spec(), &newer.spec())).ok();
    assert!(host.run("dpkg --verify alloy || :").contains("/etc/default/alloy"));

    host.apply(OFF).ok();

    assert!(!host.exists(SAVED));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn an_empty_source_is_refused_and_the_pipelines_stay() {
    let host = fresh();
    let spec = enabled("preset = 'none'\nconfig_source = '/srv/config.alloy'");
    host.write("/srv/config.alloy", "logging { }\n", 0o644);
    host.apply(&spec).ok();

    for empty in ["", " \n", "// rendered from a template\n"] {
        host.write("/srv/config.alloy", empty, 0o644);
        let report = host.apply(&spec);
        assert_eq!((report.exit, report.codes()), (1, vec!["invalid-value"]), "{report:?}");
        assert_has(&report.printed, &["is empty", "/srv/config.alloy"]);
    }
    assert_eq!(host.read(CONFIG), "logging { }\n");
}
