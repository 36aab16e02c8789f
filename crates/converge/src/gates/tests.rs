use alloy_host_desired::{SecretFile, SecretKey, SecretSource};
use alloy_host_host::access::Obstacle;
use alloy_host_host::files::Ownership;
use alloy_host_host::machine::Disk;
use alloy_host_host::private_file::PrivateFile;
use alloy_host_runtime::env_file::EnvFile;

use super::*;
use crate::change::{Access, State};
use crate::model::{
    CONFIG, blocked, codes, desired, findings, fresh, installed, needs_of, put, steps,
};

const TOKEN: &str = r#"local.file "a" { filename = "/etc/token" }"#;
const LOG: &str = r#"loki.source.file "a" { targets = [{__path__ = "/var/log/a"}] }"#;
const PERF: &str = r#"prometheus.exporter.unix "a" { enable_collectors = ["perf"] }"#;

type Table<'a> = &'a [(fn(&mut Desired, &mut Observed), &'a [&'a str])];

#[track_caller]
fn check(start: impl Fn() -> (Desired, Observed), table: Table) {
    for (row, (edit, expected)) in table.iter().enumerate() {
        let (mut desired, mut host) = start();
        edit(&mut desired, &mut host);
        assert_eq!(codes(&desired, &host), *expected, "row {row}");
    }
}

fn disk(host: &mut Observed, free: u64, is_read_only: bool) {
    host.disks.insert("/etc".into(), Disk { path: "/etc".into(), device: 1, free, is_read_only });
}

#[test]
fn a_first_install_is_refused_for_each_cause() {
    check(
        || (desired(), fresh()),
        &[
            (|_, _| {}, &[]),
            (|_, host| host.machine.kernel_arch = "i686".into(), &["unsupported-arch"]),
            (|_, host| host.machine.package_arch = Some("i386".into()), &["unsupported-arch"]),
            (|_, host| host.machine.package_arch = None, &["unsupported-host"]),
            (|_, host| host.machine.has_systemd = false, &["unsupported-host"]),
            (|_, host| host.program_digest = None, &["missing-key"]),
            (|_, host| disk(host, 1 << 20, false), &["disk-full"]),
            (|_, host| disk(host, 1 << 30, true), &["disk-read-only"]),
            (|it, _| it.extra_groups.push("docker".into()), &["invalid-value"]),
            (|_, host| host.groups.retain(|name, _| name == "adm"), &["journal-group"]),
            (
                |it, host| {
                    it.extra_groups.push("adm".into());
                    host.groups.remove("adm");
                },
                &[],
            ),
            (|_, host| host.machine.perf_event_paranoid = Some(4), &[]),
            (|it, _| it.needs = needs_of(PERF), &[]),
            (
                |it, host| (it.needs, host.machine.perf_event_paranoid) = (needs_of(PERF), Some(3)),
                &["sandbox-denies"],
            ),
            (
                |_, host| drop(host.replaced.insert("typo.service".into(), Default::default())),
                &["invalid-value"],
            ),
            (
                |_, host| {
                    put(&Resource::Group("alloy".into()), &State::Group { gid: Some(0) }, host)
                },
                &["invalid-value"],
            ),
            (
                |it, host| {
                    host.taken.push((it.listeners[0].clone(), it.admin.unwrap(), "nc".into()))
                },
                &["port-in-use"],
            ),
            (|_, host| host.service.is_enabled = true, &["foreign-install"]),
            (|it, host| (it.adopt, host.service.is_enabled) = (true, true), &[]),
            (|_, host| host.other_configs.push(CONFIG.into()), &["foreign-install"]),
            (
                |_, host| {
                    (host.other_configs, host.stock_conffiles) =
                        (vec![CONFIG.into()], vec![CONFIG.into()])
                },
                &[],
            ),
            (
                |it, host| {
                    it.state_dir = "/var/lib/postgresql".into();
                    put(
                        &Resource::Tree(it.state_dir.clone()),
                        &State::Directory(Access::root(0o700)),
                        host,
                    );
                    host.occupied.insert(it.state_dir.clone());
                },
                &["invalid-value"],
            ),
            (|it, host| (it.enabled, host.machine.has_systemd) = (false, false), &[]),
        ],
    );
}

#[test]
fn an_installed_host_is_refused_or_warned_of() {
    fn drop_in(host: &mut Observed, text: &str) {
        host.drop_ins.insert("/run/a.conf".into(), UnitText(format!("[Service]\n{text}\n")));
    }
    check(
        || (desired(), installed()),
        &[
            (|_, host| disk(host, 0, true), &[]),
            (|it, _| it.state_dir += "/inner", &["invalid-value"]),
            (|_, host| drop_in(host, "User=root"), &["drop-in"]),
            (|_, host| drop_in(host, "Nice=5"), &[]),
            (
                |it, host| (it.enabled, host.machine.has_systemd) = (false, false),
                &["unsupported-host"],
            ),
        ],
    );
}

