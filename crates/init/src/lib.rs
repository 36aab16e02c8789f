//! `init`: a spec and a config from what a host already runs. Also the gate that keeps a takeover
//! from changing what nobody asked for.
//!
//! `discover` and `old_alloy` read the host. Each source then adds to one `Draft`, `grants` opens
//! the sandbox as far as that needs, and `output` writes it.

#![cfg(target_os = "linux")]

mod backend;
mod convert;
mod discover;
mod draft;
mod from_alloy;
mod grants;
mod node_exporter;
mod old_alloy;
mod output;
mod rewrite;
mod secrets;
mod services;
pub mod takeover;

use std::path::{Path, PathBuf};

use alloy_host_desired::spool::Sink;
use alloy_host_diagnostic::report::Report;
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::machine;
use alloy_host_preset::other_agents::Format;
pub use backend::{Ask, Question};
use convert::Converter;
use discover::{Kind, Service};
use draft::Draft;
use old_alloy::OldAlloy;

pub struct Request<'a> {
    pub directory: &'a Path,
    /// Configs to start from, in place of those of the agents that run here.
    pub from: &'a [PathBuf],
    pub assignments: &'a [(String, String)],
    /// Gives an Alloy to convert with. It is asked only if there is something to convert.
    pub alloy: &'a dyn Fn() -> Result<PathBuf, Diagnostic>,
    /// `None` without a terminal.
    pub ask: Option<Ask<'a>>,
    /// We have installed the Alloy of this host.
    pub is_managed: bool,
}

pub fn init(request: &Request) -> Result<Report, Diagnostic> {
    let directory = output::check_directory(request.directory)?;
    let mut draft = Draft::new(&directory, request.assignments)?;
    check_host(request, &mut draft)?;
    let services = if machine::is_root() { discover::services() } else { Vec::new() };
    let old = if machine::is_root() && !request.is_managed { OldAlloy::find() } else { None };
    let converter = Converter { alloy: request.alloy, ask: request.ask };

    let (mut others, mut has_alloy_config) = (Vec::new(), false);
    for path in request.from {
        let path = std::path::absolute(path).unwrap_or(path.clone());
        match convert::format_of(&path)? {
            Some(format) => others.push((format, path)),
            None => {
                from_alloy::copy_named(&path, &mut draft)?;
                has_alloy_config = true;
            }
        }
    }
    // An Alloy that somebody has started by hand has no settings that a unit could keep.
    if let Some(old) = &old
        && (old.unit.is_some() || request.from.is_empty())
    {
        from_alloy::keep_settings(old, &mut draft)?;
        if !has_alloy_config {
            from_alloy::copy_running(old, &converter, &mut draft)?;
        }
    }
    if request.from.is_empty() {
        others = services.iter().filter_map(Service::config_to_replace).collect();
    }
    for (format, path) in &others {
        let agent = services.iter().find(|service| service.runs_config(path));
        converter.convert(*format, path, agent, &mut draft)?;
    }
    if request.from.is_empty() {
        add_host(&services, &others, request.ask, &mut draft)?;
    }
    draft.set_default("preset", "none", "");
    secrets::choose_file(&mut draft);
    grants::add_all(&mut draft)?;
    output::write(draft, request.directory)
}

fn check_host(request: &Request, draft: &mut Draft) -> Result<(), Diagnostic> {
    match (request.from.is_empty(), machine::is_root(), request.is_managed) {
        (true, false, _) => {
            let message = "only root can see what the services of this host run with";
            let help = "run it with sudo, or name a config with `--from FILE`";
            return Err(Diagnostic::error(code::NEEDS_ROOT, message).help(help));
        }
        (true, true, true) => {
            let message = "alloy-host has already installed Alloy on this host";
            let help =
                "edit the spec that you applied; `--from FILE` starts a new one from a config";
            return Err(Diagnostic::error(code::USAGE, message).help(help));
        }
        (false, false, _) => {
            let message =
                "without root, the agents of this host were not looked at, and none is replaced";
            draft.remarks.push(Diagnostic::warning(code::NOT_CHECKED, message));
        }
        (false, true, true) => {
            let message = "applying the new spec replaces all of the one that this host has now";
            draft.remarks.push(Diagnostic::warning(code::PIPELINES_STOP, message));
        }
        (_, true, false) => {}
    }
    Ok(())
}

/// The machine's own metrics and the services on it, unless an agent's config has its say on those.
fn add_host(
    services: &[Service],
    converted: &[(Format, PathBuf)],
    ask: Option<Ask>,
    draft: &mut Draft,
) -> Result<(), Diagnostic> {
    let exporter = services.iter().find(|service| service.kind == Kind::NodeExporter);
    if draft.files.is_empty() {
        draft.set_default("preset", "host", "The machine's metrics and its journal.");
        backend::choose(&Sink::ALL, ask, draft)?;
        if let Some(exporter) = exporter {
            node_exporter::replace(exporter, draft);
        }
        services::add_all(services, draft);
        return Ok(());
    }
    let Some(exporter) = exporter else { return Ok(()) };
    // Any other config may scrape node_exporter, which must then stay.
    let is_logs_only = converted.len() == draft.files.len()
        && converted.iter().all(|(format, _)| *format == Format::Promtail);
    if is_logs_only && draft.text("prom_url").is_some() {
        draft.set_default("preset", "host", "It sends the metrics of node.alloy.");
        backend::choose(&[Sink::Prom], ask, draft)?;
        node_exporter::replace(exporter, draft);
    } else if is_logs_only {
        let note =
            Diagnostic::note(code::NOT_CONVERTED, format!("{} is left running", exporter.unit));
        draft.remarks.push(note.help("to replace it too, run this with `--set prom_url=URL`"));
    }
    Ok(())
}
