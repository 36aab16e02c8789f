//! JSON over HTTP, with pacing, retries and back-off.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::secret::{Secret, mask};
use alloy_host_host::{fault, http};
use indicatif::ProgressBar;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::{Method, Request};

use crate::code::Code;
use crate::input::names::ApiUrl;

const TIMEOUT: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const ATTEMPTS: u32 = 6;
const MAX_REPLY_BYTES: u64 = 256 << 20;

#[derive(Clone)]
pub struct Client {
    remote: ureq::Agent,
    local: ureq::Agent,
    /// The longest that one call waits, for a rate limit or between attempts.
    pub max_wait: Duration,
    pub progress: ProgressBar,
}

pub struct Call<'a> {
    /// Names the service in messages.
    pub service: &'static str,
    pub method: Method,
    pub base: &'a ApiUrl,
    pub path: &'a str,
    pub headers: Vec<(&'static str, Secret)>,
    pub body: Option<&'a Value>,
    pub limiter: Option<&'a RateLimiter>,
    /// A status by which this service says "not yet".
    pub retry_on: Option<u16>,
}

pub struct Reply {
    pub status: u16,
    /// Null unless it was JSON.
    pub body: Value,
    pub location: Option<String>,
    retry_after: Option<Duration>,
    /// "Vault answered GET /v1/... with HTTP 403: permission denied"
    summary: String,
}

/// At most `limit` calls in any one `period`.
pub struct RateLimiter {
    limit: usize,
    period: Duration,
    answered: Mutex<VecDeque<Instant>>,
}

impl RateLimiter {
    pub fn new(limit: u32, period: Duration) -> Self {
        Self { limit: limit as usize, period, answered: Mutex::default() }
    }

    fn until_free(&self) -> Duration {
        let answered = self.answered.lock().ok().filter(|answered| answered.len() >= self.limit);
        let oldest = answered.and_then(|answered| answered.front().copied());
        oldest.map_or(Duration::ZERO, |oldest| self.period.saturating_sub(oldest.elapsed()))
    }

    /// Records a call at the time of its reply, since the server may have counted it as late as that.
    fn count(&self) {
        if let Ok(mut answered) = self.answered.lock() {
            answered.push_back(Instant::now());
            if answered.len() > self.limit {
                answered.pop_front();
            }
        }
    }
}

impl Client {
    pub fn new(max_wait: Duration, progress: ProgressBar) -> Self {
        let remote = http::client(TIMEOUT).build().into();
        Self { remote, local: http::loopback(TIMEOUT), max_wait, progress }
    }

