//! Writes a case and its outcome as an Amber script.

mod hosts;

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use spirv::ExecutionModel;

use crate::buffer::Buffer;
use crate::case::{Attributes, Case, Launch, POSITION, Resource, Usage, VERTICES};
use crate::companions;
use crate::image::{Encoding, Format, Image, ViewType};
use crate::launch::Outcome;
use crate::scalar::{Range, Scalar, ScalarType};
use crate::triangle::FRAME;

const WORD: ScalarType = ScalarType::Int(32);
const BYTE: ScalarType = ScalarType::Int(8);
const WORDS_IN_LINE: usize = 8;

/// An Amber script that runs `case`, and expects all that is known of `outcome`. It starts with
/// `comment`.
pub fn script(comment: &str, case: &Case, outcome: &Outcome) -> String {
    let script = fmt::from_fn(|f| {
        writeln!(f, "#!amber")?;
        comment.lines().try_for_each(|line| writeln!(f, "# {line}"))?;
        writeln!(f)?;
        if let Some(hosted) = &case.hosted {
            hosts::shaders(f, case, hosted)?;
        }
        match &case.launch {
            Launch::Compute(_) if case.hosted.is_some() => {}
            Launch::Compute(_) => shader(f, "compute", "shader", &case.module)?,
            Launch::Fragment(triangle, attributes) => {
                shader(f, "fragment", "shader", &case.module)?;
                shader(
                    f,
                    "vertex",
                    "companion",
                    &companions::passthrough_vertex(attributes.keys().copied()),
                )?;
                vertices(
                    f,
                    &triangle.corners().map(|corner| corner.map(|at| at as f32)),
                    attributes,
                )?;
            }
            Launch::Vertex(attributes) => {
                if case.hosted.is_none() {
                    shader(f, "vertex", "shader", &companions::wrapped_vertex(&case.module))?;
                }
                shader(f, "fragment", "companion", &companions::recording_fragment(outputs(case)))?;
                vertices(
                    f,
                    &Vec::from_iter((0..VERTICES).map(|x| [x as f32 + 0.5, 0.5])),
                    attributes,
                )?;
            }
        }
        for (index, resource) in case.resources.iter().enumerate() {
            declare(f, index, usage(case, resource), &resource.bytes)?;
        }
        pipeline(f, case, outcome.subgroup_size)?;
        let results = case.resources.iter().zip(&outcome.buffers).enumerate();
        let mut results = results.filter(|(_, (resource, _))| resource.usage.is_writable());
        results.try_for_each(|(index, (_, buffer))| expect(f, index, buffer))
    });
    script.to_string()
}

/// The locations that a case writes.
fn outputs(case: &Case) -> impl Iterator<Item = u32> {
    case.resources.iter().filter_map(|resource| match resource.usage {
        Usage::Output(location) => Some(location),
        _ => None,
    })
}

fn shader(f: &mut Formatter<'_>, stage: &str, name: &str, words: &[u32]) -> fmt::Result {
    writeln!(f, "SHADER {stage} {name} SPIRV-HEX")?;
    for line in words.chunks(WORDS_IN_LINE) {
        let digit = |value: u8| char::from(b"0123456789abcdef"[usize::from(value)]);
        let bytes = line.iter().flat_map(|word| word.to_le_bytes());
        let text: String =
            bytes.flat_map(|byte| [' ', digit(byte >> 4), digit(byte & 15)]).collect();
        writeln!(f, "{text}")?;
    }
    writeln!(f, "END\n")
}

/// Declares the vertex buffers, the one of positions among them.
fn vertices(f: &mut Formatter<'_>, pixels: &[[f32; 2]], attributes: &Attributes) -> fmt::Result {
    let position = |pixel: &[f32; 2]| {
        let [x, y] = pixel.map(|at| 2.0 * at / FRAME as f32 - 1.0);
        [x, y, 0.0, 1.0].map(f32::to_bits)
    };
    let positions = pixels.iter().map(position).collect();
    attributes.iter().chain([(&POSITION, &positions)]).try_for_each(|(location, vertices)| {
        write!(f, "BUFFER vertex{location} DATA_TYPE vec4<uint32>")?;
        data(f, vertices.as_flattened().iter())
    })
}

fn data(f: &mut Formatter<'_>, values: impl Iterator<Item: Display>) -> fmt::Result {
    f.write_str(" DATA")?;
    for (index, value) in values.enumerate() {
        write!(f, "{}{value}", if index % WORDS_IN_LINE == 0 { "\n  " } else { " " })?;
    }
    f.write_str("\nEND\n")
}

