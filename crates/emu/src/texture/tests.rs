//! Runs single image instructions on images in device memory.

mod agreement;
mod layouts;
mod sampling;

use std::ops::Range;

use lanefold_isa::descriptor::{
    DataFormat, Format, ImageDescriptor, ImageType, NumberFormat, SamplerDescriptor, Swizzle,
};
use lanefold_isa::{Generation, Isa, Target, WaveSize};

use super::{Cache, ImageInstruction, ImageLayout};
use crate::fault::Fault;
use crate::format::{Codec, Texel};
use crate::memory::{Allocation, Memory, Tlb};
use crate::wave::Wave;

const GENERATION: Generation = Generation::Gfx10_3;
const R32F: Format = Format::new(DataFormat::D32, NumberFormat::Float);

/// The first register of the data. The address starts at `v0`.
const DATA: usize = 16;

/// An image in device memory.
struct Picture {
    allocation: Allocation,
    layout: ImageLayout,
    format: Format,
}

impl Picture {
    fn new(format: Format, layout: ImageLayout) -> Self {
        let allocation = Allocation::new(&Memory::new(), layout.size() as usize).unwrap();
        Self { allocation, layout, format }
    }

    /// An image of one level, whose red channel has these values.
    fn of(format: Format, extent: [u32; 3], layers: u32, values: &[f32]) -> Self {
        let picture =
            Self::new(format, ImageLayout::new(format.data(), extent).with_layers(layers));
        picture.write(0, 0, values);
        picture
    }

    fn write(&self, level: u32, layer: u32, values: &[f32]) {
        let texels = Vec::from_iter(values.iter().map(|value| [value.to_bits(); 4]));
        let codec = Codec::new(self.format, Swizzle::natural(self.format.data()));
        let offset = self.layout.subresource(level, layer).offset() as usize;
        self.allocation.write(offset, &codec.encode(&texels).unwrap()).unwrap();
    }

    fn view(&self, ty: ImageType, levels: Range<u32>, layers: Range<u32>) -> ImageDescriptor {
        let (address, data) = (self.allocation.address(), self.format.data());
        let view = self.layout.view(GENERATION, address, ty, data, levels, layers).unwrap();
        view.with_format(self.format, Swizzle::natural(data))
    }

    /// What lane 0 gets, if all lanes have this address. Both ways to compute it must agree.
    fn run(
        &self,
        instruction: &ImageInstruction,
        image: ImageDescriptor,
        sampler: SamplerDescriptor,
        address: &[u32],
    ) -> Result<Texel, Fault> {
        let mut wave = wave(image, sampler);
        for (register, &word) in address.iter().enumerate() {
            wave.vgprs[register].fill(word);
        }
        let (mut plain, cache) = (wave.clone(), &mut Cache::default());
        let memory = &mut Tlb::new(self.allocation.memory());
        let outcome = instruction.execute(&mut wave, memory, cache);
        assert_eq!(outcome, instruction.execute_with(&mut plain, memory, cache, |_, _| None));
        let data = |wave: &Wave| [0, 1, 2, 3].map(|channel| wave.vgprs[DATA + channel][0]);
        assert_eq!(data(&wave), data(&plain));
        outcome.map(|()| data(&wave))
    }
}

fn wave(image: ImageDescriptor, sampler: SamplerDescriptor) -> Wave {
    let mut wave = Wave::new(64, 32);
    wave.fill_with_garbage(0);
    wave.preload(Some(0), &image.words());
    wave.preload(Some(8), &sampler.words());
    wave
}

/// `image_{name}` for a dimension such as `2D_ARRAY`, with an address of so many words.
fn instruction(name: &str, dim: &str, dmask: u8, words: usize) -> ImageInstruction {
    let isa = Isa::new("gfx1030".parse::<Target>().unwrap(), WaveSize::Wave64);
    let run = |first: usize, count: usize| format!("v[{first}:{}]", first + count - 1);
    let data = run(DATA, if name.starts_with("gather") { 4 } else { dmask.count_ones() as usize });
    let sampler =
        if name.starts_with("sample") || name.starts_with("gather") { ", s[8:11]" } else { "" };
    let address = run(0, words);
    let text = format!(
        "image_{name} {data}, {address}, s[0:7]{sampler} dmask:{dmask} dim:SQ_RSRC_IMG_{dim}"
    );
    let parsed = isa.parse(&text).unwrap_or_else(|error| panic!("{text}: {error}"));
    ImageInstruction::new(isa, &parsed).unwrap()
}
