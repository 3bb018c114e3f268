//! The `run` command, and `watch` running a shader again.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use shaderpipe_spirv::run::{Format, Image};
use shaderpipe_testkit::tools::{require, to_bytes};

const SCALE: &str = "override gain: u32 = 2;
struct Settings { bias: u32, unused: vec2f }
@group(0) @binding(0) var<uniform> settings: Settings;
@group(1) @binding(3) var<storage, read_write> data: array<u32>;
fn scaled(x: u32) -> u32 {
    return x * gain;
}
@compute @workgroup_size(2)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var value = scaled(data[id.x]);
    data[id.x] = value + 12 / settings.bias;
}";

const TINT: &str = "@group(0) @binding(0) var map: texture_2d<f32>;
@group(0) @binding(1) var how: sampler;
@fragment
fn main(@location(0) uv: vec2f) -> @location(0) vec4f {
    return textureSample(map, how, uv) * vec4(1.0, 1.0, 0.0, 1.0);
}";

fn folder(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let file = folder.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, bytes).unwrap();
    }
    folder
}

fn plugin(folder: &Path, args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-shaderpipe"));
    command
        .env("SHADERPIPE_CACHE_DIR", folder.join("cache"))
        .current_dir(folder)
        .args(args.split_whitespace());
    command
}

/// Checks the exit status and that each of `said` is printed, and gives standard output.
#[track_caller]
fn run(folder: &tempfile::TempDir, args: &str, status: i32, said: &[&str]) -> String {
    let output = plugin(folder.path(), &format!("run {args}"))
        .output()
        .unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{out}{err}");
    for part in said {
        assert!(
            out.contains(part) || err.contains(part),
            "no `{part}` in:\n{out}{err}"
        );
    }
    out
}

fn png(width: u32, pixels: &[u8]) -> Vec<u8> {
    let height = pixels.len() as u32 / 4 / width;
    Image::new(Format::Rgba8, width, height, pixels)
        .unwrap()
        .to_png()
        .unwrap()
}

fn pixels(folder: &tempfile::TempDir, name: &str) -> Vec<u8> {
    Image::open(folder.path().join(name))
        .unwrap()
        .bytes()
        .to_vec()
}

fn scaling() -> tempfile::TempDir {
    let utf16 = "\u{feff}{\"bias\": 4,\r\n \"unused\": [0, 0]}"
        .encode_utf16()
        .flat_map(u16::to_le_bytes);
    folder(&[
        ("scale.wgsl", SCALE.as_bytes()),
        ("data.bin", &to_bytes(&[1, 2, 3, 4])),
        ("settings.json", &utf16.collect::<Vec<_>>()),
    ])
}

const SCALE_ARGS: &str = "scale.wgsl --buffer 0:0=settings.json --buffer 1:3=data.bin";

#[test]
fn buffers_come_from_files_and_go_to_files() {
    let folder = scaling();
    run(
        &folder,
        &format!("{SCALE_ARGS} --out-dir out/deep"),
        0,
        &["data = [5, 7, 3, 4]\n"],
    );
    assert_eq!(
        fs::read(folder.path().join("out/deep/1_3.bin")).unwrap(),
        to_bytes(&[5, 7, 3, 4])
    );
    assert_eq!(
        fs::read_dir(folder.path().join("out/deep"))
            .unwrap()
            .count(),
        1
    );
    let args = format!("{SCALE_ARGS} --groups 2 -j 2 --constant gain=10 --limit 3");
    run(
        &folder,
        &args,
        0,
        &["data = [13, 23, 33]\n... and 1 more in data"],
    );
    let printed = run(
        &folder,
        &format!("{SCALE_ARGS} --buffer data=[7,8] --json --trace 1"),
        0,
        &[],
    );
    let printed: Value = printed.parse().unwrap();
    assert_eq!(printed["buffers"], json!({ "data": [17, 19] }));
    let traced = json!({ "location": { "file": "scale.wgsl", "line": 10 }, "invocation": [1, 0, 0], "text": "value = 16" });
    assert!(
        printed["trace"].as_array().unwrap().contains(&traced),
        "{printed}"
    );
    run(
        &folder,
        "scale.wgsl --call scaled --arg 21 --coverage lines.info",
        0,
        &["returned 42"],
    );
    let lcov = fs::read_to_string(folder.path().join("lines.info")).unwrap();
    assert!(
        lcov.contains("SF:scale.wgsl\n") && lcov.contains("DA:6,1\n") && lcov.contains("DA:11,0\n"),
        "{lcov}"
    );
}

