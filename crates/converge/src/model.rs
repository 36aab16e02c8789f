//! A host in memory, for tests of what is pure.

use crate::file_access::Blocked;
use alloy_host_delivery::live::Planned;
use alloy_host_desired::{Config, ConfigFile, Desired, Listener, PACKAGE_BINARY, Program, Setting};
use alloy_host_diagnostic::{Diagnostic, Level};
use alloy_host_host::access::Obstacle;
use alloy_host_host::accounts::Account;
use alloy_host_host::identity::Identity;
use alloy_host_host::machine::Machine;
use alloy_host_host::package::Dpkg;
use alloy_host_host::systemd::ALLOY;
use alloy_host_model::needs::Needs;
use alloy_host_runtime::env_file::EnvFile;

use crate::authorship::written_after;
use crate::change::{Access, Change, Resource, State, Step, Verb};
use crate::gates::{self, Case};
use crate::goals::Goals;
use crate::health::Problem;
use crate::hooks::Hooks;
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

pub fn needs_of(config: &str) -> Needs {
    let sources = [alloy_host_model::Source::new(CONFIG, config)];
    alloy_host_model::analyse(&sources, &Default::default(), |config| {
        Needs::of(config, &Default::default(), &str::to_owned)
    })
}

/// An obstacle to the file that this component names.
pub fn blocked(component: &str, obstacle: Obstacle, is_standing: bool) -> Blocked {
    let need = needs_of(component).files.remove(0);
    Blocked { path: (&need.what.path).into(), need, is_match: false, obstacle, is_standing }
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
        needs: Needs { reads_journal: true, ..Needs::default() },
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
        |path: &str| (Resource::Directory(path.into()), State::Directory(Access::root(0o755)));
    let mut host = Observed {
        machine: Machine {
            kernel_arch: "x86_64".into(),
            packages: Some(&Dpkg),
            package_arch: Some("amd64".into()),
            has_systemd: true,
            perf_event_paranoid: Some(2),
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

impl Hooks for Nothing {
    fn spec_faults(&self) -> Vec<Diagnostic> {
        Vec::new()
    }

    fn gates(&self, _: Option<&EnvFile>) -> Vec<Diagnostic> {
        Vec::new()
    }

    fn upgrade_remarks(&self, _: &Desired, _: &str) -> Vec<Diagnostic> {
        Vec::new()
    }

    fn read_planned(&self, _: &EnvFile, _: Identity) -> Planned {
        Planned::default()
    }

    fn check_tests(&self) -> Vec<Diagnostic> {
        Vec::new()
    }

    fn test_candidate(&self) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn surroundings(&self, _: Level, _: Option<&EnvFile>) -> Vec<Diagnostic> {
        Vec::new()
    }

    fn locate(&self, _: &str, diagnostic: Diagnostic) -> Diagnostic {
        diagnostic
    }
}

/// What the gates say.
pub fn findings(desired: &Desired, host: &Observed) -> Vec<Diagnostic> {
    let (goals, steps) = (&Goals::new(desired, host), &steps(desired, host));
    let case = Case { desired, host, goals, steps, hooks: &Nothing };
    [gates::all(case), gates::start(case), gates::remarks(case)].concat()
}

pub fn codes(desired: &Desired, host: &Observed) -> Vec<&'static str> {
    findings(desired, host).iter().map(|found| found.code).collect()
}

pub fn apply(desired: &Desired, host: &mut Observed) {
    let (goals, steps) = (Goals::new(desired, host), steps(desired, host));
    let (last, reversible): (Vec<_>, _) = steps.iter().cloned().partition(Step::is_final);
    let was_running = host.service.is_started();
    host.receipt.run = Some(Run { steps: reversible, was_running, ..Run::default() });
    let case = Case { desired, host, goals: &goals, steps: &steps, hooks: &Nothing };
    let written = written_after(&steps, case);
    steps.iter().for_each(|step| take(step, host));
    host.receipt = host.receipt.committed(desired, |resource| goals.wants(resource), &last);
    host.receipt.written = Some(written);
    host.receipt.found.retain(|resource, _| goals.wants(resource));
    host.found = host.receipt.found.clone();
}

pub fn take(step: &Step, host: &mut Observed) {
    match step {
        Step::Change(Change { resource, to: state, .. }) | Step::Restore(resource, state) => {
            put(resource, state, host)
        }
        Step::Service(verb, unit) if unit == ALLOY => {
            host.service.state = if *verb == Verb::Stop { "inactive" } else { "active" }.into();
        }
        Step::Service(Verb::Stop, unit) => drop(host.started.remove(unit)),
        Step::Service(_, unit) => drop(host.started.insert(unit.clone())),
        _ => {}
    }
}

pub fn put(resource: &Resource, state: &State, host: &mut Observed) {
    match (resource, state) {
        (Resource::Tree(path), State::Absent) => {
            host.states.retain(|it, _| {
                !it.path().is_some_and(|it| std::path::Path::new(it).starts_with(path))
            });
        }
        (_, State::Absent) => drop(host.states.remove(resource)),
        _ => drop(host.states.insert(resource.clone(), state.clone())),
    }
    // What the package's scripts do.
    if let (Resource::Package, State::Package { .. }) = (resource, state) {
        let loose = State::Directory(Access::new("root", "alloy", 0o770));
        host.states.insert(Resource::Directory(layout::PACKAGE_CONFIG_DIR.into()), loose.clone());
        host.states.entry(Resource::Tree(layout::PACKAGE_HOME.into())).or_insert(loose);
        host.states
            .entry(Resource::Group("alloy".into()))
            .or_insert(State::Group { gid: Some(998) });
        host.states.entry(Resource::User("alloy".into())).or_insert(State::User(Account {
            uid: Some(998),
            group: "alloy".into(),
            home: layout::PACKAGE_HOME.into(),
            shell: "/sbin/nologin".into(),
            comment: "alloy user".into(),
        }));
        host.states.insert(Resource::member("alloy", "adm"), State::Present);
    }
}
