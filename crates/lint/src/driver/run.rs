//! One run of `lint`, from paths to diagnostics.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::report::{ChangeLine, Exit};
use alloy_host_diagnostic::secret::mask;
use alloy_host_fs::Rewrite;
use alloy_host_jinja::Variables;
use alloy_host_model::{Options, Source, analyse};
use alloy_host_runtime::Unit;
use alloy_host_runtime::env_file::EnvFile;
use rustc_hash::{FxHashMap, FxHashSet};

use super::inputs::{self, Document, Kind};
use super::template::{self, Context, KnownVariables, Names, Neighbours, Relation};
use super::{NOT_LINTED, Settings, check, embedded, fix, show, yaml};
use crate::Outcome;
use crate::install::ENV_SYNTAX;

#[derive(Debug, Default)]
pub struct Request {
    pub paths: Vec<PathBuf>,
    /// What the named files are, if not what they seem.
    pub kind: Option<Kind>,
    pub stdin_name: Option<String>,
    pub env_files: Vec<PathBuf>,
    /// Files of variables for templates.
    pub vars: Vec<PathBuf>,
    pub fix: bool,
    pub flags: Settings,
    /// Settings to use instead of each file's nearest `alloy-host.toml`.
    pub settings: Option<Settings>,
}

#[derive(Debug, Default)]
pub struct Summary {
    pub exit: Exit,
    pub diagnostics: Vec<Diagnostic>,
    pub files: usize,
    /// The findings that `--fix` would fix.
    pub fixable: usize,
    pub changes: Vec<ChangeLine>,
    /// Under `--fix`, standard input as it now is.
    pub fixed_input: Option<Vec<u8>>,
}

/// Files that are linted together.
struct Job {
    kind: Kind,
    documents: Vec<Document>,
    /// The command line named the file; a walk did not just find it.
    named: bool,
    /// The names in the files of its directory, if there are templates among those.
    neighbours: Option<Rc<Neighbours>>,
}

impl Job {
    fn of_one(kind: Kind, document: Document, named: bool) -> Self {
        Self { kind, documents: vec![document], named, neighbours: None }
    }
}

struct Run<'a> {
    request: &'a Request,
    summary: Summary,
    settings: FxHashMap<PathBuf, Option<Rc<Settings>>>,
    /// What `--vars` gives.
    variables: Option<Variables>,
    env_files: Vec<EnvFile>,
    /// What the env files and the units set.
    env_keys: BTreeSet<String>,
    /// The places and codes that earlier jobs reported: a file may be both imported and walked.
    reported: FxHashSet<(PathBuf, Option<usize>, Option<usize>, &'static str)>,
}

pub fn run(request: &Request) -> Summary {
    let (summary, settings, variables, env_files, env_keys, reported) = Default::default();
    let mut run = Run { request, summary, settings, variables, env_files, env_keys, reported };
    run.variables = run.or_report(template::read_given(&request.vars)).flatten();
    let mut jobs = Vec::new();
    for path in &request.env_files {
        let document = run.or_report(Document::read(path));
        jobs.extend(document.map(|document| Job::of_one(Kind::Env, document, true)));
    }
    if run.summary.exit != Exit::Done {
        return run.summary;
    }
    let mut seen = FxHashSet::default();
    for path in request.paths.iter().filter(|path| seen.insert(*path)) {
        if path.is_dir() { run.walk(path, &mut jobs) } else { jobs.extend(run.named(path)) }
    }
    // Units need the env files, and configs need the keys of both.
    jobs.sort_by_key(|job| job.kind.min(Kind::Alloy));
    for job in jobs {
        run.job(job);
    }
    run.summary
}

/// What a named file is, by its name or else by its content.
fn kind_of(document: &Document) -> Kind {
    let path = Path::new(&document.name);
    if template::is_template(path, &document.bytes) {
        return Kind::Template;
    }
    Kind::by_suffix(path).unwrap_or_else(|| match Kind::by_content(&document.bytes) {
        Kind::Alloy if template::has_suffix(path) => Kind::Template,
        // YAML in the place of a config must fail, as it would in Alloy.
        Kind::Yaml if !embedded::may_hold_configs(&document.bytes) => Kind::Alloy,
        kind => kind,
    })
}

fn names_in(documents: &[Document]) -> Names {
    let texts: Vec<_> = documents.iter().map(|it| String::from_utf8_lossy(&it.bytes)).collect();
    Names::of(&texts.join("\n"))
}

