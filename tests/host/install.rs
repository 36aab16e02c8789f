use crate::support::{Fault, Package, TOKEN, TestHost};
use crate::*;

fn manual(package: &Package) -> String {
    spec(&format!("install_method = 'manual'\nmanual_bin_src = '{}'", package.binary_on_host))
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
pub fn it_installs_then_changes_nothing_then_gives_the_host_back() {
    let host = serving(Package::whole());
    let spec = spec_for(Package::whole(), "");
    let before = host.snapshot();

    let plan = host.plan(&spec).ok();
    host.snapshot().assert_same(&before);
    assert_eq!((host.requests().len(), plan.codes_at("note")), (0, vec!["not-checked"]));
    let install = host.apply(&spec).ok();

    assert!(plan.changed() && install.changed());
    assert_eq!(plan.json["changes"], install.json["changes"]);
    assert_eq!(
        host.run("systemctl is-active alloy; systemctl is-enabled alloy"),
        "active\nenabled"
    );
    assert_eq!(
        host.run("stat -c '%U:%G %a' /etc/alloy /etc/alloy/config.alloy /var/lib/alloy /etc/systemd/system/alloy.service"),
        "root:alloy 755\nroot:alloy 644\nalloy:alloy 750\nroot:root 644"
    );
    assert_eq!(
        host.run("ss -Htlnp | awk '/\"alloy\"/ {print $4}' | sort | xargs"),
        "127.0.0.1:12345 127.0.0.1:4317 127.0.0.1:4318"
    );
    assert_eq!(host.files_holding(TOKEN), [support::SECRET_FILE]);
    assert!(!install.printed.contains(TOKEN));

    let (installed, pid) = (host.snapshot(), host.service("MainPID"));
    // A run with no change must not start the binary, which takes longer than all the rest.
    host.run("mount --bind -o noexec /usr/bin/alloy /usr/bin/alloy");
    assert!(!host.apply(&spec).ok().changed());
    assert!(!host.alloy_host(&["apply"]).report().ok().changed());
    host.run("umount /usr/bin/alloy");
    host.snapshot().assert_same(&installed);
    assert_eq!((host.service("MainPID"), host.requests().len()), (pid, 1));

    let teardown = host.apply(OFF).ok();
    assert_eq!(teardown.codes_at("note"), ["secret-kept"]);
    host.snapshot().assert_same(&before);
    assert!(!host.apply(OFF).ok().changed());
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_host_that_was_never_enabled_is_not_written_to() {
    let host = TestHost::boot_x86();
    let times = "stat -c %y /run /etc /var/lib";
    let before = (host.snapshot(), host.run(times));

    assert!(!host.apply("enabled = false\nregion = ''\notlp_http_bind = '0.0.0.0'").ok().changed());
    assert!(!host.alloy_host(&["teardown"]).report().ok().changed());

    assert_eq!((host.snapshot(), host.run(times)), before);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn drift_is_repaired() {
    let host = installed();
    let good = outcome(&host);
    for drift in [
        "echo '// edited' >> /etc/alloy/config.alloy",
        "rm /etc/alloy/config.alloy",
        "chmod 777 /etc/alloy; chown alloy /etc/alloy/config.alloy",
        "sed -i /ProtectSystem/d /etc/systemd/system/alloy.service; systemctl daemon-reload",
        "systemctl -q disable --now alloy",
        "systemctl stop alloy; rm /etc/systemd/system/alloy.service; systemctl -q mask alloy",
        "gpasswd -d alloy adm",
        "systemctl stop alloy; rm -r /var/lib/alloy",
        "rm /usr/bin/alloy",
        "cp /bin/true /usr/bin/alloy.new; mv /usr/bin/alloy.new /usr/bin/alloy",
        "dpkg --purge alloy",
    ] {
        host.run(drift);
        assert_eq!(status(&host).exit, 1, "{drift}");
        assert!(host.apply(&spec("")).ok().changed(), "{drift}");
        outcome(&host).without("/var/lib/alloy-host-saved").assert_same(&good);
        status(&host).ok();
    }
    assert_eq!(host.requests().len(), 1, "the kept package serves");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
pub fn a_config_change_reloads_and_a_unit_change_restarts() {
    let host = installed();
    let pid = host.service("MainPID");

    let reload = host.apply(&spec("scrape_interval = '15s'")).ok();
    assert_eq!(reload.changes(), [format!("write {CONFIG}"), "reload alloy.service".into()]);
    assert!(
        reload.json["changes"][0]["diff"]
            .as_str()
            .unwrap()
            .contains("+\tscrape_interval = \"15s\"")
    );
    assert_eq!(host.service("MainPID"), pid);

    let restart = host.apply(&spec("scrape_interval = '15s'\nmemory_max = '50%'")).ok();
    assert_eq!(restart.changes(), [format!("write {UNIT}"), "restart alloy.service".into()]);
    assert_ne!(host.service("MainPID"), pid);
    assert_ne!(host.service("MemoryMax"), "infinity");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
pub fn upgrades_and_downgrades_restart_once_and_put_loosened_modes_back() {
    let host = fresh();
    let before = host.snapshot();
    let without_logs = |package| spec_for(package, "logs_enabled = false");
    let newer = Package::new("1.19.20", Fault::ValidateWarns);
    host.serve(&newer);

    for (starts, package) in [Package::pinned(), &newer, Package::pinned()].into_iter().enumerate()
    {
        host.apply(&without_logs(package)).ok();

        assert_eq!(running_version(&host), package.version);
        assert_eq!(
            host.run("stat -c %a /etc/alloy; id -nG alloy; ls /etc/alloy"),
            "755\nalloy\nconfig.alloy"
        );
        let log = host.run("journalctl --sync; journalctl -u alloy -o cat");
        assert_eq!(log.matches("Started alloy.service").count(), starts + 1);
        assert!(!host.apply(&without_logs(package)).ok().changed());
        assert!(host.exists(&format!("/var/lib/alloy-host/kept/{}", package.release().1)));
    }

    host.apply(OFF).ok();
    host.snapshot().assert_same(&before);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_method_can_change_and_the_binary_follows() {
    let host = TestHost::with_sink();
    let before = host.snapshot();
    let package = Package::whole();
    let local = format!("install_method = 'deb'\ndeb_path = '{}'", package.deb_on_host);
    let deb = spec_for(package, &local);

    for (spec, binary, gone) in [
        (&manual(package), "/usr/local/bin/alloy", "/usr/bin/alloy"),
        (&deb, "/usr/bin/alloy", "/usr/local/bin/alloy"),
        (&manual(package), "/usr/local/bin/alloy", "/usr/bin/alloy"),
    ] {
        host.apply(spec).ok();
        assert_eq!(
            host.run(&format!("readlink /proc/{}/exe", host.service("MainPID"))).trim(),
            binary
        );
        assert!(!host.exists(gone) && host.exists(CONFIG));
        let installed = host.snapshot();
        assert!(!host.apply(spec).ok().changed());
        host.snapshot().assert_same(&installed);
    }

    host.apply(OFF).ok();
    host.snapshot().assert_same(&before);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_manual_source_may_go_once_it_is_installed() {
    let host = TestHost::with_sink();
    let package = Package::pinned();
    let unpinned = spec("install_method = 'manual'\nmanual_bin_src = '/opt/test/share/alloy'\n");
    let pinned = format!("{unpinned}manual_bin_sha256 = '{}'", package.binary_sha256);
    assert_refused(&host, &unpinned, &["source-missing"]);
    assert_eq!(host.plan(&pinned).ok().codes_at("note"), ["source-missing"]);
    assert_apply_refused(&host, &pinned, &["source-missing"]);

    host.run(&format!("cp {} /opt/test/share/alloy", package.binary_on_host));
    host.apply(&unpinned).ok();
    host.run("rm /opt/test/share/alloy");

    assert!(!host.apply(&unpinned).ok().changed());
    assert!(!host.apply(&pinned).ok().changed());
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
pub fn changed_paths_and_account_leave_nothing_orphaned() {
    let host = fresh();
    let before = host.snapshot();
    host.apply(&spec("")).ok();
    let seed = host.read(SEED);
    let moved = spec(
        "user = 'telemetry'\ngroup = 'telemetry'\nstate_dir = '/var/lib/grafana/agent'\n\
         config_dir = '/etc/grafana/agent'\nconfig_file = '/etc/grafana/agent/main.alloy'",
    );

    host.apply(&moved).ok();

    assert_eq!(host.read("/var/lib/grafana/agent/data/alloy_seed.json"), seed);
    let mount_point = "/var/lib/grafana/agent/data/prometheus.remote_write.cloud";
    assert_eq!(host.run("find /var/lib/grafana/agent ! -user telemetry"), mount_point);
    host.run("! grep ^alloy: /etc/passwd /etc/group");
    assert!(!host.exists("/var/lib/alloy") && !host.exists(CONFIG));
    assert!(!host.apply(&moved).ok().changed());
    assert_refused(&host, &spec("state_dir = '/var/lib/grafana/agent/next'"), &["invalid-value"]);

    host.apply(&spec("")).ok();
    assert_eq!(host.read(SEED), seed);
    assert!(!host.exists("/var/lib/grafana") && !host.exists("/etc/grafana"));
    host.apply(OFF).ok();
    host.snapshot().assert_same(&before);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn an_account_that_we_found_is_used_and_left_as_it_is() {
    let host = fresh();
    host.run("groupadd -r shared; useradd -r -g shared -G adm -d /srv watcher; groupadd -r docker");
    let before = host.snapshot();
    let account = host.run("getent passwd watcher; id watcher");

    host.apply(&spec(
        "user = 'watcher'\ngroup = 'shared'\nlogs_enabled = false\nextra_groups = ['docker']",
    ))
    .ok();

    assert_eq!(host.run("getent passwd watcher; id watcher; ! getent passwd alloy"), account);
    let groups = host.run(&format!("grep Groups /proc/{}/status", host.service("MainPID")));
    assert!(groups.contains(host.run("getent group docker | cut -d: -f3").trim()));
    host.apply(OFF).ok();
    host.snapshot().assert_same(&before);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_group_that_we_found_outlives_our_user() {
    let host = fresh();
    host.run("groupadd -r alloy");
    let before = host.snapshot();

    host.apply(&spec("")).ok();
    host.apply(OFF).ok();

    host.snapshot().assert_same(&before);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn our_group_stays_if_somebody_else_has_come_to_use_it() {
    let host = installed();
    host.run("useradd -g alloy other");
    assert_eq!(host.apply(OFF).ok().codes_at("warning"), ["left-behind"]);
    host.run("getent group alloy && ! getent passwd alloy");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
pub fn it_comes_back_after_a_power_cut() {
    let host = installed();

    host.cut_power();

    host.wait_until("alloy-host status");
    assert!(!host.apply(&spec("")).ok().changed());
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn ten_runs_at_once_leave_one_correct_install() {
    let (host, reference) = (fresh(), installed());

    let runs: Vec<_> =
        (0..10).map(|_| host.alloy_host(&["apply", "-f", "-"]).stdin(spec("")).spawn()).collect();
    let reports: Vec<_> = runs.into_iter().map(|run| run.output().report().ok()).collect();

    assert_eq!(reports.iter().filter(|report| report.changed()).count(), 1);
    assert_eq!(host.requests().len(), 1);
    outcome(&host).assert_same(&outcome(&reference));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_held_dpkg_lock_is_waited_for() {
    let host = fresh();
    let hold = "import fcntl, time; f = open('/var/lib/dpkg/lock-frontend', 'w'); fcntl.lockf(f, fcntl.LOCK_EX); open('/run/held', 'w'); time.sleep(600)";
    host.run(&format!("systemd-run -q --unit holder python3 -c \"{hold}\""));
    host.wait_until("test -e /run/held");
    let refusal = assert_apply_refused(&host, &spec("lock_timeout = '200ms'"), &["locked"]);
    assert!(refusal.printed.contains(&format!(
        "python3 (pid {})",
        host.run("systemctl show -P MainPID holder").trim()
    )));

    let run = host.alloy_host(&["apply", "-f", "-"]).stdin(spec("")).spawn();
    host.wait_until("ls -l /proc/$(pgrep -x alloy-host)/fd | grep -q lock-frontend");
    host.run("systemctl stop holder");

    assert!(run.output().report().ok().changed());
}
