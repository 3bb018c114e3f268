//! An allocator that holds the heap to a limit.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// The system's allocator with a count. Past the limit allocation fails, which aborts the process.
pub struct Meter {
    limit: usize,
    used: AtomicUsize,
}

impl Meter {
    pub const fn with_limit(bytes: usize) -> Self {
        Self {
            limit: bytes,
            used: AtomicUsize::new(0),
        }
    }

    fn counted(&self, old: usize, new: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
        let used = self.used.fetch_add(new, Relaxed) + new - old;
        let block = if used > self.limit {
            ptr::null_mut()
        } else {
            allocate()
        };
        self.used
            .fetch_sub(if block.is_null() { new } else { old }, Relaxed);
        block
    }
}

// SAFETY: every call goes to the system's allocator unchanged, or fails as any allocation may.
unsafe impl GlobalAlloc for Meter {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.counted(0, layout.size(), || unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        self.counted(0, layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        self.counted(layout.size(), size, || unsafe {
            System.realloc(block, layout, size)
        })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        self.used.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(block, layout) }
    }
}
