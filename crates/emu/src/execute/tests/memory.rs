use std::collections::BTreeMap;

use fastrand::Rng;
use lanefold_isa::descriptor::{BoundsCheck, BufferDescriptor, BufferField};
use lanefold_isa::{Instruction, Isa, Role, Target, Unit};

use super::{exec, instruction, wave};
use crate::buffer::BufferCache;
use crate::execute::{Action, Machine};
use crate::fault::Fault;
use crate::fixed_function::FixedFunction;
use crate::garbage;
use crate::lds::Lds;
use crate::memory::{Memory, Tlb};
use crate::operand::{HIDDEN_PRIVATE_BASE, register};
use crate::scalar_cache::ScalarCache;
use crate::wave::{Wave, special};

/// DS, MUBUF, and GFX12's VBUFFER.
const ENCODINGS: [(u8, u8); 3] = [(0xd8, 0xfc), (0xe0, 0xfc), (0xc4, 0xfc)];

const BYTES: usize = 32 << 10;
const ADDRESS: u64 = Memory::SCRATCH_RING;

#[test]
fn a_whole_wave_agrees_with_its_lanes() {
    let (mut random, mut passed) = (Rng::with_seed(0), BTreeMap::new());
    for (target, size) in Target::configurations() {
        let isa = Isa::new(target, size);
        let mut start = wave(isa, &mut random, |random| random.u32(..));
        for case in 0..500 {
            let (instruction, action) =
                match flat_instruction(isa, &mut random).filter(|_| case % 2 == 0) {
                    Some(flat) => flat,
                    None => instruction(isa, &ENCODINGS, &mut random),
                };
            if !matches!(action, Action::VectorMemory(_) | Action::DataShare(_)) {
                continue;
            }
            aim(target, &instruction, &mut start, &mut random);
            let modes = [random.bool(), random.bool()];
            let [fast, plain] =
                [true, false].map(|it| run(target, &action, start.clone(), modes, it));
            assert!(
                fast == plain,
                "{target}: {}: {:?}",
                isa.display(&instruction),
                [fast.err(), plain.err()]
            );
            *passed.entry(format!("{:?}", instruction.opcode().unit())).or_insert(0) +=
                u32::from(fast.is_ok());
        }
    }
    assert!(passed.len() == 5 && passed.values().all(|&count| count > 50), "{passed:?}");
}

/// A flat, global or scratch access, if the chip has it. Few random words are one.
fn flat_instruction(isa: Isa, random: &mut Rng) -> Option<(Instruction, Action)> {
    let spaces = [
        ("flat", "v[2:3]", ""),
        ("global", "v[2:3]", ", off"),
        ("global", "v2", ", s[4:5]"),
        ("scratch", "v2", ", off"),
        ("scratch", "off", ", s4"),
        ("scratch", "v2", ", s4"),
    ];
    let accesses = [
        "load_sbyte v2, @",
        "load_short_d16_hi v4, @",
        "load_dword v2, @",
        "load_dwordx2 v[2:3], @",
        "load_dwordx3 v[4:6], @",
        "load_dwordx4 v[0:3], @",
        "store_short @, v4",
        "store_dword @, v4",
        "store_dwordx2 @, v[4:5]",
        "store_dwordx4 @, v[4:7]",
        "atomic_add @, v4",
        "atomic_swap_x2 @, v[4:5]",
    ];
    let (space, vector, scalar) = random.choice(spaces)?;
    let (access, offset) =
        (random.choice(accesses)?.replace('@', vector), random.choice([0, 0, 2, 16, -16])?);
    let words = isa.assemble(&format!("{space}_{access}{scalar} offset:{offset}")).ok()?;
    let (instruction, _) = isa.decode(&words).ok()?;
    Some((instruction, Action::new(isa, &instruction).ok()?))
}

