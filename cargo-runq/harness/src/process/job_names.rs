//! Names the blocking jobs that the library starts itself, from the type name of each one's closure.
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
    let modules = ["runq_exec_core::fs::", "std::fs::File::"];
    if let Some(start) = modules.iter().find_map(|it| code.find(it)) {
        let path = code[start..].split(['<', '>', '{']).next()?;
        let mut names = path.trim_end_matches(':').rsplit("::");
        let function = names.next()?.trim_start_matches("poll_");
        let owner = names.next().filter(|it| it.starts_with(char::is_uppercase));
        return Some(format!("{}::{function}", owner.unwrap_or("fs")));
    }
    let (_, transfer) = TRANSFERS.iter().find(|it| code.contains(it.0))?;
    let stream = STREAMS.iter().find(|it| code.contains(*it))?;
    Some(format!("{stream}::{transfer}"))
}
