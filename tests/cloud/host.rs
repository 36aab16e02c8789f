//! A real systemd host pulls its tokens from real Vault.

use nix::sched::{CloneFlags, setns};
use serde_json::json;

use crate::platform::{KEY, Platform, STACK};
use crate::stand_in::{Fault, ORGANISATION_TOKEN, Reply, TOKEN_PREFIX};
use crate::support::{Background, Package, Report, SECRET_FILE, TestHost};
use crate::vault::Vault;

const ENROLMENT: &str = "/etc/alloy-host-enrolment.json";
const GATEWAY: &str = "https://cloud.test:9446";

/// A host that is enrolled, with the control side and every server on its own loopback.
struct Enrolled {
    host: TestHost,
    platform: Platform,
    vault: Vault,
    spec: String,
    _gateway: Background,
}

impl Enrolled {
    fn new() -> Self {
        let (host, package) = (TestHost::boot(), Package::pinned());
        host.serve(package);
        // Only this thread moves, and all that it starts from here on.
        setns(host.network(), CloneFlags::CLONE_NEWNET).unwrap();
        let vault = Vault::start();
        let platform = Platform::with_vault(&vault);

        let (certificate, key) = host.server_identity();
        let (certificate, key) = (certificate.display(), key.display());
        let listen = format!(
            "OPENSSL-LISTEN:9446,bind=127.0.0.1,fork,verify=0,cert={certificate},key={key}"
        );
        let stand_in = format!("TCP:127.0.0.1:{}", platform.cloud.port);
        let gateway =
            Background::start(host.beside("socat").args(["-lf/dev/null", &listen, &stand_in]));
        host.wait_until("ss -ltn | grep -q :9446");
        platform.cloud.state().ingest_url = GATEWAY.into();
        platform.apply().ok();

        let words = ["enroll", "--request", "payments", "--host", "web1", "--out", "web1.json"];
        let printed = Platform::output(&mut platform.command(&words)).stdout;
        host.write(ENROLMENT, platform.read("web1.json"), 0o600);
        let own = format!(
            "enabled = true\nregion = 'US'\nsettle_time = '0s'\nstop_timeout_sec = 3\n\
             credentials_file = '{ENROLMENT}'"
        );
        // The control side reaches Fleet without TLS, which a host's spec does not allow.
        let spec = format!(
            "{own}\n{}\n{}",
            package.spec(),
            printed.replace(&platform.cloud.url(), GATEWAY)
        );
        Self { host, platform, vault, spec, _gateway: gateway }
    }

    fn run(&self, words: &[&str]) -> Report {
        let hours = self.platform.cloud.state().clock_hours.to_string();
        let report = self.host.alloy_host(words).env("ALLOY_HOST_CLOCK_HOURS", &hours).report();
        assert!(!report.printed.contains(TOKEN_PREFIX), "{report:?}");
        report
    }

    fn pull(&self) -> Report {
        self.run(&["credentials", "pull"])
    }

    fn rotate(&self) {
        self.platform.move_clock(600);
        assert!(self.platform.apply().ok().changed());
    }

    /// From the environment of the process, not from the file.
    fn running_with(&self, key: &str) -> String {
        let pid = self.host.service("MainPID");
        self.host.run(&format!("tr '\\0' '\\n' < /proc/{pid}/environ | sed -n 's/^{key}=//p'"))
    }

    #[track_caller]
    fn assert_pull_refused(&self, code: &str) {
        let state = || (self.host.read(SECRET_FILE), self.host.service("MainPID"));
        let (before, report) = (state(), self.pull());
        assert_eq!((report.exit, report.codes()), (1, vec![code]), "{report:?}");
        assert!(state() == before);
    }
}

#[test]
#[ignore = "needs root, Alloy and Vault: run scripts/test --part vault"]
fn a_host_gets_its_tokens_and_follows_their_rotation() {
    let fleet = Enrolled::new();
    let Enrolled { host, platform, .. } = &fleet;
    host.apply(&fleet.spec).ok();
    assert!(platform.cloud.accepts(&fleet.running_with("GC_API_TOKEN"), STACK, "metrics:write"));
    assert_eq!(fleet.running_with("GC_FLEET_TOKEN"), platform.token("fleet-read"));
    assert_eq!(fleet.running_with("GCLOUD_RW_API_KEY"), platform.token("telemetry"));
    let config = host.read("/etc/alloy/config.alloy");
    assert!(
        ["remotecfg", "\"cc-1001\"", "go_gc_.*", "sample_limit"]
            .iter()
            .all(|text| config.contains(text))
    );
    let pid = host.service("MainPID");
    assert!(!fleet.pull().ok().changed());
    assert_eq!(host.service("MainPID"), pid);

    let old = platform.token("telemetry");
    fleet.rotate();
    platform.move_clock(60);
    assert!(fleet.run(&["status"]).codes_at("warning").contains(&"token-expiring"));
    host.run(&format!("echo OWN_KEY=kept >> {SECRET_FILE}"));
    assert!(fleet.pull().ok().changed());
    assert_eq!(fleet.running_with("GC_API_TOKEN"), platform.token("telemetry"));
    assert_eq!(fleet.running_with("OWN_KEY"), "kept");
    assert!(!fleet.run(&["status"]).ok().printed.contains("token-expiring"));

    assert_eq!(host.files_holding(TOKEN_PREFIX), [SECRET_FILE]);
    for absent in [&old, ORGANISATION_TOKEN, &platform.token("fleet-sync")] {
        assert_eq!(host.files_holding(absent), [""; 0]);
    }
}

