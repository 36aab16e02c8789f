//! A directory of 0600 JSON files: the store that needs no server.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use alloy_host_diagnostic::Diagnostic;
use alloy_host_fs::Staged;
use alloy_host_host::fault;
use alloy_host_host::files::{if_present, open_with, read_limited};
use serde_json::Value;

use super::Entry;
use crate::code::Code;

const REVISION: &str = "revision";

pub struct Directory {
    root: PathBuf,
}

impl Directory {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned() }
    }

    pub fn folder(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    pub fn file(&self, path: &str) -> PathBuf {
        self.root.join(format!("{path}.json"))
    }

    pub fn get(&self, path: &str) -> Result<Entry, Diagnostic> {
        let file = self.file(path);
        let Some(bytes) = if_present(read_private(&file)).map_err(failed("read", &file))? else {
            return Ok(Entry::default());
        };
        let mut data: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        match data.as_object_mut().and_then(|data| data.shift_remove(REVISION)?.as_u64()) {
            Some(revision) => Ok(Entry { data: Some(data), revision }),
            None => Err(Code::StoreFailed
                .error(format!("{} is damaged", file.display()))
                .help("restore it from a backup, or delete it to have it made again")),
        }
    }

    pub fn put(&self, path: &str, data: &Value, revision: u64) -> Result<Option<u64>, Diagnostic> {
        let file = self.file(path);
        let _exclusive = self.lock().map_err(failed("write to", &self.root))?;
        if self.get(path)?.revision != revision {
            return Ok(None);
        }
        let (mut data, next) = (data.clone(), revision.saturating_add(1));
        data[REVISION] = next.into();
        create_private(file.parent().unwrap_or(&self.root))
            .and_then(|()| write_private(&file, format!("{data:#}\n").as_bytes()))
            .map_err(failed("write", &file))?;
        Ok(Some(next))
    }

    pub fn delete(&self, path: &str) -> Result<(), Diagnostic> {
        let file = self.file(path);
        Staged::remove_leftover(&file)
            .and_then(|()| if_present(fs::remove_file(&file)))
            .map_err(failed("delete", &file))?;
        // Remove the folders that are now empty. One that still holds a file can't be removed, and
        // stays.
        let folders = file.ancestors().skip(1).take_while(|folder| *folder != self.root);
        let _ = folders.map(|folder| if_present(fs::remove_dir(folder))).find(Result::is_err);
        fault::point().map_err(io::Error::other).map_err(failed("delete", &file))
    }

    pub fn list(&self, folder: &str) -> Result<Vec<String>, Diagnostic> {
        let folder = self.folder(folder);
        let names = fs::read_dir(&folder).and_then(|entries| {
            entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()
        });
        let names = if_present(names).map_err(failed("read", &folder))?.unwrap_or_default();
        let document =
            |name: &std::ffi::OsString| Some(name.to_str()?.strip_suffix(".json")?.into());
        Ok(names.iter().filter_map(document).collect())
    }

    /// Makes comparing a revision and writing the next one a single step.
    fn lock(&self) -> io::Result<File> {
        create_private(&self.root)?;
        let root = File::open(&self.root)?;
        if root.metadata()?.mode() & 0o022 != 0 {
            return Err(io::Error::other("others may write to it: run `chmod 700` on it"));
        }
        root.lock()?;
        // The store lies beside the platform file, which is as a rule in Git.
        let ignore = self.root.join(".gitignore");
        if !ignore.exists() {
            write_private(&ignore, b"*\n")?;
        }
        Ok(root)
    }
}

/// Replaces a file atomically, with mode 0600.
pub fn write_private(file: &Path, bytes: &[u8]) -> io::Result<()> {
    Staged::write(file, bytes, |_| Ok(()))?.commit()?;
    fault::point().map_err(io::Error::other)
}

fn read_private(file: &Path) -> io::Result<Vec<u8>> {
    let file = open_with(file, 0)?;
    if file.metadata()?.mode() & 0o077 != 0 {
        return Err(io::Error::other("others have access to it: run `chmod 600` on it"));
    }
    read_limited(&file)
}

fn create_private(folder: &Path) -> io::Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    folder.parent().map_or(Ok(()), create_private)?;
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    File::open(folder.join(".."))?.sync_all()
}

fn failed(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Diagnostic {
    move |cause| Code::StoreFailed.error(format!("can't {verb} {}: {cause}", path.display()))
}
