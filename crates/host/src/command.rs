//! Runs other programs: with a fixed environment, no terminal and a time limit.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const MAX_OUTPUT: u64 = 1 << 20;

pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);

/// The program gets its own process group, so that Ctrl-C or a hang-up can't cut dpkg off halfway.
pub fn command<'a>(program: &str, args: impl IntoIterator<Item = &'a str>) -> Command {
    let mut command = Command::new(program);
    command.args(args).env_clear().env("PATH", PATH).env("LC_ALL", "C");
    command.current_dir("/").stdin(Stdio::null()).process_group(0);
    command
}

pub fn exists(program: &str) -> bool {
    PATH.split(':').any(|directory| std::path::Path::new(directory).join(program).is_file())
}

pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// Output goes to memory files, not pipes, so the program can finish if we are killed.
pub fn finish(command: &mut Command, limit: Duration) -> Result<Finished> {
    let name = command.get_program().to_string_lossy().into_owned();
    let buffer = || memfd_create(c"output", MFdFlags::MFD_CLOEXEC).map(File::from);
    let (stdout, stderr) = (buffer()?, buffer()?);
    command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let mut child = command.spawn().with_context(|| format!("can't run {name}"))?;
    let started = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if started.elapsed() > limit {
            let _ = killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGKILL);
            let _ = child.wait();
            bail!("{name} did not end within {}s", limit.as_secs());
        }
        std::thread::sleep(
            (started.elapsed() / 20).clamp(Duration::from_micros(200), Duration::from_millis(50)),
        );
    };
    Ok(Finished { status, stdout: tail(stdout)?, stderr: tail(stderr)? })
}

/// Returns the program's standard output, or an error with the last lines that it printed.
pub fn run(command: &mut Command, limit: Duration) -> Result<String> {
    let finished = finish(command, limit)?;
    if !finished.status.success() {
        let said =
            if finished.stderr.trim().is_empty() { finished.stdout } else { finished.stderr };
        bail!("{} failed: {}", command.get_program().display(), last_lines(&said, 10));
    }
    Ok(finished.stdout)
}

pub fn last_lines(text: &str, count: usize) -> String {
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

fn tail(mut file: File) -> Result<String> {
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MAX_OUTPUT)))?;
    let mut bytes = Vec::new();
    file.take(MAX_OUTPUT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
