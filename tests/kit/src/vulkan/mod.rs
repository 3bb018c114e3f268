//! Runs compute shaders, and draws simple pictures, on a Vulkan driver, which is loaded at run time.
//!
//! ```no_run
//! use shaderpipe_testkit::vulkan::{self, Buffer, Job};
//! # let words = [];
//! let Some(device) = vulkan::device() else { return };
//! let job = Job { buffers: vec![Buffer::storage(0, 0, vec![0; 16])], ..Job::default() };
//! let buffers = device.run(&words, &job).unwrap();
//! ```

mod device;
mod dispatch;
mod draw;
mod images;
mod pipeline;

use std::sync::OnceLock;
use std::time::Duration;

pub use ash::vk;
pub use device::{Bounds, Device};
pub use draw::{Sampling, Texture};
pub use pipeline::Pipeline;

/// A buffer and the place where a shader finds it.
#[derive(Clone, Debug)]
pub struct Buffer {
    pub set: u32,
    /// Several buffers at one binding form a descriptor array, in their order.
    pub binding: u32,
    pub uniform: bool,
    pub bytes: Vec<u8>,
    /// An earlier buffer of the job, whose memory this one shares.
    pub alias_of: Option<usize>,
}

/// How a shader sees an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageUse {
    Storage,
    Sampled,
    /// With a sampler, which takes the nearest texel.
    Combined,
    /// That sampler alone.
    Sampler,
}

/// A 2D image of 32-bit unsigned integers, in set 0. Several at one binding form a descriptor array.
#[derive(Clone, Debug)]
pub struct Image {
    pub binding: u32,
    pub usage: ImageUse,
    pub width: u32,
    pub texels: Vec<u32>,
}

impl Buffer {
    pub fn storage(set: u32, binding: u32, bytes: Vec<u8>) -> Self {
        Self {
            set,
            binding,
            uniform: false,
            bytes,
            alias_of: None,
        }
    }

    pub fn uniform(set: u32, binding: u32, bytes: Vec<u8>) -> Self {
        Self {
            set,
            binding,
            uniform: true,
            bytes,
            alias_of: None,
        }
    }
}

/// All that a dispatch needs beside the module.
#[derive(Clone, Debug)]
pub struct Job {
    pub entry_point: String,
    pub buffers: Vec<Buffer>,
    pub images: Vec<Image>,
    pub push_constants: Vec<u8>,
    /// Each spec constant's id and bytes. A bool takes four.
    pub spec_constants: Vec<(u32, Vec<u8>)>,
    pub workgroups: [u32; 3],
}

impl Default for Job {
    fn default() -> Self {
        Self {
            entry_point: "main".into(),
            buffers: Vec::new(),
            images: Vec::new(),
            push_constants: Vec::new(),
            spec_constants: Vec::new(),
            workgroups: [1; 3],
        }
    }
}

/// What one or more dispatches left.
#[derive(Clone, Debug)]
pub struct Output {
    /// The contents of the job's buffers and then of its images, in its order.
    pub buffers: Vec<Vec<u8>>,
    /// The time of each dispatch, from the device's timestamps.
    pub times: Vec<Duration>,
}

/// The process's shared device, with bounds checks on. Reports a skip where there is no driver.
pub fn device() -> Option<&'static Device> {
    static DEVICE: OnceLock<Result<Device, String>> = OnceLock::new();
    let opened = DEVICE.get_or_init(|| Device::open(Bounds::Checked));
    opened
        .as_ref()
        .inspect_err(|error| crate::tools::skip(&format!("a Vulkan driver ({error})")))
        .ok()
}

/// Names the call that failed.
fn failed(call: &'static str) -> impl Fn(ash::vk::Result) -> String {
    move |code| format!("{call}: {code:?}")
}
