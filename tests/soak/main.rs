//! Random applies, edits, outages, restarts and kills on the real Alloy. `scripts/soak` runs it long.
//!
//! After each step, green must mean healthy, bound and each signal arriving, and red no worse than
//! before. At the end, every line, span and scrape must have arrived.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod data;
mod health;
mod wanted;

use std::time::{Duration, Instant};

use data::Sent;
use fastrand::Rng;
use health::Health;
use test_support::{Backend, SECRET_FILE, TestHost, eventually};
use wanted::{BAD_EXTRAS, Extra, READ_FILE, Wanted};

const CONFIG: &str = "/etc/alloy/config.alloy";
/// A host joins a Fleet that is back at its next poll, a minute later at most.
const TIME_TO_JOIN: Duration = Duration::from_secs(75);
/// The spool learns of a token that is good again at its next try.
const TIME_TO_RETRY: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug)]
enum Step {
    Apply,
    ChangeSpec,
    ChangeExtra,
    BadChange,
    Typo,
    KilledApply,
    EditByHand,
    ToggleFile,
    ToggleBackend,
    ToggleToken,
    ToggleFleet,
    Restart,
    Kill,
    KillSpool,
    Stop,
}

/// Steps are dealt from shuffled decks, so that even a short run has one of each.
const DECK: [Step; 15] = {
    use Step::*;
    [
        Apply,
        ChangeSpec,
        ChangeExtra,
        BadChange,
        Typo,
        KilledApply,
        EditByHand,
        ToggleFile,
        ToggleBackend,
        ToggleToken,
        ToggleFleet,
        Restart,
        Kill,
        KillSpool,
        Stop,
    ]
};

struct Soak {
    backend: Backend,
    host: TestHost,
    random: Rng,
    /// The last spec whose changes stand.
    applied: Wanted,
    backend_is_down: bool,
    token_is_revoked: bool,
    token_toggled: Option<Instant>,
    fleet_is_down: bool,
    fleet_toggled: Option<Instant>,
    sent: Sent,
    green: usize,
    red: usize,
    faults: usize,
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn green_is_healthy_red_is_no_worse_and_no_data_is_lost() {
    let setting = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let (steps, seed) = (setting("SOAK_STEPS", DECK.len()), setting("SOAK_SEED", 1));
    let mut soak = Soak::start(seed as u64);
    let (mut deck, start) = (Vec::new(), Instant::now());
    for number in 1..=steps {
        if deck.is_empty() {
            deck.extend(DECK);
            soak.random.shuffle(&mut deck);
        }
        let step = deck.pop().unwrap();
        println!("step {number}, at {} s: {step:?}", start.elapsed().as_secs());
        soak.sent.more(&soak.host, soak.applied.http_port());
        soak.take(step);
        soak.check_status();
    }
    soak.end_outages();
    let Soak { green, red, faults, .. } = soak;
    println!("seed {seed}: {steps} steps, {green} green and {red} red applies, {faults} faults");
    soak.sent.assert_arrived(&soak.host, &soak.backend, soak.applied.http_port());
    assert_eq!(faults, 0);
}

impl Soak {
    fn start(seed: u64) -> Self {
        let host = TestHost::with_alloy_release();
        host.run(&format!("echo GC_OTLP_USERNAME=333333 >>{SECRET_FILE}"));
        let backend = Backend::start(&host);
        backend.serve_from_fleet("");
        backend.expose("node_peers 3\n");
        host.write(READ_FILE, "text", 0o644);
        let applied = Wanted::default();
        host.apply(&applied.spec()).ok();
        Self {
            backend,
            host,
            random: Rng::with_seed(seed),
            applied,
            backend_is_down: false,
            token_is_revoked: false,
            token_toggled: None,
            fleet_is_down: false,
            fleet_toggled: None,
            sent: Sent::default(),
            green: 0,
            red: 0,
            faults: 0,
        }
    }

