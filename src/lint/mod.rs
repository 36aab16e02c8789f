//! The linter. It knows nothing of the installer.
