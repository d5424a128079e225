//! Runs a shadowed package's build script in the real package.
//!
//! Cargo has no runner for build scripts, so a file of one `#!` line takes the compiled script's
//! place. Such a line cannot hold a path with a space, but it may hold a relative one, and cargo
//! starts a script in its package's shadow, where the hook has a link.

use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use anyhow::{Context as _, Result};

use super::context::{CONTEXT_VARIABLE, Context, end_like, set_or_remove};
use crate::shadow::SCRIPT_HOOK;
use crate::tool;

/// The compiled script's new name. Each has a folder of its own.
const MOVED: &str = "real-build-script";
const INPUT_PREFIXES: [&str; 2] = ["cargo::rerun-if-changed=", "cargo:rerun-if-changed="];

/// Has the hook run when cargo starts the script that was compiled to `path`.
pub(super) fn intercept(path: &Path) -> io::Result<()> {
    let permissions = fs::metadata(path)?.permissions();
    fs::rename(path, path.with_file_name(MOVED))?;
    fs::write(path, format!("#!./{SCRIPT_HOOK}\n"))?;
    fs::set_permissions(path, permissions)
}

pub(super) fn run(context: &Context, words: &[OsString]) -> Result<ExitCode> {
    let path = Path::new(words.first().context("there is no script to start")?);
    let package = context.real_path(&env::current_dir()?);
    let mut script = Command::new(path.with_file_name(MOVED));
    script.arg0(path).current_dir(&package);
    context.name_real_manifest(script.env_remove(CONTEXT_VARIABLE));
    script.env("RUSTDOC", &context.rustdoc);
    set_or_remove(&mut script, "RUSTC_WRAPPER", context.wrapper.as_ref());
    // Cargo sets this only for a member.
    let name = "RUSTC_WORKSPACE_WRAPPER";
    let wrapper = env::var_os(name).and(context.workspace_wrapper.as_ref());
    set_or_remove(&mut script, name, wrapper);

    let child = script.stdout(Stdio::piped()).spawn();
    let mut child = child.with_context(|| tool::could_not_start(&script))?;
    let mut stdout = io::stdout().lock();
    for line in BufReader::new(child.stdout.take().expect("it is piped")).split(b'\n') {
        stdout.write_all(&with_absolute_input(line?, &package))?;
        stdout.write_all(b"\n")?;
    }
    Ok(end_like(child.wait()?))
}

/// Cargo would look for a relative input in the shadow.
fn with_absolute_input(line: Vec<u8>, package: &Path) -> Vec<u8> {
    for prefix in INPUT_PREFIXES.map(str::as_bytes) {
        if let Some(input) = line.trim_ascii().strip_prefix(prefix) {
            let input = package.join(OsStr::from_bytes(input));
            return [prefix, input.as_os_str().as_bytes()].concat();
        }
    }
    line
}
