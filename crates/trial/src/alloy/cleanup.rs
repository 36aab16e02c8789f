//! Alloy's process and its temporary directory. Both are removed however the run ends.

use std::io;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use alloy_host_diagnostic::Diagnostic;
use signal_hook::consts::signal;
use tempfile::TempDir;

use super::Account;
use crate::code;

pub const CONFIG_NAME: &str = "trial.alloy";

struct Running {
    child: Child,
    directory: TempDir,
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// All are kept here, so that a signal can end them while the main thread waits for input.
static RUNNING: Mutex<Vec<Running>> = Mutex::new(Vec::new());
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// After a signal, this cleans up and ends the program as the signal would have.
fn running() -> MutexGuard<'static, Vec<Running>> {
    let mut running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
    if let signal @ 1.. = SIGNAL.load(Ordering::SeqCst) as i32 {
        running.clear();
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        std::process::exit(128 + signal);
    }
    running
}

/// Installs signal handlers that clean up, for a program that has none of its own.
pub fn clean_up_on_signals() -> crate::Result<()> {
    watch_signals().map_err(|error| {
        Diagnostic::error(code::ALLOY_FAILED, format!("can't catch signals: {error}"))
    })
}

fn watch_signals() -> io::Result<()> {
    #[cfg(unix)]
    let signals = [signal::SIGINT, signal::SIGTERM, signal::SIGHUP, signal::SIGQUIT];
    #[cfg(not(unix))]
    let signals = [signal::SIGINT, signal::SIGTERM];
    for signal in signals {
        signal_hook::flag::register_usize(signal, Arc::clone(&SIGNAL), signal as usize)?;
    }
    let watch = || loop {
        std::thread::sleep(Duration::from_millis(50));
        drop(running());
    };
    std::thread::Builder::new().spawn(watch).map(drop::<std::thread::JoinHandle<()>>)
}

pub struct Process(u32);

impl Process {
    /// Adds the storage path and the config to the command.
    #[cfg_attr(not(unix), allow(unused_variables))]
    pub fn spawn(
        mut command: Command,
        config: &str,
        account: Option<&Account>,
    ) -> io::Result<Self> {
        let mut running = running();
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let directory = builder.prefix("alloy-host-try-").tempdir()?;
        let path = directory.path();
        std::fs::write(path.join(CONFIG_NAME), config)?;
        #[cfg(unix)]
        if let Some(&Account { uid: user, gid: group, .. }) = account {
            use std::os::unix::fs::chown;
            // The directory stays root's, so that the account can't put a link where root writes.
            std::fs::create_dir(path.join("data"))?;
            chown(path.join("data"), Some(user), Some(group))?;
            for (own, mode) in [(path.join(CONFIG_NAME), 0o640), (path.to_owned(), 0o750)] {
                chown(&own, None, Some(group))?;
                std::fs::set_permissions(own, std::os::unix::fs::PermissionsExt::from_mode(mode))?;
            }
        }
        command.arg("--storage.path").arg(path.join("data")).arg(path.join(CONFIG_NAME));
        let child = command.env("TMPDIR", path).spawn()?;
        let process = Self(child.id());
        running.push(Running { child, directory });
        Ok(process)
    }

    fn with<T>(&self, act: impl FnOnce(&mut Running) -> T) -> Option<T> {
        running().iter_mut().find(|running| running.child.id() == self.0).map(act)
    }

    pub fn write_config(&self, config: &str) -> io::Result<()> {
        self.with(|it| std::fs::write(it.directory.path().join(CONFIG_NAME), config))
            .unwrap_or(Ok(()))
    }

    pub fn write_sample(&self, name: &str, bytes: &[u8]) -> io::Result<PathBuf> {
        let directory = self.with(|it| it.directory.path().join("sample"));
        let directory = directory.ok_or(io::ErrorKind::NotFound)?;
        let path = directory.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(&directory))?;
        std::fs::write(&path, bytes)?;
        // Only Alloy's account can enter the directory above, and the umask must not shut it out.
        #[cfg(unix)]
        for own in path.ancestors().take_while(|own| own.starts_with(&directory)) {
            let mode = if own == path { 0o644 } else { 0o755 };
            std::fs::set_permissions(own, std::os::unix::fs::PermissionsExt::from_mode(mode))?;
        }
        Ok(path)
    }

    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.with(|it| it.child.try_wait().ok()?)?
    }

    pub fn wait_for_exit(&self, limit: Duration) {
        let started = Instant::now();
        while self.exit_status().is_none() && started.elapsed() < limit {
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        running().retain(|running| running.child.id() != self.0);
    }
}