/// How a script binds a resource. The outputs of a vertex reach it through storage buffers.
fn usage(case: &Case, resource: &Resource) -> Usage {
    match (&case.launch, resource.usage) {
        (Launch::Vertex(_), Usage::Output(location)) => {
            Usage::Storage(companions::record_slot(location))
        }
        (_, usage) => usage,
    }
}

fn declare(f: &mut Formatter<'_>, index: usize, usage: Usage, bytes: &[u8]) -> fmt::Result {
    match usage {
        Usage::Output(_) => writeln!(f, "BUFFER r{index} FORMAT R32G32B32A32_UINT"),
        Usage::Texture { image, levels, .. } => {
            let comparison =
                if image.format == Format::DEPTH { " COMPARE on COMPARE_OP less" } else { "" };
            writeln!(f, "SAMPLER s{index} MAX_LOD {levels}.0{comparison}")?;
            describe(f, index, image)?;
            write!(f, " MIP_LEVELS {levels}")?;
            numbers(f, image.format.stored(), bytes)
        }
        Usage::Image(_, image) => {
            describe(f, index, image)?;
            numbers(f, image.format.stored(), bytes)
        }
        _ => {
            write!(f, "BUFFER r{index} DATA_TYPE uint32")?;
            numbers(f, WORD, bytes)?;
            if let Usage::Addressed(_) = usage {
                writeln!(
                    f,
                    "BUFFER r{index}_address DATA_TYPE uint64 DATA ADDRESS_OF r{index} END"
                )?;
            }
            Ok(())
        }
    }
}

/// Starts the declaration of an image, or of a texel buffer.
fn describe(f: &mut Formatter<'_>, index: usize, image: Image) -> fmt::Result {
    let Image { view_type, format, extent: [x, y, z], .. } = image;
    write!(
        f,
        "{} r{index} FORMAT ",
        if view_type == ViewType::Buffer { "BUFFER" } else { "IMAGE" }
    )?;
    for channel in if format == Format::DEPTH { "D" } else { "RGBA" }.chars().take(format.channels)
    {
        write!(f, "{channel}{}", format.stored().width())?;
    }
    f.write_str(match format.encoding {
        Encoding::Unsigned(_) => "_UINT",
        Encoding::Float(_) | Encoding::Depth => "_SFLOAT",
        Encoding::Normalized(_) => "_UNORM",
    })?;
    match view_type {
        ViewType::Buffer => Ok(()),
        ViewType::D1 => write!(f, " DIM_1D WIDTH {x}"),
        ViewType::D1Array => write!(f, " DIM_1D WIDTH {x} LAYERS {y}"),
        ViewType::D2 => write!(f, " DIM_2D WIDTH {x} HEIGHT {y}"),
        ViewType::D2Array => write!(f, " DIM_2D WIDTH {x} HEIGHT {y} LAYERS {z}"),
        ViewType::D3 => write!(f, " DIM_3D WIDTH {x} HEIGHT {y} DEPTH {z}"),
        ViewType::Cube => write!(f, " DIM_CUBE WIDTH {x} HEIGHT {y}"),
    }
}

fn numbers(f: &mut Formatter<'_>, number: ScalarType, bytes: &[u8]) -> fmt::Result {
    let bits = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let all = bytes.chunks_exact(number.bytes()).map(bits);
    match number {
        ScalarType::Float(_) => data(f, all.map(|bits| number.decode(bits))),
        _ => data(f, all),
    }
}

