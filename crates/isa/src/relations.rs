//! How operations relate to each other. A target may lack the operation that a relation leads to.

use crate::tables::{Opcode, relations};

impl Opcode {
    /// The commuted operation, which gives the same result from the first two sources exchanged:
    /// `v_add_f32` for itself, `v_cmp_gt_f32` for `v_cmp_lt_f32`. Only vector operations have one.
    #[inline]
    pub fn swapped(self) -> Option<Self> {
        relations::swapped(self)
    }

    /// The vector comparison that is true exactly where this one is false, NaNs included:
    /// `v_cmp_nlt_f32` for `v_cmp_lt_f32`.
    #[inline]
    pub fn inverse(self) -> Option<Self> {
        relations::inverse(self)
    }

    /// The `v_cmpx` that makes this comparison and writes the result to exec.
    #[inline]
    pub fn cmpx(self) -> Option<Self> {
        relations::cmpx(self)
    }

    /// The SOPK operation that does the same with a 16-bit constant: `s_movk_i32` for `s_mov_b32`.
    #[inline]
    pub fn sopk(self) -> Option<Self> {
        relations::sopk(self)
    }
}

#[cfg(test)]
mod tests {
    use super::Opcode::{self, *};

    #[test]
    fn swapping_or_inverting_twice_changes_nothing() {
        for relation in [Opcode::swapped, Opcode::inverse] {
            for opcode in Opcode::all() {
                assert!(relation(opcode).is_none_or(|it| relation(it) == Some(opcode)), "{opcode}");
            }
        }
    }

    #[test]
    fn relations_respect_nans_and_operand_order() {
        assert_eq!(v_cmp_nle_f16.swapped(), Some(v_cmp_nge_f16));
        assert_eq!(v_cmp_class_f32.swapped(), None);
        assert_eq!(v_min_legacy_f32.swapped(), None);
        assert_eq!(v_cmp_lt_f32.inverse(), Some(v_cmp_nlt_f32));
        assert_eq!(v_cmp_lt_i32.inverse(), Some(v_cmp_ge_i32));
        assert_eq!(v_cmp_lt_i32.cmpx(), Some(v_cmpx_lt_i32));
        assert_eq!(s_cmp_lg_u32.sopk(), Some(s_cmpk_lg_u32));
    }
}
