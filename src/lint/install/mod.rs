//! Lints the rest of an install: the systemd unit and its env file.
