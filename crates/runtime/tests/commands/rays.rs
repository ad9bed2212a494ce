//! Acceleration structures, as ray queries see them.

use lanefold_runtime::{
    AccelerationStructure, Bindings, Buffer, ComputePipeline, Device, Geometry, Instance, Result,
};

use crate::{module, newer_devices};

const SIDE: usize = 16;

/// A ray along z through each cell of a grid. It gives the primitive and the distance that it hits.
const SHADER: &str = "
    enable wgpu_ray_query;
    @group(0) @binding(0) var scene: acceleration_structure;
    @group(0) @binding(1) var<storage, read_write> hits: array<vec2u>;

    @compute @workgroup_size(16, 16)
    fn main(@builtin(local_invocation_id) id: vec3u, @builtin(local_invocation_index) index: u32) {
        var query: ray_query;
        rayQueryInitialize(&query, scene, RayDesc(0, 255, 0, 100, vec3f(id) + vec3(0.25, 0.25, 0), vec3(0, 0, 1)));
        while rayQueryProceed(&query) {}
        let hit = rayQueryGetCommittedIntersection(&query);
        hits[index] = select(vec2(hit.primitive_index, u32(round(hit.t))), vec2(0), hit.kind == 0);
    }";

fn trace(device: &Device, scene: &AccelerationStructure) -> Result<Vec<[u32; 2]>> {
    let pipeline = ComputePipeline::new(device, &module(SHADER))?;
    let hits = Buffer::from_slice(device, &[[u32::MAX; 2]; SIDE * SIDE])?;
    let bindings = Bindings::for_layout(device, pipeline.layout())?;
    bindings.write(0, 0, scene)?;
    bindings.write(0, 1, &hits)?;
    pipeline.dispatch(&bindings, [1; 3])?;
    hits.to_vec()
}

#[test]
fn each_ray_finds_the_nearest_of_many_triangles() -> Result<()> {
    // Most cells have several, at distances that all differ.
    let placed = Vec::from_iter((0..700).map(|index| (index * 37 % 251, 1 + index * 11 % 89)));
    let triangles = Vec::from_iter(placed.iter().map(|&(cell, distance)| {
        let [x, y, z] = [cell % SIDE, cell / SIDE, distance].map(|it| it as f32);
        [[x, y, z], [x + 1.0, y, z], [x, y + 1.0, z]]
    }));
    let nearest = |cell| {
        let hits = (0..).zip(&placed).filter(|(_, it)| it.0 == cell);
        hits.map(|(index, it)| [index, it.1 as u32]).min_by_key(|hit| hit[1]).unwrap_or_default()
    };
    for device in newer_devices() {
        let geometry = [Geometry::triangles(&triangles).opaque(true)];
        let bottom = AccelerationStructure::of_geometry(&device, &geometry)?;
        let scene = AccelerationStructure::of_instances(&device, &[Instance::new(&bottom)])?;
        assert_eq!(trace(&device, &scene)?, Vec::from_iter((0..SIDE * SIDE).map(nearest)));
    }
    Ok(())
}

#[test]
fn every_ray_misses_an_empty_scene() -> Result<()> {
    for device in newer_devices() {
        let scene = AccelerationStructure::of_instances(&device, &[])?;
        assert_eq!(trace(&device, &scene)?, [[0; 2]; SIDE * SIDE]);
    }
    Ok(())
}
