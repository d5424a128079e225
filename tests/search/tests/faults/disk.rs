use std::ffi::CString;
use std::fs::{self, File};
use std::io::{self, IoSlice, Read, Write};

use tokio::io::AsyncWriteExt;

use crate::support::block_on;

twins!(
    short_read,
    short_write,
    interrupt,
    write,
    torn_append,
    sync,
    rename,
    open,
    stdio,
    in_tokio,
    unflushed_in_tokio
);

const TEXT: &[u8] = b"eight by";

fn short_read(reads_on: bool) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("data"), TEXT).unwrap();
    let (mut file, mut bytes) = (File::open(folder.path().join("data")).unwrap(), [0; 8]);
    match reads_on {
        true => file.read_exact(&mut bytes).unwrap(),
        false => while file.read(&mut bytes).is_err() {},
    }
    assert_eq!(bytes, TEXT);
}

fn short_write(writes_on: bool) {
    let mut file = tempfile::tempfile().unwrap();
    if writes_on {
        file.write_all(TEXT).unwrap();
    } else {
        while file
            .write_vectored(&[IoSlice::new(&[]), IoSlice::new(TEXT)])
            .is_err()
        {}
    }
    assert_eq!(file.metadata().unwrap().len(), 8);
}

fn interrupt(writes_again: bool) {
    let mut file = tempfile::tempfile().unwrap();
    match writes_again {
        true => file.write_all(&[1]).unwrap(),
        false => assert_eq!(file.write(&[1]).unwrap(), 1),
    }
}

/// A `BufWriter` that is dropped discards its error.
fn write(flushes: bool) {
    let file = tempfile::tempfile().unwrap();
    let mut writer = io::BufWriter::new(&file);
    writer.write_all(TEXT).unwrap();
    if flushes {
        writer.flush().unwrap();
    }
    drop(writer);
    assert_eq!(file.metadata().unwrap().len(), 8);
}

/// Appends again after the part of a record that a full disk has left.
fn torn_append(cuts_it_off: bool) {
    let folder = tempfile::tempdir().unwrap();
    let mut options = File::options();
    let mut log = options
        .append(true)
        .create(true)
        .open(folder.path().join("log"))
        .unwrap();
    while log.write_all(TEXT).is_err() {
        if cuts_it_off {
            log.set_len(0).unwrap();
        }
    }
    assert_eq!(log.metadata().unwrap().len(), 8);
}

/// Stays marked as busy after a failed sync. rustix makes the call without libc.
fn sync(cleans_up: bool) {
    let (file, mut is_busy) = (tempfile::tempfile().unwrap(), true);
    let result = rustix::fs::fdatasync(&file);
    if result.is_ok() || cleans_up {
        is_busy = false;
    }
    assert!(!is_busy);
    file.sync_all().unwrap();
}

fn rename(keeps_the_old: bool) {
    let folder = tempfile::tempdir().unwrap();
    let [path, draft] = ["data", "draft"].map(|it| folder.path().join(it));
    for file in [&path, &draft] {
        fs::write(file, TEXT).unwrap();
    }
    if !keeps_the_old {
        fs::remove_file(&path).unwrap();
    }
    let _may_fail = fs::rename(&draft, &path);
    assert!(path.exists());
}

/// Takes any error for a file that is missing.
fn open(looks_at_the_error: bool) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("data"), TEXT).unwrap();
    let loaded = match fs::read(folder.path().join("data")) {
        Err(_) if !looks_at_the_error => Vec::new(),
        loaded => loaded.unwrap(),
    };
    assert_eq!(loaded, TEXT);
}

/// glibc's own write comes as the stream is closed.
fn stdio(checks_the_close: bool) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("data");
    let name = CString::new(path.to_str().unwrap()).unwrap();
    // SAFETY: the strings end with zeros, and the stream is open until it is closed, once.
    let status = unsafe {
        let stream = libc::fopen(name.as_ptr(), c"w".as_ptr());
        if stream.is_null() {
            return;
        }
        libc::fwrite(TEXT.as_ptr().cast(), 1, TEXT.len(), stream);
        libc::fclose(stream)
    };
    if status == 0 || !checks_the_close {
        assert_eq!(fs::metadata(path).unwrap().len(), 8);
    }
}

fn in_tokio(reports_it: bool) {
    let folder = tempfile::tempdir().unwrap();
    let result = block_on(async { tokio::fs::write(folder.path().join("data"), TEXT).await });
    if reports_it {
        result.unwrap();
    }
    assert_eq!(
        fs::read(folder.path().join("data"))
            .ok()
            .map_or(8, |it| it.len()),
        8
    );
}

/// tokio's `sync_all` waits for the write before it, and keeps that write's error for a later flush.
fn unflushed_in_tokio(flushes: bool) {
    block_on(async {
        let mut file = tokio::fs::File::from_std(tempfile::tempfile().unwrap());
        file.write_all(TEXT).await.unwrap();
        if flushes {
            file.flush().await.unwrap();
        }
        file.sync_all().await.unwrap();
        assert_eq!(file.metadata().await.unwrap().len(), 8);
    });
}

#[test]
#[ignore = "each schedule resolves a backtrace"]
fn spares_the_streams_and_the_files_of_a_backtrace() {
    let mut copy = File::options().append(true).open("/dev/stdout").unwrap();
    assert_eq!(copy.write(TEXT).ok(), Some(8));
    assert_eq!(io::stderr().write(TEXT).ok(), Some(8));
    let backtrace = std::backtrace::Backtrace::force_capture().to_string();
    assert!(backtrace.contains("disk.rs"), "{backtrace}");
}
