//! Scrapes each target once. Alloy itself makes the request, with the scrape's credentials.

use std::collections::{BTreeMap, BTreeSet};

use alloy_host_model::components::facts;
use alloy_host_syntax::quote;
use jiff::SignedDuration;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::sampler::{Batch, Fetched, Sampler, records};
use super::targets::Found;
use crate::Result;
use crate::alloy::{Alloy, Failure};
use crate::item::{Item, ItemKind, Labels};
use crate::plan::{Reads, Support, fingerprint};
use crate::render::component;
use crate::sample::Record;

/// An exporter's targets have this address, which Alloy serves in memory.
const IN_MEMORY: &str = "alloy.internal:12345";
const REPEATED_SCRAPES: usize = 3;
/// A scrape prefers OpenMetrics by default, in which some exporters give more series.
const ACCEPT: &str =
    "application/openmetrics-text;version=1.0.0;q=0.5,text/plain;version=0.0.4;q=0.2,*/*;q=0.1";

/// A target's label wins over the scrape's setting, and that over the default.
fn setting<'a>(found: &'a Found, target: &'a Labels, name: &str, default: &'a str) -> &'a str {
    let label = target.get(&format!("__{name}__")).map_or("", String::as_str);
    [label, found.source.setting(name)].into_iter().find(|it| !it.is_empty()).unwrap_or(default)
}

fn query(found: &Found, target: &Labels) -> String {
    let mut parameters: BTreeMap<_, _> = found.parameters.clone();
    for (label, value) in target {
        if let Some(name) = label.strip_prefix("__param_") {
            let values = parameters.entry(name.to_owned()).or_default();
            values.splice(..values.len().min(1), [value.clone()]);
        }
    }
    let encoded = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    let pairs = parameters.iter().flat_map(|(name, values)| {
        values.iter().map(move |value| format!("{}={}", encoded(name), encoded(value)))
    });
    if parameters.is_empty() {
        String::new()
    } else {
        format!("?{}", pairs.collect::<Vec<_>>().join("&"))
    }
}

impl Sampler<'_> {
    pub fn scrape(
        &mut self,
        alloy: &Alloy,
        env: &Labels,
        found: &Found,
        targets: &BTreeSet<&Labels>,
    ) -> Result<Vec<Batch>> {
        let (mut batches, id) = (Vec::new(), &found.source.id);
        for target in targets {
            let Some(address) = target.get("__address__") else { continue };
            let (path, query) =
                (setting(found, target, "metrics_path", "/metrics"), query(found, target));
            let path = format!("/{}", path.trim_start_matches('/'));
            let exporter =
                found.probe.support.iter().find(|it| it.is_exporter() && path.contains(&it.id()));
            let origin = match exporter {
                Some(exporter) => format!("{}{query}", exporter.name),
                None => {
                    format!("{}://{address}{path}{query}", setting(found, target, "scheme", "http"))
                }
            };
            let fetched = match found.source.limit("target_limit") {
                Some(limit) if targets.len() > limit => Fetched::Failed(format!(
                    "there are {} targets, and `target_limit` is {limit}",
                    targets.len()
                )),
                _ if address == IN_MEMORY => {
                    self.scrape_alloy(alloy, found, exporter, &path, &query)?
                }
                _ => {
                    let key = format!("{origin} {}", fingerprint(&found.probe.client, (), env));
                    self.fetch(key, || {
                        request(
                            alloy,
                            found,
                            &origin,
                            setting(found, target, "scrape_timeout", "10s"),
                        )
                    })?
                }
            };
            let exposed = match fetched {
                Fetched::Text(text) => {
                    records("its reply", Reads::Metrics, &text).map_err(|it| it.message)
                }
                Fetched::Failed(cause) => Err(cause),
                Fetched::Skipped => {
                    self.warn_of_size(found);
                    continue;
                }
            };
            if let Err(cause) = &exposed {
                let name = exporter.map_or(address, |it| &it.path);
                self.warn(
                    found,
                    format!("{id} gets only `up` and `scrape_*` from {name}: {cause}"),
                );
            }
            let interval = setting(found, target, "scrape_interval", "1m").parse().ok();
            let interval = interval
                .filter(SignedDuration::is_positive)
                .unwrap_or(SignedDuration::from_mins(1));
            batches.push(Batch {
                origin,
                target: (*target).clone(),
                records: with_report(exposed.ok(), found.source.setting("extra_metrics") == "true"),
                scrapes_per_minute: 60.0 / interval.as_secs_f64(),
            });
        }
        Ok(batches)
    }

    /// An exporter, or Alloy's own metrics. The running Alloy is asked if it gives the same, since only
    /// it sees the host through the service's sandbox.
    fn scrape_alloy(
        &mut self,
        alloy: &Alloy,
        found: &Found,
        exporter: Option<&Support>,
        path: &str,
        query: &str,
    ) -> Result<Fetched> {
        let own = format!("{path}{query}");
        let at_live = match exporter {
            None => Some(own.clone()),
            Some(exporter) if exporter.name == "prometheus.exporter.self" => {
                Some("/metrics".to_owned())
            }
            Some(exporter) if self.all_run_live(exporter.name) => {
                Some(own.replace(&exporter.id(), &exporter.path))
            }
            Some(_) => None,
        };
        let live = self.live;
        let mut is_own = false;
        let fetched = self.fetch(at_live.clone().unwrap_or(own.clone()), || {
            if let Some(text) = live.zip(at_live).and_then(|(live, path)| live.get(&path)) {
                return Ok(Fetched::Text(text));
            }
            if alloy.load(&found.config).is_err() {
                return Ok(Fetched::Failed("its exporter does not load".to_owned()));
            }
            is_own = true;
            Ok(match alloy.admin(&own)? {
                (200, text) => Fetched::Text(text),
                (status, _) => Fetched::Failed(format!("it answers with HTTP {status}")),
            })
        })?;
        // One that asks a service is scraped only once.
        if is_own
            && self.sides.iter().all(Option::is_some)
            && let (Fetched::Text(first), Some(exporter)) = (&fetched, exporter)
            && facts(exporter.name).up_series.is_none()
        {
            let first = series_of(exporter.name, first);
            for _ in 0..REPEATED_SCRAPES {
                self.unsteady.extend(&first ^ &series_of(exporter.name, &alloy.admin(&own)?.1));
            }
        }
        Ok(fetched)
    }

    /// Two configs that each run an exporter would seem to differ in the series that come and go anyway,
    /// such as the count of processes in one state. Those are left out on both sides.
    pub fn leave_out_unsteady(&self, batch: &mut Batch) {
        if self.unsteady.iter().any(|(exporter, ..)| *exporter == batch.origin) {
            let is_steady = |it: &Item| {
                !self.unsteady.contains(&(batch.origin.clone(), it.name.clone(), it.labels.clone()))
            };
            batch.records.retain(|record| record.items.iter().all(is_steady));
        }
    }

    /// If one exporter of a kind has changed, both sides run theirs, and so see the same host.
    fn all_run_live(&self, name: &str) -> bool {
        let all = self.sides.iter().flatten().flat_map(|side| side.inventory.support());
        let mut of_the_kind = all.filter(|it| it.name == name);
        self.live.is_some_and(|live| of_the_kind.all(|it| live.inventory.has(it)))
    }
}

