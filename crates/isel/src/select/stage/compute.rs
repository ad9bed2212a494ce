//! The built-ins of compute shaders.

use lanefold_hir::{Alu, BuiltIn};
use lanefold_ir::{Operand, Reg, RegClass};
use lanefold_isa::{Feature, Opcode};
use lanefold_object::{Argument, ArgumentKind, ComputeStage, UserData};

use crate::abi::TableEntry;
use crate::builder::{Builder, bitfield, cross_lane, int};
use crate::select::args::SgprArgs;
use crate::select::user_table;

const LOCAL_ID_BITS: u32 = 10;
/// On GFX12 this holds the workgroup's X.
const TTMP9: Reg = Reg::new(117);
/// And this its Y and Z.
const TTMP7: Reg = Reg::new(115);

pub(super) struct ComputeShader<'a> {
    stage: &'a ComputeStage,
    workgroup_size: [u32; 3],
    kernel_arguments: &'a [Argument],
    sgprs: &'a SgprArgs,
    vgprs: Vec<Operand>,
}

impl<'a> ComputeShader<'a> {
    pub(super) fn new(
        stage: &'a ComputeStage,
        workgroup_size: [u32; 3],
        kernel_arguments: &'a [Argument],
        sgprs: &'a SgprArgs,
        vgprs: Vec<Operand>,
    ) -> Self {
        Self { stage, workgroup_size, kernel_arguments, sgprs, vgprs }
    }

    pub(super) fn built_in(&self, bld: &mut Builder, built_in: BuiltIn) -> Option<Operand> {
        match built_in {
            BuiltIn::LocalInvocationId(axis) => Some(self.local_id(bld, axis.into())),
            BuiltIn::WorkgroupId(axis) => Some(self.workgroup_id(bld, axis.into())),
            BuiltIn::NumWorkgroups(axis) => self.num_workgroups(bld, axis.into()),
            BuiltIn::SubgroupId => Some(self.subgroup_id(bld)),
            _ => None,
        }
    }

    fn local_id(&self, bld: &mut Builder, axis: usize) -> Operand {
        let size = self.workgroup_size[axis];
        let id = if size <= 1 {
            Operand::constant(0)
        } else if !bld.has(Feature::PackedLocalIds) || self.stage.local_id_dimensions == 1 {
            self.vgprs[axis]
        } else {
            bitfield::extract(bld, self.vgprs[0], axis as u32 * LOCAL_ID_BITS, LOCAL_ID_BITS, false)
        };
        bld.set_upper_bound(id, size.saturating_sub(1));
        id
    }

    fn workgroup_id(&self, bld: &mut Builder, axis: usize) -> Operand {
        if !bld.has(Feature::ArchitectedWorkgroupIds) {
            let earlier =
                self.stage.workgroup_id[..axis].iter().filter(|&&enabled| enabled).count();
            return self.sgprs.after_user(earlier as u32);
        }
        let [x, yz] = [TTMP9, TTMP7].map(|reg| Operand::register(reg, RegClass::S1));
        match axis {
            0 => bld.unlegalized(Opcode::s_mov_b32, RegClass::S1, &[x]),
            1 => bld.unlegalized(
                Opcode::s_pack_ll_b32_b16,
                RegClass::S1,
                &[yz, Operand::constant(0)],
            ),
            _ => bld.unlegalized(
                Opcode::s_pack_hh_b32_b16,
                RegClass::S1,
                &[yz, Operand::constant(0)],
            ),
        }
    }

    /// A kernel has it among its arguments.
    fn num_workgroups(&self, bld: &mut Builder, axis: u32) -> Option<Operand> {
        let mut arguments = self.kernel_arguments.iter();
        let offset = arguments.find(|it| it.kind == ArgumentKind::WorkgroupCount(axis))?.offset;
        let entry = TableEntry { table: UserData::Arguments, offset };
        Some(user_table::load(bld, self.sgprs, entry, Operand::constant(0), 1))
    }

    /// Waves take invocations in the order of their local index, so any lane's tells the wave.
    fn subgroup_id(&self, bld: &mut Builder) -> Operand {
        let (size, lanes) = (self.workgroup_size, bld.wave().lanes());
        let mut index = Operand::constant(0);
        if size.iter().product::<u32>() <= lanes {
            return index;
        }
        for axis in (0..3).rev() {
            let id = self.local_id(bld, axis);
            index = int::binary_imm(bld, Alu::IMul, index, size[axis]);
            index = int::add(bld, index, id);
        }
        let index = cross_lane::readfirstlane(bld, index);
        int::binary_imm(bld, Alu::UShr, index, lanes.ilog2())
    }
}
