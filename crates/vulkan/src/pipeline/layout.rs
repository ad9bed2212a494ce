//! Pipeline layouts.

use ash::vk;
use lanefold_runtime as runtime;

use crate::descriptor::DescriptorSetLayout;
use crate::device::{Create, Device};
use crate::error::{Error, Result};
use crate::ffi::In;

pub(crate) struct PipelineLayout {
    pub(super) runtime: runtime::PipelineLayout,
    sets: Vec<DescriptorSetLayout>,
}

impl Create for PipelineLayout {
    type Info = vk::PipelineLayoutCreateInfo<'static>;

    fn new(_: &Device, info: In<Self::Info>) -> Result<Self> {
        let sets = get!(info.p_set_layouts[set_layout_count]).objects().map(|it| (**it).clone());
        let sets = Vec::from_iter(sets);
        let runtime =
            runtime::PipelineLayout::new((0..).zip(sets.iter().map(|it| it.runtime.clone())));
        Ok(Self { runtime, sets })
    }
}

impl PipelineLayout {
    pub(crate) fn set(&self, number: u32) -> Result<&DescriptorSetLayout> {
        self.sets.get(number as usize).ok_or(Error::invalid("the pipeline layout lacks this set"))
    }
}
