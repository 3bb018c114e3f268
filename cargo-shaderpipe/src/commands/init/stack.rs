//! The settings and features that suit a package's graphics crate and its shaders.

use std::fs;
use std::path::Path;

use cargo_metadata::semver::{Version, VersionReq};
use toml_edit::{Array, Item, Value};

use super::manifest::Manifest;

/// The crates that pipelines are generated for, with the major and minor versions that the code is written against.
/// Each of the first two may have the next beside it.
const APIS: [(&str, u64, u64); 3] = [("wgpu", 31, 0), ("vulkano", 0, 35), ("ash", 0, 38)];

#[derive(Default)]
pub struct Stack {
    pub settings: Vec<(&'static str, Value)>,
    /// What the user should know of that choice.
    pub note: Option<String>,
    emits_wgsl: bool,
}

impl Stack {
    pub fn of(manifest: &Manifest, workspace: &Manifest) -> Self {
        let mut stack = Self::default();
        let found = APIS
            .iter()
            .find_map(|api| Some((api, manifest.dependency(api.0, workspace)?)));
        let Some((&(name, major, minor), dependency)) = found else {
            return stack;
        };
        let admits = |text: &str| {
            let newest = if major == 0 {
                Version::new(0, minor, u64::MAX)
            } else {
                Version::new(major, u64::MAX, 0)
            };
            let exact = Version::parse(text.trim_start_matches(['=', '~', '^']).trim());
            VersionReq::parse(text).is_ok_and(|wanted| {
                wanted.matches(&newest) || wanted.matches(&Version::new(major, minor, 0))
            }) || exact
                .is_ok_and(|exact| exact.major == major && (major > 0 || exact.minor == minor))
        };
        let supported = if major == 0 {
            format!("0.{minor}")
        } else {
            major.to_string()
        };
        let obstacle = match dependency.version() {
            Some(version) if !admits(version) => Some(format!(
                "it depends on {version}, and the code is for {supported}"
            )),
            _ if !dependency.is_plain => Some(format!(
                "the code needs `{name}` by that name in every build"
            )),
            _ => None,
        };
        stack.note = Some(match obstacle {
            Some(cause) => format!("no pipelines are generated for {name}: {cause}"),
            None => {
                stack.settings.push(("api", name.into()));
                format!("pipelines are generated for {name}")
            }
        });
        if name == "wgpu" {
            stack.emits_wgsl = true;
            stack
                .settings
                .push(("emit", Array::from_iter(["wgsl"]).into()));
        }
        // wgpu and vulkano turn on the other feature that the derives need.
        let needed = &["derive", "min_const_generics"][..if name == "ash" { 2 } else { 1 }];
        let bytemuck = manifest.dependency("bytemuck", workspace);
        if bytemuck
            .is_some_and(|it| it.is_plain && needed.iter().all(|feature| it.has_feature(feature)))
        {
            stack.settings.push(("bytemuck", true.into()));
        }
        stack
    }

    /// The features of shaderpipe for the files in `shaders`. Each takes long to build, so a package that has shaders
    /// gets only those that they need.
    pub fn features(&self, shaders: &Path) -> Vec<&'static str> {
        let (mut folders, mut features, mut has_files) =
            (vec![shaders.to_owned()], Vec::new(), false);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let path = entry.path();
                let extension = path
                    .extension()
                    .map(|it| it.to_string_lossy().to_lowercase());
                match extension.as_deref() {
                    _ if entry.file_type().is_ok_and(|kind| kind.is_dir()) => folders.push(path),
                    Some("wgsl") => features.push("wgsl"),
                    Some("wesl") => features.push("wesl"),
                    None | Some("md" | "toml" | "txt") => {}
                    Some(_) if self.emits_wgsl => features.push("translate"),
                    Some(_) => has_files = true,
                }
            }
        }
        features.sort_unstable();
        features.dedup();
        if features.len() > 1 {
            // The others imply it.
            features.retain(|&feature| feature != "wgsl");
        } else if features.is_empty() && !has_files {
            features.push("wgsl");
        }
        features
    }
}

/// An entry of `[dependencies]`.
pub struct Dependency<'a> {
    /// The package's entry, and the workspace's if it inherits that.
    pub entries: Vec<&'a Item>,
    /// Whether it has the crate's own name, on every target and with any features.
    pub is_plain: bool,
}

impl Dependency<'_> {
    fn version(&self) -> Option<&str> {
        self.entries
            .iter()
            .find_map(|entry| entry.get("version").unwrap_or(entry).as_str())
    }

    fn has_feature(&self, name: &str) -> bool {
        let lists = self
            .entries
            .iter()
            .filter_map(|entry| entry.get("features")?.as_array());
        lists
            .flatten()
            .any(|feature| feature.as_str() == Some(name))
    }
}