#[test]
#[ignore = "needs root, Alloy and Vault: run scripts/test --part vault"]
fn a_bad_pull_leaves_the_host_on_the_tokens_that_it_has() {
    let fleet = Enrolled::new();
    let Enrolled { host, platform, vault, .. } = &fleet;
    host.apply(&fleet.spec).ok();
    platform.move_clock(720);
    fleet.assert_pull_refused("credentials-invalid");
    platform.move_clock(-720);
    fleet.rotate();

    let path = format!("stacks/{KEY}/telemetry");
    let good = platform.store()[&path].clone();
    let store = |document| {
        let url = format!("secret/data/{}/{path}", platform.name);
        vault.client.ok("POST", &url, Some(json!({ "data": document })));
    };
    for (field, value) in [
        ("token", "glc_one0line\nLD_PRELOAD=/x"),
        ("token", ""),
        ("loki_url", "http://cloud.test/loki/api/v1/push"),
        ("stack_id", "1002"),
        ("format", "2"),
    ] {
        let mut bad = good.clone();
        bad[field] = json!(value);
        store(bad);
        fleet.assert_pull_refused("credentials-invalid");
    }
    store(good);

    let down = Fault::Answer(Reply::error(503, "unavailable", "down"));
    platform.cloud.fail("GetConfig", 9, down);
    fleet.assert_pull_refused("fleet-unavailable");
    platform.cloud.clear_faults();

    host.run(&format!("chmod 644 {ENROLMENT}"));
    fleet.assert_pull_refused("secret-mode");
    host.run(&format!("chmod 600 {ENROLMENT}"));
    platform.revoke("web1").ok();
    fleet.assert_pull_refused("enrolment-rejected");
}

#[test]
#[ignore = "needs root, Alloy and Vault: run scripts/test --part vault"]
fn a_restart_that_fails_on_the_new_tokens_goes_back_to_the_old() {
    let fleet = Enrolled::new();
    let Enrolled { host, platform, .. } = &fleet;
    host.apply(&fleet.spec).ok();
    let (old, file) = (platform.token("telemetry"), host.read(SECRET_FILE));
    let expiry = fleet.running_with("GC_TOKEN_EXPIRES_AT");
    let only_the_old =
        format!("[Service]\nExecStartPre=/usr/bin/test ${{GC_TOKEN_EXPIRES_AT}} = {expiry}\n");
    host.write("/etc/systemd/system/alloy.service.d/old.conf", only_the_old, 0o644);
    host.run("systemctl daemon-reload");

    fleet.rotate();
    let report = fleet.pull();
    assert_eq!(report.exit, 3, "{report:?}");
    assert!(host.read(SECRET_FILE) == file && fleet.running_with("GC_API_TOKEN") == old);
    assert_eq!(host.files_holding(&platform.token("telemetry")), [""; 0]);
}

#[test]
#[ignore = "needs root, Alloy and Vault: run scripts/test --part vault"]
fn the_timer_pulls_by_itself() {
    let fleet = Enrolled::new();
    fleet.host.run("ln -s $(command -v alloy-host) /usr/local/bin/");
    fleet.host.apply(&format!("credentials_pull_interval = '1h'\n{}", fleet.spec)).ok();
    fleet.rotate();
    fleet.host.run("systemctl is-active alloy-host-credentials.timer");
    fleet.host.run("systemctl start $(systemctl show -P Unit alloy-host-credentials.timer)");
    assert_eq!(fleet.running_with("GC_API_TOKEN"), fleet.platform.token("telemetry"));
}

#[test]
#[ignore = "needs root, Alloy and Vault: run scripts/test --part vault"]
fn a_host_pulls_from_its_folder_of_a_directory_store() {
    let (host, platform) = (TestHost::boot(), Platform::new().applied());
    let host_and_place = ["--host", "web1", "--mounted-at", "/mnt/store", "--out", "web1.json"];
    platform.run(&[&["enroll", "--request", "payments"], &host_and_place[..]].concat()).ok();
    host.write(ENROLMENT, platform.read("web1.json"), 0o600);
    let spec = format!("region = 'US'\ncredentials_file = '{ENROLMENT}'");
    let pull = || host.alloy_host(&["credentials", "pull", "-f", "-"]).stdin(&spec).report();
    assert_eq!(pull().codes(), ["enrolment-rejected"], "it is not mounted yet");

    for file in ["telemetry.json", "fleet-read.json"] {
        let copy = platform.read(&format!("secrets/hosts/{KEY}/web1/{file}"));
        host.write(&format!("/mnt/store/{file}"), copy, 0o600);
    }
    pull().ok();
    assert!(host.read(SECRET_FILE).contains(&platform.token("telemetry")));
    assert!(!host.exists("/etc/systemd/system/alloy.service"), "a pull installs nothing");
}
