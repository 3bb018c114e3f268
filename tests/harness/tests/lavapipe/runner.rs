//! The Vulkan runner itself, on which the other checks rest.

use shaderpipe_testkit::tools::{glslang, require, to_bytes, to_words};
use shaderpipe_testkit::vulkan::{self, Buffer, Job, Pipeline};

const SOURCE: &str = "#version 460
layout(local_size_x = 2) in;
layout(constant_id = 7) const uint SCALE = 1;
layout(push_constant) uniform Push { uint pushed; };
layout(set = 0, binding = 3) uniform Uniforms { uint value; } uniforms[2];
layout(set = 2, binding = 1) buffer Sums { uint sums[]; };
void main() {
    uint at = gl_GlobalInvocationID.x;
    sums[at] += at * SCALE + pushed + uniforms[1].value - uniforms[0].value;
}";

#[test]
fn every_kind_of_input_reaches_the_shader() {
    let (true, Some(device)) = (require(&["glslangValidator"]), vulkan::device()) else {
        return;
    };
    let words = glslang("x.comp", SOURCE, &[]).unwrap();
    let job = Job {
        buffers: vec![
            Buffer::storage(2, 1, to_bytes(&[1, 2, 3, 4])),
            Buffer::uniform(0, 3, to_bytes(&[1000])),
            Buffer::uniform(0, 3, to_bytes(&[3000])),
        ],
        push_constants: to_bytes(&[100]),
        spec_constants: vec![(7, to_bytes(&[10]))],
        workgroups: [2, 1, 1],
        ..Job::default()
    };
    assert_eq!(
        to_words(&device.run(&words, &job).unwrap()[0]),
        [2101, 2112, 2123, 2134]
    );

    let twice = Pipeline::new(device, &words, &job)
        .unwrap()
        .dispatch(&job, 2)
        .unwrap();
    assert_eq!(to_words(&twice.buffers[0]), [4201, 4222, 4243, 4264]);
    assert_eq!(twice.times.len(), 2);
}
