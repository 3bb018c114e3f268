//! Runs a build's tasks on several threads.

use std::sync::atomic::{AtomicUsize, Ordering};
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
/// works too. The results come in no particular order.
pub(super) fn run<Task: Sync, State: Default, Done: Send>(
    jobs: &Jobs,
    tasks: &[Task],
    work: &(dyn Fn(&mut State, &Task) -> Done + Sync),
) -> Vec<Done> {
    let next = AtomicUsize::new(0);
    let drain = || {
        let (mut state, mut done) = (State::default(), Vec::new());
        while let Some(task) = tasks.get(next.fetch_add(1, Ordering::Relaxed)) {
            done.push(work(&mut state, task));
        }
        done
    };
    let extra = jobs.most.min(tasks.len()).saturating_sub(1);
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
                    if needs_token && !matches!(token, Some(Ok(_))) {
                        Vec::new()
                    } else {
                        drain()
                    }
                });
            helper
                .iter()
                .for_each(jobserver::HelperThread::request_token);
            // With fewer threads than we asked for, the work still gets done.
            thread.ok()
        };
        let threads: Vec<_> = (0..extra).filter_map(spawn).collect();
        let mut done = drain();
        drop(helper);
        for thread in threads {
            done.extend(
                thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            );
        }
        done
    })
}
