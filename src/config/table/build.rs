//! The rows of the settings that hold for a whole build.

use std::path::{Path, PathBuf};

use super::{Flag, Setting};
use crate::cache;
use crate::codegen::{Api, BindingOptions, MathTypes};
use crate::config::document::Node;
use crate::config::{Glob, Options, manifest};
use crate::error::Result;
use crate::report::ReportFormat;

pub(super) const BUILD: &[Setting] = &[
    Setting::build("dirs", r#"["shaders", "effects"]"#, |options, node| {
        options.dirs = Some(node.each(|item| own_path(options, item))?);
        Ok(())
    })
    .by_default("`\"shaders\"`")
    .doc("The folders or files to build"),
    Setting::build("include", r#"["*.comp"]"#, |options, node| {
        set(&mut options.include, globs(node)?)
    })
    .by_default("all")
    .doc("Globs of the files to build"),
    Setting::build("exclude", r#"["drafts"]"#, |options, node| {
        set(&mut options.exclude, globs(node)?)
    })
    .doc("Globs of the files to leave out"),
    Setting::build("out-dir", r#""assets/shaders""#, |options, node| {
        set_own_path(options, node, |options| &mut options.out_dir)
    })
    .by_default("`$OUT_DIR/shaders`")
    .with_flag(Flag::Other("out-dir"))
    .doc("Where the modules go"),
    Setting::build("code", r#""src/shaders.rs""#, |options, node| {
        options.no_code = node.boolean().is_ok_and(|on| !on);
        if node.boolean().is_ok() {
            Ok(())
        } else {
            set_own_path(options, node, |options| &mut options.code_file)
        }
    })
    .by_default("`$OUT_DIR/shaders.rs`")
    .with_flag(Flag::Other("code"))
    .doc("Where the generated Rust goes, or `false` for none"),
    Setting::build("bytemuck", "true", |options, node| {
        set(&mut options.bytemuck, node.boolean()?)
    })
    .by_default("`false`")
    .doc("Derive `Pod` and `Zeroable` for the generated structs"),
    Setting::build("api", r#""wgpu""#, |options, node| {
        let choices = [("wgpu", Api::Wgpu), ("ash", Api::Ash), ("vulkano", Api::Vulkano)];
        set(&mut options.rust.api, Some(node.one_of(&choices)?))
    })
    .with_flag(Flag::Value("CRATE"))
    .doc("Generate typed pipelines for `wgpu`, `ash` or `vulkano`, which the package depends on. See [wgpu](wgpu.md), or [ash and vulkano](vulkan.md)"),
    Setting::build("bindings", "{ object = { dynamic-offset = true } }", |options, node| {
        for entry in node.entries()? {
            let entry = entry.with_keys(&["dynamic-offset", "filter", "count"])?;
            let count = |node: Node| match node.count()? {
                0 => Err(node.expected("a length of at least 1")),
                count => Ok(count),
            };
            let binding = BindingOptions {
                has_dynamic_offset: entry.optional("dynamic-offset", Node::boolean)?.unwrap_or(false),
                filters: entry.optional("filter", Node::boolean)?,
                count: entry.optional("count", count)?,
            };
            options.rust.bindings.push((entry.key.into(), binding));
        }
        Ok(())
    })
    .doc("What a pipeline layout says of the bindings with these names. [The keys](wgpu.md#what-the-shader-cannot-say) are `dynamic-offset`, `filter` and `count`"),
    Setting::build("math-types", r#""glam""#, |options, node| {
        let choices = [("arrays", MathTypes::Arrays), ("glam", MathTypes::Glam), ("mint", MathTypes::Mint)];
        set(&mut options.rust.math_types, node.one_of(&choices)?)
    })
    .by_default("`\"arrays\"`")
    .doc("`glam` or `mint`: use that crate's vectors and matrices in the generated structs. The rest [stay arrays](generated-code.md#glam-and-mint)"),
    Setting::build("shared-structs", "true", |options, node| {
        set(&mut options.rust.shared_structs, Some(node.boolean()?))
    })
    .by_default("on with `api`")
    .doc("Make structs with one name and one layout one Rust type, in any language. See [shared structs](generated-code.md#shared-structs)"),
    Setting::build("report", r#"["report.html"]"#, |options, node| {
        let paths = node.each(|item| own_path(options, item))?;
        paths
            .iter()
            .try_for_each(|path| node.check(ReportFormat::from_path(path)).map(drop))?;
        set(&mut options.reports, paths)
    })
    .with_flag(Flag::Other("report"))
    .local()
    .doc("More reports to write. Each is `.json`, `.md`, `.html` or `.txt`; see [reports](reports.md)"),
    Setting::build("jobs", "4", |options, node| match node.count() {
        Ok(jobs) if jobs > 0 => set(&mut options.jobs, Some(jobs as usize)),
        _ => Err(node.expected("a whole number, 1 or more")),
    })
    .by_default("Cargo's, or the cores")
    .with_flag(Flag::Other("jobs"))
    .local()
    .doc("The most shaders to work on at once. In build.rs, each past the first takes a token from Cargo's jobserver"),
    Setting::build("deny-warnings", "true", |options, node| {
        set(&mut options.deny_warnings, node.boolean()?)
    })
    .by_default("`false`")
    .with_flag(Flag::Other("deny-warnings"))
    .local()
    .doc("Fail on any warning but the cache's"),
    Setting::build("cache", "false", |options, node| {
        set(&mut options.no_cache, !node.boolean()?)
    })
    .by_default("`true`")
    .with_flag(Flag::Other("no-cache"))
    .local()
    .doc("Keep each stage's results for later builds. See [the cache](cache.md)"),
    Setting::build("cache-dir", r#""target/shader-cache""#, |options, node| {
        options.is_cache_in_project = true;
        set(&mut options.cache_dir, Some(node.path()?))
    })
    .by_default("under `OUT_DIR`")
    .with_flag(Flag::Other("cache-dir"))
    .local()
    .doc("The cache's folder. `SHADERPIPE_CACHE_DIR` beats this"),
    Setting::build("cache-size", r#""200M""#, |options, node| {
        let bytes = node.check(cache::parse_size(&node.scalar()?))?;
        set(&mut options.cache_size, Some(bytes))
    })
    .by_default("`\"1G\"`")
    .local()
    .doc("The cache's size limit"),
    Setting::build(
        "remote-cache",
        r#""https://cache.example/shaders""#,
        |options, node| set(&mut options.remote_cache, Some(node.string()?.to_owned())),
    )
    .with_flag(Flag::Other("remote-cache"))
    .local()
    .doc("A cache server's address. `SHADERPIPE_REMOTE_CACHE` beats this"),
    Setting::build("remote-read-only", "true", |options, node| {
        set(&mut options.remote_read_only, node.boolean()?)
    })
    .by_default("`false`")
    .with_flag(Flag::Other("remote-read-only"))
    .local()
    .doc("Upload nothing to the cache server"),
    Setting::build("lock", r#""gpu.lock""#, |options, node| {
        set_own_path(options, node, |options| &mut options.checking.lock)
    })
    .by_default("`shaders.lock`, if it exists")
    .with_flag(Flag::Other("lock"))
    .for_check()
    .doc("The lock file for `check`. See [CI](ci.md)"),
    Setting::build("pairs", r#"[["mesh.vert", "lit.frag"]]"#, |options, node| {
        set(&mut options.checking.pairs, node.each(pair)?)
    })
    .with_flag(Flag::Other("pair"))
    .for_check()
    .doc("Stages that `check` fits together. Variants pair where their shared keys agree"),
    Setting::build("pair-by-name", "true", |options, node| {
        set(&mut options.checking.pair_by_name, node.boolean()?)
    })
    .by_default("`false`")
    .for_check()
    .doc("Also pair `x.vert` with `x.frag`, and the two stages of a module that has one of each"),
    Setting::build(
        "overrides",
        r#"[{ glob = "ui/**", preset = "size" }]"#,
        |options, node| {
            let mut tables = node.items().into_iter();
            tables.try_for_each(|table| manifest::add_override(options, table))
        },
    )
    .doc("Tables with a `glob` and any of the settings for each shader"),
];

fn set<T>(field: &mut T, value: T) -> Result<()> {
    *field = value;
    Ok(())
}

/// A path of which each package has its own, so that it starts from the package even in the workspace's table.
fn own_path(options: &Options, node: Node) -> Result<PathBuf> {
    match options.manifest.as_deref().and_then(Path::parent) {
        Some(package) if node.is_in_manifest() => node.path_from(package),
        _ => node.path(),
    }
}

fn set_own_path(
    options: &mut Options,
    node: Node,
    field: fn(&mut Options) -> &mut Option<PathBuf>,
) -> Result<()> {
    *field(options) = Some(own_path(options, node)?);
    Ok(())
}

fn globs(node: Node) -> Result<Vec<Glob>> {
    node.each(|item| item.check(Glob::new(item.string()?)))
}

fn pair(node: Node) -> Result<(String, String)> {
    match node.each(Node::string).as_deref() {
        Ok(&[vertex, fragment]) => Ok((vertex.replace('\\', "/"), fragment.replace('\\', "/"))),
        _ => Err(node.expected("a list of pairs such as [\"a.vert\", \"a.frag\"]")),
    }
}
