//! No damage to an input makes us panic, hang or take over 2 GiB, and a module that stays valid optimizes well.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use shaderpipe_harness::hostile;
use shaderpipe_testkit::generator::{Program, compile};
use shaderpipe_testkit::memory::Meter;
use shaderpipe_testkit::mutate::{damage_module, damage_text};
use shaderpipe_testkit::random::Rng;
use shaderpipe_testkit::tools::{glslang, require, to_bytes};

#[global_allocator]
static HEAP: Meter = Meter::with_limit(2 << 30);

/// Thousands of times what an input needs, so that only a hang reaches it.
const PATIENCE: Duration = Duration::from_secs(120);

/// Gives `check` some damaged copies of each original, and fails with one saved input for each kind of panic.
fn try_damaged<T: Clone + Send + 'static>(
    originals: Vec<T>,
    copies: usize,
    damage: fn(&mut T, &mut Rng),
    bytes: fn(&T) -> Vec<u8>,
    check: fn(&[u8]) -> bool,
) {
    let name = thread::current().name().unwrap_or("test").to_owned();
    let save = |number: usize, input: &[u8]| -> PathBuf {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}-{number}"));
        fs::write(&path, input).unwrap();
        path
    };
    let ((inputs, queue), (answer, answers)) = (mpsc::channel::<Vec<u8>>(), mpsc::channel());
    thread::spawn(move || {
        queue
            .iter()
            .try_for_each(|input| answer.send(catch_unwind(AssertUnwindSafe(|| check(&input)))))
    });

    let (mut rng, mut panics, mut accepted) = (Rng::new(0), BTreeMap::new(), 0);
    for (number, (original, copy)) in originals
        .iter()
        .flat_map(|it| (0..copies).map(move |copy| (it, copy)))
        .enumerate()
    {
        let mut input = original.clone();
        if copy > 0 {
            (0..rng.pick(&[1, 1, 1, 2, 4])).for_each(|_| damage(&mut input, &mut rng));
        }
        let input = bytes(&input);
        inputs.send(input.clone()).unwrap();
        match answers.recv_timeout(PATIENCE) {
            Ok(Ok(false)) if copy == 0 => {
                panic!("{} is refused undamaged", save(number, &input).display())
            }
            Ok(Ok(taken)) => accepted += usize::from(taken),
            Ok(Err(panic)) => {
                let message = panic
                    .downcast_ref::<String>()
                    .map_or("a panic", String::as_str)
                    .lines()
                    .next();
                let kind: String = message
                    .unwrap_or_default()
                    .chars()
                    .filter(|c| !c.is_ascii_digit())
                    .take(100)
                    .collect();
                panics.entry(kind).or_insert_with(|| save(number, &input));
            }
            Err(_) => {
                panic!("a hang on {}", save(number, &input).display())
            }
        }
    }
    assert!(panics.is_empty(), "{panics:#?}");
    let all = originals.len() * copies;
    assert!(
        accepted > originals.len() && accepted < all,
        "{accepted} of {all} are taken, so the damage tests little"
    );
}

fn try_modules(modules: Vec<Vec<u32>>, copies: usize) {
    try_damaged(
        modules,
        copies,
        damage_module,
        |words| to_bytes(words),
        hostile::module,
    );
}

fn try_texts(texts: Vec<String>, copies: usize, check: fn(&[u8]) -> bool) {
    try_damaged(
        texts,
        copies,
        |text, rng| *text = damage_text(text, rng),
        |text| text.clone().into_bytes(),
        check,
    );
}

/// The shaders in `seeds`, which cover the stages and resources that generated programs lack.
fn stages() -> Vec<Vec<u32>> {
    let read = |name| {
        fs::read_to_string(
            Path::new(env!("CARGO_MANIFEST_DIR"))
                .join("seeds")
                .join(name),
        )
        .unwrap()
    };
    let names = [
        "images.frag",
        "strips.geom",
        "patches.tesc",
        "meshlets.mesh",
        "rays.rgen",
        "tiles.comp",
    ];
    let mut modules = Vec::from(names.map(|name| glslang(name, &read(name), &[]).unwrap()));
    modules.push(glslang(names[1], &read(names[1]), &["-gVS"]).unwrap());
    modules.push(shaderpipe::assemble(&read("library.spvasm")).unwrap());
    modules
}

#[test]
fn damaged_modules_of_every_stage() {
    if require(&["glslangValidator"]) {
        try_modules(stages(), 500);
    }
}

#[test]
fn damaged_generated_programs() {
    if require(&["glslc", "glslangValidator"]) {
        let mut modules: Vec<_> = compile(&(0..24).map(Program::new).collect::<Vec<_>>())
            .into_iter()
            .flatten()
            .collect();
        modules.sort_by_key(Vec::len);
        modules.truncate(8);
        // Optimized modules have phis.
        modules.extend(
            modules
                .clone()
                .iter()
                .map(|words| shaderpipe::optimize(words, &["--light"]).unwrap()),
        );
        try_modules(modules, 100);
    }
}

#[test]
fn damaged_assembly() {
    if require(&["glslangValidator"]) {
        let listings = stages()
            .iter()
            .map(|words| shaderpipe::disassemble(words).unwrap())
            .collect();
        try_texts(listings, 250, |bytes| {
            hostile::assembly(&String::from_utf8_lossy(bytes))
        });
    }
}

#[test]
fn damaged_tables_settings_locks_and_flags() {
    for (reader, text) in hostile::TEXT_READERS {
        try_texts(vec![text.into()], 1000, reader);
    }
}
