//! Makes one attempt to deliver, and says what came of it.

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

use crate::books::{Amount, Attempt, Books, Problem, Reason};
use crate::payload::{self, Request};
use crate::{Destination, log};

/// Alloy's own, for remote write and OTLP.
const TIMEOUT: Duration = Duration::from_secs(30);
/// The journal is sent too, so a line about each failure could feed itself.
const LOG_INTERVAL: Duration = Duration::from_secs(60);

pub enum Outcome {
    /// With the number of its items that the backend refused all the same.
    Taken {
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

pub struct Courier {
    to: Destination,
    way: Result<(Endpoint, Client), Problem>,
    /// What a line for the journal must not hold.
    secrets: Vec<Secret>,
    logged_problem: Option<Instant>,
    logged_refusal: Option<Instant>,
    /// A problem has been logged, and its end has not.
    owes_recovery: bool,
}

impl Courier {
    /// Without a usable route every attempt fails, so the requests wait for one.
    pub fn new(to: Destination, route: Option<&Route>, sources: Sources) -> Self {
        let name = to.protocol().name();
        let problem =
            |message, help: &str| Problem { message, help: help.into(), is_rejection: true };
        let way = match route.map(|route| sources.endpoint(route, to.protocol())) {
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
        let sent = way.iter().flat_map(|(endpoint, _)| {
            let logins =
                endpoint.headers.iter().filter_map(|(_, value)| value.expose().split_once(' '));
            logins.map(|(_, login)| Secret::new(login)).chain([endpoint.url.clone()])
        });
        let secrets = sent.chain(given).collect();
        Self { to, way, secrets, logged_problem: None, logged_refusal: None, owes_recovery: false }
    }

    /// Sends the requests as one.
    pub fn deliver(&mut self, requests: &[Request]) -> Outcome {
        let outcome = match self.send(requests) {
            Ok(reply) => self.judge(&reply),
            Err(failure) => Outcome::Failed(failure),
        };
        let problem = match &outcome {
            Outcome::Failed(failure) => Some(failure.problem.message.clone()),
            Outcome::Taken { .. } | Outcome::Refused { .. } => None,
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
            self.way.as_mut().map_err(|problem| failure(problem.clone(), false))?;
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
        match (reply.fault(protocol), &self.way) {
            (Some(Fault::Unclear(400 | 413 | 422)), _) => {
                self.log_refusal(status, &String::from_utf8_lossy(&reply.body));
                Outcome::Refused { status }
            }
            (Some(fault), way) => Outcome::Failed(Failure {
                status: Some(status),
                problem: match way {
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
                Outcome::Taken { status, refused }
            }
            (None, _) => Outcome::Taken { status, refused: 0 },
        }
    }

    /// Only the backend's words tell which limit or rule it was.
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
    /// Notes the attempt. Unless it has failed, `amount` is then delivered or given up.
    pub fn book(&self, mut amount: Amount, books: &mut Books) {
        let at = Timestamp::now();
        let (status, problem) = match self {
            Self::Taken { status, refused } => {
                let refused = Amount { items: *refused, ..Amount::default() };
                if refused.items > 0 {
                    books.give_up(refused, Reason::Refused, Some(*status));
                }
                if refused.items == 0 || refused.items < amount.items {
                    books.last_delivery = Some(at);
                }
                amount -= refused;
                books.delivered += amount;
                (Some(*status), None)
            }
            Self::Refused { status } => {
                books.give_up(amount, Reason::Refused, Some(*status));
                (Some(*status), None)
            }
            Self::Failed(failure) => (failure.status, Some(failure.problem.clone())),
        };
        books.last_attempt = Some(Attempt { at, status, problem });
    }
}
