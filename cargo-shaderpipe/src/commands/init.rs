//! `init`: sets a package up to build its shaders from build.rs. It only adds, and only what is missing.

mod manifest;
mod origin;
mod script;
mod stack;
mod survey;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use shaderpipe::tools::read_file;
use toml_edit::InlineTable;

use super::project::{Package, PackageArgs};
use crate::failure::{Failure, Outcome};
use manifest::Manifest;
use stack::Stack;
use survey::Survey;

#[derive(clap::Args)]
pub struct Args {
    /// Depend on the shaderpipe in this folder [default: the one that this plugin was built from]
    #[arg(long, value_name = "DIR")]
    path: Option<PathBuf>,
    /// Depend on the shaderpipe in this git repository
    #[arg(long, value_name = "URL", conflicts_with = "path")]
    git: Option<String>,
    /// Have Cargo compile the optimizer optimized [default: only if there is much shader code]
    #[arg(long)]
    optimize: bool,
    #[command(flatten)]
    packages: PackageArgs,
}

/// Changes that wait until all are known to be possible.
#[derive(Default)]
struct Changes {
    files: BTreeMap<PathBuf, String>,
    folders: Vec<PathBuf>,
    said: Vec<String>,
}

pub fn run(args: Args) -> Outcome {
    let packages = args.packages.find()?;
    if packages.len() != 1 && !args.packages.are_by_name() && !args.packages.is_whole_workspace() {
        let names: Vec<&str> = packages
            .iter()
            .map(|package| package.name.as_str())
            .collect();
        return Err(Failure::Usage(format!(
            "choose a package with `-p NAME`; the workspace has {}",
            names.join(", ")
        )));
    }
    let mut changes = Changes::default();
    for package in &packages {
        changes.plan(package, &args)?;
    }
    for folder in &changes.folders {
        fs::create_dir_all(folder)
            .map_err(|cause| fault(folder, &format!("cannot create: {cause}")))?;
    }
    for (path, text) in &changes.files {
        crate::files::write(path, text.as_bytes())?;
    }
    changes.said.push(if changes.said.is_empty() {
        "already set up; nothing changed".into()
    } else {
        r#"To use the shaders: mod shaders { include!(concat!(env!("OUT_DIR"), "/shaders.rs")); }"#
            .into()
    });
    crate::files::tell(&(changes.said.join("\n") + "\n"));
    Ok(())
}

impl Changes {
    fn plan(&mut self, package: &Package, args: &Args) -> Outcome {
        let folder = package.manifest.parent().unwrap_or(Path::new(""));
        let (workspace, shaders) = (
            self.manifest(&package.workspace_manifest)?,
            folder.join("shaders"),
        );
        let mut manifest = self.manifest(&package.manifest)?;
        if manifest.turns_build_script_off() {
            return Err(fault(
                &package.manifest,
                "`build = false` turns the build script off; remove it and try again",
            ));
        }

        let stack = Stack::of(&manifest, &workspace);
        let known = manifest.build_dependency(&workspace);
        let is_new = known.is_none();
        let crate_name = match known {
            Some(name) => name,
            None => {
                let source = match workspace.shared_dependency() {
                    Some(_) if args.path.is_none() && args.git.is_none() => {
                        InlineTable::from_iter([("workspace", true)])
                    }
                    _ => source(args, folder)?,
                };
                let name = workspace
                    .shared_dependency()
                    .filter(|_| source.contains_key("workspace"));
                let name = name.unwrap_or_else(|| "shaderpipe".into());
                manifest.add_build_dependency(&name, source)?;
                self.say(&package.manifest, "added the build dependency");
                name
            }
        };
        if manifest.add_settings(workspace.has_shared_settings(), &stack.settings)? {
            self.say(&package.manifest, "added [package.metadata.shaderpipe]");
            stack.note.inspect(|note| self.say(&package.manifest, note));
            if !shaders.exists() && !workspace.has_shared_settings() {
                self.say(&shaders, "created");
                self.folders.push(shaders);
            }
        }
        let setting = |key| {
            manifest
                .setting("package", key)
                .or_else(|| workspace.setting("workspace", key))
        };
        let inputs = setting("dirs").unwrap_or_else(|| vec!["shaders"]);
        let survey = Survey::of(inputs.iter().map(|input| folder.join(input)).collect());
        let mut features = survey.features(
            setting("emit").is_some_and(|forms| forms.contains(&"wgsl")),
            setting("targets").is_some_and(|targets| !targets.is_empty()),
        );
        if is_new && features.is_empty() && survey.is_empty() {
            features.push("wgsl");
        }
        for feature in manifest.add_features(&crate_name, features, &workspace) {
            self.say(
                &package.manifest,
                &format!("turned on the feature `{feature}`"),
            );
        }
        self.keep(manifest);

        // Cargo reads profiles only from the workspace's root, which may be the manifest above.
        let mut workspace = self.manifest(&package.workspace_manifest)?;
        let has_old = workspace.has_old_override();
        if (args.optimize || survey.is_heavy() || has_old) && workspace.add_profile_overrides()? {
            self.say(&package.workspace_manifest, "added the profile override");
            if has_old {
                let note = "the override for `shaderpipe` itself no longer covers the optimizer, and can go";
                self.say(&package.workspace_manifest, note);
            }
        }
        self.keep(workspace);

        let path = package
            .build_script
            .clone()
            .unwrap_or_else(|| folder.join("build.rs"));
        let old = if path.exists() {
            self.text(&path)?
        } else {
            String::new()
        };
        if let Some(new) = script::add_call(&old, &crate_name.replace('-', "_"))
            .map_err(|cause| fault(&path, &cause))?
        {
            self.say(
                &path,
                if old.is_empty() {
                    "created"
                } else {
                    "added the call to main"
                },
            );
            self.files.insert(path, new);
        }
        Ok(())
    }

    /// A file's text, with the changes so far.
    fn text(&self, path: &Path) -> Outcome<String> {
        match self.files.get(path) {
            Some(text) => Ok(text.clone()),
            None => String::from_utf8(read_file(path)?)
                .map_err(|_| fault(path, "the file is not UTF-8")),
        }
    }

    fn manifest(&self, path: &Path) -> Outcome<Manifest> {
        Manifest::parse(path, &self.text(path)?)
    }

    fn keep(&mut self, manifest: Manifest) {
        self.files.extend(manifest.into_changed_file());
    }

    fn say(&mut self, path: &Path, change: &str) {
        let here = std::env::current_dir().unwrap_or_default();
        self.said.push(format!(
            "{}: {change}",
            path.strip_prefix(here).unwrap_or(path).display()
        ));
    }
}

/// Where the dependency comes from.
fn source(args: &Args, package_folder: &Path) -> Outcome<InlineTable> {
    let (key, value) = match (&args.path, &args.git) {
        (Some(path), _) => {
            if !path.join("Cargo.toml").is_file() {
                return Err(Failure::Usage(format!(
                    "--path {}: no Cargo.toml is there",
                    path.display()
                )));
            }
            // A relative path in a manifest starts from the manifest, and ours starts from here.
            let starts_there = std::env::current_dir().is_ok_and(|here| here == package_folder);
            let path = if starts_there {
                path.clone()
            } else {
                std::path::absolute(path).unwrap_or(path.clone())
            };
            ("path", path.display().to_string())
        }
        (None, Some(url)) => ("git", url.clone()),
        (None, None) => return Ok(origin::dependency()),
    };
    Ok(InlineTable::from_iter([(key, value)]))
}

fn fault(path: &Path, cause: &str) -> Failure {
    Failure::Fault(format!("{}: {cause}", path.display()))
}
