//! The gate of the run that adopts an Alloy. What that Alloy runs with is kept, or the run is
//! refused and the help names the key that keeps it.

use std::path::Path;

use alloy_host_desired::names::is_own_directory;
use alloy_host_desired::{JOURNAL_GROUPS, with_more};
use alloy_host_diagnostic::{Diagnostic, Level, code};
use alloy_host_host::identity::{Identity, read_regular};
use alloy_host_host::{accounts, files};
use alloy_host_preset::Rendered;
use alloy_host_preset::spec::connection::TOKEN;
use alloy_host_preset::spec::value::Grant;
use alloy_host_preset::spec::{Checked, Spec};
use alloy_host_runtime::Unit;
use alloy_host_runtime::env_file::EnvFile;

use crate::old_alloy::{OldAlloy, UI_PREFIX, further_groups};

/// Something that the old Alloy has, and that the new one would not.
struct Loss {
    problem: String,
    /// If the spec states this key, the operator has made the choice.
    key: Option<&'static str>,
    help: String,
}

#[derive(Clone, Copy)]
struct Takeover<'a> {
    old: &'a OldAlloy,
    spec: &'a Spec,
    rendered: &'a Rendered,
}

/// It is empty if the host has no Alloy.
pub fn findings(checked: &Checked, rendered: &Rendered) -> Vec<Diagnostic> {
    let Some(old) = OldAlloy::find() else { return Vec::new() };
    let takeover = Takeover { old: &old, spec: &checked.spec, rendered };
    // A preset alone replaces the old pipelines, and with them what they needed.
    let keeps_pipelines = checked.spec.runs_others();
    let finding = |Loss { problem, key, help }: Loss| {
        let is_chosen = key.is_some_and(|key| checked.layers.get(key).is_some());
        let level = if keeps_pipelines && !is_chosen { Level::Error } else { Level::Warning };
        let message = format!("the Alloy that runs now {problem}");
        Diagnostic::new(level, code::NOT_KEPT, message).help(help)
    };
    let mut found: Vec<_> = takeover.losses().into_iter().map(finding).collect();
    if let Some(error) = found.iter_mut().find(|it| it.is_error()).and_then(|it| it.help.as_mut()) {
        *error += "; `alloy-host init DIR` writes a spec that keeps everything";
    }
    found.extend(ui_prefix_warning(&old));
    found
}

pub(crate) fn ui_prefix_warning(old: &OldAlloy) -> Option<Diagnostic> {
    old.command.flag(UI_PREFIX.trim_start_matches('-')).filter(|prefix| *prefix != "/")?;
    let message =
        format!("{UI_PREFIX} can't be kept, as it moves the API by which a start is verified");
    Some(Diagnostic::warning(code::NOT_KEPT, message).help("have your proxy strip the prefix"))
}

/// The value of `state_dir` that leaves a storage directory where it is.
pub(crate) fn state_dir_of(storage: &str) -> Option<&str> {
    storage.strip_suffix("/data").filter(|directory| is_own_directory(directory, "/var/lib"))
}

