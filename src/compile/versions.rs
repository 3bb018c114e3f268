//! The exact releases of the compilers that are built in, for cache keys. Neither crate tells its version.

use super::Tool;

/// Changes whenever the compiler's code does.
pub(super) fn of_built_in(tool: Tool) -> String {
    match tool {
        #[cfg(feature = "wgsl")]
        Tool::Naga => naga_release().unwrap_or_else(build_of::<naga::Module>),
        #[cfg(feature = "glslang")]
        Tool::GlslangInProcess => build_of::<glslang::ShaderStage>(),
        _ => String::new(),
    }
}

/// Stands for the crate that declares `T`, with its dependencies. It also changes with the toolchain and the profile,
/// which costs some hits.
#[cfg(any(feature = "wgsl", feature = "glslang"))]
fn build_of<T: 'static>() -> String {
    format!("{:?}", std::any::TypeId::of::<T>())
}

/// The folder that Cargo unpacked naga into, such as `naga-31.0.1`, if it came from a registry. A function that naga
/// calls can ask for its caller's file.
#[cfg(feature = "wgsl")]
fn naga_release() -> Option<String> {
    struct Caller;
    impl std::fmt::Display for Caller {
        #[track_caller]
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str(std::panic::Location::caller().file())
        }
    }
    let file = naga::WithSpan::new(Caller).to_string();
    match file.rsplit(['/', '\\']).collect::<Vec<_>>()[..] {
        [_, "src", release, _, "src", "registry", ..] if release.starts_with("naga-") => {
            Some(release.to_owned())
        }
        _ => None,
    }
}

#[cfg(all(test, feature = "wgsl"))]
mod tests {
    #[test]
    fn nagas_version_is_that_of_the_lock_file() {
        let version = super::of_built_in(super::Tool::Naga).replace("naga-", "");
        let locked = format!("name = \"naga\"\nversion = \"{version}\"\n");
        assert!(
            include_str!("../../Cargo.lock")
                .replace('\r', "")
                .contains(&locked),
            "{version}"
        );
    }
}
