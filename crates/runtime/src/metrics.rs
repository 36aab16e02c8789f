//! Prometheus's text format, as far as it takes to sum Alloy's counters and to count series.

use std::collections::BTreeMap;

type Labels = Vec<(String, String)>;

/// By the component's full id, and by the metric's name less `_total`, which versions differ in.
#[derive(Clone, Debug, Default)]
pub struct Counters(BTreeMap<(String, String), Vec<(Labels, f64)>>);

impl Counters {
    pub fn parse(text: &str) -> Self {
        let mut counters = Self::default();
        for (name, labels, value) in text.lines().filter_map(sample) {
            let id = [label(&labels, "component_path"), label(&labels, "component_id")].join("/");
            let key = (id.trim_start_matches('/').into(), name.trim_end_matches("_total").into());
            counters.0.entry(key).or_default().push((labels, value));
        }
        counters
    }

    fn series(&self, id: &str, name: &str) -> &[(Labels, f64)] {
        self.0.get(&(id.to_owned(), name.to_owned())).map_or(&[], Vec::as_slice)
    }

    pub fn has(&self, id: &str, name: &str) -> bool {
        !self.series(id, name).is_empty()
    }

    /// The first component that has such a series.
    pub fn owner(&self, name: &str) -> Option<&str> {
        self.0.keys().find(|(_, found)| found == name).map(|(id, _)| id.as_str())
    }

    /// An absent series is 0. Alloy's own series have the id `""`.
    pub fn sum(&self, id: &str, name: &str) -> u64 {
        self.sum_where(id, name, "", |_| true)
    }

    pub fn sum_where(&self, id: &str, name: &str, key: &str, wanted: impl Fn(&str) -> bool) -> u64 {
        let series = self.series(id, name).iter().filter(|(labels, _)| wanted(label(labels, key)));
        series.map(|(_, value)| value).sum::<f64>() as u64
    }

    /// One label of each series.
    pub fn labels(&self, id: &str, name: &str, key: &str) -> impl Iterator<Item = &str> {
        self.series(id, name).iter().map(move |(labels, _)| label(labels, key))
    }

    /// A label of the first of Alloy's own series with this name.
    pub fn info(&self, name: &str, key: &str) -> Option<&str> {
        self.series("", name).first().map(|(labels, _)| label(labels, key))
    }
}

pub fn count_series(text: &str) -> u64 {
    text.lines().filter_map(sample).count() as u64
}

fn label<'a>(labels: &'a Labels, key: &str) -> &'a str {
    labels.iter().find(|(name, _)| name == key).map_or("", |(_, value)| value)
}

/// Escapes in a label's value are left as they are.
fn sample(line: &str) -> Option<(&str, Labels, f64)> {
    let line = line.trim_start();
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == ':';
    let (name, mut rest) = line.split_at(line.find(|c| !is_name(c)).filter(|end| *end > 0)?);
    let mut labels = Labels::new();
    if let Some(inside) = rest.strip_prefix('{') {
        rest = inside;
        while !rest.trim_start_matches([',', ' ']).starts_with('}') {
            let (key, quoted) = rest.split_once("=\"")?;
            let mut is_escaped = false;
            let (value, after) = quoted.split_at(quoted.find(|c| {
                let is_end = c == '"' && !is_escaped;
                is_escaped = c == '\\' && !is_escaped;
                is_end
            })?);
            labels.push((key.trim_matches([',', ' ']).to_owned(), value.to_owned()));
            rest = after.strip_prefix('"')?;
        }
        rest = rest.split_once('}')?.1;
    }
    Some((name, labels, rest.split_whitespace().next()?.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn series_are_summed_by_component_whatever_their_labels_hold() {
        let text = "# HELP sent_total 1\n\
            sent_total{component_id=\"a.b\",component_path=\"/\",url=\"x\\\"} 9\"} 1.5e+03 17\n\
            sent{component_id=\"a.b\",component_path=\"/\",} 2\r\n\
            sent_total{component_id=\"a.b\",component_path=\"/m.n\"} 40\n\
            up NaN\n<html> 1\nbroken{a=\"b 1\n";
        let counters = Counters::parse(text);
        assert_eq!((counters.sum("a.b", "sent"), counters.sum("m.n/a.b", "sent")), (1502, 40));
        assert_eq!((counters.sum("", "up"), count_series(text)), (0, 4));
    }
}