/// Fills the address registers so that most lanes hit the memory. Lanes that store overlap wholly or
/// not at all, since nothing says which of two that overlap in part comes last.
fn aim(target: Target, instruction: &Instruction, wave: &mut Wave, random: &mut Rng) {
    let unit = instruction.opcode().unit();
    let halves = [ADDRESS as u32, (ADDRESS >> u32::BITS) as u32];
    wave.sgprs[..special::VCC].fill_with(|| 4 * random.u32(..8));
    wave.sgprs[special::M0] =
        [u32::MAX, random.u32(..BYTES as u32)][usize::from(random.u8(..4) == 0)];
    wave.set_pair(special::EXEC, exec(random));
    let is_offset = !target.has(lanefold_isa::Feature::GlobalAndScratch);
    wave.set_pair(
        special::FLAT_SCRATCH,
        if is_offset { (ADDRESS - HIDDEN_PRIVATE_BASE) << 24 } else { ADDRESS },
    );
    if let Some(sgpr) =
        register(instruction, Role::Saddr).filter(|&it| unit != Unit::Scratch && it < special::VCC)
    {
        wave.preload(Some(sgpr as u32), &halves);
    }
    if let Some(sgpr) = register(instruction, Role::Srsrc) {
        wave.preload(Some(sgpr as u32), &descriptor(target, random).words());
    }
    let vaddr = instruction.operand(Role::Vaddr).and_then(|it| it.register());
    let Some(vaddr) = vaddr else { return };
    let (vgpr, is_odd) = (usize::from(vaddr.index()), random.u8(..4) == 0);
    let choices = if instruction.operand(Role::Data).is_some() { 3 } else { 5 };
    let step = if is_odd { 32 } else { [0, 16, 16, 1, 4][random.usize(..choices)] };
    let is_address = vaddr.count() == 2
        && !instruction.has(lanefold_isa::Modifier::Idxen)
        && unit != Unit::Buffer;
    for lane in 0..wave.lane_count() {
        let stray = if is_odd && random.u8(..32) == 0 {
            [1, 2, 4, 1 << 20, u32::MAX << 12][random.usize(..5)]
        } else {
            0
        };
        let offset = if unit == Unit::Scratch { 4 * random.u32(..4) } else { step * lane as u32 };
        wave.vgprs[vgpr][lane] = offset.wrapping_add(stray);
        if vaddr.count() == 2 {
            wave.vgprs[vgpr + 1][lane] = if is_address { halves[1] } else { 0 };
        }
    }
}

fn descriptor(target: Target, random: &mut Rng) -> BufferDescriptor {
    let (generation, records) =
        (target.generation(), [random.u32(..100), random.u32(..6000), u32::MAX][random.usize(..3)]);
    let checks =
        [BoundsCheck::Raw, BoundsCheck::Index, BoundsCheck::IndexAndOffset, BoundsCheck::Disabled];
    let raw = BufferDescriptor::raw(generation, ADDRESS, records);
    let structured = raw
        .with(BufferField::Stride, 16 * random.u32(..3))
        .with_bounds_check(checks[random.usize(..4)]);
    match random.u8(..5) {
        0 | 1 => raw,
        2 => structured,
        3 => structured.with_interleave([4, 16][random.usize(..2)], 8),
        _ => BufferDescriptor::scratch(generation, ADDRESS, 64),
    }
}

struct Compute;

impl FixedFunction for Compute {}

/// The registers, the memory and the LDS after an action.
fn run(
    target: Target,
    action: &Action,
    mut wave: Wave,
    [unaligned_access, wgp_mode]: [bool; 2],
    is_fast: bool,
) -> Result<(Vec<u32>, [Vec<u8>; 2]), Fault> {
    let (mut memory, mut lds) = (Tlb::new(&Memory::new()), Lds::new(BYTES));
    memory.map_private(ADDRESS, BYTES)?;
    memory.span(ADDRESS, BYTES)?.fill(&garbage::BYTES);
    lds.fill_with_garbage();
    // With stores in flight at the last barrier, each LDS access is judged by itself.
    lds.pass_barrier((!is_fast).then_some(100..101).into_iter());
    let mut machine = Machine {
        target,
        wave: &mut wave,
        memory: &mut memory,
        lds: &mut lds,
        stage: &mut Compute,
        scratch: ADDRESS..ADDRESS + BYTES as u64 - 256,
        unaligned_access,
        wgp_mode,
        scalar_cache: &mut ScalarCache::new(),
        buffers: &mut BufferCache::default(),
        textures: &mut Default::default(),
    };
    match (action, machine.wave.exec()) {
        (Action::VectorMemory(access), exec) if !is_fast => {
            access.execute_lanes(&mut machine, exec)?
        }
        _ => action.execute(&mut machine)?,
    }
    Ok((
        wave.vgprs.concat(),
        [memory.span(ADDRESS, BYTES)?.to_vec(), lds.for_load(0, BYTES)?.to_vec()],
    ))
}
