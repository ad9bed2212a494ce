@group(0) @binding(0) var<storage> starts: array<u32>;
@group(0) @binding(1) var<storage, read_write> steps: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var count = 0u;
    for (var value = starts[id.x]; value != 1; count++) {
        if (value & 1) == 1 {
            value = 3 * value + 1;
        } else {
            value >>= 1;
        }
    }
    steps[id.x] = count;
}
