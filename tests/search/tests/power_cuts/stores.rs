//! Small stores, each with a mistake that only a power cut shows, and each without it.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;

use runq_exec::sim::{Boot, Durability, power_cuts, power_cuts_with};
use tokio::io::AsyncWriteExt;

/// Makes `bug_NAME` and `fixed_NAME`.
macro_rules! twins {
    ($bug:ident, $fixed:ident, $body:ident) => {
        #[test]
        fn $bug() {
            $body(false);
        }

        #[test]
        fn $fixed() {
            $body(true);
        }
    };
}

fn sync(path: &Path) {
    File::open(path).unwrap().sync_all().unwrap();
}

fn read(path: &Path) -> String {
    String::from_utf8(fs::read(path).unwrap_or_default()).unwrap()
}

fn open_log(path: &Path) -> File {
    let mut options = File::options();
    options.create(true).append(true).open(path).unwrap()
}

fn assert_has_promises(boot: &Boot, log: &str) {
    for key in boot.promises() {
        assert!(log.lines().any(|it| it == key), "{key} is lost");
    }
}

fn replaces_a_file(is_fixed: bool) {
    let boot = power_cuts();
    let (path, draft) = (boot.dir().join("settings"), boot.dir().join("draft"));
    if path.exists() {
        assert!(read(&path).starts_with("version"), "the settings are lost");
    }
    for version in 1..=2 {
        let mut file = File::create(&draft).unwrap();
        file.write_all(format!("version {version}").as_bytes())
            .unwrap(); // Not synced.
        if is_fixed {
            file.sync_all().unwrap();
        }
        fs::rename(&draft, &path).unwrap();
        sync(boot.dir());
    }
}

twins!(bug_rename, fixed_rename, replaces_a_file);

fn acknowledges(is_fixed: bool) {
    let boot = power_cuts();
    let path = boot.dir().join("log");
    assert_has_promises(&boot, &read(&path));
    let mut log = open_log(&path);
    log.sync_all().unwrap();
    for key in ["a", "b"] {
        log.write_all(format!("\n{key}\n").as_bytes()).unwrap(); // Promised early.
        if !is_fixed {
            boot.promise(key);
        }
        log.sync_data().unwrap();
        if is_fixed {
            boot.promise(key);
        }
    }
}

twins!(bug_early_promise, fixed_early_promise, acknowledges);

/// Each record is its length, and then that many bytes that are not zero.
fn appends_after_recovery(is_fixed: bool) {
    let boot = power_cuts();
    let path = boot.dir().join("log");
    let (bytes, mut end, mut keys) = (fs::read(&path).unwrap_or_default(), 0, Vec::new());
    while let Some(&length @ 1..) = bytes.get(end)
        && let Some(key) = bytes.get(end + 1..end + 1 + usize::from(length))
        && !key.contains(&0)
    {
        keys.push(String::from_utf8_lossy(key));
        end += 1 + key.len();
    }
    assert_has_promises(&boot, &keys.join("\n"));
    let mut log = open_log(&path);
    if is_fixed {
        log.set_len(end as u64).unwrap();
        log.sync_all().unwrap();
    }
    for key in ["a", "b"].map(|it| format!("{it} of boot {}", boot.number())) {
        let record = [&[key.len() as u8], key.as_bytes()].concat();
        log.write_all(&record).unwrap();
        log.sync_all().unwrap();
        boot.promise(key);
    }
}

twins!(bug_torn_tail, fixed_torn_tail, appends_after_recovery);

/// The first block has the number of the block that holds the value.
fn commits(is_fixed: bool) {
    let boot = power_cuts();
    let mut options = File::options();
    let options = options.create(true).truncate(false).read(true).write(true);
    let file = options.open(boot.dir().join("pages")).unwrap();
    file.set_len(16 * 4096).unwrap();
    file.sync_all().unwrap();
    let byte_at = |block: u8| {
        let mut byte = [0];
        file.read_exact_at(&mut byte, u64::from(block) * 4096)
            .unwrap();
        byte[0]
    };
    let last = byte_at(0);
    assert_eq!(byte_at(last), last, "the commit has no data");
    for block in last + 1..last + 3 {
        file.write_all_at(&[block], u64::from(block) * 4096)
            .unwrap(); // Overtaken.
        if is_fixed {
            file.sync_data().unwrap();
        }
        file.write_all_at(&[block], 0).unwrap();
        file.sync_data().unwrap();
    }
}

twins!(bug_one_sync, fixed_one_sync, commits);

/// A record of three blocks counts if it looks whole. Only a cut that keeps both ends fools that.
#[test]
fn bug_hole() {
    let boot = power_cuts();
    let (path, record) = (boot.dir().join("log"), [7; 3 * 4096]);
    let found = fs::read(&path).unwrap_or_default();
    if found.len() == record.len() && found[0] == 7 && found.ends_with(&[7]) {
        assert!(found == record, "the record has a hole");
    }
    let log = File::create(&path).unwrap();
    log.set_len(record.len() as u64).unwrap();
    log.write_all_at(&record, 0).unwrap();
    log.sync_all().unwrap();
}

