//! The parent's client for a worker process.

use std::fmt;
use std::io::{self, ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::time::Duration;

use photogloss_media::export::{self, Change};
use photogloss_sdk::Progress;
use serde::de::DeserializeOwned;

use super::protocol::{OpenedFile, PluginSource, Reply, Request, RequestError, WorkerSetup, receive_frame, send_frame};
use crate::config::Config;
use crate::database::{FileEntry, PixelSummary};
use crate::platform::path_text::path_to_text;
use crate::platform::system::get_run_queue_time;

/// A short timeout for opening a plugin file, because every command that uses plugins opens them all.
const PLUGIN_OPEN_TIMEOUT: Duration = Duration::from_secs(5);

/// The ways in which a request can fail.
#[derive(Debug)]
pub enum WorkerError {
    /// The decoder or plugin returned an error.
    RequestFailed(RequestError),
    Crashed(String),
    TimedOut(Duration),
    /// No process could be started, which is no fault of the photo or the plugin.
    SpawnFailed(io::Error),
}

impl fmt::Display for WorkerError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::RequestFailed(error) => write!(formatter, "{}", error.message),
            Self::Crashed(status) => write!(formatter, "crashed ({status})"),
            Self::TimedOut(timeout) => write!(formatter, "hung, and was stopped after {timeout:?}"),
            Self::SpawnFailed(error) => write!(formatter, "could not start a worker process: {error}"),
        }
    }
}

impl std::error::Error for WorkerError {}

impl WorkerError {
    /// Whether the same request may succeed later. A crash counts, since the kernel may have killed the process.
    pub fn is_transient(&self) -> bool {
        !matches!(self, Self::RequestFailed(RequestError { is_io_error: false, .. }))
    }
}

/// Starts its process on first use, and another after a crash.
pub struct Worker {
    setup: Arc<WorkerSetup>,
    timeout: Duration,
    process: Option<Process>,
    /// The last successful `Request::Open` and any `Request::SelectFrame` after it, which are replayed to a new process.
    current_photo_requests: Vec<Request>,
}

struct Process {
    child: Child,
    socket: UnixStream,
    timeout: Duration,
    /// The process's total wait for a core, at the last read timeout.
    run_queue_time: Duration,
}

impl Worker {
    pub fn new(config: &Config) -> Self {
        let format_setting = |value: &toml::Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let settings = config.plugins.iter().map(|(plugin, table)| {
            (plugin.clone(), table.iter().map(|(key, value)| (key.clone(), format_setting(value))).collect())
        });
        let setup = WorkerSetup {
            cache_dir: config.cache_dir.clone(),
            limits: config.limits,
            ffmpeg_timeout: config.worker.timeout.mul_f64(0.4),
            metadata: config.metadata.clone(),
            settings: settings.collect(),
        };
        Self {
            setup: Arc::new(setup),
            timeout: config.worker.timeout,
            process: None,
            current_photo_requests: Vec::new(),
        }
    }

    /// Another worker with the same settings.
    pub fn clone_settings(&self) -> Self {
        Self { setup: self.setup.clone(), timeout: self.timeout, process: None, current_photo_requests: Vec::new() }
    }

    /// Opens `file` as the current photo or video. Returns `None` if it is neither.
    pub fn open(&mut self, file: &Path, sidecars: &[PathBuf]) -> Result<Option<OpenedFile>, WorkerError> {
        let sidecars = sidecars.iter().map(|sidecar| path_to_text(sidecar)).collect();
        let request = Request::Open { path: path_to_text(file), sidecars };
        self.current_photo_requests.clear();
        let opened = self.call(&request)?;
        self.current_photo_requests.push(request);
        Ok(opened)
    }

    /// Makes the current video's frame at the first of `offsets` the current photo. The others will be needed next.
    pub fn select_frame(&mut self, offsets: Vec<f64>) -> Result<(), WorkerError> {
        let request = Request::SelectFrame(offsets);
        self.current_photo_requests.truncate(1);
        self.call::<()>(&request)?;
        self.current_photo_requests.push(request);
        Ok(())
    }

    pub fn decode(&mut self) -> Result<PixelSummary, WorkerError> {
        self.call(&Request::Decode)
    }

    /// The current photo as a JPEG that fits in a square of this side.
    pub fn render_thumbnail(&mut self, side: u32) -> Result<Vec<u8>, WorkerError> {
        self.call(&Request::RenderThumbnail(side))
    }

