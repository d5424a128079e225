//! What a job of the library's does, told from the name of its closure's type.
//!
//! That name has the function which made the closure, and those of the closures that it wraps.

const TRANSFERS: [(&str, &str); 3] = [
    ("::poll_read", "read"),
    ("::poll_write", "write"),
    ("::start_flush", "flush"),
];
const STREAMS: [&str; 4] = ["Stdin", "Stdout", "Stderr", "File"];

/// The call as a user writes it, such as `fs::rename` or `File::write`. `None` for a user's closure.
pub(super) fn call_of(code: &str) -> Option<String> {
    if !code.starts_with("runq_exec_core::") {
        return None;
    }
    // A method of a file may pass std's own as its closure.
    let start = ["runq_exec_core::fs::", "std::fs::File::"]
        .iter()
        .find_map(|it| code.find(it));
    if let Some(start) = start {
        let path = code[start..]
            .split(['<', '>', '{'])
            .next()?
            .trim_end_matches(':');
        let mut names = path.rsplit("::");
        let function = names.next()?.trim_start_matches("poll_");
        let owner = names.next().filter(|it| it.starts_with(char::is_uppercase));
        return Some(format!("{}::{function}", owner.unwrap_or("fs")));
    }
    let (_, transfer) = TRANSFERS.iter().find(|it| code.contains(it.0))?;
    let stream = STREAMS.iter().find(|it| code.contains(*it))?;
    Some(format!("{stream}::{transfer}"))
}
