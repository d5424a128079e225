//! Tokens for runs. A schedule that is too long to paste goes in a file, which its token names.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use crate::model::token::{Contents, MAX_LEN, Schedule, Token, hash};
use crate::model::{Deviation, Format, Rules};

const FOLDER: &str = "runq-schedules";

/// What a failure gives its reader to replay it with.
pub struct Issued {
    pub token: String,
    pub file: Option<PathBuf>,
}

pub fn issue(test: u32, rules: &Rules, seed: u64, deviations: Vec<Deviation>) -> Issued {
    let uses_jitter = deviations
        .iter()
        .any(|it| it.topic().is_some_and(|topic| topic.needs_jitter()));
    let whole = Token::new(Contents {
        seed,
        jitter: if uses_jitter {
            rules.jitter
        } else {
            Duration::ZERO
        },
        spin_patience: rules.spin_patience,
        process: rules.process,
        ..Contents::new(Format::Two, test, Schedule::Deviations(deviations))
    });
    let name = hash(whole.text.as_bytes());
    // Where no file can be written, a long token is better than none.
    match (whole.text.len() > MAX_LEN).then(|| store(name, &whole.text)) {
        Some(Ok(file)) => Issued {
            token: Token::new(Contents::new(Format::Two, test, Schedule::Stored(name))).text,
            file: Some(file),
        },
        _ => Issued {
            token: whole.text,
            file: None,
        },
    }
}

/// The token in the file of this name.
pub fn load(name: u64) -> Result<Token, String> {
    let files = folders().into_iter().map(|folder| file_in(&folder, name));
    let Some(text) = files.clone().find_map(|file| fs::read_to_string(file).ok()) else {
        let files: Vec<_> = files.map(|file| file.display().to_string()).collect();
        return Err(format!(
            "this token's schedule is in a file, and there is none at {}; copy it from where the test failed",
            files.join(" or ")
        ));
    };
    let token = Token::parse(&text).ok();
    token
        .filter(|token| hash(token.text.as_bytes()) == name)
        .ok_or_else(|| {
            format!(
                "this token's schedule is in {}, which has been cut short or altered",
                file_in(FOLDER.as_ref(), name).display()
            )
        })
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
    let folders = target_folder().into_iter().chain([PathBuf::from(".")]);
    folders.map(|it| it.join(FOLDER)).collect()
}

fn target_folder() -> Option<PathBuf> {
    // Cargo tags only a folder that it has made itself.
    let is_target = |it: &PathBuf| {
        ["CACHEDIR.TAG", ".rustc_info.json"]
            .iter()
            .any(|mark| it.join(mark).is_file())
    };
    let (program, current) = (
        env::current_exe().ok()?,
        env::current_dir().unwrap_or_default(),
    );
    // A doctest's program is in a temporary folder.
    program
        .ancestors()
        .map(Path::to_owned)
        .chain(env::var_os("CARGO_TARGET_DIR").map(PathBuf::from))
        .chain(current.ancestors().map(|it| it.join("target")))
        .find(is_target)
}

fn file_in(folder: &Path, name: u64) -> PathBuf {
    folder.join(format!("{name:016x}.txt"))
}
