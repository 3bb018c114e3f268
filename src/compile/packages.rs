//! WESL packages: the folder that `package::` stands for, and those of the other names that a path can start with.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toml::de::{DeTable, DeValue};

use super::paths::{folder_of, normalize};
use crate::error::{Error, ErrorKind, Result};
use crate::files;

const MANIFEST: &str = "wesl.toml";

pub(super) struct Package {
    /// The folder of its modules, as it is read.
    pub folder: PathBuf,
    /// The real path of that folder, which identifies the package.
    pub root: PathBuf,
    /// The packages that it can import from, with their roots. Of two with one name, the later counts.
    names: Vec<(String, PathBuf)>,
}

impl Package {
    /// The root of the package that a path's first word stands for.
    pub fn root_of(&self, head: &str) -> Option<&Path> {
        match head {
            "package" => Some(&self.root),
            _ => Some(&self.names.iter().rfind(|named| named.0 == head)?.1),
        }
    }
}

/// A place in a package.
#[derive(Clone)]
pub(super) struct Module {
    pub package: Arc<Package>,
    pub path: Vec<String>,
}

impl Module {
    /// The files that may hold it, below its package's folder.
    pub fn file_names(&self) -> Vec<String> {
        match self.path.join("/").as_str() {
            "" => vec!["package.wesl".into(), "lib.wesl".into()],
            stem => vec![format!("{stem}.wesl"), format!("{stem}.wgsl")],
        }
    }

    /// The root of the package, and the place in it, that a path such as `super::a` names from here.
    pub fn follow(&self, path: &str) -> Option<(&Path, Vec<String>)> {
        let mut words = path.split("::").peekable();
        let (mut root, mut place) = (self.package.root.as_path(), self.path.clone());
        if let Some(head) = words.next_if(|&word| word != "super") {
            root = self.package.root_of(head)?;
            place.clear();
        }
        while words.next_if_eq(&"super").is_some() {
            place.pop();
        }
        place.extend(words.map(String::from));
        Some((root, place))
    }
}

/// What a `wesl.toml` says, or its like for a plain folder.
#[derive(Clone)]
struct Manifest {
    folder: PathBuf,
    root: PathBuf,
    /// By a folder, or by a name that the `packages` setting must know.
    dependencies: Vec<(String, Result<PathBuf, String>)>,
}

/// The packages of one build.
pub(super) struct Packages {
    /// The manifests that were read, and the places where there was none.
    pub read: Vec<PathBuf>,
    pub awaited: Vec<PathBuf>,
    named: Vec<(String, PathBuf)>,
    manifests: HashMap<PathBuf, Result<Option<Manifest>>>,
    /// By the folder of a source, and the shader folder.
    homes: HashMap<(PathBuf, PathBuf), Module>,
    by_root: HashMap<PathBuf, Arc<Package>>,
}

impl Packages {
    /// `named` is the `packages` setting.
    pub fn new(named: &[(String, PathBuf)]) -> Self {
        Self {
            read: Vec::new(),
            awaited: Vec::new(),
            named: named.to_vec(),
            manifests: HashMap::new(),
            homes: HashMap::new(),
            by_root: HashMap::new(),
        }
    }

    /// The module that a path names from within `from`. Its file may not exist.
    pub fn resolve(&self, from: &Module, path: &str) -> Option<Module> {
        let (root, path) = from.follow(path)?;
        let package = Arc::clone(self.by_root.get(root)?);
        Some(Module { package, path })
    }

    /// The module of a source. It belongs to the innermost package around it, or else to its shader folder.
    pub fn module_of(&mut self, source: &Path, shader_folder: &Path) -> Result<Module> {
        let key = (folder_of(source).to_owned(), shader_folder.to_owned());
        if !self.homes.contains_key(&key) {
            let home = self.home(&key.0, shader_folder)?;
            self.homes.insert(key.clone(), home);
        }
        let mut module = self.homes[&key].clone();
        let name = source.file_name().unwrap_or_default().to_string_lossy();
        if !module.file_names().iter().any(|own| *own == name) || !module.path.is_empty() {
            let stem = source.file_stem().unwrap_or_default();
            module.path.push(stem.to_string_lossy().into_owned());
        }
        Ok(module)
    }

    fn home(&mut self, folder: &Path, shader_folder: &Path) -> Result<Module> {
        // A linked folder below the shader folder is where it seems to be.
        let below = folder.strip_prefix(shader_folder).unwrap_or(folder);
        let place = normalize(&files::real_path(shader_folder).join(below));
        let mut candidates = Vec::from_iter(self.manifest_around(&place)?);
        for (_, folder) in self.named.clone() {
            candidates.push(self.manifest_of(&folder)?);
        }
        candidates.retain(|manifest| place.starts_with(&manifest.root));
        let innermost = candidates
            .into_iter()
            .max_by_key(|it| it.root.iter().count());
        let mut manifest = innermost.unwrap_or_else(|| Manifest::plain(shader_folder));
        // Messages name files as the user does.
        if let Ok(up) = files::real_path(shader_folder).strip_prefix(&manifest.root)
            && let Some(spelled) = shader_folder.ancestors().nth(up.iter().count())
            && files::real_path(spelled) == manifest.root
        {
            manifest.folder = spelled.to_owned();
        }
        let path = place.strip_prefix(&manifest.root).unwrap_or(below).iter();
        let path = path.map(|part| part.to_string_lossy().into()).collect();
        let package = self.open(manifest)?;
        Ok(Module { package, path })
    }

