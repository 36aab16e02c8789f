//! Servers that page, fail, limit and lose replies, and runs that race.

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::platform::{PAYMENTS, PLATFORM, Platform, REGION, STACK, with_each_store};
use crate::stand_in::{Cloud, Fault, ORGANISATION_TOKEN, Reply, server};
use crate::vault::Vault;

const CREATING: [&str; 3] = ["POST /api/v1/accesspolicies", "POST /api/v1/tokens", "SyncPipelines"];
const DELETING: [&str; 3] =
    ["DELETE /api/v1/accesspolicies", "DELETE /api/v1/tokens", "DeletePipeline"];

fn status(status: u16) -> Fault {
    Fault::Answer(Reply::error(status, "Failure", "as the test asked"))
}

fn survives_in_every_write(fault: &Fault) {
    let platform = Platform::new();
    CREATING.iter().for_each(|write| platform.cloud.fail(write, 1, fault.clone()));
    platform.apply().ok();
    platform.assert_credentials_work();
    assert_eq!((platform.cloud.policy_names().len(), platform.cloud.token_names().len()), (3, 3));

    platform.arm();
    platform.apply().ok();
    platform.remove(PAYMENTS);
    DELETING.iter().for_each(|write| platform.cloud.fail(write, 1, fault.clone()));
    platform.apply().ok();
    platform.assert_nothing_is_left();
    assert_eq!(platform.cloud.clear_faults(), 0, "every fault was met");
}

#[test]
fn a_reply_lost_after_the_write_makes_nothing_twice() {
    survives_in_every_write(&Fault::LoseReply);
}

#[test]
fn a_server_error_is_retried() {
    survives_in_every_write(&status(503));
}

#[test]
fn a_429_is_retried() {
    survives_in_every_write(&status(429));
}

fn put_before_vault(
    platform: &Platform,
    vault: &Vault,
    node: impl Fn(&server::Request) -> Option<Reply> + Send + Sync + 'static,
) {
    let address = format!("http://127.0.0.1:{}", server::start(node));
    platform.edit(PLATFORM, &vault.client.address, &address);
}

fn redirect(status: u16, location: &str) -> Option<Reply> {
    Some(Reply::new(status, json!({})).with(&format!("Location: {location}")))
}

#[test]
#[ignore = "needs Vault: run scripts/test --part vault"]
fn a_vault_standby_is_followed_to_the_active_node() {
    let vault = Vault::start();
    let (platform, active) = (Platform::with_vault(&vault), vault.client.address.clone());
    put_before_vault(&platform, &vault, move |r| redirect(307, &format!("{active}{}", r.target)));
    platform.apply().ok();
    platform.assert_credentials_work();
    platform.enroll("web1").ok();
    assert_eq!(platform.token_seen_by("web1"), Some(platform.token("telemetry")));
    platform.apply_without_a_write().ok();
}

#[test]
#[ignore = "needs Vault: run scripts/test --part vault"]
fn the_vault_token_follows_no_other_redirect() {
    let (vault, elsewhere) = (Vault::start(), Cloud::start());
    let url = elsewhere.url();
    let moved = move |r: &server::Request| redirect(307, &format!("{url}{}", r.target));
    let second_standby = format!("http://127.0.0.1:{}PATH", server::start(moved));
    for (status, location) in [
        (302, format!("{}PATH", elsewhere.url())),
        (307, format!("{}/another/path", elsewhere.url())),
        (307, second_standby),
    ] {
        let platform = Platform::with_vault(&vault);
        let node =
            move |r: &server::Request| redirect(status, &location.replace("PATH", &r.target));
        put_before_vault(&platform, &vault, node);
        assert_eq!(platform.apply().codes(), ["store-failed"]);
        assert_eq!(elsewhere.requests(), [""; 0]);
    }
}

#[test]
#[ignore = "needs Vault: run scripts/test --part vault"]
fn a_vault_node_that_lags_is_asked_again() {
    let vault = Vault::start();
    let platform = Platform::with_vault(&vault);
    let (client, asked) = (vault.client.clone(), Mutex::new(HashSet::new()));
    put_before_vault(&platform, &vault, move |request| {
        let lags = asked.lock().unwrap().insert(request.method.clone());
        let behind = Reply::new(412, json!({ "errors": ["required index state not present"] }));
        Some(if lags { behind } else { client.relay(request) })
    });
    let hurried = platform.run(&["apply", "--max-wait", "0s"]);
    assert!(hurried.codes() == ["store-failed"] && hurried.printed.contains("lags behind"));
    platform.apply().ok();
    platform.assert_credentials_work();
}

