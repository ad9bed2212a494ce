//! Launches a case: gives each lane its inputs, runs it, and keeps its outputs.

use spirv::{BuiltIn, Decoration, StorageClass};

use crate::buffer::{Buffer, Byte};
use crate::case::{Attributes, Case, Launch, POSITION, Usage, VERTICES};
use crate::float::Float;
use crate::instruction::Id;
use crate::machine::{LaneState, LaunchState, Machine};
use crate::module::{Channel, Module};
use crate::scalar::{Known, Range, Scalar, ScalarType};
use crate::stop::Stop;
use crate::triangle::{FRAME, Triangle};

/// What a case leaves in its resources.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub(crate) buffers: Vec<Buffer>,
    /// The subgroup size that it is valid for, if the shader depends on that.
    pub(crate) subgroup_size: Option<u32>,
}

impl Outcome {
    /// How many bytes the shader is known to have changed, and to what.
    pub fn known_changes(&self, case: &Case) -> usize {
        let pairs = self
            .buffers
            .iter()
            .zip(&case.resources)
            .flat_map(|(new, old)| new.bytes.iter().zip(&old.bytes));
        pairs
            .filter(|&(&new, &old)| new != Byte::Exact(old) && !matches!(new, Byte::Unknown(_)))
            .count()
    }
}

/// Runs a case with subgroups of 32 or 64 lanes, for at most `steps` instructions in all lanes.
pub fn interpret(case: &Case, subgroup_size: u32, steps: usize) -> Result<Outcome, Stop> {
    let module = Module::parse(&case.module)?;
    let buffers = case.resources.iter().map(|it| Buffer::new(&it.bytes, it.usage.is_writable()));
    let mut state = LaunchState {
        resources: &case.resources,
        buffers: buffers.collect(),
        subgroup_size: subgroup_size as usize,
        steps,
        groups: 0,
    };
    match &case.launch {
        Launch::Compute(groups) => dispatch(&module, &mut state, *groups)?,
        Launch::Fragment(triangle, attributes) => {
            run_fragments(&module, &mut state, *triangle, attributes)?
        }
        Launch::Vertex(attributes) => run_vertices(&module, &mut state, attributes)?,
    }
    Ok(Outcome {
        buffers: state.buffers,
        subgroup_size: module.uses_subgroups.then_some(subgroup_size),
    })
}

fn dispatch<'a>(
    module: &'a Module<'a>,
    state: &mut LaunchState<'a>,
    groups: [u32; 3],
) -> Result<(), Stop> {
    let (size, subgroup) = (module.workgroup_size, state.subgroup_size as u32);
    let split = |index: u32, [x, y, _]: [u32; 3]| [index % x, index / x % y, index / x / y];
    let lanes: u32 = size.iter().product();
    for group in (0..groups.iter().product()).map(|index| split(index, groups)) {
        let mut machine = Machine::new(module, state, lanes as usize);
        let built_in = |built_in, lane: usize, k: usize| {
            let local = split(lane as u32, size);
            Some(Scalar::from(match built_in {
                BuiltIn::NumWorkgroups => groups[k],
                BuiltIn::WorkgroupId => group[k],
                BuiltIn::LocalInvocationId => local[k],
                BuiltIn::GlobalInvocationId => group[k] * size[k] + local[k],
                BuiltIn::LocalInvocationIndex => lane as u32,
                BuiltIn::NumSubgroups => lanes.div_ceil(subgroup),
                BuiltIn::SubgroupId => lane as u32 / subgroup,
                _ => return None,
            }))
        };
        load_inputs(&mut machine, built_in, |_, _, _| Scalar::UNKNOWN)?;
        machine.run()?;
    }
    Ok(())
}

fn run_fragments<'a>(
    module: &'a Module<'a>,
    state: &mut LaunchState<'a>,
    triangle: Triangle,
    attributes: &Attributes,
) -> Result<(), Stop> {
    for pixels in triangle.pixels().chunks(state.subgroup_size) {
        let mut machine = Machine::new(module, state, pixels.len());
        for (lane, &pixel) in machine.lanes.iter_mut().zip(pixels) {
            lane.state = if triangle.covers(pixel) { LaneState::Live } else { LaneState::Helper };
        }
        let built_in = |built_in, lane: usize, k: usize| {
            let [x, y] = pixels[lane].map(|at| at as f32 + 0.5);
            match built_in {
                BuiltIn::FragCoord => Some([x, y, 0.0, 1.0][k].into()),
                BuiltIn::HelperInvocation => Some((!triangle.covers(pixels[lane])).into()),
                _ => None,
            }
        };
        load_inputs(&mut machine, built_in, |variable, lane, (location, k)| {
            let corners = [0, 1, 2].map(|corner| Scalar::from(attributes[&location][corner][k]));
            match module.types.decoration(variable, Decoration::Flat) {
                Some(_) => corners[0],
                None => interpolate(corners, triangle.weights(pixels[lane])).into(),
            }
        })?;
        machine.run()?;
        store_outputs(&mut machine, |lane| (pixels[lane][1] * FRAME + pixels[lane][0]) as usize);
    }
    Ok(())
}

