//! The one table of chips, and the sets of its rows that features and quirks are written in.

use Generation::*;

/// A family of chips that share an instruction set, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Generation {
    /// GCN 1, Southern Islands.
    Gfx6,
    /// GCN 2, Sea Islands.
    Gfx7,
    /// GCN 3 and 4, Volcanic Islands and Polaris.
    Gfx8,
    /// GCN 5, Vega, and the CDNA accelerators derived from it.
    Gfx9,
    /// RDNA 1.
    Gfx10,
    /// RDNA 2.
    Gfx10_3,
    /// RDNA 3.
    Gfx11,
    /// RDNA 3.5.
    Gfx11_5,
    /// RDNA 4.
    Gfx12,
}

impl core::fmt::Display for Generation {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.pad(match self {
            Gfx6 => "GFX6",
            Gfx7 => "GFX7",
            Gfx8 => "GFX8",
            Gfx9 => "GFX9",
            Gfx10 => "GFX10",
            Gfx10_3 => "GFX10.3",
            Gfx11 => "GFX11",
            Gfx11_5 => "GFX11.5",
            Gfx12 => "GFX12",
        })
    }
}

pub(super) struct Chip {
    pub name: &'static str,
    pub generation: Generation,
    /// The `EF_AMDGPU_MACH` field of an ELF header's flags.
    pub elf_machine: u8,
    /// Wave slots in one SIMD.
    pub waves: u8,
    /// Wave64 vector registers in one SIMD, and the step in which a wave receives them.
    pub vgpr_pool: u16,
    pub vgpr_granule: u8,
    pub code_names: &'static [&'static str],
}

const fn chip(
    name: &'static str,
    generation: Generation,
    elf_machine: u8,
    waves: u8,
    (vgpr_pool, vgpr_granule): (u16, u8),
    code_names: &'static [&'static str],
) -> Chip {
    Chip { name, generation, elf_machine, waves, vgpr_pool, vgpr_granule, code_names }
}

