//! run: -O | --light
//! gone: OpSwitch
#version 460
layout(binding = 0) buffer Data { uint u[16]; };
// The inner branch folds to the break, so that nothing reaches its merge block. The switch is then empty.
void main() {
    uint always = 1;
    switch (u[0]) {
    case 1:
        if (always == 1) break;
        u[1] = 2;
        break;
    }
    u[2] = 3;
}
