//! The shader interface: the entry point, its execution modes, and its inputs and outputs.

mod barycentrics;
mod built_ins;
mod captures;
mod entry_point;
mod info;
mod inputs;
mod interpolation;
mod locations;
mod outputs;
mod primitives;
mod ray_built_ins;

pub(crate) use self::built_ins::check_built_in;
pub(crate) use self::entry_point::{choose_entry_point, for_each_mode, require_stage, stage_of};
pub(crate) use self::info::ShaderInfo;
pub(crate) use self::inputs::Inputs;
pub(crate) use self::outputs::Outputs;
pub(crate) use self::primitives::set_mesh_outputs;
