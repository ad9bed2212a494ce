//! Why an instruction cannot be encoded or decoded.
//!
//! The messages are written out, as a derive macro would take longer to build than this crate.

use core::fmt;

use crate::encoding::Encoding;
use crate::form::Accepts;
use crate::modifier::Modifier;
use crate::register::Register;
use crate::spelling::spelling;
use crate::tables::Opcode;
use crate::target::Target;

/// Why a target cannot encode an instruction.
///
/// Where an operation has several forms, this tells of the one that came closest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EncodeError {
    pub(crate) target: Target,
    pub(crate) opcode: Opcode,
    pub(crate) operand: Option<u8>,
    pub(crate) problem: Problem,
}

impl EncodeError {
    /// The operation.
    pub fn opcode(&self) -> Opcode {
        self.opcode
    }

    /// The operand at fault, counted from zero, if one is.
    pub fn operand(&self) -> Option<usize> {
        self.operand.map(usize::from)
    }

    /// What is wrong.
    pub fn problem(&self) -> Problem {
        self.problem
    }
}

impl fmt::Display for EncodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}: ", self.opcode, self.target)?;
        if let Some(index) = self.operand() {
            write!(f, "operand {} ", index + 1)?;
        }
        self.problem.fmt(f)
    }
}

impl core::error::Error for EncodeError {}

/// What is wrong with an instruction, or with one of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Problem {
    /// The target lacks the operation.
    NoSuchOpcode,
    /// The operation lacks the encoding that was asked for.
    NoSuchEncoding(Encoding),
    /// The operation takes this many operands.
    OperandCount(u8),
    /// The operand is none of the kinds that its slot accepts.
    Kind(Accepts),
    /// The operand must be what the text says.
    Expected(&'static str),
    /// The operand must be this many registers.
    Width(u8),
    /// An NSA address must have this many parts, of which the last is so many registers.
    AddressParts(u8, u8),
    /// The number of the operand's first register must be a multiple of this.
    Alignment(u8),
    /// The target lacks this register, or the end of this tuple.
    NoSuchRegister(Register),
    /// The operand must lie between these two numbers.
    Range(i64, i64),
    /// The operand needs a literal other than the one that an earlier operand needs.
    SecondLiteral,
    /// The instruction reads more than this many scalar registers and literals.
    ConstantBus(u8),
    /// No form of the operation has this modifier together with all the others.
    UnknownModifier(Modifier),
    /// The instruction cannot do without this modifier.
    MissingModifier(Modifier),
    /// A modifier must lie between these two numbers.
    ModifierRange(Modifier, i64, i64),
    /// A modifier has a value that means nothing here.
    ModifierValue(Modifier),
    /// The instruction breaks the rule that the text states.
    Rule(&'static str),
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = |count: u8| if count == 1 { "" } else { "s" };
        let name = |modifier| spelling(modifier).0;
        match *self {
            Self::NoSuchOpcode => write!(f, "the target has no such instruction"),
            Self::NoSuchEncoding(it) => write!(f, "the instruction has no {it:?} encoding"),
            Self::OperandCount(count) => {
                write!(f, "the instruction takes {count} operand{}", plural(count))
            }
            Self::Kind(accepts) => write!(f, "must be {}", Kinds(accepts)),
            Self::Expected(what) => write!(f, "must be {what}"),
            Self::Width(count) => write!(f, "must be {count} register{} wide", plural(count)),
            Self::AddressParts(count, last) => {
                write!(f, "must list {count} parts, the last of them {last} wide")
            }
            Self::Alignment(step) => write!(f, "must start at a multiple of {step}"),
            Self::NoSuchRegister(it) => write!(f, "is {it}, which the target does not have"),
            Self::Range(low, high) => write!(f, "must lie between {low} and {high}"),
            Self::SecondLiteral => {
                write!(f, "needs a second literal, but an instruction has only one")
            }
            Self::ConstantBus(limit) => write!(
                f,
                "the constant bus carries only {limit} different scalar register{s} or literal{s}",
                s = plural(limit)
            ),
            Self::UnknownModifier(it) => {
                write!(f, "the instruction does not take `{}` here", name(it))
            }
            Self::MissingModifier(it) => write!(f, "the instruction needs `{}`", name(it)),
            Self::ModifierRange(it, low, high) => {
                write!(f, "`{}` must lie between {low} and {high}", name(it))
            }
            Self::ModifierValue(it) => write!(f, "`{}` cannot have this value here", name(it)),
            Self::Rule(rule) => f.write_str(rule),
        }
    }
}

impl core::error::Error for Problem {}

/// Lists in words what a slot accepts.
struct Kinds(Accepts);

impl fmt::Display for Kinds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = [
            (Accepts::VGPR, "a vector register"),
            (Accepts::AGPR, "an accumulator register"),
            (Accepts::SGPR, "a scalar register"),
            (Accepts::M0, "m0"),
            (Accepts::EXEC, "exec"),
            (Accepts::NULL, "null"),
            (Accepts::INLINE, "an inline constant"),
            (Accepts::LITERAL, "a literal"),
        ];
        let accepted = names.iter().filter(|name| self.0.contains(name.0));
        let count = accepted.clone().count();
        for (index, (_, name)) in accepted.enumerate() {
            let before = if index == 0 {
                ""
            } else if index + 1 == count {
                " or "
            } else {
                ", "
            };
            write!(f, "{before}{name}")?;
        }
        Ok(())
    }
}

/// Why words are no instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DecodeError {
    /// The words end before the instruction does.
    Truncated,
    /// No instruction of the target starts with this word.
    UnknownOpcode(u32),
    /// The words have this operation's opcode, but set a reserved bit, or hold operands that it
    /// cannot take.
    Malformed(Opcode),
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Truncated => write!(f, "the code ends in the middle of an instruction"),
            Self::UnknownOpcode(word) => write!(f, "no instruction starts with {word:#010x}"),
            Self::Malformed(opcode) => {
                write!(f, "{opcode} has reserved bits set, or operands that it cannot take")
            }
        }
    }
}

impl core::error::Error for DecodeError {}
