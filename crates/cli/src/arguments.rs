//! Flags that several commands share.

use std::ffi::OsStr;

use clap::builder::{PossibleValue, TypedValueParser};
use clap::{Arg, Command, ValueEnum};
use lanefold::{Abi, Options, Scheme, SpecValue, Target, WaveSize};
use lanefold_amber::SpecKey;

use crate::source::FrontEnd;

/// An error in how the command was called. It ends the process with status 2.
pub(crate) fn usage_error(message: impl std::fmt::Display) -> anyhow::Error {
    clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, format!("{message}\n")).into()
}

/// Reads the name of a chip, and suggests the nearest one if there is no such.
pub(crate) fn parse_target(name: &str) -> Result<Target, String> {
    Target::from_name(name).ok_or_else(|| {
        let name = name.to_lowercase();
        let distances =
            target_names().map(|other| (strsim::damerau_levenshtein(&name, other), other));
        match distances.min_by_key(|&(distance, _)| distance) {
            Some((..=2, near)) => {
                format!("did you mean `{near}`? `lanefold targets` lists them all")
            }
            _ => "no such chip; `lanefold targets` lists them".to_owned(),
        }
    })
}

/// [`parse_target`], which also tells shell completions the names.
#[derive(Clone)]
pub(crate) struct TargetName;

impl TypedValueParser for TargetName {
    type Value = Target;

    fn parse_ref(
        &self,
        command: &Command,
        arg: Option<&Arg>,
        name: &OsStr,
    ) -> Result<Target, clap::Error> {
        parse_target.parse_ref(command, arg, name)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(target_names().map(PossibleValue::new)))
    }
}

fn target_names() -> impl Iterator<Item = &'static str> {
    Target::all().flat_map(|it| std::iter::once(it.name()).chain(it.code_names()))
}

/// The `--wave` flag.
#[derive(clap::Args, Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct WaveFlag {
    /// Lanes in a wave; 32 needs GFX10 or later
    #[arg(long, value_name = "32|64", value_parser = parse_wave)]
    pub(crate) wave: Option<WaveSize>,
}

impl WaveFlag {
    /// The wave size that was asked for, if `target` has it.
    pub(crate) fn on(self, target: Target) -> anyhow::Result<Option<WaveSize>> {
        match self.wave {
            Some(wave) if !target.supports(wave) => {
                Err(usage_error(format_args!("{} has no wave{}", target.name(), wave.lanes())))
            }
            wave => Ok(wave),
        }
    }
}

fn parse_wave(lanes: &str) -> Result<WaveSize, &'static str> {
    lanes.parse().ok().and_then(WaveSize::from_lanes).ok_or("a wave has 32 or 64 lanes")
}

/// The compiler's options that suit any shader, whatever it comes from.
#[derive(clap::Args, Clone, Debug, Default, PartialEq)]
#[command(next_help_heading = "Compiler options")]
pub(crate) struct CodeFlags {
    #[command(flatten)]
    pub(crate) wave: WaveFlag,
    /// Make buffer accesses out of range read zero and write nothing
    #[arg(long)]
    pub(crate) robust: bool,
    /// How divergent control flow becomes exec masks [default: restore]
    #[arg(long, value_enum, ignore_case = true)]
    pub(crate) exec_masks: Option<SchemeName>,
    /// Use at most N VGPRs, and spill the rest
    #[arg(long, value_name = "N")]
    pub(crate) max_vgprs: Option<u32>,
    /// Use at most N SGPRs, and spill the rest
    #[arg(long, value_name = "N")]
    pub(crate) max_sgprs: Option<u32>,
    /// Let GFX8 and GFX9 pixel shaders make uniform stores with the scalar unit
    #[arg(long)]
    pub(crate) scalar_stores: bool,
    /// Run GFX10 vertex shaders in the VS stage, rather than as NGG
    #[arg(long)]
    pub(crate) legacy_vertex: bool,
    /// Leave out the optimizations
    #[arg(long)]
    pub(crate) no_opt: bool,
    /// Check the IR after every pass
    #[arg(long)]
    validate: bool,
}

impl CodeFlags {
    /// `options`, with what the flags that are given change.
    pub(crate) fn apply(&self, options: Options) -> anyhow::Result<Options> {
        let wave = self.wave.on(options.target())?;
        let scheme = self.exec_masks.map(|name| match name {
            SchemeName::Restore => Scheme::Restore,
            SchemeName::Rejoin => Scheme::Rejoin,
        });
        let options = set(options, Options::wave, wave);
        let options = set(options, Options::exec_masks, scheme);
        let options = set(options, Options::max_vgprs, self.max_vgprs);
        let options = set(options, Options::max_sgprs, self.max_sgprs);
        let options = set(options, Options::robust, self.robust.then_some(true));
        let options = set(options, Options::scalar_stores, self.scalar_stores.then_some(true));
        let options = set(options, Options::legacy_vertex, self.legacy_vertex.then_some(true));
        let options = set(options, Options::optimize, self.no_opt.then_some(false));
        Ok(set(options, Options::validate, self.validate.then_some(true)))
    }
}

