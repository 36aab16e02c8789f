//! The installer holds the config to the release that it installs, and says what another changes.

use crate::support::{Fault, Package, Report};
use crate::{serving, spec_for};

fn of_upgrade(report: &Report) -> Vec<&str> {
    let mut codes = [report.codes_at("warning"), report.codes_at("note")].concat();
    codes.retain(|code| code.starts_with("upgrade-"));
    codes.sort_unstable();
    codes.dedup();
    codes
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn plan_reports_what_another_version_means_and_refuses_what_it_lacks() {
    let (old, new) = (Package::new("1.10.2", Fault::None), Package::new("1.19.1", Fault::None));
    let host = serving(&old);
    let later_name = "extra_config = 'prometheus.echo \"debug\" { }'";
    let refused = host.plan(&spec_for(&old, later_name));
    assert_eq!((refused.exit, refused.codes()), (1, vec!["not-in-version"]));
    host.apply(&spec_for(&old, "")).ok();
    let before = host.snapshot();

    let same = host.plan(&spec_for(&old, "")).ok();
    let upgrade = host.plan(&spec_for(&new, "")).ok();

    assert_eq!(of_upgrade(&same), [""; 0]);
    assert!(of_upgrade(&upgrade).contains(&"upgrade-changes-behaviour"), "{upgrade:?}");
    let default = "`enable_http2` of `endpoint` changes from true to false in Alloy 1.11.0";
    assert!(format!("{upgrade:?}").contains(default), "{upgrade:?}");
    host.snapshot().assert_same(&before);
}
