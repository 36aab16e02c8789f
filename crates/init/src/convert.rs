//! Another agent's config, through `alloy convert`.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use alloy_host_delivery::subject::Variables;
use alloy_host_diagnostic::secret::mask;
use alloy_host_diagnostic::{Diagnostic, Level, code};
use alloy_host_host::command::{MINUTE, command, finish, last_lines};
use alloy_host_host::identity::{Disk, read_regular};
use alloy_host_model::load::unreadable;
use alloy_host_preset::other_agents::Format;
use regex::{Captures, Regex};
use serde_yaml::Value as Yaml;

use crate::backend::{self, Ask};
use crate::discover::Service;
use crate::draft::Draft;
use crate::rewrite::{self, JournalJob};
use crate::{grants, secrets};

const DEFAULT_POSITIONS: &str = "/var/log/positions.yaml";
/// Flags that bear only on the old agent's own server, log and storage, by how they start.
const OWN_FLAGS: [&str; 9] = [
    "agent",
    "config",
    "disable-",
    "enable-feature",
    "log",
    "print-",
    "server.",
    "storage.",
    "web.",
];

pub struct Converter<'a> {
    pub alloy: &'a dyn Fn() -> Result<PathBuf, Diagnostic>,
    pub ask: Option<Ask<'a>>,
}

/// `None` for what may be Alloy's own config.
pub fn format_of(path: &Path) -> Result<Option<Format>, Diagnostic> {
    if path.is_dir() {
        return Ok(None);
    }
    Ok(Format::of(&read_regular(path).map_err(|error| unreadable(path, &error))?))
}

/// As `alloy convert` names it.
fn name(format: Format) -> &'static str {
    match format {
        Format::Promtail => "promtail",
        Format::Agent => "static",
        Format::Prometheus => "prometheus",
        Format::Collector => "otelcol",
    }
}

fn remark(level: Level, path: &Path, message: &str) -> Diagnostic {
    Diagnostic::new(level, code::NOT_CONVERTED, mask(message)).file(path)
}

