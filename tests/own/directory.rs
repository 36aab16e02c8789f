//! A directory of journal, file and syslog sources, from its install to its teardown.

use test_support::{Backend, System, TestHost};

use crate::{SOURCE, assert_has, enabled, fresh, own, put, refusal, said, status, tailing};

const KEYS: &str = "allow_listeners = ['0.0.0.0:514']\nenvironment.TENANT = 'team-a'";
const FILES: [&str; 5] =
    ["config.alloy", "sources.alloy", "syslog.alloy", "site.txt", "modules/labelled.alloy"];

fn example(name: &str) -> String {
    std::fs::read_to_string(format!("fixtures/own/config/{name}")).unwrap()
}

fn with_example() -> TestHost {
    let host = fresh();
    FILES.iter().for_each(|name| put(&host, name, &example(name)));
    host.write("/var/log/app.log", "from the file\n", 0o644);
    host
}

#[track_caller]
fn assert_installed(host: &TestHost) {
    host.run(&format!("diff -r {SOURCE} /etc/alloy"));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_directory_delivers_survives_a_bad_edit_and_goes_without_a_trace() {
    let host = with_example();
    put(&host, "sources.alloy", &format!("\u{feff}{}", example(FILES[1]).replace('\n', "\r\n")));
    let (backend, before) = (Backend::start(&host), host.snapshot());

    host.apply(&own(KEYS)).ok();

    assert_installed(&host);
    host.run("logger from the journal");
    host.run("logger -n 127.0.0.1 -P 514 -T --octet-count by tcp");
    host.run("logger -n 127.0.0.1 -P 514 -d by udp");
    for (line, source) in [
        ("from the journal", "journal"),
        ("from the file", "file"),
        ("by tcp", "syslog"),
        ("by udp", "syslog"),
    ] {
        let labels = backend.wait_for_log(line).labels();
        assert_eq!((&*labels["source"], &*labels["site"]), (source, "berlin"));
    }
    for request in backend.requests() {
        assert_eq!(request, "9080 204 - team-a /loki/api/v1/push");
    }
    assert_eq!(host.try_run("grep -ril decdn /etc /var/lib/alloy /var/lib/alloy-host").stdout, "");
    assert_eq!(host.service("CapabilityBoundingSet"), "cap_net_bind_service");
    assert_eq!([host.service("ProtectHome"), host.service("ProtectProc")], ["yes", "invisible"]);
    assert!(!host.apply(&own(KEYS)).ok().changed());
    host.alloy_host(&["doctor"]).report().ok();

    put(&host, "syslog.alloy", &example("syslog.alloy").replace("labels   =", "lables ="));
    assert_has(&refusal(&host, &own(KEYS), "unknown-argument"), &["/srv/alloy/syslog.alloy:12:"]);
    status(&host).ok();
    put(&host, "syslog.alloy", &example("syslog.alloy"));
    put(&host, FILES[4], &example(FILES[4]).replace("rule {", "rules {"));
    let said = refusal(&host, &own(KEYS), "unknown-block");
    assert_has(&said, &["/srv/alloy/modules/labelled.alloy:9:"]);
    put(&host, FILES[4], &example(FILES[4]));

    host.apply("enabled = false").ok();
    host.snapshot().assert_same(&before);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn files_change_together_and_one_that_leaves_the_source_leaves_the_host() {
    let host = with_example();
    let backend = Backend::start(&host);
    host.apply(&own(KEYS)).ok();
    let pid = host.service("MainPID");

    put(&host, "site.txt", "lisbon");
    put(&host, "sources.alloy", &example(FILES[1]).replace("\"file\"", "\"tail\""));
    host.apply(&own(KEYS)).ok();
    assert_eq!(host.service("MainPID"), pid);
    host.run("echo after a reload >>/var/log/app.log");
    let labels = backend.wait_for_log("after a reload").labels();
    assert_eq!((&*labels["source"], &*labels["site"]), ("tail", "lisbon"));

    // Neither edit would load without the other.
    put(&host, "config.alloy", &example("config.alloy").replace("site  ", "place "));
    let module = example(FILES[4]).replace("t \"site", "t \"place").replace("t.site", "t.place");
    put(&host, "modules/renamed.alloy", &module);
    put(&host, "site.txt", "porto");
    host.run(&format!("rm {SOURCE}/{}", FILES[4]));
    host.apply(&own(KEYS)).ok();

    assert_installed(&host);
    host.run("echo after the edit >>/var/log/app.log");
    assert_eq!(backend.wait_for_log("after the edit").labels()["site"], "porto");

    host.run(&format!("rm {SOURCE}/site.txt"));
    assert_has(&refusal(&host, &own(KEYS), "file-missing"), &["config.alloy:9:", "site.txt"]);
    put(&host, "site.txt", "lisbon");

    host.run(&format!("rm {SOURCE}/syslog.alloy"));
    host.apply(&own(KEYS)).ok();
    assert_installed(&host);
    assert_eq!(host.service("CapabilityBoundingSet"), "");
    assert_eq!(host.run("ss -Htuln sport = :514"), "");

    host.run("echo oslo >/etc/alloy/site.txt; touch /etc/alloy/stray.alloy");
    let drift = status(&host);
    assert_has(&drift.changes().join("\n"), &["write /etc/alloy/site.txt", "stray.alloy"]);
    assert_has(&refusal(&host, &own(KEYS), "foreign-install"), &["/etc/alloy/stray.alloy"]);
    host.run("rm -r /etc/alloy/stray.alloy /etc/alloy/modules");
    host.alloy_host(&["apply"]).report().ok();
    assert_installed(&host);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_config_that_fails_as_it_loads_is_undone_whole() {
    let host = with_example();
    host.apply(&own(KEYS)).ok();
    let before = host.snapshot().without(SOURCE);

    // Only the running Alloy reads the pattern.
    put(&host, "more/pattern.txt", "(");
    let more = r#"local.file "pattern" { filename = "more/pattern.txt" }
discovery.relabel "broken" {
	targets = []
	rule {
		action = "labeldrop"
		regex  = local.file.pattern.content
	}
}"#;
    put(&host, "more.alloy", more);
    put(&host, "site.txt", "lisbon");
    let report = host.apply(&own(KEYS));

    assert_eq!(report.exit, 3, "{report:?}");
    assert_has(&said(&report, "unhealthy"), &["more.alloy:6"]);
    host.snapshot().without(SOURCE).assert_same(&before);
    status(&host).ok();
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_run_that_is_killed_between_two_files_is_finished_by_the_next() {
    let host = fresh();
    let spec = |word: &str| {
        let file =
            |name| format!("config_files.'{name}.alloy' = 'declare \"{name}_{word}\" {{ }}'\n");
        enabled(&format!("preset = 'none'\n{}{}", file("a"), file("b")))
    };
    let installed = || host.run("cat /etc/alloy/*");
    host.apply(&spec("old")).ok();

    // The points lie before and after each step: the validation, then the first file.
    let killed = host.alloy_host(&["apply", "-f", "-"]).stdin(spec("new"));
    assert_eq!(killed.env("ALLOY_HOST_FAULT", "kill:4").output().exit, 137);

    assert_eq!(installed(), r#"declare "a_new" { }declare "b_old" { }"#);
    assert!(status(&host).codes().contains(&"interrupted"));
    host.alloy_host(&["apply"]).report().ok();
    assert_eq!(installed(), r#"declare "a_new" { }declare "b_new" { }"#);
    status(&host).ok();
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn files_given_inline_are_never_shown_or_in_the_receipt_and_still_repair_drift() {
    let host = fresh();
    let login = "basic_auth {\nusername = \"u\"\npassword = \"glc_written0in0the0file\"\n}";
    let config = tailing("/var/log/app.log", &format!("// {{{{ .kept }}}}\n{login}"));
    let spec = enabled(&format!("preset = 'none'\nconfig_files.'a.alloy' = '''\n{config}'''"));

    let report = host.apply(&spec).ok();

    assert!(!report.printed.contains("written0in"), "{report:?}");
    assert!(!host.read("/var/lib/alloy-host/receipt.json").contains("written0in"));
    assert_eq!(host.run("cd /etc/alloy; stat -c '%n %U:%G %a' *"), "a.alloy root:alloy 640");
    host.run("rm /etc/alloy/a.alloy");
    assert!(status(&host).codes().contains(&"drift"));
    host.alloy_host(&["apply"]).report().ok();
    assert_eq!(host.read("/etc/alloy/a.alloy"), config);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_preset_runs_beside_their_file_and_either_can_go() {
    let host = fresh().and_secret();
    let backend = Backend::start(&host);
    let preset = "region = 'US'\ninstance_id = 'node-1'\n";
    host.apply(&enabled(preset)).ok();
    let alone = host.snapshot().without("/var/lib/alloy-host/");
    let config = r#"loki.source.file "app" {
	targets    = [{__path__ = "/var/log/app.log", job = "app"}]
	forward_to = [loki.process.preset.receiver]
}"#;
    put(&host, "config.alloy", config);
    host.write("/var/log/app.log", "asked https://rpc.example.com/KEY\n", 0o644);
    let both = enabled(&format!("{preset}config_source = '{SOURCE}/config.alloy'"));

    host.apply(&both).ok();

    assert_eq!(host.read("/etc/alloy/config.alloy"), config);
    let line = backend.wait_for_log("asked https://rpc.example.com");
    assert!(!line.text.contains("KEY"), "{line:?}");
    assert_eq!((&*line.labels()["instance"], &*line.labels()["job"]), ("node-1", "app"));
    put(&host, "config.alloy", &config.replace("process.preset", "write.cloud"));
    assert_has(&said(&host.preflight(&both), "bypasses-preset"), &["loki.process.preset"]);

    host.apply(&enabled(preset)).ok();
    host.run(&format!("rm -r {SOURCE} /var/log/app.log"));
    host.snapshot().without("/var/lib/alloy-host/").assert_same(&alone);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn with_rpm_their_file_runs_alone_and_then_beside_the_host_preset() {
    System::Rpm.select();
    let host = fresh().and_secret();
    let (backend, before) = (Backend::start(&host), host.snapshot());
    put(&host, "app.alloy", "logging { }");
    host.apply(&own("")).ok();
    // The other is the placeholder that keeps rpm from bringing its own config back.
    assert_eq!(host.run("ls /etc/alloy"), "app.alloy\nconfig.alloy");
    assert_eq!(host.read("/etc/alloy/app.alloy"), "logging { }");

    let scrape = r#"prometheus.scrape "app" {
	targets         = [{__address__ = "127.0.0.1:19101"}]
	scrape_interval = "1s"
	scrape_timeout  = "1s"
	forward_to      = [prometheus.relabel.preset.receiver]
}"#;
    put(&host, "app.alloy", scrape);
    backend.expose("orders_total 3\n");
    host.apply(&own("instance_id = 'web-1'").replace("'none'", "'host'")).ok();

    assert_eq!(backend.wait_for_series("orders_total")[0]["instance"], "web-1");
    host.apply("enabled = false").ok();
    host.snapshot().without(SOURCE).assert_same(&before);
}
