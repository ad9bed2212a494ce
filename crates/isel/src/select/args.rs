//! Shader arguments: the SGPRs and VGPRs with which a wave starts.
//!
//! Each gets a precolored definition of `p_start`. Dead code elimination drops the unused ones.

use lanefold_ir::{Bank, Inst, Operand, Pseudo, Reg, RegClass};
use lanefold_object::{Interface, UserData};

use crate::abi::StageInfo;
use crate::builder::Builder;

/// No compute or fragment shader has more system SGPRs than this after its user SGPRs.
const MAX_SYSTEM_SGPRS: u32 = 4;

/// The user SGPRs, and the system SGPRs that the hardware fills.
pub(crate) struct SgprArgs {
    user: Vec<(UserData, Operand)>,
    /// By register number, with gaps for the user SGPRs.
    system: Vec<Option<Operand>>,
    first_after_user: u32,
}

/// Emits `p_start`. Returns its SGPRs, and its VGPRs by register number.
pub(crate) fn define(bld: &mut Builder, interface: &Interface) -> (SgprArgs, Vec<Operand>) {
    let (target, mut defs) = (bld.target(), Vec::new());
    let mut define = |reg, bank, registers| {
        let def = bld.def(RegClass::new(bank, registers)).fixed(reg);
        defs.push(def);
        def.operand()
    };
    let user = interface.user_sgprs.iter();
    let user = user
        .map(|it| (it.content, define(Reg::sgpr(it.register), Bank::Scalar, it.content.dwords())))
        .collect();
    let user_range = interface.first_user_sgpr()..interface.first_system_sgpr();
    let system = (0..(user_range.end + MAX_SYSTEM_SGPRS).max(interface.launch_sgprs(target, true)))
        .map(|index| {
            (!user_range.contains(&index)).then(|| define(Reg::sgpr(index), Bank::Scalar, 1))
        })
        .collect();
    let vgpr_count = match StageInfo::of(interface) {
        StageInfo::Compute(compute) => compute.local_id_dimensions,
        StageInfo::Geometry => interface.launch_vgprs(target),
        StageInfo::Fragment(fragment) => fragment.inputs.vgpr_count(),
    };
    let vgprs = (0..vgpr_count).map(|index| define(Reg::vgpr(index), Bank::Vector, 1)).collect();
    bld.push(Inst::new(Pseudo::Start, &defs, &[]));
    (SgprArgs { user, system, first_after_user: user_range.end }, vgprs)
}

impl SgprArgs {
    /// The user SGPRs that hold `content`, if it is passed.
    pub(crate) fn find_user(&self, content: UserData) -> Option<Operand> {
        self.user.iter().find(|(passed, _)| *passed == content).map(|&(_, operand)| operand)
    }

    /// The user SGPRs that hold `content`, which must be passed.
    pub(crate) fn user(&self, content: UserData) -> Operand {
        self.find_user(content).unwrap_or_else(|| unreachable!("no user SGPR holds {content:?}"))
    }

    /// The system SGPR with this register number.
    pub(crate) fn system(&self, register: u32) -> Operand {
        self.system[register as usize].expect("system SGPRs lie outside the user SGPRs")
    }

    /// System SGPR `index` of those that follow the user SGPRs.
    pub(crate) fn after_user(&self, index: u32) -> Operand {
        self.system(self.first_after_user + index)
    }
}
