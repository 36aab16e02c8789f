//! An Alloy's config, and the keys that keep what it runs with.

use std::net::SocketAddr;
use std::path::Path;

use alloy_host_desired::PACKAGE_BINARY;
use alloy_host_desired::names::{is_own_directory, is_plain_path};
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::accounts;
use alloy_host_host::identity::Disk;
use alloy_host_host::package::{self, Status};
use alloy_host_host::systemd::ALLOY;
use alloy_host_model::load::{self, is_alloy_file};
use alloy_host_model::needs::Needs;
use alloy_host_model::{Options, analyse};
use alloy_host_preset::other_agents::Format;
use alloy_host_preset::spec::keys;

use crate::convert::Converter;
use crate::draft::Draft;
use crate::old_alloy::{OldAlloy, OldConfig};
use crate::{grants, secrets, takeover};

/// Where Linux starts to pick ports.
const FIRST_EPHEMERAL: u16 = 32768;

pub fn keep_settings(old: &OldAlloy, draft: &mut Draft) -> Result<(), Diagnostic> {
    let Some(unit) = &old.unit else {
        let message = "an Alloy runs here outside any system service, so no run could stop it";
        return Err(Diagnostic::error(code::FOREIGN_INSTALL, message)
            .help("stop it, and name its config with `--from FILE`"));
    };
    draft.set_default("adopt", true, "Takes over the Alloy that is here. Teardown gives it back.");
    if unit != ALLOY {
        draft.add("replaces", unit.as_str(), grants::REPLACES);
    }
    keep_program(old, draft);
    let mut differs = |key: &str, value: &str| {
        if keys::find(key).is_some_and(|key| key.default != value) {
            draft.set_default(key, value, "");
        }
    };
    if let Ok(Some(account)) = accounts::user(&old.user())
        && !old.is_root()
    {
        differs("user", &old.user());
        differs("group", &account.group);
    }
    if let Some(admin) = old.admin() {
        differs("server_http_addr", &admin.to_string());
    }
    if let Some(level) = old.stability() {
        differs("stability_level", level);
    }
    let storage = old.storage();
    match takeover::state_dir_of(&storage) {
        Some(directory) => differs("state_dir", directory),
        None => drop(draft.add("positions_from", storage.as_str(), grants::POSITIONS)),
    }
    grants::keep_rights(&old.identity, draft);
    // The sockets also show what a remote pipeline or a variable opens.
    for address in old.admin().iter().chain(&old.open_sockets).filter(|it| !it.ip().is_loopback()) {
        let is_picked = address.port() >= FIRST_EPHEMERAL && Some(*address) != old.admin();
        let port = if is_picked { 0 } else { address.port() };
        grants::allow_listener(SocketAddr::new(address.ip(), port), draft);
    }
    for (_, flag) in old.other_flags() {
        draft.add("extra_args", flag, "");
    }
    for (name, value) in &old.variables {
        draft.add_variable(name, value.expose(), old.has_private_variables);
    }
    draft.remarks.extend(takeover::ui_prefix_warning(old));
    Ok(())
}

fn keep_program(old: &OldAlloy, draft: &mut Draft) {
    let real = |path: &str| Path::new(path).canonicalize().ok();
    let package = package::manager().and_then(|manager| manager.installed().ok()?);
    let package = package.filter(|package| package.status == Status::Installed);
    match package {
        Some(package)
            if !old.program.starts_with('/') || real(&old.program) == real(PACKAGE_BINARY) =>
        {
            let why = "The version that is installed. Change it here to upgrade.";
            draft.set_default("version", package::release(&package.version), why);
        }
        _ if is_plain_path(&old.program) => {
            draft.set_default("install_method", "manual", "");
            draft.set_default("manual_bin_src", old.program.as_str(), "");
        }
        _ => {}
    }
}

pub fn copy_running(
    old: &OldAlloy,
    converter: &Converter,
    draft: &mut Draft,
) -> Result<(), Diagnostic> {
    let path = &old.config_path;
    let stock = package::manager().and_then(|manager| manager.stock_conffiles().ok());
    // The package's own config sends nothing anywhere.
    if stock.is_some_and(|stock| stock.iter().any(|file| path == Path::new(file))) {
        return Ok(());
    }
    let Some(first) = old.config.loaded.first() else {
        let cause = "it is missing, or closed to Alloy's user";
        return Err(
            load::unreadable(path, &cause).help("repair it, or name a config with `--from FILE`")
        );
    };
    draft.old_identities.push(old.identity.with_same_rights());
    // Alloy converts such a file each time it starts.
    if let Some(format) = Format::of(&first.bytes) {
        return converter.convert_text(format, path, &first.bytes, None, draft);
    }
    let directory = directory_of(path).display().to_string();
    if is_own_directory(&directory, "/etc") && directory != "/etc/alloy" {
        draft.set_default("config_dir", directory.as_str(), "");
        draft.set_default("config_file", format!("{directory}/config.alloy"), "");
    }
    let copied =
        Disk::enter(Some(&old.identity), |disk| data_files(path, &old.config, disk, draft));
    copy(path, &old.config, copied.unwrap_or_default(), draft)?;
    // Alloy reads an unset variable as empty, where our gate would ask for it.
    for name in grants::unset_variables(draft) {
        draft.add_variable(&name, "", false);
    }
    Ok(())
}

