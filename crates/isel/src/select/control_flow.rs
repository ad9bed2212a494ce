//! Control flow and phis.
//!
//! Each predecessor of a merge block makes its phi operands, as constants or already in the phis'
//! banks, so that later passes meet no phi that would have to move a value between banks.
//!
//! A `hir` body is a flat list, in which *markers* such as `If`, `Else` and `EndIf` open and end
//! constructs. A *scope* is a construct that an `Exit` leaves early: a `break`, `continue` or
//! `return`.

use lanefold_cfg::Scope;
use lanefold_hir::{Op, Type, Value, ValueList};
use lanefold_ir::{Bank, Operand, Pseudo, RegClass};
use smallvec::SmallVec;

use super::alu::boolean;
use super::values::{ValueMap, reg_class};
use crate::builder::{Builder, Operands, bitfield};
use crate::prepass::Annotation;

/// The ifs, scopes and loops around the current instruction, outermost first.
#[derive(Default)]
pub(crate) struct ControlFlow {
    constructs: Vec<Construct>,
}

struct Construct {
    /// The marker that opens it.
    start: Value,
    scope: Option<Scope>,
    /// The marker after which its phis stand: that of its merge block, or of its loop header.
    merge: Value,
    /// How many predecessors of that block have been seen.
    predecessors: usize,
    /// For each of those, an operand for each phi.
    phi_operands: Vec<Operand>,
    /// The phi operands of an empty `else`, which are made before the branch.
    empty_else_operands: Option<Operands>,
}

impl ControlFlow {
    pub(crate) fn select(&mut self, bld: &mut Builder, values: &mut ValueMap, marker: Value) {
        match values.op(marker) {
            Op::If(_) => self.begin_if(bld, values, marker),
            Op::Else => {
                let construct = self.constructs.last_mut().expect("an else is in an if");
                construct.add_predecessor(bld, values);
                bld.begin_else();
            }
            Op::Scope => {
                let scope = Some(bld.begin_scope());
                let construct = Construct::new(marker, construct_end(values, marker));
                self.constructs.push(Construct { scope, ..construct });
            }
            Op::Exit(start) => {
                let depth = self.constructs.partition_point(|construct| construct.start < start);
                let construct = &mut self.constructs[depth];
                construct.add_predecessor(bld, values);
                bld.exit(construct.scope.expect("an exit leaves a scope"));
            }
            Op::Loop(_) => {
                let mut construct = Construct::new(marker, marker);
                construct.add_predecessor(bld, values);
                bld.begin_loop();
                define_phis(bld, values, marker, &construct.phi_operands);
                construct.phi_operands.clear();
                self.constructs.push(construct);
            }
            Op::EndLoop => {
                let back_edge_operands = self.close(bld, values);
                bld.end_loop(back_edge_operands);
            }
            _ => {
                let phi_operands = self.close(bld, values);
                bld.end();
                define_phis(bld, values, marker, &phi_operands);
            }
        }
    }

    fn begin_if(&mut self, bld: &mut Builder, values: &ValueMap, marker: Value) {
        let merge = construct_end(values, marker);
        // The phi operands of an empty `else` are made here, so that it stays empty.
        let has_empty_else = values.op(Value::new(merge.index() - 1)) == Op::Else;
        let first_phi = values.body().phis(merge).next().filter(|_| has_empty_else);
        let empty_else_operands = first_phi
            .map(|phi| empty_else_operands(bld, values, merge, values.args(phi).len() - 1));
        let [condition] = values.args_array(marker);
        let condition = if values.is_divergent(condition) {
            boolean::lane_mask(bld, values, condition)
        } else {
            boolean::set_scc(bld, values, condition);
            Operand::SCC
        };
        bld.begin_if(condition);
        self.constructs.push(Construct { empty_else_operands, ..Construct::new(marker, merge) });
    }

    /// Begins an `if` that has no phis, and whose condition is in SCC.
    pub(crate) fn begin_if_scc(&mut self, bld: &mut Builder, values: &ValueMap, marker: Value) {
        bld.begin_if(Operand::SCC);
        self.constructs.push(Construct::new(marker, construct_end(values, marker)));
    }

    /// Ends the innermost construct, and returns its phi operands.
    fn close(&mut self, bld: &mut Builder, values: &ValueMap) -> Vec<Operand> {
        let mut construct = self.constructs.pop().expect("a construct is open");
        match construct.empty_else_operands.take() {
            Some(operands) => construct.phi_operands.extend(operands),
            None => construct.add_predecessor(bld, values),
        }
        construct.phi_operands
    }
}

impl Construct {
    fn new(start: Value, merge: Value) -> Self {
        let phi_operands = Vec::new();
        Self { start, scope: None, merge, predecessors: 0, phi_operands, empty_else_operands: None }
    }

    /// Makes the current block a predecessor of the one with the phis, if it is reachable.
    fn add_predecessor(&mut self, bld: &mut Builder, values: &ValueMap) {
        if bld.is_reachable() {
            self.phi_operands.extend(phi_operands(bld, values, self.merge, self.predecessors));
            self.predecessors += 1;
        }
    }
}

