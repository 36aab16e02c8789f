//! What a relabel rule is tried on, and why it can't match that.

use alloy_host_diagnostic::text::nearest;

use super::{Relabel, Tracer, Values};
use crate::components::{self, LabelPattern};
use crate::flow::{Node, Role};

/// More values than this are not tried one by one.
const MAX_TEXTS: usize = 32;

/// Every text that a rule's regex is tried on.
pub struct Input<'a> {
    pub texts: Vec<String>,
    /// The first source label.
    label: &'a str,
    values: Values<'a>,
    is_missing: bool,
    runner: Node<'a>,
}

impl<'a> Node<'a> {
    /// Where the rules of a relabel component run: in itself if it is given anything, and in each
    /// source that borrows them.
    pub fn runners(self) -> impl Iterator<Item = Self> {
        let is_given = match self.role() {
            Role::Targets => {
                self.targets().is_some_and(|it| it.value().list().is_none_or(|all| !all.is_empty()))
            }
            _ => self.inputs().next().is_some() || self.is_fed_elsewhere(),
        };
        is_given.then_some(self).into_iter().chain(self.borrowers())
    }
}

impl<'a> Relabel<'a> {
    /// `None` unless every text is known. `owner` holds the rule, and `runner` runs it.
    pub fn input(self, owner: Node<'a>, runner: Node<'a>) -> Option<Input<'a>> {
        let mut input: Option<Input> = None;
        for source in self.sources? {
            let label = source.text()?;
            let values = Tracer::for_module_of(label, owner).before(owner, self.block, runner);
            let (all, is_missing) = (values.all()?, values.is_never_set());
            match &mut input {
                None => {
                    let texts = all.into_iter().map(str::to_owned).collect();
                    input = Some(Input { texts, label, values, is_missing, runner });
                }
                Some(input) if input.texts.len() * all.len() <= MAX_TEXTS => {
                    let separator = self.separator?;
                    let joined = |text: &String| {
                        all.iter().map(|next| [text, separator, next].concat()).collect::<Vec<_>>()
                    };
                    input.texts = input.texts.iter().flat_map(joined).collect();
                    input.is_missing &= is_missing;
                }
                Some(_) => return None,
            }
        }
        input.filter(|input| input.texts.len() <= MAX_TEXTS)
    }
}

impl Input<'_> {
    /// None of the source labels is ever there.
    pub fn is_missing(&self) -> bool {
        self.is_missing
    }

    /// The cause and the fix, for a regex that `matches` all the texts, or else none.
    pub fn explain(&self, matches: bool) -> (String, String) {
        if self.is_missing {
            return self.values.explain_absence(self.label, self.runner);
        }
        let (label, example) = (self.label, &self.texts[0]);
        let how_many = if matches { "every" } else { "no" };
        let cause = format!(
            "its regex matches {how_many} value that `{label}` has here, such as {example:?}"
        );
        (cause, "correct the regex, which must match the whole value".to_owned())
    }
}

impl Values<'_> {
    /// Why a label never reaches `reader`, and what to do about it.
    pub fn explain_absence(&self, label: &str, reader: Node) -> (String, String) {
        let from = self.lacking.first().copied().unwrap_or(reader);
        let (name, is_reserved) = (from.full_path(), label.starts_with("__"));
        let is_past_source = from.id != reader.id && matches!(from.role(), Role::Source(_));
        let takes_rules = from.schema().is_some_and(|it| it.field("relabel_rules").is_some());
        let stripped = format!(
            "`{name}` removes `{label}`, like all labels that start with `__`, before it sends"
        );
        let (cause, help) = match label {
            _ if self.removed_at.is_some() => (
                format!("`{label}` is removed before this, in `{name}`"),
                "read it before it is removed",
            ),
            "__path__" if is_past_source => {
                (stripped, "read `filename`, which holds the file's path")
            }
            "__name__" if reader.role() == Role::Targets => (
                "targets have no `__name__`: only scraped samples do".to_owned(),
                "move the rule to a `prometheus.relabel` after the scrape",
            ),
            _ if is_reserved && is_past_source && takes_rules => (
                stripped,
                "read it in rules that the source is given as `relabel_rules`, and send the \
                 logs past those",
            ),
            _ if is_reserved && is_past_source => {
                (stripped, "copy it to an ordinary label in a `discovery.relabel` before that")
            }
            _ if label.starts_with("__journal_") => (
                format!("the journal has no label `{label}`"),
                "write `__journal_` and the field in lower case: `_PID` is `__journal__pid`, and \
                 `PRIORITY` is `__journal_priority`",
            ),
            _ if is_reserved && from.facts().labels().next().is_some() => {
                return explain_unknown_label(label, from);
            }
            _ => (
                format!("nothing before it sets `{label}`"),
                "check the name against the labels that come here",
            ),
        };
        (cause, help.to_owned())
    }
}

/// Why a discovery or a source does not give a reserved label, and what to do about it.
fn explain_unknown_label(label: &str, giver: Node) -> (String, String) {
    let (facts, name) = (giver.facts(), giver.builtin());
    if facts.sets_label(label) {
        let cause = format!("`{}` gives no `{label}`", giver.full_path());
        let help = "read a label of the `role` that it has, with `_` for each `.`, `-` and `/`";
        return (cause, help.to_owned());
    }
    let cause = format!("`{name}` gives no label `{label}`");
    let other = components::all().iter().find(|row| row.sets_label(label));
    let help = match other {
        Some(source) if source.is_source() => format!(
            "only `{}` sets it: give these rules to that source as its `relabel_rules`",
            source.name
        ),
        Some(discovery) => format!("that is a label of `{}`", discovery.name),
        None => match nearest(label, facts.labels().filter_map(LabelPattern::exact)) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("remove this, or read a label that `alloy-host explain {name}` lists"),
        },
    };
    (cause, help)
}
