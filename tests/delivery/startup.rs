//! What Alloy finds at its next start, and in its sandbox.

use crate::*;

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_directory_that_appears_later_or_is_replaced_is_read() {
    let (backend, host) = with_backend();
    let sources = tail("home", r#"__path__ = "/home/ops/logs/a.log", job = "home""#)
        + &tail("plain", r#"__path__ = "/srv/app.log", job = "plain""#);
    let sources = sources
        .replace("forward_to", "file_match {\nenabled = true\nsync_period = \"1s\"\n}\nforward_to");
    put(&host, "config.alloy", &(sources + &loki_write("")));
    host.write("/srv/app.log", "before the rotation\n", 0o644);
    host.run("chmod 700 /home/ops");
    let spec = own("read_paths = ['/home/ops/logs', '/srv/app.log']");
    host.apply(&spec).ok();
    backend.wait_for_log("before the rotation");

    host.run("mv /srv/app.log /srv/app.log.1; echo rotated > /srv/app.log");
    backend.wait_for_log("rotated");
    host.run("mkdir /home/ops/logs; echo appeared later > /home/ops/logs/a.log");
    backend.wait_for_log("appeared later");
    doctor(&host).ok();
    let pid = host.service("MainPID");
    // Each new file is shorter or longer than Alloy's position in the one before.
    for (away, line) in [("mv logs old", "replaced"), ("rm -r logs", "deleted and made again")] {
        host.run(&format!("cd /home/ops; {away}; mkdir logs; echo {line} > logs/a.log"));
        assert_eq!(backend.wait_for_log(line).text, line);
    }
    assert_eq!(host.service("MainPID"), pid);
    assert!(!host.apply(&spec).ok().changed());

    host.write("/run/token", "a", 0o600);
    let volatile = host.apply(&format!("secret_files.a = '/run/token'\n{spec}"));
    assert_red(&volatile, 1, "would-not-start", &["/run/token", "reboot"]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn after_a_power_cut_between_two_files_alloy_starts_on_the_earlier_config() {
    let host = TestHost::with_alloy_release();
    let write = |name: &str| {
        put(&host, "a.alloy", &format!("loki.echo \"{name}\" {{ }}\n"));
        put(
            &host,
            "b.alloy",
            &format!("loki.relabel \"a\" {{ forward_to = [loki.echo.{name}.receiver] }}\n"),
        );
    };
    write("old");
    host.apply(&own("")).ok();
    write("new");
    let is_new = |name: &str| host.read(&format!("/etc/alloy/{name}")).contains("new");
    // The fourth point is just after the first file.
    let killed =
        host.alloy_host(&["apply", "-f", "-"]).stdin(own("")).env("ALLOY_HOST_FAULT", "kill:4");
    killed.output();
    assert_eq!((is_new("a.alloy"), is_new("b.alloy")), (true, false));

    host.cut_power();

    host.wait_until(
        "curl -sf http://127.0.0.1:12345/api/v0/web/components | grep -q loki.echo.old",
    );
    assert_eq!(host.service("NRestarts"), "0");
    assert_red(&status(&host), 1, "interrupted", &[]);
    host.apply(&own("")).ok();
    assert!(is_new("a.alloy") && is_new("b.alloy"));
    status(&host).ok();
}
