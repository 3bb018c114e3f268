//! Shaders that optimizers are known to break. A row of `traps/checks.tsv` has a shader, a pattern over the
//! disassembly, and the least and the most matches allowed.

use shaderpipe_testkit::tools::require;

use crate::{PRESERVE, PRESETS, compile, count, files, judge, optimize};

#[test]
fn every_preset_avoids_every_trap() {
    if !require(&["glslangValidator", "spirv-val"]) {
        return;
    }
    let rows: Vec<Vec<&str>> = include_str!("traps/checks.tsv")
        .lines()
        .map(|row| row.split('\t').collect())
        .collect();
    let mut checked = 0;
    for (name, text) in files("traps")
        .iter()
        .filter(|(name, _)| name != "checks.tsv")
    {
        let input = compile(name, text, &[]);
        for preset in PRESETS {
            let output = optimize(&input, &[&PRESERVE[..], &[preset]].concat()).unwrap();
            judge(&input, &output).unwrap_or_else(|fault| panic!("{name} {preset}: {fault}"));
            for row in rows.iter().filter(|row| row[0] == name) {
                let (found, allowed) = (
                    count(row[1], &output),
                    row[2].parse().unwrap()..=row[3].parse().unwrap_or(!0),
                );
                assert!(
                    allowed.contains(&found),
                    "{preset}: {found} matches for {row:?}"
                );
                checked += 1;
            }
        }
    }
    assert_eq!(checked, rows.len() * PRESETS.len());
}
