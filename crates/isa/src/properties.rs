//! What an operation does, on every target that has it. Passes ask this, and never its name.

use crate::tables::Opcode::{self, *};
use crate::tables::schema::fact;
use crate::unit::Unit;

/// Declares a query for each fact, or union of facts.
macro_rules! queries {
    ($($(#[$doc:meta])* $name:ident = $($fact:ident)|+;)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name(self) -> bool {
            self.is($(fact::$fact)|+)
        }
    )*};
}

/// Memory.
impl Opcode {
    queries! {
        /// Whether it reads memory: a load, a sample or an atomic.
        may_load = LOAD | ATOMIC;
        /// Whether it writes memory: a store or an atomic.
        may_store = STORE | ATOMIC;
        /// Whether it reads and writes memory in one indivisible step.
        is_atomic = ATOMIC;
        /// Whether it is a store that may write less than a dword.
        is_subdword_store = SUBDWORD_STORE;
        /// Whether it is a buffer access that names its own format (MTBUF).
        is_typed_buffer_access = TYPED;
        /// Whether it is a scalar access through a buffer descriptor, rather than at an address.
        is_scalar_buffer_access = SCALAR_BUFFER;
        /// Whether it accesses LDS at two offsets, as `ds_read2_b32` does.
        has_two_offsets = TWO_ADDRESSES;
        /// Whether it moves data between memory and LDS, past the registers.
        is_lds_dma = LDS_DMA;
        /// Whether it is an image operation that goes through the sampler's queue.
        uses_sampler = SAMPLES;
        /// Whether it returns one channel of four texels.
        is_gather = GATHERS;
        /// Whether it asks for an image's size or level of detail, and reads no texel.
        is_image_query = QUERIES;
        /// Whether it takes implicit derivatives, and so needs whole-quad mode in a pixel shader.
        takes_derivatives = DERIVATIVES;
        /// Whether it intersects a ray with a node of a bounding volume hierarchy.
        traces_ray = TRACES_RAY;
        /// Whether it synchronizes workgroups: global wave sync (GWS), or an ordered count.
        is_global_sync = GLOBAL_SYNC;
    }
}

/// Control flow and hidden state.
impl Opcode {
    queries! {
        /// Whether it ends the wave.
        ends_program = ENDS_PROGRAM;
        /// Whether it reads `m0` on every target. [`Isa::implicit_reads`](crate::Isa::implicit_reads)
        /// adds those that read it on some.
        always_reads_m0 = READS_M0;
        /// Whether it accesses registers that `m0` selects, and no operand names.
        indexes_registers = INDEXES_REGISTERS;
    }

    /// Whether it may go on at another instruction than the next.
    #[inline]
    pub fn is_branch(self) -> bool {
        self.unit() == Unit::Branch && !self.ends_program()
    }

    /// Whether the wave can go on at the next instruction.
    #[inline]
    pub fn falls_through(self) -> bool {
        !self.ends_program()
            && !matches!(self, s_branch | s_setpc_b64 | s_rfe_b64 | s_rfe_restore_b64)
    }

    /// Whether it uses state that neither its operands nor a load or store account for: a mode, a
    /// clock, a cache, a counter, a message or an export. It must be neither moved nor removed.
    #[inline]
    pub fn has_side_effects(self) -> bool {
        self.is(fact::SIDE_EFFECTS)
            || matches!(self.unit(), Unit::Branch | Unit::Control | Unit::Export)
    }
}

/// Arithmetic.
impl Opcode {
    queries! {
        /// Whether it always reads its destination: to compute with it, or to keep part of it.
        /// [`Isa::ties_result`](crate::Isa::ties_result) is true of the first kind alone.
        reads_destination = READS_DST;
        /// Whether it also writes a register that it names as a source, as `v_swap_b32` does.
        writes_source = WRITES_SRC0 | WRITES_ADDRESS;
        /// Whether it sets SCC exactly if its result is not zero.
        sets_scc_if_nonzero = TESTS_RESULT;
        /// Whether it is a vector comparison, whose result has a bit for each active lane.
        is_vector_compare = COMPARES_LANES;
        /// Whether its last source is a lane mask: a condition, or a carry.
        reads_lane_mask = READS_MASK;
        /// Whether each lane gets the data of another lane.
        permutes_lanes = PERMUTES_LANES;
        /// Whether it runs on the slow unit for reciprocals, roots, logarithms and sines.
        is_transcendental = TRANSCENDENTAL;
        /// Whether the vector ALU does it for the wave, on scalar registers.
        is_pseudo_scalar = PSEUDO_SCALAR;
        /// Whether it multiplies matrices that are spread over a wave (WMMA), dense or sparse.
        is_wave_matrix = WAVE_MATRIX;
        /// Whether it does so on the matrix cores of an accelerator (MFMA), dense or sparse.
        is_mfma = MFMA;
        /// Whether it is either. Such an instruction computes all lanes, whatever exec is.
        is_matrix_product = WAVE_MATRIX | MFMA;
        /// Whether it adds a dot product of packed elements to a sum.
        is_dot_product = DOT_PRODUCT;
        /// Whether its 16-bit constant is extended with zeros, where that of most SOPK operations
        /// has a sign.
        has_unsigned_constant = UNSIGNED_CONSTANT;
    }

    /// Whether it is an integer subtraction or shift that takes its sources in reverse order.
    pub fn is_reversed_integer(self) -> bool {
        matches!(self, v_subrev_u16 | v_subrev_nc_u32 | v_subrev_co_u32 | v_subrev_co_ci_u32)
            || matches!(self, v_lshlrev_b16 | v_lshrrev_b16 | v_ashrrev_i16)
            || matches!(self, v_lshlrev_b32 | v_lshrrev_b32 | v_ashrrev_i32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_memory_operation_says_what_it_does() {
        for opcode in Opcode::all() {
            let is_memory = opcode.unit().is_memory();
            let accesses = opcode.may_load() || opcode.may_store();
            let does_otherwise =
                opcode.has_side_effects() || opcode.permutes_lanes() || opcode.is_image_query();
            assert!(!is_memory || accesses || does_otherwise, "{opcode}");
            assert!(is_memory || !accesses || opcode == lds_direct_load, "{opcode}");
        }
    }

    #[test]
    fn names_that_mislead_have_the_right_effects() {
        assert!(ds_cmpstore_b32.is_atomic() && ds_append.is_atomic() && ds_add_u32.may_store());
        assert!(!ds_bpermute_b32.may_load() && !lds_param_load.may_load());
        assert!(image_sample.may_load() && !image_get_lod.may_load());
        assert!(image_sample_c_b_cl.takes_derivatives() && image_get_lod.takes_derivatives());
        assert!(!image_sample_lz.takes_derivatives() && !image_sample_c_d_cl.takes_derivatives());
        assert!(s_endpgm.ends_program() && !s_endpgm.is_branch() && s_cbranch_scc0.falls_through());
    }
}
