//! Rebuilding on change. It looks at the files' times, which needs no dependency and works on every file system.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use walkdir::WalkDir;

use super::{BuiltModule, Output};
use crate::config::Builder;
use crate::error::Result;
use crate::module::Module;
use crate::report::{Report, Status};
use crate::{compile, files, reflect};

/// The shortest pause between two looks at the files.
const PAUSE: Duration = Duration::from_millis(100);
/// An editor saves in several steps, so a build waits until the files have been still for this long.
const SETTLING: Duration = Duration::from_millis(25);
/// A file that never stops changing delays a build by no more than this many waits.
const MAX_SETTLINGS: usize = 20;

/// Builds shaders again whenever a source, an include or the settings change. Needs the `watch` feature.
///
/// A shader that fails keeps its last good module. A build blocks the caller, so a game gives this a thread.
///
/// ```
/// let folder = tempfile::tempdir()?;
/// let module = "OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450";
/// std::fs::write(folder.path().join("a.spvasm"), module)?;
///
/// let mut watcher = shaderpipe::Builder::new().input(folder.path()).cache(false).watch();
/// assert_eq!(watcher.wait()?.changed().len(), 1);
/// assert!(watcher.poll()?.is_none());
///
/// std::fs::write(folder.path().join("a.spvasm"), "OpTypo")?;
/// assert!(watcher.wait()?.report().has_errors());
/// assert!(watcher.module("a.spvasm.spv").is_some());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Watcher {
    builder: Builder,
    watched: BTreeSet<PathBuf>,
    /// Our own outputs, which may lie in a watched folder.
    written: BTreeSet<PathBuf>,
    /// The outputs that the last build left on disk. One that goes calls for a build.
    left: Vec<PathBuf>,
    /// The files as the last build saw them. `None` calls for a build.
    seen: Option<Snapshot>,
    /// The last good modules, by output.
    modules: BTreeMap<String, BuiltModule>,
}

/// What one build of a [`Watcher`] changed.
#[derive(Clone, Debug)]
pub struct Update {
    output: Output,
    changed: Vec<BuiltModule>,
    removed: Vec<String>,
    interface_changes: BTreeMap<String, Vec<String>>,
}

type Snapshot = BTreeMap<PathBuf, Stamp>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Stamp {
    length: u64,
    modified: Option<SystemTime>,
    /// Tells of a replaced file that kept its time, and of new permissions.
    #[cfg(unix)]
    node: (u64, i64, i64),
}

impl Builder {
    /// A watcher that builds as [`run`](Self::run) does. Needs the `watch` feature.
    pub fn watch(self) -> Watcher {
        let builder = self.keep_modules(true);
        Watcher {
            builder,
            watched: BTreeSet::new(),
            written: BTreeSet::new(),
            left: Vec::new(),
            seen: None,
            modules: BTreeMap::new(),
        }
    }
}

impl Watcher {
    /// Builds if this is the first call, a file has changed or an output is gone.
    ///
    /// Only wrong settings are an error, and it is given once. The watcher can go on after it.
    pub fn poll(&mut self) -> Result<Option<Update>> {
        if self.seen.is_none() {
            let options = self.builder.resolve().into_iter();
            self.watched
                .extend(options.flat_map(|options| [options.inputs, options.files_read].concat()));
            self.watched.extend(self.builder.manifest.clone());
        }
        let mut now = self.snapshot();
        if self.seen.as_ref() == Some(&now) && self.left.iter().all(|file| file.exists()) {
            return Ok(None);
        }
        for _ in 0..MAX_SETTLINGS {
            thread::sleep(SETTLING);
            if std::mem::replace(&mut now, self.snapshot()) == now {
                break;
            }
        }
        // File times lag the clock a little.
        let started = SystemTime::now() - SETTLING / 2;
        let built = self.builder.run();
        self.left.clear();
        match &built {
            Ok(output) => self.follow(output),
            Err(error) => self.watched.extend(error.path().map(Path::to_owned)),
        }
        // A file that changed during the build stays different from what is recorded, and so calls for another.
        let mut seen = self.snapshot();
        seen.retain(|path, stamp| {
            now.contains_key(path) || stamp.modified.is_none_or(|time| time < started)
        });
        now.retain(|path, _| {
            !self.written.contains(path) && (seen.contains_key(path) || !path.exists())
        });
        seen.extend(now);
        self.seen = Some(seen);
        built.map(|output| Some(self.absorb(output)))
    }

    /// Blocks until [`poll`](Self::poll) has something to give.
    pub fn wait(&mut self) -> Result<Update> {
        loop {
            let started = Instant::now();
            if let Some(update) = self.poll()? {
                return Ok(update);
            }
            // Over many files, looking takes no more than a tenth of the time.
            thread::sleep(PAUSE.max(started.elapsed() * 9));
        }
    }

