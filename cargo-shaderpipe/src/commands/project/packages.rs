//! Finding packages the way Cargo's own commands do.

use std::path::PathBuf;

use cargo_metadata::MetadataCommand;
use shaderpipe::Builder;

use crate::failure::{Failure, Outcome};

// Which packages a command works on.
#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Package selection")]
pub struct PackageArgs {
    /// Work on this package
    #[arg(short, long, value_name = "NAME")]
    package: Vec<String>,
    /// Work on every package of the workspace
    #[arg(long, conflicts_with = "package")]
    workspace: bool,
    /// Leave out this package
    #[arg(long, value_name = "NAME", requires = "workspace")]
    exclude: Vec<String>,
    /// The Cargo.toml to start from
    #[arg(long, value_name = "FILE")]
    manifest_path: Option<PathBuf>,
}

/// A member of a workspace.
pub struct Package {
    pub name: String,
    pub manifest: PathBuf,
    pub workspace_manifest: PathBuf,
    pub build_script: Option<PathBuf>,
    target_dir: PathBuf,
}

impl Package {
    /// A build with the package's settings, for which a folder in `target` stands in for `OUT_DIR`.
    pub fn builder(&self) -> Builder {
        Builder::new()
            .manifest(&self.manifest)
            .work_dir(self.target_dir.join("shaderpipe").join(&self.name))
    }
}

impl PackageArgs {
    /// Whether any of these flags was given.
    pub fn are_given(&self) -> bool {
        self.are_by_name() || self.workspace || self.manifest_path.is_some()
    }

    pub fn is_whole_workspace(&self) -> bool {
        self.workspace
    }

    pub fn are_by_name(&self) -> bool {
        !self.package.is_empty()
    }

    /// Asks Cargo. The packages come sorted by name.
    pub fn find(&self) -> Outcome<Vec<Package>> {
        let mut command = MetadataCommand::new();
        if let Some(manifest) = &self.manifest_path {
            command.manifest_path(manifest);
        }
        let metadata = command.no_deps().exec().map_err(|error| {
            let cause = match &error {
                cargo_metadata::Error::CargoMetadata { stderr } => {
                    stderr.trim().trim_start_matches("error: ").into()
                }
                other => other.to_string(),
            };
            Failure::Fault(format!(
                "{cause}\nname a folder of shaders to work without a Cargo project"
            ))
        })?;

        let members = metadata.workspace_packages();
        let names = || members.iter().map(|member| member.name.as_str());
        if let Some(stray) = self
            .package
            .iter()
            .chain(&self.exclude)
            .find(|name| !names().any(|it| it == *name))
        {
            let known = names().collect::<Vec<_>>().join(", ");
            return Err(Failure::Usage(format!(
                "the workspace has no package `{stray}`; it has {known}"
            )));
        }
        let is_chosen =
            |member: &&cargo_metadata::Package| match (self.workspace, self.are_by_name()) {
                (true, _) => !self.exclude.iter().any(|name| name == member.name.as_str()),
                (_, true) => self.package.iter().any(|name| name == member.name.as_str()),
                _ => metadata.workspace_default_members.contains(&member.id),
            };
        let package = |member: &cargo_metadata::Package| Package {
            name: member.name.to_string(),
            manifest: member.manifest_path.clone().into(),
            workspace_manifest: metadata.workspace_root.join("Cargo.toml").into(),
            build_script: member
                .targets
                .iter()
                .find(|it| it.is_custom_build())
                .map(|it| it.src_path.clone().into()),
            target_dir: metadata.target_directory.clone().into(),
        };
        let mut packages: Vec<_> = members
            .iter()
            .copied()
            .filter(is_chosen)
            .map(package)
            .collect();
        packages.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(packages)
    }
}
