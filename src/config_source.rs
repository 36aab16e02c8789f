//! Reads `config_source`: a file, or a directory with all that is in it.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_model::load::is_alloy_file;
use alloy_host_preset::spec::Spec;
use alloy_host_preset::spec::value::{FileName, MAX_CONFIG_FILES, Value};
use alloy_host_preset::{Files, OwnFiles};

const MAX_MEGABYTES: usize = 128;
const MAX_DEPTH: usize = 16;

/// `None` if the spec brings none.
pub fn given_files(spec: &Spec) -> Result<Option<Files>, Diagnostic> {
    if !spec.enabled {
        return Ok(None);
    }
    if let Some(source) = spec.config_source.as_deref() {
        let real = |path: &str| Path::new(path).canonicalize().unwrap_or(path.into());
        let (from, to) = (real(source), real(&spec.config_dir));
        let files = (!to.starts_with(&from)).then(|| read(source.as_ref())).transpose()?;
        let is_apart = |files: &Files| !files.keys().any(|name| to.join(name).starts_with(&from));
        return files.filter(is_apart).map(Some).ok_or_else(|| in_place(spec, source));
    }
    let inline = spec.config_files.0.iter();
    let files: Files =
        inline.map(|(name, text)| (name.to_string(), text.expose().into())).collect();
    Ok(Some(files).filter(|files| !files.is_empty()))
}

/// Adds the name by which the operator knows each file.
pub fn with_origins(spec: &Spec, contents: Files) -> OwnFiles {
    let origin = |name: &String| match spec.config_source.as_deref().map(Path::new) {
        None => name.clone(),
        Some(source) if source.is_file() && !name.contains('/') => source.display().to_string(),
        Some(source) if source.join(name).exists() => source.join(name).display().to_string(),
        Some(_) => format!("{}/{name}", spec.config_dir),
    };
    let origins = contents.keys().map(|name| (name.clone(), origin(name))).collect();
    OwnFiles { contents, origins }
}

fn in_place(spec: &Spec, source: &str) -> Diagnostic {
    let message = format!(
        "`key:config_source` is {source}, where its files would be installed: an edit would be live \
         before any check, and could not be undone"
    );
    let help = format!("run `cp -a {} /srv/alloy`, and name the copy", spec.config_dir);
    Diagnostic::error(code::INVALID_VALUE, message).help(help)
}

#[derive(Default)]
struct Walk {
    files: Files,
    /// Directories count too, so that no tree is walked for long.
    entries: usize,
    bytes: usize,
}

/// Alloy loads only `.alloy` files from a directory, so a single file is given that suffix.
pub fn read(source: &Path) -> Result<Files, Diagnostic> {
    let mut walk = Walk::default();
    if source.is_dir() {
        walk.directory(source, "")?;
    } else {
        let name = source.file_name().unwrap_or_default().to_string_lossy();
        let suffix = if is_alloy_file(source) { "" } else { ".alloy" };
        walk.file(source, format!("{name}{suffix}"))?;
    }
    Ok(walk.files)
}

/// The files that the host has kept, with those that `--set` adds to them.
#[cfg(target_os = "linux")]
pub fn join(mut files: Files, added: Files) -> Result<Files, Diagnostic> {
    files.extend(added);
    let lies_in_file =
        |name: &&String| name.match_indices('/').any(|(end, _)| files.contains_key(&name[..end]));
    let problem = match files.keys().find(lies_in_file) {
        Some(name) => format!("{name} would lie in a file"),
        None if files.len() > MAX_CONFIG_FILES => format!("it has over {MAX_CONFIG_FILES} files"),
        None => return Ok(files),
    };
    let message = format!("`key:config_files` can't be added to the files on this host: {problem}");
    let help = "remove one, with `--set config_files-=NAME`";
    Err(Diagnostic::error(code::INVALID_VALUE, message).help(help))
}

impl Walk {
    fn directory(&mut self, directory: &Path, prefix: &str) -> Result<(), Diagnostic> {
        if prefix.matches('/').count() > MAX_DEPTH {
            let problem = format!("is more than {MAX_DEPTH} directories deep");
            return Err(refusal(directory, &problem, "look for a link that leads back up"));
        }
        for entry in fs::read_dir(directory).map_err(|error| unreadable(directory, &error))? {
            let entry = entry.map_err(|error| unreadable(directory, &error))?;
            let path = entry.path();
            let Ok(name) = entry.file_name().into_string() else {
                return Err(refusal(&path, "has a name that is not UTF-8", "rename it"));
            };
            // Such as `.git`, or an editor's lock.
            if name.starts_with('.') && !path.is_file() {
                continue;
            }
            self.entries += 1;
            if self.entries > MAX_CONFIG_FILES {
                return Err(too_large(directory, &format!("{MAX_CONFIG_FILES} files")));
            }
            if !may_follow(&path).map_err(|error| unreadable(&path, &error))? {
                let problem = "is a link to something that its owner does not own";
                return Err(refusal(&path, problem, "put the file itself there"));
            }
            if path.is_dir() {
                self.directory(&path, &format!("{prefix}{name}/"))?
            } else {
                self.file(&path, format!("{prefix}{name}"))?
            }
        }
        Ok(())
    }

