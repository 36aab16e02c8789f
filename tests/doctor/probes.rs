//! `preflight --online`, against every kind of reply and of silence.

use jiff::SignedDuration;

use crate::mock::{Answer, Identity, Mock, refusal, reply};
use crate::scene::{Scene, assert_error, basic, discreet, online, set_secret};
use crate::support::TOKEN;

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn each_endpoint_is_sent_its_own_user_and_no_data() {
    let Scene { host, prometheus, otlp, loki } = &Scene::new();
    let before = host.snapshot();

    discreet(online(host, "")).ok();

    for (mock, line, user, body) in [
        (prometheus, "POST /api/prom/push", "111111", "\0"),
        (loki, "POST /loki/api/v1/push", "222222", r#"{"streams":[]}"#),
        (otlp, "POST /otlp/v1/traces", "111111", r#"{"resourceSpans":[]}"#),
    ] {
        let [request] = &mock.requests()[..] else { panic!("not one {line}") };
        assert_eq!((&*request.line, &*request.body), (line, body));
        assert_eq!(request.header("authorization"), Some(&*basic(user, TOKEN)));
    }
    host.snapshot().assert_same(&before);

    set_secret(host, "GC_OTLP_USERNAME", "333333");
    discreet(online(host, "logs_enabled = false\nprom_username = '444'")).ok();
    assert_eq!(otlp.requests()[0].header("authorization"), Some(&*basic("333333", TOKEN)));
    assert_eq!(prometheus.requests()[0].header("authorization"), Some(&*basic("444", TOKEN)));
    assert!(loki.requests().is_empty());

    host.preflight(&crate::scene::spec("")).ok();
    assert!(prometheus.requests().is_empty(), "only --online asks");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn each_reply_is_told_apart_and_never_quoted() {
    let Scene { host, prometheus, otlp, loki } = &Scene::new();
    for (mock, url, user, scope) in [
        (prometheus, "GC_PROM_REMOTE_WRITE_URL", "GC_PROM_USERNAME", "metrics:write"),
        (loki, "GC_LOKI_URL", "GC_LOKI_USERNAME", "logs:write"),
        (otlp, "GC_OTLP_ENDPOINT", "GC_OTLP_USERNAME", "traces:write"),
    ] {
        for (answer, code, words) in [
            (refusal(&format!("invalid token {TOKEN}")), "token-rejected", "GC_API_TOKEN"),
            (refusal("invalid scope requested"), "scope-missing", scope),
            (refusal("invalid authentication credentials"), "instance-rejected", user),
            (refusal("cannot be upgraded because the host is not found"), "instance-rejected", url),
            (reply(403, TOKEN), "credentials-rejected", user),
            (reply(404, "404 page not found"), "wrong-url", url),
            (reply(405, ""), "wrong-url", "HTTP 405"),
            (reply(200, "<!DOCTYPE html>"), "wrong-url", "web page"),
            (reply(400, TOKEN), "endpoint-unavailable", "says nothing"),
            (reply(429, ""), "endpoint-unavailable", "limit"),
            (reply(503, TOKEN), "endpoint-unavailable", "HTTP 503"),
            (Answer::HangUp, "endpoint-unavailable", "no HTTP reply"),
        ] {
            mock.answer(answer);
            assert_error(&discreet(online(host, "")), code, words);
        }
        mock.answer(reply(204, ""));
    }
    // Only from Loki does this mean that the credentials passed.
    otlp.answer(reply(422, ""));
    assert_error(&discreet(online(host, "")), "endpoint-unavailable", "HTTP 422");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn an_endpoint_that_never_answers_is_given_up_on() {
    let Scene { host, otlp, .. } = &Scene::new();
    otlp.answer(Answer::Stall);
    assert_error(&discreet(online(host, "")), "endpoint-unavailable", "no HTTP reply");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn credentials_never_follow_a_redirect() {
    let Scene { host, loki, .. } = &Scene::new();
    let elsewhere = Mock::https(host, 9500, reply(204, ""));
    for status in [301, 302, 303, 307, 308] {
        loki.answer(Answer::Reply(
            status,
            "Location: https://loki.test:9500/\r\n".into(),
            "".into(),
        ));
        assert_error(&discreet(online(host, "")), "wrong-url", "redirect");
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn dns_connection_tls_and_clock_faults_are_told_apart() {
    let Scene { host, loki, .. } = &Scene::new();
    set_secret(host, "SSL_CERT_FILE", "/etc/roots.pem");
    let probe = |identity: Identity, is_trusted: bool| {
        host.write("/etc/roots.pem", if is_trusted { &identity.0 } else { "" }, 0o644);
        loki.present(Some(identity));
        discreet(online(host, ""))
    };
    let made = Identity::self_signed;

    assert_error(&probe(made("loki.test", 2000..2999), false), "tls-failed", "does not trust");
    assert_error(&probe(made("other.test", 2000..2999), true), "tls-failed", "another name");
    assert!(loki.requests().is_empty());
    assert_error(&probe(made("loki.test", 2000..2001), true), "tls-failed", "renewed");
    loki.set_clock_ahead(SignedDuration::from_hours(24 * 400));
    assert_error(&probe(made("loki.test", 2998..2999), true), "clock-skew", "400 days behind");
    let unverified = loki.requests();
    assert_eq!(unverified.len(), 2);
    assert!(unverified.iter().all(|it| it.line == "GET /" && it.header("authorization").is_none()));
    probe(made("loki.test", 2000..2999), true).ok();

    loki.present(None);
    assert_error(&discreet(online(host, "")), "tls-failed", "does not speak TLS");
    set_secret(host, "GC_LOKI_URL", "https://loki.test:9500/loki/api/v1/push");
    assert_error(&discreet(online(host, "")), "connection-failed", "refused");
    set_secret(host, "GC_LOKI_URL", "https://nowhere.test/loki/api/v1/push");
    assert_error(&discreet(online(host, "")), "dns-failed", "GC_LOKI_URL");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_proxy_is_alloys_and_never_the_shells() {
    let Scene { host, .. } = &Scene::new();
    let proxy = Mock::http(host, 3128, Answer::Tunnel);
    let (address, key) = ("http://127.0.0.1:3128", "proxy_url = 'http://127.0.0.1:3128'");

    discreet(online(host, "").env("HTTPS_PROXY", address).env("ALL_PROXY", address)).ok();
    assert!(proxy.requests().is_empty());

    discreet(online(host, key).env("NO_PROXY", "*")).ok();
    let tunnels = proxy.requests();
    assert_eq!(tunnels.len(), 3);
    assert!(
        tunnels
            .iter()
            .all(|it| it.line.starts_with("CONNECT") && it.header("authorization").is_none())
    );

    // Of Alloy's clients, only the OTLP exporter reads this variable.
    set_secret(host, "HTTPS_PROXY", address);
    discreet(online(host, "")).ok();
    let lines: Vec<_> = proxy.requests().into_iter().map(|request| request.line).collect();
    assert_eq!(lines, ["CONNECT otlp.test:9444"]);

    for (answer, words) in [
        (reply(407, TOKEN), "wants a password"),
        (reply(403, ""), "opens no tunnel"),
        (Answer::HangUp, "hangs up"),
    ] {
        proxy.answer(answer);
        assert_error(&discreet(online(host, "")), "proxy-failed", words);
    }
    drop(proxy);
    assert_error(&discreet(online(host, "")), "proxy-failed", "refuses the connection");
    assert_eq!(discreet(online(host, key)).codes(), ["proxy-failed"; 3]);
}
