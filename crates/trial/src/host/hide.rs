//! Keeps the host's secrets out of what `plan --data` shows, which often ends up in a CI log.
//!
//! It shows no line as it was read, only as a config would deliver it, which is after its redaction.

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::secret::names::names_secret;
use alloy_host_diagnostic::secret::{REDACTED, is_secret, mask};

use crate::item::{Change, Item};
use crate::review::{Cost, Difference};
use crate::secrets::Secrets;
use crate::trace::{Event, Output};

fn text(text: &str, secrets: &Secrets) -> String {
    mask(&secrets.mask(text))
}

fn value(name: &str, value: &str, secrets: &Secrets) -> String {
    if names_secret(name) && is_secret(name, value) {
        REDACTED.to_owned()
    } else {
        text(value, secrets)
    }
}

pub fn diagnostic(found: Diagnostic, secrets: &Secrets) -> Diagnostic {
    let help = found.help.as_deref().map(|help| secrets.mask(help));
    Diagnostic { message: text(&found.message, secrets), help, ..found }
}

pub fn item(mut item: Item, secrets: &Secrets) -> Item {
    item.line = item.line.map(|line| text(&line, secrets));
    let maps = [&mut item.labels, &mut item.metadata, &mut item.resource, &mut item.details];
    for (name, own) in maps.into_iter().flatten() {
        *own = value(name, own, secrets);
    }
    item
}

pub fn change(change: Change, secrets: &Secrets) -> Change {
    let name = change.field.rsplit('.').next().unwrap_or_default();
    let [from, to] =
        [&change.from, &change.to].map(|it| it.as_ref().map(|it| value(name, it, secrets)));
    Change { from, to, ..change }
}

pub fn cost(mut cost: Cost, secrets: &Secrets) -> Cost {
    cost.streams.iter_mut().for_each(|stream| stream.name = text(&stream.name, secrets));
    cost
}

pub fn difference(mut difference: Difference, secrets: &Secrets) -> Difference {
    let events = difference.before.iter_mut().chain(&mut difference.after);
    let mut outputs: Vec<_> = events
        .filter_map(|event| match event {
            Event::Output(Output { item, .. }) => Some(item),
            _ => None,
        })
        .collect();
    for output in &mut outputs {
        **output = item(std::mem::take(output), secrets);
    }
    let lines: Vec<_> = outputs.iter().filter_map(|output| output.line.clone()).collect();
    for line in outputs.iter_mut().filter_map(|output| output.line.as_mut()) {
        *line = common_part(line, &lines);
    }
    difference.input = outputs.first().map(|first| (**first).clone()).unwrap_or_default();
    difference
}

/// Where two configs deliver different text, one of them may be hiding a secret. So only the words at
/// the start and the end that all the lines share are shown.
fn common_part(line: &str, all: &[String]) -> String {
    if all.iter().all(|other| other == line) {
        return line.to_owned();
    }
    let mut words = line.split_inclusive(' ');
    let (mut start, mut end) = (0, line.len());
    while let Some(word) = words.clone().next()
        && all.iter().all(|other| other.starts_with(&line[..start + word.len()]))
    {
        start += word.len();
        words.next();
    }
    while let Some(word) = words.next_back()
        && all
            .iter()
            .all(|other| other[start..].ends_with(&format!(" {}", &line[end - word.len()..])))
    {
        end -= word.len();
    }
    let gap = if end < line.len() { " " } else { "" };
    format!(
        "{}<{} bytes differ>{gap}{}",
        &line[..start],
        line[start..end].trim_end().len(),
        &line[end..]
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_one_config_hides_is_not_shown_for_the_other() {
        for (one, other, shown) in [
            (
                "paid by 4111-1111 today",
                "paid by 4111-XXXX today",
                "paid by <9 bytes differ> today",
            ),
            ("é 1", "é 1 more", "é 1<0 bytes differ>"),
            ("a", "b", "<1 bytes differ>"),
            ("", "b", "<0 bytes differ>"),
            ("same", "same", "same"),
        ] {
            assert_eq!(common_part(one, &[one.into(), other.into()]), shown);
        }
    }
}
