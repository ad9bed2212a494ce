struct Bin {
    count: atomic<u32>,
    greatest: atomic<u32>,
}

@group(0) @binding(0) var<storage> values: array<u32>;
@group(0) @binding(1) var<storage, read_write> bins: array<Bin, 1024>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let value = values[id.x];
    atomicAdd(&bins[value % 1024].count, 1u);
    atomicMax(&bins[value % 1024].greatest, value);
}