pub fn copy_named(path: &Path, draft: &mut Draft) -> Result<(), Diagnostic> {
    let read = |disk: &Disk| {
        let config = OldConfig::read(path, disk)?;
        let data = data_files(path, &config, disk, draft);
        std::io::Result::Ok((config, data))
    };
    let read = Disk::enter(None, read).and_then(|result| result);
    let (config, data) = read.map_err(|error| load::unreadable(path, &error))?;
    if config.loaded.is_empty() {
        return Err(
            load::unreadable(path, &"it holds no .alloy file").help("name the config file itself")
        );
    }
    copy(path, &config, data, draft)
}

fn directory_of(path: &Path) -> &Path {
    if path.is_dir() { path } else { path.parent().unwrap_or(path) }
}

/// Only the files that Alloy loads or imports are copied, so a stale one beside them stays unused.
fn copy(
    path: &Path,
    config: &OldConfig,
    data: Vec<(String, Vec<u8>)>,
    draft: &mut Draft,
) -> Result<(), Diagnostic> {
    let directory = directory_of(path);
    let mut files = Vec::new();
    for file in &config.loaded {
        let own = Path::new(&file.name);
        let name = own.file_name().unwrap_or_default().to_string_lossy();
        let suffix = if is_alloy_file(own) { "" } else { ".alloy" };
        files.push((format!("{name}{suffix}"), own, &file.bytes));
    }
    for (module, bytes) in &config.imported {
        if let Some(name) = name_below(module, directory) {
            files.push((name, module, bytes));
        }
    }
    for (name, origin, bytes) in files {
        let text = parsed_text(origin, bytes)?;
        let text = secrets::lift(text, draft);
        draft.put_file(name, &text);
    }
    draft.files.extend(data);
    draft.sources.push(format!("Alloy's config, {}", path.display()));
    Ok(())
}

/// Secrets can be found only in a file that parses.
fn parsed_text<'a>(path: &Path, bytes: &'a [u8]) -> Result<&'a str, Diagnostic> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let error = match alloy_host_syntax::decode(bytes) {
        Ok(text) => match alloy_host_syntax::parse(text).errors.into_iter().next() {
            Some(error) => error,
            None => return Ok(text),
        },
        Err(error) => error,
    };
    let (line, column) = alloy_host_syntax::Lines::new(bytes).position(error.span.start);
    let message = format!(
        "{} is no config of Alloy, Promtail, Grafana Agent, Prometheus or the Collector: {}",
        path.display(),
        alloy_host_diagnostic::secret::mask(&error.message)
    );
    Err(Diagnostic::error(code::NOT_CONVERTED, message)
        .file(path)
        .at(line, column)
        .help(error.help))
}

fn name_below(path: &Path, directory: &Path) -> Option<String> {
    let below = std::path::PathBuf::from_iter(path.strip_prefix(directory).ok()?.components());
    let name = below.to_str()?;
    (!name.split('/').any(|part| part == "..")).then(|| name.to_owned())
}

/// The files that the config finds through `module_path`, if its directory is about to change. All
/// others stay where they are, since they may hold secrets.
fn data_files(
    path: &Path,
    config: &OldConfig,
    disk: &Disk,
    draft: &Draft,
) -> Vec<(String, Vec<u8>)> {
    let directory = directory_of(path);
    let sources: Vec<_> = config.loaded.iter().map(load::Document::source).collect();
    if directory == Path::new(draft.text("config_dir").unwrap_or("/etc/alloy")) {
        return Vec::new();
    }
    let options = Options { read_imports: true, ..Options::default() };
    let needs =
        analyse(&sources, &options, |it| Needs::of(it, &Default::default(), &str::to_owned));
    let is_written_out = |path: &str| {
        sources.iter().any(|source| String::from_utf8_lossy(source.bytes).contains(path))
    };
    let mut found = Vec::new();
    for need in needs.files.iter().filter(|need| !is_written_out(&need.what.path)) {
        let file = &need.what.path;
        if let Some(name) = name_below(Path::new(file), directory)
            && let Ok(bytes) = disk.read(file)
            && !config.imported.iter().any(|(module, _)| module == Path::new(file))
        {
            found.push((name, bytes));
        }
    }
    found
}