#[test]
#[ignore = "needs Vault: run scripts/test --part vault"]
fn a_reply_lost_by_vault_is_no_conflict() {
    let vault = Vault::start();
    let platform = Platform::with_vault(&vault);
    let (client, lost) = (vault.client.clone(), Mutex::new(HashSet::new()));
    put_before_vault(&platform, &vault, move |request| {
        let reply = client.relay(request);
        let is_first_write =
            request.method == "POST" && lost.lock().unwrap().insert(request.path.clone());
        (!is_first_write).then_some(reply)
    });
    platform.apply().ok();
    platform.assert_credentials_work();
    assert_eq!(platform.cloud.token_names().len(), 3);
}

#[test]
fn a_token_whose_secret_never_arrived_is_deleted_by_the_next_run() {
    let platform = Platform::new();
    platform.cloud.fail("POST /api/v1/tokens", 1, Fault::LoseReply);
    let report = platform.run(&["apply", "--max-wait", "0s"]);
    assert_eq!((report.exit, report.codes(), report.changed()), (3, vec!["api-unavailable"], true));
    let [orphan] = &platform.cloud.token_names()[..] else { panic!("one token was minted") };
    platform.apply().ok();
    assert!(!platform.cloud.token_names().contains(orphan));
    platform.assert_credentials_work();
}

#[test]
fn a_409_for_bad_parameters_is_not_taken_for_a_lost_reply() {
    for write in &CREATING[..2] {
        let platform = Platform::new();
        platform.cloud.fail(write, 1, status(409));
        let report = platform.apply();
        assert_eq!((report.exit, report.codes()), (3, vec!["api-refused"]));
        assert!(report.printed.contains("HTTP 409: as the test asked"));
    }
}

#[test]
fn retry_after_is_kept_to() {
    let platform = Platform::new();
    let slow_down = Reply::error(429, "TooManyRequests", "").with("Retry-After: 1");
    platform.cloud.fail("GET /api/instances", 1, Fault::Answer(slow_down));
    let start = Instant::now();
    platform.run(&["plan"]).ok();
    assert!(start.elapsed() >= Duration::from_secs(1));
}

#[test]
fn every_page_is_read_and_each_region_is_listed_once() {
    let platform = Platform::new();
    for number in 0..5 {
        platform.add_request(&format!("stack{number}"), [REGION, "us"][number % 2]);
    }
    let platform = platform.applied();
    let is_list =
        |r: &&String| ["GET /api/v1/accesspolicies", "GET /api/v1/tokens"].contains(&&***r);
    let lists = || platform.cloud.requests().iter().filter(is_list).count();
    assert!(!platform.apply().ok().changed());
    assert_eq!(lists(), 4);

    platform.cloud.state().page_size = 4;
    assert!(!platform.apply().ok().changed());
    assert_eq!(lists(), 2 * (3 + 2));
}

#[test]
fn a_run_stops_at_the_rate_limit_and_the_next_goes_on() {
    let platform = Platform::new();
    for name in ["second", "third", "fourth"] {
        platform.add_request(name, REGION);
    }
    platform.cloud.state().policy_budget = Some(5);
    let first = platform.apply();
    assert_eq!((first.exit, first.codes()), (3, vec!["rate-limited"]));
    assert_eq!(platform.cloud.policy_names().len(), 4);

    // Its own budget stops it before the server has to.
    platform.cloud.state().policy_budget = None;
    platform.edit(PLATFORM, "[limits]", "[limits]\npolicy_requests_per_hour = 5");
    assert_eq!(platform.apply().codes(), ["rate-limited"]);
    assert_eq!(platform.cloud.policy_names().len(), 8);

    platform.apply().ok();
    assert_eq!((platform.cloud.policy_names().len(), platform.cloud.token_names().len()), (12, 12));
}

#[test]
fn runs_get_through_a_rate_limit_that_counts_tokens_too() {
    let platform = Platform::new();
    platform.add_request("second", REGION);
    platform.cloud.state().tokens_share_the_budget = true;
    let mut codes = Vec::new();
    for _ in 0..4 {
        platform.cloud.state().policy_budget = Some(5);
        codes.push(platform.apply().codes().concat());
    }
    assert_eq!(codes, ["rate-limited", "rate-limited", "rate-limited", ""]);
    assert_eq!((platform.cloud.policy_names().len(), platform.cloud.token_names().len()), (6, 6));
    platform.assert_credentials_work();
}

#[test]
fn tokens_that_are_due_come_before_new_stacks() {
    let platform = Platform::new().applied();
    platform.add_request("aardvark", REGION);
    platform.move_clock(600);
    platform.cloud.state().policy_budget = Some(1);
    assert_eq!(platform.apply().codes(), ["rate-limited"]);
    assert_eq!(platform.cloud.token_names().len(), 6);
}

