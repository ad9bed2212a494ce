//! `lanefold compile`, and what all commands share.

mod flags;
#[cfg(unix)]
mod tools;

use crate::desk::Desk;

#[test]
fn every_kind_of_output_holds_the_same_code() {
    let desk = Desk::new();
    let listing = desk.succeeds("compile collatz.spv --target gfx1030");
    assert!(listing.contains("s_endpgm"));

    desk.succeeds("compile collatz.spv --target NAVI21 -o a.elf");
    desk.succeeds("compile collatz.spv --target gfx1030 --emit bin -o a.bin");
    desk.succeeds("compile collatz.spv --target gfx1030 --emit ir -o a.lf");
    desk.write("a.s", &listing);
    desk.succeeds("asm a.s --target gfx1030 --wave 64 -o b.bin");

    assert_eq!(desk.read("b.bin"), desk.read("a.bin"));
    assert_eq!(desk.succeeds("compile a.lf --target gfx1030"), listing);
    assert!(desk.succeeds("disasm a.elf").contains(&listing));
    let json = desk.succeeds("compile collatz.spv --target gfx1030 --emit json");
    let metadata: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(metadata["code_bytes"], desk.read("a.bin").len());
}

#[test]
fn the_name_of_the_output_chooses_its_kind() {
    let desk = Desk::new();
    let output = |name: &str, flags: &str| {
        desk.succeeds(&format!("compile collatz.spv -t gfx1030 -o {name} {flags}"));
        desk.read(name)
    };
    let kinds = [
        ("a.S", "asm"),
        ("a.asm", "asm"),
        ("a.bin", "bin"),
        ("a.json", "json"),
        ("a.lf", "ir"),
        ("a.o", "obj"),
    ];
    for (name, kind) in kinds {
        assert_eq!(output(name, ""), output("other.s", &format!("--emit {kind}")), "{name}");
    }
    desk.succeeds("compile collatz.spv -t gfx1030 -o b.json/");
    assert!(desk.read("b.json/collatz.elf").starts_with(b"\x7fELF"));
}

#[test]
fn a_table_of_constants_follows_bare_code_and_assembly() {
    let desk = Desk::new();
    let table: Vec<_> = (0..99u32).map(|it| (it * it + 0x7654_0000).to_string()).collect();
    let lookup = format!("= array<u32, 99>({})[steps];", table.join(", "));
    desk.write(
        "table.wgsl",
        crate::read("tests/shaders/collatz.wgsl").replace("= steps;", &lookup),
    );
    desk.succeeds("compile table.wgsl --target gfx1030 --emit bin -o a.bin");
    desk.succeeds("compile table.wgsl --target gfx1030 --emit asm -o a.s");
    desk.succeeds("asm a.s --target gfx1030 -o b.bin");
    assert!(desk.read("a.bin").as_chunks().0.contains(&(98 * 98 + 0x7654_0000u32).to_le_bytes()));
    assert_eq!(desk.read("a.bin"), desk.read("b.bin"));
}

#[test]
fn text_reads_the_same_however_it_was_saved() {
    let desk = Desk::new();
    desk.succeeds("compile leaves.wgsl --target gfx1100 --emit ir --print-after isel -o leaves.lf");
    let listing = desk.succeeds("compile leaves.wgsl --target gfx1100");
    for name in ["leaves.wgsl", "leaves.lf"] {
        let text = String::from_utf8(desk.read(name)).unwrap();
        let saved =
            format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n").replace("    ", "\t"));
        let utf16: Vec<_> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [saved.as_bytes(), &utf16] {
            let uppercase = format!("SAVED.{}", name.to_uppercase());
            desk.write(&uppercase, bytes);
            assert_eq!(desk.succeeds(&format!("compile {uppercase} --target gfx1100")), listing);
            assert_eq!(desk.feed("compile - --target gfx1100", bytes).out, listing);
        }
    }
}

#[test]
fn a_batch_goes_on_past_a_bad_file_and_keeps_its_old_output() {
    let desk = Desk::new();
    desk.write("in/a.spv", &desk.read("collatz.spv")[..200]);
    desk.write("in/deep/b.wgsl", desk.read("leaves.wgsl"));
    desk.write("in/included.glsl", "const int A = 1;");
    desk.write("out/a.elf", "precious");
    assert!(!desk.fails("compile in --target gfx900 -o out", 1, "a.spv").err.contains("included"));
    assert_eq!(desk.read("out/a.elf"), b"precious");
    assert!(desk.read("out/deep/b.elf").starts_with(b"\x7fELF"));
}

