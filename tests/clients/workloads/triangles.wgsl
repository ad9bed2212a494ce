struct Vertex {
    @builtin(position) position: vec4f,
    @location(0) color: vec4f,
}

@vertex
fn vertex(@location(0) position: vec3f, @location(1) color: vec4f) -> Vertex {
    return Vertex(vec4f(position, 1), color);
}

@fragment
fn fragment(in: Vertex) -> @location(0) vec4f {
    return in.color;
}
