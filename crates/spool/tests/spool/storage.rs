//! The spool's files: their room, their damage, and their format.

use std::fs;
use std::path::{Path, PathBuf};

use alloy_host_spool::Destination::{self, Loki, OtlpTraces, Prom};
use alloy_host_spool::report::Report;
use alloy_host_spool::stats::Reason;

use crate::backend::{Backend, status};
use crate::scene::{Scene, TOKEN, message, noise};

fn files(directory: &Path, suffix: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let mut paths = Vec::from_iter(paths.filter(|it| it.to_str().unwrap().ends_with(suffix)));
    paths.sort();
    paths
}

fn size(scene: &Scene) -> u64 {
    let all = Destination::ALL.into_iter().flat_map(|to| files(&scene.queue(to), ""));
    all.map(|path| path.metadata().unwrap().len()).sum()
}

/// Stopped, with these requests for Loki on disk, and a backend that works again.
fn with_backlog(numbers: std::ops::Range<u32>) -> Scene {
    let mut scene = Scene::started();
    scene.backend.answer(|_| status(503));
    scene.send(Loki, numbers);
    scene.stop();
    scene.backend.answer(|_| status(204));
    scene
}

#[test]
fn when_it_is_full_it_pushes_back_leaves_room_for_the_others_and_loses_nothing() {
    let scene = Scene::started();
    scene.backend.answer(|_| status(503));
    let bulk = noise(400_000);
    let is_taken = |number: &u32| scene.post(Loki, &[], &message(Loki, *number, &bulk)) == 200;

    let taken = Vec::from_iter((0..100).take_while(is_taken));

    assert!((11 << 20..=12 << 20).contains(&size(&scene)), "{}", size(&scene));
    assert!(scene.stats(Loki).is_full() && !scene.stats(OtlpTraces).is_full());
    scene.send(OtlpTraces, [1000]);
    scene.backend.answer(|_| status(204));
    assert_eq!([Loki, OtlpTraces].map(|to| scene.settled(to).all_given_up().items), [0, 0]);
    assert_eq!(Vec::from_iter(scene.backend.taken().into_iter().filter(|it| *it < 1000)), taken);
    assert!(size(&scene) < 2 << 20);
}

#[test]
fn a_large_request_gives_its_room_back_as_soon_as_it_is_delivered() {
    let scene = Scene::started();
    assert_eq!(scene.post(Loki, &[], &message(Loki, 1, &noise(3 << 20))), 200);
    scene.settled(Loki);
    assert!(size(&scene) < 1 << 20);
}

#[test]
fn a_request_that_there_is_no_room_for_goes_straight_to_a_backend_that_works() {
    let mut scene = Scene::new(Backend::start(None));
    scene.settings.size_mb = 0;
    scene.start();
    scene.settled(Prom);

    crate::scene::eventually("a pass", || scene.post(Prom, &[], &message(Prom, 1, &[])) == 200);
    scene.backend.answer(|_| status(401));
    assert_eq!(scene.post(Prom, &[], &message(Prom, 2, &[])), 503);

    assert_eq!((scene.backend.taken(), scene.stats(Prom).delivered.items), (vec![1], 1));
    assert_eq!(files(&scene.queue(Prom), ".segment"), [] as [PathBuf; 0]);
}

#[test]
fn the_statistics_outlast_a_restart_and_nothing_goes_twice() {
    let mut scene = Scene::started();
    scene.backend.answer(|it| status(if it.items.contains(&2) { 400 } else { 204 }));
    scene.send(Loki, 0..4);
    let before = scene.settled(Loki);
    scene.stop();
    assert_eq!(Report::read(scene.directory.path()).stats(Loki), before);

    scene.start();
    assert_eq!(scene.stats(Loki), before);
    scene.send(Loki, [4]);

    assert_eq!((scene.settled(Loki).delivered.items, scene.backend.taken()), (4, vec![0, 1, 3, 4]));
}

#[test]
fn no_credential_is_stored() {
    let mut scene = Scene::started();
    scene.backend.answer(|_| crate::backend::Answer { body: TOKEN.into(), ..status(401) });
    scene.post(Loki, &[("Authorization", &format!("Bearer {TOKEN}"))], &message(Loki, 1, &[]));
    crate::scene::eventually("a try", || scene.stats(Loki).problem().is_some());
    scene.stop();

    let stored = files(&scene.queue(Loki), "").into_iter().flat_map(|it| fs::read(it).unwrap());
    let stored = String::from_utf8_lossy(&Vec::from_iter(stored)).into_owned();
    assert!(stored.contains("item-1;") && !stored.contains(TOKEN) && !stored.contains("Basic"));
}

