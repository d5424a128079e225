//! Other ways to write and to sync, and what else a boot may do.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::{IoSlice, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Instant, SystemTime};
use std::{env, process, ptr, thread};

use runq_exec::sim::power_cuts;

/// `save` must leave the word "saved" at the start of the file, which has a block of zeros already.
fn saves(save: impl FnOnce(&Path)) {
    let boot = power_cuts();
    let path = boot.dir().join("file");
    if boot.promises().is_empty() {
        fs::write(&path, [0; 4096]).unwrap();
        File::open(&path).unwrap().sync_all().unwrap();
        save(&path);
        boot.promise("saved");
    }
    assert!(fs::read(&path).unwrap().starts_with(b"saved"), "it is lost");
}

fn open(path: &Path, flags: i32) -> File {
    let mut options = File::options();
    let options = options.read(true).write(true).custom_flags(flags);
    options.open(path).unwrap()
}

fn map(path: &Path, access: i32) -> *mut u8 {
    let file = open(path, 0);
    // SAFETY: this makes a new mapping.
    let start = unsafe {
        libc::mmap(
            ptr::null_mut(),
            4096,
            access,
            libc::MAP_SHARED,
            file.as_raw_fd(),
            0,
        )
    };
    assert!(start != libc::MAP_FAILED);
    start.cast()
}

fn save_through_mapping(path: &Path, flags: i32) {
    let start = map(path, libc::PROT_READ | libc::PROT_WRITE);
    // SAFETY: the mapping has a block.
    unsafe {
        start.copy_from(b"saved".as_ptr(), 5);
        assert_eq!(libc::msync(start.cast(), 4096, flags), 0);
    }
}

#[test]
fn bug_mapping() {
    saves(|path| save_through_mapping(path, libc::MS_ASYNC));
}

#[test]
fn msync_saves_a_mapping() {
    saves(|path| save_through_mapping(path, libc::MS_SYNC));
}

#[test]
fn fsync_saves_a_mapping() {
    saves(|path| {
        save_through_mapping(path, libc::MS_ASYNC);
        open(path, 0).sync_data().unwrap();
    });
}

#[test]
fn a_synchronous_write_is_saved() {
    saves(|path| open(path, libc::O_DSYNC).write_all(b"saved").unwrap());
}

#[test]
fn bug_synchronous_write_to_another_block() {
    saves(|path| {
        open(path, 0).write_all(b"saved").unwrap();
        open(path, libc::O_SYNC).write_all_at(b"x", 4096).unwrap();
    });
}

#[test]
fn syncfs_saves_everything() {
    saves(|path| {
        fs::write(path, "saved").unwrap();
        rustix::fs::syncfs(open(path, 0)).unwrap();
    });
}

#[test]
fn bug_vectored_write_past_libc() {
    saves(|path| _ = rustix::io::pwritev(open(path, 0), &[IoSlice::new(b"saved")], 0).unwrap());
}

#[test]
fn bug_copy() {
    saves(|path| {
        let source = env::temp_dir().join("source");
        fs::write(&source, "saved").unwrap();
        fs::copy(source, path).unwrap();
    });
}

fn save_with_stdio(path: &Path, syncs: bool) {
    let path = CString::new(path.to_str().unwrap()).unwrap();
    // SAFETY: these are C strings, and the stream is open.
    unsafe {
        let stream = libc::fopen(path.as_ptr(), c"w".as_ptr());
        libc::fputs(c"saved".as_ptr(), stream);
        libc::fflush(stream);
        assert!(!syncs || libc::fsync(libc::fileno(stream)) == 0);
        libc::fclose(stream);
    }
}

#[test]
fn bug_stdio() {
    saves(|path| save_with_stdio(path, false));
}

#[test]
fn fixed_stdio() {
    saves(|path| save_with_stdio(path, true));
}

fn link_unnamed_file(path: &Path, syncs: bool) {
    use rustix::fs::{AtFlags, CWD, linkat};
    let mut file = open(path.parent().unwrap(), libc::O_TMPFILE);
    file.write_all(b"saved").unwrap();
    if syncs {
        file.sync_all().unwrap();
    }
    fs::remove_file(path).unwrap();
    let link = format!("/proc/self/fd/{}", file.as_raw_fd());
    linkat(CWD, link, CWD, path, AtFlags::SYMLINK_FOLLOW).unwrap();
    File::open(path.parent().unwrap())
        .unwrap()
        .sync_all()
        .unwrap();
}

#[test]
fn bug_unnamed_file() {
    saves(|path| link_unnamed_file(path, false));
}

#[test]
fn fixed_unnamed_file() {
    saves(|path| link_unnamed_file(path, true));
}

#[test]
fn unseen_write() {
    saves(|path| {
        let start = map(path, libc::PROT_READ);
        // Where a file's time is coarse, the write must get a new one.
        open(path, 0).set_modified(SystemTime::UNIX_EPOCH).unwrap();
        // SAFETY: the mapping has a block.
        unsafe {
            libc::mprotect(start.cast(), 4096, libc::PROT_WRITE);
            start.copy_from(b"saved".as_ptr(), 5);
        }
    });
}

#[test]
fn unseen_name() {
    saves(|path| {
        let source = env::temp_dir().join("source");
        fs::write(&source, "saved").unwrap();
        fs::rename(source, path).unwrap();
    });
}

