//! run: --trim-capabilities
//! kept: OpExtension
//! not-compared
#version 460
#extension GL_EXT_split_barrier : require
void main() {
    controlBarrierArrive();
    controlBarrierWait();
}
