//! Runs a build's tasks on several threads.

use std::sync::{Mutex, mpsc};
use std::thread;

/// As much as a main thread has, and more, so that the job count never decides whether a shader builds.
const STACK_BYTES: usize = 32 << 20;

/// How many tasks may run at once.
#[derive(Clone)]
pub(crate) struct Jobs {
    pub most: usize,
    /// Shares the machine with Cargo's other work: each thread past the first needs one of its tokens.
    pub server: Option<jobserver::Client>,
}

/// Calls `work` on each of `tasks`, starting them in order, with one `State` for each thread. The calling thread
/// works too.
pub(super) fn run<Task: Send, State: Default>(
    jobs: &Jobs,
    tasks: Vec<Task>,
    work: &(dyn Fn(&mut State, Task) + Sync),
) {
    let extra = jobs.most.min(tasks.len()).saturating_sub(1);
    let tasks = Mutex::new(tasks.into_iter());
    let next = || tasks.lock().ok()?.next();
    on_threads(jobs, extra, &|| {
        let mut state = State::default();
        while let Some(task) = next() {
            work(&mut state, task);
        }
    });
}

/// Calls `drain` on this thread, and on up to `extra` more.
fn on_threads(jobs: &Jobs, extra: usize, drain: &(dyn Fn() + Sync)) {
    if extra == 0 {
        return drain();
    }

    // Waiting for a token on a thread of the jobserver's lets us stop waiting when the tasks run out.
    let (sender, receiver) = mpsc::channel();
    let tokens = Mutex::new(receiver);
    let helper = jobs.server.clone().and_then(|server| {
        server
            .into_helper_thread(move |it| drop(sender.send(it)))
            .ok()
    });
    let needs_token = helper.is_some();
    thread::scope(|scope| {
        let spawn = |_| {
            let thread = thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, || {
                    let token = if needs_token {
                        tokens.lock().ok().and_then(|tokens| tokens.recv().ok())
                    } else {
                        None
                    };
                    if !needs_token || matches!(token, Some(Ok(_))) {
                        drain();
                    }
                });
            helper
                .iter()
                .for_each(jobserver::HelperThread::request_token);
            // With fewer threads than we asked for, the work still gets done.
            thread.ok()
        };
        let threads: Vec<_> = (0..extra).filter_map(spawn).collect();
        drain();
        drop(helper);
        for thread in threads {
            if let Err(panic) = thread.join() {
                std::panic::resume_unwind(panic);
            }
        }
    });
}
