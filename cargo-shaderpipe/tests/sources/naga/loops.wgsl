// naga's own output, which guards each division and has a continuing block.
@group(0) @binding(0) var<storage, read_write> data: array<i32>;

fn steps(start: i32) -> i32 {
    var value = start;
    var count = 0;
    loop {
        if value == 1 { return count; }
        value = select(3 * value + 1, value / 2, value % 2 == 0);
        continuing {
            count++;
            break if count > data[0] / start;
        }
    }
    return -1;
}

@compute @workgroup_size(8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    data[id.x + 1] = steps(data[id.x + 1]) + steps(7);
}
