// How many steps of the Collatz rule take each number to 1?
// The lanes diverge in every iteration, and each leaves the loop in one of its own.
@group(0) @binding(0) var<storage, read_write> numbers: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&numbers) {
        return;
    }
    var n = numbers[id.x];
    var steps = 0u;
    while n > 1 {
        if n % 2 == 0 {
            n /= 2;
        } else {
            n = 3 * n + 1;
        }
        steps++;
    }
    numbers[id.x] = steps;
}
