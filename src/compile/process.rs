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
    #[cfg(unix)]
    let group = Group::for_command(command)?;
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
            // A compiler is often a script that starts the real one, so its children end too.
            #[cfg(unix)]
            group.kill()?;
            #[cfg(windows)]
            let _ = Command::new("taskkill")
                .args(["/T", "/F", "/PID", &child.id().to_string()])
                .output();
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

/// A process group that dies with this process. Ctrl-C reaches only the terminal's group, so the leader is a shell that
/// kills its own group once its input closes.
#[cfg(unix)]
struct Group {
    leader: std::process::Child,
}

#[cfg(unix)]
impl Group {
    fn for_command(command: &mut Command) -> io::Result<Self> {
        use std::os::unix::process::CommandExt;
        let leader = Command::new("/bin/sh")
            .args(["-c", "read line; kill -s KILL 0"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        command.process_group(leader.id() as i32);
        Ok(Self { leader })
    }

    fn kill(mut self) -> io::Result<()> {
        // Waiting closes the input.
        self.leader.wait().map(drop)
    }
}

#[cfg(unix)]
impl Drop for Group {
    /// Ends the leader alone: a compiler that finished may leave a server behind on purpose.
    fn drop(&mut self) {
        let _ = self.leader.kill();
        let _ = self.leader.wait();
    }
}

/// Runs an in-process compiler over `files` on a thread of its own. A thread cannot be killed, so at `limit` it is left
/// behind.
#[cfg(any(feature = "wgsl", feature = "glslang"))]
pub(super) fn run_here<T: Send + 'static>(
    name: &str,
    files: &[Arc<super::graph::File>],
    limit: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, String> {
    let stack = stack_bytes(files.iter().map(|file| file.text.text.as_bytes()));
    run_with_stack(name, &files[0].path.to_string_lossy(), stack, limit, work)
}

#[cfg(any(feature = "wgsl", feature = "glslang"))]
pub(super) fn run_with_stack<T: Send + 'static>(
    name: &str,
    file: &str,
    stack: usize,
    limit: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, String> {
    let (sender, receiver) = mpsc::channel();
    // A panic prints the thread's name.
    let builder = thread::Builder::new().name(format!("{name} on {file}"));
    let spawned = builder
        .stack_size(stack)
        .spawn(move || drop(sender.send(work())));
    let thread = spawned.map_err(|cause| {
        format!(
            "cannot run {name}, which needs {} MiB of address space for its stack here: {cause}",
            stack >> 20
        )
    })?;
    let outcome = receiver.recv_timeout(limit);
    if matches!(outcome, Err(mpsc::RecvTimeoutError::Timeout)) {
        return Err(timed_out(name, limit));
    }
    // Joining frees the stack for the next job.
    let panic = thread.join().err();
    outcome.map_err(|_| crashed(name, panic.as_deref().unwrap_or(&())))
}

/// Runs a step of the compiler `name` whose panic the caller deals with, so that no trace is printed.
#[cfg(feature = "wgsl")]
pub(super) fn catch<T>(name: &str, work: impl FnOnce() -> T) -> Result<T, String> {
    use std::{cell::Cell, panic, sync::Once};
    // Nothing can be caught then, and the hook's message is all that the user gets.
    if cfg!(panic = "abort") {
        return Ok(work());
    }
    thread_local!(static IS_QUIET: Cell<bool> = const { Cell::new(false) });
    static WRAP_HOOK: Once = Once::new();
    WRAP_HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_QUIET.get() {
                print(panic);
            }
        }));
    });
    let was_quiet = IS_QUIET.replace(true);
    let outcome = panic::catch_unwind(panic::AssertUnwindSafe(work));
    IS_QUIET.set(was_quiet);
    outcome.map_err(|panic| crashed(name, &*panic))
}

#[cfg(any(feature = "wgsl", feature = "glslang"))]
fn crashed(name: &str, panic: &(dyn std::any::Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref::<&str>().copied());
    format!(
        "{name} crashed on this source: {}",
        text.unwrap_or("it panicked")
    )
}

/// Both compilers recurse over a statement's operators, and over chains of declarations. Untouched pages cost no
/// memory, but they count against a limit on address space, so a small source gets a small stack.
#[cfg(any(feature = "wgsl", feature = "glslang"))]
fn stack_bytes<'a>(texts: impl Iterator<Item = &'a [u8]>) -> usize {
    let (mut statements, mut operators, mut most_operators) = (0u64, 0u64, 0u64);
    for text in texts {
        let mut at = 0;
        while at < text.len() {
            match text[at] {
                b';' | b'{' | b'}' => (statements, operators) = (statements + 1, 0),
                b'!'..=b'+' | b'-'..=b'/' | b'<'..=b'?' | b'[' | b'^' | b'|' | b'~' => {
                    operators += 1;
                    most_operators = most_operators.max(operators);
                }
                _ => {}
            }
            at += 1;
        }
    }
    stack_for(most_operators, statements)
}

#[cfg(any(feature = "wgsl", feature = "glslang"))]
pub(super) fn stack_for(operators: u64, statements: u64) -> usize {
    const LEAST: u64 = 24 << 20;
    const MOST: u64 = if usize::BITS == 64 {
        1 << 30
    } else {
        256 << 20
    };
    MOST.min(LEAST + (operators << 16) + (statements << 14)) as usize
}

fn timed_out(program: &str, limit: Duration) -> String {
    format!(
        "{program} timed out: it was stopped at the time limit of {} s (the `time-limit` setting)",
        limit.as_secs_f64()
    )
}

#[cfg(all(test, feature = "wgsl"))]
mod tests {
    use super::*;

    #[test]
    fn a_panic_in_process_becomes_an_error_with_its_message() {
        let run =
            |work: fn()| run_with_stack("naga", "x.wgsl", 1 << 20, Duration::from_secs(60), work);
        let crashed = |cause: &str| Err(format!("naga crashed on this source: {cause}"));
        assert_eq!(run(|| panic!("no such type")), crashed("no such type"));
        assert_eq!(
            run(|| panic!("in {}", thread::current().name().unwrap())),
            crashed("in naga on x.wgsl")
        );
        assert_eq!(run(|| std::panic::panic_any(7)), crashed("it panicked"));
        assert_eq!(run(|| ()), Ok(()));
    }
}
