use alloy_host_desired::Source;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::change::Access;
use crate::health::Problem;
use crate::model::{
    CONFIG, apply, desired, failed, file, fresh, installed, put, setting, steps, take,
};

type Edit = fn(&mut Desired, &mut Observed);

fn lines(desired: &Desired, host: &Observed) -> String {
    let steps = steps(desired, host);
    let shown = steps.iter().filter(|step| step.line().is_some());
    Vec::from_iter(shown.map(Step::to_string)).join(", ")
}

#[test]
fn each_difference_gets_the_least_that_fixes_it() {
    let table: &[(Edit, &str)] = &[
        (|_, _| {}, ""),
        (
            |it, _| drop(it.config.files.insert(CONFIG.into(), file("// two"))),
            "write /etc/alloy/config.alloy, reload alloy.service",
        ),
        (
            |it, _| it.config.files.get_mut(CONFIG).unwrap().mode = 0o640,
            "chmod /etc/alloy/config.alloy",
        ),
        (
            |it, _| it.unit += "Nice=5\n",
            "write /etc/systemd/system/alloy.service, restart alloy.service",
        ),
        (
            |it, _| it.program.version = "1.19.20".into(),
            "install package alloy 1.19.20, restart alloy.service",
        ),
        (|it, _| it.settings.push(setting()), "write /etc/app.toml, restart app.service"),
        (|_, host| host.service.state = "failed".into(), "start alloy.service"),
        (|_, host| host.is_secret_stale = true, "restart alloy.service"),
        (|_, host| host.is_binary_stale = true, "restart alloy.service"),
        (
            |_, host| host.is_package_intact = false,
            "install package alloy 1.19.2, restart alloy.service",
        ),
        (
            |it, host| {
                it.settings.push(setting());
                put(&Resource::Setting(setting()), &State::Special, host);
            },
            "",
        ),
        (
            |it, host| {
                it.enabled = false;
                host.unit.0 = "[Service]\nExecStart=/opt/theirs run\n".into();
            },
            "",
        ),
    ];
    for (edit, expected) in table {
        let (mut desired, mut host) = (desired(), installed());
        edit(&mut desired, &mut host);
        assert_eq!(lines(&desired, &host), *expected);
    }
}

#[test]
fn alloy_is_restarted_for_its_health_only_where_that_can_help() {
    let unbound = || Problem::Unbound(desired().listeners.remove(0));
    let (exited, fragile) =
        (failed("otelcol.receiver.otlp.a", "exited"), failed("local.file.a", "unhealthy"));
    for (problems, same_config, new_config) in [
        (vec![Problem::Down("activating".into())], Some(Verb::Restart), Verb::Restart),
        (vec![Problem::NotReady("it hangs".into())], Some(Verb::Restart), Verb::Restart),
        (vec![exited.clone()], Some(Verb::Restart), Verb::Restart),
        (vec![unbound()], Some(Verb::Restart), Verb::Reload),
        (vec![Problem::Starting], None, Verb::Restart),
        (vec![fragile.clone()], None, Verb::Reload),
        (vec![fragile, exited], None, Verb::Reload),
        (vec![Problem::NotJoined], None, Verb::Reload),
    ] {
        let (mut desired, mut host) = (desired(), installed());
        host.health.problems = problems;
        let verb = |desired: &Desired| {
            steps(desired, &host).into_iter().find_map(|step| match step {
                Step::Service(verb, _) => Some(verb),
                _ => None,
            })
        };
        assert_eq!(verb(&desired), same_config, "{:?}", host.health.problems);
        desired.config.files.insert(CONFIG.into(), file("// two"));
        assert_eq!(verb(&desired), Some(new_config), "{:?}", host.health.problems);
    }
}

#[test]
fn a_file_that_leaves_a_directory_of_configs_goes_before_the_reload() {
    let (mut desired, mut host) = (desired(), fresh());
    desired.config.path = "/etc/alloy".into();
    desired.config.files.insert("/etc/alloy/more.alloy".into(), file(""));
    apply(&desired, &mut host);

    desired.config.files.remove("/etc/alloy/more.alloy");

    assert_eq!(lines(&desired, &host), "remove /etc/alloy/more.alloy, reload alloy.service");
}

#[test]
fn only_what_we_did_not_write_is_saved_and_before_all_else() {
    fn edit(path: &str, host: &mut Observed) {
        let edited = State::File { sha256: "edited".into(), access: Access::root(0o600) };
        put(&Resource::file(path), &edited, host);
    }
    let table: &[(Edit, &[&str])] = &[
        (|it, _| drop(it.config.files.insert(CONFIG.into(), file("// two"))), &[]),
        (|it, _| *it = Desired::default(), &[]),
        (|_, host| put(&Resource::file(CONFIG), &State::Absent, host), &[]),
        (|_, host| edit(CONFIG, host), &[CONFIG]),
        (|_, host| edit(layout::UNIT, host), &[layout::UNIT]),
        (|_, host| edit("/etc/default/alloy", host), &[]),
        (
            |it, host| {
                *it = Desired::default();
                edit(CONFIG, host);
                edit("/etc/default/alloy", host);
            },
            &[CONFIG, "/etc/default/alloy"],
        ),
        (
            |it, host| {
                *it = Desired::default();
                edit("/etc/default/alloy", host);
                host.stock_conffiles.push("/etc/default/alloy".into());
            },
            &[],
        ),
        (
            |_, host| {
                edit(CONFIG, host);
                let (resource, to) =
                    (Resource::file(CONFIG), host.state(&Resource::file(CONFIG)).clone());
                let steps = vec![Step::Change(Change { resource, from: State::Absent, to })];
                host.receipt.run = Some(crate::receipt::Run { steps, ..Default::default() });
            },
            &[],
        ),
    ];
    for (row, (edit, expected)) in table.iter().enumerate() {
        let (mut desired, mut host) = (desired(), installed());
        edit(&mut desired, &mut host);
        let steps = steps(&desired, &host);
        let saved = steps.iter().map_while(|step| match step {
            Step::Save { resource, .. } => resource.path(),
            _ => None,
        });
        assert_eq!(Vec::from_iter(saved), *expected, "row {row}");
    }
}

