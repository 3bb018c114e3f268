//! Specializes one ubershader for several materials at once, as an engine would while it loads a level.

use std::thread;

use shaderpipe_spirv::{Result, Specializer, assemble};

/// Each material's name, whether it is fogged, and how many lights reach it.
const MATERIALS: [(&str, bool, u32); 3] =
    [("sky", false, 0), ("ground", true, 1), ("armour", true, 4)];

fn main() -> Result<()> {
    let words = assemble(include_str!("materials.spvasm"))?;
    let uber = &Specializer::new(&words)?;
    println!("ubershader: {} words", words.len());
    thread::scope(|scope| {
        let jobs = MATERIALS.map(|(name, fog, lights)| {
            scope.spawn(move || {
                uber.specialize(&[(0, fog.into()), (1, lights.into())])
                    .map(|module| (name, module))
            })
        });
        for job in jobs {
            let (name, module) = job.join().expect("specializing does not panic")?;
            println!("{name}: {} words", module.len());
        }
        Ok(())
    })
}
