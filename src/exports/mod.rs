//! Public names.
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
