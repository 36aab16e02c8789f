//! Lets a debug build's tests kill a run between any two of its steps.

/// Follows each write, to a server or to a file.
#[cfg(debug_assertions)]
pub fn point() {
    use std::sync::atomic::{AtomicU32, Ordering};

    static PASSED: AtomicU32 = AtomicU32::new(0);
    let number = PASSED.fetch_add(1, Ordering::Relaxed) + 1;
    if std::env::var("ALLOY_HOST_CLOUD_KILL_AT").is_ok_and(|at| at.parse() == Ok(number)) {
        let _ = nix::sys::signal::raise(nix::sys::signal::SIGKILL);
    }
}

#[cfg(not(debug_assertions))]
pub fn point() {}
