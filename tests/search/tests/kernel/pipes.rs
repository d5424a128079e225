//! Pipes.

use crate::signals::undisturbed;
use crate::support::*;

const CAPACITY: usize = 65536;

/// A nonblocking pipe that holds `len` bytes.
pub fn holding(len: usize) -> (Fd, Fd) {
    let (r, w) = pipe2(O_NONBLOCK).unwrap();
    assert_eq!(w.write(pattern(len)), Ok(len));
    (r, w)
}

pub fn full() -> (Fd, Fd) {
    holding(CAPACITY)
}

/// A stdio stream, which owns its descriptor.
struct Stdio(*mut FILE);

impl Stdio {
    fn open(fd: Fd, mode: &std::ffi::CStr) -> Self {
        let file = unsafe { fdopen(fd.0, mode.as_ptr()) };
        assert!(!file.is_null(), "errno {}", errno());
        std::mem::forget(fd);
        Self(file)
    }

    fn puts(&self, text: &std::ffi::CStr) {
        once!(fputs(text.as_ptr(), self.0)).unwrap();
    }

    fn line(&self) -> Option<String> {
        let mut buf = [0; 64];
        let line = unsafe { fgets(buf.as_mut_ptr(), 64, self.0) };
        let text = || unsafe { std::ffi::CStr::from_ptr(line) };
        (!line.is_null()).then(|| text().to_str().unwrap().into())
    }
}

impl Drop for Stdio {
    fn drop(&mut self) {
        _ = once!(fclose(self.0));
    }
}

#[test]
fn writes_join_in_order() {
    let (r, w) = pipe();
    assert_eq!((w.write("ab"), w.write("cd")), (Ok(2), Ok(2)));
    assert_eq!((r.take(3), r.take(1)), (got("abc"), got("d")));
}

#[test]
fn the_end_comes_after_the_data_and_stays() {
    let (r, w) = pipe();
    w.put("last");
    drop(w);
    assert_eq!((r.rest(), r.read(1)), (got("last"), got("")));
}

#[test]
fn writing_without_a_reader_is_a_broken_pipe() {
    let (_, w) = pipe();
    assert_eq!(w.write("x"), Err(EPIPE));
}

#[test]
fn an_empty_write_succeeds_without_a_reader() {
    let (_, w) = pipe();
    assert_eq!(w.write(""), Ok(0));
}

#[test]
fn an_empty_read_does_not_block() {
    let (r, _w) = pipe();
    assert_eq!(r.read(0), got(""));
}

#[test]
fn a_nonblocking_read_tells_empty_from_ended() {
    let (r, w) = holding(0);
    assert_eq!(r.read(1), Err(EAGAIN));
    drop(w);
    assert_eq!(r.next(1), got(""));
}

#[test]
fn pipe2_sets_its_flags_on_both_ends() {
    for flags in [0, O_NONBLOCK, O_CLOEXEC] {
        let (r, w) = pipe2(flags).unwrap();
        let modes = (flags == O_NONBLOCK, flags == O_CLOEXEC);
        assert_eq!((r.modes(), w.modes()), (modes, modes));
    }
}

#[test]
fn pipe2_rejects_other_flags() {
    assert_eq!(pipe2(O_APPEND), Err(EINVAL));
}

#[test]
fn a_pipe_holds_64_kib() {
    let (_r, w) = holding(0);
    assert_eq!(w.fill(), CAPACITY);
    assert_eq!(w.write("x"), Err(EAGAIN));
}

#[test]
fn both_ends_report_the_capacity() {
    let (r, w) = pipe();
    assert_eq!(r.fcntl(F_GETPIPE_SZ, 0), Ok(65536));
    assert_eq!(w.fcntl(F_GETPIPE_SZ, 0), Ok(65536));
}

#[test]
fn a_new_capacity_rounds_up_to_a_power_of_two() {
    let (r, w) = holding(0);
    assert_eq!(r.fcntl(F_SETPIPE_SZ, 9000), Ok(16384));
    assert_eq!(w.fill(), 16384);
}

#[test]
fn a_pipe_cannot_shrink_below_its_contents() {
    let (r, _w) = full();
    assert_eq!(r.fcntl(F_SETPIPE_SZ, 4096), Err(EBUSY));
}

#[test]
fn a_small_write_goes_in_whole_or_not_at_all() {
    let (_r, w) = holding(CAPACITY - 10);
    assert_eq!(w.write([0; 11]), Err(EAGAIN));
    assert_eq!(w.write([0; 10]), Ok(10));
}

#[test]
fn a_large_nonblocking_write_is_partial() {
    let (r, w) = holding(0);
    assert_eq!(w.write(pattern(100_000)), Ok(CAPACITY));
    assert!(r.take(CAPACITY) == Ok(pattern(CAPACITY)));
}

