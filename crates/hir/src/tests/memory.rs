//! Memory forwarding, vectorization and SROA must leave every byte as plain memory would.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::{input, options_with, prepared, report, seeded, subsets, wave};
use crate::*;

/// The bytes that constant offsets reach. The index adds 16 more.
const BYTES: u32 = 48;

#[derive(Clone, Copy, Debug)]
struct Step {
    element: Type,
    count: u8,
    position: u32,
    is_indexed: bool,
    /// What a store adds to the input; a load has none.
    stored: Option<u64>,
}

fn step() -> impl Strategy<Value = Step> {
    let element = select(&[Type::B8, Type::B16, Type::B32, Type::B32, Type::B64][..]);
    let stored = prop::option::weighted(0.4, any::<u64>());
    (element, 1..4_u8, 0..BYTES / 2, prop::bool::weighted(0.15), stored).prop_map(
        |(element, count, position, is_indexed, stored)| {
            let position = position - position % element.bytes();
            Step { element, count, position, is_indexed, stored }
        },
    )
}

fn check(
    steps: &[Step],
    space: Space,
    array_bytes: u32,
    seed: u64,
    index: u32,
    enabled: Optimizations,
) {
    let mut b = Builder::new(enabled);
    let base = (space == Space::Private).then(|| b.array(array_bytes));
    let (whole, stride) = (input(&mut b, Type::B64, 0), input(&mut b, Type::B32, 1));
    let stride = b.binary_with(Alu::IMul, stride, 16);
    let fill = (0..BYTES + 16).step_by(8).map(|position| Step {
        element: Type::B64,
        count: 1,
        position,
        is_indexed: false,
        stored: Some(position.into()),
    });
    let (mut memory, mut expected) = ([0; BYTES as usize + 16], Vec::new());
    for Step { element, count, position, is_indexed, stored } in fill.chain(steps.iter().copied()) {
        let access = Access::new(space, element, count);
        let offset = if is_indexed { stride } else { b.u32(0) };
        let offset = b.binary_with(Alu::IAdd, offset, position.into());
        let start = position + if is_indexed { index * 16 } else { 0 };
        let cells =
            memory[start as usize..].chunks_mut(element.bytes() as usize).take(count.into());
        let Some(term) = stored else {
            b.load(access, base, offset).into_iter().for_each(|result| report(&mut b, result));
            expected.extend(
                cells.map(|cell| cell.iter().rfold(0, |all, &byte| all << 8 | u64::from(byte))),
            );
            continue;
        };
        let data: Vec<Value> = (cells.zip(0..))
            .map(|(cell, number)| {
                let term = term.rotate_left(number);
                cell.copy_from_slice(&seed.wrapping_add(term).to_le_bytes()[..cell.len()]);
                let sum = b.binary_with(Alu::IAdd, whole, term);
                b.convert(Alu::Truncate, element, sum)
            })
            .collect();
        b.store(access, base, offset, &data);
    }
    let (shader, analysis) = prepared(b, &options_with(enabled));
    let [found, ..] = wave::run(&shader, &analysis, &[seed, index.into()]);
    assert_eq!(found, expected, "\n{}", shader.body);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn accesses_of_mixed_widths(
        steps in vec(step(), 1..14),
        (space, array_bytes) in (select(&[Space::Private, Space::Workgroup][..]), select(&[64_u32, 512][..])),
        (seed, index) in (any::<u64>(), 0..2_u32),
        subset in subsets(),
    ) {
        check(&steps, space, array_bytes, seed, index, Optimizations::all());
        check(&steps, space, array_bytes, seed, index, subset);
    }
}
