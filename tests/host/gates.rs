//! One test a gate: its own code, and an unchanged host.

use crate::support::{Fault, Package, SECRET_FILE, TestHost};
use crate::*;

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_spec_gates_refuse() {
    let host = fresh();
    for (more, code) in [
        ("regoin = 'US'", "unknown-key"),
        ("install_method = 'deb'", "missing-key"),
        ("otlp_http_port = '4318x'", "invalid-value"),
        ("state_dir = '/var/lib'", "invalid-value"),
        ("extra_groups = ['nobody-has-this']", "invalid-value"),
        ("otlp_http_bind = '0.0.0.0'", "not-loopback"),
        ("prom_url = 'http://prometheus.test/push'", "url-not-https"),
        ("node_otlp_endpoint = 'http://collector:4317'", "otlp-endpoint-conflict"),
        ("extra_config = 'prometheus.scrap \"a\" {}'", "unknown-component"),
    ] {
        assert_refused(&host, &spec(more), &[code]);
    }
    assert!(host.requests().is_empty());
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_forgotten_flag_never_tears_a_host_down() {
    assert_apply_refused(&fresh(), "", &["missing-key"]);
    let host = installed();
    assert_apply_refused(&host, "region = 'US'", &["missing-key"]);
    assert_apply_refused(&host, "enabeld = true", &["unknown-key", "missing-key"]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn every_failure_comes_at_once() {
    let host = fresh();
    host.run(&format!("chmod 644 {SECRET_FILE}; sed -i /GC_LOKI_URL/d {SECRET_FILE}"));
    listen(&host, "127.0.0.1", 4317);

    let codes = ["invalid-value", "secret-mode", "secret-key-missing", "port-in-use"];
    assert_refused(&host, &spec("trace_sampling_ratio = 25"), &codes);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_32_bit_kernel_is_refused() {
    let host = TestHost::with_secret();
    let before = host.snapshot();

    let report = host
        .exec(&["linux32", "alloy-host", "apply", "-f", "-", "--format", "json"])
        .stdin(spec(""))
        .report();

    assert_eq!((report.exit, report.codes()), (1, vec!["unsupported-arch"]));
    host.snapshot().assert_same(&before);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_32_bit_dpkg_on_a_64_bit_kernel_is_refused() {
    let host = fresh();
    host.write("/usr/local/bin/dpkg", "#!/bin/sh\necho i386\n", 0o755);
    assert_refused(&host, &spec(""), &["unsupported-arch"]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_host_without_a_package_manager_takes_only_a_manual_binary() {
    let host = fresh();
    host.run("rm /usr/bin/dpkg /usr/bin/rpm");
    assert_refused(&host, &spec(""), &["unsupported-host"]);
    host.apply(&spec(&format!(
        "install_method = 'manual'\nmanual_bin_src = '{}'",
        Package::pinned().binary_on_host
    )))
    .ok();
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_host_without_systemd_is_refused() {
    let host = fresh();
    let before = host.snapshot();
    let hidden = "mount -t tmpfs none /run/systemd && alloy-host apply -f - --format json";

    let report = host.exec(&["unshare", "--mount", "sh", "-c", hidden]).stdin(spec("")).report();

    assert_eq!((report.exit, report.codes()), (1, vec!["unsupported-host"]));
    host.snapshot().assert_same(&before);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn each_fault_of_the_secret_file_has_its_own_code() {
    let host = fresh();
    host.run(&format!("cp -p {SECRET_FILE} /root/good"));
    for (fault, code) in [
        ("rm $F", "secret-missing"),
        ("rm $F; mkfifo -m 600 $F", "secret-missing"),
        ("ln -sf /root/good $F", "secret-symlink"),
        ("chmod 640 $F", "secret-mode"),
        ("chmod 775 /etc", "secret-mode"),
        ("chown ops $F", "secret-owner"),
        ("chgrp adm $F", "secret-owner"),
        ("sed -i /GC_PROM_USERNAME/d $F", "secret-key-missing"),
        ("echo 'GC_API_TOKEN=\"\"' >> $F", "secret-key-missing"),
        ("echo 'export OTHER=1' >> $F", "secret-syntax"),
        ("echo GC_LOKI_URL=http://loki.test/push >> $F", "url-not-https"),
        ("echo GC_LOKI_URL=https://a:b@loki.test/push >> $F", "invalid-value"),
        ("echo junk > $F.sha256; chmod 600 $F.sha256", "secret-record"),
    ] {
        host.run(&format!(
            "F={SECRET_FILE}; rm -f $F*; cp -p /root/good $F; chmod 755 /etc; {fault}"
        ));
        let report = assert_refused(&host, &spec(""), &[code]);
        assert!(!report.printed.contains("loki.test"));
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn another_package_than_the_pinned_one_is_refused() {
    let host = fresh();
    let other = Package::new("1.19.20", Fault::None);
    let local = format!("install_method = 'deb'\ndeb_path = '{}'", other.deb_on_host);
    assert_refused(&host, &spec(&local), &["digest-mismatch"]);
    assert_refused(
        &host,
        &with_version(&spec_for(&other, &local), &other, "1.19.2"),
        &["version-mismatch"],
    );
    assert_apply_refused(
        &host,
        &spec("").replace(&Package::pinned().sha256, &other.sha256),
        &["digest-mismatch"],
    );
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_taken_port_is_refused_with_its_holder() {
    let host = fresh();
    listen(&host, "::", 12345);

    let report = assert_refused(&host, &spec(""), &["port-in-use"]);

    assert!(report.printed.contains("python3 (pid "));
    let moved = "server_http_addr = '[::1]:12346'\n";
    let syslog = "loki.source.syslog \"a\" {\nlistener { address = \"127.0.0.1:12345\" }\nforward_to = [loki.write.cloud.receiver]\n}";
    assert_refused(
        &host,
        &spec(&format!("{moved}extra_config = '''{syslog}'''")),
        &["port-in-use"],
    );
    host.apply(&spec(moved)).ok();
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn an_account_with_id_0_is_refused() {
    let host = fresh();
    host.run("useradd -o -u 0 -g adm toor");
    assert_refused(&host, &spec("user = 'toor'"), &["invalid-value"]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_directory_in_other_use_is_refused() {
    let host = fresh();
    host.run("mkdir /var/lib/postgresql /etc/decdn; touch /var/lib/postgresql/base /etc/decdn/node.toml; ln -s /root /var/lib/link");
    for more in [
        "state_dir = '/var/lib/postgresql'",
        "state_dir = '/var/lib/link'",
        "config_dir = '/etc/decdn'\nconfig_file = '/etc/decdn/a.alloy'",
    ] {
        assert_refused(&host, &spec(&format!("adopt = true\n{more}")), &["invalid-value"]);
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_full_or_read_only_disk_is_refused() {
    let host = fresh();
    host.run("mount --bind /etc /etc; mount -o remount,bind,ro /etc");
    assert_refused(&host, &spec(""), &["disk-read-only"]);
    host.run("umount /etc");
    host.leave_free(100_000);
    assert_refused(&host, &spec(""), &["disk-full"]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_second_run_says_who_holds_the_host() {
    let host = fresh();
    host.set_download(support::Download::Stalled);
    let first = host.alloy_host(&["apply", "-f", "-"]).stdin(spec("")).spawn();
    host.wait_until("test -s /run/alloy-host.lock");

    let report = assert_apply_refused(&host, &spec("lock_timeout = '100ms'"), &["locked"]);

    assert!(
        report
            .printed
            .contains(&format!("alloy-host (pid {})", host.run("pgrep -x alloy-host").trim()))
    );
    first.signal(nix::sys::signal::SIGTERM);
    assert_eq!(first.output().report().codes(), ["interrupted"]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn without_root_it_checks_what_it_can_and_says_what_it_could_not() {
    let host = fresh();
    let as_ops =
        |command| host.alloy_host(&[command, "-f", "-"]).user("ops").stdin(spec("")).report();
    assert!(as_ops("preflight").ok().printed.contains("only root can read it"));
    assert_eq!(as_ops("apply").codes(), ["needs-root"]);

    host.apply(&spec("")).ok();
    assert!(as_ops("preflight").ok().codes_at("note").contains(&"not-checked"));
    assert!(!as_ops("plan").ok().changed());
    assert_eq!(host.alloy_host(&["status"]).user("ops").report().ok().json["healthy"], true);

    host.run(&format!("chmod 640 {SECRET_FILE}"));
    assert_eq!(as_ops("preflight").codes(), ["secret-mode"]);
}
