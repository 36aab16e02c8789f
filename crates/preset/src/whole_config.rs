//! The one path for all of Alloy's config. The preset, `extra_config` and the operator's files
//! become one set of files, which is analysed once. The unit and every gate follow from its `Needs`.

use std::collections::BTreeMap;
use std::sync::Arc;

use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_lint::driver::{self, Settings};
use alloy_host_model::load::Planned;
use alloy_host_model::needs::Needs;
use alloy_host_model::{Config, Options, Source, analyse};

use crate::extra::Extra;
use crate::other_agents::Format;
use crate::spec::Spec;
use crate::spec::value::Preset;
use crate::{beside, config, findings, gates};

/// The preset's file has this name if the operator has a file with the name of `config_file`.
const SPARE_NAME: &str = "alloy-host.alloy";
const EXTRA_KEY: &str = "extra_config";

/// Contents by their path below the config's directory.
pub type Files = BTreeMap<String, Vec<u8>>;

/// The files of `config_source` or `config_files`.
#[derive(Default)]
pub struct OwnFiles {
    pub contents: Files,
    /// For each file, the name by which its author knows it. Messages use that.
    pub origins: BTreeMap<String, String>,
}

#[derive(Default)]
pub struct WholeConfig {
    /// Every file that is installed.
    pub planned: Arc<Planned>,
    /// What `alloy run` is given: our file, or the directory if the operator has files.
    pub path: String,
    pub ours: Option<OurFile>,
    pub needs: Needs,
    /// What lint says, and the gates that need no host.
    pub findings: Vec<Diagnostic>,
    /// By installed path.
    origins: BTreeMap<String, String>,
}

/// The file that we render. Its two parts are analysed apart, so that a finding in `extra_config`
/// has the line that the operator sees.
pub struct OurFile {
    pub path: String,
    /// The preset's components, with the entrances that the operator's text uses.
    pub preset: String,
    extra: String,
    /// A name in the config's directory, so that `module_path` is right for it.
    extra_name: String,
}

impl WholeConfig {
    pub fn new(spec: &Spec, own: Option<OwnFiles>) -> Result<Self, Diagnostic> {
        let mut pipelines = config::pipelines(spec, own.as_ref().map(|own| &own.contents))?;
        let mut whole = Self { path: spec.config_file.to_string(), ..Self::default() };
        let mut planned = Planned { directory: spec.config_dir.to_string(), files: Files::new() };
        let mut our_path = spec.config_file.to_string();
        let has_our_file = spec.preset != Preset::None
            || !spec.extra_config.is_empty()
            || spec.fleet_url.is_some();
        let extra = Extra::new(spec, &pipelines);
        let unlabelled = findings::missing_cost_labels(spec, &pipelines);

        if let Some(OwnFiles { contents, origins }) = own {
            let installed = |name: String| format!("{}/{name}", spec.config_dir);
            planned.files = contents.into_iter().map(|(name, it)| (installed(name), it)).collect();
            whole.origins = origins.into_iter().map(|(name, it)| (installed(name), it)).collect();
            whole.path = planned.directory.clone();
            let theirs = planned.sources(&whole.path);
            whole.check_language(&planned, &theirs)?;
            whole.findings.extend(check_not_empty(spec, &theirs)?);
            if has_our_file {
                let (entrances, warnings) = beside::entrances(spec, &pipelines, &theirs);
                pipelines += &entrances;
                whole.findings.extend(warnings);
                our_path = free_path(spec, &planned)?;
            }
        }
        if has_our_file {
            let preset = pipelines + &extra.entrances;
            planned.files.insert(our_path.clone(), config::join(&preset, &extra.text)?.into());
            let extra_name = format!("{}/<{EXTRA_KEY}>", spec.config_dir);
            whole.origins.insert(extra_name.clone(), EXTRA_KEY.into());
            whole.ours = Some(OurFile { path: our_path, preset, extra: extra.text, extra_name });
        }
        whole.planned = Arc::new(planned);
        whole.analyse(spec)?;
        whole.findings.extend(unlabelled);
        whole.findings.extend(gates::all(spec, &whole));
        Ok(whole)
    }

