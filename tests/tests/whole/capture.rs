//! The driver's statistics, dumps and faults, and the commands that read them.

use std::num::NonZeroU64;

use lanefold::{Options, SpecValue, Target, WaveSize};
use lanefold_capture::{Capture, PipelineCapture, Request, Settings, statistics};
use lanefold_runtime::{
    Bindings, Buffer, ComputePipeline, Device, Format, GraphicsPipeline, GraphicsPipelineInfo,
    Shader, ShaderModule, VertexAttribute, VertexBufferLayout,
};
use serde_json::Value;
use spirv::Op;

use crate::desk::Desk;

/// What a Vulkan device is to its capture.
struct Program {
    settings: Settings,
    device: Device,
    capture: Capture,
}

impl Program {
    fn new(settings: Settings) -> Self {
        Self { device: settings.device().build(), capture: Capture::new(&settings), settings }
    }

    fn with_stats(desk: &Desk, name: &str) -> Self {
        Self::new(Settings::new(Target::GFX1030).with_stats(desk.path(name)))
    }

    fn shader(&self, words: &[u32]) -> Shader {
        Shader::with_options(&ShaderModule::new(words), self.settings.options())
    }

    fn pipeline(&self, words: &[u32]) -> (ComputePipeline, PipelineCapture) {
        let pipeline = ComputePipeline::new(&self.device, self.shader(words)).unwrap();
        let capture = self.capture.pipeline(&[(pipeline.executable().clone(), Request::default())]);
        (pipeline, capture)
    }

    fn submit(&self, (pipeline, capture): &(ComputePipeline, PipelineCapture)) {
        let bindings = Bindings::for_layout(&self.device, pipeline.layout()).unwrap();
        bindings.write(0, 0, &Buffer::from_slice(&self.device, &[27_u32; 4]).unwrap()).unwrap();
        if let Err(error) = pipeline.dispatch(&bindings, [1, 1, 1]) {
            self.capture.fault(Some(capture), &error);
        }
        self.capture.flush();
    }
}

fn wgsl(text: &str) -> Vec<u32> {
    lanefold_cli::source::wgsl::translate(text, "test.wgsl".as_ref()).unwrap()
}

fn text(desk: &Desk, name: &str) -> String {
    String::from_utf8(desk.read(name)).unwrap()
}

fn lines(desk: &Desk, name: &str) -> Vec<Value> {
    text(desk, name).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn statistics_are_whole_at_every_moment_and_do_not_grow() {
    let desk = Desk::new();
    let program = Program::with_stats(&desk, "app.jsonl");
    let pipeline = program.pipeline(&crate::sample("collatz"));
    let [made] = &lines(&desk, "app.jsonl")[..] else { panic!("there is one shader") };
    assert!(made["executed"] == 0 && made["stage"] == "comp" && made["pipeline"].is_null());
    for (name, _, value) in statistics(pipeline.0.executable()) {
        assert_eq!(made[name], value, "{name}");
    }

    let name = format!("\"../a\nb{{\"file\":{},", made["file"]);
    pipeline.1.set_name(&name);
    assert_eq!(lines(&desk, "app.jsonl")[0]["pipeline"], name);
    program.submit(&pipeline);
    let once = pipeline.0.executable().executed().instructions;
    for _ in 0..3 {
        program.submit(&program.pipeline(&crate::sample("collatz")));
    }
    let [run] = &lines(&desk, "app.jsonl")[..] else { panic!("there is still one shader") };
    assert!(once > 111 && run["executed"] == 4 * once && run["pipeline"] == name, "{run}");
}

#[test]
fn devices_that_share_a_file_lose_no_count() {
    let (desk, words) = (Desk::new(), crate::sample("collatz"));
    let work = || {
        let program = Program::with_stats(&desk, "app.jsonl");
        let pipeline = program.pipeline(&words);
        (0..25).for_each(|_| program.submit(&pipeline));
        pipeline.0.executable().executed().instructions
    };
    let counts =
        std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(work)).map(|it| it.join()));
    let [line] = &lines(&desk, "app.jsonl")[..] else { panic!("there is one shader") };
    assert_eq!(line["executed"], counts.into_iter().map(Result::unwrap).sum::<u64>());
}