impl Converter<'_> {
    /// `agent` is the service that runs this config.
    pub fn convert(
        &self,
        format: Format,
        path: &Path,
        agent: Option<&Service>,
        draft: &mut Draft,
    ) -> Result<(), Diagnostic> {
        // The agent's user may be able to replace the file with a link.
        let read = Disk::enter(agent.map(|agent| &agent.identity), |disk| disk.read(path));
        let bytes = read.and_then(|bytes| bytes).map_err(|error| unreadable(path, &error))?;
        self.convert_text(format, path, &bytes, agent, draft)?;
        match agent {
            Some(agent) if agent.is_replaceable() => take_over(agent, draft),
            Some(agent) => {
                let message =
                    format!("{} is a Prometheus server, so it is left running", agent.unit);
                let help = "once Alloy runs, take the scrapes out of its config, or their samples arrive twice";
                draft.remarks.push(remark(Level::Warning, path, &message).help(help));
            }
            None => {
                let message = "no service of this host runs this config, so none is stopped";
                let help =
                    "if an agent runs it, stop that before `apply`, or name it in `key:replaces`";
                draft.remarks.push(remark(Level::Note, path, message).help(help));
            }
        }
        Ok(())
    }

    pub fn convert_text(
        &self,
        format: Format,
        path: &Path,
        bytes: &[u8],
        agent: Option<&Service>,
        draft: &mut Draft,
    ) -> Result<(), Diagnostic> {
        let text = str::from_utf8(bytes).map_err(|_| unreadable(path, &"it is not UTF-8"))?;
        let mut text = text.trim_start_matches('\u{feff}').to_owned();
        let reads_logs = matches!(format, Format::Promtail | Format::Agent);
        match agent {
            Some(agent) if agent.is_on("config.expand-env") => {
                text = expanded(&text, &agent.variables)
            }
            None if reads_logs => check_no_variables(&text, path)?,
            _ => {}
        }
        let mut yaml: Yaml = serde_yaml::from_str(&text).map_err(|error| not_yaml(path, &error))?;
        yaml.apply_merge().map_err(|error| not_yaml(path, &error))?;
        let original = yaml.clone();
        if let Some(agent) = agent {
            apply_flags(agent, &mut yaml, path, draft);
        }
        if format == Format::Prometheus && items(&yaml["remote_write"]).is_empty() {
            let endpoint = backend::remote_write(self.ask, draft)?;
            put(&mut yaml, "remote_write", Yaml::Sequence(vec![endpoint]));
        }
        if yaml != original {
            text = serde_yaml::to_string(&yaml).map_err(|error| not_yaml(path, &error))?;
        }
        if format == Format::Promtail
            && yaml["client"].is_null()
            && items(&yaml["clients"]).is_empty()
        {
            let error = remark(Level::Error, path, "this config names no Loki to send to");
            return Err(error.help("add `clients` with a `url` to it"));
        }

        let mut config = self.run_alloy(format, path, &text, draft)?;
        config = rewrite::without_clashes(&config, &draft.files, name(format));
        if reads_logs {
            let instances = log_instances(format, &yaml);
            let jobs: Vec<_> = instances.iter().flat_map(|(it, _)| journal_jobs(it)).collect();
            config = rewrite::with_old_positions_and_labels(&config, &jobs);
            for (_, positions) in &instances {
                keep_positions(positions, agent, draft);
            }
        }
        config = secrets::lift(&rewrite::with_lint_fixes(&config), draft);
        let stem = if format == Format::Agent { "agent" } else { name(format) };
        let origin = path.display().to_string().replace(char::is_control, " ");
        draft.add_file(stem, &format!("// Converted from {origin}.\n\n{config}"));
        draft.sources.push(format!("the config of {}, {origin}", format.product()));
        Ok(())
    }

    fn run_alloy(
        &self,
        format: Format,
        path: &Path,
        text: &str,
        draft: &mut Draft,
    ) -> Result<String, Diagnostic> {
        let alloy = (self.alloy)()?;
        let alloy = std::path::absolute(&alloy).unwrap_or(alloy).display().to_string();
        let failed = |cause: &dyn std::fmt::Display| {
            let message = format!("`alloy convert` can't convert {}: {cause}", path.display());
            remark(Level::Error, path, &message)
                .help("correct the file, or take out what Alloy has no match for")
        };
        // Only this user can enter it.
        let scratch = tempfile::Builder::new()
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .tempdir()
            .map_err(|error| failed(&error))?;
        let [input, output, report] = ["in", "out", "report"].map(|name| scratch.path().join(name));
        std::fs::write(&input, text).map_err(|error| failed(&error))?;
        let mut convert =
            command(&alloy, ["convert", "--bypass-errors", "--source-format", name(format)]);
        convert.arg("--output").arg(&output).arg("--report").arg(&report).arg(&input);
        convert.env("HOME", scratch.path()).current_dir(path.parent().unwrap_or(Path::new("/")));
        let finished =
            finish(&mut convert, MINUTE * 2).map_err(|error| failed(&format!("{error:#}")))?;
        if !finished.status.success() {
            let said: Vec<_> = finished.stderr.lines().filter(|line| is_cause(line)).collect();
            return Err(failed(&last_lines(&said.join("\n"), 10).replace("(Critical) ", "")));
        }
        for line in std::fs::read_to_string(report).unwrap_or_default().lines() {
            if let Some(message) = line.strip_prefix("(Error) ") {
                draft.remarks.push(remark(Level::Warning, path, &format!("left out: {message}")));
            } else if let Some(message) = line.strip_prefix("(Warning) ") {
                draft.remarks.push(remark(Level::Note, path, message));
            }
        }
        match std::fs::read_to_string(output) {
            Ok(config) if !config.trim().is_empty() => Ok(config),
            _ => Err(failed(&"it has no pipeline")),
        }
    }
}

/// The converter ends every failure with the same line, and lists its warnings too.
fn is_cause(line: &str) -> bool {
    !["Error: encountered errors", "(Warning)", "(Info)"].iter().any(|it| line.starts_with(it))
}

fn not_yaml(path: &Path, error: &serde_yaml::Error) -> Diagnostic {
    let found =
        remark(Level::Error, path, &format!("{} is not valid YAML: {error}", path.display()));
    let found = found.help("correct that line; YAML is indented with spaces, and not with tabs");
    match error.location() {
        Some(at) => found.at(at.line(), at.column()),
        None => found,
    }
}

