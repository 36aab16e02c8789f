//! Asks an endpoint whether it takes our credentials, with a request that holds no data.

use std::time::Duration;

use ureq::http::{Request, Uri};

use super::endpoint::{Endpoint, Names, Protocol, Signal, Tls, basic_auth};
use super::fault::Fault;
use super::transport::{self, Reply, Route};
use super::{proxy, side_by_side};
use crate::diagnostic::{Diagnostic, Level};
use crate::host::files;
use crate::secret::Secret;
use crate::spec::Spec;
use crate::spec::connection::{self, FLEET_TOKEN, OTLP_USER, TOKEN};

pub const PATIENCE: Duration = Duration::from_secs(10);

/// Clocks that differ by fewer seconds are taken to agree.
pub const CLOCK_TOLERANCE: i64 = 60;

#[derive(Clone, Copy, Debug, Default)]
pub struct Outcome {
    pub fault: Option<Fault>,
    /// How many seconds our clock is ahead of the endpoint's.
    pub skew: Option<i64>,
}

/// A value, after the name by which the operator knows it.
type Named = (String, Secret);

/// Probes the spec's endpoints side by side. A rejection is an error, and no answer is `silence`.
///
/// `secret` looks a key up in the secret file. An endpoint with a key missing is left to the gates.
pub fn credentials<'a>(
    spec: &Spec,
    secret: impl Fn(&str) -> Option<&'a Secret>,
    silence: Level,
) -> Vec<Diagnostic> {
    let mut endpoints = endpoints_of(spec, &|key| secret(key).cloned());
    endpoints.retain(|endpoint| endpoint.protocol != Protocol::Fleet);
    let findings = side_by_side(&endpoints, |endpoint| {
        let fault = probe(endpoint, PATIENCE).fault?;
        Some(fault.diagnostic(endpoint, if fault.is_rejection() { Level::Error } else { silence }))
    });
    findings.into_iter().flatten().map(|finding| finding.file(&*spec.secret_file)).collect()
}

/// Why Alloy could not register with the spec's Fleet Management, and whether that is a rejection.
pub fn fleet<'a>(
    spec: &Spec,
    secret: impl Fn(&str) -> Option<&'a Secret>,
) -> Option<(bool, Diagnostic)> {
    let endpoints = endpoints_of(spec, &|key| secret(key).cloned());
    let endpoint = endpoints.iter().find(|endpoint| endpoint.protocol == Protocol::Fleet)?;
    let fault = probe(endpoint, PATIENCE).fault?;
    Some((fault.is_rejection(), fault.diagnostic(endpoint, Level::Error)))
}

fn endpoints_of(spec: &Spec, secret: &dyn Fn(&str) -> Option<Secret>) -> Vec<Endpoint> {
    let needed = connection::needed(spec);
    let inline = |key: &str, value: Option<&str>| Some((format!("`{key}`"), Secret::new(value?)));
    let from_file = |variable: &str| Some((variable.to_owned(), secret(variable)?));
    let setting = |key: &str| {
        let setting = needed.iter().find(|setting| setting.key == key)?;
        inline(key, setting.inline).or_else(|| from_file(setting.variable))
    };
    let otlp_user = inline("otlp_username", spec.otlp_username.as_deref())
        .or_else(|| from_file(OTLP_USER))
        .or_else(|| Some((OTLP_USER.to_owned(), setting("prom_username")?.1)));
    let roots = secret(Tls::ROOTS_VARIABLE).and_then(|path| files::text(path.expose()));
    let roots = roots.as_deref().map(Tls::beside_the_systems);
    let endpoint = |(protocol, url, user): (Protocol, Option<Named>, Option<Named>)| {
        let ((url_name, url), (user_name, user)) = (url?, user?);
        let own_token = from_file(FLEET_TOKEN).filter(|_| protocol == Protocol::Fleet);
        let (token_name, token) = own_token.or_else(|| from_file(TOKEN))?;
        let url = protocol.url(url.expose());
        // Of Alloy's clients, only the OTLP exporter reads the proxy variables unasked.
        let implied = proxy::from_environment(&url, secret)
            .filter(|_| matches!(protocol, Protocol::Otlp(_)))
            .map(|(variable, proxy)| (variable.to_owned(), proxy));
        let (proxy_name, proxy) =
            inline("proxy_url", spec.proxy_url.as_deref()).or(implied).unzip();
        Some(Endpoint {
            protocol,
            url,
            headers: vec![basic_auth(user.expose(), token.expose())],
            proxy,
            tls: Tls { roots: roots.clone(), ..Tls::default() },
            names: Names {
                url: url_name,
                user: user_name,
                token: token_name,
                proxy: proxy_name.unwrap_or("`proxy_url`".into()),
            },
        })
    };
    let all = [
        (Protocol::RemoteWrite, setting("prom_url"), setting("prom_username")),
        (Protocol::Loki, setting("loki_url"), setting("loki_username")),
        (Protocol::Otlp(Signal::Traces), setting("otlp_endpoint"), otlp_user),
        (
            Protocol::Fleet,
            inline("fleet_url", spec.fleet_url.as_deref()),
            inline("fleet_username", spec.fleet_username.as_deref()),
        ),
    ];
    all.into_iter().filter_map(endpoint).collect()
}

