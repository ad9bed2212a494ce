//! The elements of matrices, which stay in their tuples of registers from one product to the next.
//!
//! A tuple is split only where an element is used alone. Splitting it where it is made would keep a
//! second copy alive through the loop that sums it.

use lanefold_hir::{Type, Value};
use lanefold_ir::{Bank, Operand, RegClass};
use lanefold_isa::Feature;

use super::ValueMap;
use crate::builder::{Builder, Operands, bitfield};

/// The most VGPRs that sums take where there are accumulators too: half of those that can be named.
const MAX_SUM_VGPRS: u32 = 128;

impl ValueMap<'_> {
    /// Counts the registers of the sums that one merge or loop carries, at the most.
    pub(crate) fn count_sum_registers(&mut self) {
        let in_tuple = |&phi: &Value| self.annotation(phi).is_in_tuple();
        let carried = |merge| {
            self.body.phis(merge).filter(in_tuple).map(|it| self.ty(it).bytes().div_ceil(4)).sum()
        };
        let merges = self.body.values().filter(|&it| self.op(it).is_control());
        self.sum_registers = merges.map(carried).max().unwrap_or(0);
    }
    /// Records that `tuple` has each of `elements` at its index.
    pub(crate) fn define_elements(
        &mut self,
        elements: impl Iterator<Item = (usize, Value)>,
        tuple: Operand,
    ) {
        elements.for_each(|(index, element)| self.elements[element] = Some((tuple, index)));
    }

    /// The registers for the elements of a sum.
    pub(crate) fn sum_class(&self, bld: &Builder, elements: &[Value]) -> RegClass {
        // The first accelerator has no choice. On later ones, VGPRs save moves while they last.
        let is_crowded =
            self.sum_registers > MAX_SUM_VGPRS || !bld.has(Feature::UnifiedRegisterFile);
        RegClass::with_bytes(
            if is_crowded && bld.has(Feature::Accumulators) {
                Bank::Accumulator
            } else {
                Bank::Vector
            },
            elements.len() as u32 * stride(bld, self.ty(elements[0])),
        )
    }

    /// `elements`, in consecutive registers of `bank`.
    pub(crate) fn tuple(&self, bld: &mut Builder, elements: &[Value], bank: Bank) -> Operand {
        let bytes = stride(bld, self.ty(elements[0]));
        if let Some((tuple, _)) = self.elements[elements[0]]
            && tuple.class() == RegClass::with_bytes(bank, elements.len() as u32 * bytes)
            && elements
                .iter()
                .enumerate()
                .all(|(index, &it)| self.elements[it] == Some((tuple, index)))
        {
            return tuple;
        }
        let parts: Operands = elements.iter().map(|&it| self.operand(bld, it)).collect();
        let dwords: Operands = match bytes {
            2 => parts.chunks(2).map(|pair| bitfield::pack(bld, pair[0], pair[1], 16)).collect(),
            8 => parts.into_iter().flat_map(|pair| bld.split64(pair)).collect(),
            _ => parts,
        };
        bld.create_vector(bank, &dwords)
    }

    #[cold]
    pub(super) fn extract_element(&self, bld: &mut Builder, value: Value) -> Operand {
        let (tuple, index) = self.elements[value]
            .unwrap_or_else(|| unreachable!("{value} is used before it is selected"));
        let (dwords, bytes) = (bld.split_vector(tuple), stride(bld, self.ty(value)));
        let (dword, byte) = (index * bytes as usize / 4, index as u32 * bytes % 4);
        match bytes {
            8 => bld.create64([dwords[dword], dwords[dword + 1]]),
            _ if byte == 0 => dwords[dword],
            _ => bitfield::extract(bld, dwords[dword], 16, 16, false),
        }
    }
}

/// The bytes from one element to the next. The first matrix cores of RDNA give each a register.
fn stride(bld: &Builder, ty: Type) -> u32 {
    if bld.has(Feature::ReplicatedFactors) { ty.bytes().max(4) } else { ty.bytes() }
}
