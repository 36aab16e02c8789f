//! A plan in a running Alloy: samples go in, and their journeys come out.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;
use std::time::Duration;

use alloy_host_diagnostic::Diagnostic;
use jiff::{SignedDuration, Timestamp};

use crate::alloy::{Alloy, Complaint, Failure, Recording, Runner};
use crate::item::{Item, ItemKind, Labels};
use crate::plan::{Entrance, FILE, Family, JOURNAL, Plan, Timing};
use crate::render::{self, Layout, Tap};
use crate::sample::Record;
use crate::source::MessageSource;
use crate::trace::{Journey, Sent, Tracer};
use crate::wire::{self, Labelling};
use crate::{Result, code};

/// A sample's number is encoded in its timestamp, as milliseconds after this long ago. Alloy refuses
/// timestamps in the future.
const NUMBERED_FROM: SignedDuration = SignedDuration::from_hours(1);
pub const MAX_SAMPLES: usize = 3_000_000;

#[derive(Clone, Copy)]
pub struct Mode {
    /// Record after every stage and rule, and not only where data can be lost.
    pub every_step: bool,
    pub separate_cases: bool,
}

pub struct Session {
    pub tracer: Tracer,
    alloy: Alloy,
    mode: Mode,
    started: Timestamp,
    restarts: Vec<usize>,
    labelling: Labelling,
    inputs: usize,
    /// The inputs that were added since the last run.
    waiting: Vec<Sent>,
    requests: Vec<(usize, ItemKind, String)>,
    targets: Vec<Labels>,
}

impl Session {
    /// Reuses `used` if it runs with the same directory and variables. The first config that is loaded
    /// stops all its components, so none of their state lasts.
    pub fn start(
        runner: &Runner,
        used: Option<Alloy>,
        mut plan: Plan,
        entrance: &Entrance,
        mode: Mode,
    ) -> Result<Self> {
        let config = render::questions(&plan);
        let alloy = match used.filter(|alloy| alloy.runs_with(&plan.directory, &entrance.env)) {
            Some(alloy) => alloy.load(&config).map(|()| alloy),
            None => Alloy::start(runner, &config, &plan.directory, &entrance.env),
        };
        let alloy = alloy.map_err(|failure| explain(failure, &config, &plan))?;
        alloy.recorder.take();
        let answers = alloy.answers(plan.questions.len())?;
        plan.answer(&answers, &entrance.target);
        for key in plan.env_keys.iter().filter(|key| !entrance.env.contains_key(*key)) {
            let message = format!("the pipeline reads the variable {key}, which is taken as empty");
            plan.notes.push(
                Diagnostic::note(code::ASSUMED, message)
                    .help(format!("`--env {key}=VALUE` sets it")),
            );
        }
        if plan.source.name == JOURNAL && plan.source.own_labels().contains_key("job") {
            plan.source.overwrites_job = alloy.overwrites_journal_job()?;
        }
        if mode.every_step {
            // The steps show all of an entry's labels, also those that no rule reads.
            plan.source.labels_read = None;
        }
        let has_filename = plan.source.name == FILE && plan.source.target.contains_key("__path__");
        let labelling = if has_filename { Labelling::Plain } else { Labelling::Prefixed };
        let session = Self {
            restarts: vec![0; plan.nodes.len()],
            tracer: Tracer::new(plan, answers, mode.every_step),
            alloy,
            mode,
            started: Timestamp::now(),
            labelling,
            inputs: 0,
            waiting: Vec::new(),
            requests: Vec::new(),
            targets: Vec::new(),
        };
        session.load()?;
        Ok(session)
    }

    pub fn end(self) -> Alloy {
        self.alloy
    }

    pub fn plan(&self) -> &Plan {
        &self.tracer.plan
    }

    /// What is added from now on is from this target.
    pub fn set_target(&mut self, target: &Labels) {
        self.tracer.plan.source.target.clone_from(target);
    }

