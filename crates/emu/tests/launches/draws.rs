//! Draws: here the judgments of their waves, and in the modules the fixed function around those.

mod assembly;
mod blending;
mod canvas;
mod fragment_tests;
mod rasterization;
mod surfaces;
mod threads;

use lanefold_emu::{Device, Draw, Fault, Framebuffer, RenderState, Surface};
use lanefold_isa::descriptor::{DataFormat, Format, NumberFormat, Swizzle};
use lanefold_isa::{Isa, Target, WaveSize};
use lanefold_object::{
    Abi, ColorExport, ExportFormat, FragmentStage, Interface, Parameter, PixelInputs, Stage, Usage,
    UserData, Varying, VertexPipeline, VertexStage,
};

use crate::assemble;

/// Turns the vertex id in `v0` into a corner in `v[1:4]`: top left, top right or bottom left.
const CORNER: &str = "v_and_b32 v1, 1, v0; v_lshrrev_b32 v2, 1, v0; v_cvt_f32_u32 v1, v1;
    v_cvt_f32_u32 v2, v2; v_add_f32 v1, v1, v1; v_add_f32 v2, v2, v2; v_add_f32 v1, -1.0, v1;
    v_add_f32 v2, -1.0, v2; v_mov_b32 v3, 0; v_mov_b32 v4, 1.0";
const POSITION: &str = "exp pos0 v1, v2, v3, v4 done";

/// What an NGG wave of three vertices and one primitive does before it shades them.
const REQUEST: &str = "s_mov_b32 m0, 0x1003; s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)";
const PRIMITIVE: &str = "s_mov_b64 exec, 1; exp prim v0, off, off, off done; s_waitcnt expcnt(0)";
const VERTICES: &str = "s_mov_b64 exec, 7; v_mov_b32 v0, v5";

/// The pixel's X is in `v2`.
const COLOR: &str = "exp mrt0 v2, off, off, off done vm";

/// One triangle over the top left half of 4x4 pixels.
pub(crate) struct Scene {
    target: Target,
    pipeline: VertexPipeline,
    pub(crate) vertex: String,
    pub(crate) fragment: String,
    /// Alters the fragment shader's metadata.
    change: fn(&mut FragmentStage, &mut Interface),
}

impl Scene {
    pub(crate) fn new(target: Target, fragment: &str) -> Self {
        let (pipeline, vertex) = (VertexPipeline::Legacy, format!("{CORNER}; {POSITION}"));
        Self { target, pipeline, vertex, fragment: fragment.into(), change: |_, _| {} }
    }

    pub(crate) fn draw(&self) -> Result<Vec<f32>, Fault> {
        let mut vertex = VertexStage::default();
        vertex.pipeline = self.pipeline;
        let mut fragment = FragmentStage::default();
        fragment.inputs = PixelInputs::PERSPECTIVE_CENTER.union(PixelInputs::POSITION_X);
        fragment.colors = vec![ColorExport::new(0, ExportFormat::R32)];
        let interface = |stage| Interface::new("test", Abi::Vulkan, stage);
        let mut pixel_interface = interface(Stage::Fragment(FragmentStage::default()));
        (self.change)(&mut fragment, &mut pixel_interface);
        pixel_interface.stage = Stage::Fragment(fragment);

        let mut device = Device::new(self.target);
        device.set_step_limit(1000);
        let load = |source: &str, interface| {
            let (isa, usage) = (Isa::new(self.target, WaveSize::Wave64), Usage::new(64, 96, 0));
            device.load(&assemble(isa, source, interface, usage))
        };
        let vertex = load(&self.vertex, interface(Stage::Vertex(vertex)))?;
        let fragment = load(&self.fragment, pixel_interface)?;
        let pixels = device.memory_mut().allocate(64)?;
        let format = Format::new(DataFormat::D32, NumberFormat::Float);
        let surface = Surface::new(pixels, format, Swizzle::natural(format.data()), 16);
        let framebuffer = Framebuffer::new([4, 4]).with_color(0, surface);
        let state = RenderState::default();
        let draw = Draw::new(&vertex, &[], &framebuffer, &state).with_fragment(&fragment, &[]);
        device.draw(&draw.with_vertex_count(3))?;
        (0..16).map(|at| Ok(f32::from_bits(device.memory().dword(pixels + 4 * at)?))).collect()
    }

    #[track_caller]
    fn expect_fault(&self, expected: &str) {
        let fault = self.draw().expect_err(expected).to_string();
        assert!(fault.contains(expected), "{fault}");
    }
}

#[test]
fn pixels_on_a_right_or_bottom_edge_are_left_out() {
    let pixels = Scene::new(Target::GFX900, COLOR).draw().unwrap();
    let rows = [[0.5, 1.5, 2.5, 0.0], [0.5, 1.5, 0.0, 0.0], [0.5, 0.0, 0.0, 0.0], [0.0; 4]];
    assert_eq!(pixels, rows.as_flattened());
}