#[test]
fn fleet_being_down_stops_neither_rotation_nor_other_stacks_but_does_stop_a_deletion() {
    let platform = Platform::new().applied();
    platform.arm();
    platform.apply().ok();
    let request = platform.read(PAYMENTS);
    platform.remove(PAYMENTS);
    platform.cloud.fail("DeletePipeline", 1, status(500));
    assert_eq!(platform.run(&["apply", "--max-wait", "0s"]).codes(), ["fleet-failed"]);
    platform.assert_credentials_work();

    platform.write(PAYMENTS, &request.replace("\"delete\"", "\"retain\""));
    platform.add_request("zebra", REGION);
    platform.move_clock(600);
    platform.cloud.fail("ListPipelines", 9, status(503));
    let report = platform.run(&["apply", "--max-wait", "0s"]);
    assert_eq!((report.exit, report.codes()), (3, vec!["fleet-failed"; 2]));
    assert_eq!(platform.cloud.token_names().len(), 9);
}

#[test]
fn a_new_token_is_given_time_to_be_known() {
    let platform = Platform::new();
    platform.cloud.fail("ListPipelines", 2, status(401));
    platform.apply().ok();
    assert_eq!(platform.cloud.pipelines(STACK).len(), 3);
}

#[test]
fn a_missing_wrong_or_weak_token_is_named_and_never_shown() {
    let platform = Platform::new();
    let with_token = |token| {
        let mut command = platform.command(&["apply", "--format", "json"]);
        Platform::output(command.env("GRAFANA_CLOUD_ACCESS_POLICY_TOKEN", token)).report()
    };
    let echo = Reply::error(400, "BadRequest", &format!("bad header {ORGANISATION_TOKEN}"));
    platform.cloud.fail("GET", 1, Fault::Answer(echo));
    platform.cloud.state().organisation_scopes = vec!["stacks:read"];
    for (token, code, cause) in [
        ("", "usage", "is not set"),
        (ORGANISATION_TOKEN, "api-refused", "bad header <redacted>"),
        ("glc_not0the0right0one", "api-denied", "HTTP 401"),
        (ORGANISATION_TOKEN, "api-denied", "accesspolicies:read"),
    ] {
        let report = with_token(token);
        assert!(
            (report.exit, report.codes()) == (2, vec![code]) && report.printed.contains(cause),
            "{report:?}"
        );
    }
    assert!(platform.store().is_empty());
}

#[test]
fn a_token_follows_no_redirect() {
    let (platform, elsewhere) = (Platform::new(), Cloud::start());
    let moved =
        Reply::new(307, json!({})).with(&format!("Location: {}/api/instances", elsewhere.url()));
    platform.cloud.fail("GET", 1, Fault::Answer(moved));
    assert_eq!(platform.apply().codes(), ["api-refused"]);
    assert_eq!(elsewhere.requests(), [""; 0]);
}

#[test]
#[ignore = "needs Vault: run scripts/test --part vault"]
fn a_wrong_vault_mount_is_not_an_empty_store() {
    let vault = Vault::start();
    let mut platform = Platform::with_vault(&vault);
    platform.vault = Some((vault.client.clone(), vault.client.token.clone()));
    vault.client.ok("POST", "sys/mounts/version1", Some(json!({ "type": "kv" })));
    for (from, to) in [("\"secret\"", "\"nowhere\""), ("\"nowhere\"", "\"version1\"")] {
        platform.edit(PLATFORM, &format!("mount = {from}"), &format!("mount = {to}"));
        assert_eq!(platform.apply().codes(), ["store-failed"]);
        assert_eq!(platform.cloud.writes(), [""; 0]);
    }
}

#[test]
pub fn applies_at_once_make_each_thing_once() {
    with_each_store(|new| {
        let platform = new();
        platform.add_request("neighbour", REGION);
        for tokens in [6, 12] {
            let reports = std::thread::scope(|scope| {
                [(); 5]
                    .map(|()| scope.spawn(|| platform.apply()))
                    .map(|run| run.join().unwrap().ok())
            });
            assert_eq!(reports.iter().filter(|report| report.changed()).count(), 1);
            assert_eq!(platform.cloud.token_names().len(), tokens);
            platform.assert_credentials_work();
            platform.move_clock(600);
        }
    });
}

#[test]
fn another_machines_lease_is_respected_until_it_runs_out() {
    let platform = Platform::new().applied();
    let until = Timestamp::now() + SignedDuration::from_mins(5);
    let holder =
        json!({ "host": "runner-7", "pid": i32::MAX, "process_table": "other", "until": until });
    platform.write("secrets/lease.json", &json!({ "holder": holder, "revision": 9 }).to_string());
    platform.edit(PAYMENTS, "cc-1001", "cc-9");
    let report = platform.run(&["apply", "--max-wait", "0s"]);
    assert!(
        (report.exit, report.codes()) == (1, vec!["locked"]) && report.printed.contains("runner-7")
    );
    platform.move_clock(1);
    assert!(platform.apply().ok().changed());
}
