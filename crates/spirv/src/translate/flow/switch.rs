//! Switches, as ifs on the selector.
//!
//! Cases that fall through into one another form a *chain*. Each chain gets one if, and the chain
//! with the default comes last and needs none. Within a chain, each later case is the end of a scope:
//!
//! ```text
//! case 1: a;                 scope done {
//! case 2: b; break;            if x == 1 || x == 2 { scope two { if x == 2 { exit two } a } b }
//! default: c;                  else { c } }
//! ```

use lanefold_hir::{Alu, AluBuilder, BranchHint, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::Op;

use super::constructs::{Construct, Route};
use super::{Edge, MAX_ELSE_NESTING, Step, Walk, unstructured};
use crate::dominance::Region;
use crate::error::Result;
use crate::module::Block;
use crate::types::BaseType;

/// The default is the first of a switch's cases.
const DEFAULT: usize = 0;

pub(super) struct Switch {
    header: Block,
    region: Region,
    selector: Value,
    cases: Vec<Case>,
    /// The first case of each chain that is still to come, the next one last.
    chains: Vec<usize>,
    /// Whether the next chain is in the `else` of this one, not after its if.
    nested: bool,
}

struct Case {
    block: Block,
    literals: SmallVec<[u64; 2]>,
    falls_to: Option<usize>,
    is_fallthrough_target: bool,
}

impl Walk<'_, '_> {
    pub(super) fn switch(&mut self, header: Block, merge: Block) -> Result<Step> {
        let selector = self.r.take_any_scalar(BaseType::Int)?;
        let mut cases = vec![Case::new(self.take_block()?)];
        let mut case_at = FxHashMap::from_iter([(cases[DEFAULT].block, DEFAULT)]);
        self.r.budget.spend(self.r.operands.len())?;
        while !self.r.operands.is_empty() {
            let literal = self.r.operands.number(self.b.type_of(selector).bits())?;
            let block = self.take_block()?;
            let case = *case_at.entry(block).or_insert_with(|| {
                cases.push(Case::new(block));
                cases.len() - 1
            });
            cases[case].literals.push(literal);
        }
        self.open_scope(Construct::Merge, merge)?;

        let region = self.r.dominance.current();
        let mut switch =
            Switch { header, region, selector, cases, chains: Vec::new(), nested: false };
        if let Some(value) = self.b.as_constant(selector) {
            let selected = switch.cases.iter().position(|case| case.literals.contains(&value));
            let first = selected.unwrap_or(DEFAULT);
            let mut case = Some(first);
            while let Some(current) = case {
                switch.cases[current].is_fallthrough_target = true;
                case = self.link_case(&mut switch.cases, &case_at, current)?;
            }
            self.open_cases(&switch.fallthrough_blocks(first))?;
            return self.follow(Edge { from: header, to: switch.cases[first].block });
        }

        for case in 0..switch.cases.len() {
            self.link_case(&mut switch.cases, &case_at, case)?;
        }
        switch.order_chains().map_err(|block| unstructured(self.r.module.blocks[block].label))?;
        self.next_chain(Box::new(switch))
    }

    /// Finds the case that `case` falls through to, and returns it.
    fn link_case(
        &mut self,
        cases: &mut [Case],
        case_at: &FxHashMap<Block, usize>,
        case: usize,
    ) -> Result<Option<usize>> {
        let first = cases[case].block;
        let mut work = SmallVec::<[Block; 4]>::from_slice(&[first]);
        while let Some(block) = work.pop() {
            self.r.budget.spend(1)?;
            if self.constructs.route(block) != Route::Next {
                continue;
            }
            if let Some(&next) = case_at.get(&block).filter(|_| block != first) {
                if std::mem::replace(&mut cases[next].is_fallthrough_target, true) {
                    return Err(unstructured(self.r.module.blocks[block].label));
                }
                cases[case].falls_to = Some(next);
                return Ok(Some(next));
            }
            if !self.constructs.mark_searched(block) {
                continue;
            }
            // No branch leads from a nested construct to a case, so the search steps over those.
            let end = self.r.module.instruction(self.r.module.blocks[block].end)?;
            let successors = match end.op()? {
                Op::SelectionMerge | Op::LoopMerge | Op::Branch => 0..1,
                Op::BranchConditional => 1..3,
                _ => continue,
            };
            let switch = std::mem::replace(&mut self.r.instruction, end);
            self.r.operands.0 = end.operands.0.get(successors).unwrap_or_default();
            while !self.r.operands.is_empty() {
                work.push(self.take_block()?);
            }
            self.r.instruction = switch;
        }
        Ok(None)
    }

    /// Starts on the next chain, with its test unless it is the last.
    fn next_chain(&mut self, mut switch: Box<Switch>) -> Result<Step> {
        let first = switch.chains.pop().expect("the last chain opens no if");
        let edge = |case: &Case, from| Edge { from, to: case.block };
        let first_edge = edge(&switch.cases[first], switch.header);
        if !switch.chains.is_empty() {
            let matches = self.matches(&switch, switch.chain(first));
            self.b.begin_if(matches, BranchHint::None);
            self.r.dominance.descend();
            switch.nested = switch.chains.len() < MAX_ELSE_NESTING;
        }

        // The switch moves into the frame of its if, so the chain is set aside first.
        let fallthrough_blocks: SmallVec<[_; 4]> = switch.chain(first).skip(1).collect();
        let mut exits = SmallVec::<[_; 4]>::new();
        for &case in fallthrough_blocks.iter().filter(|&&case| case != DEFAULT) {
            exits.push((self.matches(&switch, [case]), edge(&switch.cases[case], switch.header)));
        }
        if fallthrough_blocks.contains(&DEFAULT) {
            let matches = self.matches(&switch, [first]);
            exits.push((
                self.condition(matches, false),
                edge(&switch.cases[DEFAULT], switch.header),
            ));
        }
        let blocks = switch.fallthrough_blocks(first);
        if !switch.chains.is_empty() {
            self.constructs.push(Construct::Case(switch), None, None)?;
        }
        self.open_cases(&blocks)?;
        for (condition, edge) in exits {
            self.exit_if(condition, edge)?;
        }
        self.follow(first_edge)
    }

    /// Opens a scope for each of these cases, with the first innermost.
    fn open_cases(&mut self, blocks: &[Block]) -> Result<()> {
        blocks.iter().rev().try_for_each(|&block| self.open_scope(Construct::Merge, block))
    }

    pub(super) fn close_case(&mut self, switch: Box<Switch>) -> Result<Step> {
        self.b.begin_else();
        if switch.nested {
            self.constructs.push(Construct::Else, None, None)?;
        } else {
            self.b.end_if();
        }
        self.return_to(switch.region, switch.header)?;
        self.next_chain(switch)
    }

    /// Whether the selector has a literal of one of these cases.
    fn matches(&mut self, switch: &Switch, cases: impl IntoIterator<Item = usize>) -> Value {
        let literals = cases.into_iter().flat_map(|case| &switch.cases[case].literals);
        literals.fold(self.b.bool(false), |any, &literal| {
            let equal = self.b.binary_with(Alu::IEq, switch.selector, literal);
            self.b.binary(Alu::Or, any, equal)
        })
    }
}

impl Switch {
    /// Whether a case that reaches its end falls out of its if, to the end of the switch.
    pub(super) fn is_nested(&self) -> bool {
        self.nested
    }

    fn chain(&self, first: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(first), |&case| self.cases[case].falls_to)
    }

    /// The blocks of the cases after `first` in its chain.
    fn fallthrough_blocks(&self, first: usize) -> SmallVec<[Block; 4]> {
        self.chain(first).skip(1).map(|case| self.cases[case].block).collect()
    }

    /// Lists the chains. Cases that fall through in a cycle are in none; the error names one.
    fn order_chains(&mut self) -> Result<(), Block> {
        let firsts =
            (0..self.cases.len()).rev().filter(|&case| !self.cases[case].is_fallthrough_target);
        let mut chains: Vec<_> = firsts.collect();
        if chains.iter().flat_map(|&first| self.chain(first)).count() < self.cases.len() {
            let fallen_to = self.cases.iter().rfind(|case| case.is_fallthrough_target);
            return Err(fallen_to.unwrap_or(&self.cases[DEFAULT]).block);
        }
        chains.sort_by_cached_key(|&first| !self.chain(first).any(|case| case == DEFAULT));
        self.chains = chains;
        Ok(())
    }
}

impl Case {
    fn new(block: Block) -> Self {
        Self { block, literals: SmallVec::new(), falls_to: None, is_fallthrough_target: false }
    }
}
