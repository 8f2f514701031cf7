//! Runs the system's `ffmpeg` and `ffprobe` on one local file.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;
use std::{fmt, thread};

use anyhow::{Context, Result, anyhow};
use rustix::io::Errno;
use serde::de::DeserializeOwned;

use super::container::Container;

const MAX_OUTPUT_BYTES: u64 = 256 << 20;
const MAX_MESSAGE_BYTES: u64 = 2000;

#[derive(Debug)]
pub struct FfmpegMissing;

impl fmt::Display for FfmpegMissing {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "videos need the programs ffmpeg and ffprobe in PATH; install the package ffmpeg")
    }
}

impl std::error::Error for FfmpegMissing {}

pub fn is_ffmpeg_installed() -> bool {
    ["ffmpeg", "ffprobe"].into_iter().all(|program| which::which(program).is_ok())
}

pub(super) struct Input {
    pub path: PathBuf,
    pub container: Container,
    pub max_pixel_count: u64,
    pub timeout: Duration,
}

pub(super) fn create_command(program: &str) -> Command {
    let mut command = Command::new(program);
    // In its own process group, it gets no Ctrl-C, which would count as a failure of the file.
    command.args(["-loglevel", "error"]).env_remove("FFREPORT").process_group(0);
    command
}

impl Input {
    /// The protocol and the demuxer are fixed, so neither the name nor the content can select another.
    pub fn append_to(&self, command: &mut Command) {
        let mut url = OsString::from("file:");
        url.push(&self.path);
        command.args(["-threads", "1", "-max_pixels", &self.max_pixel_count.min(i32::MAX as u64).to_string()]);
        command.args(["-protocol_whitelist", "file", "-f", self.container.get_demuxer(), "-i"]).arg(url);
    }

    /// Reports on the first video stream that is no cover picture.
    pub fn probe<T: DeserializeOwned>(&self, options: &[&str]) -> Result<T> {
        let mut command = create_command("ffprobe");
        self.append_to(command.args(["-of", "json=compact=1", "-select_streams", "V:0"]).args(options));
        serde_json::from_slice(&self.run_command(command)?).context("cannot parse the output of ffprobe")
    }

    /// Returns the standard output.
    pub fn run_command(&self, mut command: Command) -> Result<Vec<u8>> {
        let program = Path::new(command.get_program()).display().to_string();
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("cannot start {program}"))?;
        let (stdout, mut stderr) = child.stdout.take().zip(child.stderr.take()).context("both are piped")?;
        let (sender, receiver) = channel();
        thread::spawn(move || sender.send(read_prefix(stdout, MAX_OUTPUT_BYTES)));
        let messages = thread::spawn(move || {
            read_prefix(&mut stderr, MAX_MESSAGE_BYTES).inspect(|_| drop(io::copy(&mut stderr, &mut io::sink())))
        });
        let output = receiver.recv_timeout(self.timeout);
        if output.is_err() {
            child.kill()?;
        }
        let status = child.wait()?;
        // A system error makes the failure transient.
        let create_transient = |errno: Errno, message: String| anyhow!(io::Error::from(errno)).context(message);
        match (output, status.code()) {
            (Err(RecvTimeoutError::Timeout), _) => {
                Err(create_transient(Errno::TIMEDOUT, format!("{program} was stopped after {:?}", self.timeout)))
            }
            (Ok(output), Some(0)) => Ok(output?),
            (_, None) => Err(create_transient(Errno::INTR, format!("{program} crashed ({status})"))),
            _ => {
                let messages = messages.join().map_err(|_| anyhow!("reading from {program} panicked"))??;
                Err(anyhow!("{program} cannot read the video: {}", self.extract_reason(&messages)))
            }
        }
    }

    /// Returns the first message, without the path and the address in a prefix such as `[h264 @ 0x5565d5]`.
    fn extract_reason(&self, messages: &[u8]) -> String {
        let text = String::from_utf8_lossy(messages).replace(&format!("file:{}: ", self.path.display()), "");
        let line = text.lines().next().unwrap_or_default();
        line.rsplit_once("] ").map_or(line, |(_, reason)| reason).into()
    }
}

fn read_prefix(reader: impl Read, max_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(max_bytes).read_to_end(&mut bytes).map(|_| bytes)
}
