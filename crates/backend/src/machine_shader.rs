//! A shader as machine IR, with all else that its code object needs.

use std::fmt;
use std::str::FromStr;

use lanefold_cfg::Function;
use lanefold_ir as ir;
use lanefold_object::{Abi, ComputeStage, Interface, Stage};

use crate::error::Error;

/// To the function's own parser, these lines are comments.
const ATTACHMENT: &str = "//!";
const INTERFACE: &str = "interface";
const CONSTANTS: &str = "constants";

/// A machine-IR function, with the interface and constants that belong to it.
///
/// Its text is what a `.lf` file holds: the function, then the rest as JSON in `//!` lines. The
/// version in its first line is theirs too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MachineShader {
    pub(crate) function: Function,
    pub(crate) interface: Interface,
    pub(crate) constants: Vec<u8>,
}

impl MachineShader {
    /// A shader that is launched as `interface` says, and has no constants after its code.
    ///
    /// The interface must fill the registers that the function's `p_start` takes. To use scratch
    /// memory, as spilled VGPRs do, it needs [`ScratchDescriptor`] before GFX9, and
    /// [`ScratchAddress`] from then until the hardware takes that over on GFX11. The workgroup's size
    /// and LDS may be given by the interface, by the function's resources, or alike by both. Whether it
    /// writes memory or kills pixels follows from its code, and its user SGPRs are padded where the
    /// chip needs that.
    ///
    /// [`ScratchDescriptor`]: lanefold_object::UserData::ScratchDescriptor
    /// [`ScratchAddress`]: lanefold_object::UserData::ScratchAddress
    pub fn new(function: Function, interface: Interface) -> Self {
        Self { function, interface, constants: Vec::new() }
    }

    /// Its code.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// Its code, for changing.
    pub fn function_mut(&mut self) -> &mut Function {
        &mut self.function
    }

    /// How it is launched.
    pub fn interface(&self) -> &Interface {
        &self.interface
    }

    /// The same with the bytes that [`Pseudo::ConstantAddress`](ir::Pseudo) points into.
    #[must_use]
    pub fn with_constants(self, constants: Vec<u8>) -> Self {
        Self { constants, ..self }
    }
}

impl fmt::Display for MachineShader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let interface = serde_json::to_string(&self.interface).map_err(|_| fmt::Error)?;
        writeln!(f, "{}{ATTACHMENT} {INTERFACE} {interface}", self.function)?;
        if !self.constants.is_empty() {
            writeln!(f, "{ATTACHMENT} {CONSTANTS} {:?}", self.constants)?;
        }
        Ok(())
    }
}

impl FromStr for MachineShader {
    type Err = Error;

    /// Reads a `.lf` file. With no interface line, the shader gets no user SGPRs and no inputs.
    fn from_str(text: &str) -> Result<Self, Error> {
        let function: Function = text.parse().map_err(Error::of_text)?;
        let mut shader =
            Self { interface: bare_interface(&function), function, constants: Vec::new() };
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            if let Some(attachment) = line.strip_prefix(ATTACHMENT) {
                let attached = shader.attach(attachment.trim_start());
                attached.map_err(|error| error.at_line(number, None))?;
            }
        }
        Ok(shader)
    }
}

impl MachineShader {
    fn attach(&mut self, line: &str) -> Result<(), Error> {
        let (word, json) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        match word.to_lowercase().as_str() {
            INTERFACE => self.interface = serde_json::from_str(json).map_err(Error::invalid)?,
            CONSTANTS => self.constants = serde_json::from_str(json).map_err(Error::invalid)?,
            _ => {
                return Err(Error::invalid(format_args!(
                    "`{ATTACHMENT}` starts `{INTERFACE}` or `{CONSTANTS}`; a comment starts with `//`"
                )));
            }
        }
        Ok(())
    }
}

fn bare_interface(function: &Function) -> Interface {
    let resources = function.resources();
    let stage = match resources.stage {
        ir::Stage::Fragment => Stage::Fragment(Default::default()),
        ir::Stage::Vertex => Stage::Vertex(Default::default()),
        _ => {
            let mut compute = ComputeStage::default();
            compute.workgroup_size = Some([resources.workgroup_size.max(1), 1, 1]);
            Stage::Compute(compute)
        }
    };
    let mut interface = Interface::new("main", Abi::Vulkan, stage);
    interface.lds_bytes = resources.lds_bytes;
    interface
}
