//! One host of the fleet, the data that it makes, and the backend that it sends to.

use std::collections::BTreeSet;

use test_support::{Backend, Record, TestHost, eventually};

/// Twice a second it logs a numbered line, and sends a span. It notes each span that Alloy took.
const SENDER: &str = r#"
number=0
until [ -e /run/stop-sending ]; do
    number=$((number + 1))
    echo "numbered $number"
    echo $number >>/run/lines
    printf '{"resourceSpans": [{"scopeSpans": [{"spans": [
        {"traceId": "%032x", "spanId": "%016x", "name": "numbered %d"}]}]}]}' $number $number $number |
        curl -sfo /dev/null -m 20 --json @- 127.0.0.1:4318/v1/traces && echo $number >>/run/spans
    sleep 0.5
done
"#;

pub struct Member {
    backend: Backend,
    pub host: TestHost,
}

impl Member {
    pub fn boot() -> Self {
        let host = TestHost::with_alloy_release();
        let backend = Backend::start(&host);
        backend.expose("node_peers 3\n");
        Self { backend, host }
    }

    pub fn name(&self) -> &str {
        self.host.ssh().0
    }

    /// The digests of all that a run writes for Alloy and the spool.
    pub fn files(&self) -> String {
        self.host
            .run("sha256sum /etc/alloy/* /etc/alloy-host-spool.toml /etc/systemd/system/alloy*")
    }

    /// It returns once each signal has arrived.
    pub fn start_sending(&self) {
        self.host.write("/run/sender", SENDER, 0o644);
        self.host.run("systemd-run --quiet --unit=sender sh /run/sender");
        self.backend.wait_for_log("numbered ");
        self.backend.wait_for_series("node_peers");
        eventually("a span", || self.backend.spans().pop());
    }

    pub fn assert_all_arrived(&self) {
        self.host.run("touch /run/stop-sending");
        self.host.wait_until("! systemctl is-active sender");
        let sent = |file| self.host.read(file).lines().map(|it| format!("numbered {it}")).collect();
        let (lines, spans): (BTreeSet<_>, BTreeSet<_>) = (sent("/run/lines"), sent("/run/spans"));
        let has_all = |sent: &BTreeSet<String>, arrived: Vec<Record>| {
            sent.is_subset(&arrived.into_iter().map(|it| it.text).collect()).then_some(())
        };
        eventually("every line", || has_all(&lines, self.backend.logs()));
        eventually("every span", || has_all(&spans, self.backend.spans()));
        let (scrapes, _) = self.backend.count_scrapes("node_peers");
        let samples = self.backend.samples("node_peers").len();
        // On a busy machine a scrape may time out. What arrives of it is `up 0`.
        let durations = self.backend.samples("scrape_duration_seconds{job='decdn-node'}");
        let timed_out = durations.iter().filter(|(_, seconds)| *seconds >= 1.9).count();
        let stops = self.host.run("journalctl -u alloy -o cat | grep -c '^Stopping alloy' || :");
        let (name, lines, spans) = (self.name(), lines.len(), spans.len());
        println!(
            "{name}: all {lines} lines and all {spans} accepted spans arrived; {} spans were not \
             accepted; {samples} of {scrapes} scrapes arrived, {timed_out} timed out; {stops} stops",
            lines - spans
        );
        // A stop of Alloy cuts off the scrape that is under way.
        let cut_off: usize = stops.parse().unwrap();
        assert!(samples + timed_out + cut_off >= scrapes, "{name} lost a scrape");
    }
}