fn makes_files(durability: Durability, syncs_folder: bool) {
    let boot = power_cuts_with(durability);
    for name in boot.promises() {
        assert_eq!(read(&boot.dir().join(&name)), name);
    }
    for name in ["a", "b"].map(|it| format!("{it}{}", boot.number())) {
        let mut file = File::create(boot.dir().join(&name)).unwrap(); // A new name.
        file.write_all(name.as_bytes()).unwrap();
        file.sync_all().unwrap();
        if syncs_folder {
            sync(boot.dir());
        }
        boot.promise(name);
    }
}

#[test]
fn bug_posix_name() {
    makes_files(Durability::Posix, false);
}

#[test]
fn fixed_posix_name() {
    makes_files(Durability::Posix, true);
}

#[test]
fn a_sync_saves_the_name_on_linux() {
    makes_files(Durability::Linux, false);
}

struct Compacting {
    dir: PathBuf,
    log: Mutex<(File, Vec<String>)>,
}

impl Compacting {
    fn put(&self, key: &str) {
        let (file, keys) = &mut *self.log.lock().unwrap();
        file.write_all(format!("\n{key}\n").as_bytes()).unwrap();
        file.sync_data().unwrap();
        keys.push(key.into());
    }

    /// The mistake is to let writers on to the new log before it has the old one's name.
    fn compact(&self, is_fixed: bool) {
        let (draft, mut log) = (self.dir.join("draft"), self.log.lock().unwrap());
        let mut file = File::create(&draft).unwrap();
        file.write_all((log.1.join("\n") + "\n").as_bytes())
            .unwrap();
        file.sync_all().unwrap();
        log.0 = file;
        let _held = is_fixed.then_some(log);
        fs::rename(draft, self.dir.join("log")).unwrap();
        sync(&self.dir);
    }
}

fn compacts(is_fixed: bool) {
    let boot = power_cuts();
    let path = boot.dir().join("log");
    let text = read(&path);
    assert_has_promises(&boot, &text);
    let file = open_log(&path);
    // After a kill, the log's name may not have been synced.
    sync(boot.dir());
    let store = Compacting {
        dir: boot.dir().into(),
        log: Mutex::new((file, text.lines().map(Into::into).collect())),
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            for key in ["a", "b"].map(|it| format!("{it}{}", boot.number())) {
                store.put(&key);
                boot.promise(key);
            }
        });
        scope.spawn(|| store.compact(is_fixed));
    });
}

twins!(bug_compactor, fixed_compactor, compacts);

/// The mistake is to trust what a killed process has left in the page cache.
fn recovers(is_fixed: bool) {
    let boot = power_cuts();
    let path = boot.dir().join("log");
    let (text, mut log) = (read(&path), open_log(&path));
    assert_has_promises(&boot, &text);
    if is_fixed {
        log.sync_all().unwrap();
    }
    if !text.contains("key") {
        log.write_all(b"\nkey\n").unwrap();
        log.sync_all().unwrap();
    }
    boot.promise("key");
}

twins!(bug_kill_then_cut, fixed_kill_then_cut, recovers);

/// The mistake is to take a second sync for as good as the first, which has failed.
fn retries_a_sync(is_fixed: bool) {
    let boot = power_cuts();
    let path = boot.dir().join("log");
    let mut log = open_log(&path);
    assert_has_promises(&boot, &fs::read_to_string(&path).unwrap());
    let key = format!("key {}", boot.number());
    log.write_all(format!("\n{key}\n").as_bytes()).unwrap();
    if log.sync_all().is_ok() || !is_fixed && log.sync_all().is_ok() {
        boot.promise(key);
    }
}

/// The first fails only under `--faults disk`.
mod with_faults {
    use super::retries_a_sync;

    twins!(retried_sync, reported_sync, retries_a_sync);
}

async fn saves_with_tokio(is_fixed: bool) {
    let boot = power_cuts();
    let path = boot.dir().join("log");
    assert_has_promises(&boot, &read(&path));
    let mut log = tokio::fs::File::from_std(open_log(&path));
    log.sync_all().await.unwrap();
    log.write_all(b"\nkey\n").await.unwrap(); // On tokio.
    match is_fixed {
        true => log.sync_all().await.unwrap(),
        false => log.flush().await.unwrap(),
    }
    boot.promise("key");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn bug_tokio() {
    saves_with_tokio(false).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn fixed_tokio() {
    saves_with_tokio(true).await;
}

async fn saves_natively(is_fixed: bool) {
    let boot = power_cuts();
    let path = boot.dir().join("key");
    if boot.promises().is_empty() {
        runq_exec::fs::write(&path, "key").await.unwrap();
        if is_fixed {
            let file = runq_exec::fs::File::open(&path).await.unwrap();
            file.sync_all().await.unwrap();
        }
        boot.promise("key");
    }
    assert_eq!(read(&path), "key");
}

#[runq_exec::test]
async fn bug_native() {
    saves_natively(false).await;
}

#[runq_exec::test]
async fn fixed_native() {
    saves_natively(true).await;
}
