//! Counts the words in the files under a directory, by default this repository.
//!
//! ```text
//! reader thread ──texts──▶ counting task ──counts──▶ merging task ──▶ main
//! ```
//!
//! The arrows are bounded `futures` channels. Reading a file blocks, so a thread does it, and wakes
//! the counting task with each text. The executor sleeps in between.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, thread};

use futures_channel::mpsc::{self, Receiver, Sender};
use futures_util::{SinkExt, StreamExt};
use unicode_segmentation::UnicodeSegmentation;
use walkdir::{DirEntry, WalkDir};

const USAGE: &str = "\
Usage: wordcount [DIRECTORY]

Counts the words in the UTF-8 files under DIRECTORY (default: this repository), ignoring case.
Leaves out symbolic links, hidden directories and directories named `target`.";

/// How far a stage may run ahead of the next one, in files.
const BACKLOG: usize = 4;
const WORDS_SHOWN: usize = 10;

type Counts = HashMap<String, u64>;

#[runq_exec::main]
async fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let directory = match arguments.as_slice() {
        [] => repository(),
        [flag] if flag == "--help" || flag == "-h" => {
            println!("{USAGE}");
            return ExitCode::SUCCESS;
        }
        [directory] => PathBuf::from(directory),
        _ => {
            eprintln!("wordcount: expected at most one directory\n\n{USAGE}");
            return ExitCode::from(2);
        }
    };
    if let Err(error) = fs::read_dir(&directory) {
        eprintln!("wordcount: cannot read the directory {directory:?}: {error}");
        return ExitCode::FAILURE;
    }

    let (text_sender, texts) = mpsc::channel(BACKLOG);
    let (count_sender, counts) = mpsc::channel(BACKLOG);
    let reader = thread::spawn(move || read_files(&directory, text_sender));
    let counter = runq_exec::spawn(count_words(texts, count_sender));
    let merger = runq_exec::spawn(merge(counts));

    counter.await.expect("the counting task failed");
    let (files, totals) = merger.await.expect("the merging task failed");
    // The reader has closed its channel, so it is ending and this does not hold up the executor.
    let skipped = reader.join().expect("the reader failed");

    match print_summary(files, skipped, totals) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            eprintln!("wordcount: cannot write the result: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Sends the text of each file. Reports whatever it cannot read, and returns how much that was.
fn read_files(directory: &Path, mut texts: Sender<String>) -> usize {
    let mut skipped = 0;
    let mut skip = |path: &Path, error: &dyn std::error::Error| {
        eprintln!("wordcount: skipped {path:?}: {error}");
        skipped += 1;
    };
    for entry in WalkDir::new(directory).into_iter().filter_entry(is_wanted) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => match fs::read_to_string(entry.path()) {
                Ok(text) => {
                    runq_exec::block_on(texts.send(text)).expect("the counting task is gone")
                }
                Err(error) => skip(entry.path(), &error),
            },
            Ok(_) => {}
            Err(error) => skip(error.path().unwrap_or(directory), &error),
        }
    }
    skipped
}

fn is_wanted(entry: &DirEntry) -> bool {
    let name = entry.file_name().as_encoded_bytes();
    let is_subdirectory = entry.depth() > 0 && entry.file_type().is_dir();
    !(is_subdirectory && (name.starts_with(b".") || name == b"target"))
}

/// Sends the counts of each text.
async fn count_words(mut texts: Receiver<String>, mut counts: Sender<Counts>) {
    while let Some(text) = texts.next().await {
        let mut words = Counts::new();
        for word in text.unicode_words() {
            *words.entry(word.to_lowercase()).or_default() += 1;
        }
        counts.send(words).await.expect("the merging task is gone");
    }
}

/// The number of files, and the sum of their counts.
async fn merge(mut counts: Receiver<Counts>) -> (usize, Counts) {
    let (mut files, mut totals) = (0, Counts::new());
    while let Some(words) = counts.next().await {
        files += 1;
        for (word, count) in words {
            *totals.entry(word).or_default() += count;
        }
    }
    (files, totals)
}

fn print_summary(files: usize, skipped: usize, totals: Counts) -> io::Result<()> {
    let mut out = io::stdout().lock();
    let (words, distinct) = (totals.values().sum::<u64>(), totals.len());
    writeln!(
        out,
        "files: {files}, skipped: {skipped}, words: {words}, distinct: {distinct}"
    )?;

    let mut ranking: Vec<_> = totals
        .into_iter()
        .map(|(word, count)| (Reverse(count), word))
        .collect();
    ranking.sort_unstable();
    for (Reverse(count), word) in ranking.iter().take(WORDS_SHOWN) {
        writeln!(out, "{count:>8}  {word}")?;
    }
    Ok(())
}
