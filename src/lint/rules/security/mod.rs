//! Configs that give away a secret or open a port.

use crate::lint::rules::Rule;

pub const RULES: &[Rule] = &[];
