//! What reaches the backend, in which order, and what the statistics say of it.

use std::time::Duration;

use alloy_host_spool::Destination::{self, Loki, OtlpLogs, OtlpTraces, Prom};
use alloy_host_spool::stats::Reason;

use crate::backend::{Answer, Backend, status};
use crate::scene::{Scene, eventually, field, message};

#[test]
fn a_backlog_arrives_once_in_order_and_in_few_requests() {
    for to in Destination::ALL {
        let mut scene = Scene::started();
        scene.backend.answer(|_| status(503));
        scene.send(to, 0..60);
        scene.stop();
        scene.backend.answer(|_| status(200));
        scene.start();

        let stats = scene.settled(to);

        assert_eq!(scene.backend.taken(), Vec::from_iter(0..60), "{to:?}");
        assert_eq!((stats.delivered.items, stats.all_given_up().items), (60, 0), "{to:?}");
        assert_eq!(scene.backend.received().iter().filter(|it| it.status == 200).count(), 6);
    }
}

#[test]
fn all_but_a_refusal_of_the_content_is_waited_out() {
    let scene = Scene::started();
    let with_body = |status, body: &str| Answer { status, body: body.into(), header: "" };
    let plain_to_tls = with_body(400, "The plain HTTP request was sent to HTTPS port");
    let answers = [301, 401, 403, 404, 407, 408, 415, 429, 500, 502, 503, 504].map(status);
    let answers = answers.into_iter().chain([plain_to_tls, with_body(200, "<html>Log in")]);
    for (number, answer) in (0..).zip(answers) {
        let (code, before) = (answer.status, scene.backend.received().len());
        scene.backend.answer(move |_| answer.clone());
        scene.send(Prom, [number]);
        eventually("three tries", || scene.backend.received().len() >= before + 3);

        let stats = scene.stats(Prom);
        assert_eq!(
            (stats.waiting.items, stats.last_attempt.as_ref().unwrap().status),
            (1, Some(code))
        );
        assert_eq!(stats.problem().unwrap().is_rejection, code < 407 || code == 415, "{code}");

        scene.backend.answer(|_| status(204));
        let stats = scene.settled(Prom);
        assert_eq!((stats.delivered.items, stats.problem()), (u64::from(number) + 1, None));
    }
}

#[test]
fn a_refusal_costs_the_one_request_though_it_was_joined_to_others() {
    for code in [400, 413, 422] {
        let scene = Scene::started();
        scene.backend.answer(|_| status(503));
        scene.send(Prom, 0..20);
        scene.backend.answer(move |it| status(if it.items.contains(&11) { code } else { 204 }));

        let stats = scene.settled(Prom);

        assert_eq!(scene.backend.taken(), Vec::from_iter((0..20).filter(|it| *it != 11)));
        assert_eq!((stats.delivered.items, stats.given_up[&Reason::Refused].items), (19, 1));
        assert_eq!(stats.last_loss.unwrap().status, Some(code));
    }
}

#[test]
fn requests_that_always_fail_let_the_others_pass_and_are_given_up() {
    for (bad, code) in [(0..1, 500), (0..1, 403), (0..1, 503), (0..6, 500)] {
        let mut scene = Scene::new(Backend::start(None));
        scene.backoff.patience = Duration::from_millis(20);
        scene.start();
        let is_bad = bad.clone();
        scene.backend.answer(move |it| {
            status(if it.items.iter().any(|item| is_bad.contains(item)) { code } else { 204 })
        });
        scene.send(Loki, 0..60);

        let stats = scene.settled(Loki);

        let mut taken = scene.backend.taken();
        taken.sort_unstable();
        assert_eq!(taken, Vec::from_iter(bad.end..60));
        assert_eq!(stats.given_up[&Reason::AlwaysFailed].items, u64::from(bad.end));
    }
}

