#![doc = include_str!("../README.md")]

mod class;
mod constructors;
mod detail;
mod effects;
mod encode;
mod inst;
mod lowering_contract;
mod mask_op;
mod op;
mod operand;
mod record;
mod reg;
mod resources;
mod syntax_error;
mod text;

pub use class::{Bank, RegClass};
pub use detail::{
    Access, Alu, Barrier, Detail, Dpp, Export, Image, Interp, Memory, MemoryScope, ReduceOp, Scan,
    ScanKind, Sdwa, Storage,
};
pub use encode::{Encoder, Unencodable};
pub use inst::{Inst, Mode, SourceLine};
pub use lanefold_isa::{Dim, Select};
pub use mask_op::MaskOp;
pub use op::{Op, Pseudo};
pub use operand::{Def, Operand, Source, Value};
pub use reg::{Reg, RegRange};
pub use resources::{Resources, Stage};
pub use syntax_error::SyntaxError;
