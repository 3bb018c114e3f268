//! What a project's last build looked up. A miss is explained by comparing with it.

use std::collections::HashMap;

use super::store::{Kind, Store};
use super::wire::{self, Reader};
use super::{Digest, Recipe};

/// One look-up of this build.
pub(super) struct Lookup {
    pub shader: String,
    pub recipe: Recipe,
    pub key: Digest,
    /// Whether the folder had the entry. If not, whatever it has now is new.
    pub is_hit: bool,
}

/// Stands for a set of look-ups, in whatever order they came.
pub(super) fn fingerprint(project: &Digest, lookups: &[Lookup]) -> u64 {
    let mut sum = wire::checksum(&project.0);
    for lookup in lookups {
        sum = sum
            .wrapping_add(wire::checksum(lookup.shader.as_bytes()) ^ wire::checksum(&lookup.key.0));
    }
    sum
}

pub(super) fn encode(lookups: &[Lookup]) -> Vec<u8> {
    let mut file = Vec::new();
    for lookup in lookups {
        wire::put_bytes(&mut file, lookup.shader.as_bytes());
        wire::put_bytes(&mut file, lookup.recipe.stage.as_bytes());
        wire::put_bytes(&mut file, &lookup.recipe.parts);
    }
    wire::seal(&mut file);
    file
}

/// The parts of each recipe, by shader and stage.
pub(super) struct History(HashMap<(String, String), Vec<u8>>);

impl History {
    pub fn load(store: &Store, project: &Digest) -> Option<Self> {
        let file = store.read(Kind::History, project).ok()?;
        let mut reader = Reader(wire::unseal(&file)?);
        let mut recipes = HashMap::new();
        while !reader.0.is_empty() {
            recipes.insert(
                (reader.text()?.to_owned(), reader.text()?.to_owned()),
                reader.bytes()?.to_vec(),
            );
        }
        Some(Self(recipes))
    }

    pub fn parts(&self, shader: &str, stage: &str) -> Option<&[u8]> {
        self.0
            .get(&(shader.to_owned(), stage.to_owned()))
            .map(Vec::as_slice)
    }
}
