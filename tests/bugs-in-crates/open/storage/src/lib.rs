//! A full disk and a torn write, made with no simulation.

use std::fs;
use std::path::Path;

const BLOCK: usize = 4096;

/// Runs `body` while Linux cuts each write short at `limit` bytes into its file, and fails those
/// that start there. The limit is the process's, so a test that calls this has a file to itself.
pub fn with_full_disk<T>(limit: u64, body: impl FnOnce() -> T) -> T {
    let set = |rlim_cur| {
        let rlim_max = libc::RLIM_INFINITY;
        // SAFETY: ignoring a signal installs no handler, and the limit outlives the call.
        let result = unsafe {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur, rlim_max })
        };
        assert_eq!(result, 0);
    };
    set(limit);
    let result = body();
    set(libc::RLIM_INFINITY);
    result
}

/// Puts the block with `offset` back as it was in `synced`, as a power cut before the next sync may.
pub fn lose_block(path: &Path, synced: &[u8], offset: usize) {
    let mut image = fs::read(path).unwrap();
    let bytes = image.iter_mut().enumerate();
    for (index, byte) in bytes.skip(offset / BLOCK * BLOCK).take(BLOCK) {
        *byte = synced.get(index).copied().unwrap_or(0);
    }
    fs::write(path, image).unwrap();
}