    fn take(&mut self, step: Step) {
        let (applied, random) = (self.applied, &mut self.random);
        match step {
            Step::Apply => self.apply(applied),
            Step::ChangeSpec => {
                let wanted = applied.with_other_setting(random);
                self.apply(wanted);
            }
            Step::ChangeExtra => {
                let wanted = applied.with_other_extra(random);
                self.apply(wanted);
            }
            Step::BadChange => {
                let extra = random.choice(BAD_EXTRAS).unwrap();
                self.apply(Wanted { extra, ..applied });
            }
            Step::Typo => self.try_typos(),
            Step::KilledApply => {
                let mut wanted = applied.with_other_setting(random);
                // Joining a Fleet that is down would be refused before there is anything to kill.
                if wanted.fleet && !applied.fleet && self.fleet_is_down {
                    wanted = applied.with_other_extra(random);
                }
                let fault = format!("kill:{}", random.u32(1..=6));
                let before = Health::of(&self.host);
                let command = self.host.alloy_host(&["apply", "-f", "-"]).stdin(wanted.spec());
                let exit = command.env("ALLOY_HOST_FAULT", &fault).output().exit;
                println!("  {fault}: exit {exit}");
                self.apply_after(wanted, &before);
            }
            Step::EditByHand => {
                let line = random.choice(["// by hand", "by hand {"]).unwrap();
                println!("  {line}");
                self.host.run(&format!("echo '{line}' >>{CONFIG}"));
            }
            Step::ToggleFile => {
                if self.host.exists(READ_FILE) {
                    drop(self.host.run(&format!("rm {READ_FILE}")))
                } else {
                    self.host.write(READ_FILE, "text", 0o644)
                }
                if Health::of(&self.host).is_ready
                    || self.host.service("SubState") == "auto-restart"
                {
                    self.settle();
                }
            }
            Step::ToggleBackend => {
                self.backend_is_down ^= true;
                self.backend.set_down(self.backend_is_down);
                self.await_scrapes();
            }
            Step::ToggleToken => {
                self.token_is_revoked ^= true;
                self.token_toggled = Some(Instant::now());
                self.backend.set_revoked(self.token_is_revoked);
                self.await_scrapes();
            }
            Step::KillSpool => {
                drop(self.host.try_run("systemctl kill --signal KILL alloy-host-spool"))
            }
            Step::ToggleFleet => {
                self.fleet_is_down ^= true;
                self.fleet_toggled = Some(Instant::now());
                self.backend.set_fleet_down(self.fleet_is_down);
            }
            Step::Restart => {
                self.host.try_run("systemctl restart alloy");
                self.settle();
            }
            Step::Kill => {
                let pid = self.host.service("MainPID");
                if pid == "0" {
                    return println!("  it is not running");
                }
                self.host.try_run("systemctl kill --signal KILL alloy");
                eventually("its end", || (self.host.service("MainPID") != pid).then_some(()));
                self.settle();
            }
            Step::Stop => drop(self.host.run("systemctl stop alloy")),
        }
    }

    /// Alloy first scrapes seconds after a start or a reload, which is longer than most steps. So
    /// an outage would pass with no scrape to lose.
    fn await_scrapes(&self) {
        if Health::of(&self.host).is_good(self.applied) {
            let enough = self.backend.scrapes_served() + 3;
            eventually("three scrapes", || (self.backend.scrapes_served() >= enough).then_some(()));
        }
    }

    /// Waits until Alloy has caught up with a step, so that no `apply` is blamed for that step.
    fn settle(&mut self) {
        let lacks_file = self.lacks_file(self.applied);
        let can_start = !lacks_file && !self.host.read(CONFIG).contains("by hand {");
        let start = Instant::now();
        loop {
            let health = Health::of(&self.host);
            let is_settled = if !health.is_ready {
                !can_start
            } else if lacks_file {
                !health.unhealthy.is_empty()
            } else {
                health.is_good(self.applied)
            };
            if is_settled {
                return;
            }
            if start.elapsed() > Duration::from_secs(90) {
                return self.fault(format!("Alloy does not recover by itself: {health:?}"));
            }
            std::thread::sleep(Duration::from_millis(500));
        }
    }

    fn lacks_file(&self, wanted: Wanted) -> bool {
        wanted.extra == Extra::File && !self.host.exists(READ_FILE)
    }

    fn apply(&mut self, wanted: Wanted) {
        self.apply_after(wanted, &Health::of(&self.host));
    }

