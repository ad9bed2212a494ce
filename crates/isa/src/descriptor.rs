//! Buffer, image and sampler descriptors, bit for bit as the hardware reads them.
//!
//! A memory instruction names its resource by a few scalar registers: four for a buffer (AMD's
//! V#), eight for an image (T#) and four for a sampler (S#). Each type here is those words together
//! with the generation that gives them their meaning. A driver builds one and stores its `words`;
//! an emulator wraps the registers with `from_words` and reads the fields back; a compiler that
//! picks a descriptor apart in shader code asks where a [`Field`] lies.
//!
//! ```
//! use lanefold_isa::Generation;
//! use lanefold_isa::descriptor::{BufferDescriptor, BufferField};
//!
//! let buffer = BufferDescriptor::raw(Generation::Gfx10_3, 0x1000, 256);
//! assert_eq!(buffer.words(), [0x1000, 0, 256, 0x3101_6fac]);
//! assert_eq!(BufferField::Records.position(Generation::Gfx10_3).unwrap().word(), 2);
//! ```
//!
//! Fields that only tune speed or describe tiling and compression are left zero. A value too wide
//! for its field is cut to the field's width.

mod buffer;
mod bvh;
mod field;
mod format;
mod image;
mod sampler;
mod swizzle;

pub use buffer::{BoundsCheck, BufferDescriptor, BufferField};
pub use bvh::BvhDescriptor;
pub use field::Field;
pub use format::{DataFormat, Format, NumberFormat};
pub use image::{ImageDescriptor, ImageField, ImageType};
pub use sampler::{AddressMode, BorderColor, CompareOp, Filter, Reduction, SamplerDescriptor};
pub use swizzle::{Channel, Swizzle};