#[test]
fn a_line_is_found_after_another_device_has_moved_it() {
    let (desk, source) = (Desk::new(), crate::read("tests/shaders/collatz.wgsl"));
    let programs = [(); 2].map(|()| Program::with_stats(&desk, "app.jsonl"));
    let edited = |n: usize| wgsl(&source.replace("= steps;", &format!("= steps + {n};")));
    let pipelines = Vec::from_iter((0..4).map(|n| programs[n % 2].pipeline(&edited(n))));
    let name = |n: usize| "long".repeat(20 * n + 9);
    for (n, pipeline) in pipelines.iter().enumerate() {
        pipeline.1.set_name(&name(n));
        pipelines.iter().zip(programs.iter().cycle()).for_each(|(it, program)| program.submit(it));
    }
    let lines = lines(&desk, "app.jsonl");
    assert_eq!(lines.len(), 4);
    for (n, (line, (pipeline, _))) in lines.iter().zip(&pipelines).enumerate() {
        assert_eq!(line["pipeline"], name(n));
        assert_eq!(line["executed"], pipeline.executable().executed().instructions);
    }
}

#[test]
fn two_runs_are_compared_even_after_an_edit_or_with_other_options() {
    let (desk, source) = (Desk::new(), crate::read("tests/shaders/collatz.wgsl"));
    let run = |name: &str, options: Options, source: &str| {
        let program = Program::new(Settings::from_options(options).with_stats(desk.path(name)));
        program.submit(&program.pipeline(&wgsl(source)));
        lines(&desk, name)[0]["file"].clone()
    };
    let options = Options::new(Target::GFX1030);
    let file = run("old.jsonl", options.clone(), &source);
    assert_eq!(run("same.jsonl", options.clone(), &source), file);
    assert_eq!(
        run("other.jsonl", Options::new(Target::GFX1100).wave(WaveSize::Wave32), &source),
        file
    );
    assert_ne!(run("edited.jsonl", options, &source.replace("= steps;", "= steps / n;")), file);

    let compare = |name| format!("stats {name} --baseline old.jsonl --fail-on-regression");
    assert!(desk.succeeds(&compare("same.jsonl")).contains("0 of 1 shaders changed"));
    desk.fails(&compare("edited.jsonl"), 1, "worse than the baseline");
    assert!(desk.succeeds("stats old.jsonl").contains("executed"));
    desk.write("empty.jsonl", "");
    desk.fails(&compare("empty.jsonl"), 1, "holds no shader");
    desk.fails("stats old.jsonl --max-vgprs 8", 2, "cannot apply");
    desk.fails("stats old.jsonl --target gfx900", 2, "are for gfx1030");
    desk.fails("stats old.jsonl collatz.spv --target gfx1030", 2, "not both");
}

#[test]
fn a_dumped_shader_compiles_alone_to_the_same_bytes() {
    let desk = Desk::new();
    let settings = Settings::new(Target::GFX1100).with_wave(WaveSize::Wave32);
    let program =
        Program::new(settings.with_dump(desk.path("dump")).with_stats(desk.path("a.jsonl")));
    let [vertex, fragment] = [
        "@vertex fn main(@location(0) at: vec4f) -> @builtin(position) vec4f { return at; }",
        "@fragment fn main() -> @location(0) vec4f { return vec4f(0.5); }",
    ]
    .map(|source| program.shader(&wgsl(source)).entry("main"));
    let mut info = GraphicsPipelineInfo::new(vertex, Some(fragment));
    let attribute = VertexAttribute::new(0, Format::R8G8B8A8_UNORM, 4);
    info.vertex_buffers = vec![VertexBufferLayout::new(0, Some(8), [attribute])];
    info.color_formats = Some(vec![Some(Format::R8G8B8A8_UNORM)]);
    let pipeline = GraphicsPipeline::new(&program.device, &info).unwrap();
    let stages: Vec<_> = pipeline.executables().cloned().collect();
    let capture = program
        .capture
        .pipeline(&Vec::from_iter(stages.iter().map(|it| (it.clone(), Request::default()))));
    let id = capture.name();
    capture.set_name("../sky");
    assert_eq!(text(&desk, &format!("dump/{id}.name")), "../sky\n");

    for (stage, name) in stages.iter().zip(["vert", "frag"]) {
        let (stem, object) = (format!("dump/{id}.{name}"), stage.compiled().unwrap().object());
        desk.write("alone.spv", desk.read(&format!("{stem}.spv")));
        desk.succeeds(&format!("compile alone.spv --options {stem}.options.json -o a.elf"));
        assert_eq!(desk.read("a.elf"), object.to_elf());
        for (command, extension) in [("compile", "s"), ("report", "html")] {
            let output = desk.succeeds(&format!("{command} {stem}.spv --target gfx1100"));
            assert_eq!(output, text(&desk, &format!("{stem}.{extension}")));
        }
    }
    let changes = desk.succeeds("stats dump --target gfx1100 --baseline a.jsonl");
    assert!(changes.contains("0 of 2 shaders changed"), "{changes}");
    assert!(desk.succeeds("stats dump --target gfx1100 --wave 64 --json").contains("\"wave\":64"));
}