impl Takeover<'_> {
    fn losses(self) -> Vec<Loss> {
        let single = [
            self.program(),
            self.account(),
            self.groups(),
            self.admin(),
            self.stability(),
            self.flags(),
            self.storage(),
        ];
        single.into_iter().flatten().chain(self.variables()).chain(self.unloaded_files()).collect()
    }

    fn program(self) -> Option<Loss> {
        let (old, new) = (&self.old.program, self.spec.binary());
        let real = |path: &str| Path::new(path).canonicalize().ok();
        if !old.starts_with('/') || real(old) == real(new) {
            return None;
        }
        Some(Loss {
            problem: format!("is {old}, and the new one would be {new}, which may be older"),
            key: Some("install_method"),
            help: format!(
                "set `key:install_method = \"manual\"` and `key:manual_bin_src = \"{old}\"`; or state \
                 `key:install_method = \"release\"`"
            ),
        })
    }

    fn account(self) -> Option<Loss> {
        let Self { old, spec, .. } = self;
        let allows = |grant| spec.sandbox_allow.contains(&grant);
        if old.identity.ignores_modes && !allows(Grant::AllFiles) && !allows(Grant::Ebpf) {
            return Some(Loss {
                problem: format!("may read every file, and as {} it could not", spec.user),
                key: Some("sandbox_allow"),
                help: "set `key:sandbox_allow = [\"all-files\"]`, or `key:sandbox_allow = []` if it needs no such right".into(),
            });
        }
        let user = old.user();
        (!old.is_root() && user != *spec.user).then(|| Loss {
            problem: format!("is the user {user}, and the new one would be {}", spec.user),
            key: Some("user"),
            help: format!("set `key:user = \"{user}\"`, and `key:group` to its group"),
        })
    }

    fn groups(self) -> Option<Loss> {
        let Self { old, spec, rendered } = self;
        let mut granted: Vec<_> = spec.extra_groups.iter().map(|group| &**group).collect();
        if rendered.config.needs.wants_log_groups() {
            granted.extend(JOURNAL_GROUPS);
        }
        let new = Identity::of_unit(&spec.user, &spec.group, &granted.join(" "), "/");
        let is_kept =
            |name: &String| accounts::gid(name).is_ok_and(|gid| new.groups.contains(&gid));
        let lost: Vec<_> =
            further_groups(&old.identity).into_iter().filter(|it| !is_kept(it)).collect();
        (!lost.is_empty()).then(|| Loss {
            problem: format!("has groups that the new one would lack: {}", lost.join(", ")),
            key: Some("extra_groups"),
            help: format!(
                "set `key:{}`",
                with_more("extra_groups", &spec.extra_groups, lost.clone())
            ),
        })
    }

    fn admin(self) -> Option<Loss> {
        let (old, new) = (self.old.admin()?, self.spec.server_http_addr.bound());
        let mut help = format!("set `key:server_http_addr = \"{old}\"`");
        if !old.ip().is_loopback() {
            let allowed =
                with_more("allow_listeners", &self.spec.allowed_listeners(), [old.to_string()]);
            help += &format!(" and `key:{allowed}`");
        }
        (old != new).then(|| Loss {
            problem: format!("has its admin server on {old}, which would move to {new}"),
            key: Some("server_http_addr"),
            help: format!("{help}; or state `key:server_http_addr = \"{new}\"`"),
        })
    }

    /// Lint knows what the components that we can see need.
    fn stability(self) -> Option<Loss> {
        let (old, new) = (self.old.stability()?, self.spec.stability_level.as_str());
        let is_lower = old != new && new != "experimental";
        (is_lower && self.rendered.config.needs.runs_unseen).then(|| Loss {
            problem: format!("allows {old} components, which its remote pipelines may use"),
            key: Some("stability_level"),
            help: format!("set `key:stability_level = \"{old}\"`"),
        })
    }

    /// A value may be a secret, so only the names are shown.
    fn flags(self) -> Option<Loss> {
        let is_kept =
            |name: &str| self.spec.extra_args.iter().any(|it| it.split('=').next() == Some(name));
        let lost: Vec<_> =
            self.old.other_flags().map(|it| it.0).filter(|it| !is_kept(it)).collect();
        (!lost.is_empty()).then(|| Loss {
            problem: format!("has flags that the new one would lack: {}", lost.join(", ")),
            key: Some("extra_args"),
            help: "add them to `key:extra_args`, or state `key:extra_args = []` to drop them"
                .into(),
        })
    }

    fn storage(self) -> Option<Loss> {
        let Self { old, spec, .. } = self;
        let storage = old.storage();
        let is_kept = storage == format!("{}/data", spec.state_dir)
            || spec.positions_from.iter().any(|path| **path == *storage);
        if is_kept || files::names(&storage).is_empty() {
            return None;
        }
        let key = match state_dir_of(&storage) {
            Some(directory) => format!("state_dir = \"{directory}\""),
            None => with_more("positions_from", &spec.positions_from, [storage.clone()]),
        };
        Some(Loss {
            problem: format!(
                "keeps its read positions in {storage}, and without them logs are sent again"
            ),
            key: Some("positions_from"),
            help: format!("set `key:{key}`"),
        })
    }

    /// Go and the libraries in Alloy read variables that no config names, such as `HTTPS_PROXY`.
    fn variables(self) -> Vec<Loss> {
        let Self { old, spec, rendered } = self;
        let needs = &rendered.config.needs;
        let file = EnvFile::parse(&read_regular(Path::new(&*spec.secret_file)).unwrap_or_default());
        let unit = Unit::parse([&*rendered.unit]);
        let is_given = |name: &str| {
            spec.environment.0.contains_key(name)
                || spec.secret_env.0.iter().any(|(given, _)| given == name)
                || (name == TOKEN && spec.api_token.is_some())
                || file.get(name).is_some()
                || (name != "HOSTNAME" && unit.environment().any(|(given, _)| given == name))
        };
        let is_obsolete = |name: &str| {
            old.config.reads.contains(name)
                && !needs.runs_unseen
                && !needs.variables.iter().any(|read| read.key == name)
        };
        let loss = |name: &String| Loss {
            problem: format!("has the variable {name}, which the new one would lack"),
            key: None,
            help: format!(
                "give its value in `key:environment.{name}` or `key:secret_env.{name}`; an empty value drops it"
            ),
        };
        old.variables
            .keys()
            .filter(|name| !is_given(name) && !is_obsolete(name))
            .map(loss)
            .collect()
    }

    /// Alloy is given the whole directory from now on, where it was given one file of it.
    fn unloaded_files(self) -> Vec<Loss> {
        let Self { old, rendered, .. } = self;
        let (Some(directory), true) = (old.config_path.parent(), old.config_path.is_file()) else {
            return Vec::new();
        };
        let mut losses = Vec::new();
        for source in rendered.config.planned.sources(&rendered.config.path) {
            let beside = directory.join(Path::new(source.name).file_name().unwrap_or_default());
            let is_copy = read_regular(&beside).is_ok_and(|bytes| bytes == source.bytes);
            if beside != old.config_path && is_copy && has_components(source.bytes) {
                losses.push(Loss {
                    problem: format!("does not load {}, and the new one would", beside.display()),
                    key: None,
                    help: format!(
                        "remove {}; to have it run, put it back once Alloy is taken over",
                        rendered.config.origin(source.name)
                    ),
                });
            }
        }
        losses
    }
}

/// A module only declares, so loading it starts nothing.
fn has_components(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let file = alloy_host_syntax::parse(&text);
    let mut names = file.body.iter().filter_map(|it| Some(it.as_block()?.name.as_str()));
    names.any(|name| name != "declare" && !name.starts_with("import."))
}