    fn layout(&self) -> Layout<'_> {
        Layout {
            plan: self.plan(),
            every_step: self.mode.every_step,
            separate_cases: self.mode.separate_cases,
            labelling: self.labelling,
            feeder_port: self.alloy.feeder_port,
            recorder_port: self.alloy.recorder.port,
            restarts: &self.restarts,
            targets: &self.targets,
        }
    }

    fn load(&self) -> Result<()> {
        self.load_with("")
    }

    fn load_with(&self, more_components: &str) -> Result<()> {
        let config = self.layout().render() + more_components;
        self.alloy.load(&config).map_err(|failure| explain(failure, &config, self.plan()))
    }

    /// Adds to what the next [`Self::run`] sends.
    pub fn add(&mut self, records: &[Record], labels: &Labels, case: usize) -> Result<()> {
        if self.plan().family() == Family::Otel && !labels.is_empty() {
            return Err(Diagnostic::error(code::BAD_SAMPLE, "labels can't be given to OTLP data")
                .help("write them into the sample, as attributes"));
        }
        for record in records {
            if let Some((signal, body)) = &record.request {
                self.requests.push((record.line, *signal, body.clone()));
            }
        }
        let inputs = records.iter().flat_map(|it| it.items.iter().map(|item| (it.line, item)));
        let (lines, read): (Vec<_>, Vec<_>) = inputs.unzip();
        let Some(source) = self.plan().source.real.as_ref().filter(|it| it.takes_messages()) else {
            let items = self.plan().source.imitate(&read, labels);
            for ((line, read), item) in lines.into_iter().zip(read).zip(items) {
                self.add_one(Sent {
                    number: 0,
                    line,
                    case,
                    read: read.clone(),
                    item,
                    relabelled: None,
                })?;
            }
            return Ok(());
        };
        let load = &|components: &str| self.load_with(components);
        let source =
            MessageSource { alloy: &self.alloy, plan: self.plan(), source, given: labels, load };
        let texts: Vec<_> =
            read.iter().map(|item| item.line.as_deref().unwrap_or_default()).collect();
        let readings = source.read(&texts)?;
        let this_run = self.this_run();
        for ((line, read), reading) in lines.into_iter().zip(read).zip(readings) {
            let sent = |item, relabelled| Sent {
                number: 0,
                line,
                case,
                read: read.clone(),
                item,
                relabelled,
            };
            match reading {
                Err(reason) => self.add_one(sent(Err(reason), None))?,
                Ok(entries) => {
                    for mut entry in entries {
                        entry.item.timestamp.take_if(|time| this_run.contains(time));
                        self.add_one(sent(Ok(entry.item), entry.relabelled))?;
                    }
                }
            }
        }
        Ok(())
    }

    fn add_one(&mut self, mut sent: Sent) -> Result<()> {
        self.inputs += 1;
        sent.number = self.inputs;
        if let Ok(item) = &mut sent.item {
            self.number(item, self.plan().family())?;
        }
        self.waiting.push(sent);
        Ok(())
    }

    /// The clock's steps may be coarser than the nanoseconds that tell log lines apart, so this
    /// reaches a little into the future.
    fn this_run(&self) -> RangeInclusive<Timestamp> {
        let end = Timestamp::now().checked_add(SignedDuration::from_secs(1));
        self.plan().created..=end.unwrap_or(Timestamp::MAX)
    }

    fn number(&self, item: &mut Item, family: Family) -> Result<()> {
        let number = self.inputs as i64;
        match family {
            Family::Loki if item.timestamp.is_none() => {
                item.timestamp = self.started.checked_add(SignedDuration::from_nanos(number)).ok();
                item.has_arrival_time = true;
            }
            Family::Prometheus if self.inputs > MAX_SAMPLES => {
                return Err(Diagnostic::error(
                    code::BAD_SAMPLE,
                    "the sample has more than 3,000,000 series",
                )
                .help("try a part of it"));
            }
            Family::Prometheus => {
                item.timestamp =
                    Timestamp::from_millisecond(self.first_millisecond() + number).ok();
                item.has_arrival_time = true;
            }
            Family::Loki => {}
            Family::Otel | Family::Targets => return Ok(()),
        }
        item.input = Some(self.inputs);
        Ok(())
    }

    fn first_millisecond(&self) -> i64 {
        self.started.as_millisecond() - NUMBERED_FROM.as_millis() as i64
    }

    /// Sends what was added, and returns the journeys that have ended. After the last part, all have.
    pub fn run(&mut self, is_last: bool) -> Result<Vec<Journey>> {
        let sent = std::mem::take(&mut self.waiting);
        let items: Vec<_> =
            sent.iter().filter_map(|sent| Some((sent, sent.item.as_ref().ok()?))).collect();
        let mut recording = match self.plan().family() {
            Family::Loki => self.send_logs(&items, is_last)?,
            Family::Prometheus => self.send_samples(&items, is_last)?,
            Family::Otel => self.send_otlp(is_last)?,
            Family::Targets => self.send_targets(&items)?,
        };
        self.read_times(&mut recording);
        Ok(self.tracer.follow(sent, recording, is_last))
    }

    fn push(&self, path: &str, content_type: &str, body: &[u8]) -> Result<()> {
        match self.alloy.feed(path, content_type, body)? {
            (200..300, _) => Ok(()),
            (_, words) => Err(Diagnostic::error(
                code::BAD_SAMPLE,
                format!("Alloy refuses the sample: {}", words.trim()),
            )),
        }
    }

    fn send_logs(&mut self, entries: &[(&Sent, &Item)], is_last: bool) -> Result<Recording> {
        if !entries.is_empty() {
            let request = wire::loki_push(entries, self.labelling, self.mode.separate_cases);
            self.push("/loki/api/v1/push", "application/x-protobuf", &request)?;
        }
        self.drain(is_last)
    }

    fn send_samples(&mut self, samples: &[(&Sent, &Item)], is_last: bool) -> Result<Recording> {
        // `prometheus.echo` prints one sample of each series in a request.
        let (mut request, mut series) = (Vec::new(), HashSet::new());
        for (_, sample) in samples {
            if !series.insert((&sample.name, &sample.labels)) {
                self.write(&std::mem::take(&mut request))?;
                series = HashSet::from([(&sample.name, &sample.labels)]);
            }
            request.push(*sample);
        }
        self.write(&request)?;
        let mut recording = self.drain(is_last)?;
        if !self.plan().carries_numbers() {
            return Ok(recording);
        }
        // If a rule made several series equal, only one was printed. The others are sent again, one by
        // one.
        self.read_times(&mut recording);
        let all = samples.iter().filter_map(|(_, sample)| sample.input).collect();
        let hidden = self.tracer.hidden_samples(all, &recording);
        let is_hidden = |item: &Item| item.input.is_some_and(|number| hidden.contains(&number));
        if !hidden.is_empty() {
            for (_, sample) in samples.iter().filter(|(_, sample)| is_hidden(sample)) {
                self.write(&[sample])?;
            }
            recording.items.values_mut().for_each(|items| items.retain(|item| !is_hidden(item)));
            for (tap, items) in self.drain(is_last)?.items {
                recording.items.entry(tap).or_default().extend(items);
            }
        }
        Ok(recording)
    }

    fn write(&self, samples: &[&Item]) -> Result<()> {
        match samples {
            [] => Ok(()),
            _ => self.push(
                "/api/v1/metrics/write",
                "application/x-protobuf",
                &wire::remote_write(samples),
            ),
        }
    }

    fn send_otlp(&mut self, is_last: bool) -> Result<Recording> {
        let mut complaints = Vec::new();
        for (line, signal, body) in std::mem::take(&mut self.requests) {
            let (path, before) = (
                format!("/v1/{}", signal.as_str()),
                self.alloy.recorder.count(Tap { node: 0, step: None }),
            );
            let (status, words) = self.alloy.feed(&path, "application/json", body.as_bytes())?;
            let answer: serde_json::Value = serde_json::from_str(&words).unwrap_or_default();
            let words = answer["message"].as_str().unwrap_or(&words).to_owned();
            if self.alloy.recorder.count(Tap { node: 0, step: None }) == before {
                let message =
                    format!("Alloy reads no OTLP data in the request at line {line}: {words}");
                return Err(Diagnostic::error(code::BAD_SAMPLE, message)
                    .help("ids are in hex, and times in nanoseconds"));
            }
            if status != 200 {
                let fields =
                    [("level", "error"), ("msg", "the sender is refused"), ("err", &words)];
                complaints.push(Complaint {
                    node: 0,
                    fields: fields.map(|(key, text)| (key.into(), text.into())).into(),
                });
            }
        }
        let mut recording = self.drain(is_last)?;
        recording.complaints.extend(complaints);
        Ok(recording)
    }

    fn send_targets(&mut self, targets: &[(&Sent, &Item)]) -> Result<Recording> {
        self.targets = targets.iter().map(|(_, target)| target.labels.clone()).collect();
        self.load()?;
        let mut items = BTreeMap::new();
        for tap in self.layout().taps() {
            let targets = self.alloy.targets(&tap.label())?.into_iter();
            items.insert(
                tap,
                targets
                    .map(|labels| Item { signal: ItemKind::Targets, labels, ..Item::default() })
                    .collect(),
            );
        }
        Ok(Recording { items, complaints: Vec::new() })
    }

    /// Waits until Alloy has processed the data. After the last part, it makes each node flush what it
    /// holds.
    fn drain(&mut self, is_last: bool) -> Result<Recording> {
        self.alloy.settle()?;
        if !is_last {
            return Ok(self.alloy.recorder.take());
        }
        for index in 0..self.restarts.len() {
            let node = &self.plan().nodes[index];
            if node.holds_data() {
                self.restarts[index] += 1;
                self.load()?;
            } else if matches!(node.timing(), Timing::Periodic(_)) {
                // A counter's first export is zero, and one tick may have begun too early.
                for _ in 0..3 {
                    std::thread::sleep(Duration::from_millis(render::TIMER_MILLISECONDS));
                    self.alloy.settle()?;
                }
            }
        }
        Ok(self.alloy.recorder.take())
    }

    fn read_times(&self, recording: &mut Recording) {
        let run = self.this_run();
        let is_numbered = self.plan().family() == Family::Prometheus;
        for item in recording.items.values_mut().flatten() {
            let Some(time) = item.timestamp else { continue };
            item.has_arrival_time = item.signal == ItemKind::Metrics || run.contains(&time);
            if is_numbered {
                let number = usize::try_from(time.as_millisecond() - self.first_millisecond()).ok();
                item.input = number.filter(|number| (1..=self.inputs).contains(number));
            }
        }
    }
}