    /// Sends a call, with retries. So each caller must cope with a write that was already made.
    pub fn send(&self, call: &Call) -> Result<Reply, Diagnostic> {
        let (mut waited, mut pause, mut attempts) = (Duration::ZERO, FIRST_PAUSE, 0);
        loop {
            let paced = call.limiter.map_or(Duration::ZERO, RateLimiter::until_free);
            // `--max-wait` does not apply to a pause of up to a second.
            if paced > self.max_wait.max(Duration::from_secs(1)) {
                return Err(rate_limited(call, paced));
            }
            self.sleep(call, paced);
            let outcome = self.attempt(call);
            call.limiter.into_iter().for_each(RateLimiter::count);
            attempts += 1;

            let status = outcome.as_ref().map(|reply| reply.status).ok();
            let asked = outcome.as_ref().ok().and_then(|reply| reply.retry_after);
            let wait = asked.unwrap_or_default().max(jittered(pause));
            let may_wait = waited.saturating_add(wait) <= self.max_wait;
            let may_retry = may_wait && attempts < ATTEMPTS;
            match status {
                Some(429) if !may_wait => return Err(rate_limited(call, wait)),
                Some(429) => {}
                None | Some(408 | 500..) if !may_retry => {
                    let cause = outcome.map_or_else(|cause| cause, |reply| reply.summary);
                    let help = "check the address, and run again: it goes on where it stopped";
                    return Err(Code::ApiUnavailable.error(cause).help(help));
                }
                None | Some(408 | 500..) => {}
                Some(_) if status == call.retry_on && may_retry => {}
                Some(_) => {
                    return outcome.map_err(|cause| Code::ApiUnavailable.error(cause));
                }
            }
            self.sleep(call, wait);
            waited += wait;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    fn attempt(&self, call: &Call) -> Result<Reply, String> {
        let url = call.base.join(call.path);
        let action = format!("{} {}", call.method, url.split('?').next().unwrap_or_default());
        let failed =
            |cause: ureq::Error| format!("{} did not answer {action}: {cause}", call.service);

        let mut request = Request::builder().method(call.method.clone()).uri(&url);
        for (name, value) in &call.headers {
            request = request.header(*name, value.expose());
        }
        let agent = if call.base.is_loopback() { &self.local } else { &self.remote };
        let sent = match call.body {
            Some(body) => {
                let request = request.header("Content-Type", "application/json");
                request.body(body.to_string()).map(|request| agent.run(request))
            }
            None => request.body(()).map(|request| agent.run(request)),
        };
        let mut reply = sent.map_err(ureq::Error::from).flatten().map_err(failed)?;
        let bytes = reply.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec();
        let body = serde_json::from_slice(&bytes.map_err(failed)?).unwrap_or_default();

        if call.method != Method::GET {
            fault::point().map_err(|cause| cause.to_string())?;
        }

        let status = reply.status().as_u16();
        let header = |name: &str| reply.headers().get(name)?.to_str().ok();
        Ok(Reply {
            status,
            location: header("Location").map(str::to_owned),
            retry_after: header("Retry-After").and_then(delay),
            summary: format!("{} answered {action} with HTTP {status}", call.service)
                + &server_message(&body, call),
            body,
        })
    }

    fn sleep(&self, call: &Call, time: Duration) {
        let message = self.progress.message();
        if time > Duration::from_secs(1) {
            self.progress.set_message(format!("waiting {} s for {}", time.as_secs(), call.service));
        }
        std::thread::sleep(time);
        self.progress.set_message(message);
    }
}

impl Reply {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn refusal(&self) -> Diagnostic {
        Code::ApiRefused.error(&self.summary)
    }

    /// The cause is left out, as serde would quote the reply, which may hold a token.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Diagnostic> {
        T::deserialize(&self.body).map_err(|_| {
            Code::ApiRefused
                .error(format!("{}, in a form unknown to us", self.summary))
                .help("check that the address is that of the API")
        })
    }
}

/// The server's own words, from wherever this service puts them, without any credential.
fn server_message(body: &Value, call: &Call) -> String {
    let fields = ["/message", "/error", "/errors/0"];
    let Some(text) = fields.iter().find_map(|field| body.pointer(field)?.as_str()) else {
        return String::new();
    };
    let mut text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for credential in call.headers.iter().filter_map(|(_, value)| value.expose().rsplit(' ').next())
    {
        text = text.replace(credential, "<redacted>");
    }
    format!(": {}", mask(&text).chars().take(300).collect::<String>())
}

/// `Retry-After` is seconds, or a date.
fn delay(header: &str) -> Option<Duration> {
    header.trim().parse().map(Duration::from_secs).ok().or_else(|| {
        let time = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok()?;
        time.duration_since(jiff::Timestamp::now()).try_into().ok()
    })
}

/// Lengthens a pause by up to a quarter, so that runs that failed together don't retry together.
fn jittered(pause: Duration) -> Duration {
    pause + pause * (getrandom::u32().unwrap_or(0) % 256) / 1024
}

fn rate_limited(call: &Call, wait: Duration) -> Diagnostic {
    let seconds = wait.as_secs().max(1);
    let message = format!("{}'s rate limit allows the next request in {seconds} s", call.service);
    Code::RateLimited
        .error(message)
        .help("run again then, and it goes on where it stopped; or wait, with `--max-wait 1h`")
}
