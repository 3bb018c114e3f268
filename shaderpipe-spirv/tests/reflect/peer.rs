//! Our reflection against `spirv-cross --reflect`. Both are boiled down to lines, which must be the same.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use serde_json::Value;
use shaderpipe_testkit::corpus;
use shaderpipe_testkit::tools::{glslang, require, to_bytes};

type Facts = BTreeSet<String>;

/// spirv-cross's lists of descriptors, with our kinds for images and for texel buffers.
const KINDS: [(&str, &str, &str); 8] = [
    ("ubos", "uniform-buffer", ""),
    ("ssbos", "storage-buffer", ""),
    ("textures", "combined-image-sampler", "uniform-texel-buffer"),
    ("separate_images", "sampled-image", "uniform-texel-buffer"),
    ("images", "storage-image", "storage-texel-buffer"),
    ("separate_samplers", "sampler", ""),
    ("subpass_inputs", "input-attachment", ""),
    ("acceleration_structures", "acceleration-structure", ""),
];

/// GLSL's scalars, the prefixes of their vectors, and our names for them.
const SCALARS: [(&str, &str, &str); 12] = [
    ("float", "", "f32"),
    ("double", "d", "f64"),
    ("float16_t", "f16", "f16"),
    ("bool", "b", "bool"),
    ("int", "i", "i32"),
    ("uint", "u", "u32"),
    ("int8_t", "i8", "i8"),
    ("uint8_t", "u8", "u8"),
    ("int16_t", "i16", "i16"),
    ("uint16_t", "u16", "u16"),
    ("int64_t", "i64", "i64"),
    ("uint64_t", "u64", "u64"),
];

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Our name for a GLSL type, or `None` for a struct.
fn from_glsl(name: &str) -> Option<String> {
    SCALARS.iter().find_map(|&(scalar, prefix, ours)| {
        match name.strip_prefix(prefix).map(str::as_bytes) {
            _ if name == scalar => Some(ours.into()),
            Some([b'm', b'a', b't', size]) => Some(format!("mat{0}x{0}<{ours}>", *size as char)),
            Some([b'v', b'e', b'c', ..] | [b'm', b'a', b't', ..]) => {
                Some(format!("{}<{ours}>", &name[prefix.len()..]))
            }
            _ => None,
        }
    })
}

fn without_arrays(ty: &Value) -> &str {
    text(ty).split('[').next().unwrap_or_default()
}

fn our_members(owner: &str, layout: &Value, facts: &mut Facts) {
    for (index, member) in items(&layout["members"]).iter().enumerate() {
        let (path, name) = (format!("{owner}.{index}"), text(&member["name"]));
        let name = if name.is_empty() {
            format!("_m{index}")
        } else {
            name.into()
        };
        // spirv-cross gives an id in place of a length that a spec constant decides.
        let is_literal = !text(&member["type"]).contains("spec");
        let lengths = items(&member["array"])
            .iter()
            .map(|array| array["length"].as_u64().unwrap_or(0));
        facts.insert(format!(
            "{path} {name} {} at {}, lengths {:?}, strides {} {}, by rows {}",
            without_arrays(&member["type"]),
            member["offset"],
            is_literal.then(|| lengths.collect::<Vec<_>>()),
            member["array"][0]["stride"],
            member["matrix_stride"],
            member["row_major"] == true,
        ));
        our_members(&path, member, facts);
    }
}

fn their_members(owner: &str, ty: &Value, types: &Value, facts: &mut Facts) {
    for (index, member) in items(&types[text(ty)]["members"]).iter().enumerate() {
        let (path, is_address) = (
            format!("{owner}.{index}"),
            member["physical_pointer"] == true,
        );
        let is_literal = items(&member["array_size_is_literal"])
            .iter()
            .all(|literal| literal == true);
        let lengths = items(&member["array"])
            .iter()
            .rev()
            .filter_map(Value::as_u64);
        facts.insert(format!(
            "{path} {} {} at {}, lengths {:?}, strides {} {}, by rows {}",
            text(&member["name"]),
            if is_address {
                "address".into()
            } else {
                from_glsl(text(&member["type"])).unwrap_or("struct".into())
            },
            member["offset"],
            is_literal.then(|| lengths.collect::<Vec<_>>()),
            if member["array"].is_null() {
                &Value::Null
            } else {
                &member["array_stride"]
            },
            member["matrix_stride"],
            member["row_major"] == true,
        ));
        if !is_address {
            their_members(&path, &member["type"], types, facts);
        }
    }
}

/// `stages` says whether to list inputs and outputs.
fn our_facts(found: &Value, stages: bool) -> Facts {
    let mut facts = Facts::new();
    for entry in items(&found["entry_points"]) {
        facts.insert(format!("entry {}", entry["name"]));
        for axis in (0..3).filter(|_| entry["stage"] == "compute") {
            facts.insert(match &entry["workgroup_size_spec_ids"][axis] {
                Value::Null => format!("workgroup {axis} is {}", entry["workgroup_size"][axis]),
                id => format!("workgroup {axis} is constant {id}"),
            });
        }
        for side in ["inputs", "outputs"].into_iter().filter(|_| stages) {
            let line =
                |it: &Value| format!("{side} {} {}", it["location"], without_arrays(&it["type"]));
            facts.extend(items(&entry[side]).iter().map(line));
        }
    }
    for binding in items(&found["bindings"]) {
        let (place, kind) = (
            format!("{}:{}", binding["set"], binding["binding"]),
            text(&binding["kind"]),
        );
        let (count, attachment) = (
            binding["count"].as_u64().unwrap_or(0),
            &binding["input_attachment_index"],
        );
        let read_only = kind.starts_with("storage") && binding["access"] == "read";
        facts.insert(format!(
            "{place} {kind} x{count} size {} {attachment} {read_only}",
            binding["size"]
        ));
        our_members(&place, binding, &mut facts);
    }
    items(&found["push_constants"])
        .iter()
        .for_each(|block| our_members("push", block, &mut facts));
    for constant in items(&found["spec_constants"]) {
        facts.insert(spec_constant(
            constant,
            text(&constant["type"]),
            &constant["default"],
        ));
    }
    facts
}

