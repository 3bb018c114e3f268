#version 450
// Early returns, a discard and a switch, which inlining turns into nested breaks and phis.
layout(location = 0) in vec4 value;
layout(location = 1) flat in int mode;
layout(location = 0) out vec4 color;

float search(vec4 v) {
    for (int i = 0; i < 4; i++) {
        if (v[i] < 0.0) continue;
        for (int j = 0; j < mode; j++) {
            if (v[i] * float(j) > 3.0) return float(i + j);
        }
    }
    return -1.0;
}

vec3 tint(int which, float x) {
    switch (which) {
    case 0: return vec3(x);
    case 1: x *= 2.0; break;
    case 2: case 3: if (x > 1.0) discard; break;
    default: x = search(value.wzyx);
    }
    return vec3(x, 0.0, 1.0);
}

void main() {
    float x = search(value);
    do { x *= 0.5; } while (search(vec4(x)) > 1.0 && x > 0.1);
    color = vec4(tint(mode, x), 1.0);
}
