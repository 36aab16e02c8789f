//! One request, and how far it came. A library's error is never shown: it may quote the URL.

use std::io::{ErrorKind, Read};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use alloy_host_diagnostic::secret::Secret;
use jiff::Timestamp;
use rustls::CertificateError;
use ureq::http::{Request, Uri};
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{
    ConnectProxyConnector, ConnectionDetails, Connector, RustlsConnector, TcpConnector, Transport,
};
use ureq::{Agent, Error, Proxy, ProxyProtocol};

use crate::endpoint::Tls;
use crate::fault::{Fault, Stage};

pub struct Reply {
    pub status: u16,
    /// Its start, in lower case. Never to be shown: it could echo the credentials.
    pub body: String,
    /// How many seconds our clock is ahead of the server's.
    pub skew: Option<i64>,
}

pub struct Route<'a> {
    pub proxy: Option<&'a Secret>,
    pub tls: &'a Tls,
    pub timeout: Duration,
}

pub fn parse_url(url: &Secret) -> Option<Uri> {
    let uri: Uri = url.expose().parse().ok()?;
    let has_host = uri.host().is_some_and(|host| !host.is_empty());
    (has_host && matches!(uri.scheme_str(), Some("http" | "https"))).then_some(uri)
}

pub fn send(request: Request<&[u8]>, route: &Route) -> Result<Reply, Fault> {
    let stage = Arc::new(Mutex::new(if route.proxy.is_some() { Stage::Proxy } else { Stage::Dns }));
    let mut response = agent(route, &stage)?
        .run(request)
        .map_err(|error| fault(stage.lock().map_or(Stage::Dns, |stage| *stage), &error))?;
    let date = response.headers().get("date").and_then(|date| {
        jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date.as_bytes()).ok()
    });
    let skew = date.map(|date| Timestamp::now().as_second() - date.as_second());
    let mut body = Vec::new();
    // The status is the answer. A body that is cut or stalls only says less.
    let _ = response.body_mut().as_reader().take(4096).read_to_end(&mut body);
    let body = String::from_utf8_lossy(&body).to_lowercase();
    Ok(Reply { status: response.status().as_u16(), body, skew })
}

fn agent(route: &Route, stage: &Arc<Mutex<Stage>>) -> Result<Agent, Fault> {
    let is_http =
        |proxy: &Proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https);
    let proxy = route.proxy.map(|url| {
        let usable = Proxy::new(url.expose()).ok().filter(is_http);
        usable.ok_or(Fault::Proxy("is not given as an http or https URL"))
    });
    let config = alloy_host_host::http::client(route.timeout)
        .proxy(proxy.transpose()?)
        .tls_config(tls_config(route.tls)?)
        .build();
    let is_proxied = route.proxy.is_some();
    let begins = |next| Milestone { next, stage: Arc::clone(stage), is_proxied };
    let connector =
        ().chain(begins(Stage::Connection))
            .chain(ConnectProxyConnector::default())
            .chain(TcpConnector::default())
            .chain(begins(Stage::Tls))
            .chain(RustlsConnector::default())
            .chain(begins(Stage::Credentials));
    Ok(Agent::with_parts(config, connector, DefaultResolver::default()))
}

fn tls_config(tls: &Tls) -> Result<TlsConfig, Fault> {
    let roots = tls.roots.as_ref().map(|pem| RootCerts::new_with_certs(&certificates(pem)));
    let identity = tls.identity.as_ref().map(|(chain, key)| {
        let key = PrivateKey::from_pem(key.expose().as_bytes());
        key.map(|key| ClientCert::new_with_certs(&certificates(chain), key))
            .map_err(|_| Fault::Handshake("can't start: the client's key is not PEM"))
    });
    Ok(alloy_host_host::http::tls()
        .root_certs(roots.unwrap_or(RootCerts::PlatformVerifier))
        .client_cert(identity.transpose()?)
        .disable_verification(tls.skip_verify)
        .build())
}

fn certificates(pem: &Secret) -> Vec<Certificate<'static>> {
    let items = ureq::tls::parse_pem(pem.expose().as_bytes()).map_while(Result::ok);
    items
        .filter_map(|item| match item {
            PemItem::Certificate(certificate) => Some(certificate),
            _ => None,
        })
        .collect()
}

/// Notes that a stage has begun: a time-out or a reset looks the same in all of them.
#[derive(Debug)]
struct Milestone {
    next: Stage,
    stage: Arc<Mutex<Stage>>,
    is_proxied: bool,
}

impl<In: Transport> Connector<In> for Milestone {
    type Out = In;

    fn connect(&self, to: &ConnectionDetails, chained: Option<In>) -> Result<Option<In>, Error> {
        // The connection to a proxy runs through the same chain, with no proxy of its own.
        let is_to_proxy = self.is_proxied && to.config.proxy().is_none();
        if !is_to_proxy && let Ok(mut stage) = self.stage.lock() {
            *stage = self.next.max(*stage);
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
        // The system has no CA certificates at all.
        rustls::Error::General(_) => Fault::Untrusted,
        rustls::Error::InvalidMessage(_) => Fault::Handshake("fails: the port does not speak TLS"),
        rustls::Error::AlertReceived(BadCertificate | CertificateRequired | UnknownCA) => {
            Fault::Handshake("fails: it wants a client certificate that it trusts")
        }
        _ => Fault::Handshake("fails"),
    }
}
