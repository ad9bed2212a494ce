//! The `NT_AMDGPU_METADATA` note, from which the runtime learns a kernel's arguments.
//!
//! The format has no place for sets and bindings, so they travel in the arguments' names.

use lanefold_isa::{Feature, Target};
use serde::{Deserialize, Serialize};

use super::descriptor::Descriptor;
use crate::error::ReadError;
use crate::interface::{Abi, Argument, ArgumentKind, BufferName, Interface, Stage, UserData};
use crate::metadata::Metadata;
use crate::usage::Usage;

/// Code object version 5 states its metadata as version 1.2.
const VERSION: [u32; 2] = [1, 2];
const MAX_WORKGROUP_SIZE: u32 = 1024;
const PUSH_CONSTANTS: &str = "push_constants";
const WORKGROUP_COUNTS: [&str; 3] =
    ["hidden_block_count_x", "hidden_block_count_y", "hidden_block_count_z"];

#[derive(Serialize, Deserialize)]
pub(crate) struct Note {
    #[serde(rename = "amdhsa.kernels", default)]
    kernels: Vec<Kernel>,
    #[serde(rename = "amdhsa.target", default)]
    target: String,
    #[serde(rename = "amdhsa.version")]
    version: [u32; 2],
}

impl Note {
    pub(crate) fn new(target: Target, kernels: &[Metadata]) -> Self {
        let features = if target.has(Feature::Xnack) { ":xnack-" } else { "" };
        Self {
            kernels: kernels.iter().map(Kernel::new).collect(),
            target: format!("amdgcn-amd-amdhsa--{}{features}", target.name()),
            version: VERSION,
        }
    }

    /// The kernels, unless the note has a major version with other rules.
    pub(crate) fn into_kernels(self) -> Result<Vec<Kernel>, ReadError> {
        let [major, _] = self.version;
        if major == VERSION[0] { Ok(self.kernels) } else { Err(ReadError::UnknownVersion(major)) }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Kernel {
    #[serde(rename = ".agpr_count", skip_serializing_if = "Option::is_none")]
    accumulators: Option<u32>,
    #[serde(rename = ".args")]
    arguments: Vec<NoteArgument>,
    #[serde(rename = ".group_segment_fixed_size")]
    lds_bytes: u32,
    #[serde(rename = ".kernarg_segment_align")]
    argument_alignment: u32,
    #[serde(rename = ".kernarg_segment_size")]
    argument_bytes: u32,
    #[serde(rename = ".kind", skip_serializing)]
    pub(crate) kind: KernelKind,
    #[serde(rename = ".max_flat_workgroup_size")]
    max_workgroup_size: u32,
    #[serde(rename = ".name")]
    name: String,
    #[serde(rename = ".private_segment_fixed_size")]
    scratch_bytes_per_lane: u32,
    #[serde(rename = ".reqd_workgroup_size", skip_serializing_if = "Option::is_none")]
    workgroup_size: Option<[u32; 3]>,
    #[serde(rename = ".sgpr_count")]
    sgprs: u32,
    #[serde(rename = ".sgpr_spill_count")]
    spilled_sgprs: u32,
    /// The symbol of the kernel descriptor.
    #[serde(rename = ".symbol")]
    pub(crate) symbol: String,
    #[serde(rename = ".uniform_work_group_size")]
    whole_workgroups: u32,
    #[serde(rename = ".uses_dynamic_stack")]
    dynamic_stack: bool,
    #[serde(rename = ".vgpr_count")]
    vgprs: u32,
    #[serde(rename = ".vgpr_spill_count")]
    spilled_vgprs: u32,
    #[serde(rename = ".wavefront_size")]
    lanes: u32,
}

/// Who launches a kernel: its user, or the runtime as it loads or unloads the object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum KernelKind {
    #[default]
    Normal,
    Init,
    Fini,
}

impl Kernel {
    fn new(kernel: &Metadata) -> Self {
        let Metadata { interface, usage, .. } = kernel;
        let workgroup_size = match &interface.stage {
            Stage::Compute(compute) => compute.workgroup_size,
            _ => None,
        };
        let invocations = |size: [u32; 3]| size.into_iter().fold(1, u32::saturating_mul);
        Self {
            arguments: interface.arguments.iter().map(NoteArgument::new).collect(),
            lds_bytes: interface.lds_bytes,
            argument_alignment: 8,
            argument_bytes: interface.argument_bytes(),
            kind: KernelKind::Normal,
            max_workgroup_size: workgroup_size.map_or(MAX_WORKGROUP_SIZE, invocations),
            name: interface.name.clone(),
            scratch_bytes_per_lane: usage.scratch_bytes_per_lane,
            workgroup_size,
            sgprs: usage.sgprs,
            spilled_sgprs: usage.spilled_sgprs,
            symbol: symbol_name(interface) + ".kd",
            whole_workgroups: 1,
            dynamic_stack: usage.dynamic_stack,
            vgprs: usage.vgprs,
            accumulators: kernel.target.has(Feature::Accumulators).then_some(usage.accumulators),
            spilled_vgprs: usage.spilled_vgprs,
            lanes: kernel.wave.lanes(),
        }
    }