pub fn probe(endpoint: &Endpoint, patience: Duration) -> Outcome {
    let failed = |fault| Outcome { fault: Some(fault), skew: None };
    let Some(uri) = transport::parse_url(&endpoint.url) else { return failed(Fault::BadUrl) };
    let Some(request) = empty_request(endpoint, &uri) else { return failed(Fault::BadHeader) };
    let route = Route { proxy: endpoint.proxy.as_ref(), tls: &endpoint.tls, patience };
    match transport::send(request, &route) {
        Ok(reply) => Outcome { fault: judge(endpoint.protocol, &reply), skew: reply.skew },
        Err(Fault::Clock(_)) => failed(match unverified_skew(&uri, &route) {
            Some(skew) if skew.abs() < CLOCK_TOLERANCE => Fault::Expired,
            skew => Fault::Clock(skew),
        }),
        Err(fault) => failed(fault),
    }
}

fn empty_request(endpoint: &Endpoint, uri: &Uri) -> Option<Request<&'static [u8]>> {
    let mut request = Request::post(uri);
    for (name, value) in &endpoint.headers {
        request = request.header(name, value.expose());
    }
    let body = match endpoint.protocol {
        Protocol::RemoteWrite => {
            let request = request
                .header("Content-Type", "application/x-protobuf")
                .header("Content-Encoding", "snappy")
                .header("X-Prometheus-Remote-Write-Version", "0.1.0");
            // An empty `WriteRequest` is no bytes, which snappy writes as their number.
            return request.body(&[0][..]).ok();
        }
        Protocol::Loki => r#"{"streams":[]}"#,
        Protocol::Otlp(Signal::Metrics) => r#"{"resourceMetrics":[]}"#,
        Protocol::Otlp(Signal::Logs) => r#"{"resourceLogs":[]}"#,
        Protocol::Otlp(Signal::Traces) => r#"{"resourceSpans":[]}"#,
        // Registering would create a collector, so this lists those with an id that none has.
        Protocol::Fleet => r#"{"matchers":["collector.ID=\"alloy-host-probe\""]}"#,
    };
    request.header("Content-Type", "application/json").body(body.as_bytes()).ok()
}

/// Grafana Cloud's texts are no contract, so a refusal in other words is still a refusal.
fn judge(protocol: Protocol, Reply { status, body, .. }: &Reply) -> Option<Fault> {
    let says = |words| body.contains(words);
    Some(match *status {
        200 if body.trim_start().starts_with('<') => Fault::Path(200),
        200..300 => return None,
        // Loki looks at the credentials first, and then misses the streams.
        422 if protocol == Protocol::Loki => return None,
        400 if protocol == Protocol::Loki && says("at least one valid stream") => return None,
        300..400 => Fault::Redirect(*status),
        400 if says("https server") || says("https port") => Fault::Path(400),
        401 | 403 if says("invalid token") => Fault::Token,
        401 | 403 if says("invalid scope") => Fault::Scope,
        401 | 403 if says("invalid authentication credentials") => Fault::Instance,
        401 | 403 if says("host is not found") => Fault::OtherHost,
        401 | 403 => Fault::Credentials(*status),
        404 | 405 | 410 | 415 => Fault::Path(*status),
        407 => Fault::ProxyRefuses(407),
        408 | 429 | 500.. => Fault::Unavailable(*status),
        _ => Fault::Unclear(*status),
    })
}

/// Tells a wrong clock from an old certificate. As the server is not verified, it is sent no
/// credentials and no part of the URL but its own name.
fn unverified_skew(uri: &Uri, route: &Route) -> Option<i64> {
    let root = format!("https://{}:{}/", uri.host()?, uri.port_u16().unwrap_or(443));
    let tls = Tls { skip_verify: true, ..Tls::default() };
    let request = Request::get(root).body(&[][..]).ok()?;
    transport::send(request, &Route { tls: &tls, ..*route }).ok()?.skew
}
