//! Code that no compiler would write must end in a result or a fault, never in a panic.

use std::collections::HashSet;

use lanefold_emu::{Device, Violation};
use lanefold_isa::{Isa, Target};
use lanefold_object::Usage;
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::Kernel;
use crate::draws::Scene;

const ATTEMPTS: usize = 600;

/// Words that decode. Sparse bits make small register numbers and few modifiers likely.
fn instruction(isa: Isa, random: &mut TestRng) -> String {
    loop {
        let mut words = [(); 5].map(|()| random.next_u32() & random.next_u32());
        words[0] |= random.next_u32() & 0xffff_0000 | random.next_u32() & 0xc000_0000;
        if let Ok((_, length)) = isa.decode(&words) {
            return words[..length].iter().map(|word| format!(".long {word:#x};")).collect();
        }
    }
}

#[test]
fn random_instructions_in_kernels() {
    let mut random = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    for (target, wave) in Target::compute_configurations() {
        let isa = Isa::new(target, wave);
        let mut verdicts = HashSet::new();
        for _ in 0..ATTEMPTS {
            let (source, usage) = (instruction(isa, &mut random), Usage::new(256, 100, 16));
            let mut device = Device::new(target);
            device.set_step_limit(20);
            let outcome = Kernel { isa, source, invocations: 40, usage }.run_on(&mut device);
            verdicts.insert(
                outcome.err().map(|it| std::mem::discriminant::<Violation>(it.violation())),
            );
        }
        assert!(verdicts.contains(&None) && verdicts.len() > 2, "{target}: {verdicts:?}");
    }
}

#[test]
fn random_instructions_in_draws() {
    let mut random = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    for target in [Target::GFX600, Target::GFX900, Target::GFX1030] {
        let isa = Isa::new(target, lanefold_isa::WaveSize::Wave64);
        let drawn = (0..ATTEMPTS / 4).filter(|_| {
            let mut scene = Scene::new(target, "exp mrt0 v2, off, off, off done vm");
            scene
                .fragment
                .insert_str(0, &format!("s_mov_b32 m0, s0; {}", instruction(isa, &mut random)));
            scene.vertex =
                scene.vertex.replace("exp", &format!("{} exp", instruction(isa, &mut random)));
            scene.draw().is_ok()
        });
        assert!(drawn.count() > 0, "{target}");
    }
}