/// Where chips share a name, the row holds what is true of all: Fiji has ten wave slots, but
/// shares `gfx803` with Polaris, which has eight.
#[rustfmt::skip]
pub(super) const CHIPS: &[Chip] = &[
    chip("gfx600",  Gfx6,    0x20, 10, (256, 4),  &["tahiti"]),
    chip("gfx601",  Gfx6,    0x21, 10, (256, 4),  &["pitcairn", "verde"]),
    chip("gfx602",  Gfx6,    0x3a, 10, (256, 4),  &["oland", "hainan"]),
    chip("gfx700",  Gfx7,    0x22, 10, (256, 4),  &["kaveri"]),
    chip("gfx701",  Gfx7,    0x23, 10, (256, 4),  &["hawaii"]),
    chip("gfx702",  Gfx7,    0x24, 10, (256, 4),  &["grenada"]),
    chip("gfx703",  Gfx7,    0x25, 10, (256, 4),  &["kabini", "mullins"]),
    chip("gfx704",  Gfx7,    0x26, 10, (256, 4),  &["bonaire"]),
    chip("gfx705",  Gfx7,    0x3b, 10, (256, 4),  &[]),
    chip("gfx801",  Gfx8,    0x28, 10, (256, 4),  &["carrizo"]),
    chip("gfx802",  Gfx8,    0x29, 10, (256, 4),  &["tonga", "iceland"]),
    chip("gfx803",  Gfx8,    0x2a, 8,  (256, 4),  &["polaris10", "polaris11", "polaris12", "vegam", "fiji"]),
    chip("gfx805",  Gfx8,    0x3c, 10, (256, 4),  &["tongapro"]),
    chip("gfx810",  Gfx8,    0x2b, 10, (256, 4),  &["stoney"]),
    chip("gfx900",  Gfx9,    0x2c, 10, (256, 4),  &["vega10"]),
    chip("gfx902",  Gfx9,    0x2d, 10, (256, 4),  &["raven"]),
    chip("gfx904",  Gfx9,    0x2e, 10, (256, 4),  &["vega12"]),
    chip("gfx906",  Gfx9,    0x2f, 10, (256, 4),  &["vega20"]),
    chip("gfx908",  Gfx9,    0x30, 10, (256, 4),  &["arcturus", "mi100"]),
    chip("gfx909",  Gfx9,    0x31, 10, (256, 4),  &["raven2"]),
    chip("gfx90a",  Gfx9,    0x3f, 8,  (512, 8),  &["aldebaran", "mi200"]),
    chip("gfx90c",  Gfx9,    0x32, 10, (256, 4),  &["renoir", "cezanne"]),
    chip("gfx942",  Gfx9,    0x4c, 8,  (512, 8),  &["aqua_vanjaram", "mi300"]),
    chip("gfx950",  Gfx9,    0x4f, 8,  (512, 8),  &["mi350"]),
    chip("gfx1010", Gfx10,   0x33, 20, (512, 4),  &["navi10"]),
    chip("gfx1011", Gfx10,   0x34, 20, (512, 4),  &["navi12"]),
    chip("gfx1012", Gfx10,   0x35, 20, (512, 4),  &["navi14"]),
    chip("gfx1013", Gfx10,   0x42, 20, (512, 4),  &["cyan_skillfish"]),
    chip("gfx1030", Gfx10_3, 0x36, 16, (512, 8),  &["navi21", "sienna_cichlid"]),
    chip("gfx1031", Gfx10_3, 0x37, 16, (512, 8),  &["navi22", "navy_flounder"]),
    chip("gfx1032", Gfx10_3, 0x38, 16, (512, 8),  &["navi23", "dimgrey_cavefish"]),
    chip("gfx1033", Gfx10_3, 0x39, 16, (512, 8),  &["vangogh"]),
    chip("gfx1034", Gfx10_3, 0x3e, 16, (512, 8),  &["navi24", "beige_goby"]),
    chip("gfx1035", Gfx10_3, 0x3d, 16, (512, 8),  &["rembrandt", "yellow_carp"]),
    chip("gfx1036", Gfx10_3, 0x45, 16, (512, 8),  &["raphael", "mendocino"]),
    chip("gfx1100", Gfx11,   0x41, 16, (768, 12), &["navi31"]),
    chip("gfx1101", Gfx11,   0x46, 16, (768, 12), &["navi32"]),
    chip("gfx1102", Gfx11,   0x47, 16, (512, 8),  &["navi33"]),
    chip("gfx1103", Gfx11,   0x44, 16, (512, 8),  &["phoenix", "phoenix2"]),
    chip("gfx1150", Gfx11_5, 0x43, 16, (512, 8),  &["strix", "strix_point"]),
    chip("gfx1151", Gfx11_5, 0x4a, 16, (768, 12), &["strix_halo"]),
    chip("gfx1152", Gfx11_5, 0x55, 16, (512, 8),  &["krackan"]),
    chip("gfx1153", Gfx11_5, 0x58, 16, (512, 8),  &[]),
    chip("gfx1200", Gfx12,   0x48, 16, (768, 12), &["navi44"]),
    chip("gfx1201", Gfx12,   0x4e, 16, (768, 12), &["navi48"]),
];

/// A set of chips: bit `n` stands for row `n` of the table.
pub(super) type ChipSet = u64;

const _: () = assert!(CHIPS.len() <= ChipSet::BITS as usize);

/// The row of a chip. A misspelt name stops the build.
pub(super) const fn row(name: &str) -> u8 {
    let mut row = 0;
    while !CHIPS[row].name.as_bytes().eq_ignore_ascii_case(name.as_bytes()) {
        row += 1;
    }
    row as u8
}

pub(super) const fn chips(names: &[&str]) -> ChipSet {
    match names {
        [] => 0,
        [name, rest @ ..] => 1 << row(name) | chips(rest),
    }
}

pub(super) const fn since(first: Generation) -> ChipSet {
    let mut set = 0;
    let mut row = 0;
    while row < CHIPS.len() {
        set |= ((CHIPS[row].generation as u8 >= first as u8) as ChipSet) << row;
        row += 1;
    }
    set
}

pub(super) const fn before(end: Generation) -> ChipSet {
    since(Gfx6) & !since(end)
}

/// The generations from `first` up to, but not including, `end`.
pub(super) const fn span(first: Generation, end: Generation) -> ChipSet {
    since(first) & before(end)
}