    /// Opens a package and all that it can reach.
    fn open(&mut self, first: Manifest) -> Result<Arc<Package>> {
        let root = first.root.clone();
        let (mut waiting, mut opened) = (vec![first], HashMap::new());
        while let Some(manifest) = waiting.pop() {
            if self.by_root.contains_key(&manifest.root) || opened.contains_key(&manifest.root) {
                continue;
            }
            let own = manifest
                .dependencies
                .into_iter()
                .filter_map(|(name, source)| {
                    let named = |key: String| self.named.iter().rfind(|it| it.0 == key);
                    let folder = source.map_or_else(|key| Some(named(key)?.1.clone()), Some)?;
                    Some((name, folder))
                });
            let folders: Vec<_> = self.named.iter().cloned().chain(own).collect();
            let mut names = Vec::new();
            for (name, folder) in folders {
                let other = self.manifest_of(&folder)?;
                names.push((name, other.root.clone()));
                waiting.push(other);
            }
            let (folder, root) = (manifest.folder, manifest.root);
            let package = Package {
                folder,
                root: root.clone(),
                names,
            };
            opened.insert(root, Arc::new(package));
        }
        self.by_root.extend(opened);
        Ok(Arc::clone(&self.by_root[&root]))
    }

    /// The package that a setting means by a folder: the one with its `wesl.toml` there, or with its modules there.
    fn manifest_of(&mut self, folder: &Path) -> Result<Manifest> {
        if let Some(manifest) = self.manifest_in(folder)? {
            return Ok(manifest);
        }
        let plain = Manifest::plain(folder);
        let around = self.manifest_around(&plain.root)?;
        let dependencies = around
            .filter(|it| it.root == plain.root)
            .map(|it| it.dependencies);
        Ok(Manifest {
            dependencies: dependencies.unwrap_or_default(),
            ..plain
        })
    }

    /// The nearest manifest whose modules' folder holds `place`. The search ends with the crate or the repository.
    fn manifest_around(&mut self, place: &Path) -> Result<Option<Manifest>> {
        for folder in place.ancestors() {
            let found = self.manifest_in(folder)?;
            if let Some(manifest) = found.filter(|it| place.starts_with(&it.root)) {
                return Ok(Some(manifest));
            }
            if folder.join("Cargo.toml").exists() || folder.join(".git").exists() {
                break;
            }
        }
        Ok(None)
    }

    fn manifest_in(&mut self, folder: &Path) -> Result<Option<Manifest>> {
        let read = || {
            let file = folder.join(MANIFEST);
            if !file.exists() {
                self.awaited.push(file);
                return Ok(None);
            }
            self.read.push(file.clone());
            let manifest = Manifest::parse(&files::read_text(&file)?, folder);
            manifest
                .map(Some)
                .map_err(|cause| Error::new(ErrorKind::Malformed, cause).in_file(file))
        };
        self.manifests
            .entry(folder.to_owned())
            .or_insert_with(read)
            .clone()
    }
}

impl Manifest {
    fn plain(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            root: files::real_path(folder),
            dependencies: Vec::new(),
        }
    }

    fn parse(text: &str, folder: &Path) -> Result<Self, String> {
        let table = DeTable::parse(text).map_err(|error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
            let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
            format!("line {line}: {}", error.message())
        })?;
        let string = |table: &DeTable, key: &str| match table.get(key).map(|it| it.get_ref()) {
            Some(DeValue::String(text)) => Ok(Some(text.to_string())),
            Some(_) => Err(format!("`{key}` must be a string")),
            None => Ok(None),
        };
        let root = string(table.get_ref(), "root")?.unwrap_or("shaders".into());
        let mut manifest = Self::plain(&folder.join(root).components().collect::<PathBuf>());
        let listed = table.get_ref().get("dependencies");
        for (name, source) in listed
            .and_then(|it| it.get_ref().as_table())
            .into_iter()
            .flatten()
        {
            let name = name.get_ref().to_string();
            let Some(source) = source.get_ref().as_table() else {
                return Err(format!("the dependency `{name}` must be a table"));
            };
            let source = match string(source, "path")? {
                Some(path) => Ok(folder.join(path)),
                None => Err(string(source, "package")?.unwrap_or(name.clone())),
            };
            manifest.dependencies.push((name, source));
        }
        Ok(manifest)
    }
}
