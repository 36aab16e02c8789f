//! The series on Alloy's own `/metrics`, by component.

use std::collections::BTreeMap;

use alloy_host_model::exposition::{Labels, Sample, sample};
use alloy_host_model::{AlloyVersion, catalogue};

/// They are keyed by the component's full id, and by the metric's name without `_total`, which
/// versions differ in.
#[derive(Clone, Debug, Default)]
pub struct Counters(BTreeMap<(String, String), Vec<Series>>);

#[derive(Clone, Debug)]
pub(crate) struct Series {
    labels: Labels,
    pub value: f64,
}

impl Series {
    /// It is empty if the series lacks it.
    pub fn label(&self, name: &str) -> &str {
        self.labels.get(name).map_or("", String::as_str)
    }
}

impl Counters {
    pub fn parse(text: &str) -> Self {
        let mut counters = Self::default();
        // A histogram's buckets are most of the text, and nothing reads them.
        let is_bucket =
            |line: &&str| line.split('{').next().is_some_and(|it| it.ends_with("_bucket"));
        for Sample { name, labels, value, .. } in
            text.lines().filter(|it| !is_bucket(it)).filter_map(sample)
        {
            let series = Series { labels, value };
            let id = [series.label("component_path"), series.label("component_id")].join("/");
            let key = (id.trim_start_matches('/').into(), name.trim_end_matches("_total").into());
            counters.0.entry(key).or_default().push(series);
        }
        counters
    }

    pub(crate) fn series(&self, id: &str, name: &str) -> &[Series] {
        self.0.get(&(id.to_owned(), name.to_owned())).map_or(&[], Vec::as_slice)
    }

    /// The running release. An Alloy that does not tell is taken to be the catalogue's.
    pub fn version(&self) -> AlloyVersion {
        let (major, minor) = catalogue::VERSION;
        let told = self.info("alloy_build_info", "version").and_then(|text| text.parse().ok());
        told.unwrap_or(AlloyVersion { major, minor, patch: None })
    }

    /// When the config was last loaded, in seconds since 1970.
    pub fn loaded_at(&self) -> u64 {
        self.sum("", "alloy_config_last_load_success_timestamp_seconds")
    }

    /// The first component that has such a series.
    pub fn owner(&self, name: &str) -> Option<&str> {
        self.0.keys().find(|(_, found)| found == name).map(|(id, _)| id.as_str())
    }

    /// An absent series is 0. Alloy's own series have the id `""`.
    pub fn sum(&self, id: &str, name: &str) -> u64 {
        self.series(id, name).iter().map(|series| series.value).sum::<f64>() as u64
    }

    /// One label of each series.
    pub fn labels(&self, id: &str, name: &str, key: &str) -> impl Iterator<Item = &str> {
        self.series(id, name).iter().map(move |series| series.label(key))
    }

    /// A label of the first of Alloy's own series with this name.
    pub fn info(&self, name: &str, key: &str) -> Option<&str> {
        self.series("", name).first().map(|series| series.label(key))
    }
}

pub fn count_series(text: &str) -> u64 {
    text.lines().filter_map(sample).count() as u64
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
