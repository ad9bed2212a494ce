//! Def-use chains: the users of each value.

use crate::ir::{Body, Value};

/// The users of all values in one list: each value's stand together, in program order.
#[derive(Debug)]
pub(crate) struct Uses {
    /// Where each value's users begin, and last the list's length.
    starts: Vec<u32>,
    users: Vec<Value>,
}

impl Uses {
    pub(crate) fn new(body: &Body) -> Self {
        let mut starts = vec![0_u32; body.len() + 1];
        for arg in body.values().flat_map(|user| body.args(user)) {
            starts[arg.index()] += 1;
        }
        // Each entry first marks the end of its range, and moves to the start as that is filled.
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let mut users = vec![Value::new(0); starts[body.len()] as usize];
        for user in body.values().rev() {
            for arg in body.args(user) {
                starts[arg.index()] -= 1;
                users[starts[arg.index()] as usize] = user;
            }
        }
        Self { starts, users }
    }

    /// The instructions that use `value`, each once for every operand that does.
    #[inline]
    pub(crate) fn of(&self, value: Value) -> &[Value] {
        &self.users[self.starts[value.index()] as usize..self.starts[value.index() + 1] as usize]
    }
}
