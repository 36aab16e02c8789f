//! What is wrong with delivery now. On a healthy host this reads Alloy's counters once, and waits for
//! nothing. Its log is read, and an endpoint is probed, only where the counters leave a doubt.

use std::cell::OnceCell;
use std::net::SocketAddr;
use std::time::{Duration, SystemTime};

use alloy_host_diagnostic::Diagnostic;
use alloy_host_host::{process, systemd};
use alloy_host_model::needs::Needs;
use alloy_host_runtime::log::{self, Complaint};
use jiff::Timestamp;
use serde::Serialize;

use crate::live::Live;
use crate::running::Running;
use crate::subject::Variables;
use crate::{endpoints, faults, targets, wal};

/// Remote write logs a repeated failure only once a minute, and may send only once a minute.
const RECENT_SECONDS: i64 = 150;
const LOOK_BACK: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Debug, Default)]
pub struct Delivery {
    /// One for each endpoint that Alloy itself sends to.
    pub flows: Vec<Flow>,
    pub findings: Vec<Finding>,
}

/// How one signal fares at one endpoint. `status` prints these.
#[derive(Clone, Debug, Serialize)]
pub struct Flow {
    pub signal: &'static str,
    pub endpoint: String,
    pub state: FlowState,
    pub last_delivery: Option<Timestamp>,
    pub backlog_bytes: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FlowState {
    Delivering,
    /// There has been nothing to send.
    Idle,
    /// The endpoint is out, and the data is kept for it.
    Waiting,
    Rejected,
    Losing,
}

impl FlowState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Delivering => "delivering",
            Self::Idle => "idle",
            Self::Waiting => "waiting",
            Self::Rejected => "rejected",
            Self::Losing => "losing",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    /// It is empty for the process as a whole.
    pub component: String,
    pub cause: Cause,
    /// It is an error while data is being lost or a credential is rejected.
    pub diagnostic: Diagnostic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Endpoint,
    /// A WAL is damaged or gone. Only a restart has Alloy send from it again.
    BrokenWal,
    FullDisk,
    /// A component counts failures of its own.
    ComponentFaults,
    TargetDown,
    /// An exporter answers, but can't reach the service that it measures.
    ServiceDown,
    OpenFiles,
}

impl Delivery {
    pub fn diagnostics(&self) -> impl Iterator<Item = Diagnostic> {
        self.findings.iter().map(|finding| finding.diagnostic.clone())
    }

    pub fn needs_restart(&self) -> bool {
        let has = |cause| self.findings.iter().any(|finding| finding.cause == cause);
        has(Cause::BrokenWal) && !has(Cause::FullDisk)
    }

    pub(crate) fn add(&mut self, component: &str, cause: Cause, diagnostic: Diagnostic) {
        self.findings.push(Finding { component: component.to_owned(), cause, diagnostic });
    }
}

/// The Alloy to judge.
pub struct Alloy<'a> {
    pub running: &'a Running,
    pub pid: Option<i32>,
    /// Its `--storage.path`.
    pub storage: Option<&'a str>,
    pub needs: &'a Needs,
    /// What goes to this address is judged by the spool's own counts.
    pub spool: Option<SocketAddr>,
    /// Whether to probe and to watch the counters where they leave a doubt. `doctor` does both itself.
    pub resolves_doubts: bool,
}

/// What takes time to find out. Each is found once, when it is first needed.
pub(crate) struct Evidence<'a> {
    pub alloy: &'a Alloy<'a>,
    complaints: OnceCell<Vec<Complaint>>,
    live: OnceCell<Option<Live>>,
    variables: OnceCell<Variables>,
}

impl Evidence<'_> {
    /// The warnings and errors that a component has logged, the newest first.
    pub fn complaints_of(&self, id: &str) -> impl Iterator<Item = &Complaint> {
        let read = || {
            let (Some(pid), Some(since)) =
                (self.alloy.pid, SystemTime::now().checked_sub(LOOK_BACK))
            else {
                return Vec::new();
            };
            let lines = systemd::lines_of(pid, since, log::COMPLAINTS);
            lines.iter().filter_map(|(at, line)| Complaint::parse(*at, line)).collect()
        };
        self.complaints.get_or_init(read).iter().filter(move |it| it.component == id)
    }

    pub fn is_recent(&self, complaint: &Complaint) -> bool {
        Timestamp::now().as_second() - complaint.at < RECENT_SECONDS
    }

    /// A config that was loaded since then may have put it right.
    pub fn is_outdated(&self, complaint: &Complaint) -> bool {
        complaint.at.unsigned_abs() < self.alloy.running.counters.loaded_at()
    }

    pub fn live(&self) -> Option<&Live> {
        self.live.get_or_init(Live::find).as_ref()
    }

    pub fn variables(&self) -> &Variables {
        self.variables
            .get_or_init(|| self.alloy.pid.and_then(process::environment).unwrap_or_default())
    }
}

pub fn judge(alloy: &Alloy) -> Delivery {
    let (complaints, live, variables) = Default::default();
    let evidence = Evidence { alloy, complaints, live, variables };
    let mut delivery = Delivery::default();
    let open_files = alloy.pid.and_then(process::open_files).unwrap_or_default();
    wal::judge(&evidence, &open_files, &mut delivery);
    endpoints::judge(&evidence, &mut delivery);
    faults::judge(&evidence, &mut delivery);
    targets::judge(&evidence, &mut delivery);
    if let Some(limit) = alloy.pid.and_then(process::open_file_limit)
        && let Some(diagnostic) = faults::open_files(open_files.len(), limit)
    {
        delivery.add("", Cause::OpenFiles, diagnostic);
    }
    delivery
}
