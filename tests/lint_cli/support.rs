use std::fs;
use std::path::PathBuf;

use serde_json::Value;

/// A source and its sink, with nothing to report.
pub const CLEAN: &str = "loki.source.journal \"host\" {\n\tforward_to = \
       [loki.echo.out.receiver]\n}\n\nloki.echo \"out\" { }\n";

/// One warning, `dead-end`, on line 2.
pub const DEAD_END: &str = "loki.source.journal \"host\" {\n\tforward_to = []\n}\n";

/// A directory to run in.
pub struct Project(tempfile::TempDir);

pub struct Output {
    pub exit: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn run(&self, arguments: &str) -> Output {
        self.pipe(arguments, "")
    }

    pub fn pipe(&self, arguments: &str, input: &str) -> Output {
        let output = assert_cmd::Command::new(env!("CARGO_BIN_EXE_alloy-host"))
            .args(arguments.split_whitespace())
            .current_dir(self.0.path())
            .env("NO_COLOR", "1")
            .write_stdin(input)
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Output {
            exit: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Asserts the exit code of `lint`, and each diagnostic as `file:line level code`.
    #[track_caller]
    pub fn expect(&self, arguments: &str, exit: i32, expected: &[&str]) {
        let output = self.run(&format!("lint --format json {arguments}"));
        assert_eq!(output.found(), expected, "{}", output.stdout);
        assert_eq!(output.exit, exit);
    }
}

impl Output {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    pub fn found(&self) -> Vec<String> {
        let line = |it: &Value| {
            format!("{}:{} {} {}", it["file"], it["line"], it["level"], it["code"]).replace('"', "")
        };
        self.json()["diagnostics"].as_array().unwrap().iter().map(line).collect()
    }
}
