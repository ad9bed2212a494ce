//! What the name of an image instruction says: its operation, and which operands it has.

use crate::atomic::Atomic;
use crate::fault::Violation;

pub(super) struct Mnemonic {
    pub(super) operation: Operation,
    pub(super) suffixes: Suffixes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Load,
    Store,
    Atomic(Atomic),
    Size,
    Sample,
    Gather,
    Lod,
}

/// The operands that a name asks for.
#[derive(Default)]
pub(super) struct Suffixes {
    pub(super) offset: bool,
    pub(super) bias: bool,
    pub(super) compare: bool,
    pub(super) gradients: bool,
    pub(super) level: bool,
    pub(super) level_zero: bool,
    pub(super) clamp: bool,
}

impl Mnemonic {
    pub(super) fn parse(name: &'static str) -> Result<Self, Violation> {
        let unimplemented = Violation::Unimplemented(name);
        let rest = name.trim_start_matches("image_");
        let (op_name, suffix) = rest.split_once('_').unwrap_or((rest, ""));
        let mut suffixes = Suffixes::default();
        let operation = match (op_name, suffix) {
            ("atomic", _) => {
                let atomic = Atomic::from_name(suffix).ok_or(unimplemented)?;
                return Ok(Self { operation: Operation::Atomic(atomic), suffixes });
            }
            ("get", "resinfo") => {
                suffixes.level = true;
                return Ok(Self { operation: Operation::Size, suffixes });
            }
            ("get", "lod") => return Ok(Self { operation: Operation::Lod, suffixes }),
            ("load", _) => Operation::Load,
            ("store", _) => Operation::Store,
            ("sample", _) => Operation::Sample,
            ("gather4", _) => Operation::Gather,
            _ => return Err(unimplemented),
        };
        for letter in suffix.split_terminator('_') {
            *match letter {
                "o" => &mut suffixes.offset,
                "b" => &mut suffixes.bias,
                "c" => &mut suffixes.compare,
                "d" | "cd" => &mut suffixes.gradients,
                "l" | "mip" => &mut suffixes.level,
                "lz" => &mut suffixes.level_zero,
                "cl" => &mut suffixes.clamp,
                _ => return Err(unimplemented),
            } = true;
        }
        Ok(Self { operation, suffixes })
    }
}

impl Operation {
    pub(super) fn has_sampler(self) -> bool {
        matches!(self, Self::Sample | Self::Gather | Self::Lod)
    }
}
