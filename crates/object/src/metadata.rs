//! All that is known about one shader of a code object.

use lanefold_isa::{Target, WaveSize};
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::error::ReadError;
use crate::interface::{DescriptorKind, UserData};
use crate::interface::{Interface, Stage};
use crate::registers::ProgramRegisters;
use crate::usage::Usage;
use crate::workarounds::Workarounds;

/// The newest version of the metadata's format. It rises when an older reader would misread it or
/// fail on it, as with a new variant or a new field that a launch needs. Any new field has a default.
///
/// A shader states the oldest version that says all about it. Version 2 adds [`Workarounds`], and
/// the export of the primitive id. Version 3 adds the other stages, transform feedback, and all that
/// fragment shaders have with them.
pub const METADATA_VERSION: u32 = 3;

/// All that a driver programs to launch one shader. It serializes with `serde`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Metadata {
    /// The [`METADATA_VERSION`] that it was written in.
    #[serde(deserialize_with = "known_version")]
    pub version: u32,
    /// The chip that the code is for.
    #[serde(with = "target_name")]
    pub target: Target,
    /// The number of lanes in a wave.
    #[serde(with = "lane_count")]
    pub wave: WaveSize,
    /// The offset of the first instruction in the object's text.
    pub code_offset: u32,
    /// The size of the instructions, without the padding and constants after them.
    pub code_bytes: u32,
    /// The registers and scratch memory that the code uses.
    pub usage: Usage,
    /// The values of the program resource registers.
    pub registers: ProgramRegisters,
    /// What the shader expects at launch, and what it outputs.
    pub interface: Interface,
    /// What its loader must do about hardware bugs.
    #[serde(default, skip_serializing_if = "Workarounds::is_empty")]
    pub workarounds: Workarounds,
}

impl Metadata {
    /// Describes `code_bytes` of code at the start of the text, and works out its registers.
    pub fn new(
        target: Target,
        wave: WaveSize,
        interface: Interface,
        usage: Usage,
        code_bytes: u32,
    ) -> Self {
        let registers = ProgramRegisters::new(target, wave, &interface, usage, code_bytes);
        let workarounds = Workarounds::default();
        Self {
            version: oldest_version(&interface, workarounds),
            target,
            wave,
            code_offset: 0,
            code_bytes,
            usage,
            registers,
            interface,
            workarounds,
        }
    }

    /// The same, for code that needs these workarounds from its loader.
    #[must_use]
    pub fn with_workarounds(self, workarounds: Workarounds) -> Self {
        Self { version: oldest_version(&self.interface, workarounds), workarounds, ..self }
    }
}

pub(crate) fn oldest_version(interface: &Interface, workarounds: Workarounds) -> u32 {
    let heaps = [UserData::ResourceHeap, UserData::SamplerHeap];
    let has_heaps = heaps.into_iter().any(|heap| interface.user_sgpr(heap).is_some());
    let mut bindings = interface.sets.iter().flat_map(|set| &set.bindings);
    let has_structures = bindings.any(|it| it.kind == DescriptorKind::AccelerationStructure);
    let of_stage = match &interface.stage {
        _ if !interface.shaders.is_empty() || has_heaps || has_structures => 3,
        Stage::Local(_) | Stage::Hull(_) | Stage::Export(_) | Stage::Geometry(_) => 3,
        Stage::Vertex(it) if it.shading_rate || !it.streamout.is_empty() => 3,
        Stage::Fragment(it) if it.ordered || it.provoking_vertices || it.inner_coverage => 3,
        Stage::Fragment(it) if it.parameters.iter().any(|it| it.per_primitive || it.per_vertex) => {
            3
        }
        Stage::Vertex(it) if it.exports_primitive_id() => 2,
        Stage::Compute(_) | Stage::Vertex(_) | Stage::Fragment(_) => 1,
    };
    of_stage.max(if workarounds.is_empty() { 1 } else { 2 })
}

/// Refuses a version that no release up to this one has written.
pub(crate) fn check_version(version: u32) -> Result<u32, ReadError> {
    match (1..=METADATA_VERSION).contains(&version) {
        true => Ok(version),
        false => Err(ReadError::UnknownVersion(version)),
    }
}

fn known_version<'de, D: Deserializer<'de>>(from: D) -> Result<u32, D::Error> {
    check_version(u32::deserialize(from)?).map_err(de::Error::custom)
}

mod target_name {
    use lanefold_isa::Target;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(target: &Target, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(target.name())
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Target, D::Error> {
        String::deserialize(from)?.parse().map_err(D::Error::custom)
    }
}

mod lane_count {
    use lanefold_isa::WaveSize;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(wave: &WaveSize, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_u32(wave.lanes())
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<WaveSize, D::Error> {
        let lanes = u32::deserialize(from)?;
        WaveSize::from_lanes(lanes)
            .ok_or_else(|| D::Error::custom(format_args!("a wave cannot have {lanes} lanes")))
    }
}
