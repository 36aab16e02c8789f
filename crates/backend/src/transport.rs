//! Sends requests to one URL, and tracks the stage that each reached. A library's error is never shown: it may quote the URL.

use std::io::{ErrorKind, Read};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use alloy_host_diagnostic::secret::Secret;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use rustls::CertificateError;
use ureq::config::Config;
use ureq::http::header::{CONTENT_TYPE, DATE, RETRY_AFTER};
use ureq::http::{HeaderMap, HeaderName, Request, Uri};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    ConnectProxyConnector, ConnectionDetails, Connector, NextTimeout, TcpConnector, Transport,
};
use ureq::{Agent, Error, Proxy, ProxyProtocol};

use crate::endpoint::Tls;
use crate::fault::{Fault, Stage};
use crate::forwarding::{Forwarding, ForwardingConnector};
use crate::reply::Reply;
use crate::tls::TlsConnector;

const MAX_REPLY: u64 = 64 << 10;

/// It sends one request at a time, and keeps its connection for the next.
pub struct Client {
    agent: Agent,
    uri: Uri,
    forwarding: Option<Forwarding>,
    /// How far the present request has come.
    progress: Progress,
}

pub fn parse_url(url: &Secret) -> Option<Uri> {
    let uri: Uri = url.expose().parse().ok()?;
    let has_host = uri.host().is_some_and(|host| !host.is_empty());
    (has_host && matches!(uri.scheme_str(), Some("http" | "https"))).then_some(uri)
}

impl Client {
    pub fn new(
        uri: Uri,
        proxy: Option<&Secret>,
        tls: &Tls,
        timeout: Duration,
    ) -> Result<Self, Fault> {
        let first_stage = if proxy.is_some() { Stage::Proxy } else { Stage::Dns };
        let (tunnel, forwarding) = match proxy.map(parse_proxy).transpose()? {
            Some(proxy) if uri.scheme_str() == Some("http") => {
                (None, Some(Forwarding::new(proxy, &uri)))
            }
            proxy => (proxy, None),
        };
        let progress = Progress(Arc::new(Mutex::new(first_stage)));
        let (is_tunnelled, is_forwarded) = (tunnel.is_some(), forwarding.is_some());
        // Where the proxy takes the whole request, every earlier stage concerns the proxy.
        let begins = |next: Stage| Milestone {
            next: if is_forwarded && next < Stage::Credentials {
                Stage::Proxy
            } else {
                next.max(first_stage)
            },
            progress: progress.clone(),
            is_tunnelled,
        };
        let connector =
            ().chain(begins(Stage::Connection))
                .chain(ConnectProxyConnector::default())
                .chain(TcpConnector::default())
                .chain(begins(Stage::Tls))
                .chain(TlsConnector::new(tls)?)
                .chain(ForwardingConnector(forwarding.clone()))
                .chain(begins(Stage::Credentials));
        let config = alloy_host_host::http::client(timeout).proxy(tunnel).build();
        let lookup = Lookup { stage: first_stage, progress: progress.clone() };
        Ok(Self { agent: Agent::with_parts(config, connector, lookup), uri, forwarding, progress })
    }

    /// The request's own URI is not used.
    pub fn send(&mut self, mut request: Request<&[u8]>) -> Result<Reply, Fault> {
        *request.uri_mut() = self.uri.clone();
        if let Some(forwarding) = &self.forwarding {
            forwarding.readdress(&mut request).ok_or(Fault::BadUrl)?;
        }
        // A connection that is still open has passed all the earlier stages.
        self.progress.set(Stage::Credentials);
        let mut response =
            self.agent.run(request).map_err(|error| fault(self.progress.get(), &error))?;
        let mut body = Vec::new();
        // The status decides the result, so a body that is cut short or stalls is not an error.
        let _ = response.body_mut().as_reader().take(MAX_REPLY).read_to_end(&mut body);
        let headers = response.headers();
        let kind = headers.get(CONTENT_TYPE).map_or(&b""[..], |kind| kind.as_bytes());
        Ok(Reply {
            status: response.status().as_u16(),
            body,
            is_protobuf: kind.starts_with(b"application/x-protobuf"),
            skew: date(headers, DATE).map(|date| Timestamp::now().as_second() - date.as_second()),
            retry_after: retry_after(headers),
        })
    }
}

fn parse_proxy(url: &Secret) -> Result<Proxy, Fault> {
    let is_http =
        |proxy: &Proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https);
    let usable = Proxy::new(url.expose()).ok().filter(is_http);
    usable.ok_or(Fault::Proxy("is not given as an http or https URL"))
}

