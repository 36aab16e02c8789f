//! `doctor`: looks at every link, and puts them in each signal's order.

use std::time::{Duration, Instant};

use alloy_host_converge::health::Health;
use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::doctor_code::{DELIVERY_FAILING, NO_ROUTE};
use alloy_host_host::threads::side_by_side;
use alloy_host_model::Signal;
use alloy_host_model::components::{self, Measure, Quality};
use alloy_host_runtime::delivery::Reading;
use alloy_host_spool::report::Report;
use jiff::Timestamp;
use serde::Serialize;

use crate::delivery::Meter;
use crate::link::{Chain, Link, State, see_log};
use crate::running::{counts_link, service_link, trouble, variables_link};
use crate::spool::Spool;
use crate::watch::Watch;
use crate::{Wiring, config, health, journal, log_files, reach, scrape, standing};
use alloy_host_delivery::running::Running;
use alloy_host_delivery::subject::{Request, Subject};
use alloy_host_delivery::survey::{Path, SIGNALS, Sink, Source, Survey};

const NOT_RUNNING: &str = "Alloy's admin server can't be asked";

#[derive(Debug, Serialize)]
pub struct Examination {
    pub chains: Vec<Chain>,
    pub series: Series,
    pub counts_since: Option<Timestamp>,
    pub spool: Option<Report>,
}

#[derive(Debug, Default, Serialize)]
pub struct Series {
    /// What each scrape's targets give, before any relabelling. The largest is first.
    pub sources: Vec<Count>,
    /// What each `prometheus.remote_write` holds as active.
    pub sinks: Vec<Count>,
}

#[derive(Debug, Serialize)]
pub struct Count {
    pub component: String,
    /// `None` if they could not be counted.
    pub series: Option<u64>,
}

pub fn examine(request: &Request, wiring: Wiring) -> Result<Examination, Diagnostic> {
    let subject = Subject::find(request)?;
    // Whoever answers on the address of a stopped Alloy is not that Alloy.
    let is_stopped = subject.unit.is_some() && subject.pid.is_none();
    let answer = if is_stopped { None } else { subject.admin.map(Running::ask) };
    let (since, window) = (Instant::now(), request.window);
    let service = service_link(&subject, answer.as_ref());
    let running = answer.as_ref().and_then(|answer| answer.as_ref().ok());
    let counters = running.map(|running| &running.counters);
    let (config, mut survey) = config::examine(&subject, request.config.is_some(), counters)?;

    let mut own = vec![service.clone()];
    if subject.config.is_some() || running.is_some() {
        own.extend([config, variables_link(&subject, request.env_file.is_some())]);
    }
    let health =
        running.and_then(|_| health::look(&subject, &survey, request.allowed_listeners.as_deref()));
    if let Some((running, health)) = running.zip(health.as_ref()) {
        own.extend(health::links(health, running));
        own.push(counts_link(running));
        survey.add_unseen(running);
    }
    // Another Alloy than ours may be examined, which has nothing to do with the spool.
    let spool = Spool::find(request).inspect(|spool| spool.backends.see_through(&mut survey));
    let mut sinks = survey.paths.values().flat_map(|path| &path.sinks);
    let may_use_spool = subject.unit.is_some() || sinks.any(|sink| sink.spooled.is_some());
    let spool = if may_use_spool { spool } else { None };
    own.extend(spool.iter().flat_map(Spool::own_links));
    let paths = paths(&survey);
    let spinner = alloy_host_host::progress::spinner("Probing sources and endpoints".into());
    let looks = side_by_side(&paths, |(_, _, path)| Look::at(path, &subject, running));
    let fleet = survey.fleet.as_ref().map(|sink| fleet_links(sink, running, health.as_ref()));
    drop(spinner);
    let watch = running.map(|it| Watch::keep(it, &meters(&paths, &looks, window), since));

    let spool = spool.map(Spool::refreshed);

    let wiring = wiring(&survey.scraped_ports());
    let mut series = Series::default();
    let mut chains = vec![("alloy", own)];
    for ((name, signal, path), look) in paths.into_iter().zip(looks) {
        let wired = wiring.iter().filter(|(signal, _)| *signal == name);
        let mut links: Vec<_> = wired.map(|(_, link)| link.clone()).collect();
        for (source, (link, count)) in path.sources.iter().zip(look.sources) {
            let metered =
                || Some(Meter::new(&source.id, signal, &[], window)?.link(watch.as_ref()?));
            links.push(link.or_else(metered).unwrap_or_else(|| runs(source, running)));
            if source.kind == "prometheus.scrape" {
                series.sources.push(Count { component: source.id.clone(), series: count });
            }
        }
        links.extend(path.sources.iter().filter_map(route_link));
        for (sink, reach) in path.sinks.iter().zip(look.sinks) {
            let meter = Meter::new(&sink.id, signal, &path.intervals(&sink.id), window);
            let meter = meter.map(|meter| meter.to_spool(sink.spooled.is_some()));
            let delivery = delivery_link(sink, meter, watch.as_ref(), &reach);
            match spool.as_ref().and_then(|spool| spool.delivery_link(sink, &reach)) {
                Some(spooled) => links.extend([delivery].into_iter().chain(reach).chain([spooled])),
                None => links.extend(reach.into_iter().chain([delivery])),
            }
            let reading = counters.map(|it| Reading::new(it, &sink.id, Signal::Metrics));
            if let Some(active) = reading.and_then(|it| it.get(Measure::Active)) {
                series.sinks.push(Count { component: sink.id.clone(), series: Some(active) });
            }
        }
        chains.push((name, links));
    }
    if let Some(running) = running {
        let address = spool.as_ref().and_then(Spool::address);
        standing::add(&mut chains, &subject, &survey, running, address);
    }
    let chain = |(name, links)| Chain::new(name, (name != "alloy").then_some(&service), links);
    let mut chains: Vec<_> = chains.into_iter().map(chain).collect();
    chains.extend(fleet.map(|links| Chain::new("fleet", None, links)));
    series.sources.sort_by_key(|count| std::cmp::Reverse(count.series));
    Ok(Examination {
        chains,
        series,
        counts_since: counters.and_then(Running::started),
        spool: spool.map(|spool| spool.report()),
    })
}