#[test]
fn inputs_of_one_name_keep_more_of_their_paths() {
    let desk = Desk::new();
    for name in ["a/x.spv", "b/deep/x.spv", "b/deep/y.spv"] {
        desk.write(name, desk.read("collatz.spv"));
    }
    desk.succeeds("compile a b/deep collatz.spv collatz.wgsl -t gfx1030 -o out");
    for name in ["a/x.spv", "b/deep/x.spv", "y", "collatz.spv", "collatz.wgsl"] {
        assert!(desk.read(&format!("out/{name}.elf")).starts_with(b"\x7fELF"));
    }
}

#[test]
fn a_folder_is_read_without_its_outputs_and_what_is_hidden() {
    let desk = Desk::new();
    desk.write("in/a.spv", desk.read("collatz.spv"));
    desk.write("in/.cache/b.wgsl", "no shader");
    desk.write("in/out/old.lf", "no shader");
    desk.write("in/out/c.spv", desk.read("collatz.spv"));
    desk.succeeds("compile in -t gfx1030 --emit ir -o in/out");
    assert!(desk.read("in/out/out/c.lf").starts_with(b"// after emit"));
    assert!(desk.read("in/out/a.lf").starts_with(b"// after emit"));
}

#[test]
fn json_for_several_shaders_is_a_line_for_each() {
    let lines = Desk::new().succeeds("compile collatz.spv leaves.wgsl -t gfx1030 --emit json");
    let parse = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["file"].clone();
    assert_eq!(lines.lines().map(parse).collect::<Vec<_>>(), ["collatz.spv", "leaves.wgsl"]);
    serde_json::from_str::<lanefold::Metadata>(lines.lines().next().unwrap()).unwrap();
}

#[test]
fn threads_change_no_byte() {
    let desk = Desk::new();
    let listings = |jobs| {
        desk.succeeds(&format!("compile leaves.wgsl collatz.wgsl collatz.spv -t gfx1200 -j {jobs}"))
    };
    assert_eq!(listings(1), listings(3));
}

#[test]
fn no_output_takes_the_place_of_an_input_or_another_output() {
    let desk = Desk::new();
    desk.fails("compile collatz.spv --target gfx1030 -o collatz.spv", 2, "collatz.spv");
    desk.fails("compile collatz.spv ./collatz.spv --target gfx1030 -o out", 2, "rename one");
    for command in ["report", "asm", "disasm"] {
        desk.fails(
            &format!("{command} leaves.wgsl -t gfx1030 -o ./leaves.wgsl"),
            2,
            "the place of",
        );
    }
    desk.fails("run leaves.wgsl -t gfx1030 --image leaves.wgsl", 2, "the place of");
}

#[test]
fn wrong_usage_has_status_2_and_a_hint() {
    let desk = Desk::new();
    desk.fails("compile collatz.spv --target gfx1003", 2, "did you mean `gfx10");
    desk.fails("compile collatz.spv --target gfx900 --wave 32", 2, "gfx900 has no wave32");
    desk.fails("compile collatz.spv --target gfx900 --spec 3", 2, "ID=VALUE");
    desk.fails("compile collatz.spv --target gfx900 --print-after nothing", 2, "exec_mask");
}

#[test]
fn bad_input_has_status_1_and_names_its_location() {
    let desk = Desk::new();
    desk.fails("compile absent.spv --target gfx1030", 1, "absent.spv");
    desk.write(
        "typo.wgsl",
        crate::read("tests/shaders/collatz.wgsl").replace("steps++", "stops++"),
    );
    desk.fails("compile typo.wgsl --target gfx1030", 1, "typo.wgsl:18");
    desk.write("typo.lf", "lanefold-ir 1 gfx1030 wave64 structured\nb0:\n    p_edn\n");
    desk.fails("compile typo.lf --target gfx1030", 1, "typo.lf:3");
    desk.fails("compile leaves.wgsl --target gfx1030 --abi hsa", 1, "leaves.wgsl");

    let (mut words, op_capability, ray_tracing_nv) = (crate::sample("collatz"), 0x2_0011, 5340);
    words.splice(5..5, [op_capability, ray_tracing_nv]);
    let (op_return, op_terminate_ray_nv) = (0x1_00fd, 0x1_14d8);
    let end = words.iter().rposition(|&word| word == op_return).unwrap();
    words.insert(end, op_terminate_ray_nv);
    desk.write_words("rays.spv", &words);
    desk.fails("compile rays.spv --target gfx1030", 1, "RayTracingNV");
}