#[test]
fn helper_lanes_run_only_when_the_code_turns_them_on() {
    let read_right = "s_nop 1; v_mov_b32_dpp v2, v3 quad_perm:[1,1,3,3] bound_ctrl:1";
    let last_in_row = |enter: &str| {
        let code = format!("s_mov_b64 s[8:9], exec; {enter}; v_mov_b32 v3, v2; {read_right}");
        Scene::new(Target::GFX900, &format!("{code}; s_mov_b64 exec, s[8:9]; {COLOR}"))
            .draw()
            .unwrap()[2]
    };
    assert_eq!(last_in_row("s_wqm_b64 exec, exec"), 3.5);
    assert_eq!(last_in_row("s_nop 0"), 0.0);
}

#[test]
fn the_valid_mask_says_which_pixels_survive() {
    let scene = Scene::new(Target::GFX1030, &format!("v_cmpx_lt_f32 1.0, v2; {COLOR}"));
    scene.expect_fault("the metadata says none is");
    assert_eq!(
        Scene { change: |it, _| it.kills = true, ..scene }.draw().unwrap()[..4],
        [0.0, 1.5, 2.5, 0.0]
    );
}

#[test]
fn a_pixel_wave_needs_an_export_marked_done() {
    for (code, message) in [
        (
            "s_nop 0",
            "pixel wave 0: bad export sequence: the wave ends without an export marked done",
        ),
        ("exp mrt0 v2, off, off, off vm", "without an export marked done"),
        ("exp mrt0 v2, off, off, off done", "no export carries the valid mask"),
        ("exp null off, off, off, off done vm", "survives without one of its outputs"),
        ("exp mrt1 v2, off, off, off done vm", "does not declare this target"),
        (&format!("{COLOR}; {COLOR}"), "follows the one marked done"),
        ("v_interp_p1_f32 v3, v0, attr0.x", "m0 does not hold the primitive mask"),
    ] {
        Scene::new(Target::GFX803, code).expect_fault(message);
    }
}

#[test]
fn a_vertex_wave_needs_an_export_marked_done() {
    for (code, message) in [
        (
            "s_nop 0",
            "vertex wave 0: bad export sequence: a vertex ends without one of its positions",
        ),
        ("exp pos0 v1, v2, v3, v4", "no position is marked done"),
        (&format!("s_mov_b64 exec, 3; {POSITION}"), "without one of its positions"),
        ("exp param0 v1, v2, v3, v4", "does not declare this target"),
    ] {
        let vertex = format!("{CORNER}; {code}");
        Scene { vertex, ..Scene::new(Target::GFX600, COLOR) }.expect_fault(message);
    }
}

#[test]
fn an_ngg_wave_sends_gs_alloc_req_and_exports_its_primitives() {
    let scene = |opening: &[&str]| Scene {
        pipeline: VertexPipeline::Ngg,
        vertex: [opening, &[VERTICES, CORNER, POSITION]].concat().join(";"),
        ..Scene::new(Target::GFX1030, COLOR)
    };
    assert_eq!(scene(&[REQUEST, PRIMITIVE]).draw().unwrap()[..4], [0.5, 1.5, 2.5, 0.0]);
    scene(&[PRIMITIVE]).expect_fault("before GS_ALLOC_REQ");
    scene(&[REQUEST]).expect_fault("no primitive is exported");
    scene(&[&REQUEST.replace("0x1003", "3"), PRIMITIVE]).expect_fault("the group's own counts");
    scene(&[REQUEST, &PRIMITIVE.replace("v0", "v1")]).expect_fault("not exported unchanged");
}

#[test]
fn a_draw_gets_nothing_that_its_shaders_and_caller_do_not_give() {
    let scene = |change| Scene { change, ..Scene::new(Target::GFX900, COLOR) };
    scene(|it, _| it.parameters.push(Parameter::new(Varying::PrimitiveId, true)))
        .expect_fault("the vertex shader does not export it");
    scene(|_, it| _ = it.push_user_sgpr(UserData::ViewIndex))
        .expect_fault("no user data is given for ViewIndex");
    assert!(scene(|_, it| _ = it.push_user_sgpr(UserData::Padding)).draw().is_ok());
}

#[test]
fn fragment_metadata_that_would_hang_or_misplace_a_colour() {
    let scene = |change| Scene { change, ..Scene::new(Target::GFX900, COLOR) };
    scene(|it, _| it.inputs = PixelInputs::POSITION_X).expect_fault("PixelInputs");
    scene(|it, _| it.inputs = PixelInputs::LINEAR_CENTER.union(PixelInputs::POSITION_W))
        .expect_fault("PixelInputs");
    scene(|it, _| it.colors[0].index = 1).expect_fault("DualSourceLayout");
}
