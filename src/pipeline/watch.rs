//! Rebuilding on change.
