//! `test`: the cases of `*.test.yaml` files.

mod coverage;
mod file;
mod judge;
mod outcome;
mod outputs;
mod pattern;
mod write;
mod yaml;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use alloy_host_diagnostic::Diagnostic;
use alloy_host_lint::driver::walk::files_under;
use coverage::Tracker;
use file::{Case, Input, TestFile};
pub use file::{HOSTNAME, Subject};
pub use outcome::{Outcome, Verdict};
pub use write::{Seen, save};

use crate::alloy::Alloy;
use crate::plan::{self, Entrance, Plan};
use crate::sample::{Record, Sample};
use crate::session::{Mode, Session};
use crate::trace::Journey;
use crate::{Config, Result, Runner, code, source};

/// The JSON Schema of a test file.
pub const SCHEMA: &str = include_str!("schema.json");
/// Each is followed through every step, and kept until its case is judged.
const MAX_INPUTS: usize = 10_000;

/// Runs test files. It keeps its Alloy, which the next cases can often use too.
pub struct Tester {
    runner: Runner,
    alloy: Option<Alloy>,
    /// Only the cases whose name has this in it.
    pub only: String,
    pub update: bool,
}

/// The files that are named, and the test files at any depth in the directories that are.
pub fn find(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let is_test =
        |path: &Path| file::SUFFIXES.iter().any(|suffix| path.to_string_lossy().ends_with(suffix));
    let mut files = Vec::new();
    for path in paths {
        files.extend(if path.is_dir() { files_under(path, is_test)? } else { vec![path.clone()] });
    }
    let mut seen = std::collections::HashSet::new();
    files.retain(|file| seen.insert(file.clone()));
    if files.is_empty() {
        let names: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
        let error = Diagnostic::error(
            code::BAD_TEST,
            format!("there is no `*.test.yaml` file in {}", names.join(", ")),
        );
        return Err(error.help("`alloy-host try --save NAME.test.yaml` makes one"));
    }
    Ok(files)
}

/// Reads a file for its mistakes alone.
pub fn check(path: &Path) -> Result<()> {
    let file = TestFile::read(path)?;
    file.cases.iter().try_for_each(Case::must_assert).map_err(|error| error.file(path))
}

impl Tester {
    pub fn new(runner: Runner) -> Self {
        Self { runner, alloy: None, only: String::new(), update: false }
    }

    /// `config` gives the config that a file is about. An Alloy that fails ends the run, as each
    /// further case would wait for it again.
    pub fn run(
        &mut self,
        files: &[PathBuf],
        config: &dyn Fn(&Subject) -> Result<Config>,
    ) -> Outcome {
        let mut run =
            Run { tester: self, config, trackers: BTreeMap::new(), outcome: Outcome::default() };
        for path in files {
            if let Err(error) = TestFile::read(path).and_then(|file| run.file(&file)) {
                let is_fatal = error.code == code::ALLOY_FAILED;
                run.outcome.broken.push((path.display().to_string(), error));
                if is_fatal {
                    break;
                }
            }
        }
        let Run { trackers, mut outcome, .. } = run;
        trackers.into_values().for_each(|tracker| tracker.add_to(&mut outcome.coverage));
        outcome
    }
}

struct Run<'a> {
    tester: &'a mut Tester,
    config: &'a dyn Fn(&Subject) -> Result<Config>,
    trackers: BTreeMap<Subject, Tracker>,
    outcome: Outcome,
}

/// By the case's index in its file.
type Results = BTreeMap<usize, Result<Vec<Journey>>>;

