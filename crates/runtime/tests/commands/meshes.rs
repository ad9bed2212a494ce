//! Task and mesh shaders.

use lanefold_runtime::{
    Bindings, Device, Draw, GraphicsPipeline, GraphicsPipelineInfo, Result, Shader, Target,
};

use crate::{module, newer_devices, render_to_words, texels};

/// Each task launches two meshes, of which each covers one pixel of a row of eight.
const SHADERS: &str = "
    enable wgpu_mesh_shader;
    struct Corner { @builtin(position) at: vec4f }
    struct Face { @builtin(triangle_indices) corners: vec3u, @per_primitive @location(0) @interpolate(flat) tag: u32 }
    struct Mesh {
        @builtin(vertices) corners: array<Corner, 3>,
        @builtin(primitives) faces: array<Face, 1>,
        @builtin(vertex_count) corner_count: u32,
        @builtin(primitive_count) face_count: u32,
    }
    var<task_payload> first: u32;
    var<workgroup> mesh: Mesh;

    @task @payload(first) @workgroup_size(1)
    fn ts(@builtin(workgroup_id) id: vec3u) -> @builtin(mesh_task_size) vec3u {
        first = 3 * id.x;
        return vec3(2, 1, 1);
    }

    @mesh(mesh) @payload(first) @workgroup_size(1)
    fn ms(@builtin(workgroup_id) id: vec3u) {
        let left = f32(first + id.x) / 4 - 1;
        mesh.corners[0].at = vec4(left, -1, 0, 1);
        mesh.corners[1].at = vec4(left + 0.25, -1, 0, 1);
        mesh.corners[2].at = vec4(left + 0.125, 1, 0, 1);
        mesh.faces[0] = Face(vec3(0, 1, 2), 10 * first + id.x + 1);
        mesh.corner_count = 3;
        mesh.face_count = 1;
    }

    @fragment
    fn fs(@per_primitive @location(0) @interpolate(flat) tag: u32) -> @location(0) u32 { return tag; }";

fn pipeline(device: &Device) -> Result<GraphicsPipeline> {
    let module = module(SHADERS);
    let [task, mesh, fragment] = ["ts", "ms", "fs"].map(|name| Shader::from(&module).entry(name));
    GraphicsPipeline::new(device, &GraphicsPipelineInfo::mesh(Some(task), mesh, Some(fragment)))
}

#[test]
fn tasks_hand_their_payloads_to_meshes() -> Result<()> {
    for device in newer_devices() {
        let (pipeline, (rendering, image)) =
            (pipeline(&device)?, render_to_words(&device, [8, 1])?);
        let bindings = Bindings::for_layout(&device, pipeline.layout())?;
        rendering.draw(&pipeline, &bindings, Draw::mesh_tasks([3, 1, 1]))?;
        rendering.end()?;
        assert_eq!(texels::<u32>(&image), [1, 2, 0, 31, 32, 0, 61, 62]);
    }
    Ok(())
}

#[test]
fn an_older_chip_names_the_stage_that_it_lacks() {
    let error = pipeline(&Device::new(Target::GFX1010)).unwrap_err().to_string();
    assert!(error.contains("gfx1010 has no task shaders; they need gfx1030"), "{error}");
}