    /// The last good module with this path below the output folder, such as `sky.frag.spv`.
    pub fn module(&self, output: &str) -> Option<&BuiltModule> {
        self.modules.get(output)
    }

    fn follow(&mut self, output: &Output) {
        self.watched = output
            .dependencies()
            .iter()
            .chain(&output.awaited)
            .cloned()
            .collect();
        self.written = output.files.iter().cloned().collect();
        self.left
            .extend(output.files.iter().filter(|file| file.exists()).cloned());
    }

    fn snapshot(&self) -> Snapshot {
        let mut snapshot = Snapshot::new();
        for path in &self.watched {
            match path.metadata() {
                Ok(found) if found.is_dir() => {
                    let entries = WalkDir::new(files::real_path(path))
                        .follow_links(true)
                        .into_iter()
                        .flatten();
                    let inputs = entries.filter(|entry| {
                        is_input(entry.path()) && !self.written.contains(entry.path())
                    });
                    snapshot.extend(inputs.filter_map(|it| {
                        Some((it.path().to_owned(), Stamp::of(&it.metadata().ok()?)))
                    }));
                }
                Ok(found) => drop(snapshot.insert(path.clone(), Stamp::of(&found))),
                Err(_) => {}
            }
        }
        snapshot
    }

    fn absorb(&mut self, mut output: Output) -> Update {
        let report = &output.report;
        let listed: BTreeSet<&str> = report
            .shaders()
            .iter()
            .map(|shader| shader.output())
            .collect();
        // A source that cannot be read does not list its variants, and a build that cannot start lists nothing.
        let failed = report
            .shaders()
            .iter()
            .filter(|shader| shader.status() == Status::Failed);
        let failed: BTreeSet<&str> = failed.map(|shader| shader.path()).collect();
        let is_spared = |module: &BuiltModule| {
            let mut paths = Path::new(module.path())
                .ancestors()
                .filter_map(Path::to_str);
            listed.is_empty() && report.has_errors() || paths.any(|path| failed.contains(path))
        };
        let gone = self.modules.extract_if(.., |name, module| {
            !listed.contains(name.as_str()) && !is_spared(module)
        });
        let removed = gone.map(|(name, _)| name).collect();

        let (mut changed, mut interface_changes) = (Vec::new(), BTreeMap::new());
        for module in std::mem::take(&mut output.modules) {
            let old = self
                .modules
                .insert(module.output().to_owned(), module.clone());
            if old
                .as_ref()
                .is_none_or(|old| (old.words(), old.wgsl()) != (module.words(), module.wgsl()))
            {
                interface_changes.extend(
                    old.map(|old| (module.output().to_owned(), differences(&old, &module))),
                );
                changed.push(module);
            }
        }
        Update {
            output,
            changed,
            removed,
            interface_changes,
        }
    }
}

impl Update {
    /// What happened to each shader, with its errors and warnings.
    pub fn report(&self) -> &Report {
        self.output.report()
    }

    /// The modules that are new, or whose words differ from the last good ones.
    pub fn changed(&self) -> &[BuiltModule] {
        &self.changed
    }

    /// The outputs whose shader or variant is gone.
    pub fn removed(&self) -> &[String] {
        &self.removed
    }

    /// How the bindings, blocks, entry points, inputs and outputs of a changed module differ from before, in words.
    /// If there is nothing, its pipeline layout and its generated structs still fit.
    pub fn interface_changes(&self, module: &BuiltModule) -> &[String] {
        self.interface_changes
            .get(module.output())
            .map_or(&[], Vec::as_slice)
    }
}

impl Stamp {
    fn of(found: &Metadata) -> Self {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        Self {
            length: found.len(),
            modified: found.modified().ok(),
            #[cfg(unix)]
            node: (found.ino(), found.ctime(), found.ctime_nsec()),
        }
    }
}

/// Includes with other names are watched one by one.
fn is_input(path: &Path) -> bool {
    let is_module = |extension| {
        path.extension()
            .is_some_and(|own| own.eq_ignore_ascii_case(extension))
    };
    is_module("spv") || is_module("spvasm") || compile::is_source_name(path)
}

fn differences(old: &BuiltModule, new: &BuiltModule) -> Vec<String> {
    let reflect =
        |module: &BuiltModule| reflect::Reflection::of(&Module::parse(module.words().to_vec())?);
    match (reflect(old), reflect(new)) {
        (Ok(old), Ok(new)) => old.changes(&new),
        (Err(error), _) | (_, Err(error)) => {
            vec![format!("the interface may have changed: {error}")]
        }
    }
}
