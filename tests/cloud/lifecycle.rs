//! Deletion takes two changes, and what is not deleted is listed.

use std::fs;

use serde_json::json;

use crate::platform::{KEY, PAYMENTS, PLATFORM, Platform, REGION, STACK, with_each_store};
use crate::stand_in::{Fault, Reply};

fn ready() -> Platform {
    let platform = Platform::new().applied();
    platform.arm();
    platform.applied()
}

fn flags(platform: &Platform) -> [bool; 2] {
    let status = platform.status();
    ["deletion_armed", "deletion_ready"].map(|flag| status[flag].as_bool().unwrap())
}

#[test]
pub fn the_whole_life_of_a_stack() {
    with_each_store(|new| {
        let platform = new();
        let plan = platform.run(&["plan"]).ok();
        assert!(
            plan.changed() && platform.store().is_empty() && platform.cloud.writes().is_empty()
        );
        let actions =
            |changes: Vec<String>| Vec::from_iter(changes.iter().map(|c| c[..4].to_owned()));
        assert_eq!(actions(platform.apply().ok().changes()), actions(plan.changes()));
        platform.assert_credentials_work();
        platform.apply_without_a_write().ok();

        platform.enroll("web1").ok();
        platform.move_clock(553);
        platform.apply().ok();
        assert_eq!(platform.token_seen_by("web1"), Some(platform.token("telemetry")));
        assert_eq!(flags(&platform), [false, false]);

        platform.arm();
        assert_eq!(flags(&platform), [false, false], "nothing is armed until it is applied");
        platform.cloud.requests();
        assert_eq!(platform.apply().ok().changes(), ["arm payments: deletion, which is ready"]);
        assert_eq!((platform.cloud.writes().len(), flags(&platform)), (0, [true, true]));
        assert_eq!(platform.enroll("web2").codes(), ["deletion-armed"]);
        assert!(platform.token_seen_by("web1").is_some());
        platform.apply_without_a_write().ok();

        platform.remove(PAYMENTS);
        let planned = platform.run(&["plan"]).ok().changes();
        assert_eq!(platform.cloud.token_names().len(), 6);
        let made = platform.apply().ok().changes();
        assert_eq!(made, [planned, vec!["verify payments: nothing is left".into()]].concat());

        platform.assert_nothing_is_left();
        assert_eq!(platform.token_seen_by("web1"), None);
        assert_eq!(platform.cloud.state().stacks.len(), 1);
        let status = platform.run(&["status"]).ok().json["stacks"][0].take();
        assert_eq!((&status["stage"], &status["remaining"]), (&json!("deleted"), &json!([])));
        platform.apply_without_a_write().ok();
    });
}

#[test]
fn an_authorisation_must_name_the_request_its_uid_and_its_profile() {
    let platform = Platform::new().applied();
    let uid = platform.status()["uid"].as_str().unwrap().to_owned();
    platform.edit(PAYMENTS, "\"retain\"", "\"delete\"");
    platform.assert_refused("deletion-not-authorised");
    for (name, uid, profile) in [
        ("other", &*uid, "standard"),
        ("payments", &uid, "minimal"),
        ("payments", "0000", "standard"),
    ] {
        platform.authorise(name, uid, profile);
        platform.assert_refused("deletion-not-authorised");
    }
    assert!(platform.apply().printed.contains(&uid), "the help gives the entry to add");
}

#[test]
fn arming_and_removing_in_one_change_deletes_nothing() {
    let platform = Platform::new().applied();
    platform.arm();
    platform.remove(PAYMENTS);
    assert_eq!(platform.apply().ok().changes(), ["retain payments: all that the request made"]);
    assert_eq!(platform.cloud.writes(), [""; 0]);
    platform.apply_without_a_write().ok();
}