#[test]
fn inputs_that_are_missing_short_or_wrong_are_named() {
    let folder = scaling();
    run(
        &folder,
        "scale.wgsl --buffer data=zeros:8",
        1,
        &["scale.wgsl: `settings` (0:0) is not given; it needs 16 bytes"],
    );
    run(
        &folder,
        &format!("{SCALE_ARGS} --buffer 0:0=zeros:4"),
        1,
        &["has 4 bytes, and needs 16"],
    );
    run(
        &folder,
        &format!("{SCALE_ARGS} --groups 3"),
        1,
        &["scale.wgsl:10: out-of-bounds", "has 16 bytes, and needs 24"],
    );
    run(
        &folder,
        &format!("{SCALE_ARGS} --buffer data=gone.bin"),
        1,
        &["gone.bin"],
    );
    run(
        &folder,
        &format!("{SCALE_ARGS} --buffer data=[1,"),
        2,
        &["not JSON"],
    );
    run(
        &folder,
        &format!("{SCALE_ARGS} --groups 1,2,3,4"),
        2,
        &["one to three"],
    );
    run(
        &folder,
        &format!("{SCALE_ARGS} --png x.png"),
        1,
        &["no picture to save"],
    );
    run(
        &folder,
        &format!("{SCALE_ARGS} --constant gian=1"),
        1,
        &["no override `gian`"],
    );
    run(&folder, "gone.wgsl", 1, &["gone.wgsl"]);
}

#[test]
fn an_undefined_result_is_an_error_and_is_not_written() {
    if !require(&["glslangValidator"]) {
        return;
    }
    let source = "#version 450\nlayout(local_size_x = 2) in; layout(binding = 0) buffer B { int d[]; };\nshared int s;\n\
                  void main() { s = d[gl_LocalInvocationIndex];\nd[gl_LocalInvocationIndex] = 6 / d[gl_LocalInvocationIndex]; }";
    let folder = folder(&[("x.comp", source.as_bytes())]);
    let written = folder.path().join("0_0.bin");
    let said = [
        "B.d = [3, undefined]",
        "x.comp:5: undefined",
        "error: x.comp: in `B` (0:0), 4 bytes are undefined",
    ];
    run(&folder, "x.comp --buffer B=[2,0] --out-dir .", 1, &said);
    assert!(!written.exists());
    run(
        &folder,
        "x.comp --buffer B=[2,0] --out-dir . --ignore undefined",
        0,
        &[],
    );
    assert_eq!(fs::read(written).unwrap(), to_bytes(&[3, 0]));
    run(
        &folder,
        "x.comp --buffer B=[2,1]",
        0,
        &["warning: x.comp:4: race"],
    );
    run(&folder, "x.comp --buffer B=[2,1] --deny-warnings", 1, &[]);
    run(
        &folder,
        "x.comp --buffer B=[2,1] --deny-warnings --ignore race",
        0,
        &[],
    );
}

#[test]
fn a_shader_gets_its_packages_settings() {
    let manifest = "[package]\nname = \"x\"\n[package.metadata.shaderpipe]\nstrip-debug = true\nexclude = [\"math\"]\n\
                    [[package.metadata.shaderpipe.overrides]]\nglob = \"math/*\"\nvariants = { constants = { gain = [3, 5] } }";
    let folder = folder(&[
        ("Cargo.toml", manifest.as_bytes()),
        ("shaders/math/scale[1].wgsl", SCALE.as_bytes()),
        ("shaders/broken.wgsl", b"not WGSL"),
    ]);
    let args = "shaders/math/scale[1].wgsl --buffer settings=[12,[0,0]] --buffer data=[1,2]";
    run(&folder, args, 2, &["--variant: gain-3, gain-5"]);
    let said = ["data = [6, 11]", "shaders/math/scale[1].wgsl:10: value = 5"];
    run(
        &folder,
        &format!("{args} --variant gain-5 --trace 0"),
        0,
        &said,
    );
}

#[test]
fn pictures_are_drawn_from_textures_and_saved_from_storage_images() {
    let paint = "@group(0) @binding(0) var canvas: texture_storage_2d<rgba8unorm, write>;
        @compute @workgroup_size(2, 2) fn main(@builtin(global_invocation_id) id: vec3u) {
            textureStore(canvas, id.xy, vec4(f32(id.x) / 2.0, 0.0, 0.0, 1.0));
        }";
    let map = png(2, &[0, 0, 255, 255, 200, 100, 255, 255]);
    let folder = folder(&[
        ("tint.wgsl", TINT.as_bytes()),
        ("paint.wgsl", paint.as_bytes()),
        ("a,b.png", &map),
    ]);
    let reds = |name| {
        pixels(&folder, name)
            .into_iter()
            .step_by(4)
            .collect::<Vec<_>>()
    };
    run(
        &folder,
        "tint.wgsl --image map=a,b.png --sampler how=clamp --size 4x1 --png x.png",
        0,
        &[],
    );
    assert_eq!(reds("x.png"), [0, 50, 150, 200]);
    run(
        &folder,
        "tint.wgsl --image map=a,b.png,srgb --sampler 0:1=nearest --size 4x1 --png x.png --srgb",
        0,
        &[],
    );
    assert_eq!(reds("x.png"), [0, 0, 200, 200]);
    run(
        &folder,
        "tint.wgsl --image map=a,b.png --size 1x1 --png x.png",
        0,
        &[],
    );
    assert_eq!(pixels(&folder, "x.png"), [100, 50, 0, 255]);
    run(&folder, "paint.wgsl --size 3x1 --png new/y.png", 0, &[]);
    assert_eq!(reds("new/y.png"), [0, 128, 255]);
    run(
        &folder,
        "tint.wgsl --image map=tint.wgsl --png x.png",
        1,
        &["tint.wgsl: not a readable PNG"],
    );
}

