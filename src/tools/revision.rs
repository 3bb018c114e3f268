//! A git revision's files in a temporary folder. Neither the work tree nor the repository is written to.
//!
//! Files go through an index of their own and git's own checkout, so that line endings, links and Git LFS come out
//! as they do in the work tree.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::diff::fault;
use crate::error::{Error, Result};
use crate::files::real_path;

/// A game's repository is mostly these. They stay in git unless a build turns out to need them.
const UNLIKELY: &str = "rs c cc cpp cs md png jpg jpeg gif bmp tga tif tiff webp psd exr hdr dds ktx ktx2 basis svg \
    wav ogg mp3 flac opus mp4 webm mov ttf otf glb gltf fbx obj blend usd usdz ply bin pak zip gz 7z pdf so dll a lib exe";

pub(super) struct Revision {
    name: String,
    commit: String,
    root: PathBuf,
    /// Holds the files, and beside them the indexes.
    scratch: TempDir,
    folder: PathBuf,
    /// The repository, then its submodules.
    trees: Vec<Tree>,
}

struct Tree {
    /// Where it lies below the root.
    place: PathBuf,
    index: PathBuf,
    /// The files not yet extracted, as git spells them and as paths below the root.
    waiting: Vec<(Vec<u8>, PathBuf)>,
}

impl Revision {
    /// Finds the revision in the repository that holds `inside`, and extracts all that might be a shader, an include
    /// or a setting.
    pub fn open(name: &str, inside: &Path) -> Result<Self> {
        let inside = real_path(inside);
        let start = inside
            .ancestors()
            .find(|folder| folder.is_dir())
            .unwrap_or(Path::new("."));
        let root = line(git(start).args(["rev-parse", "--show-toplevel"])).map_err(|cause| {
            fault(format!(
                "--base needs a git repository around {}: {cause}",
                start.display()
            ))
        })?;
        let root = real_path(Path::new(&root));
        let commit = line(git(&root).args([
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ]));
        let commit = commit.map_err(|_| {
            fault(format!(
                "git knows no revision `{name}`; a shallow clone, as in CI, has to fetch it first"
            ))
        })?;
        let scratch = tempfile::Builder::new()
            .prefix("shaderpipe-base-")
            .tempdir()
            .map_err(cannot_extract)?;
        let folder = real_path(scratch.path()).join("tree");
        fs::create_dir(&folder).map_err(cannot_extract)?;
        let mut revision = Self {
            name: name.into(),
            commit: commit.clone(),
            root,
            scratch,
            folder,
            trees: Vec::new(),
        };
        revision
            .read_tree(PathBuf::new(), &commit)
            .map_err(cannot_extract)?;
        revision.extract_where(&|file| {
            let extension = file.extension().unwrap_or_default();
            !UNLIKELY
                .split_whitespace()
                .any(|unlikely| extension.eq_ignore_ascii_case(unlikely))
        })?;
        Ok(revision)
    }

    /// The work tree's top folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// What stands for `root` in the revision.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// `main (1a2b3c4)`.
    pub fn title(&self) -> String {
        let short = &self.commit[..7];
        if self.name.starts_with(short) {
            short.into()
        } else {
            format!("{} ({short})", self.name)
        }
    }

    /// Where a file of the work tree lies in the revision.
    pub fn moved(&self, file: &Path) -> Option<PathBuf> {
        Some(
            self.folder
                .join(real_path(file).strip_prefix(&self.root).ok()?),
        )
    }

    /// An extracted file as git would name it, such as `main:shaders/sky.frag`.
    pub fn shown(&self, file: &Path) -> PathBuf {
        match real_path(file).strip_prefix(&self.folder) {
            Ok(rest) => format!(
                "{}:{}",
                self.name,
                rest.to_string_lossy()
                    .replace(std::path::MAIN_SEPARATOR, "/")
            )
            .into(),
            Err(_) => file.to_owned(),
        }
    }