/// The compiler's options, for shaders that come from files.
#[derive(clap::Args, Clone, Debug, Default, PartialEq)]
#[command(next_help_heading = "Compiler options")]
pub(crate) struct CompilerFlags {
    #[command(flatten)]
    pub(crate) code: CodeFlags,
    /// The entry point, if the module has several
    #[arg(long, value_name = "NAME")]
    pub(crate) entry: Option<String>,
    /// Set a specialization constant or an override, by id or name, to an integer, a float, true or false
    #[arg(long, value_name = "ID|NAME=VALUE", value_parser = parse_spec)]
    pub(crate) spec: Vec<(SpecKey, SpecValue)>,
    /// How the shader is launched: by a Vulkan driver, or by HIP or ROCr [default: hsa on an accelerator, else vulkan]
    #[arg(long, value_enum, ignore_case = true)]
    abi: Option<AbiName>,
    /// Leave out WGSL's bounds checks, so that an index out of range may reach other memory
    #[arg(long)]
    pub(crate) no_bounds_checks: bool,
    /// Always bind HLSL's tN at 1000 + N, sN at 2000 + N and uN at 3000 + N, so that all files agree
    #[arg(long)]
    pub(crate) shift_registers: bool,
    /// Make a vertex shader export the primitive id, for a fragment shader that reads it
    #[arg(long)]
    pub(crate) primitive_id: bool,
    /// The vertices of each patch that is drawn [default: those of the control shader's output]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=32))]
    pub(crate) patch_control_points: Option<u32>,
    /// Drop a fragment shader's second source, for a blend that does not take it
    #[arg(long)]
    pub(crate) no_second_source: bool,
}

impl CompilerFlags {
    /// The ABI, if one is named.
    pub(crate) fn abi(&self) -> Option<Abi> {
        self.abi.map(|name| match name {
            AbiName::Vulkan => Abi::Vulkan,
            AbiName::Hsa => Abi::Hsa,
        })
    }

    pub(crate) fn front_end(&self) -> FrontEnd {
        let abi = self.abi().unwrap_or_default();
        FrontEnd {
            specs: self.spec.clone(),
            abi,
            unchecked: self.no_bounds_checks,
            shifts_registers: self.shift_registers,
        }
    }

    /// `options`, with what the flags that are given change. The front end adds what depends on the
    /// module.
    pub(crate) fn apply(&self, options: Options) -> anyhow::Result<Options> {
        let options = set(self.code.apply(options)?, Options::abi, self.abi());
        let options = set(options, Options::entry, self.entry.as_deref());
        let options = set(options, Options::primitive_id, self.primitive_id.then_some(true));
        let options = set(options, Options::patch_control_points, self.patch_control_points);
        Ok(set(options, Options::second_source, self.no_second_source.then_some(false)))
    }
}

/// Calls a builder's `setter`, if there is a value for it.
pub(crate) fn set<B, T>(builder: B, setter: fn(B, T) -> B, value: Option<T>) -> B {
    value.into_iter().fold(builder, setter)
}

#[derive(ValueEnum, Clone, Copy, Debug, PartialEq)]
enum AbiName {
    Vulkan,
    Hsa,
}

#[derive(ValueEnum, Clone, Copy, Debug, PartialEq)]
pub(crate) enum SchemeName {
    Restore,
    Rejoin,
}

fn parse_spec(text: &str) -> Result<(SpecKey, SpecValue), &'static str> {
    const FORM: &str = "write it as ID=VALUE or NAME=VALUE, such as 0=64 or lanes=64";
    let (key, value) = text.split_once('=').ok_or(FORM)?;
    let key = match key.trim() {
        name if name.starts_with(|it: char| !it.is_ascii_digit()) => SpecKey::Name(name.into()),
        id => SpecKey::Id(id.parse().map_err(|_| FORM)?),
    };
    let value = value.trim().to_lowercase();
    let value = match value.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).map(SpecValue::Bits).ok(),
        None => (value.parse().map(SpecValue::Bool).ok())
            .or_else(|| value.parse().map(SpecValue::Integer).ok())
            .or_else(|| value.parse().map(SpecValue::Float).ok()),
    };
    Ok((
        key,
        value.ok_or("the value is an integer, a float, true, false, or bits as in 0x3f800000")?,
    ))
}
