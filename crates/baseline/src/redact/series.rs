//! Redacts the labels of Prometheus' series, and keeps apart the series that differed only in them.
//!
//! A rule changes only a label that it can name. A label with a known name is cut where its secret
//! starts. One with any other name can be read but not changed, so a series with a secret there
//! goes another way, on which all labels of unknown names are dropped.
//!
//! The rules run once for a series, as Alloy keeps their result.

use std::collections::BTreeSet;

use alloy_host_diagnostic::secret::REDACTED;
use alloy_host_diagnostic::secret::names::names_secret;
use alloy_host_syntax::quote;

use super::pass::{Groups, any, any_text, hint_pattern};
use super::{
    ID_LABEL, IF_SECRETS, Redaction, common_outside_urls, holders, named, rare_outside_urls, salt,
    shaped, urls,
};
use crate::block::{Block, raw};
use crate::section::Section;
use crate::{HOST_LABELS, MANDATORY_LABELS};

const COMPONENT: &str = "prometheus.relabel";
/// Labels that say what a series is, and hold no free text. They always stay.
const PLAIN: &str = "__name__ job le quantile service_name service_instance_id code method status \
    status_code result state type device cpu mode";
/// So many labels of one series are cut. With more, the series is dropped.
const CUTS: usize = 4;
/// Places in a name. `labelmap` copies each label to a slot for its letter there, and the last copy
/// stays. So a label is read unless, at every one of these, a later name has the same letter.
const PLACES: [&str; 8] = ["", ".", "..", "...", ".{5}", ".*", ".*?_", ".*_"];
const LETTERS: &str = "abcdefghijklmnopqrstuvwxyz0123456789";

/// In the text of all labels, these start one that is whole, one that is cut, and a value.
const WHOLE: &str = r"\x1f";
const CUT: &str = r"\x1d";
const VALUE: &str = r"\x1e";
const IN_LABEL: &str = r"[^\x1f\x1d]";
/// Ends a label, and so any secret in it, even one that ends in a backslash.
const END: &str = r"\n\n";

const TEXT: &str = "__r_text";
const OTHERS: &str = "__r_others";
const HAS_SECRET: &str = "__has_secret";
/// A value that is too short for a secret, or is a contract's address, names a coin.
const NO_COIN: &str = r"(?:[^0\n]|0[^x\n])[^\n]{5}";

pub fn before(redaction: &Redaction, next: Section, label: &str, last: Vec<Block>) -> Section {
    let plain = BTreeSet::from_iter(PLAIN.split(' ').chain(MANDATORY_LABELS).chain([ID_LABEL]));
    let mut known = holders::with_common(&redaction.names);
    known.extend(HOST_LABELS.iter().map(|host| host.name));
    known.retain(|name| !name.contains(['.', '-']) && !plain.contains(name));
    let kept = any_text(plain.union(&known).copied());
    let known = Vec::from_iter(known);

    let marked = |action| matching(&[HAS_SECRET], raw(".+")).text("action", action);
    let last = [marked("drop")].into_iter().chain(last).collect();
    let clean = next.through(COMPONENT, &format!("{label}_clean"), last);
    let clean_input = clean.input.clone();
    let strip = vec![marked("keep"), by_name("labelkeep", raw(&kept))];
    let stripped = clean.through(COMPONENT, &format!("{label}_stripped"), strip);

    let rules = [
        read_known(redaction, &known),
        read_others(redaction, &kept),
        cut(redaction, &known),
        mark(redaction),
    ];
    let first = Block::new(&format!("{COMPONENT} \"{label}\""))
        .set("forward_to", format!("[{clean_input}, {}]", stripped.input))
        // The rules are dear, so their results are kept for ten times as many series as by default.
        .set("max_cache_size", 1_000_000)
        .with(rules.into_iter().flatten());
    let input = format!("{COMPONENT}.{label}.receiver");
    Section { input, text: format!("{first}\n{}", stripped.text) }
}

/// Leaves each known label with its name in `TEXT`, if one of them may hold a secret.
fn read_known(redaction: &Redaction, known: &[&str]) -> Vec<Block> {
    let (is_hinted, secret_names) = ("__r_hinted", secret_names(known));
    let values = vec![format!("([^{WHOLE}]*)"); known.len()].join(WHOLE);
    let entry = |(at, name)| format!("{WHOLE}{name}{VALUE}${{{}}}{END}", at + 1);
    vec![
        matching(known, hinted(redaction)).text("target_label", is_hinted),
        matching(&secret_names, redaction.expression(&format!("{IF_SECRETS}(.+)")))
            .text("separator", "")
            .text("target_label", is_hinted),
        matching(&[is_hinted], raw(".+")).text("target_label", is_hinted).text("replacement", "y"),
        matching(&[&[is_hinted], known].concat(), raw(&format!("y{WHOLE}{values}")))
            .set("separator", escaped(WHOLE))
            .text("target_label", TEXT)
            .set("replacement", escaped(&String::from_iter(known.iter().enumerate().map(entry)))),
        hash(&[&[ID_LABEL], known].concat(), "__r_id"),
    ]
}

