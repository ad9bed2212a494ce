//! Copies among a few registers, so that they overlap in every way, against their moves.

use lanefold_cfg::{Form, Function};
use lanefold_ir::{Bank, Def, Inst, Operand, Pseudo, Reg, RegClass, Resources};
use lanefold_isa::{Isa, Opcode, Target, WaveSize};
use proptest::prelude::*;

use crate::{configurations, machine, seeded};

/// How many registers of each bank take part.
const SIZE: u32 = 8;

fn reg(bank: Bank, index: u32) -> Reg {
    match bank {
        Bank::Scalar => Reg::sgpr(index),
        Bank::Vector => Reg::vgpr(index),
        Bank::Accumulator => Reg::agpr(index),
        _ => Reg::vgpr(SIZE + index),
    }
}

/// A run of `bytes` bytes that starts at about register `index`.
fn def(bank: Bank, index: u32, bytes: u32) -> Def {
    let class = RegClass::with_bytes(bank, bytes);
    let index = index.min(SIZE - class.footprint()) / class.alignment() * class.alignment();
    Def::register(reg(bank, index), class)
}

/// Mostly a register of `bank`; now and then a scalar one, or a constant.
fn operand(bank: Bank, choice: u32, bytes: u32) -> Operand {
    match choice / SIZE {
        0 => Operand::sized_constant(choice as i32 * 30 - 40, RegClass::with_bytes(bank, bytes)),
        1 => def(Bank::Scalar, choice % SIZE, bytes).operand(),
        _ => def(bank, choice % SIZE, bytes).operand(),
    }
}

/// Keeps the defs that overlap no earlier one.
fn disjoint<T>(defs: impl Iterator<Item = (Def, T)>) -> (Vec<Def>, Vec<T>) {
    let (mut kept, mut rest) = (Vec::<Def>::new(), Vec::new());
    for (def, extra) in defs {
        if !kept.iter().any(|other| other.reg_range().unwrap().overlaps(def.reg_range().unwrap())) {
            kept.push(def);
            rest.push(extra);
        }
    }
    (kept, rest)
}

fn copies() -> impl Strategy<Value = Inst> {
    let bank = || prop::sample::select(&[Bank::Scalar, Bank::Vector, Bank::WholeWave][..]);
    let pieces = |most| {
        let bytes = prop::sample::select(&[1, 2, 2, 4, 4, 4, 8][..]);
        prop::collection::vec((bank(), 0..SIZE, 0..8 * SIZE, bytes), 1..most)
    };
    let copy = pieces(40).prop_map(|pieces| {
        let pair = |&(bank, to, from, bytes)| (def(bank, to, bytes), operand(bank, from, bytes));
        let (defs, operands) = disjoint(pieces.iter().map(pair));
        Inst::new(Pseudo::Copy, &defs, &operands)
    });
    let rotation = (bank(), Just(Vec::from_iter(0..SIZE)).prop_shuffle(), 1..3u32);
    let rotation = rotation.prop_map(|(bank, order, size)| {
        let run = |index| def(bank, index * size, size * 4);
        let sources = order.into_iter().filter(|&index| index < SIZE / size);
        let (defs, operands) =
            disjoint((0..).zip(sources).map(|(to, it)| (run(to), run(it).operand())));
        Inst::new(Pseudo::Copy, &defs, &operands)
    });
    let collect = (bank(), pieces(5)).prop_map(|(bank, pieces)| {
        let operands: Vec<_> = pieces.iter().map(|it| operand(bank, it.2, it.3)).collect();
        let bytes: u32 = pieces.iter().map(|it| it.3).sum();
        // A filler makes every byte of the def known.
        let filler = Operand::sized_constant(1, RegClass::V1B);
        let missing = RegClass::with_bytes(bank, bytes).bytes() - bytes;
        let operands = [operands, vec![filler; missing as usize]].concat();
        Inst::new(Pseudo::Collect, &[def(bank, pieces[0].1, bytes)], &operands)
    });
    let split = (bank(), pieces(5)).prop_map(|(bank, pieces)| {
        let (defs, _) = disjoint(pieces.iter().map(|it| (def(bank, it.1, it.3), ())));
        let bytes = defs.iter().map(|def| def.class().bytes()).sum();
        Inst::new(Pseudo::Split, &defs, &[def(bank, pieces[0].2 % SIZE, bytes).operand()])
    });
    prop_oneof![copy, rotation, collect, split]
}