type Named<'a> = (&'static str, Option<Signal>, &'a Path);

fn paths(survey: &Survey) -> Vec<Named<'_>> {
    let named = |(name, _, signal)| Some((name, signal, survey.paths.get(name)?));
    let all = SIGNALS.into_iter().filter_map(named);
    all.filter(|(.., path)| !(path.sources.is_empty() && path.sinks.is_empty())).collect()
}

/// What can be seen of a path at once, in the order of its sources and sinks.
struct Look {
    /// A link, unless only the counters can tell, and the number of series.
    sources: Vec<(Option<Link>, Option<u64>)>,
    sinks: Vec<Vec<Link>>,
}

impl Look {
    fn at(path: &Path, subject: &Subject, running: Option<&Running>) -> Self {
        let counters = running.map(|running| &running.counters);
        let source = |source: &Source| {
            if let Some(trouble) = running.and_then(|running| trouble(running, &source.id)) {
                return (Some(Link::found("source", &source.id, trouble)), None);
            }
            match source.kind.as_str() {
                "prometheus.scrape" => {
                    let (link, series) = scrape::examine(source, subject, running);
                    (Some(link), series)
                }
                kind if components::facts(kind).has(Quality::ReadsJournal) => {
                    (Some(journal::examine(source, subject.identity.as_ref(), counters)), None)
                }
                kind if components::facts(kind).has(Quality::TailsFiles) => {
                    (Some(log_files::examine(source, subject.identity.as_ref(), running)), None)
                }
                _ => (None, None),
            }
        };
        Self {
            sources: side_by_side(&path.sources, source),
            sinks: side_by_side(&path.sinks, reach::examine),
        }
    }
}

/// The meters that are worth waiting for. Behind a broken link, the counters would tell nothing new.
fn meters<'a>(paths: &[Named<'a>], looks: &[Look], window: Option<Duration>) -> Vec<Meter<'a>> {
    let mut meters = Vec::new();
    for ((_, signal, path), look) in paths.iter().zip(looks) {
        let sinks = path.sinks.iter().zip(&look.sinks);
        let reached = sinks.filter(|(_, links)| !links.iter().any(Link::is_broken));
        let ids = path.sources.iter().map(|it| &it.id).chain(reached.map(|(sink, _)| &sink.id));
        meters.extend(ids.filter_map(|id| Meter::new(id, *signal, &path.intervals(id), window)));
    }
    meters
}

/// The link of a source of which we know no more than its health.
fn runs(source: &Source, running: Option<&Running>) -> Link {
    let (state, detail) = match running.map(|it| it.components.contains_key(&source.id)) {
        Some(true) => (State::Ok, "is healthy"),
        Some(false) => (State::Unchecked, "Alloy does not list it"),
        None => (State::Unchecked, NOT_RUNNING),
    };
    Link::new("source", &source.id, state, detail)
}

fn route_link(source: &Source) -> Option<Link> {
    let (stop, place) = source.dead_end.as_ref()?;
    let message = if *stop == source.id {
        format!("{stop} sends its data nowhere")
    } else {
        format!("the data of {} stops at {stop}", source.id)
    };
    let finding = Diagnostic::error(NO_ROUTE, message)
        .help("wire it to a component that sends; `alloy-host graph` shows the flow");
    Some(Link::found("route", &source.id, place.mark(finding)))
}

fn delivery_link(sink: &Sink, meter: Option<Meter>, watch: Option<&Watch>, reach: &[Link]) -> Link {
    let unchecked = |why| Link::new("delivery", &sink.id, State::Unchecked, why);
    let link = match (meter, watch) {
        (Some(meter), Some(watch)) => meter.link(watch),
        (None, _) => return unchecked("its counters are not known"),
        (_, None) => return unchecked(NOT_RUNNING),
    };
    if sink.spooled.is_some() {
        return Link { link: "hand-over", ..link };
    }
    match reach.iter().find(|link| link.is_broken()) {
        // A loss behind a broken link is that link's doing, and has its fix.
        Some(cause) if link.is_broken() => Link { finding: None, fix: cause.fix.clone(), ..link },
        Some(_) => unchecked("it was not watched, as a link before it is broken"),
        None => link,
    }
}

fn fleet_links(sink: &Sink, running: Option<&Running>, health: Option<&Health>) -> Vec<Link> {
    let mut links = reach::examine(sink);
    if let Some(link) = health.and_then(|health| health::remote_link(health, &sink.id)) {
        return [links, vec![link]].concat();
    }
    let name = "remotecfg_last_load_successful";
    let counters = running.map(|running| &running.counters);
    let id = counters.and_then(|counters| counters.owner(name));
    links.push(match counters.zip(id).map(|(counters, id)| counters.sum(id, name)) {
        None => {
            Link::new("pipelines", &sink.id, State::Unchecked, "Alloy does not say how they load")
        }
        Some(0) => {
            let finding =
                Diagnostic::warning(DELIVERY_FAILING, "the last load from Fleet Management failed");
            Link::found("pipelines", &sink.id, finding.help(see_log("remote")))
        }
        Some(_) => Link::new("pipelines", &sink.id, State::Ok, "loaded"),
    });
    links
}
