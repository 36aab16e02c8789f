//! A host in memory, for tests of what is pure.

use alloy_host_desired::{Config, ConfigFile, Desired, Listener, PACKAGE_BINARY, Program, Setting};
use alloy_host_diagnostic::Diagnostic;
use alloy_host_host::machine::Machine;
use alloy_host_host::package::Dpkg;
use alloy_host_host::systemd::ALLOY;
use alloy_host_runtime::env_file::EnvFile;

use crate::authorship::written_after;
use crate::change::{Access, Change, State, Step, Thing, Verb};
use crate::checks::{Checks, Stage};
use crate::gates::{self, Case};
use crate::goals::Goals;
use crate::health::Problem;
use crate::layout::{self, DEFAULT_ADMIN};
use crate::observed::Observed;
use crate::plan::plan;
use crate::receipt::Run;

pub const CONFIG: &str = "/etc/alloy/config.alloy";

pub fn setting() -> Setting {
    let [file, table, key, value, unit] =
        ["/etc/app.toml", "tracing", "endpoint", "http://127.0.0.1:4317", "app.service"]
            .map(Into::into);
    Setting { file, table, key, value, unit }
}

pub fn file(text: &str) -> ConfigFile {
    ConfigFile { bytes: text.into(), mode: 0o644 }
}

/// A problem of a component in this state.
pub fn failed(id: &str, state: &str) -> Problem {
    let json = serde_json::json!({"localID": id, "health": {"state": state}});
    Problem::Failed(serde_json::from_value(json).unwrap())
}

pub fn desired() -> Desired {
    Desired {
        enabled: true,
        program: Program {
            binary: PACKAGE_BINARY.into(),
            version: "1.19.2".into(),
            ..Program::default()
        },
        user: "alloy".into(),
        group: "alloy".into(),
        reads_journal: true,
        state_dir: "/var/lib/alloy".into(),
        config: Config {
            directory: "/etc/alloy".into(),
            path: CONFIG.into(),
            files: [(CONFIG.into(), file("// one"))].into(),
            ..Config::default()
        },
        unit: "[Service]\nUser=alloy\n".into(),
        admin: Some(DEFAULT_ADMIN),
        listeners: vec![Listener::tcp("server_http_addr", DEFAULT_ADMIN)],
        ..Desired::default()
    }
}

pub fn fresh() -> Observed {
    let directories = "/etc /etc/systemd /etc/systemd/system /var /var/lib /usr /usr/local";
    let directory =
        |path: &str| (Thing::Directory(path.into()), State::Directory(Access::root(0o755)));
    let mut host = Observed {
        machine: Machine {
            kernel_arch: "x86_64".into(),
            packages: Some(&Dpkg),
            package_arch: Some("amd64".into()),
            has_systemd: true,
        },
        states: directories.split(' ').map(directory).collect(),
        groups: [("adm".into(), 4), ("systemd-journal".into(), 999)].into(),
        program_digest: Some("digest".into()),
        is_package_intact: true,
        first_unprivileged_port: 1024,
        started: [setting().unit].into(),
        ..Observed::default()
    };
    host.service.state = "inactive".into();
    host
}

pub fn installed() -> Observed {
    let mut host = fresh();
    apply(&desired(), &mut host);
    host
}

pub fn steps(desired: &Desired, host: &Observed) -> Vec<Step> {
    plan(desired, host, &Goals::new(desired, host))
}

struct Nothing;

impl Checks for Nothing {
    fn check(&self, _: Stage, _: Option<&EnvFile>) -> Vec<Diagnostic> {
        Vec::new()
    }

    fn upgrade(&self, _: &Desired, _: &str) -> Vec<Diagnostic> {
        Vec::new()
    }

    fn locate(&self, _: &str, diagnostic: Diagnostic) -> Diagnostic {
        diagnostic
    }
}

/// The codes of what the gates say.
pub fn codes(desired: &Desired, host: &Observed) -> Vec<&'static str> {
    let (goals, steps) = (&Goals::new(desired, host), &steps(desired, host));
    let case = Case { desired, host, goals, steps, checks: &Nothing };
    [gates::all(case), gates::start(case), gates::remarks(case)]
        .iter()
        .flatten()
        .map(|found| found.code)
        .collect()
}

pub fn apply(desired: &Desired, host: &mut Observed) {
    let (goals, steps) = (Goals::new(desired, host), steps(desired, host));
    let (last, reversible): (Vec<_>, _) = steps.iter().cloned().partition(Step::is_final);
    let was_running = host.service.is_started();
    host.receipt.run = Some(Run { steps: reversible, was_running, ..Run::default() });
    let case = Case { desired, host, goals: &goals, steps: &steps, checks: &Nothing };
    let written = written_after(&steps, case);
    steps.iter().for_each(|step| take(step, host));
    host.receipt = host.receipt.committed(desired, |thing| goals.wants(thing), &last);
    host.receipt.written = Some(written);
    host.receipt.found.retain(|thing, _| goals.wants(thing));
    host.found = host.receipt.found.clone();
}

pub fn take(step: &Step, host: &mut Observed) {
    match step {
        Step::Change(Change { thing, to: state, .. }) | Step::Restore(thing, state) => {
            put(thing, state, host)
        }
        Step::Service(verb, unit) if unit == ALLOY => {
            host.service.state = if *verb == Verb::Stop { "inactive" } else { "active" }.into();
        }
        Step::Service(Verb::Stop, unit) => drop(host.started.remove(unit)),
        Step::Service(_, unit) => drop(host.started.insert(unit.clone())),
        _ => {}
    }
}

pub fn put(thing: &Thing, state: &State, host: &mut Observed) {
    match (thing, state) {
        (Thing::Tree(path), State::Absent) => {
            host.states.retain(|it, _| {
                !it.path().is_some_and(|it| std::path::Path::new(it).starts_with(path))
            });
        }
        (_, State::Absent) => drop(host.states.remove(thing)),
        _ => drop(host.states.insert(thing.clone(), state.clone())),
    }
    // What the package's scripts do.
    if let (Thing::Package, State::Package { .. }) = (thing, state) {
        let loose = State::Directory(Access::new("root", "alloy", 0o770));
        host.states.insert(Thing::Directory(layout::PACKAGE_CONFIG_DIR.into()), loose.clone());
        host.states.entry(Thing::Tree(layout::PACKAGE_HOME.into())).or_insert(loose);
        host.states.entry(Thing::Group("alloy".into())).or_insert(State::Group { gid: Some(998) });
        host.states.insert(Thing::member("alloy", "adm"), State::Present);
    }
}
