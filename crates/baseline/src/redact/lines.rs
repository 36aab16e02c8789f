//! The stages that redact a log line.
//!
//! Go finds fixed text quickly, and a pattern only if it starts with some. Each stage also costs a
//! line about as much as twenty such searches. So a line goes one of three ways:
//!
//! 1. One with no hint at all is marked as done.
//! 2. One with no rare hint takes the shortcuts. If no hint is left then, it is marked as done.
//! 3. Any other takes each search that it has a hint of.
//!
//! It takes a mark because a selector can only ask for none of several texts, not for one of them.

use std::collections::BTreeSet;

use alloy_host_diagnostic::secret::REDACTED;
use alloy_host_diagnostic::secret::names::CURSOR_KINDS;
use alloy_host_syntax::quote;
use regex_syntax::escape;

use super::pass::{Hint, Pass, Search, hints, least_hints};
use super::{Redaction, named, shaped, without_token_starts};
use crate::block::{Block, raw};

const MARK: &str = "__is_done_with";

/// `start` is the pattern for what stands before the line. `then` are more stages for a line that has changed.
pub fn stages(redaction: &Redaction, start: &str, then: Vec<Block>) -> Vec<Block> {
    let searches = redaction.searches();
    if searches.is_empty() {
        return Vec::new();
    }
    let (key_line, key_pass) = shaped::key_lines(start);
    let no_key_line = format!(" !~ {}", quote(&key_line));
    let no_hint = lacks(&hints(least_hints(&searches), "")) + &no_key_line;
    let (rare, common) = redaction.rare_and_common();
    let no_rare_hint = lacks(rare.iter().flat_map(|search| &search.hints)) + &no_key_line;
    let each = searches.iter().enumerate().flat_map(|(number, it)| search(redaction, it, number));

    let mut stages = vec![
        mark("all", &no_hint),
        unmarked(&["all"], &no_rare_hint).with(shortcuts(redaction, &common)),
        unmarked(&["all", "shortcuts"], "").with(each).with([replace(redaction, &key_pass, true)]),
    ];
    if !then.is_empty() {
        stages.push(unmarked(&["all"], &format!(" |= {}", quote(REDACTED))).with(then));
    }
    stages.push(Block::new("stage.label_drop").set("values", format!("[\"{MARK}\"]")));
    stages
}

/// The commonest spellings, each by a pattern that starts with fixed text.
fn shortcuts(redaction: &Redaction, common: &[Search]) -> Vec<Block> {
    let (quick, slow): (Vec<_>, Vec<_>) = common.iter().partition(|search| search.is_quick);
    let passes = quick.into_iter().flat_map(|search| search.passes.clone());
    let passes = passes.chain(named::shortcuts()).chain(shaped::shortcuts());
    let mut stages = Vec::from_iter(passes.map(|pass| replace(redaction, &pass, true)));

    // Such a pattern can't see what stands before `token`.
    let no_cursor = lacks(&hints(CURSOR_KINDS.iter().filter_map(|kind| kind.get(1..)), ""));
    let token = replace(redaction, &named::token_shortcut(), true);
    stages.push(unmarked(&["all"], &format!(r#" |= "token"{no_cursor}"#)).with([token]));

    let left = slow.into_iter().flat_map(|search| &search.hints);
    let left = left.filter(|hint| !named::WHOLE_SHORTCUTS.contains(&&*hint.text));
    stages.push(mark("shortcuts", &lacks(left)));
    stages
}

fn search(redaction: &Redaction, search: &Search, number: usize) -> Vec<Block> {
    let stages = search.passes.iter().map(|pass| replace(redaction, pass, search.is_quick));
    if search.is_quick {
        return stages.collect();
    }
    let name = format!("search_{number}");
    vec![mark(&name, &lacks(&search.hints)), unmarked(&[&name], "").with(stages)]
}

/// Marks each line that passes the filters.
fn mark(name: &str, filters: &str) -> Block {
    let mark = Block::new("stage.static_labels").set("values", format!("{{{MARK} = \"{name}\"}}"));
    unmarked(&[name], filters).with([mark])
}

/// Takes each line that has none of these marks, and passes the filters.
fn unmarked(names: &[&str], filters: &str) -> Block {
    let matchers = Vec::from_iter(names.iter().map(|name| format!("{MARK}!=\"{name}\"")));
    let selector = format!("{{{}}}{filters}", matchers.join(", "));
    Block::new("stage.match").set("selector", raw(&without_token_starts(&selector)))
}

/// The filters that a line with none of the hints passes.
fn lacks<'a>(hints: impl IntoIterator<Item = &'a Hint>) -> String {
    let filter = |Hint { text, then }: &Hint| match *then {
        "" => format!(" != {}", quote(text)),
        then => format!(" !~ {}", quote(&(escape(text) + then))),
    };
    String::from_iter(BTreeSet::from_iter(hints.into_iter().map(filter)))
}

fn replace(redaction: &Redaction, pass: &Pass, is_quick: bool) -> Block {
    // The stage searches twice, first for one match only. An empty one at the start ends that search.
    let pattern = pass.with_secrets_in_groups() + if is_quick { "" } else { "|^" };
    let stage = Block::new("stage.replace").set("expression", redaction.expression(&pattern));
    stage.text("replace", pass.replacement)
}
