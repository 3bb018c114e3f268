#version 450
// Shared memory, atomics, spec constants and a local array.
layout(local_size_x = 64) in;
layout(constant_id = 0) const uint STEPS = 4;
layout(binding = 0) buffer Data { uint total; float values[]; };
shared float partial[64];

void split(float x, out float whole, out float part) { whole = floor(x); part = x - whole; }

void main() {
    uint lane = gl_LocalInvocationIndex;
    float parts[2];
    split(values[gl_GlobalInvocationID.x % uint(values.length())], parts[0], parts[1]);
    partial[lane] = parts[lane & 1u];
    for (uint step = 0; step < STEPS; step++) {
        barrier();
        if (lane < (32u >> step)) partial[lane] += partial[lane + (32u >> step)];
    }
    if (lane == 0) atomicAdd(total, uint(partial[0]));
}