fn pipeline(f: &mut Formatter<'_>, case: &Case, subgroup_size: Option<u32>) -> fmt::Result {
    let run = match &case.launch {
        Launch::Compute([groups, ..]) if let Some(hosted) = &case.hosted => {
            hosts::launch(f, hosted, *groups)?
        }
        Launch::Compute([x, y, z]) => {
            writeln!(f, "\nPIPELINE compute pipeline")?;
            format!("{x} {y} {z}")
        }
        Launch::Fragment(_, attributes) | Launch::Vertex(attributes) => {
            writeln!(f, "\nPIPELINE graphics pipeline\n  ATTACH companion")?;
            writeln!(f, "  FRAMEBUFFER_SIZE {FRAME} {FRAME}")?;
            for location in attributes.keys().chain([&POSITION]) {
                writeln!(f, "  VERTEX_DATA vertex{location} LOCATION {location}")?;
            }
            let shape = match (&case.launch, &case.hosted) {
                (Launch::Vertex(_), Some(hosted)) => hosts::attach_chain(f, hosted.host)?,
                (Launch::Vertex(_), None) => "POINT",
                _ => "TRIANGLE",
            };
            format!("DRAW_ARRAY AS {shape}_LIST")
        }
    };
    if case.hosted.as_ref().is_none_or(|it| it.host.model != ExecutionModel::RayGenerationKHR) {
        writeln!(f, "  ATTACH shader")?;
    }
    if let Some(size) = subgroup_size {
        writeln!(f, "  SUBGROUP shader\n    REQUIRED_SIZE {size}\n  END")?;
    }
    let mut first = 0;
    for array in case.resources.chunk_by(|a, b| a.usage == b.usage) {
        write!(f, "  BIND BUFFER{}", if array.len() > 1 { "_ARRAY" } else { "" })?;
        (first..first + array.len()).try_for_each(|index| write!(f, " r{index}"))?;
        match usage(case, &array[0]) {
            Usage::Storage(_) => write!(f, " AS storage"),
            Usage::Uniform(_) => write!(f, " AS uniform"),
            Usage::Addressed(_) => write!(f, "_address AS uniform"),
            Usage::PushConstants => write!(f, " AS push_constant"),
            Usage::Texture { .. } => write!(f, " AS combined_image_sampler SAMPLER s{first}"),
            Usage::Image(_, image) => f.write_str(match (image.view_type, image.is_storage) {
                (ViewType::Buffer, true) => " AS storage_texel_buffer",
                (ViewType::Buffer, false) => " AS uniform_texel_buffer",
                (_, true) => " AS storage_image",
                (_, false) => " AS sampled_image",
            }),
            Usage::Output(location) => write!(f, " AS color LOCATION {location}"),
        }?;
        match usage(case, &array[0]).slot() {
            Some((set, binding)) => writeln!(f, " DESCRIPTOR_SET {set} BINDING {binding}"),
            None => writeln!(f),
        }?;
        first += array.len();
    }
    writeln!(f, "END\n\nRUN pipeline {run}\n")
}

/// Expects whole words where it can, and otherwise bytes and floats, each through a copy that has
/// that type.
fn expect(f: &mut Formatter<'_>, index: usize, buffer: &Buffer) -> fmt::Result {
    let mut views = BTreeSet::new();
    let (mut offset, mut run_end) = (0, None);
    while offset < buffer.bytes.len() {
        let Some((number, scalar)) = known_at(buffer, offset) else {
            offset += 1;
            continue;
        };
        let ty = match number {
            ScalarType::Float(16) => "float16",
            ScalarType::Float(32) => "float",
            ScalarType::Float(_) => "double",
            WORD => "uint32",
            _ => "uint8",
        };
        if views.insert(ty) {
            let size = buffer.bytes.len() / number.bytes();
            write!(
                f,
                "\nBUFFER r{index}_{ty} DATA_TYPE {ty} SIZE {size} FILL 0\nCOPY r{index} TO r{index}_{ty}"
            )?;
        }
        if run_end != Some((number, offset)) || offset % (WORDS_IN_LINE * WORD.bytes()) == 0 {
            write!(f, "\nEXPECT r{index}_{ty} IDX {offset}")?;
            if let Scalar::Bits(_) = scalar {
                f.write_str(" EQ")?;
            }
        }
        offset += number.bytes();
        run_end = scalar.bits().ok().map(|_| (number, offset));
        match scalar {
            Scalar::Interval(range) => {
                let (centre, tolerance) = tolerance(number, range);
                write!(f, " TOLERANCE {tolerance:e} EQ {centre:e}")?;
            }
            _ => write!(f, " {}", scalar.bits().unwrap_or(0))?,
        }
    }
    writeln!(f)
}

/// The widest thing that starts at `offset` and can be expected.
fn known_at(buffer: &Buffer, offset: usize) -> Option<(ScalarType, Scalar)> {
    let numbers = [WORD, BYTE, ScalarType::Float(16), ScalarType::Float(32), ScalarType::Float(64)];
    let fitting = numbers.into_iter().filter(|number| {
        offset.is_multiple_of(number.bytes()) && offset + number.bytes() <= buffer.bytes.len()
    });
    fitting.map(|number| (number, buffer.get(offset, number))).find(|found| match *found {
        (ScalarType::Int(_), Scalar::Bits(_)) => true,
        (ScalarType::Float(_), Scalar::Interval(range)) => (range.high - range.low).is_finite(),
        _ => false,
    })
}

/// A float that a script states without rounding, and how far from it the range reaches.
fn tolerance(number: ScalarType, range: Range) -> (f64, f64) {
    let centre = number.decode(number.encode(range.low.midpoint(range.high)));
    (centre, (centre - range.low).max(range.high - centre).abs())
}
