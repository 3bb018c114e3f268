Texture2D near : register(t0);
Texture2D far : register(t1);
SamplerState smooth : register(s2);

float4 main(float2 uv : UV) : SV_Target {
    Texture2D cascades[2];
    cascades[0] = near;
    cascades[1] = far;
    float4 sum = 0;
    [unroll] for (int i = 0; i < 2; i++) sum += cascades[i].Sample(smooth, uv);
    return sum;
}
