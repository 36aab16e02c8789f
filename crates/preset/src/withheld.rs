//! What Alloy is not given, as only the spool reads it. When that changes, Alloy need not restart.

use std::collections::BTreeSet;

use alloy_host_desired::Credential;
use alloy_host_desired::variables::EXPIRY_KEY;
use alloy_host_syntax as syntax;
use alloy_host_syntax::{Expr, ExprKind, Statement};

use super::{WholeConfig, spool};
use crate::spec::Spec;
use crate::spec::connection::{self, FLEET_TOKEN, TOKEN};

#[derive(Default)]
pub struct Withheld {
    pub variables: BTreeSet<String>,
    /// By their names.
    credentials: BTreeSet<String>,
}

impl Withheld {
    /// In doubt, Alloy gets it: one that lacked a secret would stay healthy, and send nothing.
    pub fn of(spec: &Spec, config: &WholeConfig) -> Self {
        if !spec.has_spool() {
            return Self::default();
        }
        let mut mentions = Mentions::default();
        mentions.read_config(&spec.extra_config);
        for (name, bytes) in config.own_files() {
            match syntax::decode(bytes) {
                Ok(text) if name.ends_with(".alloy") => mentions.read_config(text),
                // An exporter may expand variables in a file of its own.
                _ => mentions.text += &String::from_utf8_lossy(bytes),
            }
        }
        if config.needs.runs_unseen || mentions.may_name_anything {
            return Self::default();
        }
        let settings = connection::VARIABLES.into_iter().chain([EXPIRY_KEY]);
        let secrets = connection::secret_keys(spec).into_iter().chain([TOKEN, FLEET_TOKEN]);
        let variables = settings.chain(secrets).map(String::from);
        let files = spool::credentials(spec).into_iter().map(|file| file.name);
        let is_unread = |name: &String| !mentions.text.contains(name);
        Self {
            variables: variables.filter(is_unread).collect(),
            credentials: files.filter(is_unread).collect(),
        }
    }

    /// The files that Alloy is still given.
    pub fn other_credentials(&self, spec: &Spec) -> Vec<Credential> {
        spec.credentials().into_iter().filter(|it| !self.credentials.contains(&it.name)).collect()
    }
}

/// All the text in which the operator's config could name a variable or a file.
#[derive(Default)]
struct Mentions {
    text: String,
    /// It computes a variable's name, or runs a module that is not among its files.
    may_name_anything: bool,
}

impl Mentions {
    fn read_config(&mut self, config: &str) {
        self.read(config, &syntax::parse(config).body);
    }

    fn read(&mut self, config: &str, body: &[Statement]) {
        for statement in body {
            match statement {
                Statement::Attribute(attribute) => attribute.value.walk(&mut |expr| {
                    if matches!(expr.kind, ExprKind::String(_)) {
                        self.text += expr.span.text(config);
                    }
                    self.may_name_anything |= reads_computed_variable(expr);
                }),
                Statement::Block(block) => {
                    let name = block.name.as_str();
                    let path = block.attribute("filename").map(|it| it.value.span.text(config));
                    let is_outside =
                        path.is_some_and(|it| it.starts_with("\"/") || it.contains(".."));
                    self.may_name_anything |= match name {
                        "import.file" => is_outside,
                        _ => name.starts_with("import.") || name == "remotecfg",
                    };
                    self.read(config, &block.body);
                }
            }
        }
    }
}

fn reads_computed_variable(expr: &Expr) -> bool {
    let ExprKind::Call { callee, arguments, .. } = &expr.kind else { return false };
    matches!(&callee.kind, ExprKind::Path(path) if matches!(path.as_str(), "sys.env" | "env"))
        && !arguments.iter().all(|name| matches!(name.kind, ExprKind::String(_)))
}
