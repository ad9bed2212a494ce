//! What earlier releases wrote, kept in `tests/formats/`. These files are never rewritten.

use lanefold::{CodeObject, Compiler, MachineShader, Metadata, Options};

use crate::desk::Desk;

#[test]
fn ir_text_of_every_form_still_compiles() {
    for path in crate::files("tests/formats", "lf") {
        let shader: MachineShader = crate::read(&path).parse().unwrap();
        let options = Options::new(shader.function().target()).validate(true);
        let compiled = Compiler::new().finish(shader, &options).unwrap();
        assert!(compiled.listing().contains("image_sample"), "{}", path.display());
    }
}

#[test]
fn code_objects_and_their_json_still_agree() {
    for path in crate::files("tests/formats", "elf") {
        let object = CodeObject::parse(&std::fs::read(&path).unwrap()).unwrap();
        let json: Metadata =
            serde_json::from_str(&crate::read(path.with_extension("json"))).unwrap();
        assert_eq!(object.shaders().collect::<Vec<_>>(), [&json], "{}", path.display());
        assert_eq!(object.code(&json).len(), json.code_bytes as usize);
    }
}

#[test]
fn statistics_still_serve_as_a_baseline() {
    for path in crate::files("tests/formats", "jsonl") {
        let desk = Desk::new();
        desk.write("old.jsonl", crate::read(path));
        let changes =
            desk.succeeds("stats collatz.wgsl leaves.wgsl -t gfx1030 --baseline old.jsonl");
        assert!(changes.contains(" of 2 shaders changed"), "{changes}");
    }
}

#[test]
fn what_a_later_release_wrote_is_refused_rather_than_misread() {
    let json = crate::read("tests/formats/1/vulkan.json");
    let json = json.replacen(r#""version": 1"#, r#""version": 4"#, 1);
    let error = serde_json::from_str::<Metadata>(&json).unwrap_err();
    assert!(error.to_string().contains("has version 4"), "{error}");

    let text = crate::read("tests/formats/1/structured.lf") + "//! relocations []\n";
    assert_eq!(text.parse::<MachineShader>().unwrap_err().line(), Some(text.lines().count()));
}

#[test]
fn stored_options_still_compile() {
    let desk = Desk::new();
    desk.write("old.json", crate::read("tests/formats/1/shader.options.json"));
    let json = desk.succeeds("compile collatz.spv --options old.json --emit json");
    let metadata: Metadata = serde_json::from_str(&json).unwrap();
    assert_eq!((metadata.target.name(), metadata.wave.lanes()), ("gfx1030", 32));
    assert_eq!(metadata.interface.sets[0].bindings[0].offset, 64);

    desk.write("new.json", r#"{ "target": "gfx1030", "from_a_later_release": true }"#);
    desk.fails("compile collatz.spv --options new.json", 1, "unknown field");
}
