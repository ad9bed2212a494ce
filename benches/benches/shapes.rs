//! Compute shaders that grow in one respect, and that no optimization can shrink.

mod writer;

use spirv::Op;

use self::writer::{DATA, INDEX, Id, TABLE, Writer};

/// What there is more of in a larger shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// Arithmetic on one value.
    Arithmetic,
    /// Loads and stores, in one block.
    Accesses,
    /// Divergent `if`s with an `else`, one after another.
    Branches,
    /// Uniform `if`s, one after another.
    UniformBranches,
    /// Divergent early returns.
    Returns,
    /// Cases of one divergent `switch`.
    Cases,
    /// Loops with a divergent exit, one after another.
    Loops,
    /// Vector values that are all live at one point.
    LiveValues,
    /// Scalar values that are all live at one point.
    LiveScalars,
    /// Vector values that one loop changes.
    LoopValues,
}

impl Shape {
    /// Every shape.
    pub(crate) const ALL: [Self; 10] = [
        Self::Arithmetic,
        Self::Accesses,
        Self::Branches,
        Self::UniformBranches,
        Self::Returns,
        Self::Cases,
        Self::Loops,
        Self::LiveValues,
        Self::LiveScalars,
        Self::LoopValues,
    ];

    /// The SPIR-V of the shader with `count` of this.
    pub(crate) fn module(self, count: u32) -> Vec<u32> {
        let mut out = Writer::new();
        let index = out.load(INDEX);
        let state = State { index, x: out.variable(index) };
        match self {
            Self::Cases => {
                let selector = fetch(&mut out, DATA, index, 0);
                out.switch(selector, count, |out, number| state.mix_element(out, index, number));
            }
            Self::LiveValues | Self::LiveScalars | Self::LoopValues => {
                self.keep_live(&mut out, state, count);
            }
            _ => (1..=count).for_each(|number| self.step(&mut out, state, number)),
        }
        state.store_index(&mut out, 0);
        out.finish()
    }

    /// Writes one repetition of a shape that keeps few values.
    fn step(self, out: &mut Writer, state: State, number: u32) {
        let (x, constant) = (out.load(state.x), out.constant(number));
        match self {
            Self::Arithmetic => state.mix(out, constant),
            Self::Accesses => {
                state.mix_element(out, state.index, number * STRIDE);
                state.store_index(out, number);
            }
            Self::Loops => out.repeat(x, |out, counter| state.mix_element(out, counter, number)),
            _ => {
                let tested =
                    if self == Self::UniformBranches { fetch(out, TABLE, constant, 0) } else { x };
                let condition = out.less(constant, tested);
                out.branch(condition, |out, is_then| {
                    match is_then {
                        true => state.store_index(out, number),
                        false => state.mix_element(out, x, number),
                    }
                    is_then && self == Self::Returns
                });
            }
        }
    }

    /// Loads `count` values, and uses each both before and after all the others are loaded.
    fn keep_live(self, out: &mut Writer, state: State, count: u32) {
        let zero = out.constant(0);
        let (buffer, index) =
            if self == Self::LiveScalars { (TABLE, zero) } else { (DATA, state.index) };
        let load = |number| {
            let loaded = fetch(out, buffer, index, number * STRIDE);
            let value = out.arithmetic(Op::IMul, loaded, loaded);
            state.mix(out, value);
            out.variable(value)
        };
        let variables: Vec<_> = (1..=count).map(load).collect();
        let use_all = |out: &mut Writer| {
            for &variable in &variables {
                let value = out.load(variable);
                state.mix(out, value);
                if self == Self::LoopValues {
                    let x = out.load(state.x);
                    out.store(variable, x);
                }
            }
        };
        if self == Self::LoopValues {
            let iterations = fetch(out, TABLE, zero, 0);
            out.repeat(iterations, |out, _| use_all(out));
        }
        use_all(out);
    }
}

/// Elements this far apart are not loaded together.
const STRIDE: u32 = 64;

/// The invocation's index, and the variable that every statement depends on.
#[derive(Clone, Copy)]
struct State {
    index: Id,
    x: Id,
}

impl State {
    /// `x = x * x + value`.
    fn mix(self, out: &mut Writer, value: Id) {
        let x = out.load(self.x);
        let square = out.arithmetic(Op::IMul, x, x);
        let sum = out.arithmetic(Op::IAdd, square, value);
        out.store(self.x, sum);
    }

    /// Mixes in an element of the data.
    fn mix_element(self, out: &mut Writer, index: Id, offset: u32) {
        let value = fetch(out, DATA, index, offset);
        self.mix(out, value);
    }

    /// `data[x + offset] = index`.
    fn store_index(self, out: &mut Writer, offset: u32) {
        let x = out.load(self.x);
        let element = out.element(DATA, x, offset);
        out.store(element, self.index);
    }
}

fn fetch(out: &mut Writer, buffer: Id, index: Id, offset: u32) -> Id {
    let element = out.element(buffer, index, offset);
    out.load(element)
}
