//! Moves descriptors to other sets and bindings.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;

use spirv::Decoration;

use super::list::Section;
use super::{Editor, Id, refused};
use crate::error::{Error, ErrorKind, Result};

/// A rule for [`Editor::remap_bindings`]. As text, `0:1=2:3` moves set 0's binding 1 to set 2's binding 3, and `0=2`
/// moves all of set 0 to set 2.
///
/// ```
/// use shaderpipe_spirv::edit::Remap;
/// assert_eq!("0:1=2:3".parse::<Remap>()?, Remap::binding((0, 1), (2, 3)));
/// assert_eq!(Remap::set(0, 2).to_string(), "0=2");
/// # Ok::<(), shaderpipe_spirv::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Remap {
    from: Slot,
    to: Slot,
}

/// A set, and one of its bindings or all of them.
type Slot = (u32, Option<u32>);

impl Remap {
    /// Moves every binding of one set to another, where they keep their numbers.
    pub fn set(from: u32, to: u32) -> Self {
        Self {
            from: (from, None),
            to: (to, None),
        }
    }

    /// Moves one `(set, binding)`. It takes precedence over a rule for its whole set.
    pub fn binding(from: (u32, u32), to: (u32, u32)) -> Self {
        Self {
            from: (from.0, Some(from.1)),
            to: (to.0, Some(to.1)),
        }
    }
}

impl fmt::Display for Remap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |(set, binding): Slot| {
            binding.map_or(set.to_string(), |binding| format!("{set}:{binding}"))
        };
        write!(f, "{}={}", shown(self.from), shown(self.to))
    }
}

impl FromStr for Remap {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = |text: &str| text.trim().parse::<u32>().ok();
        let slot = |text: &str| match text.split_once(':') {
            Some((set, binding)) => Some((number(set)?, Some(number(binding)?))),
            None => Some((number(text)?, None)),
        };
        let rule = text.split_once('=').and_then(|(from, to)| {
            Some(Self {
                from: slot(from)?,
                to: slot(to)?,
            })
        });
        rule.filter(|rule| rule.from.1.is_some() == rule.to.1.is_some())
            .ok_or_else(|| {
                Error::new(
                    ErrorKind::Settings,
                    format!("`{text}` is neither `SET:BINDING=SET:BINDING` nor `SET=SET`"),
                )
            })
    }
}

impl Editor {
    /// Moves descriptors. The rules apply all at once, so two can swap, and one that matches nothing does nothing.
    /// This fails, changing nothing, if rules disagree or if two descriptors would land in one place.
    pub fn remap_bindings(&mut self, rules: &[Remap]) -> Result<()> {
        let mut by_origin = HashMap::new();
        for rule in rules {
            if let Some(other) = by_origin
                .insert(rule.from, rule)
                .filter(|other| *other != rule)
            {
                return Err(refused(format!(
                    "the remapping rules `{other}` and `{rule}` disagree"
                )));
            }
        }
        let (mut moves, mut landed) = (Vec::new(), HashMap::new());
        for (_, inst) in self.list.in_section(Section::Declarations) {
            let Some(&[binding]) = self.decoration(inst.id, Decoration::Binding) else {
                continue;
            };
            let set = self
                .decoration(inst.id, Decoration::DescriptorSet)
                .map_or(0, |operands| operands[0]);
            let rule = by_origin
                .get(&(set, Some(binding)))
                .or_else(|| by_origin.get(&(set, None)));
            let (from, to) = (
                (set, binding),
                rule.map_or((set, binding), |rule| {
                    (rule.to.0, rule.to.1.unwrap_or(binding))
                }),
            );
            // Variables that shared a descriptor go on sharing it.
            let (other, other_from) = *landed.entry(to).or_insert((inst.id, from));
            if other_from != from {
                let both = format!(
                    "{} and {}",
                    self.descriptor(other, other_from),
                    self.descriptor(inst.id, from)
                );
                return Err(refused(format!(
                    "remapping would put both {both} at set {}, binding {}",
                    to.0, to.1
                )));
            }
            moves.extend((from != to).then_some((inst.id, to)));
        }
        moves.into_iter().try_for_each(|(id, (set, binding))| {
            self.decorate(id, Decoration::DescriptorSet, &[set])?;
            self.decorate(id, Decoration::Binding, &[binding])
        })
    }

    fn descriptor(&self, id: Id, (set, binding): (u32, u32)) -> String {
        let name = self.name(id).filter(|name| !name.is_empty());
        format!(
            "{} ({set}:{binding})",
            name.map_or(format!("%{id}"), |name| format!("`{name}`"))
        )
    }
}
