//! The test hosts and Alloy do what the other suites rely on.

use support::{Download, Fault, Package, SECRET_FILE, TOKEN, TestHost};
use test_support as support;

const ADMIN: &str = "http://127.0.0.1:12345";

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_snapshot_sees_each_kind_of_change_and_its_undoing() {
    let host = TestHost::boot();
    let before = host.snapshot();
    for (change, undo, seen) in [
        ("touch /etc/new", "rm /etc/new", "/etc/new"),
        ("touch /tmp/new", "rm /tmp/new", "/tmp/new"),
        ("chmod 600 /etc/hosts", "chmod 644 /etc/hosts", "/etc/hosts"),
        ("chown ops /usr/bin/ls", "chown root /usr/bin/ls", "/usr/bin/ls"),
        ("mv /etc/issue /run", "mv /run/issue /etc", "/etc/issue"),
        ("useradd -r extra", "userdel extra", "/etc/passwd"),
        ("apt-mark hold curl", "apt-mark unhold curl", "package curl"),
        (
            "systemctl mask --runtime alloy",
            "systemctl unmask --runtime alloy",
            "unit alloy.service",
        ),
    ] {
        host.run(change);
        assert!(host.snapshot().differences(&before).contains(&seen.into()), "{change}");
        host.run(undo);
        host.snapshot().assert_same(&before);
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_old_roles_layout_runs_and_outlives_a_power_cut() {
    let host = TestHost::with_sink();
    host.old_role(Package::pinned(), true);
    let running = host.snapshot();

    host.cut_power();

    host.wait_until(&format!("curl -f {ADMIN}/-/healthy"));
    host.snapshot().assert_same(&running);
    let sockets = host.run("ss -Hltnp | awk '/\"alloy\"/ { print $4 }' | sort | xargs");
    assert_eq!(sockets, "127.0.0.1:12345 127.0.0.1:4317 127.0.0.1:4318");
    assert_eq!(host.files_holding(TOKEN), [SECRET_FILE]);

    host.run("echo 'no.such \"thing\" { }' >>/etc/alloy/config.alloy");
    let reply = host.run(&format!("curl -s {ADMIN}/-/reload"));
    assert!(reply.contains("cannot find the definition of component name"), "{reply}");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_release_server_misbehaves_on_request() {
    let host = TestHost::boot();
    let package = Package::new("1.19.3", Fault::None);
    host.serve(&package);
    let curl = "curl -fsLm 2 https://releases.test/v1.19.3/alloy-1.19.3-1.amd64.deb";
    for download in [Download::Whole, Download::Redirected] {
        host.set_download(download);
        assert!(host.run(&format!("{curl} | sha256sum")).starts_with(&package.sha256));
    }
    for (download, curl_exit) in
        [(Download::Cut, 18), (Download::Stalled, 28), (Download::Unavailable(1), 22)]
    {
        host.set_download(download);
        assert_eq!(host.try_run(&format!("{curl} >/dev/null")).exit, curl_exit, "{download:?}");
    }
    host.run(&format!("{curl} >/dev/null"));
    assert_eq!(host.requests().len(), 7);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_disk_can_be_filled() {
    let host = TestHost::boot();
    host.leave_free(1 << 20);
    assert!(host.try_run("head -c 2M /dev/zero >/big").stderr.contains("No space left"));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn alloy_refuses_what_the_installer_expects_it_to() {
    let host = TestHost::boot();
    let alloy = Package::pinned().binary_on_host.as_str();
    let no_password = "otelcol.auth.basic \"a\" {\nusername = \"u\"\npassword = sys.env(\"X\")\n}";
    for (command, config, said) in [
        ("run --config.expand-env", "", "unknown flag"),
        ("validate", "logging {", "expected }"),
        ("validate", "loki.write \"a\" {\nx = [1\n]\n}", "missing ','"),
        ("validate", "otelcol.processor.resource \"a\" { }", "cannot find the definition"),
        ("validate", "logging { level = env(\"X\") }", "Warning: "),
        ("run --disable-reporting", no_password, "no password provided"),
        ("run --disable-reporting", "remotecfg { url = \"https://fleet.test:1\" }", "initial load"),
    ] {
        host.write("/tmp/config.alloy", config, 0o644);
        let output = host.try_run(&format!("cd /tmp; timeout 60 {alloy} {command} config.alloy"));
        assert!(output.exit == 1 && output.stderr.contains(said), "{config}: {output:?}");
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_dropped_host_leaves_no_process_behind() {
    let host = TestHost::boot();
    let root = host.path("/etc");
    assert!(root.exists());

    drop(host);

    support::eventually("the host to end", || (!root.exists()).then_some(()));
}
