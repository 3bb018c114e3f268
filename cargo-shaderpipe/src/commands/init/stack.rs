//! The settings that suit a package's graphics crate.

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

    pub fn has_feature(&self, name: &str) -> bool {
        let lists = self
            .entries
            .iter()
            .filter_map(|entry| entry.get("features")?.as_array());
        lists
            .flatten()
            .any(|feature| feature.as_str() == Some(name))
    }
}
