//! Runs a script's commands on one device.
//!
//! Every buffer lives in device memory from the start, so commands see each other's results as
//! they would on a GPU. A pipeline's shaders are compiled when it first runs.

mod descriptors;
mod draw;
mod expect;
mod shaders;

use std::collections::HashMap;

use lanefold::{Compiler, Options};
use lanefold_emu::{Device, Dispatch, Fault, Violation};
use lanefold_entity::Arena;

use crate::error::{Error, Position, Result};
use crate::files::RgbaImage;
use crate::limits;
use crate::script::{
    Action, Buffer, BufferId, ClearValue, Command, Expectation, PipelineId, Script, Stage,
};
use crate::translate::Translated;
use draw::Clear;
use expect::Contents;
use shaders::{ShaderVariant, Shaders};

/// A run gives up after this many failed expectations.
const MAX_FAILURES: usize = 10;

/// How a run went.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// How many expectations held.
    pub passed: u32,
    /// Those that did not, and then whatever stopped the run.
    pub failures: Vec<Error>,
    /// Whether it was a limit on steps that stopped the run.
    pub ran_out_of_steps: bool,
}

/// One run of a script, for one target.
pub struct Run<'a> {
    script: &'a Script,
    device: Device,
    shaders: Shaders<'a>,
    addresses: Arena<BufferId, u64>,
    clears: Arena<PipelineId, Clear>,
    /// The first colour attachment of the last pipeline that drew or cleared.
    last_target: Option<BufferId>,
    /// The address of each table of descriptors, constants or vertices that has been uploaded.
    tables: HashMap<Vec<u32>, u64>,
    ran_out_of_steps: bool,
}

impl<'a> Run<'a> {
    /// Sets up a device for the target of `options`, with the script's buffers in its memory.
    ///
    /// # Errors
    /// If they do not fit.
    pub fn new(
        translated: &'a Translated,
        compiler: &'a mut Compiler,
        options: &'a Options,
    ) -> Result<Self> {
        let script = &translated.script;
        // The compiler may have been told to ignore a quirk. The chip has it all the same.
        let mut device = Device::new(options.target().ignoring(None));
        let upload = |buffer: &Buffer| {
            let memory = device.memory_mut();
            let ends = buffer.subresources().into_iter().map(|(at, it)| at as usize + it.len());
            let address = memory.allocate(ends.max().unwrap_or(0));
            let filled =
                address.and_then(|at| write(memory, buffer, at, &buffer.data).map(|()| at));
            filled.map_err(|error| buffer.position.error(error))
        };
        let addresses: Arena<_, _> = script.buffers.values().map(upload).collect::<Result<_>>()?;
        for (id, buffer) in script.buffers.iter() {
            for &(offset, pointee) in &buffer.pointers {
                let (place, pointer) = (addresses[id] + offset as u64, addresses[pointee]);
                let written = device.memory_mut().write(place, &pointer.to_le_bytes());
                written.map_err(|error| buffer.position.error(error))?;
            }
        }
        device.set_work_limit(limits::WORK);
        Ok(Self {
            script,
            device,
            shaders: Shaders::new(translated, compiler, options),
            addresses,
            clears: script.pipelines.values().map(|_| Clear::default()).collect(),
            last_target: None,
            tables: HashMap::new(),
            ran_out_of_steps: false,
        })
    }

    /// The device, to set its trace or its limits.
    pub fn device_mut(&mut self) -> &mut Device {
        &mut self.device
    }

    /// Runs the commands. A failed expectation is recorded; any other error ends the run.
    pub fn execute(&mut self) -> Outcome {
        let mut outcome = Outcome::default();
        if let Err(error) = self.commands(&self.script.commands, &mut outcome) {
            outcome.failures.push(error);
        }
        Outcome { ran_out_of_steps: self.ran_out_of_steps, ..outcome }
    }

    /// The attachment that was last drawn to, or else the script's last image.
    pub fn output_image(&self) -> Option<RgbaImage> {
        let last_image =
            || self.script.buffers.iter().rev().find(|(_, it)| it.shape.extent.is_some());
        let id = self.last_target.or_else(|| Some(last_image()?.0))?;
        let (buffer, bytes) = (&self.script.buffers[id], self.bytes(id));
        let (format, [width, height, _]) = (buffer.ty.texel.as_ref()?, buffer.shape.extent?);
        let texels = bytes.chunks(buffer.ty.stride() * buffer.shape.samples as usize);
        let pixels =
            texels.take(width as usize * height as usize).flat_map(|texel| format.to_rgba8(texel));
        Some(RgbaImage { size: [width, height], pixels: pixels.collect() })
    }

