//! run: --wrap-opkill
//! 2: OpFunctionCall
//! made: OpFunction %void .*\n.*OpLabel\n\s*OpKill
//! run: --wrap-opkill --inline-entry-points-exhaustive --eliminate-dead-functions | -O
//! gone: OpFunctionCall %int
#version 460
layout(location = 0) in float limit;
layout(location = 0) out float total;
int next(int i) {
    if (float(i) > limit + 2.0) discard;
    return i + 1;
}
void main() {
    total = 0.0;
    for (int i = 0; i < 3; i = next(i)) total += 1.0;
}
