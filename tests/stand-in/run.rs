//! `alloy run`: the first load, the sockets, signals and reloads.

use std::collections::HashMap;
use std::net::TcpListener;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, io, process, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::check::Config;
use crate::fault::{Build, Fault};
use crate::flags::Flags;
use crate::load::{self, Component};
use crate::syntax::{self, Problem};

pub struct Agent {
    pub flags: Flags,
    pub build: Build,
    pub components: Vec<Component>,
    pub last_config_parsed: bool,
    listeners: HashMap<String, TcpListener>,
}

pub fn run(flags: &Flags, build: Build) -> Result<(), String> {
    let fault = build.fault;
    if fault == Fault::CrashAtStart {
        crash();
    }
    let mut agent = Agent {
        flags: flags.clone(),
        build,
        components: Vec::new(),
        last_config_parsed: false,
        listeners: HashMap::new(),
    };
    let errors = agent.load(&Config::read(&flags.path)?);
    if !errors.is_empty() {
        eprintln!("{}", syntax::print(&errors));
        return Err("could not perform the initial load successfully".into());
    }
    let storage = Path::new(flags.get("storage.path", "data-alloy"));
    write_seed(storage).map_err(|error| format!("mkdir {}: {error}", storage.display()))?;

    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM]).map_err(|error| error.to_string())?;
    let address = flags.get("server.http.listen-addr", "127.0.0.1:12345");
    let admin = TcpListener::bind(address)
        .map_err(|error| format!("failed to listen on {address}: {error}"))?;
    let agent = Arc::new(Mutex::new(agent));
    let shared = Arc::clone(&agent);
    thread::spawn(move || crate::admin::serve(&admin, &shared));
    eprintln!("level=info msg=\"{{^_^}} Alloy is running\"");

    if let Fault::DiesAfter(time) = fault {
        thread::spawn(move || {
            thread::sleep(time);
            crash()
        });
    }
    for _ in signals.forever().take_while(|&signal| signal == SIGHUP) {
        let _ = lock(&agent).reload();
    }
    Ok(())
}

pub fn lock(agent: &Mutex<Agent>) -> MutexGuard<'_, Agent> {
    agent.lock().unwrap_or_else(PoisonError::into_inner)
}

fn crash() -> ! {
    eprintln!("panic: runtime error: invalid memory address or nil pointer dereference");
    process::exit(2)
}

/// Written once, so a test can tell kept state from new state.
fn write_seed(storage: &Path) -> io::Result<()> {
    fs::create_dir_all(storage)?;
    let seed = storage.join("alloy_seed.json");
    if !seed.exists() {
        let id = fs::read_to_string("/proc/sys/kernel/random/uuid")?;
        fs::write(seed, format!("{{\"UID\":\"{}\"}}", id.trim()))?;
    }
    Ok(())
}

impl Agent {
    pub fn reload(&mut self) -> Result<(), String> {
        let outcome = Config::read(&self.flags.path).and_then(|config| {
            self.load(&config).first().map(Problem::headline).map_or(Ok(()), Err)
        });
        match &outcome {
            Ok(()) => eprintln!("level=info msg=\"config reloaded\""),
            Err(error) => eprintln!("level=error msg=\"failed to reload config\" err={error:?}"),
        }
        outcome
    }

    /// An error of syntax or of the graph keeps the old components. One of evaluation does not.
    fn load(&mut self, config: &Config) -> Vec<Problem> {
        self.last_config_parsed = config.syntax_errors.is_empty();
        let errors: Vec<_> = config.check().into_iter().filter(|found| found.is_error).collect();
        if !errors.is_empty() {
            return errors;
        }
        let loaded = load::load(&config.blocks);
        self.components = loaded.components;
        self.listen();
        let (state, in_module) = match self.build.fault {
            Fault::Unhealthy => ("unhealthy", false),
            Fault::Exited => ("exited", false),
            Fault::UnhealthyModule => ("unhealthy", true),
            _ => return loaded.problems,
        };
        if let Some(last) = self.components.iter_mut().rfind(|c| c.module.is_empty() != in_module) {
            last.state = state;
            last.message = "component shut down with error: this build is broken".into();
        }
        loaded.problems
    }

    /// A taken port ends the component, and not the process.
    fn listen(&mut self) {
        self.listeners.retain(|old, _| self.components.iter().any(|c| c.listens.contains(old)));
        let mut kept = std::mem::take(&mut self.listeners);
        for component in &mut self.components {
            for address in &component.listens {
                let bound = match address.rsplit_once(':') {
                    Some((host, port))
                        if host.is_empty() || self.build.fault == Fault::BindsEverywhere =>
                    {
                        format!("0.0.0.0:{port}")
                    }
                    _ => address.clone(),
                };
                match kept.remove(address).map_or_else(|| TcpListener::bind(bound), Ok) {
                    Ok(listener) => drop(self.listeners.insert(address.clone(), listener)),
                    Err(error) => {
                        component.state = "exited";
                        component.message = format!("listen tcp {address}: bind: {error}");
                    }
                }
            }
        }
    }
}
