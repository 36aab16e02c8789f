//! Makes one attempt to deliver, and classifies the result.

use std::time::{Duration, Instant};

use alloy_host_backend::endpoint::{Endpoint, Protocol};
use alloy_host_backend::fault::{Fault, Stage};
use alloy_host_backend::reply::Reply;
use alloy_host_backend::route::Sources;
use alloy_host_backend::transport::Client;
use alloy_host_desired::spool::Route;
use alloy_host_diagnostic::Level;
use alloy_host_diagnostic::secret::{REDACTED, Secret, mask};
use hyper::header::{HeaderName, HeaderValue};
use jiff::Timestamp;

use crate::payload::{self, Request};
use crate::stats::{Amount, Attempt, Problem, Reason, Stats};
use crate::{Destination, log};

/// This is Alloy's default for remote write and OTLP.
const TIMEOUT: Duration = Duration::from_secs(30);
/// The journal is sent too, so logging every failure could cause further failures without end.
const LOG_INTERVAL: Duration = Duration::from_secs(60);

pub enum Outcome {
    /// The backend accepted the request, apart from `refused` of its items.
    Accepted {
        status: u16,
        refused: u64,
    },
    /// The backend will never take this content.
    Refused {
        status: u16,
    },
    Failed(Failure),
}

pub struct Failure {
    pub status: Option<u16>,
    pub problem: Problem,
    pub retry_after: Option<Duration>,
    /// The request got as far as the backend, so the cause may lie in it.
    pub has_arrived: bool,
}

pub struct Uploader {
    to: Destination,
    connection: Result<(Endpoint, Client), Problem>,
    /// These are hidden in every line that is logged.
    secrets: Vec<Secret>,
    logged_problem: Option<Instant>,
    logged_refusal: Option<Instant>,
    /// A problem has been logged, and the recovery from it has not.
    owes_recovery: bool,
}

impl Uploader {
    /// Without a usable route every attempt fails, so the requests wait for one.
    pub fn new(to: Destination, route: Option<&Route>, sources: Sources) -> Self {
        let name = to.protocol().name();
        let problem =
            |message, help: &str| Problem { message, help: help.into(), is_rejection: true };
        let connection = match route.map(|route| sources.endpoint(route, to.protocol())) {
            None => {
                Err(problem(format!("the spec has {name} turned off"), "turn it on to send these"))
            }
            Some(None) => Err(problem(
                format!("a URL, user, secret or file for {name} is missing"),
                "`alloy-host preflight` names it",
            )),
            Some(Some(endpoint)) => match endpoint.client(TIMEOUT) {
                Ok(client) => Ok((endpoint, client)),
                Err(fault) => Err(problem_of(fault, &endpoint)),
            },
        };
        let given = route.and_then(|route| sources.get(route.secret()?)).map(|(_, secret)| secret);
        let sent = connection.iter().flat_map(|(endpoint, _)| {
            let logins =
                endpoint.headers.iter().filter_map(|(_, value)| value.expose().split_once(' '));
            logins.map(|(_, login)| Secret::new(login)).chain([endpoint.url.clone()])
        });
        let secrets = sent.chain(given).collect();
        Self {
            to,
            connection,
            secrets,
            logged_problem: None,
            logged_refusal: None,
            owes_recovery: false,
        }
    }

    /// Joins the requests and sends them as one.
    pub fn deliver(&mut self, requests: &[Request]) -> Outcome {
        let outcome = match self.send(requests) {
            Ok(reply) => self.judge(&reply),
            Err(failure) => Outcome::Failed(failure),
        };
        let problem = match &outcome {
            Outcome::Failed(failure) => Some(failure.problem.message.clone()),
            Outcome::Accepted { .. } | Outcome::Refused { .. } => None,
        };
        match problem {
            Some(problem) if is_due(&mut self.logged_problem) => {
                log(format!("{}: requests wait, as {problem}", self.to.name()));
                self.owes_recovery = true;
            }
            None if std::mem::take(&mut self.owes_recovery) => {
                log(format!("{}: the backend answers again", self.to.name()));
            }
            Some(_) | None => {}
        }
        outcome
    }