#[test]
fn what_is_known_not_to_start_is_refused() {
    fn listen(desired: &mut Desired, address: &str) {
        desired.listeners.push(alloy_host_desired::Listener::tcp("a", address.parse().unwrap()));
    }
    check(
        || (desired(), installed()),
        &[
            (|it, _| listen(it, "127.0.0.1:514"), &["port-denied"]),
            (
                |it, _| {
                    listen(it, "0.0.0.0:514");
                    it.allowed_listeners.push("[::]:514".parse().unwrap());
                    it.unit += "AmbientCapabilities=CAP_NET_BIND_SERVICE\n";
                },
                &[],
            ),
            (|_, host| host.unchanged_failures.push("remote.http.a".into()), &[]),
            (
                |_, host| {
                    (host.is_binary_stale, host.unchanged_failures) = (true, vec!["a".into()])
                },
                &["would-not-start"],
            ),
            (
                |_, host| {
                    (host.is_secret_stale, host.unchanged_failures) = (true, vec!["a".into()])
                },
                &[],
            ),
            (
                |_, host| {
                    host.is_secret_stale = true;
                    host.blocked_files.push(blocked(TOKEN, Obstacle::Missing, true));
                },
                &["would-not-start"],
            ),
        ],
    );
}

#[test]
fn the_secret_file_is_refused_for_each_cause() {
    fn write(host: &mut Observed, text: &str, uid: u32, mode: u32) {
        let ownership = Ownership { uid, gid: 0, mode };
        host.secrets.file = PrivateFile::Regular { ownership, bytes: Some(text.into()) };
        host.secrets.environment = Some(EnvFile::parse(text.as_bytes()));
    }
    let start = || {
        let key = SecretKey {
            name: "TOKEN".into(),
            is_required: true,
            instead: None,
            check: |_, _| None,
        };
        let secret =
            SecretFile { path: "/etc/a.env".into(), keys: vec![key], ..SecretFile::default() };
        (Desired { secret: Some(secret), ..desired() }, fresh())
    };
    check(
        start,
        &[
            (|_, host| write(host, "TOKEN=a", 0, 0o600), &[]),
            (|_, _| {}, &["secret-missing"]),
            (
                |it, _| it.secret.as_mut().unwrap().source = SecretSource::Store(None),
                &["not-checked"],
            ),
            (|_, host| host.secrets.file = PrivateFile::Link, &["secret-symlink"]),
            (|_, host| write(host, "TOKEN=a", 1, 0o640), &["secret-owner", "secret-mode"]),
            (|_, host| write(host, "OTHER=a", 0, 0o600), &["secret-key-missing"]),
            (|_, host| write(host, "TOKEN=", 0, 0o600), &["secret-key-missing"]),
            (|_, host| write(host, "TOKEN=a # b", 0, 0o600), &["secret-syntax"]),
        ],
    );
}

#[test]
fn a_file_refuses_only_the_run_that_is_to_blame() {
    let closed = Obstacle::Closed { path: "/var/log/a".into(), group: None };
    for (component, obstacle, is_standing, expected) in [
        (TOKEN, Obstacle::Missing, false, Some(("file-missing", Level::Error))),
        (TOKEN, Obstacle::Missing, true, None),
        (LOG, Obstacle::Missing, false, Some(("file-missing", Level::Warning))),
        (LOG, closed.clone(), false, Some(("sandbox-denies", Level::Error))),
        (LOG, closed, true, Some(("sandbox-denies", Level::Warning))),
    ] {
        let (desired, mut host) = (desired(), installed());
        host.blocked_files.push(blocked(component, obstacle, is_standing));
        let found = crate::model::findings(&desired, &host);
        assert_eq!(found.first().map(|it| (it.code, it.level)), expected, "{component}");
    }
}

#[test]
fn taking_over_a_newer_alloy_needs_its_version_or_leave_to_downgrade() {
    let (mut desired, mut host) = (Desired { adopt: true, ..desired() }, fresh());
    let newer = State::Package { version: "1.22.0-1".into(), deb: "found-1".into() };
    put(&Resource::Package, &newer, &mut host);
    let said = |desired: &Desired, host: &Observed| {
        Vec::from_iter(findings(desired, host).iter().map(|it| (it.code, it.level)))
    };
    assert_eq!(said(&desired, &host), [("downgrade", Level::Error)]);

    desired.stored.keys.insert("version".into(), "1.19.2".into());
    assert_eq!(said(&desired, &host), [("downgrade", Level::Warning)]);
    let lines = Vec::from_iter(steps(&desired, &host).iter().map(Step::to_string));
    assert!(lines.contains(&"downgrade package alloy 1.19.2".to_owned()), "{lines:?}");

    (desired.program.version, host.program_digest) = ("1.22.0".into(), None);
    assert_eq!(said(&desired, &host), []);
}
