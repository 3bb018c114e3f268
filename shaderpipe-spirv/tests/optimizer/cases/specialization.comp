//! run: --set-spec-const-default-value=0:0x10 | --set-spec-const-default-value 0:16
//! made: %count = OpSpecConstant %uint 16
//! not-compared
//! run: --freeze-spec-const
//! gone: SpecId
//! made: %count = OpConstant %uint 3
//! gone: OpSpecConstant
//! made: OpConstantComposite %v2uint
//! run: --set-spec-const-default-value=1:true --freeze-spec-const -O
//! gone: OpBranchConditional
//! gone: OpFMul
//! not-compared
//! run: -O
//! gone: SpecId 2
//! kept: OpBranchConditional
//! run: --preserve-spec-constants -O
//! kept: SpecId
#version 460
layout(binding = 0) buffer Data { uint u[16]; float f[16]; };
layout(constant_id = 0) const uint count = 3;
layout(constant_id = 1) const bool cheap = false;
layout(constant_id = 2) const uint unused = 3;
const uvec2 pair = uvec2(count, count * 2);
void main() {
    u[0] = pair[u[1] & 1];
    if (!cheap) f[0] *= 3.0;
}
