//! The options as spirv-val's flags, in both directions.

use super::ValidateOptions;
use super::environments::Environment;
use crate::error::{Error, ErrorKind, Result};
use crate::module::Module;

/// The option that a flag sets.
#[derive(PartialEq)]
enum Field<'a> {
    Switch(&'a mut bool),
    Limit(&'a mut u32),
    Layout(&'a mut Option<(u32, u32)>),
}

#[rustfmt::skip]
fn fields(options: &mut ValidateOptions) -> [(&'static str, Field<'_>); 24] {
    use Field::{Layout, Limit, Switch};
    let limits = &mut options.limits;
    [
        ("--scalar-block-layout", Switch(&mut options.scalar_block_layout)),
        ("--workgroup-scalar-block-layout", Switch(&mut options.workgroup_scalar_block_layout)),
        ("--relax-block-layout", Switch(&mut options.relax_block_layout)),
        ("--uniform-buffer-standard-layout", Switch(&mut options.uniform_buffer_standard_layout)),
        ("--skip-block-layout", Switch(&mut options.skip_block_layout)),
        ("--relax-struct-store", Switch(&mut options.relax_struct_store)),
        ("--relax-logical-pointer", Switch(&mut options.relax_logical_pointer)),
        ("--allow-localsizeid", Switch(&mut options.allow_local_size_id)),
        ("--allow-offset-texture-operand", Switch(&mut options.allow_offset_texture_operand)),
        ("--allow-vulkan-32-bit-bitwise", Switch(&mut options.allow_vulkan_32_bit_bitwise)),
        ("--before-hlsl-legalization", Switch(&mut options.before_legalization)),
        ("--max-struct-members", Limit(&mut limits.struct_members)),
        ("--max-struct-depth", Limit(&mut limits.struct_depth)),
        ("--max-local-variables", Limit(&mut limits.local_variables)),
        ("--max-global-variables", Limit(&mut limits.global_variables)),
        ("--max-switch-branches", Limit(&mut limits.switch_branches)),
        ("--max-function-args", Limit(&mut limits.function_args)),
        ("--max-control-flow-nesting-depth", Limit(&mut limits.control_flow_nesting_depth)),
        ("--max-access-chain-indexes", Limit(&mut limits.access_chain_indexes)),
        ("--max-id-bound", Limit(&mut limits.id_bound)),
        ("--buffer-descriptor-layout", Layout(&mut options.buffer_descriptor_layout)),
        ("--image-descriptor-layout", Layout(&mut options.image_descriptor_layout)),
        ("--sampler-descriptor-layout", Layout(&mut options.sampler_descriptor_layout)),
        ("--tensor-descriptor-layout", Layout(&mut options.tensor_descriptor_layout)),
    ]
}

impl ValidateOptions {
    /// Sets the target by spirv-val's name for it: that of a [`TargetEnv`](crate::TargetEnv), `opengl4.0` to
    /// `opengl4.5`, or `opencl1.2` to `opencl2.2`, which `embedded` may follow.
    pub fn set_target(&mut self, name: &str) -> Result<()> {
        self.environment = Environment::named(name);
        self.target = Some(match self.environment {
            Some(environment) => environment.target(),
            None => name.parse()?,
        });
        Ok(())
    }

    /// Applies one of spirv-val's flags other than `--target-env`, with any value after a `=`. Gives false for a flag
    /// that is not one of them.
    ///
    /// ```
    /// let mut options = shaderpipe_spirv::ValidateOptions::default();
    /// assert!(options.set_flag("--skip-block-layout")? && options.set_flag("--max-struct-depth=8")?);
    /// assert!(options.skip_block_layout && options.limits.struct_depth == 8);
    /// # Ok::<(), shaderpipe_spirv::Error>(())
    /// ```
    pub fn set_flag(&mut self, flag: &str) -> Result<bool> {
        let (name, value) = flag
            .split_once('=')
            .map_or((flag, None), |(name, value)| (name, Some(value)));
        let Some((_, field)) = fields(self).into_iter().find(|row| row.0 == name) else {
            return Ok(false);
        };
        let takes = |what: &str| {
            Error::new(
                ErrorKind::Settings,
                format!("`{flag}`: {name} takes {what}"),
            )
        };
        match field {
            Field::Switch(_) if value.is_some() => return Err(takes("no value")),
            Field::Switch(switch) => *switch = true,
            Field::Limit(limit) => {
                *limit = value
                    .and_then(|text| text.parse().ok())
                    .ok_or_else(|| takes("a number"))?
            }
            Field::Layout(layout) => {
                let bytes = |text: &str| text.parse().ok().filter(|&bytes| bytes > 0);
                let parsed = value
                    .and_then(|text| text.split_once(':'))
                    .and_then(|(size, align)| bytes(size).zip(bytes(align)));
                *layout = Some(parsed.ok_or_else(|| takes("SIZE:ALIGN, two numbers above zero"))?);
            }
        }
        Ok(true)
    }
}

/// The flags that make spirv-val hold `words` to `options`.
pub fn spirv_val_flags(words: &[u32], options: &ValidateOptions) -> Result<Vec<String>> {
    let mut target = match options.target {
        Some(target) => target,
        // A module too new for us to parse is no library that we know of.
        None => options.target_for(&Module::parse(words.to_vec()).unwrap_or_default()),
    };
    if options.vulkan_rules_warn {
        // spirv-val cannot lower Vulkan's rules, so it is asked about the others alone.
        target = format!("spv1.{}", target.spirv_version() >> 8 & 0xff).parse()?;
    }
    let mut flags = vec![
        "--target-env".to_owned(),
        options
            .environment
            .map_or(target.to_string(), Environment::name),
    ];
    let (mut given, mut defaults) = (*options, ValidateOptions::default());
    given.scalar_block_layout = options.allows_scalar_layout();
    for ((name, field), (_, default)) in fields(&mut given).into_iter().zip(fields(&mut defaults)) {
        if field != default {
            flags.push(name.to_owned());
            flags.extend(match field {
                Field::Switch(_) => None,
                Field::Limit(limit) => Some(limit.to_string()),
                Field::Layout(layout) => layout.map(|(size, align)| format!("{size}:{align}")),
            });
        }
    }
    Ok(flags)
}
