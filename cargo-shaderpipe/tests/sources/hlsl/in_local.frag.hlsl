Texture2D day : register(t0);
Texture2D night : register(t1);
SamplerState smooth : register(s2);

static const bool IS_DAY = false;

void choose(bool is_day, out Texture2D chosen) {
    if (is_day) { chosen = day; return; }
    chosen = night;
}

float4 main(float2 uv : UV) : SV_Target {
    Texture2D sky;
    choose(IS_DAY, sky);
    SamplerState filter = smooth;
    float4 sum = 0;
    for (int i = 0; i < uv.x; i++) sum += sky.SampleLevel(filter, uv, i);
    return sum;
}
