//! Descriptor sets: their [`layout`], the [`pool`] that they come from, and the two ways to
//! [`update`] them, of which one is by a [`template`].

pub(crate) mod layout;
pub(crate) mod pool;
pub(crate) mod template;
pub(crate) mod update;

pub(crate) use layout::DescriptorSetLayout;
pub(crate) use pool::{DescriptorPool, DescriptorSet};
pub(crate) use template::DescriptorUpdateTemplate;
pub(crate) use update::Write;