    fn commands(&mut self, commands: &[Command], outcome: &mut Outcome) -> Result<()> {
        for &Command { position, ref action } in commands {
            match *action {
                Action::Dispatch(pipeline, groups) => self.dispatch(position, pipeline, groups)?,
                Action::Draw(pipeline, geometry) => self.draw(position, pipeline, geometry)?,
                Action::SetClearValue(pipeline, value) => match value {
                    ClearValue::Color(color) => self.clears[pipeline].color = color,
                    ClearValue::Depth(depth) => self.clears[pipeline].depth = depth,
                    ClearValue::Stencil(stencil) => self.clears[pipeline].stencil = stencil,
                },
                Action::Clear(pipeline) => self.clear(position, pipeline)?,
                Action::Copy { from, to } => self.copy(position, from, to)?,
                Action::Expect(buffer, ref expectation) => {
                    match self.expect(position, buffer, expectation) {
                        Ok(()) => outcome.passed += 1,
                        Err(error) if outcome.failures.len() + 1 == MAX_FAILURES => {
                            return Err(error);
                        }
                        Err(error) => outcome.failures.push(error),
                    }
                }
                Action::Repeat(count, ref body) => {
                    (0..count).try_for_each(|_| self.commands(body, outcome))?;
                }
            }
        }
        Ok(())
    }

    fn dispatch(
        &mut self,
        position: Position,
        pipeline: PipelineId,
        groups: [u32; 3],
    ) -> Result<()> {
        let launch =
            self.launch(position, ShaderVariant::new(pipeline, Stage::Compute), &[], groups)?;
        let dispatch = Dispatch::new(groups)
            .with_user_data(&launch.user_data)
            .with_arguments(&launch.arguments);
        self.device
            .dispatch(&launch.program, &dispatch)
            .map_err(|fault| self.launch_error(position, &fault))
    }

    /// The error for a launch that the emulator stopped.
    fn launch_error(&mut self, position: Position, fault: &Fault) -> Error {
        self.ran_out_of_steps =
            matches!(fault.violation(), Violation::StepLimit { .. } | Violation::WorkLimit { .. });
        position.error(fault)
    }

    fn copy(&mut self, position: Position, from: BufferId, to: BufferId) -> Result<()> {
        let bytes = self.bytes(from);
        write(self.device.memory(), &self.script.buffers[to], self.addresses[to], &bytes)
            .map_err(|error| position.error(error))
    }

    fn expect(
        &self,
        position: Position,
        buffer: BufferId,
        expectation: &Expectation,
    ) -> Result<()> {
        let contents =
            Contents { buffer: &self.script.buffers[buffer], bytes: &self.bytes(buffer) };
        let result = match *expectation {
            Expectation::Values { offset, comparator, ref values } => {
                return contents.expect_values(offset, comparator, values);
            }
            Expectation::Color { origin, size, ref color, tolerances } => {
                contents.expect_color(origin, size, color, tolerances)
            }
            Expectation::Buffer(other, distance) => contents.expect_buffer(
                Contents { buffer: &self.script.buffers[other], bytes: &self.bytes(other) },
                distance,
            ),
        };
        result.map_err(|message| position.error(message))
    }

    fn bytes(&self, id: BufferId) -> Vec<u8> {
        let buffer = &self.script.buffers[id];
        let mut bytes = vec![0; buffer.bytes()];
        for (offset, range) in buffer.subresources() {
            let Some(part) = bytes.get_mut(range.start..range.end.min(buffer.bytes())) else {
                break;
            };
            let read = self.device.memory().read(self.addresses[id] + offset, part);
            read.expect("every buffer was allocated whole");
        }
        bytes
    }
}

fn write(
    memory: &lanefold_emu::Memory,
    buffer: &Buffer,
    address: u64,
    contents: &[u8],
) -> Result<(), Violation> {
    buffer.subresources().into_iter().try_for_each(|(offset, range)| {
        let part = contents.get(range.start..range.end.min(contents.len()));
        memory.write(address + offset, part.unwrap_or_default())
    })
}