#[test]
fn a_refused_shader_is_dumped_with_its_options_and_is_no_fault() {
    let desk = Desk::new();
    let settings = Settings::new(Target::GFX900).with_faults(desk.path("faults"));
    let program =
        Program::new(settings.with_dump(desk.path("dump")).with_stats(desk.path("a.jsonl")));
    let words = crate::sample("collatz");
    let error = ComputePipeline::new(&program.device, program.shader(&words).entry("absent"));
    program.capture.refused(&error.unwrap_err(), &words, Request::default());

    let line = &lines(&desk, "a.jsonl")[0];
    let [file, error] = ["file", "error"].map(|field| line[field].as_str().unwrap());
    desk.fails(&format!("compile dump/{file} --target gfx900"), 1, error);
    desk.fails("stats a.jsonl", 1, error);
    assert!(!desk.path("faults").exists());
}

/// The message of a shader that is stopped after `steps` instructions.
fn fault(words: &[u32], steps: u64) -> String {
    let desk = Desk::new();
    let settings = Settings::new(Target::GFX803).with_faults(desk.path("faults"));
    let program = Program::new(settings.with_max_steps(NonZeroU64::new(steps).unwrap()));
    let pipeline = program.pipeline(words);
    pipeline.1.set_name("count");
    program.submit(&pipeline);
    text(&desk, "faults")
}

/// Each instruction of a module, with its offset.
fn instructions(words: &[u32]) -> impl Iterator<Item = (usize, Op, &[u32])> {
    let next = |&offset: &usize| Some(offset + (words[offset] >> 16) as usize);
    let offsets = std::iter::successors(Some(5), move |it| next(it).filter(|&it| it < words.len()));
    offsets.map(move |at| {
        (at, Op::from_u32(words[at] & 0xffff).unwrap(), &words[at..next(&at).unwrap()])
    })
}

#[test]
fn a_fault_names_the_source_line_or_else_the_word() {
    let words = wgsl(
        "@group(0) @binding(0) var<storage, read_write> numbers: array<u32>;
         @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) lane: u32) {
             let n = numbers[lane];
             let bits = countOneBits(n);
             numbers[lane] = bits;
         }",
    );
    let at_count =
        |words: &[u32]| (1..40).map(|it| fault(words, it)).find(|it| it.contains("v_bcnt"));
    let message = at_count(&words).unwrap();
    assert!(message.starts_with("fault in pipeline \"count\": `v_bcnt"), "{message}");
    assert!(message.ends_with("test.wgsl:4: let bits = countOneBits(n);\n"), "{message}");

    let kept = instructions(&words).filter(|it| it.1 != Op::Line).flat_map(|it| it.2);
    let bare: Vec<_> = words[..5].iter().chain(kept).copied().collect();
    let (offset, ..) = instructions(&bare).find(|it| it.1 == Op::BitCount).unwrap();
    let message = at_count(&bare).unwrap();
    assert!(message.ends_with(&format!("at SPIR-V word {offset}\n")), "{message}");
    assert!(fault(&crate::sample("collatz"), 200).contains("has not ended"));
}

#[test]
fn statistics_that_cannot_be_written_count_as_a_fault() {
    let desk = Desk::new();
    let settings = Settings::new(Target::GFX803).with_faults(desk.path("faults"));
    let program = Program::new(settings.with_stats(desk.path("absent/a.jsonl")));
    program.submit(&program.pipeline(&crate::sample("collatz")));
    assert_eq!(text(&desk, "faults").matches("cannot write").count(), 1);
}

#[test]
fn settings_pass_through_the_environment() {
    let options = Options::new(Target::GFX1010).max_vgprs(24).spec(1, SpecValue::Bits(u64::MAX));
    let settings =
        Settings::from_options(options).with_wave(WaveSize::Wave32).with_dump("/a".into());
    let read = |changed: &str, value: &str| {
        Settings::from_variables(|name| match name == changed {
            true => Some(value.into()),
            false => settings.variables().into_iter().find(|it| it.0 == name)?.1,
        })
    };
    assert_eq!(read("", ""), Ok(Some(settings.clone())));
    assert_eq!(read("LANEFOLD_TARGET", ""), Ok(None));
    for (name, value, message) in [
        ("LANEFOLD_TARGET", "gfx900", "gfx900 has no wave32"),
        ("LANEFOLD_TARGET", "gfx942", "accelerator"),
        ("LANEFOLD_TARGET", "voodoo", "LANEFOLD_TARGET"),
        ("LANEFOLD_WAVE", "16", "32 or 64"),
        ("LANEFOLD_THREADS", "0", "LANEFOLD_THREADS"),
        ("LANEFOLD_OPTIONS", r#"{"max_vgpr":8}"#, "unknown field"),
        ("LANEFOLD_OPTIONS", r#"{"abi":"hsa"}"#, "the Vulkan ABI"),
    ] {
        let error = read(name, value).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
