//! The differences between two interfaces, in words.

use std::collections::{HashMap, VecDeque};

use super::interface::{Interface, Item, UNNAMED};

/// The properties that say where something is, as against what it is.
const PLACE: [&str; 8] = [
    "stage",
    "set",
    "binding",
    "location",
    "component",
    "index",
    "offset",
    "id",
];

impl Interface {
    /// What a program written for this interface would have to change for `new`.
    pub fn changes(&self, new: &Self) -> Vec<String> {
        Differences::between(self, new).changes
    }

    /// What has only changed its name, which matters to the generated Rust but not to a driver.
    pub fn renames(&self, new: &Self) -> Vec<String> {
        Differences::between(self, new).renames
    }
}

impl Item {
    fn is_named(&self) -> bool {
        let own = self.name.rsplit('.').next().unwrap_or_default();
        self.name != UNNAMED && !own.starts_with('#')
    }

    /// As in "set 0, binding 2".
    pub(super) fn place(&self) -> String {
        let pairs = self
            .properties
            .iter()
            .filter(|pair| PLACE.contains(&pair.0.as_str()));
        pairs
            .map(|(key, value)| format!("{key} {value}"))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// As in "binding `camera`".
    pub(super) fn title(&self) -> String {
        let kind = match self.kind.as_str() {
            "entry" => "entry point".into(),
            "push-constants" => "push-constant block".into(),
            kind => kind.replace('-', " "),
        };
        if self.name == UNNAMED {
            format!("unnamed {kind}")
        } else {
            format!("{kind} `{}`", self.name)
        }
    }

    fn title_and_place(&self) -> String {
        match self.place() {
            place if place.is_empty() => self.title(),
            place => format!("{} ({place})", self.title()),
        }
    }
}

#[derive(Default)]
struct Differences {
    changes: Vec<String>,
    renames: Vec<String>,
}

impl Differences {
    fn between(old: &Interface, new: &Interface) -> Self {
        let mut found = Self::default();
        found.lists(&old.items, &new.items, "");
        found
    }

    /// `owner` is empty, or reads " of binding `camera`".
    fn lists(&mut self, old: &[Item], new: &[Item], owner: &str) {
        let partners = pair_up(old, new);
        let mut is_new = vec![true; new.len()];
        for (old, partner) in old.iter().zip(partners) {
            match partner {
                Some(partner) => {
                    is_new[partner] = false;
                    self.items(old, &new[partner], owner);
                }
                None => self
                    .changes
                    .push(format!("{}{owner} was removed", old.title_and_place())),
            }
        }
        let added = new.iter().zip(is_new).filter(|pair| pair.1);
        self.changes
            .extend(added.map(|(item, _)| format!("{}{owner} was added", item.title_and_place())));
    }

    fn items(&mut self, old: &Item, new: &Item, owner: &str) {
        let title = if old.is_named() {
            old.title()
        } else {
            new.title_and_place()
        };
        if old.name != new.name && old.is_named() && new.is_named() {
            // The program names an entry point when it creates a pipeline.
            let list = if old.kind == "entry" {
                &mut self.changes
            } else {
                &mut self.renames
            };
            list.push(format!("{title}{owner} was renamed `{}`", new.name));
        }
        if old.place() != new.place() {
            self.changes.push(format!(
                "{}{owner} moved from {} to {}",
                old.title(),
                old.place(),
                new.place()
            ));
        }
        let only_new = new
            .properties
            .iter()
            .filter(|pair| old.get(&pair.0).is_none());
        for (key, _) in old
            .properties
            .iter()
            .chain(only_new)
            .filter(|pair| !PLACE.contains(&pair.0.as_str()))
        {
            let absent = match key.as_str() {
                "count" => "1",
                "interpolation" => "smooth",
                "sampling" => "center",
                _ if old.get(key).or(new.get(key)) == Some("true") => "false",
                _ => "none",
            };
            let (was, is) = (
                old.get(key).unwrap_or(absent),
                new.get(key).unwrap_or(absent),
            );
            if was != is {
                self.changes.push(format!(
                    "{title}{owner} changed its {key} from {was} to {is}"
                ));
            }
        }
        self.lists(&old.parts, &new.parts, &format!(" of {title}"));
    }
}

/// For each old item, the new item that it became. The surest likeness goes first: all that it says, its name and
/// place, its name, all but its name, its place, and lastly, where it has no name to go by, what it is.
fn pair_up(old: &[Item], new: &[Item]) -> Vec<Option<usize>> {
    let likenesses: [fn(&Item) -> Option<String>; 6] = [
        |item| {
            Some(format!(
                "{} {:?} {:?}",
                item.name, item.properties, item.parts
            ))
        },
        |item| {
            item.is_named()
                .then(|| format!("{} {}", item.name, item.place()))
        },
        |item| item.is_named().then(|| item.name.clone()),
        |item| {
            let parts: Vec<_> = item.parts.iter().map(|part| &part.properties).collect();
            Some(format!("{:?} {parts:?}", item.properties))
        },
        |item| Some(item.place()),
        |item| {
            let traits: Vec<_> = item
                .properties
                .iter()
                .filter(|pair| !PLACE.contains(&pair.0.as_str()))
                .collect();
            (!item.is_named()).then(|| format!("{} {traits:?}", item.name))
        },
    ];
    let (mut partners, mut is_taken) = (vec![None; old.len()], vec![false; new.len()]);
    for likeness in likenesses {
        let mut free: HashMap<_, VecDeque<usize>> = HashMap::new();
        for (index, item) in new
            .iter()
            .enumerate()
            .filter(|(index, _)| !is_taken[*index])
        {
            likeness(item)
                .into_iter()
                .for_each(|key| free.entry((&item.kind, key)).or_default().push_back(index));
        }
        for (item, partner) in old
            .iter()
            .zip(&mut partners)
            .filter(|pair| pair.1.is_none())
        {
            *partner = likeness(item).and_then(|key| free.get_mut(&(&item.kind, key))?.pop_front());
            partner.iter().for_each(|&index| is_taken[index] = true);
        }
    }
    partners
}
