RWStructuredBuffer<float> picked : register(u0);
Texture2D pattern2 : register(t1);
SamplerState nearest : register(s1);

[numthreads(1, 1, 1)]
void main() {
    picked[0] = pattern2.SampleLevel(nearest, float2(0.25, 0.25), 0).r;
}