fn construct_end(values: &ValueMap, marker: Value) -> Value {
    values.annotation(marker).construct_end.expect("every construct ends")
}

/// Gives each operand a register of its own, which the `then` branch can overwrite.
fn empty_else_operands(
    bld: &mut Builder,
    values: &ValueMap,
    merge: Value,
    predecessor: usize,
) -> Operands {
    let mut operands = phi_operands(bld, values, merge, predecessor);
    for (operand, phi) in operands.iter_mut().zip(machine_phis(values, merge)) {
        let is_lane_mask = values.ty(phi) == Type::Bool && !values.is_scalar(phi);
        if operand.bits().is_some() && !is_lane_mask {
            *operand = bld.pseudo(Pseudo::Copy, phi_class(bld, values, phi), &[*operand]);
        }
    }
    operands
}

/// The operands that one predecessor gives the phis after `merge`.
fn phi_operands(
    bld: &mut Builder,
    values: &ValueMap,
    merge: Value,
    predecessor: usize,
) -> Operands {
    let phis = machine_phis(values, merge).into_iter();
    phis.map(|phi| phi_operand(bld, values, phi, predecessor)).collect()
}

fn phi_operand(bld: &mut Builder, values: &ValueMap, phi: Value, predecessor: usize) -> Operand {
    let (arg, class) = (values.args(phi)[predecessor], phi_class(bld, values, phi));
    if let Some(phis) = tuple_phis(values, phi) {
        let elements: ValueList = phis.iter().map(|&it| values.args(it)[predecessor]).collect();
        return match elements.iter().all(|&it| values.op(it) == Op::Undef) {
            true => Operand::undefined(class),
            false => values.tuple(bld, &elements, class.bank()),
        };
    }
    let operand = match (values.ty(phi), high_half_phi(values, phi)) {
        (_, Some(high)) => {
            let [low, high] =
                [arg, values.args(high)[predecessor]].map(|it| values.operand(bld, it));
            bitfield::pack(bld, low, high, 16)
        }
        _ if values.op(arg) == Op::Undef => return Operand::undefined(class),
        (Type::Bool, _) if values.is_scalar(phi) => return boolean::scalar_bool(bld, values, arg),
        (Type::Bool, _) => return boolean::lane_mask(bld, values, arg),
        _ => values.operand_for_user(bld, phi, arg),
    };
    if operand.class() == class || operand.bits().is_some() {
        operand
    } else {
        bld.pseudo(Pseudo::Copy, class, &[operand])
    }
}

fn define_phis(bld: &mut Builder, values: &mut ValueMap, merge: Value, phi_operands: &[Operand]) {
    let phis = machine_phis(values, merge);
    for (index, &phi) in phis.iter().enumerate() {
        let operands: Operands =
            phi_operands[index..].iter().step_by(phis.len()).copied().collect();
        let pseudo = if values.is_scalar(phi) { Pseudo::LinearPhi } else { Pseudo::Phi };
        let result = bld.pseudo(pseudo, phi_class(bld, values, phi), &operands);
        match tuple_phis(values, phi) {
            Some(elements) => values.define_elements(elements.into_iter().enumerate(), result),
            None => values.define(bld, phi, result),
        }
    }
    for phi in phis {
        if let Some(high_phi) = high_half_phi(values, phi) {
            let packed = values.operand(bld, phi);
            let high = bitfield::extract(bld, packed, 16, 16, false);
            values.define(bld, high_phi, high);
        }
    }
}

/// The phis after `merge` that have a register of their own.
fn machine_phis(values: &ValueMap, merge: Value) -> SmallVec<[Value; 8]> {
    let shares = |it: &Annotation| it.packed_in_high_half || it.follows_in_tuple;
    values.body().phis(merge).filter(|&phi| !shares(values.annotation(phi))).collect()
}

/// The phis of a matrix's elements, if `first` is that of the first.
fn tuple_phis(values: &ValueMap, first: Value) -> Option<ValueList> {
    let next = |&phi: &Value| values.annotation(phi).next_in_tuple;
    next(&first).map(|_| std::iter::successors(Some(first), next).collect())
}

/// The 16-bit phi that is packed in the high half of this one.
fn high_half_phi(values: &ValueMap, phi: Value) -> Option<Value> {
    values.body().after(phi).next().filter(|&next| values.annotation(next).packed_in_high_half)
}

fn phi_class(bld: &Builder, values: &ValueMap, phi: Value) -> RegClass {
    if let Some(elements) = tuple_phis(values, phi) {
        return values.sum_class(bld, &elements);
    }
    match (values.ty(phi), values.is_scalar(phi)) {
        (Type::Bool, true) => RegClass::S1,
        (Type::Bool, false) => bld.lane_mask_class(),
        (ty, scalar) => reg_class(ty, if scalar { Bank::Scalar } else { Bank::Vector }),
    }
}
