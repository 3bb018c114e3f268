//! Shows the buffer that the build script added to a shader.

mod shaders {
    include!(concat!(env!("OUT_DIR"), "/shaders.rs"));
}

use shaders::collatz_spvasm as collatz;

fn main() {
    let counters = collatz::binding::CALLS;
    println!(
        "bind {:?} at set {}, binding {}",
        collatz::Calls::ZERO,
        counters.set,
        counters.binding
    );
}
