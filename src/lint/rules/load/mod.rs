//! Configs that Alloy refuses.

use crate::lint::rules::Rule;

pub const RULES: &[Rule] = &[];
