//! SIGINT, SIGTERM and SIGHUP ask a run to stop. It does so between steps, and undoes itself.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

static ASKED_TO_STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

#[derive(Debug)]
pub struct Interrupted;

impl std::fmt::Display for Interrupted {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("a signal ended the run")
    }
}

impl std::error::Error for Interrupted {}

pub fn catch() -> std::io::Result<()> {
    let register = |signal| signal_hook::flag::register(signal, ASKED_TO_STOP.clone()).map(drop);
    [SIGINT, SIGTERM, SIGHUP].into_iter().try_for_each(register)
}

pub fn check() -> Result<(), Interrupted> {
    if ASKED_TO_STOP.load(Ordering::Relaxed) { Err(Interrupted) } else { Ok(()) }
}

/// Forgets the signal, so that the undo can wait for the old service until the next signal.
pub fn forget() {
    ASKED_TO_STOP.store(false, Ordering::Relaxed);
}

pub fn pause(length: Duration) -> Result<(), Interrupted> {
    std::thread::sleep(length);
    check()
}
