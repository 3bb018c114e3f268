//! run: -O
//! gone: %spare_input
//! gone: %spare_picture
//! run: --preserve-interface -O
//! kept: %spare_input = 
//! gone: %spare_picture
//! run: --preserve-bindings -O
//! gone: %spare_input
//! kept: %spare_picture = 
//! run: --strip-debug
//! gone: OpName
//! gone: OpSource
//! kept: OpDecorate
#version 460
layout(binding = 0) uniform sampler2D spare_picture;
layout(location = 0) in vec4 spare_input;
layout(location = 0) out vec4 color;
void main() { color = vec4(1.0); }
