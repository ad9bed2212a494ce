//! Scripts that need no shader to run: data, expectations, errors and limits.

use lanefold::{Options, Target};
use lanefold_amber::{Files, RgbaImage, Run, Script};

/// Files that hold their own names.
struct Echo;

impl Files for Echo {
    fn bytes(&self, name: &str) -> Result<Vec<u8>, String> {
        Ok(name.into())
    }

    fn text(&self, name: &str) -> Result<String, String> {
        Ok(name.into())
    }

    fn image(&self, name: &str) -> Result<RgbaImage, String> {
        Ok(RgbaImage { size: [1, name.len() as u32 / 4], pixels: name.into() })
    }
}

/// Every error of a script whose first line is left out, and so is line 1.
fn errors(body: &str) -> Vec<String> {
    let script = Script::parse_with(&format!("#!amber\n{body}"), Some(&Echo));
    let script = match script.and_then(|script| script.translate(|_| Err("no front end"))) {
        Ok(script) => script,
        Err(error) => return vec![error.to_string()],
    };
    let options = Options::new(Target::GFX1030);
    let outcome = Run::new(&script, &options).unwrap().execute();
    assert!(outcome.passed > 0 || !outcome.failures.is_empty(), "the script expects nothing");
    outcome.failures.iter().map(ToString::to_string).collect()
}

#[track_caller]
fn passes(body: &str) {
    assert_eq!(errors(body), [""; 0]);
}

#[track_caller]
fn fails(body: &str, error: &str) {
    assert_eq!(errors(body), [error]);
}

/// A pipeline that is only ever cleared, so its shaders are never compiled.
const CLEARED: &str = "SHADER vertex v PASSTHROUGH
SHADER fragment f SPIRV-HEX
END
PIPELINE graphics p
  ATTACH v
  ATTACH f
  FRAMEBUFFER_SIZE 4 2
END
CLEAR_COLOR p 255 128 0 255
CLEAR p
";

/// If each expectation read its whole buffer, these would copy a terabyte.
#[test]
fn an_expectation_reads_only_what_it_compares() {
    passes(
        "IMAGE plain FORMAT R32_UINT DIM_2D WIDTH 4096 HEIGHT 8192
         REPEAT 4000
           EXPECT plain IDX 134217724 EQ 0
           EXPECT plain IDX 4095 8191 SIZE 1 1 EQ_RGB 0 0 0
         END",
    );
}

#[test]
fn expectations_go_through_the_layers_and_planes_of_an_image_with_gaps() {
    passes(
        "IMAGE levels FORMAT R8_UINT DIM_2D WIDTH 2 HEIGHT 1 LAYERS 3 MIP_LEVELS 2 DATA 1 2 3 4 5 6 7 8 9 END
         EXPECT levels IDX 1 EQ 2 3 4 5 6
         IMAGE planes FORMAT D16_UNORM_S8_UINT DIM_2D WIDTH 2 HEIGHT 1 DATA 1 2 3 4 END
         EXPECT planes IDX 0 EQ 1 2 3 4
         EXPECT planes IDX 3 EQ 3 4",
    );
}

#[test]
fn data_is_laid_out_with_its_padding() {
    passes(
        "STRUCT inner
           float x
           vec3<int32> y
         END
         STRUCT outer
           uint8 a
           inner[2] b
           int16 c OFFSET 100
         END
         BUFFER s DATA_TYPE outer STD140 DATA 1  2 3 4 5  6 7 8 -9  10 END
         BUFFER words DATA_TYPE int32 SIZE 28 FILL 0
         COPY s TO words
         EXPECT words IDX 32 EQ 3 4 5 0
         EXPECT words IDX 72 EQ -9
         EXPECT words IDX 100 EQ 10
         BUFFER series DATA_TYPE float SIZE 3 SERIES_FROM 0x10 INC_BY -.5
         EXPECT series IDX 0 EQ 16 15.5 15",
    );
}

