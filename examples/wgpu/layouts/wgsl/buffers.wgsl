struct Object { tint: vec4f, gain: f32 }
struct Sums { first: vec4f, rest: array<f32> }
struct Push { scale: f32 }

@group(0) @binding(0) var<uniform> object: Object;
@group(0) @binding(1) var<storage, read_write> sums: Sums;
var<immediate> push: Push;
@id(7) override bias: f32;
override negates = false;
override type_: u32 = 2;

@compute @workgroup_size(1)
fn sum() {
    sums.first = object.tint * push.scale;
    sums.rest[0] = select(1.0, -1.0, negates) * (object.gain + bias) * f32(type_);
}
