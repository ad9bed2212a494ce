//! WGSL, through naga.

use std::path::Path;
use std::thread;

use anyhow::{Context, ensure};
use lanefold::SpecValue;
use naga::back::pipeline_constants::process_overrides;
use naga::back::{PipelineConstants, spv};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{Module, Scalar, ScalarKind, ShaderStage};

use crate::diagnostic::Located;

/// The most statements, and operators in any one of them, together.
const MAX_DEPTH: usize = 50_000;
/// What naga may need for each level, when it is built without optimization.
const STACK_PER_LEVEL: usize = 32 << 10;
const BASE_STACK: usize = 16 << 20;

/// Translates WGSL. The module keeps the source, and the line of each instruction.
pub fn translate(text: &str, path: &Path) -> anyhow::Result<Vec<u32>> {
    specialize(text, path, None, &[])
}

/// Like [`translate`], for one entry point, and with `specs` as the values of `@id` overrides.
pub fn specialize(
    text: &str,
    path: &Path,
    entry: Option<&str>,
    specs: &[(u32, SpecValue)],
) -> anyhow::Result<Vec<u32>> {
    let depth = depth_bound(text);
    ensure!(
        depth <= MAX_DEPTH,
        "the shader has over {MAX_DEPTH} statements, or operators in one; make it smaller, or split it"
    );
    let thread = thread::Builder::new().stack_size(BASE_STACK + depth * STACK_PER_LEVEL);
    thread::scope(|scope| {
        let work = thread.spawn_scoped(scope, || through_naga(text, path, entry, specs))?;
        work.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// naga recurses along chains of operators, of `else if` and of declarations. None is longer than
/// this.
fn depth_bound(text: &str) -> usize {
    let statements = text.split([';', '{']);
    let operators = |statement: &str| statement.matches(|c| "+-*/%&|^~!<>.[".contains(c)).count();
    statements.clone().count() + statements.map(operators).max().unwrap_or(0)
}

fn through_naga(
    text: &str,
    path: &Path,
    entry: Option<&str>,
    specs: &[(u32, SpecValue)],
) -> anyhow::Result<Vec<u32>> {
    let module = naga::front::wgsl::parse_str(text).map_err(|error| {
        let message = std::iter::once(error.message()).chain(error.notes());
        blame(&message.collect::<Vec<_>>().join("; "), error.location(text), text, path)
    })?;
    ensure!(!module.entry_points.is_empty(), "no function is @compute, @fragment or @vertex");
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    let info = validator.validate(&module).map_err(|error| {
        let innermost = error.spans().last().map(|(span, _)| span.location(text));
        blame(&format!("{:#}", anyhow::Error::new(error.into_inner())), innermost, text, path)
    })?;

    let file_name = path.display().to_string();
    let language = spv::SourceLanguage::WGSL;
    let options = spv::Options {
        lang_version: (1, 3),
        flags: spv::WriterFlags::DEBUG,
        force_loop_bounding: false,
        debug_info: Some(spv::DebugInfo { source_code: text, file_name: &file_name, language }),
        ..Default::default()
    };
    let entry = entry.map(|name| entry_point(&module, name)).transpose()?;
    let (module, info) = process_overrides(&module, &info, entry, &overrides(&module, specs)?)
        .context("give each override without a default an @id, and its value with --spec")?;
    Ok(spv::write_vec(&module, &info, &options, None)?)
}

fn entry_point<'a>(module: &Module, name: &'a str) -> anyhow::Result<(ShaderStage, &'a str)> {
    let found = module.entry_points.iter().find(|it| it.name == name);
    found.map(|it| (it.stage, name)).with_context(|| {
        let names: Vec<_> = module.entry_points.iter().map(|it| it.name.as_str()).collect();
        format!("there is no entry point `{name}`; choose from {}", names.join(", "))
    })
}

/// As in Vulkan, an id that the module lacks is passed over.
fn overrides(module: &Module, specs: &[(u32, SpecValue)]) -> anyhow::Result<PipelineConstants> {
    let declared = specs.iter().filter_map(|&(id, value)| {
        let (_, found) =
            module.overrides.iter().find(|(_, it)| it.id.map(u32::from) == Some(id))?;
        Some((id, value, module.types[found.ty].inner.scalar()?))
    });
    let numbers = declared.map(|(id, value, scalar)| {
        let number = number(value, scalar);
        Ok((
            id.to_string(),
            number.with_context(|| format!("override {id} cannot hold that value"))?,
        ))
    });
    numbers.collect()
}

/// naga takes every value as a double.
fn number(value: SpecValue, scalar: Scalar) -> Option<f64> {
    let number = match (value, scalar) {
        (SpecValue::Bool(value), Scalar::BOOL) => u8::from(value).into(),
        (SpecValue::Integer(value), _) => value as f64,
        (SpecValue::Float(value), _) => value,
        (SpecValue::Bits(bits), Scalar::F16) => half::f16::from_bits(bits.try_into().ok()?).into(),
        (SpecValue::Bits(bits), Scalar::F32) => f32::from_bits(bits.try_into().ok()?).into(),
        (SpecValue::Bits(bits), Scalar::F64) => f64::from_bits(bits),
        (SpecValue::Bits(bits), Scalar::I32) => u32::try_from(bits).ok()?.cast_signed().into(),
        (SpecValue::Bits(bits), _) => bits as f64,
        _ => return None,
    };
    let is_exact_integer =
        number.fract() == 0.0 && number.abs() < 2f64.powi(f64::MANTISSA_DIGITS as i32);
    (scalar.kind == ScalarKind::Float || is_exact_integer).then_some(number)
}

fn blame(
    message: &str,
    location: Option<naga::SourceLocation>,
    text: &str,
    path: &Path,
) -> anyhow::Error {
    let Some(location) = location else { return anyhow::anyhow!("{message}") };
    let number = location.line_number as usize;
    let line = text.lines().nth(number - 1).unwrap_or_default();
    let start = location.line_position as usize - 1;
    Located::new(message, path, (number, line), start..start + location.length as usize).into()
}
