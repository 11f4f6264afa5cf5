//! Reply bodies that are written while they are sent, so that a client which never reads holds a
//! few chunks and not the whole reply.

use std::{
    io::{self, Write},
    pin::Pin,
    task::{Context, Poll},
};

use axum::body::Body;
use bytes::Bytes;
use hyper::body::Frame;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::mpsc;

const CHUNK_BYTES: usize = 32 << 10;

/// Only one writer runs at a time, so that many clients cannot crowd out the watches.
static TURN: Mutex<()> = Mutex::new(());

/// Runs `write` on a thread of its own. If it fails, the client sees a broken reply and not a short one.
pub fn streamed(write: impl FnOnce(&mut Chunks) -> io::Result<()> + Send + 'static) -> Body {
    let (sender, receiver) = mpsc::channel(2);
    tokio::task::spawn_blocking(move || {
        let mut chunks = Chunks { pending: Vec::with_capacity(CHUNK_BYTES), sender, turn: TURN.lock() };
        if let Err(error) = write(&mut chunks).and_then(|()| chunks.flush()) {
            let _ = chunks.send(Err(error));
        }
    });
    Body::new(Receiving(receiver))
}

pub struct Chunks {
    pending: Vec<u8>,
    sender: mpsc::Sender<io::Result<Bytes>>,
    turn: MutexGuard<'static, ()>,
}

impl Chunks {
    fn send(&mut self, chunk: io::Result<Bytes>) -> io::Result<()> {
        let sent = MutexGuard::unlocked(&mut self.turn, || self.sender.blocking_send(chunk));
        sent.map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.pending.len() + bytes.len() > CHUNK_BYTES {
            self.flush()?;
        }
        self.pending.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let chunk = std::mem::replace(&mut self.pending, Vec::with_capacity(CHUNK_BYTES));
        self.send(Ok(chunk.into()))
    }
}

struct Receiving(mpsc::Receiver<io::Result<Bytes>>);

impl hyper::body::Body for Receiving {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        self.0.poll_recv(context).map(|chunk| chunk.map(|chunk| chunk.map(Frame::data)))
    }
}
