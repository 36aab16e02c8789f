//! Runs tests of the files that are kept beside the checkout. The linter's corpus tests use it too.

use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Completion, Trial};

pub fn shared(folder: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared").join(folder)
}

macro_rules! trials {
    ($($test:ident),* $(,)?) => { &[$((stringify!($test), $test as fn())),*] };
}
pub(crate) use trials;

/// Without the outside files, each test shows as ignored.
pub fn run(tests: &[(&str, fn())]) -> ! {
    let trial = |&(name, test): &(&str, fn())| {
        let run = move || {
            if !shared("corpus").is_dir() {
                return Ok(Completion::ignored_with("../shared is absent"));
            }
            test();
            Ok(Completion::Completed)
        };
        Trial::ignorable_test(name, run)
    };
    libtest_mimic::run(&Arguments::from_args(), tests.iter().map(trial).collect()).exit()
}