/// A function that fills all registers, runs `copy`, and stores them.
fn around(copy: &Inst, target: Target, wave: WaveSize, scc: Option<bool>) -> Function {
    let resources = Resources::default().sgprs(SIZE).vgprs(2 * SIZE);
    let mut function = Function::new(target, wave, resources);
    let all = || Bank::ALL.iter().flat_map(|&bank| (0..SIZE).map(move |it| def(bank, it, 4)));
    let store = |operand| Inst::new(Opcode::global_store_dword, &[], &[operand]);
    let written = |def: &Def| {
        copy.defs()
            .iter()
            .any(|it| it.reg_range().unwrap().numbers().contains(&def.reg().unwrap().number()))
    };

    let mut insts = vec![Inst::new(Pseudo::Start, &all().collect::<Vec<_>>(), &[])];
    let compared = |scc: bool| [0, scc.into()].map(Operand::constant);
    insts.extend(scc.map(|scc| Inst::new(Opcode::s_cmp_lg_u32, &[Def::SCC], &compared(scc))));
    insts.push(copy.clone());
    insts.extend(scc.map(|_| store(Operand::SCC)));
    let stored = all().filter(|def| !written(def)).chain(copy.defs().iter().copied());
    insts.extend(stored.map(|def| store(def.operand())));
    insts.push(Inst::new(Pseudo::End, &[], &[]));
    let block = function.new_block();
    *function[block].insts_mut() = insts;
    function.set_form(Form::Allocated);
    function
}

proptest! {
    #![proptest_config(ProptestConfig { cases: seeded().cases * 8, ..seeded() })]

    #[test]
    fn moves_do_what_their_copy_does(
        (target, wave) in configurations(),
        copy in copies(),
        scc: Option<bool>,
    ) {
        let mut function = around(&copy, target, wave, scc);
        let expected = machine::run(&function);
        lanefold_ssa_elim::run(&mut function).unwrap();
        prop_assert!(machine::run(&function) == expected, "{copy}\n{function}");

        let isa = Isa::new(target, wave);
        prop_assert!(function.insts().filter_map(Inst::opcode).all(|it| isa.has(it) || it == Opcode::global_store_dword));
        if !copy.is_early_clobber_copy(isa) {
            prop_assert!(function.resources().sgprs <= SIZE + Pseudo::COPY_SCRATCH_SGPRS);
            prop_assert_eq!(function.resources().vgprs, 2 * SIZE);
        }
    }

    #[test]
    fn accumulators_move_among_themselves_and_vgprs(
        target in prop::sample::select(Vec::from_iter(Target::accelerators())),
        pieces in prop::collection::vec((0..2 * SIZE, 0..3 * SIZE), 1..40),
    ) {
        let bank = |index: u32| [Bank::Vector, Bank::Accumulator, Bank::Scalar][(index / SIZE) as usize];
        let pair = |&(to, from): &(u32, u32)| (def(bank(to), to % SIZE, 4), operand(bank(from), 3 * from, 4));
        let (defs, operands) = disjoint(pieces.iter().map(pair));
        let copy = Inst::new(Pseudo::Copy, &defs, &operands);
        let mut function = around(&copy, target, WaveSize::Wave64, None);
        let expected = machine::run(&function);
        lanefold_ssa_elim::run(&mut function).unwrap();
        prop_assert!(machine::run(&function) == expected, "{copy}\n{function}");
        let isa = Isa::new(target, WaveSize::Wave64);
        prop_assert!(function.insts().all(|it| it.is(Opcode::global_store_dword) || it.check_legal(isa).is_ok()), "{function}");
        prop_assert!(function.resources().vgprs <= 2 * SIZE + Pseudo::ACCUMULATOR_SCRATCH_VGPRS);
    }
}
