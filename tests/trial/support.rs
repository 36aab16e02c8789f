//! A directory of files, and commands that run in it.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
pub use test_support::assert_has;
use test_support::{Output, alloy_binary, without_network};

/// Drops the lines that have `debug` in them, and makes a label of the level.
pub const APP: &str = r#"loki.source.file "app" {
	targets    = [{__path__ = "/var/log/app.log", job = "app"}]
	forward_to = [loki.process.app.receiver]
}

loki.process "app" {
	forward_to = [loki.write.cloud.receiver]

	stage.logfmt {
		mapping = {level = ""}
	}

	stage.drop {
		expression = "debug"
	}

	stage.labels {
		values = {level = ""}
	}
}

loki.write "cloud" {
	endpoint {
		url = sys.env("LOKI_URL")
	}
}
"#;

pub const TRY_APP: &str = "alloy-host try app.alloy --at loki.source.file.app";

pub struct Project(TempDir);

impl Project {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        for directory in [".bin", ".tmp"] {
            fs::create_dir(project.path(directory)).unwrap();
        }
        symlink(alloy_binary(), project.path(".bin/alloy")).unwrap();
        symlink(env!("CARGO_BIN_EXE_alloy-host"), project.path(".bin/alloy-host")).unwrap();
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
        if text.starts_with("#!") {
            fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
        }
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `$FIXTURES` is `fixtures/trial`.
    pub fn command(&self, script: &str) -> Command {
        let mut command = without_network("bash");
        command.args(["-o", "pipefail", "-c", script]).current_dir(self.path("")).env_clear();
        command.env("PATH", format!("{}:/usr/bin:/bin", self.path(".bin").display()));
        command.env("FIXTURES", concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/trial"));
        command.env("HOME", self.path("")).env("TMPDIR", self.path(".tmp"));
        command
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> Output {
        let output = Output::from(self.command(script).output().unwrap());
        assert_eq!(self.left_behind(), 0, "{script}: {output:?}");
        output
    }

    /// The report of a command that must end with this exit code.
    #[track_caller]
    pub fn json(&self, exit: i32, script: &str) -> Value {
        let output = self.run(&format!("{script} --format json"));
        assert_eq!(output.exit, exit, "{script}: {output:?}");
        serde_json::from_str(&output.stdout).unwrap()
    }

    /// Temporary files, and processes that name one.
    pub fn left_behind(&self) -> usize {
        let directory = self.path(".tmp/").display().to_string();
        let commands = fs::read_dir("/proc")
            .unwrap()
            .filter_map(|it| fs::read_to_string(it.ok()?.path().join("cmdline")).ok());
        commands.filter(|command| command.contains(&directory)).count()
            + fs::read_dir(&directory).unwrap().count()
    }
}

/// One field of each item of a list.
pub fn each<'a>(list: &'a Value, pointer: &str) -> Vec<&'a str> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item.pointer(pointer).and_then(Value::as_str).unwrap_or(""))
        .collect()
}
