//! The opcodes of each format of memory instruction.

use lanefold_hir::Atomic;
use lanefold_ir::Bank;
use lanefold_isa::Opcode::{self, *};
use lanefold_isa::{Feature, Target};

/// A format of memory instruction, with its own way to give an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MemoryFormat {
    /// `s_load`, from an address.
    Smem,
    /// `s_buffer_load`, through a descriptor.
    SmemBuffer,
    Mubuf,
    Global,
    Flat,
    Scratch,
    Ds,
}

/// The sizes in bytes that vector accesses come in, in the order of the tables below.
const VECTOR_SIZES: [u32; 6] = [1, 2, 4, 8, 12, 16];
const SCALAR_SIZES: [u32; 6] = [4, 8, 12, 16, 32, 64];

impl MemoryFormat {
    /// The format that reaches a 64-bit address.
    pub(crate) fn for_global(target: Target, smem: bool) -> Self {
        if smem {
            Self::Smem
        } else if target.has(Feature::GlobalAndScratch) {
            Self::Global
        } else if target.has(Feature::Flat) {
            Self::Flat
        } else {
            Self::Mubuf
        }
    }

    /// The bank of what it loads and stores.
    pub(crate) fn data_bank(self) -> Bank {
        if self.is_smem() { Bank::Scalar } else { Bank::Vector }
    }

    pub(crate) fn is_smem(self) -> bool {
        matches!(self, Self::Smem | Self::SmemBuffer)
    }

    pub(crate) fn sizes(self) -> [u32; 6] {
        if self.is_smem() { SCALAR_SIZES } else { VECTOR_SIZES }
    }

    #[rustfmt::skip]
    pub(crate) fn load(self, bytes: u32) -> Option<Opcode> {
        self.by_size(bytes, &match self {
            Self::Smem => [s_load_dword, s_load_dwordx2, s_load_dwordx3, s_load_dwordx4, s_load_dwordx8, s_load_dwordx16],
            Self::SmemBuffer => [s_buffer_load_dword, s_buffer_load_dwordx2, s_buffer_load_dwordx3, s_buffer_load_dwordx4, s_buffer_load_dwordx8, s_buffer_load_dwordx16],
            Self::Mubuf => [buffer_load_ubyte, buffer_load_ushort, buffer_load_dword, buffer_load_dwordx2, buffer_load_dwordx3, buffer_load_dwordx4],
            Self::Global => [global_load_ubyte, global_load_ushort, global_load_dword, global_load_dwordx2, global_load_dwordx3, global_load_dwordx4],
            Self::Flat => [flat_load_ubyte, flat_load_ushort, flat_load_dword, flat_load_dwordx2, flat_load_dwordx3, flat_load_dwordx4],
            Self::Scratch => [scratch_load_ubyte, scratch_load_ushort, scratch_load_dword, scratch_load_dwordx2, scratch_load_dwordx3, scratch_load_dwordx4],
            Self::Ds => [ds_read_u8, ds_read_u16, ds_read_b32, ds_read_b64, ds_read_b96, ds_read_b128],
        })
    }

    /// The load that extends the sign of a byte or a short.
    pub(crate) fn signed_load(self, bytes: u32) -> Option<Opcode> {
        let opcodes = match self {
            Self::Smem | Self::SmemBuffer => return None,
            Self::Mubuf => [buffer_load_sbyte, buffer_load_sshort],
            Self::Global => [global_load_sbyte, global_load_sshort],
            Self::Flat => [flat_load_sbyte, flat_load_sshort],
            Self::Scratch => [scratch_load_sbyte, scratch_load_sshort],
            Self::Ds => [ds_read_i8, ds_read_i16],
        };
        self.by_size(bytes, &opcodes)
    }

    #[rustfmt::skip]
    pub(crate) fn store(self, bytes: u32) -> Option<Opcode> {
        self.by_size(bytes, &match self {
            Self::Smem | Self::SmemBuffer => return match bytes {
                4 => Some(s_buffer_store_dword),
                8 => Some(s_buffer_store_dwordx2),
                16 => Some(s_buffer_store_dwordx4),
                _ => None,
            },
            Self::Mubuf => [buffer_store_byte, buffer_store_short, buffer_store_dword, buffer_store_dwordx2, buffer_store_dwordx3, buffer_store_dwordx4],
            Self::Global => [global_store_byte, global_store_short, global_store_dword, global_store_dwordx2, global_store_dwordx3, global_store_dwordx4],
            Self::Flat => [flat_store_byte, flat_store_short, flat_store_dword, flat_store_dwordx2, flat_store_dwordx3, flat_store_dwordx4],
            Self::Scratch => [scratch_store_byte, scratch_store_short, scratch_store_dword, scratch_store_dwordx2, scratch_store_dwordx3, scratch_store_dwordx4],
            Self::Ds => [ds_write_b8, ds_write_b16, ds_write_b32, ds_write_b64, ds_write_b96, ds_write_b128],
        })
    }

    /// The store that takes a byte or a short from the high half of its register.
    pub(crate) fn d16_hi_store(self, bytes: u32) -> Option<Opcode> {
        let opcodes = match self {
            Self::Smem | Self::SmemBuffer | Self::Flat => return None,
            Self::Mubuf => [buffer_store_byte_d16_hi, buffer_store_short_d16_hi],
            Self::Global => [global_store_byte_d16_hi, global_store_short_d16_hi],
            Self::Scratch => [scratch_store_byte_d16_hi, scratch_store_short_d16_hi],
            Self::Ds => [ds_write_b8_d16_hi, ds_write_b16_d16_hi],
        };
        self.by_size(bytes, &opcodes)
    }

    fn by_size(self, bytes: u32, opcodes: &[Opcode]) -> Option<Opcode> {
        opcodes.get(self.sizes().iter().position(|&size| size == bytes)?).copied()
    }
}

