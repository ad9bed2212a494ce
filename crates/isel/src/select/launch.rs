//! The registers with which a wave starts.

use lanefold_ir::{self as ir, Bank, Inst, Operand, Pseudo, Reg, RegClass, Resources};
use lanefold_object::{Interface, Stage, UserData};

use crate::abi::Layout;
use crate::code::Code;

/// No stage has more registers from the hardware than this after its user data.
const MAX_SYSTEM_SGPRS: u32 = 4;
/// No vertex shader has more VGPRs from the hardware than this.
const MAX_VERTEX_VGPRS: u32 = 9;

/// A value for each launch register. Those that go unused are swept away in the end.
pub(super) struct Launch {
    user_data: Vec<(UserData, Operand)>,
    /// The other SGPRs by number.
    sgprs: Vec<Option<Operand>>,
    vgprs: Vec<Operand>,
}

impl Launch {
    pub(super) fn start(code: &mut Code, interface: &Interface) -> Self {
        let mut defs = Vec::new();
        let mut define = |reg, bank, registers| {
            let def = code.def(RegClass::new(bank, registers)).fixed(reg);
            defs.push(def);
            def.operand()
        };
        let user_data = interface.user_sgprs.iter();
        let user_data = user_data
            .map(|it| {
                (it.content, define(Reg::sgpr(it.register), Bank::Scalar, it.content.dwords()))
            })
            .collect();
        let taken = interface.first_user_sgpr()..interface.first_system_sgpr();
        let sgprs = (0..taken.end + MAX_SYSTEM_SGPRS)
            .map(|index| {
                (!taken.contains(&index)).then(|| define(Reg::sgpr(index), Bank::Scalar, 1))
            })
            .collect();
        let vgpr_count = match &interface.stage {
            Stage::Compute(compute) => compute.local_id_dimensions,
            Stage::Fragment(fragment) => fragment.inputs.vgpr_count(),
            _ => MAX_VERTEX_VGPRS,
        };
        let vgprs =
            (0..vgpr_count).map(|index| define(Reg::vgpr(index), Bank::Vector, 1)).collect();
        code.push(Inst::new(Pseudo::Start, &defs, &[]));
        Self { user_data, sgprs, vgprs }
    }

    /// Gives the VGPRs new values, once exec holds the lanes that they are for. A value is spilled
    /// where it is defined, and an NGG wave starts with any exec.
    pub(super) fn renew_vgprs(&mut self, code: &mut Code) {
        for vgpr in &mut self.vgprs {
            *vgpr = code.pseudo(Pseudo::Copy, RegClass::V1, &[*vgpr]);
        }
    }

    pub(super) fn find(&self, content: UserData) -> Option<Operand> {
        self.user_data.iter().find(|(held, _)| *held == content).map(|&(_, operand)| operand)
    }

    pub(super) fn user_data(&self, content: UserData) -> Operand {
        self.find(content).unwrap_or_else(|| unreachable!("the survey missed a use of {content:?}"))
    }

    pub(super) fn sgpr(&self, index: u32) -> Operand {
        self.sgprs[index as usize].expect("the hardware's values lie outside the user data")
    }

    pub(super) fn vgpr(&self, index: u32) -> Operand {
        self.vgprs[index as usize]
    }
}

pub(super) fn resources(interface: &Interface, layout: &Layout) -> Resources {
    let resources =
        Resources::default().lds_bytes(interface.lds_bytes).scratch_bytes(layout.scratch_bytes);
    match &interface.stage {
        Stage::Compute(compute) => {
            let invocations: u32 = compute.workgroup_size.into_iter().flatten().product();
            resources.stage(ir::Stage::Compute).workgroup_size(invocations)
        }
        Stage::Fragment(_) => resources.stage(ir::Stage::Fragment),
        _ => resources.stage(ir::Stage::Vertex),
    }
}
