//! GLSL, HLSL and SPIR-V assembly, through the Khronos tools on the `PATH`.

use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, anyhow, ensure};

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
    },
    /// SPIR-V assembly.
    Assembly,
}

/// Translates `text` to SPIR-V 1.`minor`.
///
/// Text that comes from a file has its `path`: then includes are found beside it, and the module
/// keeps its source lines.
pub fn translate(
    text: &str,
    language: Language<'_>,
    minor: u8,
    path: Option<&Path>,
) -> anyhow::Result<Vec<u32>> {
    let folder = tempfile::tempdir()?;
    // The tools see a plain copy, under a name that cannot pass for a flag.
    let input = Path::new(".").join(path.and_then(Path::file_name).unwrap_or("shader".as_ref()));
    let output = folder.path().join("translated").with_extension("out");
    std::fs::write(folder.path().join(&input), text)?;

    let (mut command, package) = match language {
        Language::Assembly => (assembler(minor), "spirv-tools"),
        Language::Glsl { stage } => (glslang(stage, minor, path)?, "glslang-tools"),
        Language::Hlsl { stage, entry } => {
            let mut command = glslang(stage, minor, path)?;
            command.args(["-D", "-e", entry]);
            (command, "glslang-tools")
        }
    };
    let tool = command.get_program().display().to_string();
    command.current_dir(&folder).arg(&input).arg("-o").arg(&output).stdin(Stdio::null());
    let ran = command.output().map_err(|error| match error.kind() {
        ErrorKind::NotFound => anyhow!("{tool} is not on the PATH; install the package {package}"),
        _ => anyhow!(error).context(format!("cannot run {tool}")),
    })?;
    let said = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
    ensure!(ran.status.success(), "{tool} failed:\n{}", said.trim_end());
    // glslang only warns of this, and writes a shader that does nothing.
    if let Language::Hlsl { entry, .. } = language {
        let is_missing = said.contains("Entry point not found");
        ensure!(!is_missing, "there is no function `{entry}`; name the entry point with --entry");
    }
    Ok(lanefold::spirv_words(
        &std::fs::read(output).with_context(|| format!("{tool} wrote no module"))?,
    )?)
}

fn assembler(minor: u8) -> Command {
    let mut command = Command::new("spirv-as");
    command.args(["--target-env", &format!("spv1.{minor}")]);
    command
}

fn glslang(stage: &str, minor: u8, path: Option<&Path>) -> anyhow::Result<Command> {
    let vulkan = match minor {
        0 => "vulkan1.0",
        1..=4 => "vulkan1.1",
        5 => "vulkan1.2",
        _ => "vulkan1.3",
    };
    let mut command = Command::new("glslangValidator");
    command.args(["-V", "--quiet", "-S", stage, "--target-env", vulkan]);
    command.args(["--target-env", &format!("spirv1.{minor}")]);
    if let Some(path) = path {
        let mut include = std::ffi::OsString::from("-I");
        include.push(std::path::absolute(path)?.parent().unwrap_or(path));
        command.arg("-g").arg(include);
    }
    Ok(command)
}
