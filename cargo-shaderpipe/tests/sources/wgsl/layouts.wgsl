// The same arrays and structs, in every address space.

struct Inner { turn: mat2x2<f32>, weights: array<vec4<f32>, 2> }
struct Outer { id: u32, @align(16) inner: array<Inner, 2> }
struct List { count: atomic<u32>, items: array<Outer> }
struct Unused { rest: array<u32> }
struct Push { scale: vec4<f32> }

@group(0) @binding(0) var<uniform> given: Outer;
@group(0) @binding(1) var<storage, read_write> list: List;
@group(0) @binding(2) var<storage, read_write> table: array<u32, 300>;
var<immediate> push: Push;
var<private> kept: Outer;
var<workgroup> tile: array<Outer, 2>;
var<workgroup> copy: array<u32, 300>;

fn scaled(outer: Outer, by: ptr<function, Push>) -> Outer {
    var result = outer;
    result.inner[outer.id & 1].weights[0] *= (*by).scale;
    return result;
}

@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) id: vec3<u32>) {
    var by = push;
    kept = scaled(given, &by);
    tile[id.x & 1] = list.items[0];
    copy = table;
    copy[id.x % 300] += 1;
    table = copy;
    list.items[1] = kept;
    list.items[2] = workgroupUniformLoad(&tile[0]);
    list.items[3] = Outer();
    atomicAdd(&list.count, arrayLength(&list.items));
}
