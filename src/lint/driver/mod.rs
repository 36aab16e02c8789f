//! Finds the files, and applies settings, silencers and fixes.

pub mod walk;
