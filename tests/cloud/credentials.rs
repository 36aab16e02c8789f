//! Policies, tokens and their rotation.

use std::os::unix::fs::PermissionsExt;

use jiff::Timestamp;
use serde_json::json;

use crate::platform::{KEY, PURPOSES, Platform, REGION, STACK, with_each_store};
use crate::vault::Vault;

fn key(platform: &Platform, purpose: &str) -> (String, String) {
    (REGION.to_owned(), format!("{}-{STACK}-{purpose}", platform.name))
}

#[test]
fn each_token_can_do_its_own_job_in_its_own_stack_and_no_more() {
    let platform = Platform::new();
    let neighbour = platform.add_request("neighbour", REGION);
    platform.apply().ok();
    let (read, write) = ("fleet-management:read", "fleet-management:write");
    let scopes = [read, write, "metrics:write", "logs:write", "traces:write", "metrics:read"];
    for (purpose, granted) in PURPOSES.into_iter().zip([&scopes[..1], &scopes[..2], &scopes[2..5]])
    {
        let token = platform.token(purpose);
        for scope in scopes {
            assert_eq!(platform.cloud.accepts(&token, STACK, scope), granted.contains(&scope));
            assert!(!platform.cloud.accepts(&token, neighbour, scope));
        }
    }
    let auth = &platform.store()[&format!("stacks/{KEY}/fleet-sync")]["fleet_management_auth"];
    assert_eq!(*auth, format!("301001:{}", platform.token("fleet-sync")));
}

#[test]
pub fn tokens_last_720_hours_rotate_168_early_and_overlap() {
    with_each_store(|new| {
        let platform = new().applied();
        let old = platform.token("telemetry");
        for token in platform.cloud.state().tokens.values() {
            let expiry: Timestamp = token["expiresAt"].as_str().unwrap().parse().unwrap();
            assert_eq!(expiry.duration_since(Timestamp::now()).as_hours(), 719);
        }
        platform.move_clock(551);
        platform.apply_without_a_write().ok();

        platform.move_clock(1);
        let status = platform.run(&["status"]);
        assert_eq!(
            (status.codes(), status.codes_at("warning")),
            (vec!["cloud-drift"], vec!["token-expiring"])
        );
        let changes = platform.apply().ok().changes();
        assert!(
            changes.len() == 3 && changes.iter().all(|c| c.starts_with("rotate")),
            "{changes:?}"
        );
        assert_ne!(platform.token("telemetry"), old);
        platform.assert_credentials_work();

        platform.move_clock(167);
        platform.apply_without_a_write().ok();
        assert!(platform.cloud.accepts(&old, STACK, "metrics:write"));

        platform.move_clock(1);
        platform.apply().ok();
        assert_eq!(platform.cloud.token_names().len(), 3);
        platform.assert_credentials_work();
        platform.apply_without_a_write().ok();
    });
}

#[test]
fn the_directory_store_is_private_and_alone_holds_tokens() {
    let platform = Platform::new().applied();
    platform.enroll("web1").ok();
    let root = platform.path("");
    let entries = ignore::WalkBuilder::new(&root).standard_filters(false).build();
    let mut holding_tokens = Vec::new();
    for entry in entries.map(Result::unwrap) {
        let name = entry.path().strip_prefix(&root).unwrap();
        let metadata = entry.metadata().unwrap();
        if name.starts_with("secrets") || name.starts_with("web1.json") {
            assert_eq!(metadata.permissions().mode() & 0o077, 0, "{name:?} is open to others");
        }
        if metadata.is_file() && std::fs::read_to_string(entry.path()).unwrap().contains("glc_") {
            holding_tokens.push(format!("./{}", name.display()));
        }
    }
    holding_tokens.sort();
    let expected = [
        format!("./secrets/hosts/{KEY}/web1/fleet-read.json"),
        format!("./secrets/hosts/{KEY}/web1/telemetry.json"),
    ];
    let own = PURPOSES.map(|purpose| format!("./secrets/stacks/{KEY}/{purpose}.json"));
    assert_eq!(holding_tokens, [&expected[..], &own].concat());
    assert_eq!(platform.read("secrets/.gitignore"), "*\n");

    std::fs::set_permissions(platform.path(&own[0]), PermissionsExt::from_mode(0o644)).unwrap();
    let report = platform.apply_without_a_write();
    assert!(report.codes() == ["store-failed"] && report.printed.contains("chmod 600"));
}

#[test]
fn what_was_changed_by_hand_is_mended() {
    let platform = Platform::new().applied();
    let mut state = platform.cloud.state();
    state.policies.get_mut(&key(&platform, "fleet-sync")).unwrap()["scopes"] =
        json!(["metrics:read"]);
    state.policies.remove(&key(&platform, "fleet-read"));
    state.tokens.retain(|(_, name), _| !name.contains("telemetry"));
    state.ingest_url += "/moved";
    drop(state);
    // Old enough for a refusal by Fleet not to be taken as a new token's delay.
    platform.move_clock(1);
    assert_eq!(platform.run(&["status"]).codes(), ["cloud-drift"]);

    platform.apply().ok();
    platform.assert_credentials_work();
    assert!(!platform.cloud.accepts(&platform.token("fleet-sync"), STACK, "metrics:read"));
    platform.apply_without_a_write().ok();
}

#[test]
fn a_moved_endpoint_reaches_the_documents_without_a_new_token() {
    let platform = Platform::new().applied();
    platform.cloud.state().ingest_url += "/moved";
    platform.apply().ok();
    let document = &platform.store()[&format!("stacks/{KEY}/telemetry")];
    assert!(document["loki_url"].as_str().unwrap().ends_with("/moved/loki/api/v1/push"));
    assert_eq!(platform.cloud.writes(), [""; 0]);
}

#[test]
fn a_policy_that_was_deactivated_stays_so() {
    let platform = Platform::new().applied();
    let key = key(&platform, "telemetry");
    platform.cloud.state().policies.get_mut(&key).unwrap()["status"] = json!("inactive");
    assert_eq!(platform.apply_without_a_write().codes_at("warning"), ["policy-inactive"]);
}

#[test]
fn anothers_policy_of_the_same_name_is_refused() {
    let platform = Platform::new();
    let realms = json!([{ "type": "stack", "identifier": "1001" }]);
    let theirs = json!({ "name": key(&platform, "telemetry").1, "scopes": ["metrics:read"], "realms": realms });
    assert!(platform.cloud.state().create_policy(REGION, &theirs).is_ok());
    platform.assert_refused("foreign-policy");
}

#[test]
fn a_lost_record_finds_its_things_by_their_marks() {
    let platform = Platform::new().applied();
    let before = platform.record();
    platform.remove(&format!("secrets/records/{KEY}.json"));
    assert_eq!(platform.apply().ok().codes_at("warning"), ["record-missing"]);
    assert_eq!(platform.cloud.writes(), [""; 0]);
    let after = platform.record();
    assert!(["policies", "tokens", "pipelines"].iter().all(|part| after[part] == before[part]));
    assert_ne!(after["uid"], before["uid"]);
}

#[test]
#[ignore = "needs Vault: run scripts/test --part vault"]
fn a_document_that_vault_only_hides_is_made_again() {
    let vault = Vault::start();
    let platform = Platform::with_vault(&vault).applied();
    let old = platform.token("telemetry");
    vault.client.ok(
        "DELETE",
        &format!("secret/data/{}/stacks/{KEY}/telemetry", platform.name),
        None,
    );
    platform.apply().ok();
    platform.assert_credentials_work();
    assert!(platform.cloud.accepts(&old, STACK, "logs:write"), "hosts may still be using it");
}
