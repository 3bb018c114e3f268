//! run: --inexact-floats -O
//! kept: OpFDiv
#version 460
layout(location=0) in vec4 p; invariant gl_Position; layout(location=0) out float q;
void main(){ float t=0.5; precise float y=sin(t)*p.x; q=y; gl_Position=p/3.0*5.0; }
