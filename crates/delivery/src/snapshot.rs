//! What flows into Alloy at one moment. Two of these tell whether a change has stopped a source.
//!
//! It waits for no scrape and no line: it scrapes what has changed, and reads as Alloy's user.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use alloy_host_diagnostic::secret::has_token;
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::access::Obstacle;
use alloy_host_host::threads::side_by_side;
use alloy_host_model::components::{self, Quality};

use crate::live::Live;
use crate::readers::{self, Files};
use crate::running::Running;
use crate::subject::Variables;
use crate::survey::{ConfigLine, Source};
use crate::targets::{self, Answer, SCRAPE, SERVICE_HELP, Target, shown_target};

pub(crate) const ALLOW_HELP: &str = "if this is meant, run once with `key:allow_data_stop = true`";
/// No more of one scrape's changed targets are asked.
const MAX_ASKED: usize = 64;
/// A target gets this long to answer, as an exporter starts a moment after its config is loaded.
const GRACE: Duration = Duration::from_secs(1);

pub struct Snapshot {
    running: Running,
    variables: Variables,
    /// Both are keyed by the component's id.
    scrapes: BTreeMap<String, Scrape>,
    readers: BTreeMap<String, Reader>,
}

struct Scrape {
    place: ConfigLine,
    targets: Vec<Target>,
    /// Those of Alloy's exporters that reach their service. They can't be asked once they have changed.
    working_exporters: Vec<Target>,
    /// Its targets pass a `discovery.relabel`, and wait for no discovery.
    is_filtered: bool,
}

struct Reader {
    place: ConfigLine,
    /// Its paths are written in the config, and so may be shown.
    shows_paths: bool,
    access: Access,
}

enum Access {
    Files(Files),
    Journal { can_open: bool },
}

/// A source that does not deliver.
struct Stop<'a> {
    id: &'a str,
    place: &'a ConfigLine,
    problem: String,
    help: String,
}

impl Snapshot {
    /// `None` unless `alloy.service` runs and answers.
    pub fn take(live: &Live) -> Option<Self> {
        let subject = &live.subject;
        subject.pid?;
        let running = Running::without_counters(subject.admin?)?;
        let (mut scrapes, mut readers) = (BTreeMap::new(), BTreeMap::new());
        for source in live.survey.sources() {
            let (id, place) = (source.id.clone(), source.place.clone());
            if source.kind == SCRAPE
                && let Some(targets) = targets::of_scrape(&running, &id, source.access.as_ref())
            {
                let mut working_exporters = targets.clone();
                working_exporters.retain(|it| {
                    it.has_service() && ask_patiently(it, &running, false) == Answer::Up
                });
                scrapes.insert(
                    id,
                    Scrape { place, targets, working_exporters, is_filtered: source.is_filtered },
                );
            } else if let Some(access) = access(source, live) {
                let shows_paths = source.files.iter().all(|pattern| pattern.is_written);
                readers.insert(id, Reader { place, shows_paths, access });
            }
        }
        let variables = subject.variables.clone().unwrap_or_default();
        Some(Self { running, variables, scrapes, readers })
    }

    /// The first source that flowed `before`, that the config still has, and that flows no longer.
    /// `key_of` names the key of the spec behind a component of the preset.
    pub fn stopped_since(
        &self,
        before: &Self,
        key_of: impl Fn(&str) -> Option<&'static str>,
    ) -> Option<Diagnostic> {
        let mut scrapes = self
            .scrapes
            .iter()
            .filter_map(|(id, now)| self.stopped_scrape(id, before.scrapes.get(id)?, now));
        let mut readers = self
            .readers
            .iter()
            .filter_map(|(id, now)| stopped_reader(id, &before.readers.get(id)?.access, now));
        let Stop { id, place, problem, help } = scrapes.next().or_else(|| readers.next())?;
        let message = format!("this change stops the data of {id}: {problem}");
        let error = Diagnostic::error(code::DATA_STOPPED, message);
        Some(match key_of(id) {
            Some(key) => error.help(format!("check `key:{key}`; {ALLOW_HELP}")),
            None => place.mark(error.help(format!("{help}; {ALLOW_HELP}"))),
        })
    }

    /// For `require_delivery`: the first source that does not work, whether or not it ever has.
    pub fn first_failure(&self, is_excused: impl Fn(&str) -> bool) -> Option<Diagnostic> {
        let mut scrapes = self
            .scrapes
            .iter()
            .filter(|(id, _)| !is_excused(id))
            .filter_map(|(id, it)| self.first_down(id, it, &Vec::from_iter(&it.targets)));
        let mut readers = self.readers.iter().filter_map(|(id, reader)| match &reader.access {
            Access::Files(files) if files.readable.is_empty() => {
                Some(unreadable(id, reader, files.blocked.first()?))
            }
            Access::Journal { can_open: false } => Some(closed_journal(id, reader)),
            _ => None,
        });
        let Stop { id, place, problem, help } = scrapes.next().or_else(|| readers.next())?;
        let message = format!("{id} delivers nothing: {problem}");
        Some(place.mark(Diagnostic::error(code::NOT_DELIVERED, message).help(help)))
    }