#[test]
pub fn a_retained_request_is_listed_in_that_run_and_every_later_status() {
    with_each_store(|new| {
        let platform = new().applied();
        platform.enroll("web1").ok();
        platform.remove(PAYMENTS);
        let removal = platform.apply().ok();
        assert_eq!(platform.cloud.writes(), [""; 0]);
        platform.assert_credentials_work();

        platform.move_clock(1000);
        platform.apply_without_a_write().ok();
        let status = platform.run(&["status"]).ok();
        let mut all = [platform.cloud.policy_names(), platform.cloud.token_names()].concat();
        all.extend(platform.cloud.pipelines(STACK).into_keys());
        all.extend(platform.store().into_keys().filter(|path| path.starts_with("stacks/")));
        all.push("enrolment web1".into());
        assert_eq!(status.json["stacks"][0]["remaining"].as_array().unwrap().len(), all.len());
        for report in [removal, status] {
            assert_eq!(report.codes_at("warning"), ["retained"]);
            let listing = report.json["diagnostics"][0]["message"].to_string();
            assert!(all.iter().all(|thing| listing.contains(thing)), "{listing}");
        }
        platform.revoke("web1").ok();
        assert_eq!(platform.accesses(), [""; 0]);
    });
}

#[test]
fn a_new_request_with_an_old_name_gets_a_new_uid() {
    let platform = Platform::new().applied();
    let (request, old_uid) = (platform.read(PAYMENTS), platform.status()["uid"].take());
    platform.arm();
    let armed = platform.read(PAYMENTS);
    platform.remove(PAYMENTS);
    platform.apply().ok();

    platform.write(PAYMENTS, &armed);
    platform.assert_refused("deletion-not-authorised");
    platform.write(PAYMENTS, &request);
    assert_eq!(platform.apply().ok().changes(), ["register payments: request, with a new uid"]);
    assert_ne!(platform.status()["uid"], old_uid);
    platform.write(PAYMENTS, &armed);
    platform.assert_refused("deletion-not-authorised");
}

#[test]
fn a_deleted_stack_can_be_requested_again() {
    let platform = ready();
    let (request, old_uid) = (platform.read(PAYMENTS), platform.status()["uid"].take());
    platform.remove(PAYMENTS);
    platform.apply().ok();
    platform.write(PAYMENTS, &request.replace("\"delete\"", "\"retain\""));
    platform.apply().ok();
    platform.assert_credentials_work();
    assert_ne!(platform.status()["uid"], old_uid);
    assert_eq!(platform.cloud.pipelines(STACK).len(), 3);
}

#[test]
fn what_an_authorisation_names_is_fixed() {
    let platform = Platform::new().applied();
    platform.cloud.add_stack("another", REGION);
    platform.edit(PAYMENTS, "app_address", "# app_address");
    let own_name = format!("\"{}\"", platform.name);
    platform.remove("requests/.platform");
    for (file, from, to) in [
        (PAYMENTS, "\"standard\"", "\"minimal\""),
        (PAYMENTS, "\"examplepayments\"", "\"another\""),
        (PLATFORM, &own_name, "\"renamed\""),
        (PLATFORM, "\"example-org\"", "\"other-org\""),
    ] {
        platform.edit(file, from, to);
        platform.assert_refused("immutable-key");
        platform.edit(file, to, from);
    }
    platform.write("requests/.platform", &platform.name);
    platform.edit(PAYMENTS, "name = \"payments\"", "name = \"renamed\"");
    platform.assert_refused("immutable-key");
}

#[test]
fn a_token_that_is_not_ours_keeps_a_stack_from_being_ready_or_deleted() {
    let platform = ready();
    let request = platform.read(PAYMENTS);
    let token =
        json!({ "name": "by-hand", "accessPolicyId": platform.record()["policies"]["telemetry"] });
    assert!(platform.cloud.state().create_token(REGION, &token).is_ok());
    assert_eq!(flags(&platform), [true, false], "though it is recorded as ready");
    platform.remove(PAYMENTS);
    platform.assert_refused("untracked");

    platform.write(PAYMENTS, &request);
    assert_eq!(platform.apply().ok().codes_at("warning"), ["untracked"]);
    platform.cloud.state().tokens.remove(&(REGION.into(), "by-hand".into()));
    assert_eq!(flags(&platform), [true, false], "though it is observed to be ready");
    platform.remove(PAYMENTS);
    platform.assert_refused("deletion-not-ready");

    platform.write(PAYMENTS, &request);
    platform.apply().ok();
    assert_eq!(flags(&platform), [true, true]);
}

