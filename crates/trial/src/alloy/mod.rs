//! One running Alloy: started, given configs, watched, and ended.

mod account;
mod cleanup;
mod find;
mod idle;
mod recorder;

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

pub use account::{Account, command_as};
use alloy_host_diagnostic::Diagnostic;
use cleanup::Process;
pub use cleanup::clean_up_on_signals;
pub use find::{cached_alloy, find_alloy};
pub use recorder::{Complaint, Recorder, Recording};
use serde_json::Value;

use crate::item::Labels;
use crate::{Result, code};

/// Which Alloy to run, and how long it may go without making progress.
#[derive(Clone, Debug)]
pub struct Runner {
    pub binary: PathBuf,
    pub timeout: Duration,
    /// The account that root runs it as.
    pub account: Option<Account>,
}

impl Runner {
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

    pub fn new(binary: PathBuf, timeout: Duration) -> Self {
        Self { binary, timeout, account: None }
    }
}

pub enum Failure {
    /// Alloy's error about the config.
    Refused(String),
    Other(Diagnostic),
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Other(diagnostic)
    }
}

pub struct Alloy {
    process: Process,
    pub recorder: Recorder,
    agent: ureq::Agent,
    pub timeout: Duration,
    admin_port: u16,
    pub feeder_port: u16,
    /// For a real source, and for its copy without rules.
    pub source_ports: [u16; 2],
    directory: PathBuf,
    env: Labels,
}

