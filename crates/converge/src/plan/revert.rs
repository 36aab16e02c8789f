//! Puts what we once touched, and no longer want, back as we found it.

use super::Planner;
use crate::change::{Access, Resource, State, Step};
use crate::secrets::Writer;

fn is_file(resource: &Resource) -> bool {
    matches!(resource, Resource::File(_) | Resource::Secret(_) | Resource::Record(_))
}

impl Planner<'_> {
    pub(super) fn revert_the_rest(&mut self) {
        self.revert_unwanted(is_file);
        self.revert_unwanted(|resource| {
            matches!(resource, Resource::Hold(_) | Resource::PostgresRole { .. })
        });
        let before = self.steps.len();
        self.revert_unwanted(|resource| *resource == Resource::Package);
        if self.desired.enabled && self.steps.len() > before {
            self.steps.push(Step::ReloadUnits);
        }
        self.revert_unwanted(|resource| {
            matches!(resource, Resource::Directory(_) | Resource::Tree(_) | Resource::Contents(_))
        });
        self.revert_unwanted(|resource| {
            matches!(resource, Resource::Member { .. } | Resource::User(_) | Resource::Group(_))
        });
    }

    /// It goes backwards, so that a directory comes after what is in it.
    pub(super) fn revert_unwanted(&mut self, is_due: impl Fn(&Resource) -> bool) {
        let (found, goals) = (&self.host.found, self.goals);
        for (resource, state) in
            found.iter().rev().filter(|(resource, _)| is_due(resource) && !goals.wants(resource))
        {
            if let Some(state) = self.state_to_leave(resource, state) {
                self.set(resource, state);
            }
        }
    }

    /// The state in which to leave a resource that we no longer want. `None` leaves it as it is.
    fn state_to_leave(&self, resource: &Resource, found: &State) -> Option<State> {
        let is_lost = self.host.lost.contains(resource);
        let is_in_our_tree = |path: &str| {
            let above = std::path::Path::new(path)
                .ancestors()
                .skip(usize::from(matches!(resource, Resource::Tree(_))));
            above
                .map(|path| Resource::Tree(path.display().to_string()))
                .any(|tree| self.host.made(&tree) && !self.goals.wants(&tree))
        };
        match (resource, found, self.state(resource)) {
            (Resource::Secret(path), ..) => self.removes_secret(path).then_some(State::Absent),
            // Restoring an older record would disown the file that stays. With none at all, a
            // token from the inventory would pass as the host's, and never be rotated again.
            (Resource::Record(path), ..) => {
                let secret = path.trim_end_matches(".sha256");
                let is_inventorys =
                    self.host.secret_writers.get(secret) == Some(&Writer::Inventory);
                let is_needless = *found == State::Absent && !is_inventorys;
                (is_needless || self.removes_secret(secret)).then_some(State::Absent)
            }
            (
                Resource::Package,
                State::Package { version, .. },
                State::Package { version: now, .. },
            ) if version == now => None,
            (Resource::Package, State::Broken, _) | (Resource::Contents(_), State::Present, _) => {
                None
            }
            // Only the entries that we added are removed.
            (Resource::Contents(_), State::Entries(theirs), now) => {
                let State::Entries(now) = now else { return None };
                Some(State::Entries(now.iter().filter(|it| theirs.contains(it)).cloned().collect()))
            }
            (Resource::Package, ..) if is_lost => None,
            (Resource::File(_), _, State::Directory(_) | State::Special) => None,
            (Resource::File(_), ..) if is_lost => Some(State::Absent),
            (Resource::Tree(path) | Resource::Contents(path), ..) if is_in_our_tree(path) => None,
            (Resource::Directory(_) | Resource::Tree(_), State::Directory(_), now)
                if now.access().is_none() =>
            {
                None
            }
            (Resource::Directory(path), State::Directory(access), _)
                if self.host.shields_others_files && *path == self.desired.config.directory =>
            {
                Some(State::Directory(Access { mode: access.mode & !0o007, ..access.clone() }))
            }
            _ => Some(found.clone()),
        }
    }

    /// We remove a secret file only if we created it, and nobody has edited it since.
    fn removes_secret(&self, path: &str) -> bool {
        let secret = Resource::Secret(path.to_owned());
        let is_in_use =
            self.desired.enabled && self.desired.secret.as_ref().is_some_and(|it| it.path == path);
        let is_unedited = self.host.secret_writers.contains_key(path)
            || self.touched(|resource| *resource == secret);
        self.host.made(&secret) && is_unedited && !is_in_use
    }
}
