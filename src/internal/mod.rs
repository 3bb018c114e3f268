//! What `cargo-shaderpipe` needs beyond the public API. It changes in any release: the plugin pins our version.
mod pipeline;
pub use pipeline::*;
mod reports;
pub use reports::*;
mod interp;
pub use interp::*;
mod validator;
pub use validator::*;
mod tooling;
pub use tooling::*;
mod sources;
pub use sources::*;
mod optimizer;
pub use optimizer::*;
