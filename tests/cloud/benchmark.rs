//! How requests and time grow with the number of stacks. `bench/cloud` runs it on a release build.

use std::time::Instant;

use crate::platform::{KEY, PLATFORM, Platform, REGION};

struct Cost {
    requests: usize,
    policy_requests: usize,
    seconds: f64,
    cpu_seconds: f64,
}

/// Of the children that have ended: `cutime` and `cstime`, in hundredths of a second.
fn cpu_seconds() -> f64 {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
    let fields = stat.rsplit(") ").next().unwrap().split(' ').skip(13).take(2);
    fields.map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum()
}

/// Of a first apply, and of a second.
fn costs(stacks: usize) -> [Cost; 2] {
    let platform = Platform::new();
    platform.edit(PLATFORM, "[limits]", "[limits]\npolicy_requests_per_hour = 100000");
    platform.edit(PLATFORM, "fleet_requests_per_second = 1000", "");
    for number in 1..stacks {
        platform.add_request(&format!("stack{number}"), [REGION, "us"][number % 2]);
    }
    [true, false].map(|changes| {
        let (start, cpu_before) = (Instant::now(), cpu_seconds());
        let output = platform.command(&["apply", "--format", "json"]).output().unwrap();
        let (seconds, cpu_seconds) = (start.elapsed().as_secs_f64(), cpu_seconds() - cpu_before);
        assert_eq!(crate::support::Output::from(output).report().ok().changed(), changes);
        let requests = platform.cloud.requests();
        let policy_requests = requests.iter().filter(|r| r.contains("accesspolicies")).count();
        Cost { requests: requests.len(), policy_requests, seconds, cpu_seconds }
    })
}

#[test]
fn a_stack_costs_ten_requests_at_first_and_two_after_that() {
    let lists = 1 + 2 * 2;
    let [first, second] = costs(8);
    assert_eq!((first.requests, second.requests), (lists + 8 * 10, lists + 8 * 2));
    assert_eq!((first.policy_requests, second.policy_requests), (2 + 8 * 3, 2));
}

#[test]
fn a_new_stacks_record_is_written_twice() {
    let platform = Platform::new().applied();
    let record = platform.read(&format!("secrets/records/{KEY}.json"));
    assert_eq!(serde_json::from_str::<serde_json::Value>(&record).unwrap()["revision"], 2);
}

#[test]
#[ignore = "a measurement: run bench/cloud"]
fn scaling() {
    let sizes = [100, 300, 1000];
    // Sizes take turns, and the quickest of three runs counts, as a machine's noise only adds.
    let runs = [(); 3].map(|()| sizes.map(costs));
    println!("| apply | stacks | requests | for policies | seconds | CPU seconds | ms a stack |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    for (apply, name) in ["first", "second"].into_iter().enumerate() {
        for (size, stacks) in sizes.into_iter().enumerate() {
            let costs = runs.iter().map(|run| &run[size][apply]);
            let best = costs.min_by(|one, other| one.seconds.total_cmp(&other.seconds)).unwrap();
            let Cost { requests, policy_requests, seconds, cpu_seconds } = best;
            let each = seconds * 1000.0 / stacks as f64;
            println!(
                "| {name} | {stacks} | {requests} | {policy_requests} | {seconds:.2} | {cpu_seconds:.2} | {each:.2} |"
            );
        }
    }
}