#[test]
fn watch_redraws_when_the_shader_or_a_texture_changes() {
    let folder = folder(&[
        ("tint.wgsl", TINT.as_bytes()),
        ("map.png", &png(1, &[10, 20, 30, 255])),
    ]);
    let mut command = plugin(
        folder.path(),
        "watch tint.wgsl --image map=map.png --size 1x1 --png x.png",
    );
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .map_while(Result::ok);
    let mut after = |name: &str, bytes: &[u8]| {
        let spare = folder.path().join("spare");
        fs::write(&spare, bytes)
            .and_then(|()| fs::rename(spare, folder.path().join(name)))
            .ok()?;
        lines.find(|line| line.starts_with("watching"))?;
        Some(
            Image::open(folder.path().join("x.png"))
                .ok()?
                .bytes()
                .to_vec(),
        )
    };
    let seen = [
        after("unrelated", b""),
        after("tint.wgsl", b"broken"),
        after(
            "tint.wgsl",
            TINT.replace("1.0, 1.0, 0.0", "0.0, 1.0, 1.00").as_bytes(),
        ),
        after("map.png", &png(2, &[40; 8])),
    ];
    child.kill().and_then(|()| child.wait()).unwrap();
    let expected = [
        [10, 20, 0, 255],
        [10, 20, 0, 255],
        [0, 20, 30, 255],
        [0, 40, 40, 40],
    ];
    assert_eq!(seen, expected.map(|pixel| Some(pixel.to_vec())));
}

#[test]
fn lines_are_those_of_the_files_that_were_linked() {
    let library = b"// Arithmetic.\nfn unused() {}\n\nfn third(x: u32) -> u32 { var y = x;\ny /= 3u; return y; }";
    let shader = |import: &str, skipped: &str| {
        format!(
            "{import}\noverride start = 3u;\n@group(0) @binding(0) var<storage, read_write> o: array<u32>;\n\
             @compute @workgroup_size(1) fn main() {{\n{skipped}\no[0] = third(start);\n\no[1] = 7u; }}"
        )
    };
    let wgsl = shader("#import lib", "#ifdef A\no[0] = 1u;\n#endif");
    let wesl = shader("import package::lib::third;", "@if(A)\no[0] = 1u;\n");
    let files: [(&str, &[u8]); 4] = [
        ("lib.wgsl", library),
        ("x.wgsl", wgsl.as_bytes()),
        ("x.wesl", wesl.as_bytes()),
        ("web.toml", b"emit = ['wgsl']"),
    ];
    let folder = folder(&files);
    for file in ["x.wgsl"]
        .into_iter()
        .chain(cfg!(feature = "wesl").then_some("x.wesl"))
    {
        let said = [
            "lib.wgsl:5: y = 1",
            &format!("{file}:8: o[0] = 1"),
            &format!("{file}:10: out-of-bounds"),
        ];
        run(
            &folder,
            &format!("{file} --config web.toml --buffer o=zeros:4 --trace 0"),
            1,
            &said,
        );
    }
}

#[test]
fn a_trace_has_the_authors_names_in_hlsl_and_slang() {
    let source = b"RWStructuredBuffer<uint> o;\nuint twice(uint x) { return x * 2; }\n\
        [shader(\"compute\")] [numthreads(2, 1, 1)] void main(uint i : SV_GroupIndex) {\n\
        uint sum = twice(i + 1);\no[i] = sum;\n}\n";
    let folder = folder(&[("x.hlsl", source), ("x.slang", source)]);
    for (file, compiler, local) in [
        ("x.hlsl", "glslangValidator", ":2: %"),
        ("x.slang", "slangc", ":2: x = 2"),
    ] {
        if require(&[compiler]) {
            let args = format!("{file} --set compiler='{compiler}' --buffer 0:0=zeros:8 --trace 1");
            run(&folder, &args, 0, &[local, ":5: o[1] = 4"]);
        }
    }
}