/// Stops the agent, and gives Alloy its rights and the variables that matter.
fn take_over(agent: &Service, draft: &mut Draft) {
    draft.add("replaces", agent.unit.as_str(), grants::REPLACES);
    grants::keep_rights(&agent.identity, draft);
    draft.old_identities.push(agent.identity.with_same_rights());
    let read = grants::read_variables(draft);
    let is_network =
        |name: &str| name.to_ascii_uppercase().ends_with("_PROXY") || name.starts_with("SSL_CERT_");
    for (name, value) in
        agent.variables.iter().filter(|(name, _)| read.contains(*name) || is_network(name))
    {
        draft.add_variable(name, value.expose(), false);
    }
}

/// `${NAME}`, `${NAME:-default}` and `${NAME:default}`. A number is a group of a pattern, and no name.
fn variable_pattern() -> Option<Regex> {
    Regex::new(r"\$\$|\$\{([A-Za-z_][A-Za-z0-9_]*)(?::[-=]?([^}]*))?\}").ok()
}

/// As `-config.expand-env` does.
fn expanded(text: &str, variables: &Variables) -> String {
    let value = |found: &Captures| {
        let Some(name) = found.get(1) else { return "$".to_owned() };
        let set = variables.get(name.as_str()).map(|it| it.expose()).filter(|it| !it.is_empty());
        set.or(found.get(2).map(|default| default.as_str())).unwrap_or_default().to_owned()
    };
    variable_pattern().map_or(text.into(), |pattern| pattern.replace_all(text, value)).into_owned()
}

/// Without the agent's process, a variable would reach the backend as its own name.
fn check_no_variables(text: &str, path: &Path) -> Result<(), Diagnostic> {
    let Some(pattern) = variable_pattern() else { return Ok(()) };
    for (index, line) in
        text.lines().enumerate().filter(|(_, it)| !it.trim_start().starts_with('#'))
    {
        let names = pattern.captures_iter(line).filter_map(|found| found.get(1));
        // A name in small letters is more likely a group of a pattern.
        if let Some(name) = names.map(|it| it.as_str()).find(|it| !it.contains(char::is_lowercase))
        {
            let message = format!(
                "the value of {name} is unknown, as no service of this host runs this config"
            );
            let help = "run `init` as root where the agent runs, or fill the variables in first, as `envsubst` does";
            return Err(remark(Level::Error, path, &message).line(index + 1).help(help));
        }
    }
    Ok(())
}

fn items(yaml: &Yaml) -> &[Yaml] {
    yaml.as_sequence().map_or(&[], Vec::as_slice)
}

/// A label may be written as a bare number.
fn scalar(yaml: &Yaml) -> Option<String> {
    match yaml {
        Yaml::String(text) => Some(text.clone()),
        Yaml::Number(number) => Some(number.to_string()),
        Yaml::Bool(truth) => Some(truth.to_string()),
        _ => None,
    }
}

fn put(yaml: &mut Yaml, key: &str, value: Yaml) {
    if let Some(mapping) = yaml.as_mapping_mut() {
        mapping.insert(key.into(), value);
    }
}

/// Puts a value into the mapping under `table`, which is made if it is absent.
fn put_within(yaml: &mut Yaml, table: &str, key: &str, value: &str) {
    let mut inner = yaml[table].as_mapping().cloned().unwrap_or_default();
    inner.insert(key.into(), value.into());
    put(yaml, table, inner.into());
}

/// Promtail takes some settings as flags too, and the converter reads only the file.
fn apply_flags(agent: &Service, yaml: &mut Yaml, path: &Path, draft: &mut Draft) {
    let mut labels = Vec::new();
    for (flag, value) in agent.flags() {
        match (flag, value) {
            ("positions.file", Some(file)) => put_within(yaml, "positions", "filename", file),
            ("client.url", Some(url)) => put_within(yaml, "client", "url", url),
            ("client.tenant-id", Some(tenant)) => put_within(yaml, "client", "tenant_id", tenant),
            ("client.external-labels", Some(list)) => {
                labels.extend(list.split(',').filter_map(|pair| pair.split_once('=')));
            }
            _ if OWN_FLAGS.iter().any(|own| flag.starts_with(own)) => {}
            _ => {
                let message = format!("the flag --{flag} of {} is not carried over", agent.unit);
                draft.remarks.push(remark(Level::Warning, path, &message));
            }
        }
    }
    for (key, value) in yaml.as_mapping_mut().into_iter().flatten() {
        let clients = match (key.as_str(), value) {
            (Some("clients"), Yaml::Sequence(clients)) => clients.as_mut_slice(),
            (Some("client"), client) => std::slice::from_mut(client),
            _ => continue,
        };
        for client in clients {
            for (name, value) in &labels {
                // In Promtail, the file wins over the flag.
                if client["external_labels"][*name].is_null() {
                    put_within(client, "external_labels", name, value);
                }
            }
        }
    }
}

