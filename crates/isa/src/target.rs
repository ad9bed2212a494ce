//! The chips: their names, features, quirks and sizes.
//!
//! A [`Target`] is a row of one table. Code that differs between chips asks for the reason by
//! name, as in `target.has(Quirk::TransUse)`, so that a new chip is a new row and no new code.

mod chips;
mod limits;
mod occupancy;
mod properties;
mod wave;

use alloc::string::String;
use core::fmt;
use core::str::FromStr;

pub use chips::Generation;
use chips::{CHIPS, Chip, row};
pub use limits::Counter;
pub use occupancy::{Limiter, Occupancy, Usage};
pub use properties::{Feature, Property, Quirk};
pub use wave::WaveSize;

/// A chip to encode or compile for.
///
/// ```
/// use lanefold_isa::{Feature, Generation, Target};
///
/// let target: Target = "Navi21".parse()?;
/// assert_eq!(target, Target::GFX1030);
/// assert_eq!(target.generation(), Generation::Gfx10_3);
/// assert!(target.has(Feature::Wave32));
/// # Ok::<(), lanefold_isa::UnknownTarget>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Target {
    row: u8,
    ignored: Option<Quirk>,
}

impl Target {
    /// Tahiti, GFX6.
    pub const GFX600: Self = Self::at(row("gfx600"));
    /// Kaveri, GFX7.
    pub const GFX700: Self = Self::at(row("gfx700"));
    /// Polaris and Fiji, GFX8.
    pub const GFX803: Self = Self::at(row("gfx803"));
    /// Vega 10, GFX9.
    pub const GFX900: Self = Self::at(row("gfx900"));
    /// MI100, CDNA 1.
    pub const GFX908: Self = Self::at(row("gfx908"));
    /// MI200, CDNA 2.
    pub const GFX90A: Self = Self::at(row("gfx90a"));
    /// MI300, CDNA 3.
    pub const GFX942: Self = Self::at(row("gfx942"));
    /// MI350, CDNA 4.
    pub const GFX950: Self = Self::at(row("gfx950"));
    /// Navi 10, RDNA 1.
    pub const GFX1010: Self = Self::at(row("gfx1010"));
    /// Navi 21, RDNA 2.
    pub const GFX1030: Self = Self::at(row("gfx1030"));
    /// Navi 31, RDNA 3.
    pub const GFX1100: Self = Self::at(row("gfx1100"));
    /// Strix Point, RDNA 3.5.
    pub const GFX1150: Self = Self::at(row("gfx1150"));
    /// Navi 44, RDNA 4.
    pub const GFX1200: Self = Self::at(row("gfx1200"));

    const fn at(row: u8) -> Self {
        Self { row, ignored: None }
    }

