//! One connection, from the greeting to the farewell.

use std::pin::pin;
use std::time::Duration;
use std::{io, mem};

use futures_util::io::{BufReader, copy, sink};
use futures_util::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt};
use runq_exec::net::TcpStream;
use runq_exec::time::{sleep, timeout};
use runq_exec::{select, yield_now};

use crate::room::Seat;

/// In bytes, without the line ending.
const LONGEST_LINE: usize = 1024;
/// How long a client has to hang up after the farewell.
const LINGER: Duration = Duration::from_secs(1);

pub async fn serve(stream: TcpStream, mut seat: Seat, idle: Duration) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut client = Client {
        stream: BufReader::new(stream),
        partial_line: Vec::new(),
        idle,
    };
    client.send("* what is your name?\n").await?;
    let reason = client.converse(&mut seat).await?;
    let news = seat.catch_up();
    seat.leave();
    client.send(&format!("{news}* goodbye: {reason}\n")).await?;
    client.hang_up().await;
    Ok(())
}

struct Client {
    stream: BufReader<TcpStream>,
    partial_line: Vec<u8>,
    idle: Duration,
}

enum Input {
    Line(String),
    TooLong,
    End,
}

impl Client {
    /// Relays lines both ways, and returns the reason for stopping.
    async fn converse(&mut self, seat: &mut Seat) -> io::Result<String> {
        let mut silence = pin!(sleep(self.idle));
        loop {
            // Made before looking, so that it catches whatever is posted during the send.
            let change = seat.change();
            self.send(&seat.catch_up()).await?;
            if seat.is_closed() {
                return Ok("the server is shutting down".to_owned());
            }
            let input = select! {
                biased;
                input = self.receive() => input?,
                _ = &mut silence => return Ok(format!("idle for {:?}", self.idle)),
                _ = change => continue,
            };
            match input {
                Input::Line(text) if text.trim().is_empty() => {}
                Input::Line(text) => seat.say(&text),
                Input::TooLong => return Ok(format!("a line is over {LONGEST_LINE} bytes")),
                Input::End => return Ok("end of input".to_owned()),
            }
            silence.set(sleep(self.idle));
            // The others take each line before the next, so a burst does not overrun the backlog.
            yield_now().await;
        }
    }

    /// Safe to cancel: what it has read stays in `partial_line`.
    async fn receive(&mut self) -> io::Result<Input> {
        let space = LONGEST_LINE + "\r\n".len() - self.partial_line.len();
        let mut limited = (&mut self.stream).take(space as u64);
        limited.read_until(b'\n', &mut self.partial_line).await?;

        let bytes = mem::take(&mut self.partial_line);
        let line = bytes.strip_suffix(b"\n").unwrap_or(&bytes);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        Ok(if bytes.is_empty() {
            Input::End
        } else if line.len() > LONGEST_LINE {
            Input::TooLong
        } else {
            Input::Line(printable(line))
        })
    }

    async fn send(&mut self, text: &str) -> io::Result<()> {
        let sent = timeout(self.idle, self.stream.write_all(text.as_bytes())).await;
        sent.map_err(|_| io::Error::other("cut off with lines unsent: it stopped reading"))?
    }

    /// Closing a socket that has unread input resets it, which can destroy the farewell. So this
    /// ends the output, and discards input until the client hangs up too or [`LINGER`] has passed.
    async fn hang_up(mut self) {
        // An error here means that the client has gone already.
        if self.stream.close().await.is_ok() {
            let _ = timeout(LINGER, copy(self.stream, &mut sink())).await;
        }
    }
}

/// Replaces control characters, which would act on the other clients' terminals.
fn printable(line: &[u8]) -> String {
    String::from_utf8_lossy(line)
        .trim_start_matches('\u{feff}')
        .replace(|c: char| c.is_control() && c != '\t', "\u{fffd}")
}