/// Whether a unit or a YAML file that a walk found runs Alloy, or holds a config.
fn is_about_alloy(kind: Kind, document: &Document) -> bool {
    let Ok(text) = std::str::from_utf8(&document.bytes) else { return false };
    if kind.check_size(document).is_err() {
        // The file is too large to parse. If it may hold a config, its job will say so.
        return kind == Kind::Yaml && text.contains(".alloy");
    }
    if kind == Kind::Unit {
        return Unit::parse([text]).runs_alloy();
    }
    embedded::may_hold_configs(&document.bytes)
        && embedded::find(text).is_ok_and(|configs| !configs.is_empty())
}

impl Run<'_> {
    /// The value, or `None` after the error has been added to the summary.
    fn or_report<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|error| self.fail(Exit::Usage, error)).ok()
    }

    fn fail(&mut self, exit: Exit, error: Diagnostic) {
        self.summary.exit = self.summary.exit.max(exit);
        self.summary.diagnostics.push(error);
    }

    /// A directory's settings. `None` if they are invalid, which is reported once.
    fn settings(&mut self, directory: &Path) -> Option<Rc<Settings>> {
        if let Some(known) = self.settings.get(directory) {
            return known.clone();
        }
        let file =
            self.request.settings.clone().map_or_else(|| Settings::for_directory(directory), Ok);
        let settings =
            self.or_report(file).map(|file| Rc::new(file.overridden_by(&self.request.flags)));
        self.settings.insert(directory.to_owned(), settings.clone());
        settings
    }

    fn named(&mut self, path: &Path) -> Option<Job> {
        let mut document = self.or_report(Document::read(path))?;
        if document.path.is_none()
            && let Some(name) = &self.request.stdin_name
        {
            document.name.clone_from(name);
        }
        if self.request.kind.is_none()
            && template::has_suffix(Path::new(&document.name))
            && template::renders(&document.bytes) == Kind::Env
        {
            let skipped = Diagnostic::warning(NOT_LINTED, "this is the template of an env file")
                .help("lint the file that Ansible renders");
            let settings = self.settings(document.directory())?;
            self.report([skipped.file(&document.name)], &settings);
            return None;
        }
        let kind = self.request.kind.unwrap_or_else(|| kind_of(&document));
        Some(Job::of_one(kind, document, true))
    }

    fn walk(&mut self, directory: &Path, jobs: &mut Vec<Job>) {
        let Some(found) = self.or_report(inputs::walk(directory)) else { return };
        let (before, exit) = (jobs.len(), self.summary.exit);
        for (directory, paths) in &found.configs {
            jobs.extend(self.directory(directory, paths));
        }
        for (kind, path) in found.others {
            // The file may have nothing to do with Alloy, so it is no error if it can't be read.
            if let Ok(document) = Document::read(&path)
                && is_about_alloy(kind, &document)
            {
                jobs.push(Job::of_one(kind, document, false));
            }
        }
        if jobs.len() == before
            && self.summary.exit == exit
            && let Some(settings) = self.settings(directory)
        {
            let nothing = Diagnostic::warning(NOT_LINTED, "this directory holds no Alloy config")
                .help("name a file that lacks the suffix `.alloy` by itself");
            self.report([nothing.file(directory)], &settings);
        }
    }

    /// The plain files of a directory are one config, and each template is linted by itself.
    fn directory(&mut self, directory: &Path, paths: &[PathBuf]) -> Vec<Job> {
        let (mut jobs, mut plain, mut is_whole) = (Vec::new(), Vec::new(), true);
        for path in paths {
            let is_surely_alloy = !template::has_suffix(path)
                || Kind::by_suffix(&path.with_extension("")) == Some(Kind::Alloy);
            match Document::read(path) {
                Ok(document) if template::is_template(path, &document.bytes) => {
                    jobs.push(Job::of_one(Kind::Template, document, false));
                }
                Ok(document) if !template::has_suffix(path) => plain.push(document),
                Err(error) if is_surely_alloy => {
                    is_whole = false;
                    self.fail(Exit::Usage, error);
                }
                // It is a template of some other kind of file.
                _ => {}
            }
        }
        if jobs.is_empty() && plain.is_empty() {
            return jobs;
        }
        let Some(settings) = self.settings(directory) else { return Vec::new() };
        if settings.each_file == Some(true) {
            jobs.extend(
                plain.into_iter().map(|document| Job::of_one(Kind::Alloy, document, false)),
            );
            return jobs;
        }
        let has_templates = !jobs.is_empty();
        if is_whole && !plain.is_empty() {
            jobs.insert(
                0,
                Job { kind: Kind::Alloy, documents: plain, named: false, neighbours: None },
            );
        }
        if has_templates && jobs.len() > 1 {
            let mut neighbours = Neighbours::default();
            jobs.iter().for_each(|job| neighbours.add(&names_in(&job.documents)));
            let neighbours = Rc::new(neighbours);
            jobs.iter_mut().for_each(|job| job.neighbours = Some(neighbours.clone()));
        }
        jobs
    }

    fn report(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>, settings: &Settings) {
        let mut places = Vec::new();
        let (mut last_file, mut canonical) = (None, PathBuf::new());
        for diagnostic in diagnostics {
            let Some(level) = settings.level(diagnostic.code, diagnostic.level) else { continue };
            if last_file != diagnostic.file {
                let path = Path::new(diagnostic.file.as_deref().unwrap_or_default());
                canonical = path.canonicalize().unwrap_or_else(|_| path.into());
                last_file.clone_from(&diagnostic.file);
            }
            let place = (canonical.clone(), diagnostic.line, diagnostic.column, diagnostic.code);
            if self.reported.contains(&place) {
                continue;
            }
            places.push(place);
            let exit = if settings.fails(level) { Exit::Findings } else { Exit::Done };
            self.fail(exit, Diagnostic { level, ..diagnostic });
        }
        self.reported.extend(places);
    }

    fn job(&mut self, Job { kind, mut documents, named, neighbours }: Job) {
        let Some(settings) = documents.first().and_then(|first| self.settings(first.directory()))
        else {
            return;
        };
        if self.or_report(kind.check_size(&documents[0])).is_none() {
            return;
        }
        let mut options = settings.options();
        if !self.request.env_files.is_empty() {
            options.env_keys = Some(self.env_keys.clone());
        }
        let path = PathBuf::from(&documents[0].name);
        let relation = neighbours.as_ref().map_or_else(Relation::default, |neighbours| {
            neighbours.relation_to(&path, &names_in(&documents))
        });
        match kind {
            Kind::Env => {
                let file = self.env_file(&documents[0], &settings);
                self.env_keys.extend(file.entries.iter().map(|entry| entry.key.clone()));
                self.env_files.push(file);
            }
            Kind::Unit => self.unit(documents, &settings),
            Kind::Alloy => {
                options.partial |= relation.is_part;
                self.lint(&mut documents, &settings, |sources| {
                    analyse(sources, &options, |config| check::check(config, &settings))
                });
            }
            Kind::Template => {
                let variables =
                    KnownVariables::for_template(&path, &settings, self.variables.as_ref());
                let Some(variables) = &self.or_report_once(variables) else { return };
                let context =
                    Context { options: &options, settings: &settings, variables, relation };
                self.lint(&mut documents, &settings, |sources| {
                    check::template_file(sources[0], context)
                });
            }
            Kind::Yaml => self.yaml(documents, named, &options, &settings),
        }
    }

    /// As `or_report`, for an error that many files share.
    fn or_report_once<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        match result {
            Err(error) if self.summary.diagnostics.contains(&error) => None,
            result => self.or_report(result),
        }
    }

    fn yaml(
        &mut self,
        mut documents: Vec<Document>,
        named: bool,
        options: &Options,
        settings: &Settings,
    ) {
        let Document { name, bytes, .. } = &documents[0];
        let holds_none = |text| embedded::find(text).is_ok_and(|configs| configs.is_empty());
        if named && alloy_host_syntax::decode(bytes).is_ok_and(holds_none) {
            let help = "it is looked for in a ConfigMap's `data`, in Helm's `configMap.content` \
                        and `extraConfig`, in Compose's `configs` and in Ansible's `alloy_config`";
            let nothing = Diagnostic::warning(NOT_LINTED, "this file holds no Alloy config");
            return self.report([nothing.help(help).file(name)], settings);
        }
        let variables =
            KnownVariables::for_yaml(Path::new(name), bytes, settings, self.variables.as_ref());
        let Some(variables) = &self.or_report_once(variables) else { return };
        let context = Context { options, settings, variables, relation: Relation::default() };
        self.lint(&mut documents, settings, |sources| {
            yaml::check(sources[0], context).unwrap_or_default()
        });
    }

    fn env_file(&mut self, document: &Document, settings: &Settings) -> EnvFile {
        let file = EnvFile::parse(&document.bytes);
        self.summary.files += 1;
        self.report(
            file.problems.iter().map(|it| it.diagnostic(ENV_SYNTAX).file(&document.name)),
            settings,
        );
        file
    }

    /// Lints a unit with its drop-ins. If no env file was named, the unit's own are read.
    fn unit(&mut self, mut documents: Vec<Document>, settings: &Settings) {
        let drop_ins = documents[0].path.as_ref().map(|path| path.with_added_extension("d"));
        let drop_ins = drop_ins.and_then(|directory| inputs::files_in(&directory, "conf").ok());
        documents.extend(
            drop_ins.iter().flatten().filter_map(|path| self.or_report(Kind::Unit.read(path))),
        );
        let unit = Unit::parse(
            documents.iter().map(|it| std::str::from_utf8(&it.bytes).unwrap_or_default()),
        );
        self.env_keys.extend(unit.environment().map(|(key, _)| key.to_owned()));

        let (named, wanted) = (std::mem::take(&mut self.env_files), unit.env_files());
        let readable = wanted
            .iter()
            .map(Path::new)
            .filter(|path| named.is_empty() && path.is_absolute() && path.is_file());
        let own: Vec<_> = readable
            .filter_map(|path| Some(self.env_file(&Kind::Env.read(path).ok()?, settings)))
            .collect();
        let files: Vec<_> = named.iter().chain(&own).collect();
        // A drop-in by itself says nothing of what its unit sets.
        let all_read = files.len() >= wanted.len() && !documents[0].name.ends_with(".conf");
        self.lint(&mut documents, settings, |sources| {
            check::unit(sources, &files, all_read, settings)
        });
        self.env_files = named;
    }

    fn lint(
        &mut self,
        documents: &mut [Document],
        settings: &Settings,
        lint: impl Fn(&[Source]) -> Outcome,
    ) {
        if self.request.fix {
            let sources: Vec<_> = documents.iter().map(Document::source).collect();
            if let Some(texts) = fix::apply_all(&sources, &lint) {
                self.write(documents, texts);
            }
            if let Some(input) = documents.iter().find(|document| document.path.is_none()) {
                self.summary.fixed_input = Some(input.bytes.clone());
            }
        }
        let sources: Vec<_> = documents.iter().map(Document::source).collect();
        let outcome = lint(&sources);
        self.summary.files += sources.len();
        self.summary.fixable +=
            outcome.findings.iter().filter(|finding| !finding.fix.is_empty()).count();
        self.report(show::diagnostics(&outcome, &sources), settings);
    }

    /// No file of a config is replaced until the new text of all is on disk.
    fn write(&mut self, documents: &mut [Document], texts: Vec<Vec<u8>>) {
        let unwritable = |name: &str, error: std::io::Error| {
            Diagnostic::error("unwritable", format!("can't rewrite {name}: {error}"))
                .help(
                    "run as the file's owner, or take the text from `alloy-host lint --fix - \
                       < FILE`",
                )
                .file(name)
        };
        let mut staged = Vec::new();
        for (document, new) in documents.iter_mut().zip(texts).filter(|(it, new)| it.bytes != *new)
        {
            match document
                .path
                .as_ref()
                .map(|path| Rewrite::stage(path, &document.bytes, &new))
                .transpose()
            {
                Ok(rewrite) => staged.push((document, new, rewrite)),
                Err(error) => return self.fail(Exit::Failed, unwritable(&document.name, error)),
            }
        }
        for (document, new, rewrite) in staged {
            if let Some(rewrite) = rewrite {
                if let Err(error) = rewrite.commit() {
                    return self.fail(Exit::Failed, unwritable(&document.name, error));
                }
                let shown = |bytes| mask::masked(&String::from_utf8_lossy(bytes));
                let diff = alloy_host_diagnostic::text::diff(
                    &document.name,
                    Some(&shown(&document.bytes)),
                    Some(&shown(&new)),
                );
                self.summary.changes.push(ChangeLine {
                    action: "fix",
                    target: document.name.clone(),
                    diff: Some(diff),
                });
            }
            document.bytes = new;
        }
    }
}
