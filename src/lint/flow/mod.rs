//! Where the data goes.
