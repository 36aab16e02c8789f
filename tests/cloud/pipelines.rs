//! The sync to Fleet Management.

use serde_json::{Value, json};

use crate::platform::{PAYMENTS, PLATFORM, Platform, STACK};

fn put(platform: &Platform, pipeline: &Value) {
    let name = pipeline["name"].as_str().unwrap().to_owned();
    platform.cloud.state().stacks.get_mut(&STACK).unwrap().pipelines.insert(name, pipeline.clone());
}

fn theirs(name: &str) -> Value {
    let source = json!({ "type": "SOURCE_TYPE_TERRAFORM", "namespace": "theirs" });
    json!({ "id": name, "name": name, "contents": "// theirs", "enabled": true, "source": source })
}

#[test]
fn another_layout_of_the_same_pipeline_is_no_drift() {
    let platform = Platform::new().applied();
    let sent = &platform.run(&["render"]).json["stacks"][0]["pipelines"][0];
    let held = &platform.cloud.pipelines(STACK)["app_logs"];
    assert!(held["name"] == sent["name"] && held["contents"] != sent["contents"]);
    assert_ne!(held["matchers"], sent["matchers"]);
    platform.apply_without_a_write().ok();
}

#[test]
fn any_other_change_is_shown_and_mended() {
    let platform = Platform::new().applied();
    let good = platform.cloud.pipelines(STACK)["app_metrics"].clone();
    let contents = good["contents"].as_str().unwrap().replace("cc-1001", "glc_pasted0by0someone");
    for (field, value, shown) in [
        ("contents", json!(contents), "+\t\treplacement  = \"cc-1001\""),
        ("contents", json!("not alloy {"), "-not alloy {"),
        ("matchers", json!(["collector.os=linux"]), "+// matcher: environment"),
        ("enabled", json!(false), "enabled: false"),
        ("configType", json!("CONFIG_TYPE_OTEL"), "type: otel"),
        ("source", json!({ "type": "SOURCE_TYPE_GRAFANA" }), "source: ,"),
    ] {
        let mut edited = good.clone();
        edited[field] = value;
        put(&platform, &edited);
        assert_eq!(platform.run(&["status"]).codes(), ["cloud-drift"]);
        let report = platform.apply().ok();
        assert_eq!(report.changes(), ["update payments: pipeline app_metrics"]);
        assert!(report.json["changes"][0]["diff"].as_str().unwrap().contains(shown), "{report:?}");
        assert_eq!(platform.cloud.pipelines(STACK)["app_metrics"], good);
    }
}

#[test]
fn new_labels_reach_every_pipeline_in_one_write() {
    let platform = Platform::new().applied();
    put(&platform, &theirs("unrelated"));
    platform.edit(PAYMENTS, "\"cc-1001\"", "4711");
    platform.apply().ok();
    assert_eq!(platform.cloud.writes(), ["POST /pipeline.v1.PipelineService/SyncPipelines"]);
    let mut pipelines = platform.cloud.pipelines(STACK);
    assert_eq!(pipelines.remove("unrelated"), Some(theirs("unrelated")));
    assert!(pipelines.values().all(|one| one["contents"].as_str().unwrap().contains("\"4711\"")));
}

#[test]
fn a_foreign_pipeline_of_the_same_name_is_never_overwritten() {
    let platform = Platform::new();
    put(&platform, &theirs("app_logs"));
    // Fleet can't be read before there is a token, so the first run learns of it late.
    let first = platform.apply();
    assert_eq!((first.exit, first.codes()), (3, vec!["foreign-pipeline"]));
    platform.assert_refused("foreign-pipeline");
    assert_eq!(Vec::from_iter(platform.cloud.pipelines(STACK).into_values()), [theirs("app_logs")]);
}

#[test]
fn a_pipeline_is_deleted_only_by_a_second_change() {
    let platform = Platform::new().applied();
    let with = platform.read(PLATFORM);
    let header = "[profiles.standard.pipelines.app_traces]";
    let without = with.split(header).next().unwrap();

    platform.write(PLATFORM, without);
    assert_eq!(platform.apply().ok().changes(), ["disable payments: pipeline app_traces"]);
    assert_eq!(platform.apply_without_a_write().codes_at("warning"), ["retained"]);
    assert_eq!(platform.cloud.pipelines(STACK)["app_traces"]["enabled"], false);

    platform.write(PLATFORM, &with.replace(header, &format!("{header}\nenabled = false")));
    platform.apply().ok();
    platform.write(PLATFORM, without);
    assert_eq!(platform.apply().ok().changes(), ["delete payments: pipeline app_traces"]);
    assert_eq!(platform.cloud.pipelines(STACK).len(), 2);
    platform.apply_without_a_write().ok();
}

#[test]
fn three_requests_a_second_are_kept_to() {
    let platform = Platform::new().applied();
    platform.arm();
    platform.apply().ok();
    platform.edit(PLATFORM, "fleet_requests_per_second = 1000", "");
    platform.remove(PAYMENTS);
    platform.cloud.state().stacks.get_mut(&STACK).unwrap().calls.clear();
    platform.cloud.state().fleet_requests_per_second = Some(3);
    platform.cloud.requests();
    platform.apply().ok();
    let state = platform.cloud.state();
    let to_fleet =
        Vec::from_iter(state.log.iter().filter(|(request, _)| request.contains("Service/")));
    assert!(
        to_fleet.len() > 6 && to_fleet.iter().all(|(_, status)| *status == 200),
        "{to_fleet:?}"
    );
}
