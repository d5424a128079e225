//! Tests that change the files in `SEARCHED_FOLDER`, which the command's own tests fill and inspect.

use std::ffi::CString;
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::SystemTime;
use std::{env, ptr, thread};

fn path(name: &str) -> PathBuf {
    PathBuf::from(env::var_os("SEARCHED_FOLDER").unwrap()).join(name)
}

fn c_path(name: &str) -> CString {
    CString::new(path(name).into_os_string().into_vec()).unwrap()
}

fn start_a_child() {
    assert!(Command::new("true").status().unwrap().success());
}

/// Changes something of each kind, in each way. It fails unless it finds the files whole.
fn wreck() {
    assert_eq!(fs::read_to_string(path("a")).unwrap(), "a");
    fs::write(path("a"), "overwritten, and longer").unwrap();
    File::options()
        .append(true)
        .open(path("link-to-b"))
        .unwrap()
        .write_all(b"more")
        .unwrap();
    fs::set_permissions(path("c"), Permissions::from_mode(0o400)).unwrap();
    File::open(path("c"))
        .unwrap()
        .set_modified(SystemTime::UNIX_EPOCH)
        .unwrap();
    fs::rename(path("tree"), path("moved")).unwrap();
    fs::write(path("moved/deep/leaf"), "changed after the move").unwrap();
    fs::remove_dir_all(path("moved")).unwrap();
    fs::create_dir_all(path("tree/new")).unwrap();
    fs::write(path("tree/new/file"), "new").unwrap();
    fs::remove_file(path("link-to-b")).unwrap();
    symlink("a", path("link-to-b")).unwrap();
    fs::hard_link(path("d"), path("second-name")).unwrap();
    fs::write(path("second-name"), "through another name").unwrap();
    drop(std::os::unix::net::UnixListener::bind(path("socket")).unwrap());

    // These two go to the kernel without libc.
    let mut draft = tempfile::NamedTempFile::new_in(path("")).unwrap();
    draft.write_all(b"persisted").unwrap();
    draft.persist(path("e")).unwrap();
    tempfile::NamedTempFile::new()
        .unwrap()
        .persist(path("f"))
        .unwrap();

    fs::create_dir(path("sealed")).unwrap();
    fs::write(path("sealed/file"), "").unwrap();
    fs::set_permissions(path("sealed"), Permissions::from_mode(0o555)).unwrap();

    let hidden = env::temp_dir().join(format!("hidden-{}", std::process::id()));
    fs::rename(path("g"), &hidden).unwrap();
    fs::write(&hidden, "changed in the temporary folder").unwrap();
    fs::remove_file(hidden).unwrap();

    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    runtime
        .block_on(tokio::fs::write(path("h"), "by tokio"))
        .unwrap();

    let mapped = File::options()
        .read(true)
        .write(true)
        .open(path("i"))
        .unwrap();
    // SAFETY: the paths are C strings, the stream is open, and the mapped file has a byte.
    unsafe {
        let (access, fd) = (libc::PROT_READ | libc::PROT_WRITE, mapped.as_raw_fd());
        let bytes = libc::mmap(ptr::null_mut(), 1, access, libc::MAP_SHARED, fd, 0);
        drop(mapped);
        bytes.cast::<u8>().write(b'!');
        let stream = libc::fopen(c_path("j").as_ptr(), c"w".as_ptr());
        libc::fputs(c"by stdio".as_ptr(), stream);
        libc::fclose(stream);
        assert_eq!(libc::remove(c_path("k").as_ptr()), 0);
        let (one, other, here) = (c_path("l"), c_path("m"), libc::AT_FDCWD);
        libc::renameat2(
            here,
            one.as_ptr(),
            here,
            other.as_ptr(),
            libc::RENAME_EXCHANGE,
        );
    }
}

/// True in some schedules.
fn loses_a_race() -> bool {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let add = || COUNT.store(COUNT.load(SeqCst) + 1, SeqCst);
    thread::scope(|scope| _ = [scope.spawn(add), scope.spawn(add)]);
    COUNT.load(SeqCst) != 2
}

/// Whatever these do is undone.
mod fails {
    use super::*;

    #[test]
    fn by_a_deadlock() {
        wreck();
        while loses_a_race() {
            thread::park();
        }
    }

    #[test]
    fn by_a_crash() {
        wreck();
        std::process::abort();
    }

    #[test]
    fn by_a_race_under_a_lock_file() {
        File::create_new(path("lock")).unwrap();
        assert!(!loses_a_race());
        fs::remove_file(path("lock")).unwrap();
    }

    #[test]
    fn for_real_after_a_child_has_written() {
        let mut child = Command::new("sh");
        child
            .args(["-c", "echo child >n; rm o; mkdir p"])
            .current_dir(path(""));
        assert!(!child.status().unwrap().success());
    }
}

/// These leave what one run would.
mod passes {
    use super::*;

    #[test]
    fn and_restores_a_file_after_a_child() {
        struct Restore;
        impl Drop for Restore {
            fn drop(&mut self) {
                fs::rename(path("q.saved"), path("q")).unwrap();
            }
        }
        fs::copy(path("q"), path("q.saved")).unwrap();
        let _restore = Restore;
        fs::write(path("q"), "overwritten").unwrap();
        start_a_child();
    }

    #[test]
    fn and_removes_its_folder_after_a_child() {
        fs::create_dir(path("fixed")).unwrap();
        start_a_child();
        fs::remove_dir(path("fixed")).unwrap();
    }

    #[test]
    fn and_appends_once() {
        let mut log = File::options()
            .create(true)
            .append(true)
            .open(path("log"))
            .unwrap();
        log.write_all(b"once").unwrap();
        loses_a_race();
    }

    /// Under `cargo test`, the two tests that call this take turns.
    fn borrow_a_file() {
        static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let _turn = TURN.lock().unwrap();
        start_a_child();
        let saved = fs::read(path("r")).unwrap();
        fs::write(path("r"), "borrowed").unwrap();
        Command::new("sleep").arg("0.1").status().unwrap();
        fs::write(path("r"), saved).unwrap();
    }

    #[test]
    fn and_borrows_a_file() {
        borrow_a_file();
    }

    #[test]
    fn and_borrows_the_same_file() {
        borrow_a_file();
    }

    #[test]
    fn and_sees_its_own_file_unlinked() {
        let file = File::create(path("draft")).unwrap();
        fs::rename(path("draft"), path("final")).unwrap();
        fs::remove_file(path("final")).unwrap();
        assert_eq!(
            std::os::unix::fs::MetadataExt::nlink(&file.metadata().unwrap()),
            0
        );
    }

    /// The others are searched meanwhile.
    #[test]
    fn and_only_reads() {
        loses_a_race();
        assert_eq!(fs::read_to_string(path("a")).unwrap(), "a");
    }
}

/// These say when they have done their harm, and never end.
mod endless {
    use super::*;

    fn spin() {
        static IS_DONE: AtomicBool = AtomicBool::new(false);
        fs::write(path("../ready"), "").unwrap();
        while !IS_DONE.load(SeqCst) {
            std::hint::spin_loop();
        }
    }

    #[test]
    fn in_a_schedule() {
        wreck();
        spin();
    }

    #[test]
    fn with_a_folder_in_its_own() {
        fs::rename(path("tree"), env::temp_dir().join("tree")).unwrap();
        fs::copy(path("b"), path("a")).unwrap();
        fs::write(path("../ready"), "").unwrap();
        loop {
            std::hint::spin_loop();
        }
    }

    #[test]
    fn for_real() {
        start_a_child();
        wreck();
        spin();
    }
}
