//! Reply bodies that are written while they are sent, so that a client which never reads holds a
//! few chunks and not the whole reply.

use std::io::{self, BufWriter, Write};

use axum::body::Body;
use bytes::Bytes;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::mpsc;

const CHUNK_BYTES: usize = 16 << 10;

/// Only one writer runs at a time, so that many clients cannot crowd out the watches.
static TURN: Mutex<()> = Mutex::new(());

/// Runs `write` on a thread of its own. If it fails, the client sees a broken reply and not a short one.
pub fn streamed(write: impl FnOnce(&mut BufWriter<Chunks>) -> io::Result<()> + Send + 'static) -> Body {
    let (sender, mut receiver) = mpsc::channel(2);
    tokio::task::spawn_blocking(move || {
        let mut output = BufWriter::with_capacity(CHUNK_BYTES, Chunks { sender, turn: TURN.lock() });
        if let Err(error) = write(&mut output).and_then(|()| output.flush()) {
            let _ = output.into_parts().0.send(Err(error));
        }
    });
    Body::from_stream(futures_util::stream::poll_fn(move |context| receiver.poll_recv(context)))
}

pub struct Chunks {
    sender: mpsc::Sender<io::Result<Bytes>>,
    turn: MutexGuard<'static, ()>,
}

impl Chunks {
    /// The turn passes on only when this writer must wait, so that few replies are half written at once.
    fn send(&mut self, chunk: io::Result<Bytes>) -> io::Result<()> {
        let Err(unsent) = self.sender.try_send(chunk) else { return Ok(()) };
        let sent = MutexGuard::unlocked(&mut self.turn, || self.sender.blocking_send(unsent.into_inner()));
        sent.map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send(Ok(Bytes::copy_from_slice(bytes))).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
