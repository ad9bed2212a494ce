//! The promises of the `lanefold` crate.

use lanefold::object::{Binding, ComputeStage, DescriptorKind, Interface, SetLayout, Stage};
use lanefold::{Abi, Compiler, ErrorKind, MachineShader, Options, Pass, Target, WaveSize};

fn elf(compiler: &mut Compiler, words: &[u32], options: &Options) -> Vec<u8> {
    compiler.compile(words, options).unwrap().object().to_elf()
}

fn configurations() -> impl Iterator<Item = Options> {
    Target::configurations().map(|(target, wave)| Options::new(target).wave(wave))
}

#[test]
fn a_used_compiler_gives_the_bytes_of_a_fresh_one() {
    let mut used = Compiler::new();
    let samples = ["leaves", "collatz"].map(crate::sample);
    for options in configurations() {
        for words in &samples {
            used.compile(words, &options.clone().max_vgprs(1)).unwrap_err();
            assert_eq!(elf(&mut used, words, &options), elf(&mut Compiler::new(), words, &options));
        }
    }
}

#[test]
fn either_byte_order_gives_the_same_bytes() {
    let (words, options) = (crate::sample("leaves"), Options::new(Target::GFX1030));
    let swapped: Vec<_> = words.iter().map(|word| word.swap_bytes()).collect();
    let mut compiler = Compiler::new();
    assert_eq!(elf(&mut compiler, &swapped, &options), elf(&mut compiler, &words, &options));
}

#[test]
fn the_text_after_each_pass_compiles_to_the_same_bytes() {
    let mut compiler = Compiler::new();
    let samples = ["leaves", "collatz"].map(crate::sample);
    for (options, words) in configurations().zip(samples.iter().cycle()) {
        let mut texts = Vec::new();
        let keep = |pass, ir: &dyn std::fmt::Display| texts.push((pass, ir.to_string()));
        let direct = compiler.compile_and_watch(words, &options, keep).unwrap();
        assert!(texts.iter().map(|&(pass, _)| pass).eq(Pass::all()));

        for (pass, text) in texts.into_iter().skip_while(|&(pass, _)| pass != Pass::Isel) {
            let shader: MachineShader = text.parse().unwrap();
            // Reading numbers the values afresh, and changes nothing else.
            let without_numbers = |text: &str| {
                text.split('%')
                    .map(|it| it.trim_start_matches(char::is_numeric))
                    .collect::<String>()
            };
            assert_eq!(
                without_numbers(&shader.to_string()),
                without_numbers(&text),
                "after {pass}"
            );
            // Text does not say whether the optional pass that leaves its form alone has run.
            let finished = compiler.finish(shader, &options).unwrap();
            if !matches!(pass, Pass::ExecMask | Pass::SsaElim) {
                assert_eq!(finished.listing(), direct.listing(), "after {pass}");
                assert_eq!(finished.metadata(), direct.metadata(), "after {pass}");
            }
        }
    }
}

#[test]
fn explaining_changes_no_code() {
    let (mut compiler, words) = (Compiler::new(), crate::sample("leaves"));
    for options in configurations() {
        let explanation = compiler.explain(&words, &options).unwrap();
        assert_eq!(explanation.compiled().object().to_elf(), elf(&mut compiler, &words, &options));
    }
}

#[test]
fn options_that_cannot_be_met_are_refused() {
    let words = crate::sample("leaves");
    for options in [
        Options::new(Target::GFX900).wave(WaveSize::Wave32),
        Options::new(Target::GFX1030).entry("absent"),
        Options::new(Target::GFX1030).max_vgprs(2),
        Options::new(Target::GFX1030).max_sgprs(0),
    ] {
        let error = Compiler::new().compile(&words, &options).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Options, "{error}");
    }
}

#[test]
fn a_module_that_is_cut_short_anywhere_is_refused() {
    let (mut compiler, words) = (Compiler::new(), crate::sample("collatz"));
    for length in 0..words.len() {
        let error = compiler.compile(&words[..length], &Options::new(Target::GFX1030)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid, "at {length}: {error}");
    }
}

#[test]
fn ir_keeps_the_abi_that_it_was_selected_for() {
    let shader = crate::read("tests/formats/1/structured.lf").parse::<MachineShader>().unwrap();
    let options = Options::new(shader.function().target()).abi(Abi::Hsa);
    assert_eq!(Compiler::new().finish(shader, &options).unwrap_err().kind(), ErrorKind::Options);
}

#[test]
fn a_function_and_its_interface_must_agree() {
    let listing = |resources: &str, size: u32| {
        let text = format!(
            "lanefold-ir 1 gfx1030 wave64 structured\n resources {resources}\n b0:
             p_barrier ; barrier(execution=workgroup)\n p_end"
        );
        let mut compute = ComputeStage::default();
        compute.workgroup_size = Some([size, 2, 1]);
        let interface = Interface::new("main", Abi::Vulkan, Stage::Compute(compute));
        let shader = MachineShader::new(text.parse().unwrap(), interface);
        let compiled = Compiler::new().finish(shader, &Options::new(Target::GFX1030));
        compiled.map_or_else(|error| error.to_string(), |it| it.listing())
    };
    assert_eq!(listing("", 32), "s_endpgm\n");
    assert_eq!(listing("", 64), "s_barrier\ns_endpgm\n");
    assert!(listing("workgroup_size=64", 64).contains("as 64, but its interface as 128"));
    assert!(listing("stage=fragment", 64).contains("differ in stage"));
    assert!(listing("lds_bytes=65537", 64).contains("65536 bytes of LDS at most"));
}

#[test]
fn a_set_layout_that_cannot_serve_is_refused() {
    let buffers = |count| Binding::new(0, DescriptorKind::Buffer, count, 0);
    for bindings in [vec![], vec![buffers(0)], vec![buffers(1), buffers(2)]] {
        let options = Options::new(Target::GFX1030).descriptor_set(SetLayout::new(0, bindings));
        let error = Compiler::new().compile(&crate::sample("collatz"), &options).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Options, "{error}");
    }
}
