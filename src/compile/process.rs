//! Runs a compiler under a time limit.

use std::io::{self, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

/// How much of a compiler's output is kept.
const MAX_LOG_BYTES: usize = 1 << 20;
/// The longest that an exit goes unnoticed, when a child of the compiler keeps its output open.
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// Runs `command` to its end, and gives all that it printed. Kills it at `limit`.
pub(super) fn run(command: &mut Command, limit: Duration) -> Result<(ExitStatus, String), String> {
    let program = command.get_program().display().to_string();
    match supervise(command, limit) {
        Ok(Some(finished)) => Ok(finished),
        Ok(None) => Err(timed_out(&program, limit)),
        Err(cause) => Err(format!("cannot run {program}: {cause}")),
    }
}

fn supervise(command: &mut Command, limit: Duration) -> io::Result<Option<(ExitStatus, String)>> {
    let started = Instant::now();
    let (mut reader, writer) = io::pipe()?;
    let log = Arc::new(Mutex::new(Vec::new()));
    let (open, closed) = mpsc::channel::<()>();
    let kept = Arc::clone(&log);
    thread::Builder::new().spawn(move || {
        let (_open, mut chunk) = (open, [0; 4096]);
        while let Ok(count @ 1..) = reader.read(&mut chunk) {
            let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
            if kept.len() < MAX_LOG_BYTES {
                kept.extend_from_slice(&chunk[..count]);
            }
        }
    })?;
    let spawned = command
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn();
    // The command holds the pipe open until its handles are replaced.
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = spawned?;
    let mut pause = Duration::from_micros(50);
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if started.elapsed() >= limit {
            child.kill()?;
            child.wait()?;
            return Ok(None);
        }
        // The output closes just before the exit.
        if closed.recv_timeout(LONGEST_PAUSE) == Err(mpsc::RecvTimeoutError::Disconnected) {
            thread::sleep(pause);
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    };
    let _ = closed.recv_timeout(20 * LONGEST_PAUSE);
    let printed =
        String::from_utf8_lossy(&log.lock().unwrap_or_else(PoisonError::into_inner)).into_owned();
    Ok(Some((status, printed)))
}

/// Runs an in-process compiler on a thread of its own. A thread cannot be killed, so at `limit` it is left behind.
#[cfg(any(feature = "wgsl", feature = "glslang"))]
pub(super) fn run_here<T: Send + 'static>(
    name: &str,
    limit: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, String> {
    /// Both compilers recurse over expressions. Pages that stay untouched cost nothing.
    const STACK_BYTES: usize = if cfg!(target_pointer_width = "64") {
        1 << 30
    } else {
        64 << 20
    };
    let (sender, receiver) = mpsc::channel();
    let builder = thread::Builder::new()
        .name(name.into())
        .stack_size(STACK_BYTES);
    builder
        .spawn(move || drop(sender.send(work())))
        .map_err(|cause| format!("cannot run {name}: {cause}"))?;
    receiver.recv_timeout(limit).map_err(|cause| match cause {
        mpsc::RecvTimeoutError::Timeout => timed_out(name, limit),
        mpsc::RecvTimeoutError::Disconnected => format!("{name} crashed on this source"),
    })
}

fn timed_out(program: &str, limit: Duration) -> String {
    format!(
        "{program} timed out: it was stopped at the time limit of {} s (the `time-limit` setting)",
        limit.as_secs_f64()
    )
}