    fn apply_after(&mut self, wanted: Wanted, before: &Health) {
        let may_lack_fleet =
            self.fleet_is_down || self.fleet_toggled.is_some_and(|at| at.elapsed() < TIME_TO_JOIN);
        let report = self.host.apply(&wanted.spec());
        let after = Health::of(&self.host);
        println!("  {wanted:?}: exit {} {:?}", report.exit, report.codes());
        let is_bad = BAD_EXTRAS.contains(&wanted.extra) || self.lacks_file(wanted);
        let may_be_rejected = self.token_is_revoked
            || self.token_toggled.is_some_and(|at| at.elapsed() < TIME_TO_RETRY);
        // A rejected token makes a run red, and keeps no change from landing.
        let is_only_rejected = may_be_rejected
            && report.codes().iter().all(|code| code.ends_with("-rejected"))
            && self.is_stored(wanted);
        let may_fail = is_bad || (wanted.fleet && may_lack_fleet) || is_only_rejected;
        // A run is not undone for a problem that it found.
        if report.exit == 0 || (!BAD_EXTRAS.contains(&wanted.extra) && self.is_stored(wanted)) {
            self.applied = wanted;
        }
        let fault = match report.exit {
            0 if is_bad => Some("green, with a config that can't work"),
            0 if !after.is_good(wanted) => Some("green, but not healthy and bound"),
            0 => None,
            _ if after.is_worse_than(before, self.applied) => Some("red, and worse than before"),
            _ if !may_fail => Some("a good change did not land"),
            1 | 3 => None,
            _ => Some("no exit code of `apply`"),
        };
        if let Some(fault) = fault {
            self.fault(format!("{fault}\nbefore: {before:?}\nafter: {after:?}\n{report:?}"));
        }
        *if report.exit == 0 { &mut self.green } else { &mut self.red } += 1;
    }

    fn is_stored(&self, wanted: Wanted) -> bool {
        ["config", "unit"].into_iter().all(|file| {
            let given = self.host.exec(&["alloy-host", "render", file, "-f", "-"]);
            given.stdin(wanted.spec()).output().stdout.trim()
                == self.host.run(&format!("alloy-host render {file}"))
        })
    }

    fn check_status(&mut self) {
        let report = self.host.alloy_host(&["status"]).report();
        let health = Health::of(&self.host);
        if report.exit == 0 && !health.is_good(self.applied) {
            self.fault(format!("`status` is green: {health:?}\n{report:?}"));
        } else if report.exit == 0 && !self.backend_is_down && !self.stays_green_only_with_data() {
            self.fault(format!("`status` is green, and a signal does not arrive\n{report:?}"));
        }
    }

    /// Sends more of each signal. It must arrive, or else `status` must turn red.
    fn stays_green_only_with_data(&mut self) -> bool {
        let (newest_sample, start) = (self.backend.samples("node_peers").pop(), Instant::now());
        self.sent.more(&self.host, self.applied.http_port());
        while start.elapsed() < Duration::from_secs(90) {
            let has_sample = self.backend.samples("node_peers").pop() != newest_sample;
            if (has_sample && self.sent.has_last_arrived(&self.backend))
                || self.host.alloy_host(&["status"]).output().exit != 0
            {
                return true;
            }
            std::thread::sleep(Duration::from_millis(500));
        }
        false
    }

    /// None may stand. A typo can be told from an outage only while the data flows.
    fn try_typos(&mut self) {
        self.end_outages();
        let good = self.applied.spec();
        for spec in [
            format!("prom_username = '111112'\n{good}"),
            format!("otlp_username = '7'\n{good}"),
            good.replace("metrics_port = 19102", "metrics_port = 19109"),
        ] {
            let report = self.host.apply(&spec);
            println!("  exit {} {:?}", report.exit, report.codes());
            if report.exit == 0 || !self.is_stored(self.applied) {
                self.fault(format!("a typo stands\n{report:?}"));
            }
            self.red += 1;
        }
    }

    /// The run goes on, so that one run shows all that it can.
    fn fault(&mut self, what: String) {
        println!("FAULT: {what}");
        self.faults += 1;
    }

    fn end_outages(&mut self) {
        (self.backend_is_down, self.token_is_revoked, self.fleet_is_down) = (false, false, false);
        self.backend.set_down(false);
        self.backend.set_revoked(false);
        self.backend.set_fleet_down(false);
        (self.fleet_toggled, self.token_toggled) = (Some(Instant::now()), Some(Instant::now()));
        self.host.write(READ_FILE, "text", 0o644);
        self.apply(self.applied);
    }
}
