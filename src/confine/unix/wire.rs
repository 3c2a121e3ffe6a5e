//! Messages between the caller, the keeper, workers and cells.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};

/// Writes all the lengths and then all the parts at once, so that the reader wakes once.
pub(super) fn send(to: &mut impl Write, parts: &[&[u8]]) -> io::Result<()> {
    let mut message: Vec<u8> = parts.iter().flat_map(|part| part.len().to_ne_bytes()).collect();
    for part in parts {
        message.extend_from_slice(part);
    }
    to.write_all(&message)
}

pub(super) fn receive<const N: usize>(from: &mut impl Read) -> io::Result<[Vec<u8>; N]> {
    let mut lengths = [0usize.to_ne_bytes(); N];
    let gone = |_| io::Error::other("the confined process ended without an answer");
    from.read_exact(lengths.as_flattened_mut()).map_err(gone)?;
    let mut parts = lengths.map(|length| vec![0; usize::from_ne_bytes(length)]);
    for part in &mut parts {
        from.read_exact(part)?;
    }
    Ok(parts)
}

pub(super) fn send_result(to: &mut impl Write, result: &io::Result<Vec<u8>>) -> io::Result<()> {
    match result {
        Ok(bytes) => send(to, &[b"", bytes]),
        Err(cause) => send(to, &[cause.to_string().as_bytes(), b""]),
    }
}

/// The outer error means that the other side has gone.
pub(super) fn receive_result(from: &mut impl Read) -> io::Result<io::Result<Vec<u8>>> {
    let [failure, bytes] = receive(from)?;
    Ok(if failure.is_empty() { Ok(bytes) } else { Err(io::Error::other(String::from_utf8_lossy(&failure))) })
}

pub(super) fn send_socket(to: &UnixStream, flag: bool, socket: UnixStream) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    let sockets = [socket.as_fd()];
    control.push(SendAncillaryMessage::ScmRights(&sockets));
    rustix::net::sendmsg(to, &[IoSlice::new(&[u8::from(flag)])], &mut control, SendFlags::empty())?;
    Ok(())
}

/// `None` once the other side has gone.
pub(super) fn receive_socket(from: &UnixStream) -> Option<(bool, UnixStream)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let mut flag = [0];
    let mut read = || rustix::net::recvmsg(from, &mut [IoSliceMut::new(&mut flag)], &mut control, RecvFlags::empty());
    rustix::io::retry_on_intr(&mut read).ok()?;
    let RecvAncillaryMessage::ScmRights(mut sockets) = control.drain().next()? else { return None };
    let socket = sockets.next()?;
    rustix::io::fcntl_setfd(&socket, rustix::io::FdFlags::CLOEXEC).ok()?;
    Some((flag == [1], socket.into()))
}