fn run_vertices<'a>(
    module: &'a Module<'a>,
    state: &mut LaunchState<'a>,
    attributes: &Attributes,
) -> Result<(), Stop> {
    let mut machine = Machine::new(module, state, VERTICES as usize);
    let built_in = |built_in, lane: usize, _| match built_in {
        BuiltIn::VertexIndex => Some((lane as u32).into()),
        BuiltIn::InstanceIndex => Some(0_u32.into()),
        _ => None,
    };
    load_inputs(&mut machine, built_in, |_, lane, (location, k)| {
        attributes[&location][lane][k].into()
    })?;
    machine.run()?;
    store_outputs(&mut machine, |lane| lane);
    Ok(())
}

fn interpolate(corners: [Scalar; 3], weights: [f64; 2]) -> Known<Scalar> {
    let float = Float::SINGLE;
    let first = float.read(corners[0])?;
    let term = |k: usize| {
        float
            .multiply(float.subtract(float.read(corners[k + 1])?, first)?, Range::point(weights[k]))
    };
    Ok(float.write(float.sum(&[first, term(0)?, term(1)?])?))
}

/// Sets each component of each input in each lane.
fn load_inputs(
    machine: &mut Machine<'_, '_>,
    built_in: impl Fn(BuiltIn, usize, usize) -> Option<Scalar>,
    attribute: impl Fn(Id, usize, Channel) -> Scalar,
) -> Result<(), Stop> {
    let (module, size) = (machine.module, machine.launch.subgroup_size);
    for (variable, _) in module.variables_in(StorageClass::Input) {
        let (name, channels) = (module.built_in(variable), module.channels(variable));
        for lane in 0..machine.lanes.len() {
            for (k, scalar) in machine.variables.get_mut(variable, lane).iter_mut().enumerate() {
                *scalar = match name {
                    Some(name) => {
                        (built_in(name, lane, k).or(subgroup_built_in(name, lane % size, size, k)))
                            .ok_or_else(|| Stop::unsupported(name))?
                    }
                    None => attribute(variable, lane, channels[k].0),
                };
            }
        }
    }
    Ok(())
}

fn subgroup_built_in(built_in: BuiltIn, lane: usize, size: usize, k: usize) -> Option<Scalar> {
    let below = |lane: usize| (1_u128 << lane) - 1;
    let value = match built_in {
        BuiltIn::SubgroupSize => size as u128,
        BuiltIn::SubgroupLocalInvocationId => lane as u128,
        BuiltIn::SubgroupEqMask => 1 << lane,
        BuiltIn::SubgroupLtMask => below(lane),
        BuiltIn::SubgroupLeMask => below(lane + 1),
        BuiltIn::SubgroupGeMask => below(size) - below(lane),
        BuiltIn::SubgroupGtMask => below(size) - below(lane + 1),
        _ => return None,
    };
    Some(((value >> (k as u32 * u32::BITS)) as u32).into())
}

/// Writes the outputs of each live lane to its element. Components that it lacks are unknown.
fn store_outputs(machine: &mut Machine<'_, '_>, element: impl Fn(usize) -> usize) {
    const WORD: ScalarType = ScalarType::Int(32);
    let module = machine.module;
    let mut outputs: Vec<_> = module
        .variables_in(StorageClass::Output)
        .map(|(id, _)| (id, module.channels(id)))
        .collect();
    outputs.extend(
        module
            .position_block()
            .map(|(id, _)| (id, (0..4).map(|k| ((POSITION, k), WORD)).collect())),
    );
    for (resource, buffer) in machine.launch.resources.iter().zip(&mut machine.launch.buffers) {
        let Usage::Output(location) = resource.usage else { continue };
        for (index, lane) in
            machine.lanes.iter().enumerate().filter(|(_, it)| it.state == LaneState::Live)
        {
            for k in 0..4 {
                let scalar = outputs.iter().find_map(|(id, channels)| {
                    let position =
                        channels.iter().position(|&(channel, _)| channel == (location, k))?;
                    Some(machine.variables.get(*id, index)[position])
                });
                let scalar =
                    lane.abandoned.map(Scalar::Unknown).or(scalar).unwrap_or(Scalar::UNKNOWN);
                buffer.set((element(index) * 4 + k) * WORD.bytes(), WORD, scalar);
            }
        }
    }
}