    /// Joins the note with the kernel's descriptor, which takes precedence, as the hardware
    /// reads only that. The caller fills in where the code lies.
    pub(crate) fn into_metadata(self, target: Target, descriptor: &Descriptor) -> Metadata {
        let registers = descriptor.registers();
        let stage = Stage::Compute(registers.decode_compute_stage(self.workgroup_size));
        let mut interface = Interface::new(self.name, Abi::Hsa, stage);
        interface.float_mode = registers.decode_float_mode();
        interface.lds_bytes = descriptor.lds_bytes();
        interface.writes_memory = true;
        interface.arguments = self.arguments.into_iter().map(NoteArgument::into_argument).collect();
        let push_constants =
            interface.arguments.iter().find(|it| it.kind == ArgumentKind::PushConstants);
        interface.push_constant_bytes = push_constants.map_or(0, |argument| argument.bytes);
        for content in descriptor.user_data() {
            interface.push_user_sgpr(content);
        }
        for _ in interface.user_sgpr_count()..registers.user_sgprs() {
            interface.push_user_sgpr(UserData::Padding);
        }
        let usage = Usage {
            wgp_mode: registers.wgp_mode(),
            dynamic_stack: self.dynamic_stack,
            vgprs: self.vgprs,
            accumulators: self.accumulators.unwrap_or(0),
            sgprs: self.sgprs,
            scratch_bytes_per_lane: descriptor.scratch_bytes_per_lane(),
            spilled_vgprs: self.spilled_vgprs,
            spilled_sgprs: self.spilled_sgprs,
        };
        Metadata { registers, ..Metadata::new(target, descriptor.wave(), interface, usage, 0) }
    }
}

#[derive(Serialize, Deserialize)]
struct NoteArgument {
    #[serde(rename = ".address_space", default, skip_serializing_if = "Option::is_none")]
    address_space: Option<String>,
    #[serde(rename = ".name", default, skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(rename = ".offset")]
    offset: u32,
    #[serde(rename = ".size")]
    bytes: u32,
    #[serde(rename = ".value_kind")]
    value_kind: String,
}

impl NoteArgument {
    fn new(argument: &Argument) -> Self {
        let named = |prefix: &str, BufferName { set, binding, element }: BufferName| {
            Some(format!("{prefix}_{set}_{binding}_{element}"))
        };
        let (value_kind, name) = match &argument.kind {
            ArgumentKind::Buffer(buffer) => ("global_buffer", named("buffer", *buffer)),
            ArgumentKind::BufferSize(buffer) => ("by_value", named("size", *buffer)),
            ArgumentKind::PushConstants => ("by_value", Some(PUSH_CONSTANTS.to_owned())),
            ArgumentKind::WorkgroupCount(axis) => {
                (*WORKGROUP_COUNTS.get(*axis as usize).unwrap_or(&"hidden_none"), None)
            }
            ArgumentKind::Foreign(kind) => (kind.as_str(), None),
        };
        Self {
            address_space: (value_kind == "global_buffer").then(|| "global".to_owned()),
            name,
            offset: argument.offset,
            bytes: argument.bytes,
            value_kind: value_kind.to_owned(),
        }
    }

    fn into_argument(self) -> Argument {
        let name = self.name.as_deref().unwrap_or_default();
        let kind = if let Some(axis) = WORKGROUP_COUNTS.iter().position(|it| *it == self.value_kind)
        {
            ArgumentKind::WorkgroupCount(axis as u32)
        } else if let Some(buffer) = parse_buffer_name(name, "buffer_") {
            ArgumentKind::Buffer(buffer)
        } else if let Some(buffer) = parse_buffer_name(name, "size_") {
            ArgumentKind::BufferSize(buffer)
        } else if name == PUSH_CONSTANTS {
            ArgumentKind::PushConstants
        } else {
            ArgumentKind::Foreign(self.value_kind)
        };
        Argument::new(self.offset, self.bytes, kind)
    }
}

/// The symbol of a shader's code. ELF cannot hold a name with a zero byte in it.
pub(crate) fn symbol_name(interface: &Interface) -> String {
    interface.name.replace('\0', "_")
}

fn parse_buffer_name(name: &str, prefix: &str) -> Option<BufferName> {
    let mut numbers = name.strip_prefix(prefix)?.splitn(3, '_').map(|number| number.parse().ok());
    Some(BufferName::new(numbers.next()??, numbers.next()??, numbers.next()??))
}
