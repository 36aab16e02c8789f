//! When Alloy is restarted, and how a start is judged.

use crate::*;

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn an_alloy_that_could_not_start_again_is_left_running() {
    let host = fresh();
    let reads = extra("local.file \"a\" { filename = \"/etc/token\" }");
    assert_red(&host.preflight(&spec(&reads)), 1, "file-missing", "/etc/token");
    host.write("/etc/token", "one", 0o644);
    host.apply(&spec(&reads)).ok();
    let pid = host.service("MainPID");
    host.run("rm /etc/token");
    host.wait_until("! alloy-host status");

    for report in [host.apply(&spec(&reads)), status(&host), doctor(&host)] {
        assert_red(&report, 1, "unhealthy", "local.file.a is unhealthy");
        assert!(!report.changed());
    }
    let restart = host.apply(&spec(&format!("memory_max = '2G'\n{reads}")));
    assert_red(&restart, 1, "would-not-start", "/etc/token");
    // What a reload can bring lands, and the run still says what is wrong.
    let reload = host.apply(&spec(&format!("logs_max_age = '7h'\n{reads}")));
    assert_red(&reload, 3, "unhealthy", "local.file.a is unhealthy");
    assert!(reload.changed() && host.read(CONFIG).contains("\"7h\""));
    // What it can't bring is taken back in the same process.
    let bad = reads.replace("}\n", "}\nlocal.file \"b\" { filename = constants.hostname }\n");
    let undone = host.apply(&spec(&bad));
    assert_eq!(
        (undone.exit, undone.codes(), undone.changed()),
        (3, vec!["unhealthy"], false),
        "{undone:?}"
    );
    assert_eq!(host.service("MainPID"), pid);

    host.apply(&spec("")).ok();
    status(&host).ok();
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_good_change_that_no_reload_can_make_lands() {
    let host = fresh();
    let api = |label: &str| {
        format!(
            "loki.source.api \"{label}\" {{\nhttp {{\nlisten_address = \"127.0.0.1\"\nlisten_port = 3500\n}}\n\
             grpc {{ listen_address = \"127.0.0.1\" }}\nforward_to = [loki.write.cloud.receiver]\n}}\n"
        )
    };
    let statsd = "prometheus.exporter.statsd \"a\" {\nlisten_udp = \"127.0.0.1:9125\"\nlisten_tcp = \"\"\n}\n\
        prometheus.scrape \"statsd\" {\ntargets = prometheus.exporter.statsd.a.targets\n\
        forward_to = [prometheus.remote_write.cloud.receiver]\n}\n";
    let keys = |config: &str| spec(&extra(config)).replace("'0s'", "'2s'");
    host.apply(&keys(&(api("old") + statsd))).ok();

    for config in [api("old"), api("new")] {
        let report = host.apply(&keys(&config)).ok();

        assert!(report.codes_at("warning").contains(&"reload-failed"), "{report:?}");
        assert!(!host.apply(&keys(&config)).ok().changed());
    }
    let running = status(&host).ok().printed;
    assert!(running.contains("loki.source.api.new") && !running.contains("statsd"));
}

/// Alloy's first load reads this file. As a pipe, it makes that load as slow as the test likes.
const SLOW: &str = "/etc/slow";

fn feed_slowly(host: &TestHost, seconds: u32) {
    let feed = format!(
        "exec >{SLOW}; for i in `seq {seconds}`; do head -c 300000 /dev/zero; sleep 1; done; rm {SLOW}; echo >{SLOW}; chmod 644 {SLOW}"
    );
    host.run(&format!(
        "rm -f {SLOW}; mkfifo -m 644 {SLOW}; systemd-run --quiet --collect sh -c '{feed}'"
    ));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_start_is_waited_for_while_it_reads_and_no_longer() {
    let host = fresh();
    let reads =
        extra(&format!("local.file \"a\" {{\nfilename = \"{SLOW}\"\ndetector = \"poll\"\n}}"));
    let keys = |more: &str| spec(&format!("start_timeout = '6s'\n{more}\n{reads}"));
    feed_slowly(&host, 9);
    assert_eq!(host.apply(&keys("")).ok().codes_at("note"), ["slow-start"]);

    feed_slowly(&host, 14);
    host.run("systemctl restart alloy");
    let pid = host.service("MainPID");
    // The start has to be older than `start_timeout`.
    host.wait_until(&format!("test $(ps -o etimes= -p {pid}) -gt 6"));
    assert_red(&status(&host), 1, "unhealthy", "still starting");
    assert!(!host.apply(&keys("")).ok().changed());
    assert_eq!(host.service("MainPID"), pid);

    host.run("mkfifo -m 644 /etc/silent");
    let hung = host.apply(&keys("memory_max = '2G'").replace(SLOW, "/etc/silent"));
    assert_red(&hung, 3, "unhealthy", "hangs in its start");
    status(&host).ok();
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_failed_start_shows_alloys_error_with_its_file_and_line() {
    let host = fresh();
    host.write("/etc/closed", "", 0o600);
    // It fails after all of our components, which log more than a screen.
    let file = "local.file \"a\" { filename = coalesce(sys.env(\"NONE\"), \"/etc/closed\") }";
    let rendered =
        host.alloy_host(&["render", "config", "-f", "-"]).stdin(spec(&extra(file))).report().ok();
    let line = rendered.json["content"]
        .as_str()
        .unwrap()
        .lines()
        .position(|it| it.starts_with("local.file \"a\""));

    let report = host.apply(&spec(&extra(file)));

    assert_red(&report, 3, "unhealthy", "open /etc/closed: permission denied");
    let errors = report.json["diagnostics"].as_array().unwrap();
    let error = errors.iter().find(|found| found["level"] == "error").unwrap();
    assert_eq!((&error["file"], &error["line"]), (&CONFIG.into(), &(line.unwrap() + 1).into()));
}
