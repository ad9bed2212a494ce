//! Copy propagation: the uses of a short-lived copy read its source instead.
//!
//! Two live values never share a register, so an element of a vector that stays live is a copy, and
//! so is a vector of elements that stay live. If the source is not overwritten until the copy dies,
//! no move is needed:
//!
//! ```text
//! %2@s0 = p_extract %1@s[8:15], 4         %3@s0, scc = s_lshr_b32 s9, 30
//! %3@s0, scc = s_lshr_b32 %2@s0~, 30
//! ```

use lanefold_ir::{Bank, Def, Inst, Operand, Pseudo, Reg, RegRange};
use lanefold_isa::Target;

/// How far the last use may be from the copy.
const WINDOW: usize = 24;

/// Makes `later` instructions read the sources of `copy` where they can, marks those defs dead,
/// and returns whether any other def has to move.
pub(crate) fn run(copy: &mut Inst, later: &mut [Inst], target: Target) -> bool {
    let mut needs_moves = false;
    for index in 0..copy.defs().len() {
        let def = copy.defs()[index];
        if def.is_dead() {
            continue;
        }
        let source = source(copy, index);
        if source.is_some() && source == def.reg() {
            continue;
        }
        let is_aligned =
            |&reg: &Reg| reg.byte() == 0 && RegRange::new(reg, def.class()).is_aligned_on(target);
        match source.filter(is_aligned).and_then(|source| propagate(copy, def, source, later)) {
            Some(()) => copy.defs_mut()[index].set_dead(true),
            None => needs_moves = true,
        }
    }
    needs_moves
}

/// Where the bytes of def `index` start, if they lie in one run of registers.
fn source(copy: &Inst, index: usize) -> Option<Reg> {
    let (defs, operands) = (copy.defs(), copy.operands());
    let offset = match copy.pseudo()? {
        Pseudo::Split => defs[..index].iter().map(|def| def.class().bytes()).sum(),
        Pseudo::Extract => operands[1].bits()? as u32,
        Pseudo::Collect => {
            let first = operands.first()?.reg()?;
            let follows = |next: Reg, part: &Operand| {
                (part.reg() == Some(next)).then(|| next.plus_bytes(part.class().bytes()))
            };
            return operands.iter().try_fold(first, follows).map(|_| first);
        }
        _ => return operands[index].reg(),
    };
    Some(operands[0].reg()?.plus_bytes(offset))
}

fn propagate(copy: &Inst, def: Def, reg: Reg, later: &mut [Inst]) -> Option<()> {
    let (class, source) = (def.class(), RegRange::new(reg, def.class()));
    let stays_live =
        |it: &Operand| !it.is_kill() && it.class().bank() == class.bank() && it.value().is_some();
    let clobbers_source = |inst: &Inst| {
        let overlaps = |range: Option<RegRange>| range.is_some_and(|it| it.overlaps(source));
        inst.writes_exec() || inst.defs().iter().any(|def| overlaps(def.reg_range()))
    };
    let sources = &copy.operands()[..copy.operands().len() - usize::from(copy.is(Pseudo::Extract))];

    let is_ordinary_value = def.value().is_some() && class.bank() != Bank::WholeWave;
    if !is_ordinary_value || !sources.iter().all(stays_live) || clobbers_source(copy) {
        return None;
    }

    let is_use = |operand: &Operand| operand.value() == def.value();
    for index in 0..later.len().min(WINDOW) {
        let inst = &later[index];
        let mut uses = inst.operands().iter().filter(|it| is_use(it));
        let is_unconstrained =
            |it: &Operand| it.reg() == def.reg() && !it.is_fixed() && !it.is_tied();
        if clobbers_source(inst)
            || !uses.clone().all(|it| inst.opcode().is_some() && is_unconstrained(it))
        {
            return None;
        }
        if uses.any(|operand| operand.is_kill()) {
            let operands = later[..=index].iter_mut().flat_map(Inst::operands_mut);
            operands.filter(|it| is_use(it)).for_each(|operand| *operand = source.into());
            return Some(());
        }
        let kills_source =
            |it: &Operand| it.is_kill() && it.reg_range().is_some_and(|it| it.overlaps(source));
        if inst.operands().iter().any(kills_source) {
            return None;
        }
    }
    None
}
