//! What the plugin uses.
pub use crate::cache::{
    DEFAULT_MAX_BYTES as DEFAULT_CACHE_BYTES, Store as CacheStore, Usage as CacheUsage, parse_size,
};
pub use crate::report::{MessageFormat, for_terminal, one_line};