/// Turns Alloy's error about the generated config into one about the user's component.
pub fn explain(failure: Failure, config: &str, plan: &Plan) -> Diagnostic {
    let words = match failure {
        Failure::Refused(words) => words,
        Failure::Other(diagnostic) => return diagnostic,
    };
    let located = words.split_once(".alloy:").and_then(|(_, rest)| {
        let mut parts = rest.splitn(3, ':');
        Some((parts.next()?.parse::<usize>().ok()?, parts.nth(1)?))
    });
    let (line, cause) = located.unwrap_or((0, &words));
    let cause = cause.split(" (and ").next().unwrap_or(cause).trim();
    let labels =
        config.lines().take(line).filter_map(|line| line.strip_suffix("\" {")?.split_once(" \""));
    let owners = labels.filter_map(|(_, label)| {
        let mut parts = label.split('_');
        let kind = parts
            .next()
            .filter(|kind| ["node", "copy", "tap", "question", "read", "feeder"].contains(kind))?;
        let is_of_a_node = matches!(kind, "node" | "copy" | "tap");
        Some(if is_of_a_node { parts.next().and_then(|number| number.parse().ok()) } else { None })
    });
    let owner = owners.last().flatten().and_then(|index: usize| plan.nodes.get(index));
    let place = &owner.unwrap_or(&plan.nodes[0]).place;
    let subject = owner.map_or("what the pipeline needs", |_| &place.component);
    let error =
        Diagnostic::error(code::NOT_LOADED, format!("Alloy does not load {subject}: {cause}"));
    place.mark(
        error.help(
            "`alloy-host lint` may say more; if the config is right, this Alloy may be too old",
        ),
    )
}