    fn stopped_scrape<'a>(
        &self,
        id: &'a str,
        before: &Scrape,
        now: &'a Scrape,
    ) -> Option<Stop<'a>> {
        let has_url =
            |targets: &[Target], target: &Target| targets.iter().any(|it| it.url == target.url);
        let lost_service = before.working_exporters.iter().filter(|old| {
            has_url(&now.targets, old) && !now.working_exporters.iter().any(|it| it.url == old.url)
        });
        let lost_service: Vec<_> = lost_service.collect();
        if let Some(stop) = self.first_down(id, now, &lost_service) {
            return Some(stop);
        }
        if before.targets == now.targets {
            return None;
        }
        // An old target that fails by now has an outage of its own, which is not this run's doing.
        let replaced = before.targets.iter().filter(|old| !now.targets.contains(old));
        let replaced: Vec<_> = replaced.take(MAX_ASKED).collect();
        let works = |old: &&Target| match old.exporter() {
            Some(_) => !old.has_service() || before.working_exporters.contains(old),
            None => old.ask(&self.running) == Answer::Up,
        };
        let working = replaced.iter().zip(side_by_side(&replaced, works));
        let working: Vec<_> =
            working.filter(|(_, works)| *works).map(|(old, _)| (*old).clone()).collect();
        if now.targets.is_empty() && now.is_filtered && !working.is_empty() {
            let help = "check the rules of the `discovery.relabel` that feeds it".into();
            return Some(Stop {
                id,
                place: &now.place,
                problem: "it has no target left".into(),
                help,
            });
        }
        let has_moved = working.iter().any(|old| !has_url(&now.targets, old));
        let successors = now
            .targets
            .iter()
            .filter(|new| has_url(&working, new) || (has_moved && !has_url(&before.targets, new)));
        self.first_down(id, now, &Vec::from_iter(successors))
    }

    fn first_down<'a>(
        &self,
        id: &'a str,
        scrape: &'a Scrape,
        targets: &[&Target],
    ) -> Option<Stop<'a>> {
        let targets = targets.get(..MAX_ASKED).unwrap_or(targets);
        let answers = side_by_side(targets, |target| ask_patiently(target, &self.running, true));
        targets.iter().zip(answers).find_map(|(target, answer)| {
            let name =
                target.exporter().unwrap_or_else(|| shown_target(&target.url, &self.variables));
            let (problem, help) = match answer {
                Answer::Down(cause) => {
                    (format!("{name} {cause}"), "check the scrape's targets, path and credentials")
                }
                Answer::ServiceDown(series) => (
                    format!("{name} can't reach its service, and gives `{series} 0`"),
                    SERVICE_HELP,
                ),
                Answer::Up | Answer::Unknown => return None,
            };
            Some(Stop { id, place: &scrape.place, problem, help: help.into() })
        })
    }
}

/// Asks again while the answer is unknown, or with `doubts_failure` while it is not `Up`.
fn ask_patiently(target: &Target, running: &Running, doubts_failure: bool) -> Answer {
    let started = Instant::now();
    loop {
        let answer = target.ask(running);
        let is_final = answer == Answer::Up || (answer != Answer::Unknown && !doubts_failure);
        if is_final || started.elapsed() > GRACE {
            return answer;
        }
        std::thread::sleep(GRACE / 5);
    }
}

fn access(source: &Source, live: &Live) -> Option<Access> {
    let (facts, identity) = (components::facts(&source.kind), live.subject.identity.as_ref()?);
    if facts.has(Quality::ReadsJournal) {
        return Some(Access::Journal {
            can_open: readers::can_open_journal(source, identity).ok()?,
        });
    }
    if facts.has(Quality::TailsFiles) && !source.files.is_empty() {
        return readers::files(source, identity, None).ok().map(Access::Files);
    }
    None
}

fn stopped_reader<'a>(id: &'a str, before: &Access, now: &'a Reader) -> Option<Stop<'a>> {
    match (before, &now.access) {
        (Access::Journal { can_open: true }, Access::Journal { can_open: false }) => {
            Some(closed_journal(id, now))
        }
        (Access::Files(old), Access::Files(new)) => {
            let was_read = |(path, _): &&(PathBuf, _)| old.readable.binary_search(path).is_ok();
            if let Some(blocked) = new.blocked.iter().find(was_read) {
                return Some(unreadable(id, now, blocked));
            }
            // Files that have gone meanwhile are not this run's doing.
            if !new.readable.is_empty() || !old.readable.iter().any(|path| path.exists()) {
                return None;
            }
            Some(match new.blocked.first() {
                Some(blocked) => unreadable(id, now, blocked),
                None => Stop {
                    id,
                    place: &now.place,
                    problem: "its new paths match no file".into(),
                    help: "check its paths".into(),
                },
            })
        }
        _ => None,
    }
}

fn closed_journal<'a>(id: &'a str, reader: &'a Reader) -> Stop<'a> {
    let help = "check its `path`, which is `key:logs_journal_path` in a spec".into();
    Stop { id, place: &reader.place, problem: "Alloy can open no journal there".into(), help }
}

fn unreadable<'a>(
    id: &'a str,
    reader: &'a Reader,
    (path, obstacle): &(PathBuf, Obstacle),
) -> Stop<'a> {
    let path = path.display().to_string();
    let path = if reader.shows_paths && !has_token(&path) { &path } else { "one of its files" };
    let help = match obstacle {
        Obstacle::Closed { group: Some(group), .. } => {
            format!("add \"{group}\" to `key:extra_groups`")
        }
        Obstacle::Closed { .. } => {
            "add \"all-files\" to `key:sandbox_allow`, or open the file".into()
        }
        Obstacle::Hidden | Obstacle::Missing => "add its directory to `key:read_paths`".into(),
    };
    Stop { id, place: &reader.place, problem: format!("Alloy may not read {path}"), help }
}
