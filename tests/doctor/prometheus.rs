//! The remote-write probe against a real Prometheus, with TLS and basic auth.

use std::process::Stdio;

use nix::sched::{CloneFlags, setns};

use crate::scene::{Scene, assert_error, basic, discreet, online, set_secret};
use crate::support::{Background, TOKEN, TestHost, eventually};

/// [`TOKEN`], as bcrypt has it.
const HASH: &str = "$2b$04$abcdefghijklmnopqrstuuD0qV57CvI2uMRcIoarf7zZxFf2rjsmS";
const WRITE: &str = "https://prometheus.test:9091/api/v1/write";

/// Asks as the right user, from the host's network. `None` until Prometheus is ready.
fn ask(host: &TestHost, path: &str, body: Option<&[u8]>) -> Option<String> {
    let tls = ureq::tls::TlsConfig::builder()
        .unversioned_rustls_crypto_provider(crate::mock::provider())
        .disable_verification(true);
    let config = ureq::Agent::config_builder().proxy(None).tls_config(tls.build());
    let (agent, network) = (ureq::Agent::from(config.build()), host.network());
    let (url, login) = (format!("https://127.0.0.1:9091{path}"), basic("111111", TOKEN));
    let request = || {
        setns(network, CloneFlags::CLONE_NEWNET).unwrap();
        let reply = match body {
            Some(body) => agent.post(url).header("Authorization", login).send(body),
            None => agent.get(url).header("Authorization", login).call(),
        };
        reply.ok()?.body_mut().read_to_string().ok()
    };
    std::thread::scope(|scope| scope.spawn(request).join().unwrap())
}

/// A `WriteRequest` with one sample of `m`, as one snappy literal.
fn one_sample() -> Vec<u8> {
    let label = b"\x0a\x0d\x0a\x08__name__\x12\x01m";
    let sample = b"\x12\x0b\x09\0\0\0\0\0\0\xf0\x3f\x10\x01";
    [&[30, 29 << 2, 0x0a, 28][..], label, sample].concat()
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn prometheus_judges_the_probe_and_stores_nothing() {
    let Scene { host, .. } = &Scene::new();
    let directory = tempfile::tempdir().unwrap();
    let (certificate, key) = host.server_identity();
    let web = serde_json::json!({
        "tls_server_config": { "cert_file": certificate, "key_file": key },
        "basic_auth_users": { "111111": HASH },
    });
    std::fs::write(directory.path().join("web.yml"), web.to_string()).unwrap();
    let mut prometheus = host.beside("prometheus");
    prometheus.current_dir(&directory).stderr(Stdio::null()).args([
        "--config.file=/dev/null",
        "--storage.tsdb.path=data",
        "--web.config.file=web.yml",
        "--web.listen-address=127.0.0.1:9091",
        "--web.enable-remote-write-receiver",
    ]);
    let _prometheus = Background::start(&mut prometheus);
    eventually("Prometheus to start", || ask(host, "/-/ready", None));
    let names = || ask(host, "/api/v1/label/__name__/values", None).unwrap();

    set_secret(host, "GC_PROM_REMOTE_WRITE_URL", WRITE);
    discreet(online(host, "")).ok();

    let metrics = ask(host, "/metrics", None).unwrap();
    assert!(metrics.contains(r#"http_requests_total{code="204",handler="/api/v1/write"} 1"#));
    assert!(metrics.contains("\nprometheus_tsdb_head_series 0\n"));
    assert!(names().contains(r#""data":[]"#));
    // A real write does show there.
    ask(host, "/api/v1/write", Some(&one_sample())).unwrap();
    assert!(names().contains(r#""data":["m"]"#));

    let wrong_user = discreet(online(host, "prom_username = '7'"));
    assert_error(&wrong_user, "credentials-rejected", "`prom_username`");
    set_secret(host, "GC_PROM_REMOTE_WRITE_URL", "https://prometheus.test:9091/api/prom/push");
    assert_error(&discreet(online(host, "")), "wrong-url", "GC_PROM_REMOTE_WRITE_URL");
    set_secret(host, "GC_PROM_REMOTE_WRITE_URL", WRITE);
    set_secret(host, "GC_API_TOKEN", "glc_planted0but0wrong");
    assert_error(&discreet(online(host, "")), "credentials-rejected", "GC_API_TOKEN");
}
