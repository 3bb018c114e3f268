//! The remote tier: when to ask the server, and when to stop asking.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::http::{self, Fault, Server};
use super::{Digest, Entry, RemoteOptions};

const UPLOAD_THREADS: usize = 4;
/// With this many uploads waiting, the build waits too.
const MAX_QUEUED_UPLOADS: usize = 256;
/// A server may keep us waiting for one timeout in all, and this fraction of one more for each request. A server
/// that answers every request just in time would otherwise cost far more than building.
const REQUESTS_PER_TIMEOUT: u32 = 25;
/// How long to wait before each new try at a server that is busy, unless it asks for longer.
const RETRY_PAUSES_MS: [u64; 5] = [50, 100, 200, 400, 800];

pub(super) struct Remote {
    link: Arc<Link>,
    uploads: OnceLock<Uploads>,
}

struct Uploads {
    queue: SyncSender<(Digest, Vec<u8>)>,
    threads: Vec<JoinHandle<()>>,
}

struct Link {
    options: RemoteOptions,
    /// Made on first use, which a warm build never comes to.
    server: OnceLock<Result<Server, String>>,
    reads: Direction,
    writes: Direction,
    /// The first fault is the build's one warning.
    fault: OnceLock<String>,
}

#[derive(Default)]
struct Direction {
    stopped: AtomicBool,
    requests: AtomicU64,
    waited_micros: AtomicU64,
}

impl Remote {
    pub fn new(options: RemoteOptions) -> Self {
        let writes = Direction {
            stopped: options.read_only.into(),
            ..Direction::default()
        };
        let link = Link {
            options,
            server: OnceLock::new(),
            reads: Direction::default(),
            writes,
            fault: OnceLock::new(),
        };
        Self {
            link: Arc::new(link),
            uploads: OnceLock::new(),
        }
    }

    /// The entry and its file.
    pub fn get(&self, key: &Digest) -> Option<(Entry, Vec<u8>)> {
        let link = &self.link;
        let file = link.request(&link.reads, |server| server.get(key));
        if link.reads.stopped.load(Relaxed) {
            link.writes.stopped.store(true, Relaxed);
        }
        let file = file??;
        let entry = Entry::decode(&file, key);
        if entry.is_none() {
            // The tier stays on: one damaged entry must not cost the others, and an upload repairs it.
            link.fault.get_or_init(|| {
                "served something that is not the entry asked for, which is built locally".into()
            });
        }
        Some((entry?, file))
    }

    /// Uploads in the background.
    pub fn put(&self, key: &Digest, file: Vec<u8>) {
        if !self.link.writes.stopped.load(Relaxed) {
            let _ = self
                .uploads
                .get_or_init(|| Uploads::start(&self.link))
                .queue
                .send((*key, file));
        }
    }

    /// Waits for the uploads. Gives the warning, if there is one.
    pub fn finish(self) -> Option<String> {
        if let Some(Uploads { queue, threads }) = self.uploads.into_inner() {
            drop(queue);
            threads.into_iter().for_each(|thread| _ = thread.join());
        }
        let fault = self.link.fault.get()?;
        Some(format!(
            "the remote cache at {} {fault}",
            http::without_secrets(&self.link.options.url)
        ))
    }
}

impl Uploads {
    fn start(link: &Arc<Link>) -> Self {
        let (queue, waiting) = mpsc::sync_channel::<(Digest, Vec<u8>)>(MAX_QUEUED_UPLOADS);
        let waiting = Arc::new(Mutex::new(waiting));
        let spawn = |_| {
            let (link, waiting) = (Arc::clone(link), Arc::clone(&waiting));
            let next = move || waiting.lock().ok()?.recv().ok();
            let upload = move || {
                while let Some((key, file)) = next() {
                    link.request(&link.writes, |server| server.put(&key, &file));
                }
            };
            thread::Builder::new().spawn(upload).ok()
        };
        Self {
            queue,
            threads: (0..UPLOAD_THREADS).filter_map(spawn).collect(),
        }
    }
}

impl Link {
    /// Makes a request, unless an earlier one in this direction failed or they have been too slow.
    fn request<T>(
        &self,
        direction: &Direction,
        send: impl Fn(&Server) -> Result<T, Fault>,
    ) -> Option<T> {
        if direction.stopped.load(Relaxed) {
            return None;
        }
        let server = self.server.get_or_init(|| Server::new(&self.options));
        let timeout = self.options.timeout;
        let allowed = |requests| timeout + timeout / REQUESTS_PER_TIMEOUT * requests;
        let (start, mut pauses) = (Instant::now(), RETRY_PAUSES_MS.into_iter());
        let answer = loop {
            let answer = server
                .as_ref()
                .map_err(|cause| cause.clone().into())
                .and_then(&send);
            let asked = answer.as_ref().err().and_then(|fault| fault.retry_after);
            let pause = asked
                .zip(pauses.next())
                .map(|(asked, ms)| asked.max(Duration::from_millis(ms)));
            let spent =
                Duration::from_micros(direction.waited_micros.load(Relaxed)) + start.elapsed();
            let left = allowed(direction.requests.load(Relaxed) as u32).saturating_sub(spent);
            match pause {
                Some(pause) if pause < left && !direction.stopped.load(Relaxed) => {
                    thread::sleep(pause)
                }
                _ => break answer,
            }
        };
        let took = start.elapsed().as_micros() as u64;
        let waited = Duration::from_micros(direction.waited_micros.fetch_add(took, Relaxed) + took);
        let requests = direction.requests.fetch_add(1, Relaxed) as u32 + 1;
        let cause = match &answer {
            Err(fault) => fault.cause.clone(),
            Ok(_) if waited > allowed(requests) => {
                format!(
                    "it is too slow, at {} ms a request",
                    (waited / requests).as_millis()
                )
            }
            Ok(_) => return answer.ok(),
        };
        direction.stopped.store(true, Relaxed);
        let consequence = if std::ptr::eq(direction, &self.reads) {
            "used"
        } else {
            "updated"
        };
        self.fault
            .get_or_init(|| format!("is not {consequence} for the rest of this build: {cause}"));
        answer.ok()
    }
}