fn their_facts(found: &Value, stages: bool) -> Facts {
    let mut facts = Facts::new();
    for entry in items(&found["entryPoints"]) {
        facts.insert(format!("entry {}", entry["name"]));
        for axis in (0..3).filter(|_| entry["mode"] == "comp") {
            let constant = if entry["workgroup_size_is_spec_constant_id"][axis] == true {
                "constant "
            } else {
                ""
            };
            facts.insert(format!(
                "workgroup {axis} is {constant}{}",
                entry["workgroup_size"][axis]
            ));
        }
    }
    for side in ["inputs", "outputs"].into_iter().filter(|_| stages) {
        let line = |it: &Value| {
            Some(format!(
                "{side} {} {}",
                it["location"],
                from_glsl(text(&it["type"]))?
            ))
        };
        facts.extend(items(&found[side]).iter().filter_map(line));
    }
    for (list, kind, of_texels) in KINDS {
        for binding in items(&found[list]) {
            let place = format!(
                "{}:{}",
                binding["set"].as_u64().unwrap_or(0),
                binding["binding"]
            );
            let kind = if text(&binding["type"]).ends_with("Buffer") {
                of_texels
            } else {
                kind
            };
            let count: u64 = items(&binding["array"])
                .iter()
                .filter_map(Value::as_u64)
                .product();
            let (size, attachment) = (&binding["block_size"], &binding["input_attachment_index"]);
            facts.insert(format!(
                "{place} {kind} x{count} size {size} {attachment} {}",
                binding["readonly"] == true
            ));
            their_members(&place, &binding["type"], &found["types"], &mut facts);
        }
    }
    for block in items(&found["push_constants"]) {
        their_members("push", &block["type"], &found["types"], &mut facts);
    }
    for constant in items(&found["specialization_constants"]) {
        let ty = from_glsl(text(&constant["type"])).unwrap_or_default();
        facts.insert(spec_constant(constant, &ty, &constant["default_value"]));
    }
    facts
}

fn spec_constant(constant: &Value, ty: &str, default: &Value) -> String {
    let default = if ty == "f32" {
        format!("{:?}", default.as_f64().map(|it| it as f32))
    } else {
        default.to_string()
    };
    format!(
        "constant {} {} {ty} = {default}",
        constant["id"],
        text(&constant["name"])
    )
}

fn spirv_cross(words: &[u32]) -> Option<Value> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, to_bytes(words)).unwrap();
    let output = Command::new("spirv-cross")
        .arg(file.path())
        .arg("--reflect")
        .output()
        .unwrap();
    output
        .status
        .success()
        .then(|| serde_json::from_slice(&output.stdout).unwrap())
}

fn own_modules() -> Vec<(String, Vec<u32>)> {
    let sources = [
        ("scene.frag", include_str!("scene.frag")),
        (
            "layouts.comp",
            include_str!("../../../src/codegen/tests/layouts.comp"),
        ),
        (
            "layouts.vert",
            include_str!("../validate/shaders/layouts.vert"),
        ),
        (
            "textures.frag",
            include_str!("../validate/shaders/textures.frag"),
        ),
        (
            "storage_images.comp",
            include_str!("../validate/shaders/storage_images.comp"),
        ),
    ];
    sources
        .map(|(name, source)| (name.to_owned(), glslang(name, source, &[]).unwrap()))
        .into()
}

#[test]
fn spirv_cross_finds_the_same() {
    if !require(&["glslangValidator", "spirv-cross"]) {
        return;
    }
    let modules = corpus::modules().unwrap_or_else(own_modules);
    let (mut compared, mut agreed, mut differences) = (0, 0, Vec::new());
    for (name, words) in &modules {
        let found = super::reflection_json(words).unwrap_or_else(|error| panic!("{name}: {error}"));
        let Some(peer) = spirv_cross(words) else {
            continue;
        };
        // It does not say where the members of an input or output struct lie.
        let mut variables = items(&peer["inputs"]).iter().chain(items(&peer["outputs"]));
        let stages = variables.all(|variable| from_glsl(text(&variable["type"])).is_some());
        let (ours, theirs) = (our_facts(&found, stages), their_facts(&peer, stages));
        differences.extend(
            ours.difference(&theirs)
                .map(|fact| format!("{name}: only we find {fact}")),
        );
        differences.extend(
            theirs
                .difference(&ours)
                .map(|fact| format!("{name}: only it finds {fact}")),
        );
        (compared, agreed) = (compared + 1, agreed + ours.intersection(&theirs).count());
    }
    println!(
        "spirv-cross reads {compared} of {} modules, and agrees on {agreed} facts",
        modules.len()
    );
    assert!(
        agreed > compared && differences.is_empty(),
        "{}",
        differences.join("\n")
    );
}
