//! The allocation checker, like ACO's `validate_ra`: an independent validation of the registers.
//!
//! It knows nothing of liveness or of how registers were chosen. A dataflow analysis on each CFG
//! works out which value every register and spill slot has on all paths, and each operand must find
//! its own there (after the checker of regalloc2). An exact region is a branch of the logical CFG
//! that helper lanes go around, so a move that would lose them shows up too.

mod constraints;

use std::collections::BTreeMap;

use lanefold_cfg::{Block, Form, Function, Graph};
use lanefold_entity::SideTable;
use lanefold_ir::{Def, Inst, Operand, Pseudo, Reg, RegClass, Value};

/// A place where an allocation is wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("in {block}, at `{inst}`: {reason}")]
pub struct Violation {
    block: Block,
    inst: String,
    reason: String,
}

impl Violation {
    fn new(block: Block, inst: &Inst, reason: impl Into<String>) -> Self {
        Self { block, inst: inst.to_string(), reason: reason.into() }
    }

    /// The block at fault.
    pub fn block(&self) -> Block {
        self.block
    }
}

/// Proves that in a [valid](Function::validate), allocated function each use sees its value, and
/// that every register obeys its instruction's constraints and the function's resources.
pub fn check(function: &Function) -> Result<(), Violation> {
    if let (Err(wrong), Some(first)) =
        (function.expect_form(Form::Allocated), function.insts().next())
    {
        return Err(Violation::new(Function::ENTRY, first, wrong.to_string()));
    }
    constraints::check(function)?;
    let mut def_counts = SideTable::<Value, u32>::with_len(function.value_count());
    for value in function.insts().flat_map(redefined_values) {
        def_counts[value] += 1;
    }
    [Graph::Logical, Graph::Linear].into_iter().try_for_each(|graph| {
        let at_end = SideTable::with_len(function.block_count());
        Dataflow { function, graph, def_counts: &def_counts, at_end }.run()
    })
}

/// Something that can have one dword of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Location {
    Register(Reg),
    /// One lane of a linear VGPR, where an SGPR is spilled.
    LinearVgprLane(Reg, u64),
    /// A byte offset in each lane's scratch.
    Scratch(u64),
    /// A byte offset in the scratch of one lane.
    ScratchOfLane(u64, u64),
}

/// Which dword of which value each location is known to have.
type Contents = BTreeMap<Location, (Value, u32)>;

struct Dataflow<'a> {
    function: &'a Function,
    graph: Graph,
    def_counts: &'a SideTable<Value, u32>,
    /// Nothing for a block that has not been reached yet.
    at_end: SideTable<Block, Option<Contents>>,
}

impl Dataflow<'_> {
    /// Iterates to a fixed point. What is known only shrinks, so the first violation stands.
    fn run(mut self) -> Result<(), Violation> {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for block in self.function.blocks() {
                let contents = Some(self.visit_block(block)?);
                let successors = self.function[block].successors(self.graph);
                changed |=
                    successors.iter().any(|&to| to <= block) && contents != self.at_end[block];
                self.at_end[block] = contents;
            }
        }
        Ok(())
    }

    fn visit_block(&self, block: Block) -> Result<Contents, Violation> {
        let data = &self.function[block];
        let mut incoming =
            data.predecessors(self.graph).iter().filter_map(|&it| self.at_end[it].as_ref());
        let mut contents = incoming.next().cloned().unwrap_or_default();
        incoming.for_each(|other| {
            contents.retain(|location, content| other.get(location) == Some(content))
        });

        for inst in data.insts() {
            let violation = |reason| Violation::new(block, inst, reason);
            for (pred_index, &operand) in inst.operands().iter().enumerate() {
                let from =
                    || self.at_end[data.predecessors(Graph::of_phi(inst))[pred_index]].as_ref();
                if let Some(contents) = if inst.is_phi() { from() } else { Some(&contents) } {
                    self.expect(contents, operand, registers(operand.reg())).map_err(violation)?;
                }
            }
            match (inst.pseudo(), inst.operands()) {
                (Some(Pseudo::Spill), [spilled, address @ ..]) => {
                    self.fill(&mut contents, spilled.value(), spilled.class(), slot(address));
                }
                (Some(Pseudo::Reload), address) => {
                    let wanted = inst.defs()[0].operand();
                    self.expect(&contents, wanted, slot(address)).map_err(violation)?;
                }
                _ => {}
            }
            for value in redefined_values(inst).filter(|&value| self.def_counts[value] > 1) {
                contents.retain(|_, (content, _)| *content != value);
            }
            for def in inst.defs() {
                self.fill(&mut contents, def.value(), def.class(), registers(def.reg()));
            }
        }
        Ok(contents)
    }

    fn expect(
        &self,
        contents: &Contents,
        operand: Operand,
        location: impl Fn(u32) -> Option<Location>,
    ) -> Result<(), String> {
        let Some(value) = operand.value().filter(|_| Graph::of(operand.class()) == self.graph)
        else {
            return Ok(());
        };
        (0..operand.class().registers()).try_for_each(|dword| {
            match location(dword).and_then(|location| contents.get(&location)) {
                Some(&content) if content == (value, dword) => Ok(()),
                Some((other, _)) if *other != value => {
                    Err(format!("{other} is in the place of {value}"))
                }
                _ => Err(format!("{value} is not there on every path")),
            }
        })
    }

    fn fill(
        &self,
        contents: &mut Contents,
        value: Option<Value>,
        class: RegClass,
        location: impl Fn(u32) -> Option<Location>,
    ) {
        let value = value.filter(|_| Graph::of(class) == self.graph);
        for (dword, location) in
            (0..class.registers()).filter_map(|dword| Some((dword, location(dword)?)))
        {
            match value {
                Some(value) => contents.insert(location, (value, dword)),
                None => contents.remove(&location),
            };
        }
    }
}

/// The location of each dword from `first` on.
fn registers(first: Option<Reg>) -> impl Fn(u32) -> Option<Location> {
    move |dword| Some(Location::Register(first?.plus(dword)))
}

/// The location of each dword of the spill slot that `address` names.
fn slot(address: &[Operand]) -> impl Fn(u32) -> Option<Location> {
    move |dword| {
        let dword = u64::from(dword);
        match address {
            [accumulator] if accumulator.bits().is_none() => {
                registers(accumulator.reg())(dword as u32)
            }
            [offset] => Some(Location::Scratch(offset.bits()? + dword * 4)),
            [vgpr, lane] => Some(Location::LinearVgprLane(vgpr.reg()?, lane.bits()? + dword)),
            [_, lane, offset] => {
                Some(Location::ScratchOfLane(offset.bits()?, lane.bits()? + dword))
            }
            _ => None,
        }
    }
}

/// The values to which `inst` may give other contents than their copies elsewhere have. Moves,
/// reloads and constants do not.
fn redefined_values(inst: &Inst) -> impl Iterator<Item = Value> {
    let is_redefinition = move |&(index, def): &(usize, &Def)| match inst.pseudo() {
        Some(Pseudo::Reload) => false,
        Some(Pseudo::Phi | Pseudo::LinearPhi) => {
            inst.operands().iter().any(|it| it.value() != def.value())
        }
        Some(Pseudo::Copy) if inst.operands()[index].value() == def.value() => false,
        _ => inst.operands().is_empty() || inst.operands().iter().any(|it| it.reg().is_some()),
    };
    inst.defs().iter().enumerate().filter(is_redefinition).filter_map(|(_, def)| def.value())
}
