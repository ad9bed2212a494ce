//! WGSL, through naga, with the meaning that the WGSL and WebGPU specifications give it.

mod overrides;
mod placeholders;

use std::panic;
use std::path::Path;
use std::sync::Once;
use std::thread;

use anyhow::{Context, anyhow, ensure};
use lanefold::Abi;
use lanefold_amber::{Language, Source, Stage};
use naga::back::spv::{self, WriterFlags};
use naga::compact::{KeepUnused, compact};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{ArraySize, Expression, GlobalVariable, Module, ShaderStage, Span, TypeInner};

use super::comments::{self, Style};
use super::{FrontEnd, Translation};
use crate::diagnostic::Located;

/// The most statements, and operators in any one of them, together.
const MAX_DEPTH: usize = 50_000;
/// What naga may need for each level, when it is built without optimization.
const STACK_PER_LEVEL: usize = 32 << 10;
const BASE_STACK: usize = 16 << 20;
const THREAD_NAME: &str = "naga";

/// The descriptors that the Vulkan ABI's default layout gives to an unbounded array.
const UNBOUNDED_DESCRIPTORS: u32 = 1024;

/// Translates the WGSL file `path`, with the default options.
pub fn translate(text: &str, path: &Path) -> anyhow::Result<Vec<u32>> {
    Ok(FrontEnd::default().translate(&Source::new(Language::Wgsl, text.into(), path))?.words)
}

/// Runs naga on a thread of its own, whose stack is deep enough and whose panic is an error.
pub(super) fn translate_with(source: &Source, front_end: &FrontEnd) -> anyhow::Result<Translation> {
    let depth = depth_bound(&source.text);
    ensure!(
        depth <= MAX_DEPTH,
        "the shader has over {MAX_DEPTH} statements, or operators in one; make it smaller, or split it"
    );
    silence_panics();
    let stack = BASE_STACK + depth * STACK_PER_LEVEL;
    let thread = thread::Builder::new().name(THREAD_NAME.into()).stack_size(stack);
    thread::scope(|scope| {
        let work = thread.spawn_scoped(scope, || through_naga(source, front_end))?;
        work.join().unwrap_or_else(|panic| {
            let reason = panic.downcast_ref::<String>().map(String::as_str);
            let reason = reason.or(panic.downcast_ref().copied()).unwrap_or("it gave no reason");
            Err(anyhow!("naga cannot translate this shader: {reason}"))
        })
    })
}

/// naga recurses along chains of operators, of `else if` and of declarations. None is longer than
/// this.
fn depth_bound(text: &str) -> usize {
    let code = comments::strip(text, Style::Wgsl);
    let statements = code.split([';', '{']);
    let operators = |statement: &str| statement.matches(|c| "+-*/%&|^~!<>.[".contains(c)).count();
    statements.clone().count() + statements.map(operators).max().unwrap_or(0)
}

/// Keeps the panic hook from printing what the error will say.
fn silence_panics() {
    static SILENCED: Once = Once::new();
    SILENCED.call_once(|| {
        let hook = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if thread::current().name() != Some(THREAD_NAME) {
                hook(panic);
            }
        }));
    });
}

fn through_naga(source: &Source, front_end: &FrontEnd) -> anyhow::Result<Translation> {
    let Source { text, path, .. } = source;
    let mut module = naga::front::wgsl::parse_str(text).map_err(|error| {
        let message = std::iter::once(error.message()).chain(error.notes());
        error_at(&message.collect::<Vec<_>>().join("; "), error.location(text), text, path)
    })?;
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    let info = validator.validate(&module).map_err(|error| {
        let innermost = error.spans().last().map(|(span, _)| span.location(text));
        error_at(&format!("{:#}", anyhow::Error::new(error.into_inner())), innermost, text, path)
    })?;
    let declared = overrides::declared(&module, source)?;
    keep_one_entry_point(&mut module, source)?;
    let mut module = overrides::resolve(module, &info, &front_end.specs, source)?;
    let info = placeholders::insert(&mut module)?;

    let (file_name, language) = (&path.display().to_string(), spv::SourceLanguage::WGSL);
    let debug_info = Some(spv::DebugInfo { source_code: text, file_name, language });
    let options = spv::Options { debug_info, ..writer_options(&module, front_end) };
    let words = placeholders::replace(&spv::write_vec(&module, &info, &options, None)?)?;
    Ok(Translation { words, overrides: declared })
}