#[test]
fn room_comes_back_a_page_at_a_time() {
    let (r, w) = full();
    r.take(4095).unwrap();
    assert_eq!((w.ready(), w.write("x")), (0, Err(EAGAIN)));
    r.take(1).unwrap();
    assert_eq!(w.wait(POLLOUT), POLLOUT);
    assert_eq!(w.write([0; 8192]), Ok(4096));
}

#[test]
fn writes_of_pipe_buf_bytes_never_interleave() {
    let (r, w) = pipe();
    let writers = [1, 2].map(|id| {
        let w = w.dup().unwrap();
        spawn(move || [(); 10].map(|()| w.write([id; PIPE_BUF])))
    });
    for record in r.take(20 * PIPE_BUF).unwrap().chunks(PIPE_BUF) {
        assert!(record.iter().all(|&byte| byte == record[0]));
    }
    for writer in writers {
        assert_eq!(writer.join().unwrap(), [Ok(PIPE_BUF); 10]);
    }
}

#[test]
fn both_ends_count_the_unread_bytes() {
    let (r, w) = holding(5);
    r.take(2).unwrap();
    eventually(|| r.queued() == Ok(3));
    assert_eq!(w.queued(), Ok(3));
}

#[test]
fn writev_gathers() {
    let (r, w) = pipe();
    assert_eq!(w.writev(&["ab", "", "cde"]), Ok(5));
    assert_eq!(r.take(5), got("abcde"));
}

#[test]
fn readv_scatters() {
    let (r, w) = pipe();
    w.put("abcde");
    let mut buf = [0; 8];
    let (head, tail) = buf.split_at_mut(2);
    let n = r.readv(&mut [head, &mut [], tail]).unwrap();
    assert_eq!([&buf[..n], &r.take(5 - n).unwrap()].concat(), b"abcde");
}

#[test]
fn writev_takes_at_most_1024_parts() {
    let (_r, w) = pipe();
    assert_eq!(w.writev(&["x"; 1025]), Err(EINVAL));
    assert_eq!(w.writev(&["x"; 1024]), Ok(1024));
}

#[test]
fn the_wrong_end_is_a_bad_descriptor() {
    let (r, w) = pipe();
    assert_eq!((r.write("x"), w.read(1)), (Err(EBADF), Err(EBADF)));
    assert_eq!(r.writev(&["x"]), Err(EBADF));
    assert_eq!(w.readv(&mut [&mut [0]]), Err(EBADF));
}

#[test]
fn a_blocking_write_larger_than_the_pipe_completes() {
    let _quiet = undisturbed();
    let (r, w) = pipe();
    let reader = spawn(move || r.rest());
    assert_eq!(w.write(pattern(200_000)), Ok(200_000));
    drop(w);
    assert!(reader.join().unwrap() == Ok(pattern(200_000)));
}

#[test]
fn a_blocked_write_returns_its_progress_when_the_reader_leaves() {
    let _quiet = undisturbed();
    let (r, w) = pipe();
    let writer = spawn(move || w.write(pattern(200_000)));
    eventually(|| r.queued() == Ok(65536));
    drop(r);
    assert_eq!(writer.join().unwrap(), Ok(CAPACITY));
}

#[test]
fn a_blocked_write_without_progress_breaks_when_the_reader_leaves() {
    let (r, w) = full();
    w.fcntl(F_SETFL, 0).unwrap();
    let writer = spawn(move || w.write("x"));
    drop(r);
    assert_eq!(writer.join().unwrap(), Err(EPIPE));
}

#[test]
fn a_write_and_then_a_close_wake_a_blocked_reader() {
    let (r, w) = pipe();
    let reader = spawn(move || (r.read(8), r.read(8)));
    w.put("x");
    drop(w);
    assert_eq!(reader.join().unwrap(), (got("x"), got("")));
}

#[test]
fn two_readers_get_a_byte_each() {
    let (r, w) = pipe();
    let readers = [r.dup().unwrap(), r].map(|r| spawn(move || r.read(1)));
    w.put("ab");
    drop(w);
    let mut bytes = readers.map(|reader| reader.join().unwrap());
    bytes.sort();
    assert_eq!(bytes, [got("a"), got("b")]);
}

#[test]
fn stdio_writes_reach_the_pipe_when_flushed() {
    let (r, w) = pipe();
    let out = Stdio::open(w, c"w");
    out.puts(c"line\n");
    assert_eq!(r.ready(), 0);
    assert_eq!(once!(fflush(out.0)), Ok(0));
    assert_eq!(r.take(5), got("line\n"));
}

#[test]
fn fclose_flushes_and_ends_the_pipe() {
    let (r, w) = pipe();
    Stdio::open(w, c"w").puts(c"last");
    assert_eq!(r.rest(), got("last"));
}

#[test]
fn stdio_reads_lines_from_another_thread() {
    let (r, w) = pipe();
    let writer = spawn(move || w.put("one\ntwo"));
    let input = Stdio::open(r, c"r");
    let lines: Vec<_> = std::iter::from_fn(|| input.line()).collect();
    assert_eq!(lines, ["one\n", "two"]);
    writer.join().unwrap();
}