    fn file(&mut self, path: &Path, name: String) -> Result<(), Diagnostic> {
        FileName::parse(&name.as_str().into()).map_err(|invalid| {
            refusal(path, &format!("has a name {}", invalid.problem), &invalid.help)
        })?;
        let file = alloy_host_fs::open_regular(path).map_err(|error| unreadable(path, &error))?;
        let size = file.metadata().map_err(|error| unreadable(path, &error))?.len();
        self.bytes = self.bytes.saturating_add(size.try_into().unwrap_or(usize::MAX));
        if self.bytes > MAX_MEGABYTES << 20 {
            return Err(too_large(path, &format!("{MAX_MEGABYTES} MB")));
        }
        let bytes = alloy_host_fs::read_limited(file, MAX_MEGABYTES);
        self.files.insert(name, bytes.map_err(|error| unreadable(path, &error))?);
        Ok(())
    }
}

/// Root copies what a link leads to, so a user's link must not bring out another's file.
#[cfg(unix)]
fn may_follow(path: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;

    Ok([0, path.metadata()?.uid()].contains(&path.symlink_metadata()?.uid()))
}

#[cfg(not(unix))]
fn may_follow(path: &Path) -> io::Result<bool> {
    path.metadata().map(|_| true)
}

fn refusal(path: &Path, problem: &str, help: &str) -> Diagnostic {
    let message = format!("`key:config_source` has {}, which {problem}", path.display());
    Diagnostic::error(code::INVALID_VALUE, message).file(path).help(help)
}

fn too_large(path: &Path, limit: &str) -> Diagnostic {
    let help = "name a directory that holds only Alloy's config, and keep large data elsewhere";
    refusal(path, &format!("takes it over {limit}"), help)
}

fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    let help = match error.kind() {
        ErrorKind::PermissionDenied => "run it as root",
        ErrorKind::InvalidInput => "move it out of `key:config_source`",
        _ => "check the path: `key:config_source` names a file or a directory on this host",
    };
    let message = format!("can't read {} of `key:config_source`: {error}", path.display());
    Diagnostic::error(code::SOURCE_MISSING, message).file(path).help(help)
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn directory(names: &[&str]) -> tempfile::TempDir {
        let directory = tempfile::tempdir().unwrap();
        for name in names {
            let path = directory.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("\u{feff}{name}\r\n")).unwrap();
        }
        directory
    }

    #[test]
    fn all_but_hidden_directories_is_read_byte_for_byte() {
        let source = directory(&["a.alloy", ".token", "my modules/b.alloy", ".git/HEAD"]);
        symlink("a.alloy", source.path().join("link.txt")).unwrap();
        symlink("nowhere", source.path().join(".#a.alloy")).unwrap();

        let files = read(source.path()).unwrap();

        let names = Vec::from_iter(files.keys());
        assert_eq!(names, [".token", "a.alloy", "link.txt", "my modules/b.alloy"]);
        assert_eq!(files["link.txt"], "\u{feff}a.alloy\r\n".as_bytes());
    }

    #[test]
    fn a_single_file_gets_the_suffix_that_alloy_loads() {
        let source = directory(&["a.alloy", "b.river"]);
        let names = |name| Vec::from_iter(read(&source.path().join(name)).unwrap().into_keys());
        assert_eq!([names("a.alloy"), names("b.river")], [["a.alloy"], ["b.river.alloy"]]);
    }

    #[test]
    fn what_has_no_end_is_refused_by_name() {
        let refusal = |make: &dyn Fn(&Path)| {
            let source = directory(&["a.alloy"]);
            make(&source.path().join("odd"));
            read(source.path()).unwrap_err().message
        };
        let huge = |path: &Path| fs::File::create(path).unwrap().set_len(1 << 40).unwrap();
        let many = |path: &Path| {
            (0..1000).for_each(|n| fs::create_dir_all(path.join(n.to_string())).unwrap())
        };

        assert!(refusal(&huge).ends_with("odd, which takes it over 128 MB"));
        assert!(refusal(&many).ends_with("takes it over 1000 files"));
        assert!(refusal(&|path| symlink(".", path).unwrap()).ends_with("16 directories deep"));
        let socket = |path: &Path| drop(std::os::unix::net::UnixListener::bind(path).unwrap());
        assert!(refusal(&socket).contains("odd of `key:config_source`"));
    }
}