/// Leaves out all that the chosen entry point does not use, so that only its own overrides need
/// values. As in SPIR-V, a lone entry point has every binding.
fn keep_one_entry_point(module: &mut Module, source: &Source) -> anyhow::Result<()> {
    let is_alone = module.entry_points.len() == 1;
    let chosen = entry_point(module, source)?;
    let mut entry = module.entry_points.swap_remove(chosen);
    for (handle, global) in module.global_variables.iter() {
        if is_alone && (global.binding.is_some() || global.space == naga::AddressSpace::Immediate) {
            // Compaction spares what has a name, as it must for `_ = buffer;`.
            let function = &mut entry.function;
            let mention =
                function.expressions.append(Expression::GlobalVariable(handle), Span::UNDEFINED);
            function.named_expressions.insert(mention, "declared".into());
        }
    }
    module.entry_points = vec![entry];
    compact(module, KeepUnused::No);
    Ok(())
}

/// The entry point that is named, or else `main`, the only one, or the first for a known stage.
fn entry_point(module: &Module, source: &Source) -> anyhow::Result<usize> {
    let stage = source.stage.map(|stage| match stage {
        Stage::Vertex => Ok(ShaderStage::Vertex),
        Stage::Fragment => Ok(ShaderStage::Fragment),
        Stage::Compute => Ok(ShaderStage::Compute),
        _ => Err(anyhow::anyhow!("WGSL has no {stage} shaders")),
    });
    let stage = stage.transpose()?;
    let entries = module.entry_points.iter().enumerate();
    let (indices, names): (Vec<_>, Vec<_>) = entries
        .filter(|(_, entry)| stage.is_none_or(|stage| stage == entry.stage))
        .map(|(index, entry)| (index, entry.name.as_str()))
        .unzip();
    let attributes = stage.map(|stage| format!("@{stage:?}").to_lowercase());
    let attributes = attributes.as_deref().unwrap_or("@compute, @fragment or @vertex");
    ensure!(!names.is_empty(), "no function is {attributes}");

    let named = |name: &str| names.iter().position(|&other| other == name);
    let choices = || names.join(", ");
    let found = match &source.entry {
        Some(name) => named(name).with_context(|| {
            format!("there is no entry point `{name}`; choose from {}", choices())
        }),
        None => (named("main").or((names.len() == 1 || stage.is_some()).then_some(0)))
            .with_context(|| format!("name an entry point with --entry: one of {}", choices())),
    };
    Ok(indices[found?])
}

fn writer_options(module: &Module, front_end: &FrontEnd) -> spv::Options<'static> {
    let clamp = if front_end.unchecked {
        BoundsCheckPolicy::Unchecked
    } else {
        BoundsCheckPolicy::Restrict
    };
    let has_descriptors = front_end.abi == Abi::Vulkan;
    let bounds_check_policies = BoundsCheckPolicies {
        index: clamp,
        binding_array: clamp,
        // The hardware checks an access against its descriptor.
        buffer: if has_descriptors { BoundsCheckPolicy::Unchecked } else { clamp },
        image_load: BoundsCheckPolicy::Unchecked,
    };
    let bounded = |(_, global): (_, &GlobalVariable)| {
        let ty = &module.types[global.ty].inner;
        let is_unbounded = matches!(ty, TypeInner::BindingArray { size: ArraySize::Dynamic, .. });
        let place = global.binding.filter(|_| is_unbounded && has_descriptors)?;
        let (descriptor_set, binding) = (place.group, place.binding);
        let binding_array_size = Some(UNBOUNDED_DESCRIPTORS);
        Some((place, spv::BindingInfo { descriptor_set, binding, binding_array_size }))
    };
    spv::Options {
        lang_version: (1, 3),
        // WebGPU's clip space has Y up, and Vulkan's has it down.
        flags: WriterFlags::DEBUG
            | WriterFlags::ADJUST_COORDINATE_SPACE
            | WriterFlags::CLAMP_FRAG_DEPTH,
        bounds_check_policies,
        binding_map: module.global_variables.iter().filter_map(bounded).collect(),
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::Native,
        // The optimizer never assumes that a loop ends.
        force_loop_bounding: false,
        ..Default::default()
    }
}

fn error_at(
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
