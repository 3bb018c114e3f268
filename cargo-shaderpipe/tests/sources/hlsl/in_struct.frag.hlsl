Texture2D albedo : register(t0);
Texture2D detail : register(t1);
SamplerState smooth : register(s2);

struct Layer { Texture2D image; SamplerState filter; float scale; };
struct Material { Layer base; Layer top; };

float4 look_up(Layer layer, float2 uv) { return layer.image.Sample(layer.filter, uv * layer.scale); }

Layer layer_of(Texture2D image, float scale) {
    Layer layer;
    layer.image = image;
    layer.filter = smooth;
    layer.scale = scale;
    return layer;
}

float4 main(float2 uv : UV) : SV_Target {
    Material material;
    material.base = layer_of(albedo, 1);
    material.top = layer_of(detail, uv.x);
    return look_up(material.base, uv) * look_up(material.top, uv);
}
