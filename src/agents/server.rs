//! Answers a real client's requests on loopback.
//!
//! It runs on one scoped thread, because work in a world must join every thread that it starts.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::Value;

/// Gives the content type and the body for a path and a request's JSON. `None` refuses the request.
type Answerer<'a> = dyn FnMut(&str, Value) -> Option<(&'static str, String)> + Send + 'a;

/// Answers for as long as `work`, which is given the address, takes. Port 0 is any free one.
pub(super) fn serve<T>(port: u16, answer: &mut Answerer, work: impl FnOnce(&str) -> T) -> io::Result<T> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    let (address, is_over) = (listener.local_addr()?, AtomicBool::new(false));
    std::thread::scope(|scope| {
        let server = scope.spawn(|| {
            for stream in listener.incoming().flatten().take_while(|_| !is_over.load(Ordering::SeqCst)) {
                let _ = exchange(stream, answer);
            }
        });
        let done = work(&format!("http://{address}"));
        is_over.store(true, Ordering::SeqCst);
        let _wake = TcpStream::connect(address);
        server.join().map(|()| done).map_err(|_| io::Error::other("the model server failed"))
    })
}

fn exchange(mut stream: TcpStream, answer: &mut Answerer) -> io::Result<()> {
    stream.set_read_timeout(Some(Duration::from_secs(5)))?;
    let (mut bytes, mut chunk) = (Vec::new(), vec![0; 1 << 16]);
    let (path, body) = loop {
        match stream.read(&mut chunk)? {
            0 => return Ok(()),
            count => bytes.extend(&chunk[..count]),
        }
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(start) = request.parse(&bytes).map_err(io::Error::other)? else { continue };
        let length = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length"));
        let length = length.and_then(|header| str::from_utf8(header.value).ok()?.parse().ok()).unwrap_or(0);
        if let Some(body) = bytes[start..].get(..length) {
            break (request.path.unwrap_or_default().to_owned(), serde_json::from_slice(body).unwrap_or_default());
        }
    };
    let (status, (kind, text)) = answer(&path, body)
        .map_or(("405 Method Not Allowed", ("text/plain", String::new())), |found| ("200 OK", found));
    stream.write_all(
        format!(
            "HTTP/1.1 {status}\r\ncontent-type: {kind}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{text}",
            text.len()
        )
        .as_bytes(),
    )
}