#[test]
fn the_folder_may_be_removed() {
    let boot = power_cuts();
    _ = fs::remove_dir_all(boot.dir());
    fs::create_dir_all(boot.dir().join("inner")).unwrap();
    fs::write(boot.dir().join("inner/file"), "text").unwrap();
}

#[test]
fn each_boot_is_a_fresh_process_at_a_later_time() {
    static STARTS: std::sync::Mutex<u32> = std::sync::Mutex::new(0);
    struct Unwelcome<'a>(&'a Path);
    impl Drop for Unwelcome<'_> {
        fn drop(&mut self) {
            fs::write(self.0, "").unwrap();
        }
    }

    let (boot, began) = (power_cuts(), Instant::now());
    *STARTS.lock().unwrap() += 1;
    assert_eq!(*STARTS.lock().unwrap(), 1);
    let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let promises = boot.promises();
    assert_eq!(promises.len() + 1, boot.number() as usize);
    assert!(
        promises
            .iter()
            .all(|it| it.parse::<u64>().unwrap() < seconds)
    );
    boot.promise(seconds.to_string());

    let marker = env::temp_dir().join("dropped");
    assert!(!marker.exists(), "a destructor has run");
    let unwelcome = Unwelcome(&marker);
    let name = format!("{}", rand::random::<u64>());
    File::create_new(boot.dir().join(name))
        .unwrap()
        .sync_all()
        .unwrap();
    std::mem::forget(unwelcome);
    assert!(began.elapsed().as_secs() == 0);
}

#[test]
fn bug_called_twice() {
    power_cuts();
    power_cuts();
}

#[test]
fn bug_abort_in_recovery() {
    let boot = power_cuts();
    let path = boot.dir().join("file");
    if fs::read(&path).is_ok_and(|it| it.is_empty()) {
        thread::spawn(process::abort).join().unwrap();
    }
    fs::write(path, "text").unwrap();
}

#[test]
fn bug_stale_lock_file() {
    let boot = power_cuts();
    let (lock, mutex) = (boot.dir().join("lock"), std::sync::Mutex::new(()));
    let _held = mutex.lock();
    if File::create_new(&lock).is_err() {
        thread::scope(|scope| _ = scope.spawn(|| drop(mutex.lock())));
    }
    fs::remove_file(lock).unwrap();
}

#[test]
fn two_writers() {
    let file = File::create(power_cuts().dir().join("file")).unwrap();
    file.sync_all().unwrap();
    thread::scope(|scope| {
        (0..2).for_each(|_| _ = scope.spawn(|| (&file).write_all(b"x").unwrap()))
    });
}

#[test]
fn msync_saves_a_file_that_was_opened_by_another_name() {
    saves(|path| {
        let other = path.with_extension("other");
        _ = fs::remove_file(&other);
        fs::hard_link(path, &other).unwrap();
        let start = map(&other, libc::PROT_READ | libc::PROT_WRITE);
        fs::remove_file(other).unwrap();
        // SAFETY: the mapping has a block.
        unsafe {
            start.copy_from(b"saved".as_ptr(), 5);
            assert_eq!(libc::msync(start.cast(), 4096, libc::MS_SYNC), 0);
        }
    });
}

#[test]
fn a_sync_saves_the_whole_path() {
    let boot = power_cuts();
    let (draft, store) = (boot.dir().join("draft"), boot.dir().join("store"));
    if boot.number() == 1 {
        fs::create_dir(&draft).unwrap();
        let file = File::create(draft.join("file")).unwrap();
        fs::rename(draft, &store).unwrap();
        file.sync_all().unwrap();
        boot.promise("saved");
    }
    assert!(boot.promises().is_empty() || store.join("file").exists());
}

#[test]
fn what_is_removed_has_no_link_and_comes_back_as_it_was() {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};
    let boot = power_cuts();
    let (path, folder) = (boot.dir().join("file"), boot.dir().join("folder"));
    assert!(
        fs::metadata(&folder)
            .ok()
            .is_none_or(|it| it.mode() & 0o777 == 0o700)
    );
    _ = fs::DirBuilder::new().mode(0o700).create(&folder);
    let file = File::create(&path).unwrap();
    file.sync_all().unwrap();
    fs::remove_dir(folder).unwrap();
    fs::remove_file(path).unwrap();
    assert_eq!(file.metadata().unwrap().nlink(), 0);
}

#[test]
fn bug_in_a_second_boot() {
    let boot = power_cuts();
    let (path, log) = (boot.dir().join("file"), boot.dir().join("log"));
    let is_promised = !boot.promises().is_empty();
    assert!(!is_promised || fs::read(&path).unwrap() == b"saved");
    let log = File::create(log).unwrap();
    (0..20).for_each(|_| log.sync_all().unwrap());
    let mut file = File::create(path).unwrap();
    file.sync_all().unwrap();
    file.write_all(b"saved").unwrap();
    file.sync_all().unwrap();
    boot.promise("saved");
}

#[test]
fn the_wrong_folder() {
    let boot = runq_exec::sim::power_cuts();
    let path = std::env::temp_dir().join("elsewhere");
    std::fs::write(&path, "text").unwrap();
    assert!(!path.starts_with(boot.dir()));
}
