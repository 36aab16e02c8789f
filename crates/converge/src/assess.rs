//! The part that every command shares: observe, plan, and run the gates.

use super::change::{Change, State, Step, Thing};
use super::desired::Desired;
use super::failure::unreadable;
use super::observe::{Facts, Observed};
use super::receipt::{self, Loaded, Receipt};
use super::running::Running;
use super::secrets::Pulled;
use super::{gates, node, plan};
use crate::diagnostic::Diagnostic;
use crate::host::machine::Machine;
use crate::host::{files, systemd};
use crate::lint::driver::mask::masked;
use crate::render::{self, CONFIG_MARKER, UNIT_MARKER};
use crate::report::ChangeLine;
use crate::spec::Checked;
use crate::{code, text};

pub struct Assessment {
    pub checked: Checked,
    pub receipt: Receipt,
    pub facts: Facts,
    pub desired: Desired,
    pub observed: Observed,
    pub steps: Vec<Step>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Assessment {
    /// Without the gates, which `status` has no use for.
    pub fn new(
        checked: Checked,
        loaded: Loaded,
        pulled: Option<&Pulled>,
    ) -> Result<Self, Diagnostic> {
        let (receipt, trouble) = match loaded {
            Loaded::Receipt(receipt) => (*receipt, None),
            other => (Receipt::default(), Some(other)),
        };
        let spec = &checked.spec;
        let (facts, desired, observed) = std::thread::scope(|scope| {
            let running = systemd::is_running()
                .then(|| Running::ask(scope))
                .transpose()
                .map_err(unreadable)?;
            let mut facts = Facts::observe(&checked, Machine::observe(), &receipt, pulled)
                .map_err(unreadable)?;
            let desired = Desired::new(spec, &facts)?;
            let observed = Observed::observe(spec, &mut facts, &desired, &receipt, running)
                .map_err(unreadable)?;
            Ok::<_, Diagnostic>((facts, desired, observed))
        })?;
        let mut diagnostics = checked.diagnostics.clone();
        diagnostics.extend(trouble.and_then(|loaded| receipt_remark(&loaded, &facts)));
        let taken_over = gates::taken_over(&facts, &receipt).filter(|_| !spec.enabled);
        let steps = if taken_over.is_some() {
            Vec::new()
        } else {
            plan::plan(spec, &facts, &desired, &observed, &receipt)
        };
        diagnostics.extend(taken_over);
        Ok(Self { checked, receipt, facts, desired, observed, steps, diagnostics })
    }

    pub fn run_gates(&mut self) -> Result<(), Diagnostic> {
        self.diagnostics.extend(gates::all(self));
        let spec = &self.checked.spec;
        if spec.enabled && self.checked.is_valid() {
            // A key that our own pipelines lack has its own gate.
            let file = self.facts.secrets.environment.as_ref().filter(|_| !self.is_refused());
            let keys =
                file.map(|file| file.entries.iter().map(|entry| entry.key.clone()).collect());
            self.diagnostics.extend(render::findings(spec, &self.desired.pipelines, keys));
        }
        Ok(())
    }

    pub fn is_refused(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    pub fn changes_host(&self) -> bool {
        self.steps.iter().any(|step| step.line().is_some())
    }

    /// Must be called before the steps are made, as it reads the files that they replace.
    pub fn change_lines(&self) -> Vec<ChangeLine> {
        let line = |step: &Step| match step {
            Step::Change(change) => Some(ChangeLine { diff: self.diff(change), ..step.line()? }),
            _ => step.line(),
        };
        self.steps.iter().filter_map(line).collect()
    }

    fn diff(&self, Change { thing, from, to }: &Change) -> Option<String> {
        let path = thing.path()?;
        if let Thing::NodeEndpoint(_) = thing {
            let side = |state: &State| {
                if *state == State::Present { node::line() + "\n" } else { String::new() }
            };
            return Some(text::diff(path, Some(&side(from)), Some(&side(to))));
        }
        let mut diff = match (from.access(), to.access()) {
            (Some(old), Some(new)) if old != new => format!("-{old}\n+{new}\n"),
            _ => String::new(),
        };
        if matches!(thing, Thing::File(_)) && from.kept() != to.kept() {
            diff += &self.text_diff(path, from, to).unwrap_or_default();
        }
        Some(diff).filter(|diff| !diff.is_empty())
    }

    /// A file that is not ours may hold secrets of any shape, so its lines are never shown.
    fn text_diff(&self, path: &str, from: &State, to: &State) -> Option<String> {
        let new = match to.kept() {
            Some(sha256) => Some(self.desired.texts.get(sha256)?.as_str()),
            None => None,
        };
        let is_marked = |text: &String| {
            [CONFIG_MARKER, UNIT_MARKER].iter().any(|marker| text.starts_with(marker))
        };
        let old = from.kept().map(|_| files::text(path).filter(is_marked));
        if new.is_none() && !matches!(old, Some(Some(_))) {
            return None;
        }
        let old = old.map(|text| text.unwrap_or_else(|| "(not ours, so not shown)\n".into()));
        let redact = |line: &str| match line.strip_prefix('-').filter(|_| !line.starts_with("--- "))
        {
            Some(removed) => format!("-{}\n", self.facts.secrets.redact(removed)),
            None => format!("{line}\n"),
        };
        let (old, new) = (old.as_deref().map(masked), new.map(masked));
        Some(text::diff(path, old.as_deref(), new.as_deref()).lines().map(redact).collect())
    }
}

fn receipt_remark(loaded: &Loaded, facts: &Facts) -> Option<Diagnostic> {
    let cause = match loaded {
        Loaded::Denied => {
            let message = "only root can read the receipt, so what is ours is judged by markers";
            return Some(Diagnostic::note(code::NOT_CHECKED, message).file(receipt::PATH));
        }
        Loaded::Damaged(cause) => format!("damaged ({cause})"),
        _ if facts.unit.is_marked() && !facts.unit.is_old_roles() => "lost".into(),
        _ => return None,
    };
    let message = format!("the receipt is {cause}, so only what bears our marker counts as ours");
    let help = "teardown will leave the package; remove it with `dpkg --purge alloy`";
    Some(Diagnostic::warning(code::RECEIPT_DAMAGED, message).file(receipt::PATH).help(help))
}
