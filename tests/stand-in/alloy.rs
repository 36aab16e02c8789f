//! Takes Alloy's place in a package that must be faulty, of another version, or installed hundreds
//! of times. It answers what an install asks, and neither parses a config nor sends anything.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{self, ExitCode};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

const TRAILER_BYTES: i64 = 128;

/// What one stand-in differs in from another: the last bytes of its file say.
struct Build {
    version: String,
    /// As `Fault` in tests/support names it.
    fault: String,
}

fn main() -> io::Result<ExitCode> {
    let build = Build::of_this_file()?;
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match (arguments.first().map(String::as_str), build.fault.as_str()) {
        (Some("--version"), _) => println!("alloy, version v{} (stand-in)", build.version),
        (Some("validate"), "validate-rejects") => return invalid("Error"),
        (Some("validate"), "validate-warns") => return invalid("Warning"),
        (Some("validate"), _) => {}
        (Some("run"), "crash-at-start") => crash(),
        (Some("run"), _) => run(&build, &arguments)?,
        _ => return Err(io::Error::other("the stand-in has no such command")),
    }
    Ok(ExitCode::SUCCESS)
}

fn invalid(level: &str) -> io::Result<ExitCode> {
    eprintln!("{level}: config.alloy:1:1: this build objects\nError: validation failed");
    Ok(ExitCode::FAILURE)
}

fn crash() -> ! {
    eprintln!("panic: runtime error: invalid memory address or nil pointer dereference");
    process::exit(2)
}

fn run(build: &Build, arguments: &[String]) -> io::Result<()> {
    let flag = |name| arguments.iter().find_map(|argument| argument.strip_prefix(name));
    write_seed(Path::new(flag("--storage.path=").unwrap_or("data-alloy")))?;
    let config = read_config(Path::new(arguments.last().map_or("", String::as_str)))?;
    let _receivers = bind_receivers(&config, build.fault == "binds-everywhere")?;
    let admin = TcpListener::bind(flag("--server.http.listen-addr=").unwrap_or("127.0.0.1:12345"))?;
    if let Some(seconds) = build.fault.strip_prefix("dies-after-").and_then(|it| it.parse().ok()) {
        thread::spawn(move || {
            thread::sleep(Duration::from_secs_f32(seconds));
            crash()
        });
    }
    thread::scope(|scope| {
        for stream in admin.incoming().flatten() {
            scope.spawn(move || answer(&stream, build));
        }
    });
    Ok(())
}

/// Written once, as Alloy does, so a test can tell kept state from new state.
fn write_seed(storage: &Path) -> io::Result<()> {
    fs::create_dir_all(storage)?;
    let seed = storage.join("alloy_seed.json");
    if !seed.exists() {
        let id = fs::read_to_string("/proc/sys/kernel/random/uuid")?;
        fs::write(seed, json!({ "UID": id.trim() }).to_string())?;
    }
    Ok(())
}

fn read_config(path: &Path) -> io::Result<String> {
    let Ok(entries) = fs::read_dir(path) else { return fs::read_to_string(path) };
    let is_config = |path: &std::path::PathBuf| path.extension().is_some_and(|it| it == "alloy");
    entries.flatten().map(|entry| entry.path()).filter(is_config).map(fs::read_to_string).collect()
}

/// One for each line like `endpoint = "127.0.0.1:4317"`.
fn bind_receivers(config: &str, everywhere: bool) -> io::Result<Vec<TcpListener>> {
    let ports = config.lines().filter_map(|line| {
        line.trim().strip_prefix("endpoint = \"127.0.0.1:")?.strip_suffix('"')?.parse::<u16>().ok()
    });
    let address = if everywhere { "0.0.0.0" } else { "127.0.0.1" };
    ports.map(|port| TcpListener::bind((address, port))).collect()
}

fn answer(mut stream: &TcpStream, build: &Build) -> io::Result<()> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    let (status, body) = match path {
        "/-/ready" | "/-/healthy" | "/-/reload" => (200, String::new()),
        "/metrics" => (200, format!("alloy_build_info{{version=\"v{}\"}} 1\n", build.version)),
        "/api/v0/web/components" => (200, build.components("").to_string()),
        "/api/v0/web/modules/example.a/components" => {
            (200, build.components("example.a").to_string())
        }
        _ => (404, String::new()),
    };
    let length = body.len();
    write!(
        stream,
        "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
    )
}

impl Build {
    fn of_this_file() -> io::Result<Self> {
        let mut file = File::open("/proc/self/exe")?;
        file.seek(SeekFrom::End(-TRAILER_BYTES))?;
        let mut trailer = String::new();
        file.read_to_string(&mut trailer)?;
        let (version, fault) = trailer.trim().split_once(' ').ok_or(io::ErrorKind::InvalidData)?;
        Ok(Self { version: version.into(), fault: fault.into() })
    }

    /// The root has one component, which makes a module with one more.
    fn components(&self, module: &str) -> Value {
        let state = match (self.fault.as_str(), module) {
            ("unhealthy", "") | ("unhealthy-module", "example.a") => "unhealthy",
            ("exited", "") => "exited",
            _ => "healthy",
        };
        let created = if module.is_empty() { vec!["example.a"] } else { Vec::new() };
        json!([{
            "name": "example", "localID": "example.a", "moduleID": module,
            "createdModuleIDs": created,
            "health": { "state": state, "message": format!("this build is {state}") },
        }])
    }
}
