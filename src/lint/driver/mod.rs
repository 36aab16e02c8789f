//! Finds the files, and applies settings, silencers and fixes.