#[test]
fn data_comes_from_files() {
    passes(
        r#"BUFFER text DATA_TYPE vec3<int32> FILE TEXT "1 -2 0x10"
           EXPECT text IDX 0 EQ 1 -2 16
           BUFFER bytes DATA_TYPE uint16 SIZE 2 FILE BINARY ABCD
           EXPECT bytes IDX 0 EQ 0x4241 0x4443
           BUFFER picture FORMAT R8G8B8A8_UNORM FILE PNG ABCDabcd
           EXPECT picture IDX 0 1 SIZE 1 1 EQ_RGBA 97 98 99 100"#,
    );
    fails("BUFFER b DATA_TYPE uint16 SIZE 2 FILE BINARY ABC", "2:34: expected 4 bytes, found 3");
    let error = "2:25: in this file, at 1:3: expected an integer, found `2.5`";
    fails(r#"BUFFER b DATA_TYPE int8 FILE TEXT "1 2.5""#, error);
}

#[test]
fn a_wrong_value_is_named_with_its_position() {
    let buffer = "BUFFER b DATA_TYPE vec3<float> DATA 1 2 3 4 5 nan END\n";
    passes(&format!("{buffer}EXPECT b IDX 0 TOLERANCE 10% EQ 1.1 2 3 4 5 nan"));
    fails(
        &format!("{buffer}EXPECT b IDX 0 EQ 1 2 3 4.5 5 6"),
        "3:25: `b` at byte 16: expected 4.5, found 4.0 (2 of 6 values wrong)",
    );
    fails(
        &format!("{buffer}EXPECT b IDX 4 LT 2"),
        "3:19: `b` at byte 4: expected less than 2.0, found 2.0 (1 of 1 values wrong)",
    );
    fails(&format!("{buffer}EXPECT b IDX 32 EQ 0"), "3:20: byte 32 is beyond the 32 of `b`");
}

#[test]
fn a_wrong_pixel_is_named_with_its_position() {
    passes(&format!("{CLEARED}EXPECT framebuffer IDX 0 0 SIZE 4 2 EQ_RGBA 255 128 0 255"));
    passes(&format!(
        "{CLEARED}EXPECT framebuffer IDX 0 0 SIZE 4 2 EQ_RGB 255 130 0 TOLERANCE 0.01"
    ));
    fails(
        &format!("{CLEARED}EXPECT framebuffer IDX 1 1 SIZE 3 1 EQ_RGB 255 129 0"),
        "12:1: `framebuffer` at pixel (1, 1): expected 255 129 0, found 255 128 0 (3 of 3 pixels wrong)",
    );
    fails(
        &format!("{CLEARED}EXPECT framebuffer IDX 2 0 SIZE 3 1 EQ_RGB 255 128 0"),
        "12:1: the rectangle leaves the 4x2 pixels of `framebuffer`",
    );
}

#[test]
fn buffers_are_compared() {
    let buffers =
        "BUFFER a DATA_TYPE int32 DATA 1 2 3 4 END\nBUFFER b DATA_TYPE int32 DATA 1 2 7 4 END\n";
    passes(&format!("{buffers}EXPECT a RMSE_BUFFER b TOLERANCE 2"));
    fails(
        &format!("{buffers}EXPECT a RMSE_BUFFER b TOLERANCE 1.5"),
        "4:1: the root mean square error of `a` and `b` is 2, not within 1.5",
    );
    fails(
        &format!("{buffers}EXPECT a EQ_BUFFER b"),
        "4:1: `a` differs from `b` at byte 8: expected 7, found 3 (1 bytes wrong)",
    );
}

#[test]
fn text_may_come_from_any_editor() {
    let text = "\u{feff}#!amber\r\nBUFFER\tb DATA_TYPE \\ \r\n uint8 DATA # two\r\n1 2 END\r\nEXPECT b IDX 1 EQ 3";
    let script = Script::parse(text).unwrap().translate(|_| Err("no front end")).unwrap();
    let options = Options::new(Target::GFX600);
    let failures = Run::new(&script, &options).unwrap().execute().failures;
    assert_eq!(
        failures[0].to_string(),
        "5:19: `b` at byte 1: expected 3, found 2 (1 of 1 values wrong)"
    );
}

#[test]
fn what_is_not_understood_is_named() {
    fails("  TENSOR t", "2:3: unsupported command `TENSOR`");
    fails("BUFFER b FORMAT R8_UINT TILED", "2:25: unsupported buffer setting `TILED`");
    fails("sampler s", "2:1: unsupported command `sampler` (keywords are written in capitals)");
    fails(
        "IMAGE i FORMAT R8_UINT DIM_CUBE WIDTH 2",
        "2:7: a cube's WIDTH and HEIGHT must be equal",
    );
    fails("SAMPLER s\nSAMPLER s", "3:9: sampler `s` is declared twice");
    fails("RUN nothing 1 1 1", "2:5: no pipeline is named `nothing`");
    fails("SHADER compute c GLSL\nvoid main() {}", "2:1: this `SHADER` has no `END`");
    fails("SHADER compute c GLSL\nEND", "2:1: shader `c`: no front end");
    fails("BUFFER b DATA_TYPE vec2<int8> DATA 1 2 3 END", "2:31: expected 4 values, found 3");
    fails(
        "SHADER hull h GLSL",
        "2:8: unsupported shader type `hull`: use one of vertex, tessellation_control, \
        tessellation_evaluation, geometry, task, mesh, fragment, compute, ray_generation, \
        intersection, any_hit, closest_hit, miss, callable",
    );
}

#[test]
fn what_could_have_no_effect_is_refused() {
    fails(
        &format!("{CLEARED}RUN p DRAW_ARRAY AS POINT_LIST"),
        "12:7: this draw needs a COUNT, as it has no data to count",
    );
    fails(
        "SHADER vertex v PASSTHROUGH\nPIPELINE graphics p\nSUBGROUP v\nEND\nEND",
        "4:1: ATTACH the shader before its SUBGROUP settings",
    );
    fails(
        "SHADER vertex v PASSTHROUGH\nPIPELINE graphics p\nATTACH v SPECIALIZE k AS uint32 1\nEND",
        "2:1: shader `v`: there is no constant `k` to SPECIALIZE",
    );
    fails(
        "VIRTUAL_FILE a\nEND\nVIRTUAL_FILE ./a\nEND",
        "4:14: virtual file `./a` is declared twice",
    );
}

#[test]
fn dynamic_buffers_cannot_be_mutable() {
    fails(
        "BUFFER b DATA_TYPE int32 DATA 0 END
PIPELINE compute p
BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0
BIND BUFFER b AS storage_dynamic DESCRIPTOR_SET 0 BINDING 0 APPEND OFFSET 0
END",
        "5:1: dynamic buffers and combined images share a binding with no other kind",
    );
}

#[test]
fn limits_are_met_before_any_work() {
    let too_much = "a script's data may take 256 MiB at most";
    fails("BUFFER b DATA_TYPE double SIZE 4000000000 FILL 0", &format!("2:8: {too_much}"));
    fails(
        "IMAGE i FORMAT R8_UINT DIM_3D WIDTH 16384 HEIGHT 16384 DEPTH 8192",
        &format!("2:7: {too_much}"),
    );
    fails(
        "BUFFER b DATA_TYPE int8 SIZE 1000000 FILL 0\nREPEAT 9000\nCOPY b TO b\nEND",
        "4:1: a script may clear, copy and compare 2 GiB at most",
    );
    fails("BUFFER b DATA_TYPE int8[99999999999]", "2:20: types may hold 1048576 numbers at most");
    fails(
        &format!("{CLEARED}REPEAT 60000\nCLEAR p\nCLEAR p\nEND"),
        "14:1: a script may run 100000 commands at most",
    );
    fails(
        &format!("{CLEARED}RUN p DRAW_GRID POS 0 0 SIZE 1 1 CELLS 9999 9999"),
        "12:1: a draw may have 4194304 vertices at most",
    );
    fails(
        "SHADER compute s WGSL\nEND\nPIPELINE compute p\nATTACH s\nEND\nRUN p 1 16777217 1",
        "7:1: a launch may have 1048576 workgroups at most",
    );
}
