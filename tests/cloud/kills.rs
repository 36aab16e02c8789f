//! SIGKILL after every write, to Grafana Cloud or to the store.

use crate::platform::{KEY, PAYMENTS, Platform, STACK, with_each_store};

/// Kills `cloud WORDS` after its first write, then on a fresh platform after its second, and so on.
fn kill_at_every_step(
    words: &[&str],
    least: u32,
    prepare: fn(Platform) -> Platform,
    check: fn(&Platform),
) {
    with_each_store(|new| {
        for step in 1.. {
            let platform = prepare(new());
            let mut command = platform.command(words);
            let output = Platform::output(command.env("ALLOY_HOST_FAULT", format!("kill:{step}")));
            if output.exit == 0 {
                assert!(step > least, "only {step} steps");
                break;
            }
            assert_eq!(output.exit, 137, "at step {step}: {output:?}");
            println!("killed at step {step}");
            assert_every_token_is_tracked(&platform);
            check(&platform);
        }
    });
}

/// Before any other run has tidied up.
fn assert_every_token_is_tracked(platform: &Platform) {
    let record = platform.store().remove(&format!("records/{KEY}")).unwrap_or_default();
    for name in platform.cloud.token_names() {
        assert!(record["tokens"].get(&name).is_some(), "{name} is live and untracked");
    }
}

fn assert_converges(platform: &Platform, tokens: usize) {
    platform.apply().ok();
    platform.assert_credentials_work();
    let counts = (platform.cloud.policy_names().len(), platform.cloud.pipelines(STACK).len());
    assert_eq!((counts, platform.cloud.token_names().len()), ((3, 3), tokens));
    platform.apply_without_a_write().ok();
}

fn enrolled(platform: Platform) -> Platform {
    let platform = platform.applied();
    platform.enroll("web1").ok();
    platform
}

#[test]
pub fn a_first_apply() {
    kill_at_every_step(&["apply"], 15, |new| new, |platform| assert_converges(platform, 3));
}

#[test]
pub fn a_rotation() {
    let due = |new| {
        let platform = enrolled(new);
        platform.move_clock(600);
        platform
    };
    kill_at_every_step(&["apply"], 10, due, |platform| {
        let seen = platform.token_seen_by("web1").unwrap();
        assert_converges(platform, 6);
        assert!(platform.cloud.accepts(&seen, STACK, "logs:write"), "a host may have pulled it");
        assert_eq!(platform.token_seen_by("web1"), Some(platform.token("telemetry")));
    });
}

#[test]
pub fn a_deletion() {
    let removed = |new| {
        let platform = enrolled(new);
        platform.arm();
        platform.apply().ok();
        platform.remove(PAYMENTS);
        platform
    };
    kill_at_every_step(&["apply"], 20, removed, |platform| {
        platform.apply().ok();
        platform.assert_nothing_is_left();
    });
}

fn assert_enrolled_or_not_at_all(platform: &Platform) {
    platform.apply().ok();
    match platform.record()["hosts"].get("web1") {
        Some(_) => assert_eq!(platform.token_seen_by("web1"), Some(platform.token("telemetry"))),
        None => assert_eq!(platform.accesses(), [""; 0]),
    }
}

#[test]
pub fn an_enrolment() {
    let words = ["enroll", "--request", "payments", "--host", "web1", "--out", "web1.json"];
    kill_at_every_step(&words, 6, Platform::applied, assert_enrolled_or_not_at_all);
}

#[test]
pub fn a_revocation() {
    let words = ["enroll", "--request", "payments", "--host", "web1", "--revoke"];
    kill_at_every_step(&words, 5, enrolled, assert_enrolled_or_not_at_all);
}
