//! Keeps overrides open in the module that stands for linked WGSL, so that the lock lists them and `diff` tries other
//! values. naga writes no specialization constants. So the code reads each override from a private variable, which
//! then gets one as its initializer.

use spirv::{Decoration, Op};

use super::outline::{Outline, Role};
use super::overrides::{Setting, Values};
use super::queries::all;
use super::text;
use crate::cache::checksum;
use crate::edit::{Editor, Instruction};
use crate::error::Result;

const SUFFIX: &str = "__open";

fn open_ones(values: &Values) -> impl Iterator<Item = &Setting> {
    values.0.iter().filter(|setting| !setting.is_frozen)
}

/// The text with those variables, if it has an override that is not frozen.
pub(super) fn through_variables(text: &str, values: &Values) -> Option<String> {
    open_ones(values).next()?;
    let (outline, mut edits) = (Outline::of(text), Vec::new());
    for function in outline.items.iter().filter(|item| item.keyword == "fn") {
        for at in function
            .tokens
            .clone()
            .skip_while(|&at| outline.tokens[at].text != "{")
        {
            let token = outline.tokens[at];
            if matches!(outline.roles[at], Role::Global(_))
                && open_ones(values).any(|it| it.name == token.text)
            {
                edits.push((token.end()..token.end(), SUFFIX));
            }
        }
    }
    let variable = |it: &Setting| {
        format!(
            "\nvar<private> {0}{SUFFIX}: {1} = {0};",
            it.name,
            it.scalar.name()
        )
    };
    Some(text::replace(text, edits) + &open_ones(values).map(variable).collect::<String>())
}

pub(super) fn make_specializable(words: &[u32], values: &Values) -> Result<Vec<u32>> {
    let mut editor = Editor::new(words)?;
    for (place, mut variable) in all(&editor, &[Op::Variable]) {
        let name = variable
            .result()
            .and_then(|id| editor.name(id))
            .unwrap_or_default();
        let setting = open_ones(values).find(|it| name.strip_suffix(SUFFIX) == Some(&it.name));
        let initializer = variable
            .operands()
            .get(1)
            .and_then(|&id| editor.definition(id));
        let (Some(setting), Some(initializer)) = (setting, initializer) else {
            continue;
        };
        let op = match initializer.op() {
            Some(Op::ConstantTrue) => Op::SpecConstantTrue,
            Some(Op::ConstantFalse) => Op::SpecConstantFalse,
            Some(Op::Constant) => Op::SpecConstant,
            _ => continue,
        };
        let constant = Instruction::new(op, initializer.operands().to_vec());
        let (constant, id) = (
            constant.with_type(initializer.result_type().unwrap_or(0)),
            editor.new_id(),
        );
        editor.insert_before(place, constant.with_result(id))?;
        editor.set_name(id, &setting.name)?;
        // One that has no `@id` gets a number past them all, which stays while its name does.
        let by_name = 100_000 + (checksum(setting.name.as_bytes()) % 900_000) as u32;
        editor.decorate(
            id,
            Decoration::SpecId,
            &[setting.id.map_or(by_name, u32::from)],
        )?;
        variable.operands_mut()[1] = id;
        editor.replace(place, variable)?;
    }
    editor.into_words()
}