    /// Extracts what is, or lies below, one of `needed`, which may be named in either tree. Says whether any of it
    /// was still missing.
    pub fn extract(&mut self, needed: &[PathBuf]) -> Result<bool> {
        let below_root = |path: PathBuf| {
            Some(
                path.strip_prefix(&self.folder)
                    .or(path.strip_prefix(&self.root))
                    .ok()?
                    .to_owned(),
            )
        };
        let needed: HashSet<PathBuf> = needed
            .iter()
            .map(|path| real_path(path))
            .filter_map(below_root)
            .collect();
        self.extract_where(&|file| file.ancestors().any(|path| needed.contains(path)))
    }

    fn extract_where(&mut self, is_wanted: &dyn Fn(&Path) -> bool) -> Result<bool> {
        let mut any = false;
        for tree in &mut self.trees {
            let wanted = tree.waiting.extract_if(.., |(_, file)| is_wanted(file));
            let list: Vec<u8> = wanted
                .flat_map(|(name, _)| name.into_iter().chain([0]))
                .collect();
            if list.is_empty() {
                continue;
            }
            any = true;
            let list_file = self.scratch.path().join("list");
            let list = fs::write(&list_file, list)
                .and_then(|()| File::open(&list_file))
                .map_err(cannot_extract)?;
            let mut prefix = OsString::from("--prefix=");
            prefix.push(self.folder.join(&tree.place).join(""));
            let mut checkout = git(&self.root.join(&tree.place));
            checkout
                .env("GIT_INDEX_FILE", &tree.index)
                .args(["checkout-index", "-z", "--stdin"])
                .arg(prefix)
                .stdin(list);
            output(&mut checkout).map_err(cannot_extract)?;
        }
        Ok(any)
    }

    fn read_tree(&mut self, place: PathBuf, commit: &str) -> Result<(), String> {
        let (repository, index) = (
            self.root.join(&place),
            self.scratch
                .path()
                .join(format!("index-{}", self.trees.len())),
        );
        output(
            git(&repository)
                .env("GIT_INDEX_FILE", &index)
                .args(["read-tree", commit]),
        )?;
        let listing = output(
            git(&repository)
                .env("GIT_INDEX_FILE", &index)
                .args(["ls-files", "--stage", "-z"]),
        )?;
        let (mut waiting, mut submodules) = (Vec::new(), Vec::new());
        for entry in listing.split(|&byte| byte == 0) {
            let Some(tab) = entry.iter().position(|&byte| byte == b'\t') else {
                continue;
            };
            let (facts, name) = (String::from_utf8_lossy(&entry[..tab]), &entry[tab + 1..]);
            let file = place.join(&*String::from_utf8_lossy(name));
            match facts.split(' ').collect::<Vec<_>>()[..] {
                ["160000", commit, _] => submodules.push((file, commit.to_owned())),
                _ => waiting.push((name.to_vec(), file)),
            }
        }
        self.trees.push(Tree {
            place,
            index,
            waiting,
        });
        for (place, commit) in submodules {
            // One that was never fetched matters only if a shader includes from it, and then the compiler says so.
            if self.root.join(&place).join(".git").exists() {
                let _ = self.read_tree(place, &commit);
            }
        }
        Ok(())
    }
}

fn cannot_extract(cause: impl std::fmt::Display) -> Error {
    fault(format!("cannot extract the base revision: {cause}"))
}

/// git in `folder`, without the features that would write into the repository on our index's behalf.
fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder).stdin(Stdio::null());
    // Inside a hook these point at the outer repository, even for a submodule.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
    for setting in [
        "core.splitIndex",
        "core.sparseCheckout",
        "core.fsmonitor",
        "index.sparse",
    ] {
        command.arg("-c").arg(format!("{setting}=false"));
    }
    command
}

fn output(command: &mut Command) -> Result<Vec<u8>, String> {
    let output = command
        .output()
        .map_err(|cause| format!("cannot run git: {cause}"))?;
    let complaint = || {
        String::from_utf8_lossy(&output.stderr)
            .trim()
            .trim_start_matches("fatal: ")
            .to_owned()
    };
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(complaint())
    }
}

fn line(command: &mut Command) -> Result<String, String> {
    Ok(String::from_utf8_lossy(&output(command)?)
        .trim_end_matches(['\r', '\n'])
        .to_owned())
}
