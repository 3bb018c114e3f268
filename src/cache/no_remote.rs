//! Stands in for the remote tier where its feature is off, and says so.

use super::{Digest, Entry, RemoteOptions};

pub(super) struct Remote;

impl Remote {
    pub fn new(_: RemoteOptions) -> Self {
        Self
    }

    pub fn get(&self, _: &Digest) -> Option<(Entry, Vec<u8>)> {
        None
    }

    pub fn put(&self, _: &Digest, _: Vec<u8>) {}

    pub fn finish(self) -> Option<String> {
        Some(
            "a remote cache is named but not used: turn on shaderpipe's `remote-cache` feature"
                .into(),
        )
    }
}