fn series_of(exporter: &str, text: &str) -> BTreeSet<(String, Option<String>, Labels)> {
    let items = records(exporter, Reads::Metrics, text)
        .unwrap_or_default()
        .into_iter()
        .flat_map(|it| it.items);
    items.map(|item| (exporter.to_owned(), item.name, item.labels)).collect()
}

fn request(alloy: &Alloy, found: &Found, url: &str, timeout: &str) -> Result<Fetched> {
    // The temporary Alloy is given up if it does not answer for 30 s.
    let timeout = timeout.parse().map_or(10, |it: SignedDuration| it.as_secs().clamp(1, 20));
    let body = format!(
        "url = {}\npoll_frequency = \"24h\"\npoll_timeout = \"{timeout}s\"\nheaders = {{Accept = {}}}\nclient {{\n{}}}\n",
        quote(url),
        quote(ACCEPT),
        found.probe.client
    );
    // A new label makes a new component, which has no earlier reply to fall back on.
    let label = format!("scrape_{:016x}", fingerprint(&body, (), &Labels::new()));
    let reply = format!("targets = [{{text = string.trim_space(remote.http.{label}.content)}}]\n");
    let config = found.config.clone()
        + &component("remote.http", &label, &body)
        + &component("discovery.relabel", "reply", &reply);
    match alloy.load(&config) {
        Ok(()) => {
            let reply = alloy.targets("reply")?.pop().and_then(|mut labels| labels.remove("text"));
            Ok(Fetched::Text(reply.unwrap_or_default()))
        }
        // Alloy's error starts with its temporary file and the URL, which may hold a secret.
        Err(Failure::Refused(words)) => {
            let first = words.split(" (and ").next().unwrap_or_default().trim();
            Ok(Fetched::Failed(first.rsplit(": ").next().unwrap_or_default().to_owned()))
        }
        Err(Failure::Other(error)) => Err(error),
    }
}

/// Adds the series that Alloy reports about each scrape. `exposed` is `None` if the scrape failed.
fn with_report(exposed: Option<Vec<Record>>, has_extra_metrics: bool) -> Vec<Record> {
    let is_up = f64::from(exposed.is_some());
    let mut records = exposed.unwrap_or_default();
    let count = records.len() as f64;
    let mut report = vec![
        ("up", is_up),
        ("scrape_duration_seconds", 0.0),
        ("scrape_samples_scraped", count),
        ("scrape_samples_post_metric_relabeling", count),
        ("scrape_series_added", count),
    ];
    if has_extra_metrics {
        report.extend(
            ["scrape_timeout_seconds", "scrape_sample_limit", "scrape_body_size_bytes"]
                .map(|it| (it, 0.0)),
        );
    }
    for (name, value) in report {
        let (signal, name, value) = (ItemKind::Metrics, Some(name.to_owned()), Some(value));
        let item = Item { signal, name, value, is_scrape_report: true, ..Item::default() };
        records.push(Record {
            line: records.last().map_or(1, |it| it.line + 1),
            items: vec![item],
            request: None,
        });
    }
    records
}
