//! What a relabel rule does.

use std::borrow::Cow;

use super::Effect;
use crate::flow::{Node, UNKNOWN, pattern};
use crate::{Block, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Replace,
    Keep,
    Drop,
    /// `keepequal` or `dropequal`.
    Compare,
    /// `hashmod`, `lowercase` or `uppercase`.
    Compute,
    LabelMap,
    LabelDrop,
    LabelKeep,
}

/// A `rule` block, with its defaults. `None` is known only at run time.
#[derive(Clone, Copy)]
pub struct Relabel<'a> {
    pub block: Block<'a>,
    pub action: Option<Action>,
    pub sources: Option<&'a [Value<'a>]>,
    pub separator: Option<&'a str>,
    pub regex: Option<&'a str>,
    pub target: Option<&'a str>,
    pub replacement: Option<&'a Value<'a>>,
}

impl<'a> Relabel<'a> {
    pub fn of(block: Block<'a>) -> Self {
        let mut rule = Self {
            block,
            action: Some(Action::Replace),
            sources: Some(&[]),
            separator: Some(";"),
            regex: Some("(.*)"),
            target: Some(""),
            replacement: None,
        };
        for attribute in block.attributes() {
            let value = attribute.value();
            match attribute.name() {
                "action" => rule.action = value.text().and_then(action),
                "source_labels" => rule.sources = value.list(),
                "separator" => rule.separator = value.text(),
                "regex" => rule.regex = value.text(),
                "target_label" => rule.target = value.text(),
                "replacement" => rule.replacement = Some(value),
                _ => {}
            }
        }
        rule
    }

    /// The rules of a relabel component, or those of the endpoints of a remote write.
    #[inline]
    pub fn all(node: Node<'a>) -> impl Iterator<Item = Self> {
        let has_rules =
            node.builtin().ends_with(".relabel") || node.builtin() == "prometheus.remote_write";
        let blocks = node.descendants().take(if has_rules { usize::MAX } else { 0 });
        blocks.filter(|block| is_rule(*block)).map(Self::of)
    }

    /// Whether it runs on the same data as another.
    pub fn is_beside(self, other: Self) -> bool {
        self.block.parent().map(Block::span) == other.block.parent().map(Block::span)
    }

    pub fn replacement(self, node: Node<'a>) -> Cow<'a, str> {
        self.replacement.map_or(Cow::Borrowed("$1"), |value| node.sketch(value))
    }

    /// Whether the replacement takes anything from the source labels.
    pub fn uses_groups(self, node: Node<'a>) -> bool {
        let text = self.replacement(node);
        text.contains('$') && text.replace("$$", "").contains('$')
    }

    pub fn matches(self, node: Node, text: &str) -> Option<bool> {
        pattern::matches(node.graph, self.regex?, text)
    }

    pub fn always_matches(self, node: Node) -> bool {
        self.regex.is_some_and(pattern::matches_everything)
            || self.sources.is_some_and(<[_]>::is_empty) && self.matches(node, "") == Some(true)
    }
}

pub(super) fn is_rule(block: Block) -> bool {
    matches!(block.name(), "rule" | "write_relabel_config")
}

fn action(name: &str) -> Option<Action> {
    const NAMES: [(&str, Action); 11] = [
        ("replace", Action::Replace),
        ("keep", Action::Keep),
        ("drop", Action::Drop),
        ("labelmap", Action::LabelMap),
        ("labeldrop", Action::LabelDrop),
        ("labelkeep", Action::LabelKeep),
        ("hashmod", Action::Compute),
        ("lowercase", Action::Compute),
        ("uppercase", Action::Compute),
        ("keepequal", Action::Compare),
        ("dropequal", Action::Compare),
    ];
    NAMES.iter().find(|(known, _)| name.eq_ignore_ascii_case(known)).map(|(_, action)| *action)
}

pub(super) fn apply<'a>(node: Node<'a>, block: Block<'a>, name: &str, effect: &mut Effect<'a>) {
    let rule = Relabel::of(block);
    let at = rule.replacement.map_or(block.span(), |value| value.at);
    match rule.action {
        Some(Action::Keep | Action::Drop | Action::Compare) => {}
        Some(Action::Compute) if rule.target == Some(name) => effect.set_from_data(at),
        Some(Action::Replace) if rule.target == Some(name) => {
            let (text, always) = (rule.replacement(node), rule.always_matches(node));
            if text.is_empty() {
                effect.remove(block.span(), always);
            } else if rule.uses_groups(node) {
                let text = without_groups(&text);
                // An empty result removes the label, so the old value goes either way.
                effect.set(text, at, true, always);
            } else {
                let text = if text.contains('$') { text.replace("$$", "$").into() } else { text };
                effect.set(text, at, false, always);
            }
        }
        Some(Action::Replace | Action::Compute) => {
            effect.unseen |=
                rule.target.is_none_or(|target| target.contains('$') && may_make(target, name));
        }
        Some(Action::LabelMap) => effect.unseen |= may_make(&rule.replacement(node), name),
        Some(action @ (Action::LabelDrop | Action::LabelKeep)) => match rule.matches(node, name) {
            Some(matches) if matches == (action == Action::LabelKeep) => {}
            known => effect.remove(block.span(), known.is_some()),
        },
        None => effect.unseen = true,
    }
}

/// Whether a name that is filled in from groups can come to `name`.
fn may_make(template: &str, name: &str) -> bool {
    match template.find(['$', UNKNOWN]) {
        // A rule that makes a name with `__` has that start in its replacement.
        Some(0) => !name.starts_with("__") || template.starts_with(UNKNOWN),
        Some(end) => name.starts_with(&template[..end]),
        None => template == name,
    }
}

fn without_groups(replacement: &str) -> Cow<'static, str> {
    if replacement == "$1" {
        return Cow::Borrowed("\0");
    }
    let mut pieces = replacement.split('$');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        text.push(UNKNOWN);
        text += match piece.strip_prefix('{').and_then(|braced| braced.split_once('}')) {
            Some((_, rest)) => rest,
            None => piece.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_'),
        };
    }
    text.into()
}