impl Run<'_> {
    fn file(&mut self, file: &TestFile) -> Result<()> {
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (index, case) in
            file.cases.iter().enumerate().filter(|(_, case)| case.name.contains(&self.tester.only))
        {
            groups.entry(&case.settings.entrance).or_default().push((index, case));
        }
        if groups.is_empty() {
            return Ok(());
        }
        let config = (self.config)(&file.subject)?;
        self.trackers.entry(file.subject.clone()).or_default().expect(plan::all_steps(&config)?);
        let mut results = Results::new();
        for (entrance, cases) in groups {
            match plan::build(&config, entrance)
                .and_then(|mut plan| self.group(&mut plan, entrance, &cases))
            {
                Ok(own) => results.extend(own),
                Err(error) if error.code == code::ALLOY_FAILED => return Err(error),
                Err(error) => {
                    results.extend(cases.iter().map(|(index, _)| (*index, Err(error.clone()))))
                }
            }
        }
        self.judge(file, results)
    }

    fn judge(&mut self, file: &TestFile, results: Results) -> Result<()> {
        let mut updates = Vec::new();
        for (index, result) in results {
            let case = &file.cases[index];
            let secrets = &case.secrets();
            let failure = result.map_or_else(Some, |journeys| {
                self.trackers.entry(file.subject.clone()).or_default().add(&journeys);
                if self.tester.update {
                    let outputs: Vec<_> = journeys.iter().flat_map(Journey::outputs).collect();
                    updates.extend(judge::update(case, &outputs, secrets).map(|list| (case, list)));
                }
                judge::failure(case, &journeys, self.tester.update, secrets)
            });
            let failure = failure.map(|error| secrets.mask_diagnostic(error));
            let failure = failure.map(|error| match error.file {
                Some(_) => error,
                None => {
                    Diagnostic { line: error.line.or(Some(case.line)), ..error.file(&file.path) }
                }
            });
            let (name, file) = (case.name.clone(), file.path.display().to_string());
            self.outcome.cases.push(Verdict {
                name,
                file,
                line: case.line,
                ok: failure.is_none(),
                failure,
            });
        }
        if !updates.is_empty() {
            self.outcome.changes.push(write::update(file, &updates)?);
        }
        Ok(())
    }

    /// The cases that enter at the same place. They go through together where they can be told apart.
    fn group(
        &mut self,
        plan: &mut Plan,
        entrance: &Entrance,
        cases: &[(usize, &Case)],
    ) -> Result<Results> {
        let (mut results, mut session) = (Results::new(), None::<Session>);
        let mode = Mode { every_step: true, separate_cases: true };
        let mut unsent = 0;
        for (index, case) in cases {
            let records = match self.records(case, plan) {
                Ok(records) => records,
                Err(error) => {
                    results.insert(*index, Err(error));
                    continue;
                }
            };
            let mut running = match session.take() {
                Some(running) => running,
                None => Session::start(
                    &self.tester.runner,
                    self.tester.alloy.take(),
                    plan.clone(),
                    entrance,
                    mode,
                )?,
            };
            results.insert(
                *index,
                running.add(&records, &case.settings.labels, *index).map(|()| Vec::new()),
            );
            unsent += records.iter().map(|record| record.items.len()).sum::<usize>();
            if !plan.tells_cases_apart() || plan.remembers() || unsent >= MAX_INPUTS {
                unsent = 0;
                match running.run(true) {
                    Err(error) if error.code == code::BAD_SAMPLE => {
                        results.insert(*index, Err(error));
                        self.tester.alloy = Some(running.end());
                        continue;
                    }
                    journeys => distribute(journeys?, &mut results),
                }
            }
            if plan.remembers() {
                self.tester.alloy = Some(running.end());
            } else {
                session = Some(running);
            }
        }
        if let Some(mut running) = session {
            if unsent > 0 {
                distribute(running.run(true)?, &mut results);
            }
            self.tester.alloy = Some(running.end());
        }
        Ok(results)
    }

    fn records(&self, case: &Case, plan: &mut Plan) -> Result<Vec<Record>> {
        if !self.tester.update {
            case.must_assert()?;
        }
        judge::check_sinks(case, plan)?;
        let (name, bytes) = match &case.input {
            Input::Text(text) => ("the input".to_owned(), text.clone().into_bytes()),
            Input::File(path) => (path.display().to_string(), file::read_bytes(path)?),
        };
        let (runner, env) = (&self.tester.runner, &case.settings.entrance.env);
        let is_text = matches!(case.input, Input::Text(_));
        let input = source::decode(runner, plan, env, (&name, is_text), bytes.as_slice())?;
        let mut sample = Sample::new(&name, plan.source.reads, input, false);
        let (mut records, mut inputs) = (Vec::new(), 0);
        while !sample.is_at_end() {
            let chunk = sample.chunk()?;
            inputs += chunk.iter().map(|record| record.items.len()).sum::<usize>();
            records.extend(chunk);
            if inputs > MAX_INPUTS {
                let error = Diagnostic::error(
                    code::BAD_SAMPLE,
                    format!("{name} has more than 10,000 inputs"),
                );
                return Err(
                    error.help("split the case; `alloy-host try` takes a sample of any length")
                );
            }
        }
        if records.is_empty() { Err(sample.empty()) } else { Ok(records) }
    }
}

fn distribute(journeys: Vec<Journey>, results: &mut Results) {
    for journey in journeys {
        if let Some(Ok(own)) = results.get_mut(&journey.case) {
            own.push(journey);
        }
    }
}