    /// The operator's files, by their paths below the directory.
    pub fn own_files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let theirs = self.planned.files.iter().filter(|(path, _)| !self.is_ours(path));
        theirs.map(|(path, bytes)| (&path[self.planned.directory.len() + 1..], &bytes[..]))
    }

    /// Whether a path is that of the file which we rendered.
    pub fn is_ours(&self, path: &str) -> bool {
        self.ours.as_ref().is_some_and(|ours| ours.path == path)
    }

    /// Whether a source ends up in our file, which every user can read.
    pub(crate) fn is_public(&self, name: &str) -> bool {
        self.ours.as_ref().is_some_and(|ours| ours.path == name || ours.extra_name == name)
    }

    /// The name by which the operator knows an installed file.
    pub fn origin(&self, path: &str) -> String {
        self.origins.get(path).map_or(path, String::as_str).to_owned()
    }

    pub(crate) fn sources(&self) -> Vec<Source<'_>> {
        let mut sources = Vec::new();
        for source in self.planned.sources(&self.path) {
            match &self.ours {
                Some(ours) if ours.path == source.name => sources.extend([
                    Source::new(&ours.path, &ours.preset),
                    Source::new(&ours.extra_name, &ours.extra),
                ]),
                _ => sources.push(source),
            }
        }
        sources
    }

    pub(crate) fn options(&self, spec: &Spec) -> Options {
        let planned = Some(self.planned.clone());
        Options { read_imports: true, planned, ..findings::options(spec) }
    }

    /// Lends the config to one who needs more than `needs` has, such as the values of its secrets.
    pub fn read<R>(&self, spec: &Spec, read: impl FnOnce(&Config) -> R) -> R {
        analyse(&self.sources(), &self.options(spec), read)
    }

    /// Another agent's config gets one error, and not a syntax error for each of its lines.
    fn check_language(&self, planned: &Planned, loaded: &[Source]) -> Result<(), Diagnostic> {
        for (path, bytes) in &planned.files {
            let is_meant = loaded.is_empty() || loaded.iter().any(|source| source.name == path);
            if is_meant && let Some(format) = Format::of(bytes) {
                return Err(format.refusal(&self.origin(path)));
            }
        }
        Ok(())
    }

    fn analyse(&mut self, spec: &Spec) -> Result<(), Diagnostic> {
        let path = format!("{}/{}", self.planned.directory, Settings::FILE_NAME);
        let settings = match self.planned.files.get(&path) {
            Some(bytes) => Settings::parse(self.origin(&path).as_ref(), bytes)?,
            None => Settings::default(),
        };
        let (outcome, needs) = self.read(spec, |config| {
            let outcome = driver::check(config, &settings);
            // After a syntax error, what the config needs is guesswork.
            let needs = if outcome.rules_ran {
                Needs::of(config, &spec.known_variables(), &|path| self.origin(path))
            } else {
                Needs::default()
            };
            (outcome, needs)
        });
        let linted = driver::show::diagnostics(&outcome, &self.sources());
        let mut found = std::mem::take(&mut self.findings);
        found.extend(findings::for_installer(spec, self, linted));
        for finding in &mut found {
            finding.file = finding.file.as_deref().map(|path| self.origin(path));
        }
        (self.findings, self.needs) = (found, needs);
        Ok(())
    }
}

/// A copy that was cut off, or a template that gave nothing, would pass every other check.
fn check_not_empty(spec: &Spec, theirs: &[Source]) -> Result<Option<Diagnostic>, Diagnostic> {
    let key = if spec.config_source.is_some() { "config_source" } else { "config_files" };
    let Some(first) = theirs.first() else {
        let message =
            format!("`key:{key}` has no .alloy file at its top, so Alloy would load nothing");
        let help = "name the directory that `alloy run` would be given";
        return Err(Diagnostic::error(code::INVALID_VALUE, message).help(help));
    };
    if !theirs.iter().all(has_only_comments) {
        return Ok(None);
    }
    let message =
        format!("the config of `key:{key}` is empty, so none of your pipelines would run");
    let help = format!(
        "put your config back; to run none of your own, empty `key:{key}`, or set `key:enabled = false`"
    );
    Ok(Some(Diagnostic::error(code::INVALID_VALUE, message).help(help).file(first.name)))
}

/// A file that does not parse is left to lint.
fn has_only_comments(source: &Source) -> bool {
    alloy_host_syntax::decode(source.bytes).is_ok_and(|text| {
        let file = alloy_host_syntax::parse(text);
        file.body.is_empty() && file.errors.is_empty()
    })
}

/// A path for our file that Alloy loads, and that no file of the operator's has.
fn free_path(spec: &Spec, planned: &Planned) -> Result<String, Diagnostic> {
    let spare = format!("{}/{SPARE_NAME}", planned.directory);
    let is_free = |path: &String| path.ends_with(".alloy") && !planned.has(path);
    [spec.config_file.to_string(), spare].into_iter().find(is_free).ok_or_else(|| {
        let message =
            format!("your config has a file {SPARE_NAME}, and the preset needs that name");
        Diagnostic::error(code::INVALID_VALUE, message).help("rename it")
    })
}
