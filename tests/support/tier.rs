//! Keeps the tests that need more than Rust out of a plain `cargo test`. See `docs/testing.md`.

use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Completion, Trial};

const SECOND_TIER: &str = "needs root and Alloy: run scripts/test";

fn runs_ignored_tests() -> bool {
    std::env::args().any(|word| word == "--ignored" || word == "--include-ignored")
}

/// Fails a test that a plain `cargo test` runs, even on a machine that has what the test needs.
pub fn assert_higher_tier() {
    assert!(
        runs_ignored_tests(),
        "this test needs more than Rust: mark it with #[ignore = \"{SECOND_TIER}\"], \
         and run it with `cargo test --test SUITE NAME -- --ignored`"
    );
}

/// A folder of the public configs and reports that are kept beside the repository.
pub fn shared(folder: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared").join(folder)
}

/// A test of the second tier that reads [`shared`], and is ignored where that is absent.
pub fn corpus_test(name: &str, test: impl FnOnce() + Send + 'static) -> Trial {
    let run = move || {
        if !runs_ignored_tests() {
            return Ok(Completion::ignored_with(SECOND_TIER));
        }
        if !shared("corpus").is_dir() {
            return Ok(Completion::ignored_with("../shared is absent"));
        }
        test();
        Ok(Completion::Completed)
    };
    Trial::ignorable_test(name, run).with_ignored_flag(true)
}

/// The `main` of a suite whose tests are all made by [`corpus_test`].
pub fn run_corpus_tests(tests: Vec<Trial>) -> ! {
    let mut arguments = Arguments::from_args();
    // libtest-mimic shows a reason only if the test itself returns it, so each test has to start.
    arguments.include_ignored = !arguments.ignored;
    libtest_mimic::run(&arguments, tests).exit()
}