#[test]
fn one_bad_byte_anywhere_costs_at_most_its_own_request_and_is_counted() {
    let original = with_backlog(0..3);
    let [segment] = &files(&original.queue(Loki), ".segment")[..] else {
        panic!("not one segment")
    };
    let bytes = fs::read(segment).unwrap();
    let record = bytes.len() / 3;
    // Each byte of the middle one's header, and a few of each one's payload.
    for place in (record..record + 13).chain((20..bytes.len()).step_by(record / 2)) {
        let mut scene = Scene::new(Backend::start(None));
        copy(&original.queue(Loki), &scene.queue(Loki));
        let mut damaged = bytes.clone();
        damaged[place] ^= 0x41;
        fs::write(scene.queue(Loki).join(segment.file_name().unwrap()), &damaged).unwrap();
        scene.start();

        let stats = scene.settled(Loki);

        // The byte that says whether it waits is no part of the data.
        let lost = (place % record != 4).then_some((place / record) as u32);
        assert_eq!(scene.backend.taken(), Vec::from_iter((0..3).filter(|it| Some(*it) != lost)));
        let counted = stats.given_up.get(&Reason::Damaged).map_or(0, |amount| amount.items);
        assert_eq!([counted, stats.damaged_files], [u64::from(lost.is_some()); 2], "{place}");
        let set_aside =
            files(&scene.queue(Loki), ".damaged").into_iter().map(|it| fs::read(it).unwrap());
        assert_eq!(Vec::from_iter(set_aside), Vec::from_iter(lost.map(|_| damaged)));
    }
}

#[test]
fn a_segment_that_is_gone_is_counted_and_later_requests_go_on() {
    let mut scene = with_backlog(0..3);
    fs::remove_file(&files(&scene.queue(Loki), ".segment")[0]).unwrap();
    scene.start();
    scene.send(Loki, [3]);

    assert_eq!(scene.settled(Loki).given_up[&Reason::Damaged].items, 3);
    assert_eq!(scene.backend.taken(), [3]);
}

#[test]
fn a_power_cut_that_leaves_an_old_ledger_and_half_a_record_loses_nothing() {
    let mut scene = with_backlog(0..2);
    let ledger = scene.queue(Loki).join("ledger.json");
    let old = fs::read(&ledger).unwrap();
    scene.backend.answer(|_| status(503));
    scene.start();
    scene.send(Loki, 2..5);
    scene.stop();
    fs::write(&ledger, old).unwrap();
    let last = files(&scene.queue(Loki), ".segment").pop().unwrap();
    let bytes = fs::read(&last).unwrap();
    fs::write(last, [&bytes[..], &bytes[..30]].concat()).unwrap();
    scene.backend.answer(|_| status(204));
    scene.start();

    let stats = scene.settled(Loki);

    assert_eq!(scene.backend.taken(), Vec::from_iter(0..5));
    assert_eq!((stats.delivered.items, stats.damaged_files), (5, 0));
}

#[test]
fn a_damaged_ledger_is_set_aside_and_a_newer_one_is_refused() {
    let mut scene = with_backlog(0..3);
    let ledger = scene.queue(Loki).join("ledger.json");

    fs::write(&ledger, r#"{"format": 2}"#).unwrap();
    assert!(format!("{:#}", scene.open().err().unwrap()).contains("has format 2"));

    fs::write(&ledger, "{\"format\": 1, \"he").unwrap();
    scene.start();
    assert_eq!((scene.settled(Loki).damaged_files, scene.backend.taken()), (1, vec![0, 1, 2]));
    assert_eq!(files(&scene.queue(Loki), "ledger.json.damaged").len(), 1);
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for file in files(from, "") {
        fs::copy(&file, to.join(file.file_name().unwrap())).unwrap();
    }
}

/// Of its requests 0 to 5, the first was delivered, the second refused, and the fourth has overtaken.
#[test]
fn a_queue_of_format_1_opens_whole() {
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/spool/format-1");
    let mut scene = Scene::new(Backend::start(None));
    copy(&sample, &scene.queue(Loki));
    scene.start();

    let stats = scene.settled(Loki);

    assert_eq!(scene.backend.taken(), [2, 4, 5]);
    assert_eq!((stats.delivered.items, stats.given_up[&Reason::Refused].items), (5, 1));
}
