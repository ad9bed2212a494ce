//! The table of `docs/hardware-rules.md`: each quirk has a row, a reader, and a witness.
//!
//! A witness is code that meets the quirk. It passes on the emulator as it is compiled, and fails
//! there when the compiler is told to ignore the quirk.

mod witnesses;

use std::path::Path;

use lanefold::isa::{Isa, Quirk};
use lanefold::object::{ComputeStage, Interface, Stage, Usage, UserData};
use lanefold::{Abi, CodeObject, Compiler, MachineShader, Metadata, Options, Target, WaveSize};
use lanefold_amber::Run;
use lanefold_cli::source::FrontEnd;
use lanefold_emu::{Device, Dispatch};
use rayon::prelude::*;
use witnesses::{Code, Witness, witness};

#[test]
fn every_quirk_has_a_row() {
    let table = crate::read("docs/hardware-rules.md");
    let has_row = |quirk: &Quirk| table.contains(&format!("\n| `{quirk:?}` |"));
    assert_eq!(Vec::from_iter(Quirk::all().filter(|quirk| !has_row(quirk))), []);
}

#[test]
fn every_quirk_has_a_reader() {
    let is_product = |path: &Path| !path.iter().any(|part| part == "tests" || part == "tests.rs");
    let paths = crate::files("crates", "rs").into_iter();
    let paths = paths.filter(|it| is_product(it.strip_prefix(crate::workspace()).unwrap()));
    let sources: Vec<String> = paths.map(crate::read).collect();
    let lines = sources.iter().flat_map(|source| source.lines());
    let code = lines.filter(|line| !line.trim_start().starts_with("//"));
    let names = code.flat_map(|line| line.split("Quirk::").skip(1));
    let read: Vec<_> =
        names.filter_map(|it| it.split(|it: char| !it.is_alphanumeric()).next()).collect();
    let is_read = |quirk: &Quirk| read.contains(&format!("{quirk:?}").as_str());
    assert_eq!(Vec::from_iter(Quirk::all().filter(|quirk| !is_read(quirk))), []);
}

#[test]
fn the_emulator_objects_to_each_quirk_without_its_workaround() {
    let quirks = Vec::from_iter(Quirk::all());
    let failure = |&quirk: &Quirk| Some(format!("{quirk:?}: {}", check_witness(quirk).err()?));
    let failures: Vec<_> = quirks.par_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

type Verdict = Result<(), String>;

fn check_witness(quirk: Quirk) -> Verdict {
    let Witness { configuration, violation, code } = witness(quirk).ok_or("it has no witness")?;
    let (name, lanes) = configuration.split_once(" wave").unwrap();
    let (chip, wave) =
        (Target::from_name(name).unwrap(), WaveSize::from_lanes(lanes.parse().unwrap()).unwrap());
    let ignoring = chip.ignoring(Some(quirk));
    let (with_workaround, without_workaround) = match code {
        Code::Script(path, vary) => {
            let run = |target| run_script(path, &vary(Options::new(target).wave(wave)));
            (run(chip), run(ignoring))
        }
        Code::Ir(ref body) | Code::RefusedIr(ref body) => {
            let compile = |target| compile_ir(target, configuration, body);
            let faulty = compile(ignoring)?;
            judge(&faulty, ignoring).map_err(|it| format!("it breaks another rule: {it}"))?;
            let with_workaround = match (&code, compile(chip)) {
                (Code::RefusedIr(_), Ok(_)) => Err("it is not refused".into()),
                (Code::RefusedIr(_), Err(_)) => Ok(()),
                (_, object) => judge(&object?, chip),
            };
            (with_workaround, judge(&faulty, chip))
        }
        Code::Assembly(text) => {
            let run = |target| run_assembly(Isa::new(chip, wave), text, target);
            (run(ignoring), run(chip))
        }
    };
    with_workaround.map_err(|failure| format!("it fails with the workaround: {failure}"))?;
    match without_workaround {
        Err(failure) if failure.contains(violation) => Ok(()),
        other => Err(format!("without the workaround it gives {other:?}")),
    }
}

fn run_script(name: &str, options: &Options) -> Verdict {
    let front_end = FrontEnd { unchecked: !name.starts_with("bounds/"), ..FrontEnd::default() };
    let path = crate::workspace().join(format!("tests/shaders/{name}.amber"));
    let script =
        front_end.load(&crate::read(&path), &path, |it| Ok(front_end.translate(it)?.words));
    let outcome = Run::new(&script.unwrap(), options).unwrap().execute();
    outcome.failures.first().map_or(Ok(()), |failure| Err(failure.to_string()))
}

/// `body` is lowered IR, whose lines may be separated by `|`, or else a whole shader.
fn compile_ir(target: Target, configuration: &str, body: &str) -> Result<CodeObject, String> {
    let text = match body.starts_with("lanefold-ir") {
        true => body.to_owned(),
        false => format!(
            "lanefold-ir 1 {configuration} lowered\nresources workgroup_size=512 vgprs=32 sgprs=32
             b0:\n{}\np_end",
            body.replace(" | ", "\n")
        ),
    };
    let shader: MachineShader = text.parse().map_err(|error| format!("{error}"))?;
    // These are judged without being launched.
    let compiled = Compiler::new().finish(shader, &Options::new(target).check_launch(false));
    Ok(compiled.map_err(|error| error.to_string())?.object().clone())
}

fn judge(object: &CodeObject, target: Target) -> Verdict {
    Device::new(target).load(object).and_then(|it| it.check()).map_err(|fault| fault.to_string())
}

/// Runs one wave, in WGP mode if there is one, with the address of some memory in `s[0:1]`.
fn run_assembly(isa: Isa, text: &str, target: Target) -> Verdict {
    let words = isa.assemble(&format!("{text};s_endpgm").replace(';', "\n")).unwrap();
    let mut interface =
        Interface::new("main", Abi::Vulkan, Stage::Compute(ComputeStage::default()));
    interface.lds_bytes = 1024;
    (0..2).for_each(|word| _ = interface.push_user_sgpr(UserData::PushConstantWord(4 * word)));
    let mut usage = Usage::new(8, 16, 64);
    usage.wgp_mode = true;
    let metadata =
        Metadata::new(isa.target(), isa.wave(), interface, usage, 4 * words.len() as u32);
    let object = CodeObject::new(metadata, words.into_iter().flat_map(u32::to_le_bytes).collect());

    let mut device = Device::new(target);
    let memory = device.memory_mut().upload(&[1; 64]).unwrap();
    let dispatch = Dispatch::new([1; 3])
        .with_workgroup_size([1; 3])
        .with_user_data(&[memory as u32, (memory >> 32) as u32]);
    let program = device.load(&object).unwrap();
    device.dispatch(&program, &dispatch).map_err(|fault| fault.to_string())
}
