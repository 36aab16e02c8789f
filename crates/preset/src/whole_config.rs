//! The operator's own config: its files, what they need of a host, and the gates that follow.

mod beside;
pub mod grants;
mod listeners;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use alloy_host_desired::CREDENTIALS;
use alloy_host_diagnostic::{Diagnostic, Level, code};
use alloy_host_lint::driver::{self, Settings};
use alloy_host_lint::rules::load::stability;
use alloy_host_lint::rules::loss::listen_port;
use alloy_host_lint::rules::security::{open_listener, secret_in_file};
use alloy_host_model::load::Planned;
use alloy_host_model::needs::{Needs, Usage};
use alloy_host_model::{Config, Options};

use super::findings;
use crate::spec::Spec;
use crate::spec::value::{Stability, parent};

/// The preset's file, where the operator has one with the name of `config_file`.
const SPARE_NAME: &str = "alloy-host.alloy";

/// What systemd gives every service, and the unit where the config reads it.
const GIVEN_VARIABLES: [&str; 8] =
    ["HOME", "HOSTNAME", "INVOCATION_ID", "LOGNAME", "PATH", "SHELL", "STATE_DIRECTORY", "USER"];

/// Contents by their path below the config's directory.
pub type Files = BTreeMap<String, Vec<u8>>;

pub struct OwnConfig {
    /// All of the config's directory.
    pub planned: Arc<Planned>,
    /// The path of the one file that we rendered, if there is one.
    pub rendered: Option<String>,
    pub needs: Needs,
    /// What lint says, and the gates that need no host.
    pub findings: Vec<Diagnostic>,
}

impl OwnConfig {
    pub fn new(spec: &Spec, pipelines: &str, files: Files) -> Result<Self, Diagnostic> {
        let directory = spec.config_dir.to_string();
        let path = |name: &str| format!("{directory}/{name}");
        let files = files.into_iter().map(|(name, bytes)| (path(&name), bytes)).collect();
        let mut planned = Planned { directory: directory.clone(), files };
        let theirs = planned.sources(&directory);
        let key = if spec.config_source.is_some() { "config_source" } else { "config_files" };
        if theirs.is_empty() {
            let message =
                format!("`{key}` has no .alloy file at its top, so Alloy would load nothing");
            let help = "name the directory that `alloy run` would be given";
            return Err(Diagnostic::error(code::INVALID_VALUE, message).help(help));
        }
        let shown = |path: &str| shown(spec, path);
        let (ours, mut findings) = beside::render(spec, pipelines, &theirs)?;
        findings.iter_mut().for_each(|found| found.file = found.file.as_deref().map(shown));
        if let Some(first) = theirs.first().filter(|_| theirs.iter().all(is_blank)) {
            findings.push(blank(key).file(shown(first.name)));
        }
        let rendered = match ours {
            Some(text) => Some(add_ours(spec, &mut planned, text)?),
            None => None,
        };
        let settings = path(Settings::FILE_NAME);
        let parse = |bytes: &Vec<u8>| Settings::parse(shown(&settings).as_ref(), bytes);
        let settings = planned.files.get(&settings).map(parse).transpose()?.unwrap_or_default();

        let mut own =
            Self { planned: Arc::new(planned), rendered, needs: Needs::default(), findings };
        own.analyse(spec, &settings);
        own.findings.extend(listeners::gate(spec, &own.needs));
        own.findings.extend(grants::gate(spec, &own));
        Ok(own)
    }

