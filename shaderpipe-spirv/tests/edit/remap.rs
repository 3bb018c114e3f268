//! Moving bindings.

use shaderpipe_spirv::edit::spirv::Decoration;
use shaderpipe_spirv::edit::{Editor, Remap};
use shaderpipe_spirv::{Result, assemble};

use super::assert_refused;

/// Where the variables `%1` to `%4` start. The first two alias.
const PLACES: [(u32, u32); 4] = [(0, 0), (0, 0), (0, 1), (1, 0)];

fn remapped(rules: &str) -> Result<Vec<(u32, u32)>> {
    let mut text = String::from(
        "OpName %4 \"last\" %sampler = OpTypeSampler %p = OpTypePointer UniformConstant %sampler ",
    );
    for (id, (set, binding)) in (1..).zip(PLACES) {
        text +=
            &format!("OpDecorate %{id} DescriptorSet {set} OpDecorate %{id} Binding {binding} ");
        text += &format!("%{id} = OpVariable %p UniformConstant ");
    }
    let mut editor = Editor::new(&assemble(&text)?)?;
    editor.remap_bindings(
        &rules
            .split(',')
            .map(str::parse)
            .collect::<Result<Vec<Remap>>>()?,
    )?;
    let editor = Editor::new(&editor.into_words()?)?;
    let number = |id, decoration| editor.decoration(id, decoration).unwrap()[0];
    Ok((1..=4)
        .map(|id| {
            (
                number(id, Decoration::DescriptorSet),
                number(id, Decoration::Binding),
            )
        })
        .collect())
}

#[test]
fn rules_apply_at_once_and_the_narrower_wins() {
    assert_eq!(
        remapped("0=1, 1 = 0").unwrap(),
        [(1, 0), (1, 0), (1, 1), (0, 0)]
    );
    assert_eq!(
        remapped("0=3,0:1=2:7").unwrap(),
        [(3, 0), (3, 0), (2, 7), (1, 0)]
    );
    assert_eq!(remapped("5=6,0:9=0:0").unwrap(), PLACES);
}

#[test]
fn collisions_and_bad_rules_are_refused() {
    assert_refused(
        remapped("1:0=0:1"),
        "both %3 (0:1) and `last` (1:0) at set 0, binding 1",
    );
    assert_refused(remapped("0=2,0=3"), "`0=2` and `0=3` disagree");
    for rule in ["0", "0=1:2", "a=b", "0:1=2", "-1=2"] {
        assert_refused(remapped(rule), "is neither");
    }
}
