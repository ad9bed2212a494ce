//! Shader modules, and the stages that are made of them.

use ash::vk;
use lanefold::{Options, SpecValue, WaveSize};
use lanefold_capture::Request;
use lanefold_runtime::{self as runtime, Shader, ShaderStage};

use crate::convert;

use crate::device::{Create, Device};
use crate::error::{Error, Result};
use crate::ffi::In;

pub(crate) struct ShaderModule(runtime::ShaderModule);

impl Create for ShaderModule {
    type Info = vk::ShaderModuleCreateInfo<'static>;

    fn new(_: &Device, info: In<Self::Info>) -> Result<Self> {
        let words = info.field(|it| &it.p_code).array(info.code_size / size_of::<u32>());
        Ok(Self(runtime::ShaderModule::new(&words)))
    }
}

#[derive(Clone)]
pub(crate) struct Stage {
    pub(super) kind: ShaderStage,
    pub(super) module: runtime::ShaderModule,
    pub(super) shader: Shader,
    pub(super) request: Request,
}

impl Stage {
    pub(super) fn new(
        device: &Device,
        info: In<vk::PipelineShaderStageCreateInfo>,
    ) -> Result<Self> {
        let module = match (get!(info.module?), info.next()) {
            (Some(module), _) => module.0.clone(),
            (None, Some(info)) => ShaderModule::new(device, info)?.0,
            (None, None) => return Err(Error::invalid("a stage has no shader module")),
        };
        let required = info.next::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo>();
        let wave = required.map(|it| WaveSize::from_lanes(it.required_subgroup_size));
        let wave = wave.map(|it| it.ok_or(Error::invalid("a subgroup has 32 or 64 lanes")));
        let request = Request { wave: wave.transpose()?, robust: device.is_robust };
        let mut options = request.wave.into_iter().fold(device.options.clone(), Options::wave);
        if let Some(constants) = get!(info.p_specialization_info?) {
            options = specialize(options, constants)?;
        }
        let entry = info.field(|it| &it.p_name).text();
        let entry = entry.ok_or(Error::invalid("the name of an entry point is UTF-8"))?;
        Ok(Self {
            kind: convert::stage(info.stage)?,
            shader: Shader::with_options(&module, options).entry(entry),
            module,
            request,
        })
    }
}

fn specialize(options: Options, info: In<vk::SpecializationInfo>) -> Result<Options> {
    let data = info.field(|it| &it.p_data).bytes(info.data_size);
    get!(info.p_map_entries[map_entry_count]).iter().try_fold(options, |options, entry| {
        let bytes = data.get(entry.offset as usize..).and_then(|rest| rest.get(..entry.size));
        let bytes =
            bytes.ok_or(Error::invalid("a specialization constant lies beyond its data"))?;
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        Ok(options.spec(entry.constant_id, SpecValue::Bits(bits)))
    })
}
