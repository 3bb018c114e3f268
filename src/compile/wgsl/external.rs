//! `texture_external`, which naga cannot write as SPIR-V.

use naga::{Expression, ImageClass, Module, TypeInner};

use super::features::Checked;
use super::outline::{Outline, Role};
use super::text;

fn is_external(ty: &TypeInner) -> bool {
    matches!(
        ty,
        TypeInner::Image {
            class: ImageClass::External,
            ..
        }
    )
}

/// The name of a binding that is one.
pub(super) fn names(module: &Module) -> impl Iterator<Item = &str> {
    let globals = module.global_variables.iter();
    let externals = globals.filter(|it| is_external(&module.types[it.1.ty].inner));
    externals.filter_map(|it| it.1.name.as_deref())
}

/// The text with a 2D texture in place of each, if it has any, for the module that stands for it. The lines stay.
pub(super) fn as_plain_textures(checked: &Checked, text: &str) -> Option<String> {
    let Checked { module, info, .. } = checked;
    module.types.iter().find(|it| is_external(&it.1.inner))?;
    let outline = Outline::of(text);
    let words = outline.tokens.iter().zip(&outline.roles);
    let types = words.filter(|it| it.0.text == "texture_external" && *it.1 == Role::Predeclared);
    let mut edits: Vec<_> = types.map(|it| (it.0.span(), "texture_2d<f32> ")).collect();

    let helpers = module.functions.iter().map(|it| (it.1, &info[it.0]));
    let entries = module.entry_points.iter().enumerate();
    for (function, info) in
        helpers.chain(entries.map(|it| (&it.1.function, info.get_entry_point(it.0))))
    {
        for (handle, expression) in function.expressions.iter() {
            // A load from a plain texture takes a level.
            if let Expression::ImageLoad { image, .. } = *expression
                && is_external(info[image].ty.inner_with(&module.types))
            {
                let start = function.expressions.get_span(handle).to_range()?.start;
                let name = outline.tokens.partition_point(|it| it.start < start);
                let end =
                    outline.tokens[text::arguments(&outline.tokens, name + 1).last()?.end].start;
                edits.push((end..end, ", 0"));
            }
        }
    }
    edits.sort_by_key(|edit| edit.0.start);
    Some(text::replace(text, edits))
}
