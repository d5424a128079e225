//! Tokens for runs. A schedule that is too long to paste goes in a file, which its token names.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use super::text::{self, MAX_LEN, Token};
use crate::bytes::hash;
use crate::model::{Contents, Deviation, Rules, Schedule, Topic};

const FOLDER: &str = "runq-schedules";

/// The token for a run, and the file that it names if there is one.
pub fn issue(
    test: u32,
    rules: &Rules,
    seed: u64,
    deviations: Vec<Deviation>,
) -> (String, Option<PathBuf>) {
    let mut rules = *rules;
    let is_late = |it: &Deviation| matches!(it.topic(), Some(Topic::Late | Topic::LateBytes));
    if !deviations.iter().any(is_late) {
        rules.jitter = Duration::ZERO;
    }
    let write = |seed, rules, schedule| {
        text::write(&Contents {
            test,
            seed,
            rules,
            schedule,
        })
    };
    let whole = write(seed, rules, Schedule::Deviations(deviations));
    let name = hash(whole.as_bytes());
    // Where no file can be written, a long token is better than none.
    match (whole.len() > MAX_LEN).then(|| store(name, &whole)) {
        Some(Ok(file)) => (
            write(0, Rules::default(), Schedule::Stored(name)),
            Some(file),
        ),
        _ => (whole, None),
    }
}

/// The token in the file of this name.
pub(crate) fn load(name: u64) -> Result<Token, String> {
    let mut missing = Vec::new();
    for folder in folders() {
        let file = file_in(&folder, name);
        match fs::read_to_string(&file).map(|text| Token::parse(&text)) {
            Ok(Ok(token)) if hash(token.text.as_bytes()) == name => return Ok(token),
            Ok(_) => {
                return Err(format!(
                    "this token's schedule is in {}, which has been cut short or altered",
                    file_in(FOLDER.as_ref(), name).display()
                ));
            }
            Err(_) => missing.push(file.display().to_string()),
        }
    }
    Err(format!(
        "this token's schedule is in a file, and there is none at {}; copy it from where the test failed",
        missing.join(" or ")
    ))
}

fn store(name: u64, token: &str) -> io::Result<PathBuf> {
    let folder = folders().swap_remove(0);
    fs::create_dir_all(&folder)?;
    let file = file_in(&folder, name);
    // Another test may be reading it.
    if !fs::read_to_string(&file).is_ok_and(|text| text == token) {
        fs::write(&file, token)?;
    }
    Ok(file)
}

/// One in cargo's target folder, and one in the current folder, for files that are to be kept.
fn folders() -> Vec<PathBuf> {
    let current = PathBuf::from(".").join(FOLDER);
    target_folder().map_or(vec![current.clone()], |it| vec![it.join(FOLDER), current])
}

fn target_folder() -> Option<PathBuf> {
    let mut folders = Vec::from_iter(env::current_exe().ok()?.ancestors().map(Path::to_owned));
    // A doctest's program is in a temporary folder.
    folders.extend(env::var_os("CARGO_TARGET_DIR").map(PathBuf::from));
    let current = env::current_dir().unwrap_or_default();
    folders.extend(current.ancestors().map(|it| it.join("target")));
    // Cargo tags only a folder that it has made itself.
    let has = |folder: &Path, mark| folder.join(mark).is_file();
    (folders.into_iter()).find(|it| has(it, "CACHEDIR.TAG") || has(it, ".rustc_info.json"))
}

fn file_in(folder: &Path, name: u64) -> PathBuf {
    folder.join(format!("{name:016x}.txt"))
}
