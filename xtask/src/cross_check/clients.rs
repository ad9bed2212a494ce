//! Real Vulkan programs on the driver. pytest runs them, and `tests/clients` says what each must do.

use anyhow::ensure;

use super::Arguments;
use crate::install::Built;
use crate::tools::{Tool, workspace};

pub(super) const TOOLS: &[Tool] =
    &[Tool::PYTEST, Tool::XVFB, Tool::VULKANINFO, Tool::VKCUBE, Tool::LLAMA, Tool::GLMARK2];

pub(super) fn run(_: &Arguments) -> anyhow::Result<()> {
    let lanefold = Built::new("checked")?.command;
    let mut pytest = Tool::PYTEST.command();
    pytest.current_dir(workspace().join("tests/clients")).args([".", "--lanefold"]).arg(lanefold);
    ensure!(pytest.status()?.success(), "a client failed");
    Ok(())
}