#[test]
fn an_outage_or_a_backend_that_fails_at_random_is_not_blamed_on_a_request() {
    let mut scene = Scene::new(Backend::start(None));
    scene.backoff.patience = Duration::from_millis(20);
    scene.start();
    scene.backend.answer(|_| status(500));
    scene.send(Loki, 0..40);
    eventually("a try of another", || scene.backend.received().iter().any(|it| it.items == [4]));
    let mut random = fastrand::Rng::with_seed(1);
    scene.backend.answer(move |_| status(if random.f64() < 0.6 { 500 } else { 204 }));

    let stats = scene.settled(Loki);

    assert_eq!((stats.delivered.items, scene.backend.taken().len()), (40, 40));
}

#[test]
fn it_pauses_for_as_long_as_the_backend_asks() {
    let scene = Scene::started();
    let mut answers = [Answer { header: "Retry-After: 1\r\n", ..status(429) }].into_iter();
    scene.backend.answer(move |_| answers.next().unwrap_or(status(204)));
    scene.send(Prom, [1]);
    scene.settled(Prom);

    let [first, second] = &scene.backend.received()[..] else { panic!("not two requests") };
    assert!(second.at - first.at >= Duration::from_secs(1));
}

#[test]
fn otlps_partial_success_counts_as_refused() {
    // A message of 60 bytes starts as a web page does, with a line feed and `<`.
    let protobuf = field(1, &[&[0x08, 2], &field(2, &[&[b'x'; 56]])]);
    let json = br#"{"partialSuccess":{"rejectedSpans":"2"}}"#.to_vec();
    for (header, body) in [("Content-Type: application/x-protobuf\r\n", protobuf), ("", json)] {
        let scene = Scene::started();
        scene.backend.answer(move |_| Answer { status: 200, header, body: body.clone() });
        let five = Vec::from_iter((0..5).flat_map(|number| message(OtlpTraces, number, &[])));
        assert_eq!(scene.post(OtlpTraces, &[], &five), 200);

        let stats = scene.settled(OtlpTraces);

        assert_eq!((stats.delivered.items, stats.given_up[&Reason::Refused].items), (3, 2));
        let url = format!("http://{}/metrics", scene.address());
        let agent = alloy_host_host::http::loopback(Duration::from_secs(30));
        let metrics = agent.get(url).call().unwrap().body_mut().read_to_string().unwrap();
        assert!(
            metrics
                .contains("given_up_items_total{endpoint=\"otlp_traces\",reason=\"refused\"} 2\n")
        );
    }
}

#[test]
fn a_signal_that_is_rejected_holds_up_no_other() {
    let scene = Scene::started();
    scene.backend.answer(|it| status(if it.line.ends_with("/v1/logs") { 403 } else { 200 }));
    scene.send(OtlpLogs, [1]);
    scene.send(OtlpTraces, [2]);

    scene.settled(OtlpTraces);

    assert_eq!((scene.backend.taken(), scene.stats(OtlpLogs).waiting.items), (vec![2], 1));
}

#[test]
fn only_requests_of_one_tenant_and_of_a_known_form_are_joined() {
    let scene = Scene::started();
    scene.backend.answer(|_| status(503));
    let second_version = "application/x-protobuf;proto=io.prometheus.write.v2.Request";
    for number in 0..8 {
        let tenant = if number % 2 == 0 { "even" } else { "odd" };
        scene.post(Loki, &[("X-Scope-OrgID", tenant)], &message(Loki, number, &[]));
        scene.post(Prom, &[("Content-Type", second_version)], &message(Prom, number, &[]));
    }
    scene.backend.answer(|_| status(204));

    assert_eq!([Loki, Prom].map(|to| scene.settled(to).delivered.requests), [8, 8]);
    assert!(scene.backend.received().iter().all(|request| request.items.len() == 1));
}

#[test]
fn no_other_user_can_send() {
    let mut scene = Scene::new(Backend::start(None));
    scene.settings.sender = (nix::unistd::geteuid().as_raw() + 1).to_string();
    scene.start();

    assert_eq!(scene.post(Loki, &[], &message(Loki, 1, &[])), 403);
    assert_eq!(scene.stats(Loki), Default::default());
}
