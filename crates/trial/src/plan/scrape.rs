//! What `prometheus.scrape` makes of a target's series. The real one waits 5 s before its first scrape.

use super::Source;
use crate::item::{Item, Labels};

pub const LIMITS: [&str; 4] =
    ["sample_limit", "label_limit", "label_name_length_limit", "label_value_length_limit"];

impl Source {
    /// A limit of zero is no limit.
    pub fn limit(&self, name: &str) -> Option<usize> {
        self.setting(name).parse().ok().filter(|limit| *limit > 0)
    }

    pub(super) fn add_job_and_instance(&self, target: &mut Labels) {
        let job = match self.setting("job_name") {
            "" => &self.id,
            name => name,
        };
        target.entry("job".to_owned()).or_insert_with(|| job.to_owned());
        if let Some(address) = target.get("__address__").cloned() {
            target.entry("instance".to_owned()).or_insert(address);
        }
    }

    pub(super) fn imitate_scrape(
        &self,
        exposed: &[&Item],
        target: &Labels,
    ) -> Vec<Result<Item, String>> {
        let labelled = |series: &&Item| {
            let mut series = (*series).clone();
            self.add_target_labels(&mut series.labels, target);
            series
        };
        let series: Vec<_> = exposed.iter().map(labelled).collect();
        let failure = self.exceeded_limit(&series);
        let result = |series: Item| match &failure {
            Some(reason) if !series.is_scrape_report => Err(reason.clone()),
            _ => Ok(series),
        };
        series.into_iter().map(result).collect()
    }

    fn add_target_labels(&self, labels: &mut Labels, target: &Labels) {
        let honors_labels = self.setting("honor_labels") == "true";
        let mut displaced = Vec::new();
        for (name, value) in target.clone() {
            if honors_labels {
                labels.entry(name).or_insert(value);
            } else if let Some(exposed) = labels.insert(name.clone(), value) {
                displaced.push((name, exposed));
            }
        }
        displaced.sort_by_key(|(name, _)| name.len());
        for (mut name, value) in displaced {
            while labels.contains_key(&name) {
                name.insert_str(0, "exported_");
            }
            labels.insert(name, value);
        }
    }

    /// Why the scrape fails, if it does. The metric's name counts as the label `__name__`.
    fn exceeded_limit(&self, series: &[Item]) -> Option<String> {
        let exposed = || series.iter().filter(|series| !series.is_scrape_report);
        let labels = || {
            exposed().flat_map(|series| {
                let own = series.labels.iter().map(|(name, value)| (name.as_str(), value.as_str()));
                own.chain([("__name__", series.name.as_deref().unwrap_or_default())])
            })
        };
        LIMITS.into_iter().find_map(|name| {
            let limit = self.limit(name)?;
            let (found, what) = match name {
                "sample_limit" => (exposed().count(), "series"),
                "label_limit" => {
                    (exposed().map(|it| it.labels.len() + 1).max()?, "labels on one series")
                }
                "label_name_length_limit" => {
                    (labels().map(|(name, _)| name.len()).max()?, "bytes in a label's name")
                }
                _ => (labels().map(|(_, value)| value.len()).max()?, "bytes in a label's value"),
            };
            if found <= limit {
                return None;
            }
            Some(format!("the whole scrape fails: it has {found} {what}, and `{name}` is {limit}"))
        })
    }
}
