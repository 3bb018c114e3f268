//! Finds outside compilers, and learns their versions once.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;
use std::{env, fs};

use sha2::{Digest, Sha256};

use super::{Language, Settings, Tool, process};
use crate::error::{Error, ErrorKind, Result};
use crate::files;

/// The variables, other than `PATH`, that decide which compiler runs.
pub(crate) const ENVIRONMENT: [&str; 1] = ["VULKAN_SDK"];

/// An installed compiler.
pub(super) struct Program {
    pub path: PathBuf,
    tool: Tool,
    version: OnceLock<Result<String>>,
    /// Set once it has refused `commands::PRESERVE_BINDINGS`.
    pub is_old_glslc: AtomicBool,
}

/// The result of looking for a tool, at the path in the settings if there is one.
struct Search {
    tool: Tool,
    given: Option<PathBuf>,
    found: Option<Arc<Program>>,
    looked: Looked,
}

/// Where a search went before it ended.
#[derive(Default)]
struct Looked {
    missing: Vec<PathBuf>,
    on_path: bool,
}

pub(super) struct Programs {
    searches: Mutex<Vec<Search>>,
    memo: Option<PathBuf>,
}

impl Programs {
    pub fn new(memo: Option<PathBuf>) -> Self {
        Self {
            searches: Mutex::default(),
            memo,
        }
    }

    pub fn found(&self) -> Vec<PathBuf> {
        let searches = self.searches.lock().unwrap_or_else(PoisonError::into_inner);
        let mut paths: Vec<_> = searches
            .iter()
            .filter_map(|search| Some(search.found.as_ref()?.path.clone()))
            .collect();
        paths.sort();
        paths
    }

    /// Where a new program would be chosen over those that were.
    pub fn awaited(&self) -> Vec<PathBuf> {
        let searches = self.searches.lock().unwrap_or_else(PoisonError::into_inner);
        let missing = searches.iter().flat_map(|search| &search.looked.missing);
        missing.cloned().collect()
    }

    pub fn has_searched_path(&self) -> bool {
        let searches = self.searches.lock().unwrap_or_else(PoisonError::into_inner);
        searches.iter().any(|search| search.looked.on_path)
    }

    /// The best compiler there is for `language`, with its program unless it runs in this process.
    pub fn choose(
        &self,
        language: Language,
        is_library: bool,
        settings: &Settings,
    ) -> Result<(Tool, Option<Arc<Program>>)> {
        if language == Language::Wesl && !cfg!(feature = "wesl") {
            return Err(super::needs_feature("WESL", "wesl"));
        }
        let given = |tool: Tool| {
            settings
                .compiler_paths
                .iter()
                .rfind(|row| row.0 == tool)
                .map(|row| row.1.as_path())
        };
        let readers = if language == Language::Hlsl && settings.compiler == Some(Tool::Slangc) {
            // Its HLSL differs from the others' in details, so it is never chosen unasked.
            &[Tool::Slangc]
        } else if is_library {
            &[Tool::Dxc]
        } else {
            Tool::for_language(language)
        };
        let asked = settings.compiler.filter(|tool| readers.contains(tool));
        let asked = asked.or_else(|| readers.iter().copied().find(|&tool| given(tool).is_some()));
        // The glslang crate can neither write debug information nor take arguments.
        let needs_program = language == Language::Glsl
            && (settings.debug_info || !settings.compiler_args.is_empty());
        for &tool in if asked.is_some() {
            asked.as_slice()
        } else {
            readers
        } {
            if !tool.is_in_process() {
                match (self.find(tool, given(tool)), given(tool)) {
                    (Some(program), _) => return Ok((tool, Some(program))),
                    (None, Some(path)) => {
                        let (tool, path) = (tool.name(), path.display());
                        return Err(fault(format!(
                            "`compiler-paths` names `{path}` for {tool}, but no program is there"
                        )));
                    }
                    (None, None) => {}
                }
            } else if is_built_in(tool) && !needs_program {
                return Ok((tool, None));
            }
        }
        Err(fault(how_to_get(
            language,
            is_library,
            asked,
            needs_program,
        )))
    }

    fn find(&self, tool: Tool, given: Option<&Path>) -> Option<Arc<Program>> {
        let mut searches = self.searches.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(search) = searches
            .iter()
            .find(|search| search.tool == tool && search.given.as_deref() == given)
        {
            return search.found.clone();
        }
        // Compilers run in a folder of their own, where a relative path would mean something else.
        let mut looked = Looked::default();
        let path = locate(tool, given, &mut looked).and_then(|path| std::path::absolute(path).ok());
        let found = path.map(|path| {
            Arc::new(Program {
                path,
                tool,
                version: OnceLock::new(),
                is_old_glslc: AtomicBool::new(false),
            })
        });
        searches.push(Search {
            tool,
            given: given.map(Path::to_owned),
            found: found.clone(),
            looked,
        });
        found
    }

    /// What the program prints as its version. It is asked only when its file has changed.
    pub fn version(&self, program: &Program, limit: Duration) -> Result<String> {
        let learn = || {
            let memo = self
                .memo
                .as_ref()
                .zip(stamp(&program.path))
                .map(|(folder, stamp)| folder.join(stamp + ".version"));
            if let Some(version) = memo.as_deref().and_then(recall) {
                return Ok(version);
            }
            let version = ask_version(program, limit)?;
            if let (Some(folder), Some(memo)) = (&self.memo, &memo) {
                // With a read-only cache, the next build asks again.
                let _ = fs::create_dir_all(folder);
                let _ = files::write_atomically(
                    memo,
                    format!("{}\n{version}", short_hash(&version)).as_bytes(),
                );
            }
            Ok(version)
        };
        program.version.get_or_init(learn).clone()
    }
}