    /// Every known chip, oldest first.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        (0..CHIPS.len() as u8).map(Self::at)
    }

    /// One chip of each major generation, at each of its wave sizes: what tests run on.
    /// More join them as generations are added.
    pub fn configurations() -> impl Iterator<Item = (Self, WaveSize)> + Clone {
        let gcn = [Self::GFX600, Self::GFX700, Self::GFX803, Self::GFX900];
        let rdna = [Self::GFX1010, Self::GFX1030, Self::GFX1100, Self::GFX1200];
        gcn.into_iter().chain(rdna).flat_map(|chip| chip.wave_sizes().map(move |wave| (chip, wave)))
    }

    /// The [`configurations`](Self::configurations), and then the [`accelerators`](Self::accelerators).
    pub fn compute_configurations() -> impl Iterator<Item = (Self, WaveSize)> + Clone {
        Self::configurations().chain(Self::accelerators().map(|chip| (chip, WaveSize::Wave64)))
    }

    /// The Instinct chips, which have matrix cores and no graphics.
    pub fn accelerators() -> impl Iterator<Item = Self> + Clone {
        Self::all().filter(|target| target.has(Feature::Accumulators))
    }

    /// The chip with this LLVM name or AMD code name, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        let matches = |known: &str| known.eq_ignore_ascii_case(name);
        Self::all().find(|target| matches(target.name()) || target.code_names().any(matches))
    }

    /// The chip that the `EF_AMDGPU_MACH` field, the low byte of an ELF header's flags, names.
    pub fn from_elf_machine(machine: u32) -> Option<Self> {
        Self::all().find(|target| target.elf_machine() == machine)
    }

    /// LLVM's name, such as `gfx1030`.
    pub fn name(self) -> &'static str {
        self.chip().name
    }

    /// AMD's code names, such as `navi21`.
    pub fn code_names(self) -> impl Iterator<Item = &'static str> + Clone {
        self.chip().code_names.iter().copied()
    }

    /// The generation that the chip belongs to.
    #[inline]
    pub const fn generation(self) -> Generation {
        self.chip().generation
    }

    /// The chip's `EF_AMDGPU_MACH` value.
    pub fn elf_machine(self) -> u32 {
        self.chip().elf_machine.into()
    }

    /// Whether the chip has a [`Feature`] or a [`Quirk`].
    #[inline]
    pub fn has(self, property: impl Property) -> bool {
        property.chips_with(self.ignored) >> self.row & 1 != 0
    }

    /// The chip as though it lacked one quirk, or with `None` as it is. Compiling for that leaves
    /// the workaround out, so the code is wrong; emulating it lets code pass that is older than the
    /// rule.
    ///
    /// ```
    /// use lanefold_isa::{Quirk, Target};
    ///
    /// let ignoring = Target::GFX1100.ignoring(Some(Quirk::TransUse));
    /// assert!(!ignoring.has(Quirk::TransUse) && ignoring.has(Quirk::MaskWrite));
    /// assert_eq!(ignoring.ignoring(None), Target::GFX1100);
    /// ```
    #[must_use]
    pub const fn ignoring(self, quirk: Option<Quirk>) -> Self {
        Self { ignored: quirk, ..self }
    }

    /// Whether the chip runs waves of this size.
    pub fn supports(self, wave: WaveSize) -> bool {
        wave == WaveSize::Wave64 || self.has(Feature::Wave32)
    }

    /// The wave sizes that the chip runs, smallest first.
    pub fn wave_sizes(self) -> impl Iterator<Item = WaveSize> + Clone {
        [WaveSize::Wave32, WaveSize::Wave64].into_iter().filter(move |&wave| self.supports(wave))
    }

    #[inline]
    const fn chip(self) -> &'static Chip {
        &CHIPS[self.row as usize]
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Target {
    type Err = UnknownTarget;

    fn from_str(name: &str) -> Result<Self, UnknownTarget> {
        Self::from_name(name).ok_or_else(|| UnknownTarget { name: name.into() })
    }
}

/// A name that is no chip's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownTarget {
    name: String,
}

impl fmt::Display for UnknownTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "unknown target `{}`", self.name)
    }
}

impl core::error::Error for UnknownTarget {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_and_number_leads_back_to_its_chip() {
        for target in Target::all() {
            assert_eq!(Target::from_elf_machine(target.elf_machine()), Some(target));
            for name in target.code_names().chain([target.name()]) {
                assert_eq!(name.to_ascii_uppercase().parse(), Ok(target));
            }
        }
        assert_eq!(Target::configurations().count(), 12);
    }

    #[test]
    fn register_budgets_invert_occupancy() {
        for (target, wave) in Target::configurations() {
            for waves in 1..=target.max_waves() {
                let (vgprs, sgprs) = (target.vgprs_at(wave, waves), target.sgprs_at(waves, true));
                let usage = Usage::new(wave).scratch(true).vgprs(vgprs).sgprs(sgprs);
                assert!(target.occupancy(usage).waves() >= waves);
                if vgprs < target.addressable_vgprs() {
                    assert!(target.occupancy(usage.vgprs(vgprs + 1)).waves() < waves);
                }
                if sgprs < target.addressable_sgprs() {
                    assert!(target.occupancy(usage.sgprs(sgprs + 1)).waves() < waves);
                }
            }
        }
    }

    #[test]
    fn lds_admits_only_whole_workgroups() {
        let usage = Usage::new(WaveSize::Wave64).workgroup_size(256).lds_bytes(20_000);
        let occupancy = Target::GFX900.occupancy(usage);
        assert_eq!((occupancy.waves(), occupancy.limiter()), (3, Limiter::Lds));
    }
}