#[test]
fn readiness_is_observed_after_the_changes_that_it_waited_for() {
    let platform = Platform::new().applied();
    platform.arm();
    platform.move_clock(600);
    let changes = platform.apply().ok().changes();
    assert_eq!(changes[0], "arm payments: deletion");
    assert_eq!(changes.last().unwrap(), "record payments: deletion is ready");
    platform.apply_without_a_write().ok();
}

#[test]
fn a_withdrawn_authorisation_or_a_disarmed_request_deletes_nothing() {
    let platform = ready();
    let request = platform.read(PAYMENTS);
    platform.remove(PAYMENTS);
    platform.edit(PLATFORM, "[{ name = \"payments\"", "[{ name = \"other\"");
    platform.assert_refused("deletion-not-authorised");

    platform.edit(PLATFORM, "[{ name = \"other\"", "[{ name = \"payments\"");
    platform.write(PAYMENTS, &request.replace("\"delete\"", "\"retain\""));
    assert_eq!(platform.apply().ok().changes(), ["disarm payments: deletion"]);
    platform.remove(PAYMENTS);
    platform.apply().ok();
    assert_eq!(
        (platform.cloud.writes().len(), &platform.status()["stage"]),
        (0, &json!("retained"))
    );
}

#[test]
fn an_empty_or_mistyped_directory_deletes_nothing() {
    let platform = ready();
    let request = platform.read(PAYMENTS);
    fs::remove_dir_all(platform.path("requests")).unwrap();
    let absent = platform.apply_without_a_write();
    assert_eq!((absent.exit, absent.codes()), (2, vec!["unreadable"]));

    fs::create_dir(platform.path("requests")).unwrap();
    platform.assert_refused("wrong-directory");
    platform.add_request("stranger", REGION);
    platform.assert_refused("wrong-directory");
    platform.write("requests/.platform", "another-platform");
    platform.assert_refused("wrong-directory");

    platform.write("requests/.platform", &platform.name);
    platform.write("requests/payments.tmol", &request);
    platform.assert_refused("wrong-directory");
    platform.remove("requests/payments.tmol");
    platform.write(PAYMENTS, "");
    platform.assert_refused("missing-key");
}

#[test]
fn a_request_that_is_skipped_is_not_removed_and_others_are_untouched_by_a_deletion() {
    let platform = ready();
    let neighbour = platform.add_request("neighbour", REGION);
    platform.run(&["apply", "--only", "neighbour"]).ok();
    platform.remove("requests/.platform");
    platform.remove(PAYMENTS);
    assert!(!platform.run(&["apply", "--skip", "payments"]).ok().changed());
    assert_eq!(platform.run(&["apply", "--skip", "paymnets"]).exit, 2);
    assert_eq!(platform.cloud.token_names().len(), 6);

    platform.apply().ok();
    let left = [platform.cloud.token_names(), platform.cloud.policy_names()].concat();
    assert!(left.len() == 6 && left.iter().all(|name| name.contains("-1002-")), "{left:?}");
    assert_eq!(platform.cloud.pipelines(neighbour).len(), 3);
}

#[test]
fn a_deletion_long_after_the_tokens_expired_still_removes_the_pipelines() {
    let platform = ready();
    platform.move_clock(2000);
    platform.remove(PAYMENTS);
    platform.apply().ok();
    platform.assert_nothing_is_left();
}