    fn send(&mut self, requests: &[Request]) -> Result<Reply, Failure> {
        let failure = |problem, has_arrived| Failure {
            status: None,
            problem,
            retry_after: None,
            has_arrived,
        };
        let (endpoint, client) =
            self.connection.as_mut().map_err(|problem| failure(problem.clone(), false))?;
        let failed =
            |fault: Fault| failure(problem_of(fault, endpoint), fault.stage() >= Stage::Path);
        let body = payload::join(requests).ok_or_else(|| failed(Fault::Silent))?;
        let mut request = endpoint.request().body(&*body).map_err(|_| failed(Fault::BadHeader))?;
        // A tenant that a pipeline has set for its lines wins over the spec's, as it does in Alloy.
        for (name, value) in requests.iter().take(1).flat_map(|first| &first.headers) {
            if let (Ok(name), Ok(value)) =
                (name.parse::<HeaderName>(), HeaderValue::try_from(value))
            {
                request.headers_mut().insert(name, value);
            }
        }
        client.send(request).map_err(failed)
    }

    fn judge(&mut self, reply: &Reply) -> Outcome {
        let (status, protocol) = (reply.status, self.to.protocol());
        match (reply.fault(protocol), &self.connection) {
            (Some(Fault::Unclear(400 | 413 | 422)), _) => {
                self.log_refusal(status, &String::from_utf8_lossy(&reply.body));
                Outcome::Refused { status }
            }
            (Some(fault), connection) => Outcome::Failed(Failure {
                status: Some(status),
                problem: match connection {
                    Ok((endpoint, _)) => problem_of(fault, endpoint),
                    Err(problem) => problem.clone(),
                },
                retry_after: reply.retry_after,
                has_arrived: true,
            }),
            (None, _) if matches!(protocol, Protocol::Otlp(_)) => {
                let (refused, words) = payload::partly_refused(&reply.body, reply.is_protobuf);
                if refused > 0 {
                    self.log_refusal(status, &words);
                }
                Outcome::Accepted { status, refused }
            }
            (None, _) => Outcome::Accepted { status, refused: 0 },
        }
    }

    /// Logs the backend's message, as nothing else tells which limit or rule the data broke.
    fn log_refusal(&mut self, status: u16, words: &str) {
        if !is_due(&mut self.logged_refusal) {
            return;
        }
        let hide = |text: String, secret: &Secret| text.replace(secret.expose(), REDACTED);
        let words = mask(&self.secrets.iter().fold(words.to_owned(), hide));
        let words: String = words.trim().chars().take(300).collect();
        log(format!("{}: the backend refuses data (HTTP {status}): {words:?}", self.to.name()));
    }
}

/// Whether a line of one kind may be logged now. If so, it notes the time.
fn is_due(last: &mut Option<Instant>) -> bool {
    let is_due = last.is_none_or(|at| at.elapsed() >= LOG_INTERVAL);
    if is_due {
        *last = Some(Instant::now());
    }
    is_due
}

fn problem_of(fault: Fault, endpoint: &Endpoint) -> Problem {
    let found = fault.diagnostic(endpoint, Level::Warning);
    let help = found.help.unwrap_or_default();
    Problem { message: found.message, help, is_rejection: fault.is_rejection() }
}

impl Outcome {
    /// Records the attempt. Unless it failed, `amount` is counted as delivered or as given up.
    pub fn record(&self, mut amount: Amount, stats: &mut Stats) {
        let at = Timestamp::now();
        let (status, problem) = match self {
            Self::Accepted { status, refused } => {
                let refused = Amount { items: *refused, ..Amount::default() };
                if refused.items > 0 {
                    stats.give_up(refused, Reason::Refused, Some(*status));
                }
                if refused.items == 0 || refused.items < amount.items {
                    stats.last_delivery = Some(at);
                }
                amount -= refused;
                stats.delivered += amount;
                (Some(*status), None)
            }
            Self::Refused { status } => {
                stats.give_up(amount, Reason::Refused, Some(*status));
                (Some(*status), None)
            }
            Self::Failed(failure) => (failure.status, Some(failure.problem.clone())),
        };
        stats.last_attempt = Some(Attempt { at, status, problem });
    }
}
