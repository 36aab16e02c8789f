//! What the host should have. With the flag off, that is nothing.

use std::collections::BTreeMap;

use super::change::{Access, State, Thing};
use super::layout;
use super::observe::Facts;
use crate::diagnostic::Diagnostic;
use crate::host::accounts::Account;
use crate::host::files::sha256;
use crate::render;
use crate::spec::Spec;
use crate::spec::value::InstallMethod;

#[derive(Clone, Debug)]
pub enum Want {
    Exactly(State),
    /// So, if it is absent or we made it. One that we found is left as it is.
    Usable(State),
    /// Whatever it is. What it was at first is still recorded.
    Tracked,
}

/// The order in which things are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Account,
    Directories,
    Program,
    Files,
    /// Once Alloy is seen to be healthy.
    Afterwards,
}

#[derive(Clone, Debug)]
pub struct Goal {
    pub stage: Stage,
    pub thing: Thing,
    pub want: Want,
}

#[derive(Debug, Default)]
pub struct Desired {
    pub goals: Vec<Goal>,
    /// The contents of our files, by digest.
    pub texts: BTreeMap<String, String>,
    /// The config, without `extra_config`.
    pub pipelines: String,
    pub config: String,
    pub unit: String,
}

impl Desired {
    pub fn new(spec: &Spec, facts: &Facts) -> Result<Self, Diagnostic> {
        let mut desired = Self::default();
        if spec.enabled {
            desired.pipelines = render::pipelines(spec)?;
            desired.config = render::config(spec, &desired.pipelines)?;
            desired.unit = render::unit(spec, &facts.journal_groups)?;
            desired.account(spec, facts);
            desired.directories(spec);
            desired.program(spec, facts);
            desired.files(spec, facts)?;
        }
        Ok(desired)
    }

    pub fn wants(&self, thing: &Thing) -> bool {
        self.goals.iter().any(|goal| goal.thing == *thing)
    }

    fn add(&mut self, stage: Stage, thing: Thing, want: Want) {
        if let Some(path) =
            thing.path().filter(|_| !matches!(thing, Thing::NodeEndpoint(_) | Thing::Contents(_)))
        {
            let parent = crate::spec::value::parent(path);
            if parent != "/" && self.goals.iter().all(|goal| goal.thing.path() != Some(parent)) {
                let plain = Want::Usable(State::Directory(Access::root(0o755)));
                self.add(Stage::Directories, Thing::Directory(parent.to_owned()), plain);
            }
        }
        self.goals.push(Goal { stage, thing, want });
    }

    fn text(&mut self, stage: Stage, thing: Thing, text: &str, access: Access) {
        let sha256 = sha256(text.as_bytes());
        self.texts.insert(sha256.clone(), text.to_owned());
        self.add(stage, thing, Want::Exactly(State::File { sha256, access }));
    }

    fn unit(&mut self, path: &str, text: &str, link: Option<&str>) {
        self.text(Stage::Files, Thing::file(path), text, Access::root(0o644));
        if let Some(link) = link {
            self.add(
                Stage::Files,
                Thing::file(link),
                Want::Exactly(State::Link { target: path.to_owned() }),
            );
        }
    }

    fn account(&mut self, spec: &Spec, facts: &Facts) {
        let account = Account {
            uid: None,
            group: spec.group.to_string(),
            home: spec.state_dir.to_string(),
            shell: "/usr/sbin/nologin".into(),
            comment: String::new(),
        };
        self.add(
            Stage::Account,
            Thing::Group(spec.group.to_string()),
            Want::Usable(State::Group { gid: None }),
        );
        self.add(
            Stage::Account,
            Thing::User(spec.user.to_string()),
            Want::Usable(State::User(account)),
        );
        for group in &facts.journal_groups {
            let member = Want::Exactly(State::present(spec.logs_enabled));
            self.add(Stage::Account, layout::member(&spec.user, group), member);
        }
    }

    fn directories(&mut self, spec: &Spec) {
        let config = State::Directory(Access::new("root", &spec.group, 0o755));
        let state = State::Directory(Access::new(&spec.user, &spec.group, 0o750));
        self.add(
            Stage::Directories,
            Thing::Directory(spec.config_dir.to_string()),
            Want::Exactly(config),
        );
        self.add(
            Stage::Directories,
            Thing::Tree(spec.state_dir.to_string()),
            Want::Exactly(state.clone()),
        );
        self.add(Stage::Directories, Thing::Tree(spec.data_dir()), Want::Usable(state));
        self.add(Stage::Directories, Thing::Contents(spec.data_dir()), Want::Tracked);
    }

    fn program(&mut self, spec: &Spec, facts: &Facts) {
        let digest = facts.program_digest.clone().unwrap_or_default();
        if spec.install_method == InstallMethod::Manual {
            let binary = State::File { sha256: digest, access: Access::root(0o755) };
            return self.add(Stage::Program, Thing::file(&spec.bin), Want::Exactly(binary));
        }
        let directory = Thing::Directory(layout::PACKAGE_CONFIG_DIR.into());
        if !self.wants(&directory) {
            self.add(
                Stage::Directories,
                directory,
                Want::Usable(State::Directory(Access::root(0o755))),
            );
        }
        let package = State::Package { version: spec.version.to_string(), deb: digest };
        self.add(Stage::Program, Thing::Package, Want::Exactly(package));
    }

    fn files(&mut self, spec: &Spec, facts: &Facts) -> Result<(), Diagnostic> {
        let secret = Thing::Secret(spec.secret_file.to_string());
        if facts.secrets.must_be_written() {
            self.add(Stage::Files, secret, Want::Exactly(State::Rewritten));
        } else if facts.secrets.is_ours_to_write {
            self.add(Stage::Files, secret, Want::Usable(State::Present));
        }
        let access = Access::new("root", &spec.group, 0o644);
        self.text(Stage::Files, Thing::file(&spec.config_file), &self.config.clone(), access);
        for drop_in in &facts.adopted_drop_ins {
            self.add(Stage::Files, Thing::file(drop_in), Want::Exactly(State::Absent));
        }
        self.unit(layout::UNIT, &self.unit.clone(), Some(layout::UNIT_LINK));
        if let Some(interval) = &spec.credentials_pull_interval {
            let [service, timer] = render::credentials_units(interval)?;
            self.unit(layout::PULL_UNIT, &service, None);
            self.unit(layout::TIMER_UNIT, &timer, Some(layout::TIMER_LINK));
        }

        let record = Thing::Record(spec.env_checksum_file.to_string());
        match facts.secrets.wanted_record() {
            Some(text) => self.text(Stage::Afterwards, record, &text, Access::root(0o600)),
            None => self.add(Stage::Afterwards, record, Want::Usable(State::Absent)),
        }
        if let Some(path) = spec.node_config.as_ref().filter(|_| !facts.node.has_own_endpoint()) {
            self.add(
                Stage::Afterwards,
                Thing::NodeEndpoint(path.to_string()),
                Want::Exactly(State::Present),
            );
        }
        Ok(())
    }
}
