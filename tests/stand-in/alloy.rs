//! Plays Grafana Alloy on the test hosts: its command line, sockets, health and failures, as its
//! source has them. It collects and sends nothing, and shares no code with `alloy-host`.

mod admin;
mod check;
mod fault;
mod flags;
mod load;
mod run;
mod syntax;

use std::fs::OpenOptions;
use std::io::Write;
use std::process::ExitCode;

use check::Config;
use fault::{Build, Fault};
use flags::Flags;

/// Where a test may put `metrics` to override counters, and `calls` to log each run.
const CONTROLS: &str = "/run/alloy-stand-in";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let Ok(mut log) = OpenOptions::new().append(true).open(format!("{CONTROLS}/calls")) {
        let _ = writeln!(log, "{}", arguments.join(" "));
    }
    match dispatch(&arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("Error: {message}");
            ExitCode::FAILURE
        }
    }
}

fn dispatch(arguments: &[String]) -> Result<(), String> {
    let build = Build::of_this_file();
    let (command, rest) = arguments.split_first().ok_or("no command given")?;
    match command.as_str() {
        "--version" | "-v" => {
            print_version(&build.version);
            Ok(())
        }
        "validate" => validate(&Flags::for_validate(rest)?, build.fault),
        "run" => run::run(&Flags::for_run(rest)?, build),
        flag if flag.starts_with('-') => Err(format!("unknown flag: {flag}")),
        other => Err(format!("unknown command {other:?} for \"alloy\"")),
    }
}

fn print_version(version: &str) {
    let platform = if cfg!(target_arch = "aarch64") { "linux/arm64" } else { "linux/amd64" };
    println!("alloy, version v{version} (branch: HEAD, revision: 0000000)");
    for (name, value) in [
        ("build user:", "stand-in"),
        ("build date:", "1970-01-01T00:00:00Z"),
        ("go version:", "none"),
        ("platform:", platform),
        ("tags:", "none"),
    ] {
        println!("  {name:<18}{value}");
    }
}

/// Like Alloy's, this evaluates nothing, and fails on a warning too.
fn validate(flags: &Flags, fault: Fault) -> Result<(), String> {
    let config = Config::read(&flags.path)?;
    let mut problems = config.check();
    if let Some(first) = config.blocks.first() {
        match fault {
            Fault::ValidateRejects => problems.push(first.at.error("unrecognized attribute name")),
            Fault::ValidateWarns => problems.push(first.at.warning(check::DEPRECATED)),
            _ => {}
        }
    }
    if problems.is_empty() {
        return Ok(());
    }
    eprintln!("{}", syntax::print(&problems));
    Err("validation failed".into())
}