#[test]
fn a_deletion_warns_of_collectors_and_leaves_them_and_others_pipelines() {
    let platform = ready();
    let mut state = platform.cloud.state();
    let stack = state.stacks.get_mut(&STACK).unwrap();
    stack.collectors.push(json!({ "id": "web1" }));
    stack
        .pipelines
        .insert("theirs".into(), json!({ "id": "7", "name": "theirs", "contents": "//" }));
    drop(state);
    platform.remove(PAYMENTS);
    assert_eq!(platform.apply().ok().codes_at("warning"), ["collectors-active"]);
    assert_eq!(Vec::from_iter(platform.cloud.pipelines(STACK).into_keys()), ["theirs"]);
    assert!(!platform.cloud.writes().iter().any(|write| write.contains("Collector")));
}

#[test]
fn a_stack_that_left_grafana_cloud_first_loses_its_credentials() {
    for listed_as in [None, Some("deleting"), Some("deleted")] {
        let platform = ready();
        match listed_as {
            Some(status) => platform.cloud.set_status(STACK, status),
            None => platform.cloud.state().stacks.clear(),
        }
        platform.assert_refused("unknown-stack");
        platform.remove(PAYMENTS);
        platform.apply().ok();
        assert_eq!([platform.cloud.token_names(), platform.cloud.policy_names()].concat(), [""; 0]);
    }
}

#[test]
fn an_archived_stack_is_left_alone_and_holds_up_no_other() {
    for status in ["archiving", "archived"] {
        let platform = Platform::new();
        platform.cloud.set_status(STACK, status);
        platform.assert_refused("stack-archived");

        platform.cloud.set_status(STACK, "paused");
        platform.add_request("neighbour", REGION);
        let platform = platform.applied();
        platform.cloud.set_status(STACK, status);
        platform.move_clock(600);
        let report = platform.apply();
        assert_eq!((report.exit, report.codes()), (3, vec!["stack-archived"]));
        let changes = report.changes();
        assert!(changes.len() == 3 && changes.iter().all(|c| c.starts_with("rotate neighbour")));
        assert_eq!(platform.status()["current"], false);

        platform.cloud.set_status(STACK, "active");
        assert_eq!(platform.apply().ok().changes().len(), 3);
        platform.assert_credentials_work();
    }
}

#[test]
fn the_deletion_of_an_archived_stack_waits_until_its_pipelines_can_be_seen() {
    let platform = ready();
    platform.cloud.set_status(STACK, "archived");
    platform.remove(PAYMENTS);
    platform.assert_refused("stack-archived");
    assert!(platform.status()["remaining"].to_string().contains("pipeline app_logs"));
    platform.cloud.set_status(STACK, "active");
    platform.apply().ok();
    platform.assert_nothing_is_left();
}

#[test]
fn stage_three_looks_again_rather_than_trusting_the_record() {
    let platform = ready();
    let tokens = platform.cloud.state().tokens.clone();
    platform.remove(PAYMENTS);
    platform.apply().ok();
    platform.cloud.state().tokens = tokens;
    let status = platform.run(&["status"]);
    assert_eq!((status.exit, status.codes()), (1, vec!["untracked"]));
    assert_eq!(status.json["stacks"][0]["remaining"].as_array().unwrap().len(), 3);
}

#[test]
fn a_record_that_is_damaged_or_newer_stops_the_run() {
    let platform = Platform::new().applied();
    let file = format!("secrets/records/{KEY}.json");
    let good = platform.read(&file);
    for (text, cause) in [
        (good.replace("\"format\": 1", "\"format\": 2"), "newer"),
        (good.replace("\"active\"", "\"actve\""), "damaged"),
        (good[..100].to_owned(), "damaged"),
    ] {
        platform.write(&file, &text);
        let report = platform.apply_without_a_write();
        assert!(report.codes() == ["store-failed"] && report.printed.contains(cause), "{report:?}");
    }
}

#[test]
fn a_stack_that_a_listing_misses_is_not_taken_as_gone() {
    let platform = ready();
    platform.remove(PAYMENTS);
    let none = Reply::ok(json!({ "items": [], "pages": 0 }));
    platform.cloud.fail("GET /api/instances", 1, Fault::Answer(none));
    platform.apply().ok();
    platform.assert_nothing_is_left();
}
