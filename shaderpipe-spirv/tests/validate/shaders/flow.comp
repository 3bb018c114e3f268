// targets: vulkan1.0 vulkan1.3
#version 450
layout(local_size_x_id = 0, local_size_y = 2) in;
layout(constant_id = 1) const int COUNT = 4;
layout(constant_id = 2) const bool FAST = true;
layout(binding = 0) buffer Data { int total; int values[]; };
shared int partial[COUNT * 2 + 1];

int pick(int n, out int rest) {
    rest = 0;
    switch (n) {
    case 0: rest = 1;
    case 1: case 2: rest += 2; break;
    case 3: if (total > 2) return 7; else break;
    default: rest = 5;
    case 4: while (rest < n) { if (++rest == 9) break; } break;
    case 5: switch (total) { case 1: return 1; default: break; }
    }
    return n;
}

void main() {
    int sum = 0, rest;
    for (int i = 0; i < values.length() && sum < 99; i += sum > 3 || FAST ? 1 : pick(i, rest)) {
        switch (values[i]) { case 1: continue; case 2: sum++; break; }
        do { if (sum == 4) break; if (sum == 5) continue; sum += pick(i, rest); } while (++sum < 3 && total > 1);
        if (sum > 50) { return; } else if (sum > 40) { break; } else { continue; }
    }
    for (;;) { if (sum-- < 0) break; }
    partial[gl_LocalInvocationIndex] = sum;
    memoryBarrierShared(); barrier(); groupMemoryBarrier(); memoryBarrier();
    atomicCompSwap(total, 1, atomicMax(partial[0], int(gl_NumWorkGroups.x + gl_WorkGroupSize.x)));
}
