//! The `host` preset, and a backend that is not Grafana Cloud.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;
use test_support::{Backend, Background, TestHost};

use crate::{assert_has, enabled, fresh, refusal};

const HOST: &str = "preset = 'host'\ninstance_id = 'web-1'\nhost_scrape_interval = '1s'\n\
                    trace_sampling_ratio = 1\nbatch_timeout = '100ms'\n";

/// It wants a client certificate, and a token of its own for each signal.
const GATEWAY: &str = r#"daemon off; master_process off; pid ready; events { }
http {
    access_log off; client_body_temp_path temp; fastcgi_temp_path temp; proxy_temp_path temp;
    scgi_temp_path temp; uwsgi_temp_path temp;
    map "$uri $http_authorization" $is_refused {
        default 1;
        "/api/prom/push Bearer for-metrics" 0;
        "/loki/api/v1/push Basic dXNlcjpmb3ItbG9ncw==" 0;
        "~^/otlp/.* Bearer for-traces$" 0;
    }
    server {
        listen 127.0.0.1:9543 ssl;
        ssl_certificate server.pem; ssl_certificate_key server.key;
        ssl_client_certificate ca.pem; ssl_verify_client on;
        if ($is_refused) { return 401; }
        location / { proxy_pass http://127.0.0.1:9080; }
    }
}"#;

fn urls(base: &str) -> String {
    format!(
        "prom_url = '{base}/api/prom/push'\nloki_url = '{base}/loki/api/v1/push'\n\
         otlp_endpoint = '{base}/otlp'\n"
    )
}

/// The same keys for each of the three sinks.
fn each(keys: &str) -> String {
    ["prom", "loki", "otlp"].map(|sink| keys.replace("SINK", sink) + "\n").concat()
}

/// Gives the host a private authority's certificate and a client's, and starts [`GATEWAY`].
fn gateway(host: &TestHost) -> (Background, TempDir) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "private authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let issue = |name: &str| {
        let (key, names) = (KeyPair::generate().unwrap(), CertificateParams::new([name.into()]));
        [names.unwrap().signed_by(&key, &authority).unwrap().pem(), key.serialize_pem()]
    };
    let ([server, server_key], [client, client_key]) = (issue("127.0.0.1"), issue("web-1"));
    host.write("/etc/backend/ca.pem", authority.pem(), 0o644);
    host.write("/etc/backend/client.pem", client, 0o644);
    host.write("/etc/backend/client.key", client_key, 0o600);
    let directory = TempDir::new().unwrap();
    let names = ["ca.pem", "server.pem", "server.key", "nginx.conf"];
    for (name, text) in names.iter().zip([authority.pem(), server, server_key, GATEWAY.into()]) {
        std::fs::write(directory.path().join(name), text).unwrap();
    }
    let mut nginx = host.beside("bash");
    nginx.args(["-c", r#". scripts/env.sh; exec nginx "$@""#, "scripts/env.sh"]);
    nginx.arg("-p").arg(directory.path()).args(["-c", "nginx.conf", "-e", "stderr"]);
    let nginx = Background::start(&mut nginx);
    host.wait_until("ss -Htln sport = :9543 | grep -q .");
    (nginx, directory)
}

/// Sends a line and a span, and sees them and the machine's metrics arrive, each under its tenant.
fn assert_all_arrive(host: &TestHost, backend: &Backend) {
    let span = r#"{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":
        {"stringValue":"shop"}}]},"scopeSpans":[{"spans":[{"name":"checkout",
        "traceId":"5b8efff798038103d269b633813fc60c","spanId":"eee19b7ec3c1b174"}]}]}]}"#;
    host.run(&format!("curl -sf --json '{span}' http://127.0.0.1:4318/v1/traces; logger a line"));

    let series = backend.wait_for_series("node_load1").remove(0);
    let names = Vec::from_iter(series.keys());
    assert_eq!(names, ["__name__", "deployment_environment", "instance", "job"]);
    assert_eq!(series["instance"], "web-1");
    assert_eq!(backend.wait_for_log("a line").labels()["instance"], "web-1");
    let span = backend.wait_for_span("checkout").labels();
    assert_eq!((&*span["service_name"], &*span["service_instance_id"]), ("shop", "web-1"));
    for request in backend.requests() {
        let pairs = ["prom /api/prom/push", "loki /loki/api/v1/push", "otlp /otlp/v1/"];
        assert!(pairs.iter().any(|pair| request.contains(&format!(" of-{pair}"))), "{request}");
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_host_preset_delivers_over_plain_http_with_no_secret_at_all() {
    let host = fresh();
    let backend = Backend::start(&host);
    let keys = urls("http://127.0.0.1:9080") + &each("SINK_auth = 'none'\nSINK_tenant = 'of-SINK'");
    let said = refusal(&host, &enabled(&format!("{HOST}{keys}")), "url-not-https");
    assert_has(&said, &["_allow_http"]);
    let spec = enabled(&format!("{HOST}{keys}{}", each("SINK_allow_http = true")));
    host.alloy_host(&["preflight", "--online", "-f", "-"]).stdin(&spec).report().ok();

    host.apply(&spec).ok();

    assert_all_arrive(&host, &backend);
    assert_eq!(host.try_run("grep -ril decdn /etc /var/lib/alloy-host").stdout, "");
    host.alloy_host(&["doctor"]).report().ok();

    host.apply(&format!("{spec}metrics_enabled = false\notlp_enabled = false")).ok();
    assert_eq!(host.run("ss -Htln '( sport = :4317 or sport = :4318 )'"), "");
    host.run("logger logs alone");
    backend.wait_for_log("logs alone");
    assert!(!host.read("/etc/alloy/config.alloy").contains("prometheus."));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn each_signal_has_its_own_secret_behind_a_private_authority_and_a_client_certificate() {
    let host = fresh();
    let (backend, _gateway) = (Backend::start(&host), gateway(&host));
    host.write("/etc/grafana-alloy.env", "MIMIR=for-metrics\n", 0o600);
    host.write("/etc/backend/loki", "for-logs\n", 0o600);
    host.write("/etc/backend/tempo", "for-traces\n", 0o600);
    let logins = "prom_auth = 'bearer'\nprom_secret = 'MIMIR'\nloki_username = 'user'\n\
                  loki_secret = 'loki'\notlp_auth = 'bearer'\notlp_secret = 'tempo'\n\
                  secret_files = {loki = '/etc/backend/loki', tempo = '/etc/backend/tempo'}\n";
    let tls = "SINK_tenant = 'of-SINK'\nSINK_ca_file = '/etc/backend/ca.pem'\n\
               SINK_cert_file = '/etc/backend/client.pem'\nSINK_key_file = '/etc/backend/client.key'";
    let spec = enabled(&format!("{HOST}{}{logins}{}", urls("https://127.0.0.1:9543"), each(tls)));
    let probe =
        |spec: &str| host.alloy_host(&["preflight", "--online", "-f", "-"]).stdin(spec).report();
    let wrong = probe(&spec.replace("otlp_secret = 'tempo'", "otlp_secret = 'loki'"));
    assert_eq!((wrong.exit, wrong.codes().len()), (1, 1), "{wrong:?}");
    assert_has(&wrong.printed, &["OTLP", "/etc/backend/loki"]);
    let untrusted = probe(&spec.replace("prom_ca_file", "# prom_ca_file"));
    assert_eq!((untrusted.exit, untrusted.codes().len()), (1, 1), "{untrusted:?}");
    probe(&spec).ok();

    host.apply(&spec).ok();

    assert_all_arrive(&host, &backend);
    let doctor = host.alloy_host(&["doctor"]).report().ok();
    assert!(!doctor.printed.contains("for-") && !doctor.printed.contains("can't be read"));
}