fn date(headers: &HeaderMap, name: HeaderName) -> Option<Timestamp> {
    DateTimeParser::new().parse_timestamp(headers.get(name)?.as_bytes()).ok()
}

/// `Retry-After` is a number of seconds, or a date by the server's clock.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    if let Ok(seconds) = headers.get(RETRY_AFTER)?.to_str().ok()?.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let now = date(headers, DATE).unwrap_or_else(Timestamp::now);
    date(headers, RETRY_AFTER)?.duration_since(now).try_into().ok()
}

/// A time-out or a reset looks the same in every stage, so the stage is noted as it begins.
#[derive(Clone, Debug)]
struct Progress(Arc<Mutex<Stage>>);

impl Progress {
    fn set(&self, stage: Stage) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = stage;
    }

    fn get(&self) -> Stage {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug)]
struct Lookup {
    /// The stage to report if the name does not resolve.
    stage: Stage,
    progress: Progress,
}

impl Resolver for Lookup {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, Error> {
        let addresses = DefaultResolver::default().resolve(uri, config, timeout);
        addresses.inspect_err(|_| self.progress.set(self.stage))
    }
}

#[derive(Debug)]
struct Milestone {
    next: Stage,
    progress: Progress,
    is_tunnelled: bool,
}

impl<In: Transport> Connector<In> for Milestone {
    type Out = In;

    fn connect(&self, to: &ConnectionDetails, chained: Option<In>) -> Result<Option<In>, Error> {
        // The connection to a proxy runs through the same chain, with no proxy of its own.
        let is_to_proxy = self.is_tunnelled && to.config.proxy().is_none();
        if !is_to_proxy {
            self.progress.set(self.next);
        }
        Ok(chained)
    }
}

fn fault(stage: Stage, error: &Error) -> Fault {
    let (kind, tls) = match error {
        Error::Timeout(_) => (ErrorKind::TimedOut, None),
        Error::Io(io) => (io.kind(), io.get_ref().and_then(|inner| inner.downcast_ref())),
        Error::Rustls(tls) => (ErrorKind::Other, Some(tls)),
        Error::ConnectProxyFailed(reason) => {
            let status = reason.rsplit('/').next().and_then(|status| status.parse().ok());
            return status.map_or(Fault::Proxy("hangs up"), Fault::ProxyRefuses);
        }
        _ => (ErrorKind::Other, None),
    };
    match (stage, kind, tls) {
        (Stage::Dns, ErrorKind::TimedOut, _) => Fault::Dns("gets no answer from DNS"),
        (Stage::Dns, ..) => Fault::Dns("does not resolve"),
        (Stage::Connection, ErrorKind::ConnectionRefused, _) => Fault::Connection("is refused"),
        (Stage::Connection, ErrorKind::TimedOut, _) => Fault::Connection("times out"),
        (Stage::Connection, ErrorKind::PermissionDenied, _) => Fault::Connection("is forbidden"),
        (Stage::Connection, ..) => Fault::Connection("has no route"),
        (Stage::Proxy, _, Some(_)) => Fault::Proxy("fails its own TLS handshake"),
        (Stage::Proxy, ErrorKind::ConnectionRefused, _) => Fault::Proxy("refuses the connection"),
        (Stage::Proxy, ErrorKind::TimedOut, _) => Fault::Proxy("does not answer"),
        (Stage::Proxy, ..) => Fault::Proxy("can't be found, or is no HTTP proxy"),
        (_, _, Some(tls)) => tls_fault(tls),
        (Stage::Tls, ErrorKind::TimedOut, _) => Fault::Handshake("times out"),
        (Stage::Tls, ..) => Fault::Handshake("is cut off"),
        _ => Fault::Silent,
    }
}

fn tls_fault(error: &rustls::Error) -> Fault {
    use CertificateError::*;
    use rustls::AlertDescription::{BadCertificate, CertificateRequired, UnknownCA};

    match error {
        rustls::Error::InvalidCertificate(problem) => match problem {
            Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. } => {
                Fault::Clock(None)
            }
            NotValidForName | NotValidForNameContext { .. } => Fault::WrongName,
            _ => Fault::Untrusted,
        },
        rustls::Error::InvalidMessage(_) => Fault::Handshake("fails: the port does not speak TLS"),
        rustls::Error::AlertReceived(BadCertificate | CertificateRequired | UnknownCA) => {
            Fault::Handshake("fails: it wants a client certificate that it trusts")
        }
        _ => Fault::Handshake("fails"),
    }
}