/// The opcodes for one atomic operation, each for 32 and for 64 bits.
pub(crate) struct AtomicOpcodes {
    pub(crate) buffer: [Opcode; 2],
    pub(crate) global: [Opcode; 2],
    pub(crate) flat: [Opcode; 2],
    pub(crate) lds: [Opcode; 2],
    pub(crate) lds_returning: [Opcode; 2],
    pub(crate) image: Opcode,
}

#[rustfmt::skip]
pub(crate) fn atomic_opcodes(atomic: Atomic) -> Option<AtomicOpcodes> {
    let (buffer, global, flat, lds, lds_returning, image) = match atomic {
        Atomic::IAdd => ([buffer_atomic_add, buffer_atomic_add_x2], [global_atomic_add, global_atomic_add_x2], [flat_atomic_add, flat_atomic_add_x2], [ds_add_u32, ds_add_u64], [ds_add_rtn_u32, ds_add_rtn_u64], image_atomic_add),
        Atomic::ISub => ([buffer_atomic_sub, buffer_atomic_sub_x2], [global_atomic_sub, global_atomic_sub_x2], [flat_atomic_sub, flat_atomic_sub_x2], [ds_sub_u32, ds_sub_u64], [ds_sub_rtn_u32, ds_sub_rtn_u64], image_atomic_sub),
        Atomic::SMin => ([buffer_atomic_smin, buffer_atomic_smin_x2], [global_atomic_smin, global_atomic_smin_x2], [flat_atomic_smin, flat_atomic_smin_x2], [ds_min_i32, ds_min_i64], [ds_min_rtn_i32, ds_min_rtn_i64], image_atomic_smin),
        Atomic::UMin => ([buffer_atomic_umin, buffer_atomic_umin_x2], [global_atomic_umin, global_atomic_umin_x2], [flat_atomic_umin, flat_atomic_umin_x2], [ds_min_u32, ds_min_u64], [ds_min_rtn_u32, ds_min_rtn_u64], image_atomic_umin),
        Atomic::SMax => ([buffer_atomic_smax, buffer_atomic_smax_x2], [global_atomic_smax, global_atomic_smax_x2], [flat_atomic_smax, flat_atomic_smax_x2], [ds_max_i32, ds_max_i64], [ds_max_rtn_i32, ds_max_rtn_i64], image_atomic_smax),
        Atomic::UMax => ([buffer_atomic_umax, buffer_atomic_umax_x2], [global_atomic_umax, global_atomic_umax_x2], [flat_atomic_umax, flat_atomic_umax_x2], [ds_max_u32, ds_max_u64], [ds_max_rtn_u32, ds_max_rtn_u64], image_atomic_umax),
        Atomic::And => ([buffer_atomic_and, buffer_atomic_and_x2], [global_atomic_and, global_atomic_and_x2], [flat_atomic_and, flat_atomic_and_x2], [ds_and_b32, ds_and_b64], [ds_and_rtn_b32, ds_and_rtn_b64], image_atomic_and),
        Atomic::Or => ([buffer_atomic_or, buffer_atomic_or_x2], [global_atomic_or, global_atomic_or_x2], [flat_atomic_or, flat_atomic_or_x2], [ds_or_b32, ds_or_b64], [ds_or_rtn_b32, ds_or_rtn_b64], image_atomic_or),
        Atomic::Xor => ([buffer_atomic_xor, buffer_atomic_xor_x2], [global_atomic_xor, global_atomic_xor_x2], [flat_atomic_xor, flat_atomic_xor_x2], [ds_xor_b32, ds_xor_b64], [ds_xor_rtn_b32, ds_xor_rtn_b64], image_atomic_xor),
        Atomic::Exchange => ([buffer_atomic_swap, buffer_atomic_swap_x2], [global_atomic_swap, global_atomic_swap_x2], [flat_atomic_swap, flat_atomic_swap_x2], [ds_write_b32, ds_write_b64], [ds_wrxchg_rtn_b32, ds_wrxchg_rtn_b64], image_atomic_swap),
        Atomic::CompareExchange => ([buffer_atomic_cmpswap, buffer_atomic_cmpswap_x2], [global_atomic_cmpswap, global_atomic_cmpswap_x2], [flat_atomic_cmpswap, flat_atomic_cmpswap_x2], [ds_cmpstore_b32, ds_cmpstore_b64], [ds_cmpstore_rtn_b32, ds_cmpstore_rtn_b64], image_atomic_cmpswap),
        Atomic::FAdd => ([buffer_atomic_add_f32, buffer_atomic_add_f64], [global_atomic_add_f32, global_atomic_add_f64], [flat_atomic_add_f32, flat_atomic_add_f64], [ds_add_f32, ds_add_f64], [ds_add_rtn_f32, ds_add_rtn_f64], image_atomic_add_flt),
        Atomic::FMin => ([buffer_atomic_fmin, buffer_atomic_fmin_x2], [global_atomic_fmin, global_atomic_fmin_x2], [flat_atomic_fmin, flat_atomic_fmin_x2], [ds_min_f32, ds_min_f64], [ds_min_rtn_f32, ds_min_rtn_f64], image_atomic_fmin),
        Atomic::FMax => ([buffer_atomic_fmax, buffer_atomic_fmax_x2], [global_atomic_fmax, global_atomic_fmax_x2], [flat_atomic_fmax, flat_atomic_fmax_x2], [ds_max_f32, ds_max_f64], [ds_max_rtn_f32, ds_max_rtn_f64], image_atomic_fmax),
        Atomic::OrderedAdd => return None,
    };
    Some(AtomicOpcodes { buffer, global, flat, lds, lds_returning, image })
}
