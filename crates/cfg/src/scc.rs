//! Keeps SCC alive across instructions that a pass is about to expand into scalar arithmetic.
//!
//! The live range of SCC is split there. A comparison is rematerialized, and a result that SCC
//! tested is tested again. Any other SCC is saved in an SGPR.
//!
//! ```text
//! scc = s_cmp_lt_u32 %a, %b                p_discard %dead
//! p_discard %dead                    ->    scc = s_cmp_lt_u32 %a, %b
//! %c:s1 = s_cselect_b32 1, 2, scc          %c:s1 = s_cselect_b32 1, 2, scc
//! ```

use lanefold_ir::{Def, Inst, Operand, RegClass};
use lanefold_isa::Opcode;

use crate::block::Block;
use crate::function::Function;

/// The live range of one value of SCC.
struct LiveRange {
    /// The index of the instruction that writes it.
    def: usize,
    is_read: bool,
    is_clobbered: bool,
    /// The instruction that brings it back, once one was needed.
    restore: Option<Inst>,
}

impl Function {
    /// Sees that SCC is dead at every instruction that `clobbers`, by restoring it ahead of its
    /// next reader. The function must be in SSA form, with no registers yet.
    pub fn preserve_scc(&mut self, clobbers: impl Fn(&Inst) -> bool) {
        for block in self.blocks() {
            self.preserve_scc_in(block, &clobbers);
        }
    }

    fn preserve_scc_in(&mut self, block: Block, clobbers: impl Fn(&Inst) -> bool) {
        let (mut additions, mut moved) = (Vec::new(), Vec::new());
        let mut live: Option<LiveRange> = None;
        for index in 0..self[block].insts().len() {
            if let Some(range) = &mut live
                && self[block].insts()[index].reads_scc()
            {
                if std::mem::take(&mut range.is_clobbered) {
                    let restore = range.restore.get_or_insert_with(|| {
                        let writer = self[block].insts()[range.def].clone();
                        moved.extend(
                            (is_comparison(&writer) && !range.is_read).then_some(range.def),
                        );
                        self.restore_scc(writer, |save| additions.push((range.def + 1, save)))
                    });
                    additions.push((index, self.with_fresh_defs(restore)));
                }
                range.is_read = true;
            }
            let inst = &self[block].insts()[index];
            if inst.writes_scc() {
                live = Some(LiveRange {
                    def: index,
                    is_read: false,
                    is_clobbered: false,
                    restore: None,
                });
            } else if let Some(range) = &mut live {
                range.is_clobbered = range.is_clobbered || clobbers(inst);
            }
        }
        if !additions.is_empty() {
            let mut index = 0..;
            self[block]
                .insts_mut()
                .retain(|_| index.next().is_none_or(|it| moved.binary_search(&it).is_err()));
            let shifted =
                |(index, inst)| (index - moved.partition_point(|&gone| gone < index), inst);
            self[block].insert_all(additions.into_iter().map(shifted));
        }
    }

    /// An instruction that sets SCC as `writer` did. If a value has to be saved for it,
    /// `save` gets the instruction that must follow the writer.
    fn restore_scc(&mut self, writer: Inst, save: impl FnOnce(Inst)) -> Inst {
        if is_comparison(&writer) {
            return writer;
        }
        let tests_result = writer.opcode().is_some_and(Opcode::sets_scc_if_nonzero);
        let result = writer.defs().first().filter(|def| tests_result && def.value().is_some());
        let tested = result.copied().unwrap_or_else(|| {
            let saved = self.new_def(RegClass::S1);
            let operands = [Operand::constant(1), Operand::constant(0), Operand::SCC];
            save(Inst::new(Opcode::s_cselect_b32, &[saved], &operands));
            saved
        });
        let operands = [tested.operand(), Operand::sized_constant(0, tested.class())];
        let mut test = match tested.class().registers() {
            1 => Inst::new(Opcode::s_cmp_lg_u32, &[Def::SCC], &operands),
            _ => Inst::new(Opcode::s_or_b64, &[tested, Def::SCC], &operands),
        };
        test.set_line(writer.line());
        test
    }

    fn with_fresh_defs(&mut self, inst: &Inst) -> Inst {
        let mut copy = inst.clone();
        for def in copy.defs_mut().iter_mut().filter(|def| def.value().is_some()) {
            *def = self.new_def(def.class());
        }
        copy
    }
}

/// Whether `inst` gives only SCC, and gives the same wherever it stands.
fn is_comparison(inst: &Inst) -> bool {
    inst.defs().len() == 1
        && inst.is_removable()
        && !inst.operands().iter().any(|operand| operand.is_bare_register())
}