/// Leaves the values of all other labels in `OTHERS`, if one of them may hold a secret.
fn read_others(redaction: &Redaction, kept: &str) -> Vec<Block> {
    let map = |regex: &str, name: &str| {
        by_name("labelmap", redaction.expression(regex)).text("replacement", name)
    };
    let mut rules = vec![
        map("([^_].*|_[^_].*)", "__r_other_$1"),
        by_name("labeldrop", raw(&format!("__r_other_{kept}"))),
        map(&format!("{IF_SECRETS}__r_other_.*{}", named::name()), "__r_named"),
    ];
    let mut slots = Vec::new();
    for (number, place) in PLACES.iter().enumerate() {
        let slot = format!("__r{number}");
        rules.push(map(&format!("__r_other_(?:{place}([a-z0-9]).*|.*)"), &format!("{slot}$1")));
        slots.extend(LETTERS.chars().map(|letter| format!("{slot}{letter}")).chain([slot.clone()]));
    }
    let slots = Vec::from_iter(slots.iter().map(String::as_str));
    rules.extend([
        Block::new("rule")
            .set("source_labels", list(&slots))
            .set("separator", escaped(&format!("{END}{WHOLE}")))
            .text("target_label", OTHERS),
        hash(&["__r_id", "__r_named", OTHERS], "__r_id_of_all"),
        matching(&[OTHERS], hinted(redaction) + " + `|.*`").text("target_label", OTHERS),
    ]);
    rules
}

/// Cuts the first labels that have a secret, and gives them back.
fn cut(redaction: &Redaction, known: &[&str]) -> Vec<Block> {
    let not_token = secret_names(known).into_iter().filter(|name| *name != "token");
    let by_its_name =
        format!(r"{IF_SECRETS}(?:({}{VALUE})[^\n]|(token{VALUE}){NO_COIN})", any_text(not_token));
    let mut groups = Groups { count: 4, ..Groups::default() };
    let by_its_value = format!(r"(\w+{VALUE}{IN_LABEL}*?){}", secret(redaction, &mut groups));
    let pattern = format!("(.*?){WHOLE}(?:{by_its_name}|{by_its_value}){IN_LABEL}*(.*)");
    let Groups { before, after, count, .. } = groups;
    let rest = count + 1;
    let replacement = format!("${{1}}{CUT}$2$3$4{before}{REDACTED}{after}{END}${{{rest}}}");
    let cut_one = |_| {
        matching(&[TEXT], redaction.expression(&pattern))
            .text("target_label", TEXT)
            .set("replacement", escaped(&replacement))
    };
    let give_back = |number| {
        let entry = format!(r"(\w+){VALUE}({IN_LABEL}*?)\s*(?:[{WHOLE}{CUT}].*)?");
        matching(&[TEXT], raw(&format!("(?:[^{CUT}]*{CUT}){{{number}}}{entry}")))
            .text("target_label", "$1")
            .text("replacement", "$2")
    };
    let identify = matching(&["__r_id", TEXT], raw(&format!(r"(\d+);.*{CUT}.*")));
    let identify = identify.text("target_label", ID_LABEL);
    (0..CUTS).map(cut_one).chain((1..=CUTS).map(give_back)).chain([identify]).collect()
}

/// Marks a series that still has a secret, and removes the labels that the rules worked in.
fn mark(redaction: &Redaction) -> Vec<Block> {
    let secret = secret(redaction, &mut Groups::default());
    let remains = format!(r".*?{WHOLE}(\w+{VALUE})?{IN_LABEL}*?{secret}.*");
    vec![
        matching(&["__r_named"], raw(&format!("{NO_COIN}.*")))
            .text("target_label", HAS_SECRET)
            .text("replacement", "in "),
        matching(&[TEXT, OTHERS], redaction.expression(&remains))
            .set("separator", escaped(WHOLE))
            .text("target_label", HAS_SECRET)
            .text("replacement", "in $1"),
        // A known label stays on the other way too.
        matching(&[HAS_SECRET], raw("in .+")).text("action", "drop"),
        matching(&["__r_id_of_all", HAS_SECRET], raw(r"(\d+);.+")).text("target_label", ID_LABEL),
        by_name("labeldrop", raw(r"__r(?:_.+|\d.?)")),
    ]
}

/// Any secret. No exception can be made, as a rule's pattern may start anywhere.
fn secret(redaction: &Redaction, groups: &mut Groups) -> String {
    let [any_spelling, _] = shaped::in_urls();
    let searches =
        [any_spelling].into_iter().chain(rare_outside_urls()).chain(common_outside_urls());
    let passes = searches.flat_map(|search| search.passes);
    let passes = redaction.hides_urls().then(urls::in_label).into_iter().chain(passes);
    any(passes.map(|pass| pass.without_exceptions().with_the_rest_in_groups(groups)))
}

fn secret_names<'a>(known: &[&'a str]) -> Vec<&'a str> {
    known.iter().copied().filter(|name| names_secret(name)).collect()
}

fn hinted(redaction: &Redaction) -> String {
    redaction.expression(&format!("{IF_SECRETS}(.*?{}.*)", hint_pattern(&redaction.searches())))
}

fn hash(labels: &[&str], target: &str) -> Block {
    Block::new("rule")
        .text("action", "hashmod")
        .set("source_labels", list(labels))
        .set("separator", format!("{} + {}", escaped(WHOLE), salt()))
        .set("modulus", 10_u64.pow(15))
        .text("target_label", target)
}

fn matching(labels: &[&str], regex: String) -> Block {
    Block::new("rule").set("source_labels", list(labels)).set("regex", regex)
}

fn by_name(action: &str, regex: String) -> Block {
    Block::new("rule").text("action", action).set("regex", regex)
}

fn list(labels: &[&str]) -> String {
    format!("[{}]", Vec::from_iter(labels.iter().map(|label| quote(label))).join(", "))
}

/// A string literal for a text whose escapes Alloy is to read, as a pattern's are.
fn escaped(text: &str) -> String {
    format!("\"{text}\"")
}