    /// The operator's files, by their paths below the directory.
    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let theirs = self.planned.files.iter().filter(|(path, _)| !self.is_rendered(path));
        theirs.map(|(path, bytes)| (&path[self.planned.directory.len() + 1..], &bytes[..]))
    }

    pub fn is_rendered(&self, path: &str) -> bool {
        self.rendered.as_deref() == Some(path)
    }

    /// The files and directories that Alloy is sure to read anew only as it starts.
    pub fn read_at_start(&self) -> Vec<String> {
        let required = self.needs.files.iter().filter(|need| need.what.usage == Usage::Required);
        required.map(|need| self.planned.resolve(&need.what.path)).collect()
    }

    /// The keys of `sys.env` that only the secret file can give.
    pub fn secret_keys<'a>(&'a self, spec: &'a Spec) -> impl Iterator<Item = &'a str> {
        let public = public_variables(spec);
        let required = self.needs.variables.iter().filter(|it| !it.has_fallback);
        let keys = required.map(|it| &*it.key);
        keys.filter(move |key| !public.contains_key(*key) && !GIVEN_VARIABLES.contains(key))
    }

    /// Lends the analysed config to `read`.
    pub fn read<R>(&self, spec: &Spec, read: impl FnOnce(&Config) -> R) -> R {
        alloy_host_model::analyse(
            &self.planned.sources(&self.planned.directory),
            &self.options(spec),
            read,
        )
    }

    fn options(&self, spec: &Spec) -> Options {
        let planned = Some(self.planned.clone());
        Options { read_imports: true, planned, ..findings::options(spec) }
    }

    fn analyse(&mut self, spec: &Spec, settings: &Settings) {
        let shown =
            |path: &str| if self.is_rendered(path) { path.into() } else { shown(spec, path) };
        let (outcome, needs) = self.read(spec, |config| {
            let outcome = driver::check(config, settings);
            let needs = || Needs::of(config, &public_variables(spec), &shown);
            let needs = outcome.rules_ran.then(needs);
            (outcome, needs.unwrap_or_default())
        });
        let sources = self.planned.sources(&self.planned.directory);
        let mut findings = driver::show::diagnostics(&outcome, &sources);
        let is_ours =
            |found: &Diagnostic| found.file.as_ref().is_some_and(|it| self.is_rendered(it));
        // Listeners have a gate, which no comment can silence.
        findings.retain(|found| found.code != open_listener::RULE.code);
        // Nothing can be done of a note on our file, and the unit grants a low port.
        let is_idle = |found: &Diagnostic| is_ours(found) || found.code == listen_port::RULE.code;
        findings.retain(|found| found.level > Level::Note || !is_idle(found));
        let is_unstable = |found: &Diagnostic| found.code == stability::RULE.code;
        let keys = findings.iter().any(is_unstable).then(|| self.stability_key(spec));
        for found in &mut findings {
            if found.code == secret_in_file::RULE.code {
                // Our file is readable by all, and theirs only by Alloy.
                found.level =
                    if is_ours(found) { Level::Error } else { found.level.min(Level::Warning) };
            } else if is_unstable(found) {
                found.help = keys.clone();
            }
            found.file = found.file.as_deref().map(shown);
        }
        self.findings.extend(findings);
        self.needs = needs;
    }

    /// Names the least that lets every component run.
    fn stability_key(&self, spec: &Spec) -> String {
        let passes = |stability: Stability, community| {
            let stability = stability.as_str().parse().unwrap_or_default();
            let options = Options { stability, community, ..self.options(spec) };
            let sources = self.planned.sources(&self.planned.directory);
            alloy_host_model::analyse(&sources, &options, |it| {
                alloy_host_lint::check(it, [&stability::RULE]).findings.is_empty()
            })
        };
        let mut keys = Vec::new();
        if !passes(spec.stability_level, true) {
            let is_preview = passes(Stability::PublicPreview, true);
            let level = if is_preview { Stability::PublicPreview } else { Stability::Experimental };
            keys.push(format!("`stability_level = \"{}\"`", level.as_str()));
        }
        if !passes(Stability::Experimental, self.options(spec).community) {
            let flag = format!("--{}", findings::COMMUNITY_FLAG);
            keys.push(format!("`{}`", with_more("extra_args", &spec.extra_args, [flag])));
        }
        format!("set {}", keys.join(" and "))
    }
}

/// It has no more than comments. Lint reports one that does not parse.
fn is_blank(source: &alloy_host_model::Source) -> bool {
    alloy_host_syntax::decode(source.bytes).is_ok_and(|text| {
        let file = alloy_host_syntax::parse(text);
        file.body.is_empty() && file.errors.is_empty()
    })
}

/// A copy that was cut off, or a template that gave nothing, would pass every other check.
fn blank(key: &str) -> Diagnostic {
    let message = format!("the config of `{key}` is empty, so none of your pipelines would run");
    let help = format!(
        "put your config back; to run none of your own, empty `{key}`, or set `enabled = false`"
    );
    Diagnostic::error(code::INVALID_VALUE, message).help(help)
}

fn add_ours(spec: &Spec, planned: &mut Planned, text: String) -> Result<String, Diagnostic> {
    let spare = format!("{}/{SPARE_NAME}", planned.directory);
    let is_free = |path: &String| path.ends_with(".alloy") && !planned.has(path);
    let Some(path) = [spec.config_file.to_string(), spare].into_iter().find(is_free) else {
        let message =
            format!("your config has a file {SPARE_NAME}, and the preset needs that name");
        return Err(Diagnostic::error(code::INVALID_VALUE, message).help("rename it"));
    };
    planned.files.insert(path.clone(), text.into());
    Ok(path)
}

/// The name by which the operator knows an installed file.
fn shown(spec: &Spec, path: &str) -> String {
    let Some(name) = path.strip_prefix(&format!("{}/", spec.config_dir)) else {
        return path.into();
    };
    match spec.config_source.as_deref() {
        Some(source) if Path::new(source).is_file() && parent(path) == &*spec.config_dir => {
            source.into()
        }
        Some(source) if Path::new(source).join(name).exists() => {
            format!("{}/{name}", source.trim_end_matches('/'))
        }
        Some(_) => path.into(),
        None => name.into(),
    }
}

/// The variables whose values are no secret.
pub fn public_variables(spec: &Spec) -> BTreeMap<String, String> {
    let mut variables = spec.environment.0.clone();
    if !spec.credentials().is_empty() {
        variables.insert("CREDENTIALS_DIRECTORY".into(), CREDENTIALS.into());
    }
    variables
}

/// The line of a spec that adds to a list.
pub fn with_more<T: ToString>(
    key: &str,
    now: &[T],
    more: impl IntoIterator<Item = String>,
) -> String {
    let mut items: Vec<_> = now.iter().map(T::to_string).collect();
    for item in more {
        items.extend(Some(item).filter(|item| !items.contains(item)));
    }
    let quoted: Vec<_> = items.iter().map(|item| format!("{item:?}")).collect();
    format!("{key} = [{}]", quoted.join(", "))
}