#[test]
fn long_chains_in_wgsl_overflow_no_stack() {
    let desk = Desk::new();
    let source = crate::read("tests/shaders/collatz.wgsl");
    let chain = |length| source.replace("= steps;", &format!("= {}steps;", "~".repeat(length)));
    desk.write("long.wgsl", chain(10_000));
    desk.succeeds("compile long.wgsl --target gfx1030");
    desk.write("longer.wgsl", chain(100_000));
    desk.fails("compile longer.wgsl --target gfx1030", 1, "over 50000");
    let rule = "-".repeat(60_000);
    desk.write("ruled.wgsl", format!("// {rule}\n/* /* */ {rule} */{source}"));
    desk.succeeds("compile ruled.wgsl --target gfx1030");
}

#[test]
fn a_missing_tool_names_its_package() {
    let desk = Desk::new();
    desk.write("a.comp", "#version 450\nvoid main() {}\n");
    desk.fails("compile a.comp --target gfx1030", 1, "glslang-tools");
    desk.write("a.spvasm", "OpCapability Shader\n");
    desk.fails("compile a.spvasm --target gfx1030", 1, "spirv-tools");
}

#[test]
fn entry_and_spec_choose_within_wgsl() {
    let desk = Desk::new();
    desk.write(
        "two.wgsl",
        "@id(7) override answer: u32;
         @group(0) @binding(0) var<storage, read_write> out: u32;
         @compute @workgroup_size(1) fn fixed() { out = 0x1234; }
         @compute @workgroup_size(1) fn chosen() { out = answer; }",
    );
    assert!(desk.succeeds("compile two.wgsl -t gfx1030 --entry fixed").contains("0x1234"));
    assert!(
        desk.succeeds("compile two.wgsl -t gfx1030 --entry chosen --spec 7=4660")
            .contains("0x1234")
    );
    desk.fails("compile two.wgsl -t gfx1030 --entry chosen", 1, "--spec");
    desk.fails("compile two.wgsl -t gfx1030 --entry chosen --spec 7=1.5", 1, "cannot hold");
    desk.fails("compile two.wgsl -t gfx1030 --entry absent", 1, "fixed, chosen");
    desk.fails("compile two.wgsl -t gfx1030 --spec 7=1", 1, "chosen");
    for command in ["compile", "report"] {
        let line =
            format!("{command} two.wgsl -t gfx1030 --entry chosen --spec 7=1 --spec answer=17185");
        assert!(desk.succeeds(&line).contains("0x4321"));
    }
    desk.succeeds("stats two.wgsl -t gfx1030 --entry chosen --spec answer=1");
}

#[test]
fn a_kernel_has_every_declared_buffer_and_the_sizes_that_it_checks() {
    let desk = Desk::new();
    desk.write(
        "a.wgsl",
        "override idle = 1;
         @group(0) @binding(0) var<storage> unused: array<u32>;
         @group(0) @binding(1) var<storage, read_write> out: array<u32>;
         var<workgroup> spare: array<u32, 64>;
         @compute @workgroup_size(1) fn main() { out[out[0]] = 1; }",
    );
    let arguments = |flags| {
        let json =
            desk.succeeds(&format!("compile a.wgsl -t gfx1030 --abi hsa --emit json {flags}"));
        let metadata: lanefold::Metadata = serde_json::from_str(&json).unwrap();
        metadata.interface.arguments.len()
    };
    assert_eq!(["", "--no-bounds-checks"].map(arguments), [3, 2]);
    assert!(desk.succeeds("stats a.wgsl -t gfx1030 --json").contains("\"lds_bytes\":0,"));
}

#[test]
fn workgroup_memory_is_zeroed_in_a_loop() {
    let desk = Desk::new();
    desk.write(
        "a.wgsl",
        "var<workgroup> words: array<u32, 4096>;
         @group(0) @binding(0) var<storage, read_write> out: u32;
         @compute @workgroup_size(64) fn main() { out = words[out]; }",
    );
    assert!(desk.succeeds("compile a.wgsl -t gfx1030").lines().count() < 30);
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let desk = Desk::new();
    for line in ["compile collatz.spv -t gfx1030", "stats collatz.spv -t gfx1030", "targets"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = desk.command(line).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{line}: {output:?}");
    }
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let failing = desk.command("stats collatz.spv absent.spv -t gfx1030").stdout(writer).output();
    assert_eq!(failing.unwrap().status.code(), Some(1));
}

#[test]
fn colour_obeys_no_color() {
    let desk = Desk::new();
    let is_coloured = |no_color| {
        let mut command = desk.command("compile absent.spv --target gfx1030");
        let output = command.env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color).output();
        output.unwrap().stderr.contains(&0x1b)
    };
    assert!(is_coloured("") && !is_coloured("1"));
}

#[test]
fn completions_know_the_flags() {
    assert!(Desk::new().succeeds("completions bash").contains("--exec-masks"));
}