/// Each part of the config that is one Promtail's, with its positions file.
fn log_instances(format: Format, yaml: &Yaml) -> Vec<(&Yaml, String)> {
    let own_file = |instance: &Yaml| scalar(&instance["positions"]["filename"]);
    if format == Format::Promtail {
        return vec![(yaml, own_file(yaml).unwrap_or(DEFAULT_POSITIONS.into()))];
    }
    let directory = scalar(&yaml["logs"]["positions_directory"]).unwrap_or_default();
    let shared = |it: &Yaml| format!("{directory}/{}.yml", scalar(&it["name"]).unwrap_or_default());
    let instances = items(&yaml["logs"]["configs"]).iter();
    instances.map(|it| (it, own_file(it).unwrap_or_else(|| shared(it)))).collect()
}

fn journal_jobs(instance: &Yaml) -> impl Iterator<Item = JournalJob> {
    let journals = items(&instance["scrape_configs"]).iter().filter(|it| !it["journal"].is_null());
    journals.map(|scrape| JournalJob {
        name: scalar(&scrape["job_name"]).unwrap_or_default(),
        label: scalar(&scrape["journal"]["labels"]["job"]).unwrap_or_default(),
    })
}

fn keep_positions(file: &str, agent: Option<&Service>, draft: &mut Draft) {
    let path = agent.map_or(file.into(), |agent| agent.identity.absolute(Path::new(file)));
    let path = PathBuf::from_iter(path.components());
    let inode = |path: &Path| path.metadata().ok().map(|found| (found.dev(), found.ino()));
    let inside =
        agent.and_then(|it| it.pid).map(|pid| format!("/proc/{pid}/root{}", path.display()));
    let is_private =
        inside.and_then(|it| inode(Path::new(&it))).is_some_and(|it| Some(it) != inode(&path));
    if is_private || path.is_relative() {
        let message =
            format!("the old agent's {file} is out of our reach, so its logs would be sent again");
        let help = "give the agent a positions file in /var/lib, restart it, and run `init` again";
        draft.remarks.push(Diagnostic::warning(code::NOT_CONVERTED, message).help(help));
        return;
    }
    draft.add("positions_from", path.display().to_string(), grants::POSITIONS);
}

#[cfg(test)]
mod tests {
    use alloy_host_diagnostic::secret::Secret;

    use super::*;
    use crate::discover::example;

    #[test]
    fn variables_are_filled_in_as_promtail_does() {
        let variables = [("A".to_owned(), Secret::new("a$1"))].into();
        let text = "${A} ${B:-b} ${B:c} [${B}] ${1} $${A}";
        assert_eq!(expanded(text, &variables), "a$1 b c [] ${1} ${A}");
        assert_eq!(
            check_no_variables("# ${A}\nr: ${group}\nh: ${HOST}", "p".as_ref()).unwrap_err().line,
            Some(3)
        );
    }

    #[test]
    fn promtails_flags_join_its_file() {
        let agent =
            example("promtail -client.external-labels=host=a,zone=b -positions.file /p -odd");
        let mut yaml =
            serde_yaml::from_str("clients: [{url: u, external_labels: {zone: c}}]").unwrap();
        let mut draft = Draft::default();

        apply_flags(&agent, &mut yaml, "p".as_ref(), &mut draft);

        let expected =
            "{clients: [{url: u, external_labels: {zone: c, host: a}}], positions: {filename: /p}}";
        assert_eq!(yaml, serde_yaml::from_str::<Yaml>(expected).unwrap());
        assert_eq!(draft.remarks[0].message, "the flag --odd of old.service is not carried over");
    }
}
