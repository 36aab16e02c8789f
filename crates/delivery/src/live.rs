//! The Alloy that `alloy.service` runs now, or would at its next start, with its config read.

use std::path::Path;

use alloy_host_host::identity::Disk;
use alloy_host_model::load::{Document, read_config};
use alloy_host_model::{Options, analyse};

use crate::probes::SinkEndpoint;
use crate::spooled::Spooled;
use crate::subject::{Request, Subject};
use crate::survey::Survey;

pub struct Live {
    pub subject: Subject,
    pub survey: Survey,
}

impl Live {
    /// `None` without such a unit, or if its config can't be read.
    pub fn find() -> Option<Self> {
        let subject = Subject::find(&Request::default()).ok()?;
        // Any user can start an `alloy run`, which must not choose what root asks for.
        subject.unit.as_ref()?;
        let path: &Path = subject.config.as_ref()?;
        let read = |disk: &Disk| {
            let files = read_config(path, |path| disk.path(path)).ok()?;
            let sources: Vec<_> = files.iter().map(Document::source).collect();
            let options = Options { read_imports: true, ..Options::default() };
            let variables = subject.variables.as_ref();
            Some(analyse(&sources, &options, |config| Survey::of(config, variables, disk, None)))
        };
        let survey = Disk::enter(subject.identity.as_ref(), read).ok()??;
        Some(Self { subject, survey })
    }

    /// Where its data goes in the end: behind the spool, these are the spool's backends.
    pub fn endpoints(&self) -> Vec<SinkEndpoint> {
        let spool = Spooled::find(None);
        let mut endpoints = self.survey.endpoints();
        if let Some(spool) = spool {
            endpoints.retain(|it| spool.destination(&it.endpoint).is_none());
            endpoints.extend(spool.endpoints());
        }
        endpoints
    }
}

/// A config that is about to be installed, read as the Alloy that will run it would.
#[derive(Default)]
pub struct Planned {
    /// Where its data goes in the end, and Fleet Management.
    pub endpoints: Vec<SinkEndpoint>,
    /// It is empty if the config is the preset's alone.
    pub survey: Survey,
}
