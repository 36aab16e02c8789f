//! Points at which tests kill a run or make it fail. Only the feature `test-hooks` turns them on.

/// `ALLOY_HOST_FAULT=kill:N` or `fail:N` strikes at the Nth point that the process passes.
#[cfg(feature = "test-hooks")]
pub fn point() -> anyhow::Result<()> {
    use std::sync::atomic::{AtomicU32, Ordering};

    static PASSED: AtomicU32 = AtomicU32::new(0);
    let here = (PASSED.fetch_add(1, Ordering::Relaxed) + 1).to_string();
    match std::env::var("ALLOY_HOST_FAULT").unwrap_or_default().split_once(':') {
        Some(("kill", at)) if at == here => Ok(nix::sys::signal::raise(nix::sys::signal::SIGKILL)?),
        Some(("fail", at)) if at == here => anyhow::bail!("fault {here} was injected"),
        _ => Ok(()),
    }
}

#[cfg(not(feature = "test-hooks"))]
pub fn point() -> anyhow::Result<()> {
    Ok(())
}
