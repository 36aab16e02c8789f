//! How a host differs from its image. Only directories that were written to are read.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use sha2::{Digest, Sha256};

use super::TestHost;

/// Paths that start so are left out: they change by themselves, or are compared another way.
const IGNORED: &str = "/dev /proc /sys /run/ /opt/test /var/log/ \
    /var/lib/dpkg/ /var/lib/rpm/ /var/lib/apt/ /var/lib/systemd/ /var/lib/private /var/cache/private \
    /var/cache/apt/ /var/cache/ldconfig/ /var/tmp/systemd-private- /tmp/systemd-private- \
    /tmp/.X /tmp/.ICE-unix /tmp/.font-unix /etc/.pwd.lock /etc/passwd- /etc/group- /etc/shadow- \
    /etc/gshadow- /etc/subuid- /etc/subgid-";
/// These are in memory, so the disk does not show that they were written to.
const IN_MEMORY: [&str; 2] = ["/tmp", "/run/systemd/system"];
const STATE: &str = "/opt/test/hosts/packages
    printf 'unit alloy.service\\t'
    systemctl show -p LoadState,ActiveState,UnitFileState,NeedDaemonReload alloy.service | xargs";
const LONGEST_TEXT: usize = 64 * 1024;
/// Only Alloy's binary and package are larger.
const LONGEST_HASHED: u64 = 32 << 20;

/// Files with their mode, owner and content, accounts, packages, and the state of the service.
/// Those of two hosts compare too. [`Snapshot::assert_same`] shows only what differs.
#[derive(Clone, PartialEq, Eq)]
pub struct Snapshot(BTreeMap<String, String>);

impl Snapshot {
    pub(super) fn of(host: &TestHost) -> Self {
        let layers = Layers {
            now: host.path(""),
            image: host.image.join("root"),
            upper: host.upper_layer(),
        };
        let mut entries = BTreeMap::new();
        layers.compare_directory("", &mut entries);
        for directory in IN_MEMORY {
            layers.compare_directory(directory, &mut entries);
        }
        let image_packages = fs::read_to_string(host.image.join("packages")).unwrap();
        let state = host.run(STATE);
        let (before, now): (BTreeSet<_>, BTreeSet<_>) =
            (image_packages.lines().collect(), state.lines().collect());
        for (name, _) in before.difference(&now).filter_map(|line| line.split_once('\t')) {
            entries.insert(name.to_owned(), "removed".to_owned());
        }
        for (name, state) in now.difference(&before).filter_map(|line| line.split_once('\t')) {
            entries.insert(name.to_owned(), state.to_owned());
        }
        Self(entries)
    }

    /// Leaves out the entries that start so: a path, `package NAME` or `unit alloy.service`.
    pub fn without(mut self, prefix: &str) -> Self {
        self.0.retain(|name, _| !name.starts_with(prefix));
        self
    }

    /// The names of the entries that differ.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let names: BTreeSet<_> = self.0.keys().chain(other.0.keys()).collect();
        names.into_iter().filter(|&name| self.0.get(name) != other.0.get(name)).cloned().collect()
    }

    #[track_caller]
    pub fn assert_same(&self, expected: &Self) {
        let mut shown = String::new();
        for name in self.differences(expected) {
            let side = |snapshot: &Self| {
                snapshot.0.get(&name).map_or("as in the image", String::as_str).to_owned() + "\n"
            };
            let (before, after) = (side(expected), side(self));
            let diff = similar::TextDiff::from_lines(&before, &after);
            shown += &format!("{name}\n{}", diff.unified_diff().context_radius(1));
        }
        assert!(shown.is_empty(), "the host differs (- expected, + found):\n{shown}");
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut heads = self.0.iter().map(|(name, entry)| (name, entry.lines().next()));
        heads.try_for_each(|(name, head)| write!(f, "\n  {name}: {}", head.unwrap_or_default()))
    }
}

struct Layers {
    now: PathBuf,
    image: PathBuf,
    upper: PathBuf,
}

impl Layers {
    fn compare_directory(&self, directory: &str, entries: &mut BTreeMap<String, String>) {
        let names = |root: &Path| {
            let listed = fs::read_dir(below(root, directory)).into_iter().flatten().flatten();
            listed.map(|entry| format!("{directory}/{}", entry.file_name().to_string_lossy()))
        };
        let in_image: BTreeSet<String> = names(&self.image).collect();
        let now: BTreeSet<String> = names(&self.now).collect();
        let written: BTreeSet<String> = names(&self.upper).collect();
        for path in now.union(&in_image) {
            let is_alloys_data = path.starts_with("/var/lib/") && path.contains("/data/");
            let is_ignored =
                is_alloys_data || IGNORED.split_whitespace().any(|prefix| path.starts_with(prefix));
            let is_untouched =
                now.contains(path) && in_image.contains(path) && !written.contains(path);
            if is_untouched || is_ignored && !path.starts_with("/run/systemd/system/") {
                continue;
            }
            let entry = describe(&below(&self.now, path));
            if entry.starts_with("directory") {
                self.compare_directory(path, entries);
            }
            if entry != describe(&below(&self.image, path)) {
                entries.insert(path.clone(), entry);
            }
        }
    }
}

fn below(root: &Path, path: &str) -> PathBuf {
    root.join(path.trim_start_matches('/'))
}

fn describe(path: &Path) -> String {
    let Ok(file) = path.symlink_metadata() else { return "removed".into() };
    let access = format!("{:04o} {}:{}", file.mode() & 0o7777, file.uid(), file.gid());
    if file.is_dir() {
        format!("directory {access}")
    } else if let Ok(target) = fs::read_link(path) {
        format!("link to {}", target.display())
    } else if file.is_file() && file.len() > LONGEST_HASHED {
        format!("file {access} of {} bytes", file.len())
    } else if file.is_file() {
        let content = fs::read(path).unwrap_or_default();
        let digest = hex::encode(&Sha256::digest(&content)[..8]);
        let text = str::from_utf8(&content).ok().filter(|text| text.len() <= LONGEST_TEXT);
        format!("file {access} {digest}\n{}", text.unwrap_or_default())
    } else {
        format!("special file {access}")
    }
}
