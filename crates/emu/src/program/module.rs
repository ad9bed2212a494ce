//! A code object that a device has loaded once, for all its kernels: what HIP calls a module.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use lanefold_isa::{Quirk, Target, WaveSize};
use lanefold_object::{CodeObject, Metadata, Variable};

use super::Program;
use super::loader::LoadedObject;
use crate::device::Device;
use crate::dispatch::Dispatch;
use crate::fault::{Fault, Violation};

/// A code object in device memory. Its [programs](Self::program) share its
/// [variables](Self::variable), and the memory is freed once it and all of them are dropped.
///
/// ```no_run
/// # use lanefold_emu::{Device, Dispatch};
/// # let object = lanefold_object::CodeObject::parse(&std::fs::read("kernels.hsaco")?)?;
/// let device = Device::new(object.target());
/// let module = device.load_module(&object)?;
/// device.dispatch(&module.program("count")?, &Dispatch::new([4, 1, 1]))?;
/// let counter = module.variable("counter").ok_or("there is no counter")?;
/// println!("{}", device.memory().dword(counter.start)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Module {
    target: Target,
    loaded: Arc<LoadedObject>,
    shaders: Vec<Metadata>,
    /// In the order of their names.
    variables: Vec<Variable>,
    fini_kernel: Option<Metadata>,
    stack_size: u32,
}

impl Device {
    /// Loads the first shader of a code object. Lanefold's own have no other, except a copy shader.
    ///
    /// # Errors
    /// If it has none, is for another generation, asks for a launch that would go wrong on the
    /// chip, or does not fit in memory, or if a constructor faults.
    pub fn load(&self, object: &CodeObject) -> Result<Program, Fault> {
        let missing = || Violation::Launch("the code object has no shader".into());
        let shader = object.shaders().next().ok_or_else(missing)?;
        self.load_module(object)?.program_for(self.target, shader)
    }

    /// Loads the shader or kernel with the given name. It has variables of its own; kernels that
    /// are to share theirs come from one [`Module`].
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    pub fn load_named(&self, object: &CodeObject, name: &str) -> Result<Program, Fault> {
        self.load_module(object)?.program(name)
    }

    /// Loads a whole code object, and runs its constructors.
    ///
    /// # Errors
    /// If it does not fit in memory, or its constructors cannot be launched or fault.
    pub fn load_module(&self, object: &CodeObject) -> Result<Module, Fault> {
        let module = Module {
            target: self.target,
            loaded: Arc::new(LoadedObject::new(&self.memory, object)?),
            shaders: object.shaders().cloned().collect(),
            variables: object.variables().to_vec(),
            fini_kernel: object.fini_kernel().cloned(),
            stack_size: Module::DEFAULT_STACK_SIZE,
        };
        self.run_once(&module, object.init_kernel())?;
        Ok(module)
    }

    /// Runs a module's destructors and drops it. One that is merely dropped runs none.
    ///
    /// # Errors
    /// If its destructors cannot be launched or fault.
    pub fn unload_module(&self, module: Module) -> Result<(), Fault> {
        self.run_once(&module, module.fini_kernel.as_ref())
    }

    /// Launches one invocation of an init or fini kernel, if there is one.
    fn run_once(&self, module: &Module, kernel: Option<&Metadata>) -> Result<(), Fault> {
        let Some(kernel) = kernel else { return Ok(()) };
        // LLVM's loop over the constructors breaks this rule, which harms only the upper half of a
        // wave.
        let target = match kernel.wave {
            WaveSize::Wave64 => self.target.ignoring(Some(Quirk::MaskResultOverlap)),
            WaveSize::Wave32 => self.target,
        };
        let dispatch = Dispatch::new([1; 3]).with_workgroup_size([1; 3]);
        self.dispatch(&module.program_for(target, kernel)?, &dispatch)
    }
}

impl Module {
    /// The bytes of stack in each lane, unless [set otherwise](Self::set_stack_size). HIP gives as
    /// many.
    pub const DEFAULT_STACK_SIZE: u32 = 1024;

    /// The shader or kernel with the given name.
    ///
    /// # Errors
    /// If there is none, or it is for another generation or asks for a launch that would go wrong
    /// on the chip.
    pub fn program(&self, name: &str) -> Result<Program, Fault> {
        let missing = || Violation::Launch(format!("the code object has no shader {name:?}"));
        let shader = self.shaders.iter().find(|shader| shader.interface.name == name);
        self.program_for(self.target, shader.ok_or_else(missing)?)
    }

    /// The device addresses of the variable or constant with the given name.
    pub fn variable(&self, name: &str) -> Option<Range<u64>> {
        let index = self.variables.binary_search_by(|it| it.name.as_str().cmp(name)).ok()?;
        let Variable { address, size, .. } = self.variables[index];
        let start = self.loaded.address(address);
        Some(start..start + size)
    }

    /// Sets the least scratch memory for each lane of a kernel with a
    /// [dynamic stack](lanefold_object::Usage::dynamic_stack), in the programs taken from now on.
    pub fn set_stack_size(&mut self, bytes: u32) {
        self.stack_size = bytes;
    }

    fn program_for(&self, target: Target, shader: &Metadata) -> Result<Program, Fault> {
        let mut metadata = shader.clone();
        let usage = &mut metadata.usage;
        if usage.dynamic_stack {
            usage.scratch_bytes_per_lane = usage.scratch_bytes_per_lane.max(self.stack_size);
        }
        Program::new(target, self.loaded.clone(), metadata)
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Module").field("variables", &self.variables).finish_non_exhaustive()
    }
}
