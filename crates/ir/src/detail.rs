//! Modifiers and memory semantics: what an instruction says beyond its operands, in terms that hold
//! on every generation.

use std::fmt;
use std::str::FromStr;

use bitflags::bitflags;
use lanefold_isa::{Dim, Select};

use crate::record::{flag_fields, keyword_field, keywords, record};
use crate::syntax_error::SyntaxError;

macro_rules! details {
    ($($(#[$doc:meta])* $variant:ident = $name:ident,)*) => {
        /// What an instruction says beyond its operands.
        ///
        /// The immediate of a scalar instruction such as `s_sendmsg` is a constant operand.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Detail {
            /// Nothing.
            #[default]
            None,
            $($(#[$doc])* $variant($variant),)*
        }

        impl Detail {
            $(
                #[doc = concat!("The [`", stringify!($variant), "`] record, if that is what this is.")]
                #[inline]
                pub const fn $name(self) -> Option<$variant> {
                    if let Self::$variant(record) = self { Some(record) } else { None }
                }
            )*
        }

        $(impl From<$variant> for Detail {
            #[inline]
            fn from(record: $variant) -> Self {
                Self::$variant(record)
            }
        })*

        impl fmt::Display for Detail {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    Self::None => Ok(()),
                    $(Self::$variant(record) => write!(f, "{}({record})", stringify!($name)),)*
                }
            }
        }

        impl FromStr for Detail {
            type Err = SyntaxError;

            fn from_str(text: &str) -> Result<Self, SyntaxError> {
                match text.strip_suffix(')').and_then(|text| text.split_once('(')) {
                    $(Some((stringify!($name), fields)) => fields.parse().map(Self::$variant),)*
                    _ => Err(SyntaxError::expected(concat!("one of", $(" ", stringify!($name), "(..)"),*), text)),
                }
            }
        }
    };
}

details! {
    /// Modifiers of a vector ALU instruction.
    Alu = alu,
    /// The first source comes from another lane.
    Dpp = dpp,
    /// Sources and result are parts of registers.
    Sdwa = sdwa,
    /// A scalar, buffer, flat, global, scratch or LDS access.
    Memory = memory,
    /// An image access.
    Image = image,
    /// An export.
    Export = export,
    /// Interpolation, or the load of an attribute.
    Interp = interp,
    /// A barrier.
    Barrier = barrier,
    /// A reduction or a scan.
    Scan = scan,
}

record! {
    /// Modifiers of a vector ALU instruction. In a mask, bit `n` stands for source `n`.
    pub struct Alu {
        /// The sources to negate; of packed ones, the low halves.
        neg: u8,
        /// The sources whose absolute value is taken, before negation.
        abs: u8,
        /// The packed sources whose high halves are negated.
        neg_hi: u8,
        /// The sources whose high half is read; bit 3 writes the result's.
        op_sel: u8,
        /// The packed sources whose high half feeds the high half of the result.
        op_sel_hi: u8,
        /// The hardware's output modifier: 1 doubles, 2 quadruples, 3 halves.
        omod: u8,
        /// Saturates the result.
        clamp: bool,
    }
}

record! {
    /// Data-parallel primitives: the first source comes from another lane.
    pub struct Dpp {
        /// The hardware's `dpp_ctrl`, or the eight lane selects of DPP8.
        control: u32,
        /// Whether this is DPP8.
        eight: bool,
        /// The rows that are not written: the complement of the hardware's `row_mask`.
        rows_off: u8,
        /// The banks that are not written: the complement of the hardware's `bank_mask`.
        banks_off: u8,
        /// Reads zero where there is no source lane, rather than not writing.
        bound_ctrl: bool,
        /// Reads inactive lanes too.
        fetch_inactive: bool,
        /// As in [`Alu`].
        neg: u8,
        /// As in [`Alu`].
        abs: u8,
    }
}

keyword_field!(Select {
    Dword = "dword",
    Byte0 = "byte0",
    Byte1 = "byte1",
    Byte2 = "byte2",
    Byte3 = "byte3",
    Word0 = "word0",
    Word1 = "word1",
});

record! {
    /// Sub-dword addressing.
    pub struct Sdwa {
        /// The part of the result that is written.
        dst: Select,
        /// Keeps the rest of the result's register, rather than clearing it.
        preserve: bool,
        /// The part of the first source that is read.
        src0: Select,
        /// The part of the second source that is read.
        src1: Select,
        /// The sources that are sign-extended.
        sext: u8,
        /// As in [`Alu`].
        neg: u8,
        /// As in [`Alu`].
        abs: u8,
        /// As in [`Alu`].
        omod: u8,
        /// As in [`Alu`].
        clamp: bool,
    }
}

bitflags! {
    /// Storage classes. Accesses with no class in common never alias.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Storage: u16 {
        /// Buffers, through descriptors or addresses.
        const BUFFER = 1;
        /// Images.
        const IMAGE = 1 << 1;
        /// Workgroup memory.
        const SHARED = 1 << 2;
        /// A lane's own arrays, in scratch.
        const PRIVATE = 1 << 3;
        /// Spilled registers, in scratch.
        const SPILL = 1 << 4;
        /// Outputs in the rings between stages.
        const OUTPUT = 1 << 5;
    }

    /// What an instruction does to memory. An atomic both reads and writes.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Access: u16 {
        /// It reads.
        const READ = 1;
        /// It writes.
        const WRITE = 1 << 1;
        /// Nothing writes this memory while the shader runs, so the read can move freely.
        const CONSTANT = 1 << 2;
        /// It stays, and in its place among other accesses.
        const VOLATILE = 1 << 3;
        /// Non-temporal: the data is unlikely to be used again soon.
        const STREAMING = 1 << 4;
        /// The address is swizzled by lane.
        const SWIZZLED = 1 << 5;
    }
}

