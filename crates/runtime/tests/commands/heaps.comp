#version 450
// heaps.spv is from `glslangValidator -V -g0 --target-env vulkan1.3`.
#extension GL_EXT_descriptor_heap : require
#extension GL_EXT_nonuniform_qualifier : require
layout(local_size_x = 2) in;
layout(descriptor_heap) buffer B { vec4 v[]; } buffers[];
layout(descriptor_heap) uniform texture2D textures[];
layout(descriptor_heap) uniform sampler samplers[];
void main() {
    uint lane = gl_LocalInvocationIndex;
    vec4 texel = textureLod(sampler2D(textures[2], samplers[1]), vec2(0.5), 0);
    buffers[nonuniformEXT(lane)].v[0] += texel;
}