fn is_built_in(tool: Tool) -> bool {
    tool == Tool::Naga && cfg!(feature = "wgsl")
        || tool == Tool::GlslangInProcess && cfg!(feature = "glslang")
}

fn locate(tool: Tool, given: Option<&Path>, looked: &mut Looked) -> Option<PathBuf> {
    let mut runnable = |path: &Path| {
        let mut with_suffix = path.as_os_str().to_owned();
        with_suffix.push(env::consts::EXE_SUFFIX);
        let with_suffix = PathBuf::from(with_suffix);
        let found = [&with_suffix, path]
            .into_iter()
            .find(|path| is_program(path));
        let found = found.map(Path::to_owned);
        if found.is_none() && !with_suffix.exists() {
            looked.missing.push(with_suffix);
        }
        found
    };
    let names = match given {
        Some(path) if path.components().count() > 1 => return runnable(path),
        Some(name) => vec![name],
        None if tool == Tool::GlslangValidator => {
            vec![Path::new(tool.name()), Path::new("glslang")]
        }
        None => vec![Path::new(tool.name())],
    };
    let sdk = env::var_os(ENVIRONMENT[0])
        .filter(|sdk| !sdk.is_empty())
        .map(PathBuf::from);
    let path = env::var_os("PATH").unwrap_or_default();
    let mut look_in = |folder: PathBuf| names.iter().find_map(|name| runnable(&folder.join(name)));
    let mut in_sdk = sdk
        .iter()
        .flat_map(|sdk| [sdk.join("bin"), sdk.join("Bin")]);
    let found = in_sdk.find_map(&mut look_in);
    looked.on_path = found.is_none();
    found.or_else(|| env::split_paths(&path).find_map(look_in))
}

fn is_program(path: &Path) -> bool {
    let Ok(found) = fs::metadata(path) else {
        return false;
    };
    #[cfg(unix)]
    if std::os::unix::fs::PermissionsExt::mode(&found.permissions()) & 0o111 == 0 {
        return false;
    }
    found.is_file()
}

/// Changes whenever the program is replaced.
fn stamp(program: &Path) -> Option<String> {
    let found = fs::metadata(program).ok()?;
    Some(short_hash(&format!(
        "{:?} {} {:?}",
        fs::canonicalize(program).ok()?,
        found.len(),
        found.modified().ok()?
    )))
}

fn short_hash(text: &str) -> String {
    Sha256::digest(text)[..16]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

fn recall(memo: &Path) -> Option<String> {
    let text = fs::read_to_string(memo).ok()?;
    let (checksum, version) = text.split_once('\n')?;
    (checksum == short_hash(version)).then(|| version.to_owned())
}

fn ask_version(program: &Program, limit: Duration) -> Result<String> {
    let flag = if program.tool == Tool::Slangc {
        "-v"
    } else {
        "--version"
    };
    let (status, printed) =
        process::run(Command::new(&program.path).arg(flag), limit).map_err(fault)?;
    if status.success() && !printed.trim().is_empty() {
        return Ok(printed.trim().replace("\r\n", "\n"));
    }
    // Old releases of dxc have no such flag, so the program's own bytes stand in.
    let digest = Sha256::digest(files::read_file(&program.path)?);
    Ok(format!("{:02x?}", &digest[..]))
}

fn how_to_get(
    language: Language,
    is_library: bool,
    asked: Option<Tool>,
    needs_program: bool,
) -> String {
    let feature =
        |name| format!("add `features = [\"{name}\"]` to the shaderpipe build dependency");
    let in_process = format!(
        "{}, or install cargo-shaderpipe with `--features glslang`",
        feature("glslang")
    );
    let missing = match (language, asked) {
        (Language::Wgsl | Language::Wesl, _) => {
            return super::needs_feature("WGSL", "wgsl").to_string();
        }
        (_, Some(Tool::GlslangInProcess)) if needs_program => {
            return "glslang-in-process takes neither `debug-info` nor `compiler-args`; choose glslc".into();
        }
        (_, Some(Tool::GlslangInProcess)) => {
            return format!("glslang-in-process is not built in: {in_process}");
        }
        (_, Some(tool)) => format!("the settings choose {}, which was not found", tool.name()),
        (Language::Glsl, _) => "GLSL needs glslc or glslangValidator, and neither was found".into(),
        (Language::Hlsl, _) if is_library => {
            "HLSL libraries and ray tracing need dxc, which was not found".into()
        }
        (Language::Hlsl, _) => {
            "HLSL needs dxc, glslc or glslangValidator, and none was found".into()
        }
        (Language::Slang, _) => "Slang needs slangc, which was not found".into(),
    };
    let mut message = format!(
        "{missing} in VULKAN_SDK or on PATH. Install the Vulkan SDK (https://vulkan.lunarg.com) or your system's \
         package, or name the {} compiler in `compiler-paths`",
        language.title()
    );
    if language == Language::Glsl && asked.is_none() && !needs_program {
        message += &format!(". To compile in process instead, {in_process}");
    }
    message
}

fn fault(message: String) -> Error {
    Error::new(ErrorKind::Compile, message)
}
