//! A kill, and a failure, before and after every step of install, upgrade and teardown.

use crate::support::{Fault, Output, Package, TestHost};
use crate::*;

fn on() -> String {
    spec_for(&older(), "")
}

/// A run from one state of the host to another.
struct Journey {
    host: TestHost,
    start: String,
    goal: String,
}

impl Journey {
    fn new(start: &str, goal: &str) -> Self {
        Self { host: serving(&older()), start: start.into(), goal: goal.into() }
    }

    fn upgrade() -> Self {
        let newer = Package::new("1.19.98", Fault::None);
        let journey =
            Self::new(&on(), &spec_for(&newer, "scrape_interval = '15s'\nmemory_max = '1G'"));
        journey.host.serve(&newer);
        journey
    }

    fn strike(&self, fault: &str, point: u32) -> Output {
        self.host.apply(&self.start).ok();
        let apply = self.host.alloy_host(&["apply", "-f", "-"]).stdin(&self.goal);
        apply.env("ALLOY_HOST_FAULT", &format!("{fault}:{point}")).output()
    }

    /// The host after a clean run of `spec`.
    fn reference(&self, spec: &str) -> Snapshot {
        self.host.apply(spec).ok();
        outcome(&self.host)
    }

    fn kill_everywhere(&self, way_out: &str) {
        let expected = self.reference(way_out);
        for point in 1.. {
            let killed = self.strike("kill", point);
            if killed.exit == 0 {
                return assert!(point > 12, "only {point} points");
            }
            assert_eq!(killed.exit, 137, "{killed:?}");
            println!("killed at point {point}");
            if point % 16 == 0 {
                self.host.cut_power();
            }
            self.host.apply(way_out).ok();
            outcome(&self.host).assert_same(&expected);
            assert_eq!(self.host.exists(RECEIPT), way_out != OFF);
        }
    }

    fn fail_everywhere(&self) {
        let (goal, start) = (self.reference(&self.goal), self.reference(&self.start));
        for point in 1.. {
            let report = self.strike("fail", point).report();
            println!("failed at point {point}");
            match (report.exit, report.codes().as_slice()) {
                (0, []) => return assert!(point > 12, "only {point} points"),
                (3, ["step-failed"]) => {
                    outcome(&self.host).assert_same(&start);
                    status(&self.host).ok();
                }
                // Deleting state comes last, and only the next run can finish it.
                (3, ["step-failed", "undo-failed"]) if self.goal == OFF && report.changed() => {
                    self.host.apply(OFF).ok();
                    outcome(&self.host).assert_same(&goal);
                }
                _ => panic!("{report:?}"),
            }
        }
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_killed_install_is_finished() {
    Journey::new(OFF, &on()).kill_everywhere(&on());
}

#[test]
#[ignore = "needs root, and is slow: run scripts/test --part faults"]
pub fn a_killed_install_is_torn_down() {
    Journey::new(OFF, &on()).kill_everywhere(OFF);
}

#[test]
#[ignore = "needs root, and is slow: run scripts/test --part faults"]
pub fn a_killed_upgrade_is_finished() {
    let journey = Journey::upgrade();
    journey.kill_everywhere(&journey.goal);
}

#[test]
#[ignore = "needs root, and is slow: run scripts/test --part faults"]
fn a_killed_upgrade_is_torn_down() {
    Journey::upgrade().kill_everywhere(OFF);
}

#[test]
#[ignore = "needs root, and is slow: run scripts/test --part faults"]
fn a_killed_teardown_is_finished() {
    Journey::new(&on(), OFF).kill_everywhere(OFF);
}

#[test]
#[ignore = "needs root, and is slow: run scripts/test --part faults"]
pub fn a_killed_teardown_is_installed_again() {
    Journey::new(&on(), OFF).kill_everywhere(&on());
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_failed_install_is_undone() {
    Journey::new(OFF, &on()).fail_everywhere();
}

#[test]
#[ignore = "needs root, and is slow: run scripts/test --part faults"]
pub fn a_failed_upgrade_is_undone() {
    Journey::upgrade().fail_everywhere();
}

#[test]
#[ignore = "needs root, and is slow: run scripts/test --part faults"]
fn a_failed_teardown_is_undone() {
    Journey::new(&on(), OFF).fail_everywhere();
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_killed_run_is_finished_without_its_spec_and_a_failure_then_goes_back_past_it() {
    let journey = Journey::upgrade();
    let host = &journey.host;
    let start = journey.reference(&journey.start);
    assert_eq!(journey.strike("kill", 5).exit, 137);
    assert!(status(host).codes().contains(&"interrupted"));

    assert_eq!(host.alloy_host(&["apply"]).env("ALLOY_HOST_FAULT", "fail:4").report().exit, 3);
    outcome(host).assert_same(&start);

    assert_eq!(journey.strike("kill", 5).exit, 137);
    host.alloy_host(&["apply"]).report().ok();
    assert_eq!(running_version(host), "1.19.98");
}
