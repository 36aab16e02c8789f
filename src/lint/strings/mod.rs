//! The languages inside strings.

use crate::lint::rules::Rule;

pub const RULES: &[Rule] = &[];
