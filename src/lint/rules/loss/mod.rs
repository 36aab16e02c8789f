//! Configs that load, and then lose data in silence.

use crate::lint::rules::Rule;

pub const RULES: &[Rule] = &[];
