//! The config and the unit of a spec, each made once.

use std::collections::BTreeSet;

use alloy_host_desired::{KnownSecrets, SecretFile};
use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::secret::mask::{masked, masked_by_shape};

use super::config::EXTRA_HEADING;
use super::own::{Files, OwnConfig};
use super::secret_file::secret_file;
use super::withheld::Withheld;
use super::{config, findings, pipelines, unit};
use crate::spec::Checked;

/// With the flag off, it has only the secret file.
#[derive(Default)]
pub struct Rendered {
    /// The preset's, without `extra_config`.
    pub pipelines: String,
    pub own: Option<OwnConfig>,
    pub secret: SecretFile,
    pub withheld: Withheld,
    pub unit: String,
}

impl Rendered {
    /// `journal_groups` are those that the host has.
    pub fn new(
        checked: &Checked,
        files: Option<Files>,
        journal_groups: &[&str],
    ) -> Result<Self, Diagnostic> {
        let spec = &checked.spec;
        if !spec.enabled {
            return Ok(Self { secret: secret_file(checked, None), ..Self::default() });
        }
        let pipelines = pipelines(spec, files.as_ref())?;
        let own = files.map(|files| OwnConfig::new(spec, &pipelines, files)).transpose()?;
        let secret = secret_file(checked, own.as_ref());
        let needs = own.as_ref().map(|own| &own.needs);
        let withheld = Withheld::of(spec, own.as_ref());
        let unit = unit::unit(spec, needs, &withheld, secret.is_optional(), journal_groups)?;
        Ok(Self { pipelines, own, secret, withheld, unit })
    }

    /// What is wrong on any host. `secret_keys` are those of the secret file, where it could be read.
    pub fn findings(
        &self,
        checked: &Checked,
        secret_keys: Option<BTreeSet<String>>,
    ) -> Vec<Diagnostic> {
        let spec = &checked.spec;
        let public = || super::own::public_variables(spec).into_keys();
        let keys = secret_keys.map(|keys| keys.into_iter().chain(public()).collect());
        let mut found = match &self.own {
            Some(own) => own.findings.clone(),
            None => findings::findings(spec, &self.pipelines, keys),
        };
        if !spec.extra_args.is_empty() {
            let of_flags = findings::of_flags(spec, &self.unit).into_iter();
            found.extend(of_flags.map(|found| checked.layers.locate("extra_args", found)));
        }
        found
    }

    /// All that Alloy loads, as one text. The operator's files may hold passwords.
    pub fn config(&self, checked: &Checked, known: &KnownSecrets) -> Result<String, Diagnostic> {
        let hidden = |text: &str| known.hide_beside(text, &self.pipelines);
        let Some(own) = &self.own else {
            let text = config(&checked.spec, &self.pipelines)?;
            let (ours, theirs) = text.split_at(text.find(EXTRA_HEADING).unwrap_or(text.len()));
            return Ok(masked_by_shape(ours) + &masked(&known.hide(theirs)));
        };
        let sources = own.planned.sources(&own.planned.directory);
        let texts = sources.iter().map(|source| {
            match masked(&hidden(&String::from_utf8_lossy(source.bytes))) {
                text if sources.len() == 1 => text.to_string(),
                text => format!("// {}\n{text}", source.name),
            }
        });
        Ok(Vec::from_iter(texts).join("\n"))
    }
}
