#![doc = include_str!("../README.md")]
#![no_std]

extern crate alloc;

pub mod bvh;
mod bytes;
mod decode;
pub mod descriptor;
mod dual;
mod effects;
mod encode;
mod encoding;
mod error;
mod form;
mod immediate;
mod instruction;
mod isa;
mod latency;
mod lines;
mod matrix;
mod modifier;
mod numbering;
mod opcode;
mod operand;
mod program;
mod properties;
mod register;
mod relations;
mod shape;
mod spelling;
mod tables;
mod target;
mod text;
mod unit;

pub use bytes::{PartialWord, words_from_bytes};
pub use effects::Implicit;
pub use encode::Words;
pub use encoding::Encoding;
pub use error::{DecodeError, EncodeError, Problem};
pub use form::{Accepts, Form, Slot};
pub use immediate::{
    Delay, DelayAlu, DepCtr, Dependency, Dim, DppControl, ExportTarget, HwReg, Message, Select,
    Waitcnt,
};
pub use instruction::Instruction;
pub use isa::Isa;
pub use latency::LatencyClass;
pub use matrix::{MatrixShape, Number};
pub use modifier::Modifier;
pub use operand::{Inline, Operand, Role, Type};
pub use program::{Label, Program, ProgramError};
pub use register::{Half, Register, RegisterFile};
pub use tables::Opcode;
pub use target::{
    Counter, Feature, Generation, Limiter, Occupancy, Property, Quirk, Target, UnknownTarget,
    Usage, WaveSize,
};
pub use text::{ParseError, ParseErrors};
pub use unit::Unit;
