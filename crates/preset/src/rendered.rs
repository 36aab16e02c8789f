//! The config and the unit of a spec, each made once.

use alloy_host_desired::{KnownSecrets, SecretFile};
use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::secret::mask::{masked, masked_by_shape};

use crate::config::EXTRA_HEADING;
use crate::secret_file::secret_file;
use crate::spec::Checked;
use crate::withheld::Withheld;
use crate::{OwnFiles, WholeConfig, findings, unit};

/// With the flag off, it has only the secret file.
#[derive(Default)]
pub struct Rendered {
    pub config: WholeConfig,
    pub secret: SecretFile,
    pub withheld: Withheld,
    pub unit: String,
}

impl Rendered {
    /// `journal_groups` are those that the host has.
    pub fn new(
        checked: &Checked,
        files: Option<OwnFiles>,
        journal_groups: &[&str],
    ) -> Result<Self, Diagnostic> {
        let spec = &checked.spec;
        if !spec.enabled {
            let secret = secret_file(checked, &Default::default());
            return Ok(Self { secret, ..Self::default() });
        }
        let config = WholeConfig::new(spec, files)?;
        let secret = secret_file(checked, &config.needs);
        let withheld = Withheld::of(spec, &config);
        let unit =
            unit::unit(spec, &config.needs, &withheld, secret.is_optional(), journal_groups)?;
        Ok(Self { config, secret, withheld, unit })
    }

    /// What is wrong on any host.
    pub fn findings(&self, checked: &Checked) -> Vec<Diagnostic> {
        let mut found = self.config.findings.clone();
        if !checked.spec.extra_args.is_empty() {
            let of_flags = findings::of_flags(&checked.spec, &self.unit).into_iter();
            found.extend(of_flags.map(|found| checked.layers.locate("extra_args", found)));
        }
        found
    }

    /// All that Alloy loads, as one text. The operator's part may hold passwords, which are masked.
    pub fn shown_config(&self, known: &KnownSecrets) -> String {
        let sources = self.config.planned.sources(&self.config.path);
        let mut texts = Vec::new();
        for source in &sources {
            let text = String::from_utf8_lossy(source.bytes);
            let theirs_from = if self.config.is_ours(source.name) {
                text.find(EXTRA_HEADING).unwrap_or(text.len())
            } else {
                0
            };
            let (ours, theirs) = text.split_at(theirs_from);
            let text = masked_by_shape(ours) + &masked(&known.hide(theirs));
            texts.push(if sources.len() == 1 {
                text
            } else {
                format!("// {}\n{text}", source.name)
            });
        }
        texts.join("\n")
    }
}
