//! Each host's own way into the store.

use serde_json::{Value, json};

use crate::platform::{KEY, Platform, REGION, with_each_store};
use crate::vault::Vault;

#[test]
pub fn revoking_one_host_leaves_the_others() {
    with_each_store(|new| {
        let platform = new();
        assert_eq!(platform.enroll("web1").codes(), ["enrolment-refused"], "it is not applied");
        platform.apply().ok();
        platform.enroll("web1").ok();
        platform.enroll("web1.eu").ok();
        assert_eq!(platform.status()["hosts"], json!(["web1", "web1.eu"]));
        platform.apply_without_a_write().ok();

        platform.revoke("web1").ok();
        assert_eq!(platform.token_seen_by("web1"), None);
        assert_eq!(platform.token_seen_by("web1.eu"), Some(platform.token("telemetry")));
        assert_eq!(platform.revoke("web1").codes(), ["enrolment-refused"]);
        platform.apply_without_a_write().ok();
    });
}

#[test]
fn a_working_enrolment_is_never_replaced_by_accident() {
    let platform = Platform::new().applied();
    platform.enroll("web1").ok();
    let (store, file) = (platform.store(), platform.read("web1.json"));
    let enroll = |host, out| {
        platform.run(&["enroll", "--request", "payments", "--host", host, "--out", out])
    };
    assert_eq!(enroll("web1", "again.json").codes(), ["enrolment-refused"]);
    assert_eq!(enroll("web2", "web1.json").codes(), ["usage"]);
    assert_eq!(enroll("web2", "nowhere/web2.json").codes(), ["usage"]);
    assert_eq!(enroll("../web2", "web2.json").codes(), ["usage"]);
    assert!(platform.store() == store && platform.read("web1.json") == file);
}

#[test]
#[ignore = "needs Vault: run scripts/test --part vault"]
fn a_host_reads_its_two_documents_and_nothing_else() {
    let vault = Vault::start();
    let platform = Platform::with_vault(&vault);
    platform.add_request("neighbour", REGION);
    platform.apply().ok();
    platform.enroll("web1").ok();
    let enrolment: Value = serde_json::from_str(&platform.read("web1.json")).unwrap();
    assert!(!enrolment.to_string().contains("glc_"));
    let host = vault.client.log_in(&enrolment).unwrap();

    let own = ["fleet-read", "telemetry"].map(|name| format!("stacks/{KEY}/{name}"));
    let url = |path: &str| format!("secret/data/{}/{path}", platform.name);
    for path in platform.store().keys() {
        let expected = if own.contains(path) { 200 } else { 403 };
        assert_eq!(host.call("GET", &url(path), None).0, expected, "{path}");
        assert_eq!(host.call("POST", &url(path), Some(json!({ "data": {} }))).0, 403, "{path}");
    }
    platform.revoke("web1").ok();
    assert_eq!(host.call("GET", &url(&own[0]), None).0, 403, "a login from before is ended too");
}
