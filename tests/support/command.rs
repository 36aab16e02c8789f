//! Programs that run on a host, or beside it.

use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::{fs, thread};

use super::{Output, Report};

const PATH: &str = "PATH=/opt/test/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin";

/// A command for a host. It runs as root, with an environment of its own.
pub struct HostCommand {
    leader: String,
    words: Vec<String>,
    env: Vec<String>,
    stdin: Vec<u8>,
}

impl HostCommand {
    pub(super) fn new(leader: String, words: &[&str]) -> Self {
        let words = words.iter().map(|&word| word.to_owned()).collect();
        Self { leader, words, env: Vec::new(), stdin: Vec::new() }
    }

    pub fn stdin(mut self, input: impl AsRef<[u8]>) -> Self {
        self.stdin = input.as_ref().to_vec();
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push(format!("{name}={value}"));
        self
    }

    /// Runs it as another user, such as `ops`.
    pub fn user(mut self, name: &str) -> Self {
        let setpriv = ["setpriv", "--reuid", name, "--regid", name, "--init-groups"];
        self.words.splice(0..0, setpriv.map(str::to_owned));
        self
    }

    pub fn spawn(self) -> Running {
        let mut command = Command::new("nsenter");
        command.args(["-t", &self.leader, "-a", "env", "-i", PATH]).args(self.env).args(self.words);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        thread::spawn(move || stdin.write_all(&self.stdin));
        Running(child)
    }

    pub fn output(self) -> Output {
        self.spawn().output()
    }

    #[track_caller]
    pub fn report(self) -> Report {
        self.output().report()
    }
}

/// A command that has started on a host.
pub struct Running(Child);

impl Running {
    /// Signals the command itself, not the `nsenter` around it.
    pub fn signal(&self, signal: nix::sys::signal::Signal) {
        let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", self.0.id()));
        let pid = children.unwrap().trim().parse().expect("the command is running");
        nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), signal).unwrap();
    }

    /// Closes its standard output and error, as a dropped connection does.
    pub fn close_output(&mut self) {
        (self.0.stdout, self.0.stderr) = (None, None);
    }

    pub fn output(self) -> Output {
        Output::from(self.0.wait_with_output().unwrap())
    }
}

/// A program that is killed when this is dropped, or when the thread that started it ends.
pub struct Background(Child);

impl Background {
    pub fn start(command: &mut Command) -> Self {
        Self(command.stdin(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
