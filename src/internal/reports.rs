//! What the plugin uses.
pub use crate::cache::{DEFAULT_MAX_BYTES as DEFAULT_CACHE_BYTES, Store as CacheStore, Usage as CacheUsage};
pub use crate::cache::{parse_size, user_folder as user_cache_folder};
pub use crate::report::{Comparing, MessageFormat, Side, disassembly_diff, for_terminal, one_line, shell_word};
