//! Runs a script's commands on one device.
//!
//! Every buffer lives in device memory from the start, so commands see each other's results as
//! they would on a GPU. A pipeline's shaders are compiled when it first runs.

mod bindings;
mod draw;
mod expect;
mod pipelines;
mod resources;

use lanefold::Options;
use lanefold_entity::Arena;
use lanefold_runtime::{
    self as runtime, BindingTable, Device, DeviceBuilder, RayLaunch, ShaderGroup, Violation,
};

use crate::error::{Error, Position, Result};
use crate::files::RgbaImage;
use crate::limits;
use crate::script::{
    Action, BufferId, ClearValue, Command, Expectation, PipelineId, Script, Trace,
};
use crate::translate::Translated;
use draw::Clear;
use expect::{Contents, Probe};
use pipelines::Pipelines;
use resources::Resources;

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
    resources: Resources<'a>,
    pipelines: Pipelines<'a>,
    clears: Arena<PipelineId, Clear>,
    /// The first colour attachment of the last pipeline that drew or cleared.
    last_target: Option<BufferId>,
    ran_out_of_steps: bool,
}

impl<'a> Run<'a> {
    /// Sets up a device for the target of `options`, with the script's buffers in its memory.
    ///
    /// # Errors
    /// If they do not fit.
    pub fn new(translated: &'a Translated, options: &'a Options) -> Result<Self> {
        Self::with_device(translated, options, |device| device)
    }

    /// Like [`new`](Self::new), and lets `adjust` set the device's threads, trace or limits.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn with_device(
        translated: &'a Translated,
        options: &'a Options,
        adjust: impl FnOnce(DeviceBuilder) -> DeviceBuilder,
    ) -> Result<Self> {
        let script = &translated.script;
        // The compiler may have been told to ignore a quirk. The chip has it all the same.
        let device = Device::builder(options.target().ignoring(None));
        let device = device.memory_capacity(limits::DEVICE_BYTES).work_limit(limits::WORK);
        Ok(Self {
            script,
            resources: Resources::new(script, adjust(device).build())?,
            pipelines: Pipelines::new(translated, options),
            clears: script.pipelines.values().map(|_| Clear::default()).collect(),
            last_target: None,
            ran_out_of_steps: false,
        })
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
        let (buffer, bytes) = (&self.script.buffers[id], self.resources.read(id).ok()?);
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
                Action::Trace(pipeline, trace) => self.trace(position, pipeline, trace)?,
                Action::SetClearValue(pipeline, value) => match value {
                    ClearValue::Color(color) => self.clears[pipeline].color = color,
                    ClearValue::Depth(depth) => self.clears[pipeline].depth = depth,
                    ClearValue::Stencil(stencil) => self.clears[pipeline].stencil = stencil,
                },
                Action::Clear(pipeline) => self.clear(position, pipeline)?,
                Action::Copy { from, to } => {
                    self.resources.copy(from, to).map_err(|error| position.error(error))?;
                }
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

    fn dispatch(&mut self, position: Position, id: PipelineId, groups: [u32; 3]) -> Result<()> {
        let (pipeline, bindings) = self.pipelines.compute(id, &self.resources)?;
        let launched = self.resources.launch(|| pipeline.dispatch(bindings, groups).map(drop));
        launched.map_err(|error| self.launch_error(position, &error))
    }

    fn trace(&mut self, position: Position, id: PipelineId, trace: Trace) -> Result<()> {
        let (pipeline, bindings, tables) = self.pipelines.ray_tracing(id, &self.resources)?;
        let table =
            |place: usize| BindingTable::of(&tables[place], ShaderGroup::HANDLE_BYTES as u64);
        let mut rays = RayLaunch::new(trace.size, table(trace.generation).address);
        [rays.miss, rays.hit, rays.callable] =
            trace.others.map(|it| it.map(table).unwrap_or_default());
        let launched = self.resources.launch(|| pipeline.trace(bindings, &rays));
        launched.map_err(|error| self.launch_error(position, &error))
    }

    /// The error for a launch that was refused or stopped.
    fn launch_error(&mut self, position: Position, error: &runtime::Error) -> Error {
        self.ran_out_of_steps = error.fault().is_some_and(|fault| {
            matches!(fault.violation(), Violation::StepLimit(_) | Violation::WorkLimit(_))
        });
        position.error(error)
    }

    fn expect(
        &self,
        position: Position,
        buffer: BufferId,
        expectation: &Expectation,
    ) -> Result<()> {
        let read = |id| self.resources.read(id).map_err(|error| position.error(error));
        let read_part = |part| self.resources.read_part(buffer, part).map_err(|it| it.to_string());
        let declared = &self.script.buffers[buffer];
        let probe = Probe { buffer: declared, read: &read_part };
        let result = match *expectation {
            Expectation::Values { offset, comparator, ref values } => {
                return probe.expect_values(position, offset, comparator, values);
            }
            Expectation::Color { origin, size, ref color, tolerances } => {
                probe.expect_color(origin, size, color, tolerances)
            }
            Expectation::Buffer(other, distance) => {
                let ours = Contents { buffer: declared, bytes: &read(buffer)? };
                let theirs = Contents { buffer: &self.script.buffers[other], bytes: &read(other)? };
                ours.expect_buffer(theirs, distance)
            }
        };
        result.map_err(|message| position.error(message))
    }
}
