//! The lines, spans and scrapes of a soak, and whether the backend has them.

use std::collections::BTreeSet;

use serde_json::json;
use test_support::{Backend, Record, TestHost};

const LINES_A_STEP: usize = 50;
const SPANS_A_STEP: usize = 10;

/// By their numbers. A span counts once Alloy has accepted it.
#[derive(Default)]
pub struct Sent {
    lines: BTreeSet<usize>,
    spans: BTreeSet<usize>,
}

impl Sent {
    pub fn more(&mut self, host: &TestHost, otlp_port: u16) {
        let (first, last) = (self.lines.len() + 1, self.lines.len() + LINES_A_STEP);
        host.run(&format!("seq -f 'soak %.0f' {first} {last} | systemd-cat -t soak"));
        self.lines.extend(first..=last);

        let numbers = last + 1 - SPANS_A_STEP..=last;
        let span = |number: usize| {
            let (trace, span) = (format!("{number:032x}"), format!("{number:016x}"));
            json!({"traceId": trace, "spanId": span, "name": format!("soak {number}")})
        };
        let spans = Vec::from_iter(numbers.clone().map(span));
        let request = json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]});
        let url = format!("127.0.0.1:{otlp_port}/v1/traces");
        let curl = host.exec(&["curl", "-sfm", "20", "--json", "@-", &url]);
        if curl.stdin(request.to_string()).output().exit == 0 {
            self.spans.extend(numbers);
        }
    }

    pub fn has_last_arrived(&self, backend: &Backend) -> bool {
        let last = format!("soak {}", self.lines.len());
        [backend.logs(), backend.spans()].iter().all(|all| all.iter().any(|it| it.text == last))
    }

    /// Prints the counts. Each end of an Alloy may cut off the one scrape that is under way.
    pub fn assert_arrived(&mut self, host: &TestHost, backend: &Backend, otlp_port: u16) {
        // Each queue keeps its order, so nothing comes after its last item.
        self.more(host, otlp_port);
        let last = format!("soak {}", self.lines.len());
        backend.wait_for_log(&last);
        backend.wait_for_span(&last);
        let (scrapes, lost_scrapes) = backend.count_scrapes("node_peers");

        let lines = missing("lines", &self.lines, backend.logs());
        let spans = missing("spans", &self.spans, backend.spans());
        let starts =
            host.run("journalctl -u alloy -o cat | grep -c '^Started alloy'").parse().unwrap();
        println!("of {scrapes} scrapes, {lost_scrapes} missing, in {starts} starts of Alloy");
        assert_eq!((lines, spans), (vec![], vec![]));
        assert!(lost_scrapes < starts && 3 * lost_scrapes < scrapes);
    }
}

fn missing(name: &str, sent: &BTreeSet<usize>, records: Vec<Record>) -> Vec<usize> {
    let numbers = records.iter().filter_map(|it| it.text.strip_prefix("soak ")?.parse().ok());
    let numbers: Vec<usize> = numbers.collect();
    let arrived = BTreeSet::from_iter(numbers.iter().copied());
    let missing = Vec::from_iter(sent.difference(&arrived).copied());
    let repeated = numbers.len() - arrived.len();
    println!("of {} {name}, {} missing and {repeated} repeated", sent.len(), missing.len());
    missing
}