#[test]
fn an_account_that_we_did_not_make_keeps_its_groups() {
    let (mut desired, mut host) = (desired(), fresh());
    desired.needs.reads_journal = false;
    let adm = Resource::member("alloy", "adm");
    put(
        &Resource::Package,
        &State::Package { version: "1.19.2".into(), deb: "found-1".into() },
        &mut host,
    );

    apply(&desired, &mut host);
    apply(&desired, &mut host);

    assert_eq!(*host.state(&adm), State::Present);
}

#[test]
fn an_old_agent_stops_just_before_alloy_starts_and_is_back_after_teardown() {
    let (mut desired, mut host) = (desired(), fresh());
    let (unit, path) =
        ("promtail.service", "/etc/systemd/system/multi-user.target.wants/promtail.service");
    let link = State::Link { target: "/lib/systemd/system/promtail.service".into() };
    let mut agent = crate::replaced::Agent { links: vec![path.into()], ..Default::default() };
    agent.service.state = "active".into();
    desired.replaces.push(unit.into());
    host.replaced.insert(unit.into(), agent);
    host.inheritance.lacks_positions = true;
    put(&Resource::file(path), &link, &mut host);

    let stop = Step::Service(Verb::Stop, unit.into());
    let start = Step::Service(Verb::Start, ALLOY.into());
    assert!(steps(&desired, &host).ends_with(&[stop, Step::CarryPositions, start, Step::Verify]));
    assert_eq!(crate::model::codes(&desired, &host), [""; 0]);
    apply(&desired, &mut host);
    host.replaced.insert(unit.into(), Default::default());
    assert_eq!(
        (lines(&desired, &host), host.state(&Resource::file(path))),
        (String::new(), &State::Absent)
    );

    apply(&Desired::default(), &mut host);
    assert_eq!(*host.state(&Resource::file(path)), link);
    assert!(host.started.contains(unit) && host.receipt.stopped.is_empty());
}

#[test]
fn state_is_deleted_only_after_all_that_can_be_undone() {
    let steps = steps(&Desired::default(), &installed());
    let first = steps.iter().position(Step::is_final).unwrap();
    assert_eq!(steps[0], Step::Service(Verb::Stop, ALLOY.into()));
    assert!(steps[first..].iter().all(Step::is_final));
}

const WISHES: [fn(&mut Desired); 11] = [
    |it| it.postgres_ports.push(5432),
    |it| it.program.version = "1.19.1".into(),
    |it| {
        (it.program.source, it.program.binary) =
            (Source::Binary("/a".into()), "/usr/local/bin/a".into())
    },
    |it| (it.user, it.group) = ("telemetry".into(), "telemetry".into()),
    |it| it.needs.reads_journal = false,
    |it| it.state_dir = "/var/lib/grafana/agent".into(),
    |it| drop(it.config.files.insert("/etc/alloy/modules/a.alloy".into(), file("// a"))),
    |it| drop(it.config.files.insert(CONFIG.into(), file("// two"))),
    |it| it.unit += "Nice=5\n",
    |it| it.pull_units = Some(["service".into(), "timer".into()]),
    |it| it.settings.push(setting()),
];

const FINDS: [fn(&mut Observed); 3] = [
    |host| put(&Resource::Group("alloy".into()), &State::Group { gid: Some(7) }, host),
    |host| {
        put(
            &Resource::Package,
            &State::Package { version: "1.8.0".into(), deb: "found-1".into() },
            host,
        )
    },
    |host| {
        put(
            &Resource::file(CONFIG),
            &State::File { sha256: "theirs".into(), access: Access::root(0o600) },
            host,
        )
    },
];

fn with<T>(mut value: T, edits: &[fn(&mut T)], chosen: u16) -> T {
    (0..)
        .zip(edits)
        .filter(|(bit, _)| chosen >> bit & 1 == 1)
        .for_each(|(_, edit)| edit(&mut value));
    value
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_plan_converges_and_undo_and_teardown_give_the_earlier_host(
        finds in any::<u16>(),
        runs in prop::collection::vec(any::<u16>(), 1..5),
    ) {
        let mut host = with(fresh(), &FINDS, finds);
        let first = host.states.clone();
        let runs = runs.into_iter().map(|wishes| with(desired(), &WISHES, wishes));
        for desired in runs.chain([Desired::default()]) {
            let mut trial = Observed { states: host.states.clone(), ..fresh() };
            let mut reversible = steps(&desired, &host);
            reversible.retain(|step| !step.is_final());
            reversible.iter().for_each(|step| take(step, &mut trial));
            for (resource, state) in reversible.iter().rev().filter_map(Step::before) {
                put(resource, state, &mut trial);
            }
            prop_assert_eq!(&trial.states, &host.states);

            apply(&desired, &mut host);
            prop_assert_eq!(steps(&desired, &host), []);
        }
        prop_assert_eq!(host.states, first);
    }
}
