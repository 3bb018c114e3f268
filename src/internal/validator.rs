//! What the plugin uses.
