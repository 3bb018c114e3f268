//! Points a module's debug information at the user's own files. naga knows only the linked text.

use spirv::{Op, SourceLanguage};

use super::linked::Linked;
use super::queries::all;
use crate::edit::{Editor, Id, Instruction};
use crate::error::Result;

/// How much of a source one instruction holds. It has room for four times as much.
const CHUNK_BYTES: usize = 1 << 16;

/// `text` is what naga compiled, which has the linked text's offsets. `names` are those of the closure's files.
pub(super) fn relocate(
    words: Vec<u32>,
    text: &str,
    linked: &Linked,
    names: &[String],
) -> Result<Vec<u32>> {
    let files = &linked.closure.files;
    if text == files[0].text.text {
        return Ok(words);
    }
    let mut editor = Editor::new(&words)?;
    for (place, _) in all(&editor, &[Op::Source, Op::SourceContinued]) {
        editor.remove(place)?;
    }
    let (lines, starts) = (all(&editor, &[Op::Line]), line_starts(text));
    let Some(root) = lines.first().map(|line| line.1.operands()[0]) else {
        return editor.into_words();
    };
    let offset = |line: &Instruction| {
        let [line, column] = [1, 2].map(|at| (line.operands()[at] as usize).saturating_sub(1));
        starts.get(line).map_or(0, |start| start + column)
    };
    let offsets: Vec<usize> = lines.iter().map(|line| offset(&line.1)).collect();
    // Each file that has code, with its string and the starts of its lines.
    let mut declared: Vec<Option<(Id, Vec<usize>)>> = vec![None; files.len()];
    for ((place, _), (file, offset)) in lines.iter().zip(linked.origins(&offsets)) {
        let (id, starts) = match &mut declared[file] {
            Some(known) => known,
            unknown => {
                let (text, mut id) = (&files[file].text.text, root);
                if file > 0 {
                    id = editor.new_id();
                    editor.add(
                        Instruction::new(Op::String, [])
                            .with_result(id)
                            .with_string(&names[file]),
                    )?;
                }
                add_source(&mut editor, id, text)?;
                unknown.insert((id, line_starts(text)))
            }
        };
        let line = starts.partition_point(|&start| start <= offset);
        let column = 1 + offset - starts[line - 1];
        editor.replace(
            *place,
            Instruction::new(Op::Line, [*id, line as u32, column as u32]),
        )?;
    }
    editor.into_words()
}

fn line_starts(text: &str) -> Vec<usize> {
    let after_breaks = text.match_indices('\n').map(|(at, _)| at + 1);
    std::iter::once(0).chain(after_breaks).collect()
}

fn add_source(editor: &mut Editor, name: Id, mut text: &str) -> Result<()> {
    let mut head = Instruction::new(Op::Source, [SourceLanguage::WGSL as u32, 0, name]);
    while !text.is_empty() {
        let chunk;
        (chunk, text) = text.split_at(text.floor_char_boundary(CHUNK_BYTES));
        editor.add(head.with_string(chunk))?;
        head = Instruction::new(Op::SourceContinued, []);
    }
    Ok(())
}
