//! Follows each signal from its source to the cloud.
