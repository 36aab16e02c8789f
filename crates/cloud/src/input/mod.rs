//! Reads and checks the platform file and the requests. Needs no network and no secret.

pub mod file;
pub mod names;
pub mod platform;
pub mod request;
mod typed;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use alloy_host_diagnostic::Diagnostic;
use alloy_host_model::load::unreadable;
use file::read_text;
use names::Name;
use platform::Platform;
use request::Request;

use super::pipeline::{self, Pipeline};
use crate::code::Code;

/// A file among the requests that holds the platform's name. It marks the directory as ours when no
/// recorded request is in it, as after the last one is removed.
pub const DIRECTORY_MARKER: &str = ".platform";

pub struct Inputs {
    pub platform: Platform,
    /// In the order of their names.
    pub wanted: Vec<Wanted>,
    pub directory: PathBuf,
    pub directory_is_marked: bool,
    pub warnings: Vec<Diagnostic>,
}

/// A request, and the pipelines that it stands for.
pub struct Wanted {
    pub request: Request,
    pub pipelines: Vec<Pipeline>,
}

impl Inputs {
    /// One bad request fails the whole read. If it were left out, it would count as removed.
    pub fn read(platform_file: &Path, directory: &Path) -> Result<Self, Vec<Diagnostic>> {
        let mut found = Vec::new();
        let platform = Platform::read(platform_file).map_err(|error| found.push(error));
        let mut requests = read_requests(directory, platform_file, &mut found);
        requests.sort_by(|one, other| one.name.cmp(&other.name));
        found.extend(duplicates(&requests, "name", |request| &request.name));
        found.extend(duplicates(&requests, "stack", |request| &request.stack));
        let Ok(platform) = platform else { return Err(found) };

        let directory_is_marked = is_marked(directory, &platform).unwrap_or_else(|error| {
            found.push(error);
            false
        });
        found.extend(platform.check());
        let of_rules = pipeline::check_rules(&platform);
        // Stop at errors in the rules, since each pipeline would report them again.
        if !of_rules.is_empty() {
            return Err([found, of_rules].concat());
        }
        let mut of_pipelines = pipeline::Findings::default();
        let used = requests.iter().map(|request| &request.profile).collect();
        pipeline::check_unused(&platform, &used, &mut of_pipelines);
        let mut wanted = Vec::new();
        for request in requests {
            let resolved = request.profile(&platform).map_err(|error| vec![error]);
            match resolved.and_then(|profile| Ok((profile, request.values(profile)?))) {
                Err(errors) => found.extend(errors),
                Ok((profile, values)) => {
                    let pipelines = pipeline::render(&request, profile, &values, &mut of_pipelines);
                    wanted.push(Wanted { request, pipelines });
                }
            }
        }
        found.extend(of_pipelines.placed(&platform));
        if found.iter().any(Diagnostic::is_error) {
            return Err(found);
        }
        let directory = directory.to_owned();
        Ok(Self { platform, wanted, directory, directory_is_marked, warnings: found })
    }

    /// The deletions that no uid could make authorised.
    pub fn unauthorised(&self, is_selected: impl Fn(&Name) -> bool) -> Vec<Diagnostic> {
        let requests = self.wanted.iter().map(|wanted| &wanted.request);
        requests
            .filter(|request| request.wants_deletion() && is_selected(&request.name))
            .filter(|request| !self.platform.authorises(&request.name, None, &request.profile))
            .map(|request| not_authorised(request, None))
            .collect()
    }
}

pub fn not_authorised(request: &Request, uid: Option<&str>) -> Diagnostic {
    let Request { name, profile, .. } = request;
    let uid = uid.unwrap_or("<from `cloud status`, once it has been applied with retain>");
    let message = format!("the platform file does not authorise the deletion of `{name}`");
    let error = Code::DeletionNotAuthorised.error(message).help(format!(
        "keep \"retain\", or have {{ name = \"{name}\", uid = \"{uid}\", profile = \"{profile}\" }} \
         added to `deletion_authorisations`"
    ));
    request.source.at(&["external_resources"], error)
}

fn read_requests(directory: &Path, platform: &Path, found: &mut Vec<Diagnostic>) -> Vec<Request> {
    let listed = std::fs::read_dir(directory)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>());
    let mut paths = listed.unwrap_or_else(|cause| {
        found.push(unreadable(directory, &cause).help("name the directory of the requests"));
        Vec::new()
    });
    paths.sort();
    let platform = platform.canonicalize().ok();
    let mut requests = Vec::new();
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_note = name.ends_with(".md") || ["README", "CODEOWNERS"].contains(&&*name);
        if name.starts_with('.')
            || is_note
            || path.canonicalize().is_ok_and(|real| Some(real) == platform)
        {
            continue;
        }
        let request =
            if name.ends_with(".toml") { Request::read(&path) } else { Err(stray(&path)) };
        requests.extend(request.map_err(|error| found.push(error)));
    }
    requests
}

/// A stray file is an error, since a misnamed or moved request would otherwise count as removed.
fn stray(path: &Path) -> Diagnostic {
    Code::WrongDirectory
        .error(format!("{} is not a request", path.display()))
        .help("requests are `*.toml` files, directly in their directory: rename it or move it out")
        .file(path)
}

fn is_marked(directory: &Path, platform: &Platform) -> Result<bool, Diagnostic> {
    let path = directory.join(DIRECTORY_MARKER);
    if !path.exists() {
        return Ok(false);
    }
    if read_text(&path)?.trim() == &*platform.name {
        return Ok(true);
    }
    let message = format!("this directory is not marked as that of platform `{}`", platform.name);
    let help = format!("check both paths; `{DIRECTORY_MARKER}` must hold the platform's name");
    Err(Code::WrongDirectory.error(message).help(help).file(path))
}

fn duplicates(requests: &[Request], key: &str, value: fn(&Request) -> &str) -> Vec<Diagnostic> {
    let mut seen = HashMap::new();
    let repeat = |request| {
        let first: &Request = seen.insert(value(request), request)?;
        let message =
            format!("{key} `{}` is in {} too", value(request), first.source.path.display());
        let error = Code::DuplicateRequest
            .error(message)
            .help("each request has its own name, and its own stack");
        Some(request.source.at(&[key], error))
    };
    requests.iter().filter_map(repeat).collect()
}
