//! Finds the phis that together carry the sum of a matrix product, so that they become one.

use lanefold_entity::SideTable;
use lanefold_hir::{Analysis, Body, Op, Value, ValueList};

use super::Annotation;

/// Links the phis of each tuple. The search spreads from the products, backwards and forwards.
pub(super) fn link_phis(
    body: &Body,
    analysis: &Analysis,
    annotations: &mut SideTable<Value, Annotation>,
) {
    let (mut merges, mut worklist) = (SideTable::<Value, Option<Value>>::new(), Vec::new());
    for value in body.values() {
        match body[value].op {
            Op::Matrix(matrix) => {
                let (args, sums) = (body.args(value), usize::from(matrix.sums));
                let results: ValueList = body.results(value).map(|(_, result)| result).collect();
                worklist.push(ValueList::from_slice(&args[args.len() - sums..]));
                worklist.extend(Some(results).filter(|it| it.len() == sums));
            }
            op if op.is_control() => body.phis(value).for_each(|phi| merges[phi] = Some(value)),
            _ => {}
        }
    }

    while let Some(tuple) = worklist.pop() {
        let is_free_phi = |(index, &it): (usize, &Value)| {
            merges[it].is_some()
                && merges[it] == merges[tuple[0]]
                && !annotations[it].is_in_tuple()
                && !tuple[..index].contains(&it)
        };
        if tuple.iter().enumerate().all(is_free_phi) {
            for pair in tuple.windows(2) {
                annotations[pair[0]].next_in_tuple = Some(pair[1]);
                annotations[pair[1]].follows_in_tuple = true;
            }

            let incoming = |edge| tuple.iter().map(|&phi| body.args(phi)[edge]).collect();
            worklist.extend((0..body.args(tuple[0]).len()).map(incoming));
        } else if !matches!(body[tuple[0]].op, Op::Result(_)) {
            continue;
        }
        for &first in analysis.users(tuple[0]).iter().filter(|&&it| merges[it].is_some()) {
            let edge =
                body.args(first).iter().position(|&arg| arg == tuple[0]).expect("it is a user");
            let beside_first = |&element: &Value| {
                let mut users = analysis.users(element).iter().copied();
                users.find(|&phi| merges[phi] == merges[first] && body.args(phi)[edge] == element)
            };
            worklist.extend(tuple.iter().map(beside_first).collect::<Option<ValueList>>());
        }
    }
}