flag_fields!(Storage, Access);

impl Storage {
    /// Device memory: buffers and images, which may alias.
    pub const DEVICE: Self = Self::BUFFER.union(Self::IMAGE);
}

keywords! {
    /// A memory or execution scope (LLVM's sync scope): who must see an access, or take part in a
    /// barrier. It decides the cache bits.
    #[derive(PartialOrd, Ord)]
    pub enum MemoryScope {
        /// The lane itself.
        Lane = "lane",
        /// The wave.
        Wave = "wave",
        /// The workgroup.
        Workgroup = "workgroup",
        /// The whole device.
        Device = "device",
    }
}

record! {
    /// A scalar, buffer, flat, global, scratch or LDS access. An atomic returns its old value if
    /// it has a def.
    pub struct Memory {
        /// The constant offset in bytes; for LDS accesses with two addresses, `offset0`.
        offset: i32,
        /// For LDS accesses with two addresses, `offset1`.
        offset1: u8,
        /// The storage classes that it may touch.
        storage: Storage,
        /// What it does there.
        access: Access,
        /// Its memory scope: who must see it.
        reach: MemoryScope,
        /// The vector address holds a byte offset.
        offen: bool,
        /// The vector address holds an index, ahead of any offset.
        idxen: bool,
        /// The vector address is 64 bits wide.
        addr64: bool,
        /// The target's own format code, for typed buffer accesses.
        format: u8,
        /// It reaches the global data share, not LDS.
        gds: bool,
        /// A register after the data gets a residency code. All are tied, and start as zero.
        tfe: bool,
    }
}

keyword_field!(Dim {
    D1 = "1d",
    D2 = "2d",
    D3 = "3d",
    Cube = "cube",
    D1Array = "1d_array",
    D2Array = "2d_array",
    D2Msaa = "2d_msaa",
    D2MsaaArray = "2d_msaa_array",
});

record! {
    /// An image access. Several address operands stand for the non-sequential address (NSA)
    /// encoding.
    pub struct Image {
        /// The components that are read or written.
        dmask: u8,
        /// The shape of the image.
        dim: Dim,
        /// What it does to the image.
        access: Access,
        /// Its memory scope: who must see it.
        reach: MemoryScope,
        /// Coordinates count texels.
        unorm: bool,
        /// Addresses are 16 bits wide.
        a16: bool,
        /// Data is 16 bits wide.
        d16: bool,
        /// A register after the data gets a residency code. All are tied, and start as zero.
        tfe: bool,
    }
}

record! {
    /// An export. It has four operands, of which unused ones are undefined.
    pub struct Export {
        /// The hardware's export target: 0 is `mrt0`, 8 `mrtz`, 12 `pos0`, 32 `param0`.
        target: u8,
        /// The hardware's mask of enabled channels.
        enable: u8,
        /// The first two operands each hold two 16-bit channels.
        compressed: bool,
        /// The last export of its kind.
        done: bool,
        /// exec says which pixels live.
        valid_mask: bool,
    }
}

record! {
    /// Interpolation, or the load of an attribute.
    pub struct Interp {
        /// The attribute.
        attribute: u8,
        /// Its component.
        channel: u8,
        /// The high half of a 16-bit pair.
        high: bool,
    }
}

record! {
    /// A barrier.
    pub struct Barrier {
        /// The execution scope: who waits here for the others.
        execution: MemoryScope,
        /// The memory scope: for whom accesses are ordered.
        reach: MemoryScope,
        /// The storage classes whose accesses are ordered.
        storage: Storage,
        /// Later accesses stay after it.
        acquire: bool,
        /// Earlier accesses stay before it.
        release: bool,
    }
}

keywords! {
    /// Which lanes' values a [`Scan`] combines for each lane.
    pub enum ScanKind {
        /// All in its cluster.
        Reduce = "reduce",
        /// Its own, and those of lower lanes.
        Inclusive = "inclusive",
        /// Those of lower lanes.
        Exclusive = "exclusive",
    }
}

keywords! {
    /// A reduction operation: how a [`Scan`] combines two values.
    pub enum ReduceOp {
        /// Integer addition.
        IAdd = "iadd",
        /// Integer multiplication.
        IMul = "imul",
        /// Float addition.
        FAdd = "fadd",
        /// Float multiplication.
        FMul = "fmul",
        /// The signed minimum.
        SMin = "smin",
        /// The unsigned minimum.
        UMin = "umin",
        /// The float minimum.
        FMin = "fmin",
        /// The signed maximum.
        SMax = "smax",
        /// The unsigned maximum.
        UMax = "umax",
        /// The float maximum.
        FMax = "fmax",
        /// Bitwise and.
        And = "and",
        /// Bitwise or.
        Or = "or",
        /// Bitwise exclusive or.
        Xor = "xor",
    }
}

record! {
    /// A reduction or a scan over the active lanes.
    pub struct Scan {
        /// Which lanes count.
        kind: ScanKind,
        /// How values are combined.
        combine: ReduceOp,
        /// The size of a value: 1, 2, 4 or 8. Bits of the source beyond it are ignored.
        bytes: u8,
        /// The lanes in each cluster of a reduction, a power of two; zero for the whole wave.
        cluster: u8,
    }
}
