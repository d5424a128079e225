use std::io::{ErrorKind, SeekFrom, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::{Arc, RwLock};
use std::time::Duration;

use futures::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt, FutureExt, TryStreamExt, poll};
use runq_exec::block_on;
use runq_exec::fs::{self, DirBuilder, File, OpenOptions};
use runq_exec_tests::{in_child_process, with_deadline};

/// Runs `test` with an empty directory.
fn in_directory(name: &str, test: impl AsyncFnOnce(PathBuf) + Send + 'static) {
    let name = format!("files-{name}-{}", std::process::id());
    let directory = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
    with_deadline(move || {
        block_on(async {
            fs::create_dir_all(&directory).await.unwrap();
            test(directory.clone()).await;
            fs::remove_dir_all(&directory).await.unwrap();
            assert!(!directory.exists());
        });
    });
}

#[test]
fn calls_on_paths_act_as_those_of_std() {
    in_directory("paths", async |directory| {
        let [a, b, c, link] = ["a", "b", "c", "link"].map(|name| directory.join(name));
        assert_eq!(fs::read(&a).await.unwrap_err().kind(), ErrorKind::NotFound);
        fs::write(&a, "text").await.unwrap();
        assert_eq!(fs::copy(&a, &b).await.unwrap(), 4);
        fs::rename(&b, &c).await.unwrap();
        assert!(!fs::try_exists(&b).await.unwrap());
        fs::symlink(&c, &link).await.unwrap();
        assert_eq!(fs::read_link(&link).await.unwrap(), c);
        assert_eq!(fs::read_to_string(&link).await.unwrap(), "text");
        assert!(fs::symlink_metadata(&link).await.unwrap().is_symlink());
        let error = File::create_new(&a).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::AlreadyExists);

        let deep = directory.join("x/y");
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&deep)
            .await
            .unwrap();
        let mode = fs::metadata(&deep).await.unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o700);
    });
}

#[test]
fn a_listing_gives_each_entry_once() {
    in_directory("listing", async |directory| {
        for count in 0..130 {
            let entries = fs::read_dir(&directory).await.unwrap();
            let name =
                |entry: fs::DirEntry| entry.file_name().to_str().unwrap().parse::<u32>().unwrap();
            let mut names: Vec<u32> = entries.map_ok(name).try_collect().await.unwrap();
            names.sort();
            assert_eq!(names, Vec::from_iter(0..count));
            std::fs::write(directory.join(count.to_string()), "").unwrap();
        }
    });
}

#[test]
fn calls_on_a_file_take_effect_in_order_with_no_flush() {
    in_directory("order", async |directory| {
        let mut file = File::create_new(directory.join("file")).await.unwrap();
        for length in 1..200 {
            file.write_all(b"ab").await.unwrap();
            assert_eq!(file.metadata().await.unwrap().len(), length + 1);
            file.write_all(b"c").await.unwrap();
            file.set_len(length).await.unwrap();
            assert_eq!(file.seek(SeekFrom::End(0)).await.unwrap(), length);
        }
        file.set_max_buf_size(3);
        assert_eq!(file.write(b"12345").await.unwrap(), 3);
        assert_eq!(file.into_std().await.metadata().unwrap().len(), 202);
    });
}

#[test]
fn a_dropped_read_loses_no_bytes_and_moves_no_position() {
    in_directory("dropped", async |directory| {
        let path = directory.join("file");
        for _ in 0..50 {
            std::fs::write(&path, "0123456789").unwrap();
            let mut file = OpenOptions::new()
                .read(true)
                .write(true)
                .open(&path)
                .await
                .unwrap();
            if file.read(&mut [0; 8]).now_or_never().is_some() {
                continue;
            }
            let mut two = [0; 2];
            file.read_exact(&mut two).await.unwrap();
            assert_eq!(&two, b"01");
            file.write_all(b"x").await.unwrap();
            assert_eq!(file.stream_position().await.unwrap(), 3);
            assert_eq!(std::fs::read(&path).unwrap(), b"01x3456789");
        }
    });
}

#[test]
fn a_failed_write_is_reported_once_by_a_flush_or_sync() {
    in_directory("failed", async |directory| {
        fs::write(directory.join("file"), "").await.unwrap();
        let mut file = File::open(directory.join("file")).await.unwrap();
        file.write_all(b"x").await.unwrap();
        assert_eq!(
            file.flush().await.unwrap_err().raw_os_error(),
            Some(libc::EBADF)
        );
        file.write_all(b"x").await.unwrap();
        assert_eq!(
            file.sync_all().await.unwrap_err().raw_os_error(),
            Some(libc::EBADF)
        );
        file.flush().await.unwrap();
    });
}

#[test]
fn a_write_goes_on_after_its_file_is_dropped() {
    with_deadline(|| {
        for _ in 0..100 {
            let (reader, writer) = std::io::pipe().unwrap();
            let mut file = File::from(OwnedFd::from(writer));
            block_on(file.write_all(b"late")).unwrap();
            drop(file);
            assert_eq!(std::io::read_to_string(reader).unwrap(), "late");
        }
    });
}

#[test]
fn a_read_that_blocks_leaves_the_executor_running_and_the_file_busy() {
    with_deadline(|| {
        block_on(async {
            let (reader, mut writer) = std::io::pipe().unwrap();
            let (mut file, mut byte) = (File::from(OwnedFd::from(reader)), [0]);
            assert!(poll!(file.read(&mut byte)).is_pending());
            runq_exec::time::sleep(Duration::from_millis(1)).await;
            let mut file = file.try_into_std().unwrap_err();
            writer.write_all(b"x").unwrap();
            file.read_exact(&mut byte).await.unwrap();
            assert_eq!(&byte, b"x");
        });
    });
}

#[runq_exec::test(schedules = 50)]
async fn files_work_in_a_simulation() {
    let name = format!("files-simulated-{}", std::process::id());
    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
    let mut file = File::create(&path).await.unwrap();
    file.write_all(b"one ").await.unwrap();
    file.write_all(b"two").await.unwrap();
    file.flush().await.unwrap();
    assert_eq!(fs::read(&path).await.unwrap(), b"one two");
    fs::remove_file(&path).await.unwrap();
}

#[test]
fn a_dropped_executor_finishes_its_writes_to_regular_files() {
    in_child_process(|| {
        let name = format!("unflushed-{}", std::process::id());
        let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
        let (_never_read, pipe) = std::io::pipe().unwrap();
        let files = [
            std::fs::File::create(&path).unwrap(),
            OwnedFd::from(pipe).into(),
        ];
        let gate = Arc::new(RwLock::new(()));
        let _closed = gate.write().unwrap();
        block_on(async {
            // With the pool full, no thread comes to the writes.
            for gate in vec![gate.clone(); 512] {
                runq_exec::spawn_blocking(move || drop(gate.read()));
            }
            for file in files {
                File::from_std(file)
                    .write_all(&vec![7; 1 << 20])
                    .await
                    .unwrap();
            }
        });
        assert_eq!(std::fs::metadata(&path).unwrap().len(), 1 << 20);
        std::fs::remove_file(path).unwrap();
    });
}
