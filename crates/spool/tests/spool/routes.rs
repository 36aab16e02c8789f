//! Each of a backend's keys, as the backend sees it.

use std::fs;
use std::sync::Arc;

use alloy_host_desired::spool::{Login, Route, Sink, Value};
use alloy_host_diagnostic::secret::basic_auth;
use alloy_host_spool::Destination::{Loki, OtlpTraces};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};

use crate::backend::Backend;
use crate::scene::{Scene, TOKEN, eventually, inline, message, token};

fn route(scene: &mut Scene) -> &mut Route {
    scene.settings.routes.get_mut(&Sink::Loki).unwrap()
}

fn file(scene: &Scene, name: &str, text: &str) -> Value {
    let path = scene.directory.path().join(name);
    fs::write(&path, text).unwrap();
    Value::File { credential: name.into(), path: path.to_str().unwrap().into() }
}

#[test]
fn each_kind_of_login_reaches_the_backend_and_alloys_own_does_not() {
    let mut scene = Scene::new(Backend::start(None));
    let unset = Value::Variable { variable: "UNSET".into() };
    for (login, expected) in [
        (Login::None, None),
        (Login::Bearer { token: token() }, Some(format!("Bearer {TOKEN}"))),
        (Login::Bearer { token: file(&scene, "token", "abc\n") }, Some("Bearer abc".into())),
        (
            Login::Basic { users: vec![unset, inline("7")], password: token() },
            Some(basic_auth("7", TOKEN).expose().into()),
        ),
    ] {
        route(&mut scene).login = login;
        scene.start();
        let headers = [("Authorization", "Basic b2xk"), ("User-Agent", "Alloy/1")];
        scene.post(Loki, &headers, &message(Loki, 1, &[]));
        scene.settled(Loki);
        scene.stop();

        let request = scene.backend.received().pop().unwrap();
        assert_eq!(request.headers.get("authorization"), expected.as_ref());
        assert_eq!((&*request.line, &*request.headers["user-agent"]), ("POST /loki", "Alloy/1"));
    }
}

#[test]
fn a_pipelines_own_tenant_wins_over_the_specs() {
    let mut scene = Scene::new(Backend::start(None));
    route(&mut scene).tenant = Some("spec".into());
    scene.start();
    scene.send(Loki, [1]);
    scene.post(Loki, &[("X-Scope-OrgID", "own")], &message(Loki, 2, &[]));
    scene.settled(Loki);

    let tenants =
        scene.backend.received().into_iter().map(|it| it.headers["x-scope-orgid"].clone());
    assert_eq!(Vec::from_iter(tenants), ["spec", "own"]);
}

#[test]
fn plain_http_goes_to_a_proxy_whole() {
    let mut scene = Scene::new(Backend::start(None));
    let proxy_url = Some(format!("http://ops:p%40ss@{}", scene.backend.address));
    *route(&mut scene) = Route { proxy_url, ..Route::to(inline("http://loki.test:3100/push?a=b")) };
    scene.start();
    for number in 0..2 {
        scene.send(Loki, [number]);
        scene.settled(Loki);
    }

    assert_eq!(scene.backend.taken(), [0, 1]);
    for request in scene.backend.received() {
        assert_eq!(request.line, "POST http://loki.test:3100/push?a=b");
        assert_eq!(request.headers["host"], "loki.test:3100");
        assert_eq!(request.headers["proxy-authorization"], basic_auth("ops", "p@ss").expose());
    }
}

#[test]
fn without_its_secret_or_its_route_it_keeps_what_comes() {
    let mut scene = Scene::new(Backend::start(None));
    let whole = scene.settings.clone();
    route(&mut scene).login = Login::Bearer { token: Value::Variable { variable: "UNSET".into() } };
    scene.settings.routes.remove(&Sink::Otlp);
    scene.start();
    scene.send(Loki, [1]);
    scene.send(OtlpTraces, [1]);
    eventually("a try", || scene.stats(Loki).problem().is_some_and(|it| it.is_rejection));
    scene.stop();
    assert!(scene.backend.received().is_empty());

    scene.settings = whole;
    scene.start();

    assert_eq!([Loki, OtlpTraces].map(|to| scene.settled(to).delivered.items), [1, 1]);
}

/// As `openssl req -x509` makes one: it signs itself, and says that it is a CA.
fn self_signed(name: &str, last_year: i32) -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::new([name.to_owned()]).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// Whether a request reaches a server that has `own` as its certificate, and asks for a client's.
fn arrives(
    own: &CertifiedIssuer<KeyPair>,
    trusted: &str,
    has_identity: bool,
) -> Result<(), String> {
    let (clients, key) = (self_signed("clients", 2100), KeyPair::generate().unwrap());
    let client = CertificateParams::new([]).unwrap().signed_by(&key, &clients).unwrap();
    let mut roots = RootCertStore::empty();
    roots.add(clients.der().clone()).unwrap();
    let crypto = alloy_host_host::http::crypto();
    let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), crypto.clone());
    let tls = ServerConfig::builder_with_provider(crypto)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(verifier.build().unwrap())
        .with_single_cert(
            vec![own.der().clone()],
            PrivateKeyDer::Pkcs8(own.key().serialize_der().into()),
        );
    let mut scene = Scene::new(Backend::start(Some(Arc::new(tls.unwrap()))));
    *route(&mut scene) = Route {
        ca_file: Some(file(&scene, "ca", trusted)),
        cert_file: has_identity.then(|| file(&scene, "cert", &client.pem())),
        key_file: has_identity.then(|| file(&scene, "key", &key.serialize_pem())),
        ..Route::to(inline(format!("https://{}/", scene.backend.address)))
    };
    scene.start();
    scene.send(Loki, [1]);
    eventually("a try", || scene.stats(Loki).last_attempt.is_some());
    match scene.stats(Loki).problem() {
        Some(problem) => Err(problem.message.clone()),
        None => (scene.backend.taken() == [1]).then_some(()).ok_or(String::new()),
    }
}

#[test]
fn a_server_is_trusted_by_its_own_certificate_and_is_shown_the_clients() {
    let good = self_signed("127.0.0.1", 2100);
    let (misnamed, expired) = (self_signed("other.test", 2100), self_signed("127.0.0.1", 2001));

    assert_eq!(arrives(&good, &good.pem(), true), Ok(()));

    assert!(arrives(&good, &good.pem(), false).is_err());
    assert!(arrives(&good, &misnamed.pem(), true).unwrap_err().contains("does not trust"));
    assert!(arrives(&misnamed, &misnamed.pem(), true).unwrap_err().contains("another name"));
    assert!(arrives(&expired, &expired.pem(), true).unwrap_err().contains("out of date"));
}
