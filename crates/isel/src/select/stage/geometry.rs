//! The stages before the rasterizer. Their plumbing is `hir`, which names their registers.

use lanefold_hir::BuiltIn;
use lanefold_ir::Operand;
use lanefold_object::{Interface, VertexInput};

use super::vertex_fetch::VertexFetch;
use crate::select::args::SgprArgs;

pub(super) struct GeometryStage<'a> {
    pub(super) fetch: VertexFetch<'a>,
    /// The register of system SGPR 0.
    first_system_sgpr: u32,
    sgprs: &'a SgprArgs,
    vgprs: Vec<Operand>,
}

impl<'a> GeometryStage<'a> {
    pub(super) fn new(
        interface: &'a Interface,
        driver_attributes: &'a [VertexInput],
        sgprs: &'a SgprArgs,
        vgprs: Vec<Operand>,
    ) -> Self {
        let fetch = VertexFetch::new(interface.stage.vertex_inputs(), driver_attributes, sgprs);
        let first_system_sgpr =
            if interface.is_merged() { 0 } else { interface.first_system_sgpr() };
        Self { fetch, first_system_sgpr, sgprs, vgprs }
    }

    pub(super) fn built_in(&self, built_in: BuiltIn) -> Option<Operand> {
        match built_in {
            BuiltIn::Sgpr(number) => {
                Some(self.sgprs.system(self.first_system_sgpr + u32::from(number)))
            }
            BuiltIn::Vgpr(number) => self.vgprs.get(usize::from(number)).copied(),
            _ => None,
        }
    }
}
