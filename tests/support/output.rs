//! What a command left behind.

use std::fmt;
use std::os::unix::process::ExitStatusExt;

use serde_json::Value;

pub struct Output {
    /// As a shell has it: 128 and the signal's number, for a command that was killed.
    pub exit: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        Self {
            exit: output.status.code().unwrap_or_else(|| 128 + output.status.signal().unwrap()),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Output {
    #[track_caller]
    pub fn report(self) -> Report {
        let Ok(json) = serde_json::from_str(&self.stdout) else { panic!("not JSON: {self:?}") };
        Report { exit: self.exit, json, printed: self.stdout + &self.stderr }
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "exit {}\n{}{}", self.exit, self.stdout, self.stderr)
    }
}

/// The result of `alloy-host --format json`.
pub struct Report {
    pub exit: i32,
    pub json: Value,
    /// Standard output and standard error.
    pub printed: String,
}

impl Report {
    /// The codes of its errors, in order.
    pub fn codes(&self) -> Vec<&str> {
        self.codes_at("error")
    }

    pub fn codes_at(&self, level: &str) -> Vec<&str> {
        let at_level = self.list("diagnostics").filter(|found| found["level"] == level);
        at_level.filter_map(|found| found["code"].as_str()).collect()
    }

    pub fn changed(&self) -> bool {
        self.json["changed"] == true
    }

    /// Each change as its action and target: `write /etc/alloy/config.alloy`.
    pub fn changes(&self) -> Vec<String> {
        let word = |change: &Value, key: &str| change[key].as_str().unwrap().to_owned();
        self.list("changes").map(|c| word(c, "action") + " " + &word(c, "target")).collect()
    }

    /// Asserts that it exited 0.
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.exit, 0, "{self:?}");
        self
    }

    fn list(&self, key: &str) -> impl Iterator<Item = &Value> {
        self.json[key].as_array().into_iter().flatten()
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "exit {}\n{:#}", self.exit, self.json)
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}
