//! Finds the Vulkan driver, and tells Vulkan's loader of it. The command never loads it.

use std::env::consts::{DLL_EXTENSION, DLL_PREFIX, DLL_SUFFIX};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::files;

/// Where the driver is installed, below a prefix whose `bin` has the command.
pub const LIBRARY_FOLDER: &str = "lib";
/// Where its manifest is installed, below that prefix. The loader looks there.
pub const MANIFEST_FOLDER: &str = "share/vulkan/icd.d";
/// The name of the manifest.
pub const MANIFEST: &str = "lanefold_icd.json";

/// The name of the driver's file.
pub fn library_name() -> String {
    format!("{DLL_PREFIX}lanefold_vulkan{DLL_SUFFIX}")
}

/// The text of a manifest. A relative `library` is found from the manifest's own folder.
pub fn manifest(library: &Path) -> anyhow::Result<String> {
    let path = library.to_str().context("the loader needs the driver's path in UTF-8")?;
    let json = serde_json::json!({
        "file_format_version": "1.0.0",
        "ICD": { "library_path": path, "api_version": "1.3.281" },
    });
    Ok(format!("{json:#}\n"))
}

/// The manifest that lies in [`MANIFEST_FOLDER`]. It holds wherever the prefix is moved to.
pub fn installed_manifest() -> anyhow::Result<String> {
    let prefix: PathBuf = Path::new(MANIFEST_FOLDER).iter().map(|_| "..").collect();
    manifest(&prefix.join(LIBRARY_FOLDER).join(library_name()))
}

/// The variables that leave a program no driver but the one with this manifest. Those that have no
/// value must not be set.
pub fn loader_variables(manifest: &Path) -> anyhow::Result<Vec<(&'static str, Option<OsString>)>> {
    let list = std::env::join_paths([manifest]);
    let list = list.with_context(|| format!("the loader cannot read {}", manifest.display()))?;
    // Older loaders know only the second.
    let drivers = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].map(|name| (name, Some(list.clone())));
    let switches = [
        // These implicit layers sort or hide devices, and may ask a display which to prefer.
        "NODEVICE_SELECT",
        "DISABLE_LAYER_AMD_SWITCHABLE_GRAPHICS_1",
        "DISABLE_LAYER_NV_OPTIMUS_1",
        // wgpu hides a device that claims no conformance.
        "WGPU_ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER",
    ];
    let filters = [
        "VK_ADD_DRIVER_FILES",
        "VK_LOADER_DRIVERS_SELECT",
        "VK_LOADER_DRIVERS_DISABLE",
        "VK_LOADER_DEVICE_ID_FILTER",
        "VK_LOADER_VENDOR_ID_FILTER",
        "VK_LOADER_DRIVER_ID_FILTER",
    ];
    let switches = switches.map(|name| (name, Some("1".into())));
    Ok(drivers.into_iter().chain(switches).chain(filters.map(|name| (name, None))).collect())
}

/// The driver's library, by its canonical path.
pub(crate) struct Driver(PathBuf);

impl Driver {
    pub(crate) fn at(library: &Path) -> anyhow::Result<Self> {
        ensure!(library.is_file(), "there is no driver at {}", library.display());
        let is_library = library.extension() == Some(DLL_EXTENSION.as_ref());
        ensure!(is_library, "{} is not the driver's {DLL_SUFFIX} file", library.display());
        Ok(Self(library.canonicalize()?))
    }

    /// The driver that was built beside this command, or installed with it.
    pub(crate) fn find() -> anyhow::Result<Self> {
        let command = std::env::current_exe().context("cannot tell where this command is")?;
        let folder = files::canonical_path(&command).with_file_name("");
        let folders = [folder.clone(), folder.with_file_name(LIBRARY_FOLDER)];
        let found = folders.iter().map(|it| it.join(library_name())).find(|it| it.is_file());
        Self::at(&found.with_context(|| {
            format!(
                "the Vulkan driver, {}, is neither in {} nor in {}\n\
                 In lanefold's source, `cargo xtask install` installs the command with its driver, \
                 and `cargo build --release` builds both. --driver names one that is elsewhere.",
                library_name(),
                folders[0].display(),
                folders[1].display(),
            )
        })?)
    }

    /// A manifest that lasts: the one that was installed, or else one beside the library, if that
    /// can be written.
    pub(crate) fn lasting_manifest(&self) -> Option<PathBuf> {
        let holds =
            |path: &Path, text: &str| std::fs::read_to_string(path).is_ok_and(|it| it == text);
        let folder = self.0.parent()?;
        std::env::join_paths([folder]).ok()?;
        let installed = folder.with_file_name(MANIFEST_FOLDER).join(MANIFEST);
        if self.0.ends_with(Path::new(LIBRARY_FOLDER).join(library_name()))
            && holds(&installed, &installed_manifest().ok()?)
        {
            return Some(installed);
        }
        let text = manifest(&Path::new(".").join(self.0.file_name()?)).ok()?;
        let beside = self.0.with_added_extension("json");
        (holds(&beside, &text) || files::write(&beside, text.as_bytes()).is_ok()).then_some(beside)
    }

    /// Writes a manifest into `folder`.
    pub(crate) fn manifest_in(&self, folder: &Path) -> anyhow::Result<PathBuf> {
        let path = folder.join(MANIFEST);
        files::write(&path, manifest(&self.0)?.as_bytes()).map(|()| path)
    }
}