    /// Returns the changes that make the file's sidecars contain `concepts`, and writes them if `apply` is set. Returns
    /// `None` if `file` is out of date.
    pub fn export(
        &mut self,
        file: &FileEntry,
        options: export::Options,
        annotations: export::Annotations,
        apply: bool,
    ) -> Result<Option<Vec<Change>>, WorkerError> {
        let (path, sidecars) =
            (path_to_text(&file.path), file.sidecars.iter().map(|path| path_to_text(path)).collect());
        self.call(&Request::Export { path, sidecars, stat_hash: file.stat_hash, options, annotations, apply })
    }

    pub fn clean_orphan(&mut self, sidecar: &Path, strip: bool, apply: bool) -> Result<Vec<Change>, WorkerError> {
        self.call(&Request::CleanOrphan { sidecar: path_to_text(sidecar), strip, apply })
    }

    pub fn call<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T, WorkerError> {
        self.call_with_progress(request, &mut |_, _, _| {})
    }

    /// Retries once after a crash, since the process may have been killed externally.
    pub fn call_with_progress<T: DeserializeOwned>(
        &mut self,
        request: &Request,
        progress: Progress,
    ) -> Result<T, WorkerError> {
        match self.try_call(request, progress) {
            Err(WorkerError::Crashed(_)) => self.try_call(request, progress),
            result => result,
        }
    }

    fn try_call<T: DeserializeOwned>(&mut self, request: &Request, progress: Progress) -> Result<T, WorkerError> {
        let mut process = match self.process.take() {
            Some(process) => process,
            None => self.spawn_process().map_err(WorkerError::SpawnFailed)?,
        };
        let is_opening_plugin = matches!(request, Request::Inspect(PluginSource::File(_)));
        process.timeout = if is_opening_plugin { self.timeout.min(PLUGIN_OPEN_TIMEOUT) } else { self.timeout };
        match process.send_request(request, progress) {
            Ok(response) => {
                self.process = Some(process);
                response.map_err(WorkerError::RequestFailed)
            }
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                Err(WorkerError::TimedOut(process.timeout))
            }
            Err(_) => Err(WorkerError::Crashed(
                process.terminate().map_or_else(|error| error.to_string(), |status| status.to_string()),
            )),
        }
    }

    fn spawn_process(&self) -> io::Result<Process> {
        let (socket, child_socket) = UnixStream::pair()?;
        // `/proc/self/exe` stays valid when an upgrade replaces the executable.
        let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let mut command = Command::new(program);
        // There is a worker for each core already.
        command.envs(
            ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS", "RTEN_NUM_THREADS"]
                .map(|name| (name, "1")),
        );
        let child =
            command.arg0("photogloss").arg("worker").stdin(OwnedFd::from(child_socket)).stdout(io::stderr()).spawn()?;
        drop(command);
        let mut process = Process { child, socket, timeout: self.timeout, run_queue_time: Duration::ZERO };
        send_frame(&process.socket, &*self.setup)?;
        for request in &self.current_photo_requests {
            // If this fails, so does the request that needs the photo. `()` skips the reply's value.
            process.send_request::<()>(request, &mut |_, _, _| {}).ok();
        }
        Ok(process)
    }
}

impl Process {
    fn send_request<T: DeserializeOwned>(
        &mut self,
        request: &Request,
        progress: Progress,
    ) -> io::Result<Result<T, RequestError>> {
        self.socket.set_read_timeout(Some(self.timeout))?;
        send_frame(&self.socket, request)?;
        loop {
            match receive_frame(&mut *self)? {
                Reply::Progress { task, done, total } => progress(&task, done, total),
                Reply::Done(response) => return Ok(response),
            }
        }
    }

    fn terminate(&mut self) -> io::Result<ExitStatus> {
        self.child.kill()?;
        self.child.wait()
    }
}

impl Read for Process {
    /// Extends the timeout while the worker is starved of CPU time, which is common at idle priority.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let result = self.socket.read(buffer);
            let is_timeout = result.as_ref().is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
            match is_timeout.then(|| get_run_queue_time(self.child.id())).flatten() {
                Some(run_queue_time) if run_queue_time > self.run_queue_time + self.timeout * 3 / 4 => {
                    self.run_queue_time = run_queue_time
                }
                _ => return result,
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.terminate().ok();
    }
}
