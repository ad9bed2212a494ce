//! GLSL, HLSL and SPIR-V assembly, through the Khronos tools on the `PATH`.

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, anyhow, bail, ensure};

use crate::files;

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
    let home = path.map(std::path::absolute).transpose()?;
    let home = home.as_deref().and_then(Path::parent);
    let temporary = tempfile::tempdir()?;
    let folder = as_deep_as(home, temporary.path());
    std::fs::create_dir_all(&folder)?;
    // The tools see a plain copy, under a name that cannot pass for a flag.
    let input = Path::new(".").join(path.and_then(Path::file_name).unwrap_or("shader".as_ref()));
    let output = temporary.path().join("translated.out");
    std::fs::write(folder.join(&input), text)?;

    let (mut command, package) = match language {
        Language::Assembly => (assembler(minor), "spirv-tools"),
        Language::Glsl { stage } => (glslang(stage, minor, home), "glslang-tools"),
        Language::Hlsl { stage, entry } => {
            let mut command = glslang(stage, minor, home);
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
    if let Some(name) = marked_include(&said) {
        bail!("{name} starts with a byte-order mark; {tool} can only include UTF-8 without one");
    }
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

/// A folder so deep in `root` that no `..` in an include from `home` leads out of it. glslang
/// looks beside the copy first, and must find nothing there.
fn as_deep_as(home: Option<&Path>, root: &Path) -> PathBuf {
    let home = home.map(files::identity).unwrap_or_default();
    let levels = home.components().filter(|it| matches!(it, Component::Normal(_)));
    levels.fold(root.to_owned(), |folder, _| folder.join("_"))
}

/// The included file over whose byte-order mark glslang has stumbled, if any.
fn marked_include(said: &str) -> Option<&str> {
    let blamed = said.lines().filter_map(|line| line.strip_prefix("ERROR: ")?.split_once(":1: "));
    let is_marked = |bytes: Vec<u8>| encoding_rs::Encoding::for_bom(&bytes).is_some();
    blamed
        .map(|(name, _)| Path::new(name))
        .filter(|path| path.is_absolute())
        .find(|path| files::read(path).is_ok_and(is_marked))?
        .to_str()
}

fn assembler(minor: u8) -> Command {
    let mut command = Command::new("spirv-as");
    command.args(["--target-env", &format!("spv1.{minor}")]);
    command
}

fn glslang(stage: &str, minor: u8, home: Option<&Path>) -> Command {
    let vulkan = match minor {
        0 => "vulkan1.0",
        1..=4 => "vulkan1.1",
        5 => "vulkan1.2",
        _ => "vulkan1.3",
    };
    let mut command = Command::new("glslangValidator");
    command.args(["-V", "--quiet", "-S", stage, "--target-env", vulkan]);
    command.args(["--target-env", &format!("spirv1.{minor}")]);
    if let Some(home) = home {
        let mut include = std::ffi::OsString::from("-I");
        include.push(home);
        command.arg("-g").arg(include);
    }
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_include_with_a_mark_is_blamed_for_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("common.glsl");
        let said = format!("ERROR: {}:1: '?' : unexpected token\n", path.display());
        std::fs::write(&path, "\u{feff}const int A = 1;").unwrap();
        assert_eq!(marked_include(&said), path.to_str());
        std::fs::write(&path, "@const int A = 1;").unwrap();
        assert_eq!(marked_include(&said), None);
    }

    #[test]
    fn the_copy_lies_as_deep_as_its_original() {
        let folder = as_deep_as(Some("/game/shaders".as_ref()), "root".as_ref());
        assert_eq!(folder.ancestors().nth(2), Some("root".as_ref()));
    }
}
