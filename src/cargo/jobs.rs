//! Cargo's jobserver.

use std::sync::OnceLock;

use jobserver::Client;

/// The jobserver that Cargo gave this build script, if it gave one.
pub(super) fn server() -> Option<Client> {
    static SERVER: OnceLock<Option<Client>> = OnceLock::new();
    // SAFETY: the call takes the descriptors that the environment names for its own. Cargo leaves them open for a
    // build script, the client checks that they are pipes, and the static keeps it from doing this twice.
    #[expect(unsafe_code, reason = "there is no safe way to join a jobserver")]
    SERVER
        .get_or_init(|| unsafe { Client::from_env_ext(true) }.client.ok())
        .clone()
}
