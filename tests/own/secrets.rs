//! Secrets as files, and as variables that the spec brings.

use test_support::{Backend, SECRET_FILE, TOKEN, eventually};

use crate::{assert_has, fresh, own, put, refusal, said, status, tailing};

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_secret_in_a_file_is_never_in_the_environment_and_rotates() {
    let host = fresh();
    let backend = Backend::start(&host);
    let login = "basic_auth {\nusername = \"222222\"\n\
                 password_file = sys.env(\"CREDENTIALS_DIRECTORY\") + \"/loki\"\n}";
    let config = tailing("/var/log/app.log", login);
    put(&host, "config.alloy", &config.replace("http://127.0.0.1:9080", "https://loki.test:9445"));
    host.write("/var/log/app.log", "", 0o644);
    let spec = own("secret_files.loki = '/etc/loki-password'");
    refusal(&host, &spec, "secret-missing");
    host.write("/etc/loki-password", "expired-password\n", 0o644);
    refusal(&host, &spec, "secret-mode");
    host.run("chmod 600 /etc/loki-password");
    assert_has(&said(&host.apply(&spec), "credentials-rejected"), &["`password_file` on line"]);
    backend.set_down(true);
    host.apply(&spec).ok();
    backend.set_down(false);

    host.write("/etc/loki-password", format!("{TOKEN}\n"), 0o600);
    assert_has(&said(&status(&host), "secret-changed"), &["/etc/loki-password"]);
    let report = host.apply(&spec).ok();

    assert_eq!(report.changes(), ["restart alloy.service"]);
    host.run("echo rotated >>/var/log/app.log");
    backend.wait_for_log("rotated");
    assert!(!host.read(&format!("/proc/{}/environ", host.service("MainPID"))).contains(TOKEN));
    let mut holders = host.files_holding(TOKEN);
    holders.retain(|path| !path.starts_with("/run/credentials/alloy.service/"));
    assert_eq!(holders, ["/etc/loki-password"]);
    assert!(!host.apply(&spec).ok().changed());

    // What the backend rejects must not replace what works.
    host.write("/etc/loki-password", "mistyped-password\n", 0o600);
    let pid = host.service("MainPID");
    let report = host.apply(&spec);
    assert_eq!((report.exit, host.service("MainPID")), (1, pid), "{report:?}");
    assert!(!report.printed.contains("mistyped"));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn secret_variables_reach_alloy_through_the_secret_file_alone() {
    let host = fresh();
    let (backend, before) = (Backend::start(&host), host.snapshot());
    let tenant = r#"tenant_id = string.replace(sys.env("TENANT"), " \"$`\\", "-")"#;
    put(&host, "config.alloy", &tailing("/var/log/app.log", tenant));
    host.write("/var/log/app.log", "", 0o644);

    for word in ["first", "second"] {
        let report = host.apply(&own(&format!("secret_env.TENANT = '{word} \"$`\\hidden'"))).ok();

        host.run("echo line >>/var/log/app.log");
        let is_theirs = |request: &String| request.contains(&format!(" {word}-hidden "));
        eventually(word, || backend.requests().into_iter().find(is_theirs));
        assert!(!report.printed.contains("hidden"));
    }

    assert_eq!(host.run("grep -rl '\\\\hidden' /etc /var/lib/alloy-host"), SECRET_FILE);
    status(&host).ok();
    host.apply("enabled = false").ok();
    host.snapshot().without("/srv/").assert_same(&before);
}
