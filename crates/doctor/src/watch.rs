//! Alloy's counters at two moments. Only their rise tells a fault from an old one.

use std::time::{Duration, Instant};

use alloy_host_host::progress::spinner;
use alloy_host_runtime::metrics::Counters;

use crate::delivery::Meter;
use alloy_host_delivery::running::Running;

pub struct Watch<'a> {
    pub before: &'a Counters,
    /// `None` if Alloy stopped or restarted meanwhile.
    pub after: Option<Counters>,
    pub time: Duration,
}

impl<'a> Watch<'a> {
    /// Ends as soon as no meter leaves a doubt.
    pub fn keep(running: &'a Running, meters: &[Meter], since: Instant) -> Self {
        let _spinner = spinner("Watching Alloy's counters".into());
        let before = &running.counters;
        loop {
            let time = since.elapsed();
            let is_same = |after: &Counters| Running::started(after) == Running::started(before);
            let watch = Self { before, after: running.admin.counters().filter(is_same), time };
            if !meters.iter().any(|meter| meter.is_in_doubt(&watch)) {
                return watch;
            }
            std::thread::sleep(Duration::from_secs(1));
        }
    }
}
