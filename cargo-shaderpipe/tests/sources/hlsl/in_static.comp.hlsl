RWTexture2D<float4> target : register(u0);
Texture2D<float4> source : register(t1);

struct Pass { Texture2D<float4> from; float gain; };
static Pass current;

float4 fetch(uint2 at) { return current.from[at] * current.gain; }

[numthreads(8, 8, 1)]
void main(uint3 id : SV_DispatchThreadID) {
    current.from = source;
    current.gain = 2;
    target[id.xy] = fetch(id.xy);
}
