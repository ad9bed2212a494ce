//! GLSL, HLSL and SPIR-V assembly, through the Khronos tools on the `PATH`.

mod booleans;
mod process;
mod staging;

use std::path::Path;

use anyhow::{Context, ensure};
use lanefold_amber::VirtualFiles;

use self::process::Tool;
use self::staging::Staging;
use super::hlsl;
use super::module::Module;

const GLSLANG: Tool = Tool { program: "glslangValidator", package: "glslang-tools" };
const ASSEMBLER: Tool = Tool { program: "spirv-as", package: "spirv-tools" };

/// The first version of SPIR-V for which glslang makes `discard` and `clip` demote.
const DEMOTING_MINOR: u8 = 6;

/// A language that a tool translates, with glslang's name of the stage, such as `frag`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language<'a> {
    /// Vulkan's GLSL.
    Glsl {
        /// The stage.
        stage: &'a str,
    },
    /// HLSL.
    Hlsl {
        /// The stage.
        stage: &'a str,
        /// The function to start at.
        entry: &'a str,
        /// Whether classes of register are shifted apart even where they do not collide.
        shifts_registers: bool,
    },
    /// SPIR-V assembly.
    Assembly,
}

/// Where a text lies, and so where its includes do.
#[derive(Clone, Copy, Debug)]
pub struct Origin<'a> {
    /// The text's own path.
    pub path: &'a Path,
    /// Files that are found sooner than those on disk.
    pub virtual_files: &'a VirtualFiles,
    /// Where all those paths start.
    pub folder: &'a Path,
}

/// Translates `text` to SPIR-V 1.`minor`, or later if HLSL needs that. Without an origin, the text
/// lies in the current folder.
pub fn translate(
    text: &str,
    language: Language<'_>,
    minor: u8,
    origin: Option<Origin<'_>>,
) -> anyhow::Result<Vec<u32>> {
    let virtual_files = &VirtualFiles::new();
    let here = Origin { path: "shader".as_ref(), virtual_files, folder: ".".as_ref() };
    let staging = Staging::new(text, origin.unwrap_or(here), language != Language::Assembly)?;
    let module = |tool: Tool, arguments: &[&str]| {
        let output = staging.scratch("module.spv");
        let arguments = arguments.iter().map(Path::new).chain(["-o".as_ref(), &*output]);
        let printed = tool.run(arguments, &staging)?;
        let bytes =
            std::fs::read(&output).with_context(|| format!("{} wrote no module", tool.program))?;
        anyhow::Ok((lanefold::spirv_words(&bytes)?, printed))
    };
    let glslang = |stage, minor, more: &[&str]| {
        let (vulkan, spirv) = (vulkan_for(minor), &format!("spirv1.{minor}"));
        let flags = ["-V", "-g", "--quiet", "-I.", "--target-env", vulkan, "--target-env", spirv];
        let (words, printed) = module(GLSLANG, &[&flags[..], &["-S", stage], more].concat())?;
        let mut module = Module::parse(&words)?;
        booleans::fix_up(&mut module);
        anyhow::Ok((module, printed))
    };
    match language {
        Language::Assembly => Ok(module(ASSEMBLER, &["--target-env", &format!("spv1.{minor}")])?.0),
        Language::Glsl { stage } => Ok(glslang(stage, minor, &[])?.0.into_words()),
        Language::Hlsl { stage, entry, shifts_registers } => {
            // `-E` does not go with `-V`, which would define the macro.
            let flags = ["-E", "-D", "-DVULKAN=100", "-I.", "-S", stage];
            let preprocessed = GLSLANG.run(flags.map(Path::new), &staging)?;
            let minor = if hlsl::discards(&preprocessed) { DEMOTING_MINOR } else { minor };
            let (mut module, printed) = glslang(stage, minor, &["-D", "-e", entry])?;
            // glslang only warns of this, and writes a shader that does nothing.
            let is_missing = printed.contains("Entry point not found");
            ensure!(
                !is_missing,
                "there is no function `{entry}`; name the entry point with --entry, or ENTRY_POINT in a script"
            );
            hlsl::fix_up(&mut module, &preprocessed, shifts_registers);
            Ok(module.into_words())
        }
    }
}

/// The first Vulkan that takes SPIR-V 1.`minor`.
fn vulkan_for(minor: u8) -> &'static str {
    match minor {
        0 => "vulkan1.0",
        1..=4 => "vulkan1.1",
        5 => "vulkan1.2",
        _ => "vulkan1.3",
    }
}