impl Alloy {
    /// Its environment holds `env` and nothing else.
    pub fn start(
        runner: &Runner,
        config: &str,
        directory: &Path,
        env: &Labels,
    ) -> std::result::Result<Self, Failure> {
        if let Some(name) =
            env.keys().find(|name| name.starts_with("LD_") || name.starts_with("DYLD_"))
        {
            let message = format!("the variable {name} would change what program is run");
            return Err(Diagnostic::error(code::BAD_SAMPLE, message)
                .help("give only what `sys.env` reads")
                .into());
        }
        let alloy = Self::spawn(runner, config, directory, env).map_err(|error| {
            Diagnostic::error(code::ALLOY_FAILED, format!("can't start {}: {error}", runner.binary.display()))
                .help("name Alloy's binary with `--alloy`; loopback and a temporary directory are needed too")
        })?;
        let (started, url) =
            (Instant::now(), format!("http://127.0.0.1:{}/-/ready", alloy.admin_port));
        while alloy.agent.get(&url).call().ok().is_none_or(|answer| answer.status() != 200) {
            if alloy.process.exit_status().is_some() {
                // It prints what it refuses as `Error: FILE:LINE:COLUMN: ...`.
                let words = alloy.plain_output();
                let refusal = words.lines().find(|line| line.contains(cleanup::CONFIG_NAME));
                return Err(refusal.map_or_else(
                    || alloy.failed("").into(),
                    |line| Failure::Refused(line.into()),
                ));
            }
            if started.elapsed() >= runner.timeout {
                return Err(alloy.failed("did not get ready").into());
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(alloy)
    }

    fn spawn(
        runner: &Runner,
        config: &str,
        directory: &Path,
        env: &Labels,
    ) -> std::io::Result<Self> {
        let (recorder, log) = Recorder::start()?;
        let [admin_port, feeder_port, source_port, copy_port] = free_ports()?;
        let mut command = command_as(runner.account.as_ref(), std::path::absolute(&runner.binary)?);
        // Windows opens no socket without SYSTEMROOT.
        command.env_clear().envs(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)));
        command
            .envs(env)
            .current_dir(directory)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log);
        command.args(["run", "--disable-reporting", "--stability.level=experimental"]);
        command.arg(format!("--server.http.listen-addr=127.0.0.1:{admin_port}"));
        let process = Process::spawn(command, config, runner.account.as_ref())?;
        let agent = ureq::Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(runner.timeout));
        let agent = agent.build().into();
        Ok(Self {
            process,
            recorder,
            agent,
            timeout: runner.timeout,
            admin_port,
            feeder_port,
            source_ports: [source_port, copy_port],
            directory: directory.to_owned(),
            env: env.clone(),
        })
    }

    pub fn runs_with(&self, directory: &Path, env: &Labels) -> bool {
        self.directory == directory && self.env == *env
    }

    pub fn load(&self, config: &str) -> std::result::Result<(), Failure> {
        self.process.write_config(config).map_err(unwritable)?;
        match self.admin("/-/reload")? {
            (200, _) => Ok(self.settle()?),
            (_, words) => Err(Failure::Refused(words)),
        }
    }

    /// Waits until Alloy has done all that it can do with what it was sent, and that is recorded.
    pub fn settle(&self) -> Result<()> {
        let (mut progress, mut since) = (self.recorder.progress(), Instant::now());
        loop {
            let asked = Instant::now();
            let (status, goroutines) = self.admin("/debug/pprof/goroutine?debug=2")?;
            if status != 200 {
                return Err(self.failed("does not show its goroutines"));
            }
            if idle::is_idle(&goroutines) {
                return self.sync();
            }
            // Listing the goroutines pauses Alloy, so it is left alone while data still arrives.
            let pause = asked.elapsed().clamp(Duration::from_millis(1), Duration::from_millis(50));
            loop {
                std::thread::sleep(pause);
                let now = self.recorder.progress();
                if std::mem::replace(&mut progress, now) == now {
                    break;
                }
                since = Instant::now();
            }
            if since.elapsed() >= self.timeout {
                return Err(self.failed("made no progress with the sample"));
            }
        }
    }

    /// Puts a file where Alloy can read it, and returns its path.
    pub fn write_sample(&self, name: &str, bytes: &[u8]) -> Result<String> {
        let path = self.process.write_sample(name, bytes).map_err(unwritable)?;
        Ok(path.to_string_lossy().into_owned())
    }

    /// Whether its `loki.source.journal` overwrites the `job` in its `labels`.
    pub fn overwrites_journal_job(&self) -> Result<bool> {
        let (_, metrics) = self.admin("/metrics")?;
        let build = metrics.lines().find(|line| line.starts_with("alloy_build_info{"));
        let is_version =
            |it| build.is_some_and(|line| line.contains(&format!("version=\"v{it}\"")));
        Ok(["1.19.0", "1.19.1", "1.19.2"].into_iter().any(is_version))
    }

    /// Waits until all that Alloy has printed is recorded.
    pub fn sync(&self) -> Result<()> {
        if self.recorder.has_overflowed() {
            return Err(Diagnostic::error(
                code::BAD_SAMPLE,
                "Alloy makes more than 512 MB of one part of the sample",
            )
            .help("try a smaller sample"));
        }
        if self.recorder.sync(self.timeout) {
            Ok(())
        } else {
            Err(self.failed("could not be read"))
        }
    }

    /// Posts to the feeder, and returns the status and the body of its reply.
    pub fn feed(&self, path: &str, content_type: &str, body: &[u8]) -> Result<(u16, String)> {
        let url = format!("http://127.0.0.1:{}{path}", self.feeder_port);
        self.answer(self.agent.post(url).content_type(content_type).send(body))
    }

    /// The output of a `discovery.relabel`.
    pub fn targets(&self, label: &str) -> Result<Vec<Labels>> {
        self.exported(&format!("discovery.relabel.{label}"), "output")
    }

    /// The values of the first so many questions of the config that is loaded.
    pub fn answers(&self, questions: usize) -> Result<Vec<Vec<Labels>>> {
        (0..questions).map(|index| self.targets(&format!("question_{index}"))).collect()
    }

    /// A component's export that is a list of targets.
    pub fn exported(&self, component: &str, export: &str) -> Result<Vec<Labels>> {
        let (_, text) = self.admin(&format!("/api/v0/web/components/{component}"))?;
        exported_targets(&text, export)
            .ok_or_else(|| self.failed("shows targets in an unknown form"))
    }

    pub fn admin(&self, path: &str) -> Result<(u16, String)> {
        self.answer(self.agent.get(format!("http://127.0.0.1:{}{path}", self.admin_port)).call())
    }

    fn answer(
        &self,
        sent: std::result::Result<ureq::http::Response<ureq::Body>, ureq::Error>,
    ) -> Result<(u16, String)> {
        let read = sent.and_then(|mut answer| {
            let body = answer.body_mut().with_config().limit(256 << 20).lossy_utf8(true);
            body.read_to_string().map(|text| (answer.status().as_u16(), text))
        });
        read.map_err(|error| match error {
            ureq::Error::Timeout(_) => self.failed("did not answer"),
            _ => {
                // A crash closes the sockets a moment before it can be seen.
                self.process.wait_for_exit(Duration::from_secs(1));
                self.failed(&format!("broke off ({error})"))
            }
        })
    }

    fn plain_output(&self) -> String {
        self.recorder.sync(Duration::from_secs(1));
        self.recorder.plain_text()
    }

    /// The error for a failed request. If Alloy has exited, that is reported as the cause.
    pub fn failed(&self, what: &str) -> Diagnostic {
        let (message, help) = match self.process.exit_status() {
            Some(status) => (
                format!("Alloy ended by itself ({status})"),
                "check that `--alloy` names a working Alloy",
            ),
            None => (
                format!("Alloy {what}; the limit is {} s", self.timeout.as_secs()),
                "on a slow machine, raise `--timeout`",
            ),
        };
        let words = self.plain_output();
        let said = words.lines().take(5).map(|line| format!("\n{line}")).collect::<String>();
        Diagnostic::error(code::ALLOY_FAILED, message + &said).help(help)
    }
}

fn free_ports<const N: usize>() -> std::io::Result<[u16; N]> {
    let (mut ports, mut listeners) = ([0; N], Vec::new());
    for port in &mut ports {
        let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
        *port = listener.local_addr()?.port();
        listeners.push(listener);
    }
    Ok(ports)
}

fn unwritable(error: std::io::Error) -> Diagnostic {
    Diagnostic::error(code::ALLOY_FAILED, format!("can't write a temporary file: {error}"))
}

/// Reads a list of targets from what the admin server says of a component.
pub fn exported_targets(json: &str, export: &str) -> Option<Vec<Labels>> {
    let component: Value = serde_json::from_str(json).ok()?;
    let export = component["exports"].as_array()?.iter().find(|it| it["name"] == export)?;
    export["value"]["value"].as_array()?.iter().map(target).collect()
}

fn target(value: &Value) -> Option<Labels> {
    let pair = |pair: &Value| {
        Some((pair["key"].as_str()?.to_owned(), pair["value"]["value"].as_str()?.to_owned()))
    };
    value["value"].as_array()?.iter().map(pair).collect()
}
