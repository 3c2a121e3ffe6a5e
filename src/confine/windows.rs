//! Windows: no walls. Requests are served on the calling thread, and programs get pipes.

use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use super::process::{Captured, End, LINGER, Launch, OUTPUT_LIMIT};
use super::{Scratch, Serve, Walls};

pub(super) struct Pool(Serve);

impl Pool {
    pub(super) fn start(serve: Serve, _: &Scratch) -> io::Result<Self> {
        Ok(Self(serve))
    }

    pub(super) fn run(&self, _: &Walls, _: bool, request: &[u8]) -> io::Result<Vec<u8>> {
        Ok(self.0(request))
    }
}

pub(super) fn capture(mut command: Command, launch: &Launch) -> io::Result<Captured> {
    let _ = launch.channel;
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (input, stdin) = (launch.stdin.to_vec(), child.stdin.take());
    thread::spawn(move || stdin.map(|mut pipe| pipe.write_all(&input)));
    let readers = [drain(child.stdout.take()), drain(child.stderr.take())];
    let started = Instant::now();
    let mut end = loop {
        if let Some(status) = child.try_wait()? {
            break End::Exit(status.code().unwrap_or(1));
        }
        if started.elapsed() > launch.timeout {
            child.kill()?;
            break End::Timeout(launch.timeout);
        }
        thread::sleep(Duration::from_millis(2));
    };
    let output = readers.map(|reader| reader.recv_timeout(LINGER).ok());
    if output.iter().flatten().any(|bytes| bytes.len() > OUTPUT_LIMIT) {
        end = End::Flood;
    }
    Ok(Captured { end, held_open: output[0].is_none(), output: output.map(Option::unwrap_or_default) })
}

fn drain(pipe: Option<impl Read + Send + 'static>) -> mpsc::Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = pipe.map(|pipe| pipe.take(OUTPUT_LIMIT as u64 + 1).read_to_end(&mut bytes));
        sender.send(bytes)
    });
    receiver
}
