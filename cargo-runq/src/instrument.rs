//! The compiler's flags in a search that preempts.
//!
//! A rustc wrapper adds them, so the user's `RUSTFLAGS` stay as they are. Without `--target`, cargo
//! builds a library once for tests, build scripts and procedural macros. So any program may hold
//! instrumented code, and each is linked with the entries, which call no hook outside a search.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::crates::{BASE, CORE, HARNESS, LIBRARY_PACKAGES, TOKIO};
use crate::project::Project;
use crate::rustc::Arguments;
use crate::shell;
use crate::tree::digest;

/// The functions that an instrumented program calls in place of atomic operations, and their module.
const ENTRIES: [&str; 2] = [
    include_str!("../embedded/probe/src/entries.rs"),
    include_str!("../embedded/probe/src/protocol.rs"),
];

/// The generated packages whose code is never preempted. tokio's own code is not among them.
pub fn ours() -> impl Iterator<Item = &'static str> {
    LIBRARY_PACKAGES
        .into_iter()
        .chain(["runq-bridge", HARNESS, TOKIO])
}

/// For our packages. Below this level, crates reuse each other's generic instances, which would mix
/// instrumented code with ours.
const OUR_FLAGS: &[&str] = &[
    "-Copt-level=2",
    "-Clto=off",
    "-Ccodegen-units=1",
    "-Cdebuginfo=0",
    "-Cforce-frame-pointers=yes",
    "--cfg=runq_preempt",
];

/// In place of LLVM's passes for that level, which take longer and gain a schedule little.
/// Inlining matters most: without it a schedule can take over three times as long.
const OUR_PASSES: &[&str] = &[
    "-Cno-prepopulate-passes",
    "-Cpasses=function(lower-expect,sroa,simplifycfg) globalopt",
    "-Cpasses=cgscc(inline,function(sroa,early-cse<memssa>,jump-threading,\
     instcombine<no-verify-fixpoint>,simplifycfg,memcpyopt)) globaldce",
];

/// Inlining less takes a seventh off our build. A schedule of `--weak-memory` would lose too much.
const LESS_INLINING: &str = "-Cllvm-args=-inline-threshold=15 -inlinehint-threshold=60";
const MORE_INLINING: &str = "-Cllvm-args=-inline-threshold=60";

/// These take off another eighth. `optnone` is set last, so only the code generator heeds it. Frames
/// grow, so it is not for the harness, whose functions may run on a signal's small stack.
const QUICK_CODEGEN: &[&str] = &[
    "-Cpasses=forceattrs",
    "-Cllvm-args=-force-attribute=optnone -force-attribute=noinline",
];

/// For every other package, with one of the next two. Symbols say whose code an operation is.
const USER_FLAGS: &[&str] = &[
    "-Cllvm-args=-tsan-instrument-func-entry-exit=0",
    "-Cforce-frame-pointers=yes",
    "-Cstrip=none",
];

/// The pass is that of ThreadSanitizer, which without its attribute turns atomic operations into calls and
/// leaves all else alone. It has no call for `fetch_max` or `fetch_min`, so those are then made loops, and
/// it runs again.
const ATOMIC_PASSES: &[&str] = &[
    "-Cpasses=tsan atomic-expand tsan",
    "-Cllvm-args=-tsan-instrument-memintrinsics=0",
];

/// With its attribute, the pass turns plain reads, writes and copies into calls too.
const WEAK_PASSES: &[&str] = &[
    "-Cpasses=function(tsan,atomic-expand) forceattrs function(tsan)",
    "-Cllvm-args=-force-attribute=sanitize_thread",
    "-Cllvm-args=-tsan-distinguish-volatile",
];
const WEAK: &str = "--cfg=runq_weak";
const LINES: &str = "-Cdebuginfo=line-tables-only";

fn our_passes(is_weak: bool, is_harness: bool) -> Vec<&'static str> {
    match (is_weak, is_harness) {
        (true, _) => [OUR_PASSES, &[MORE_INLINING]].concat(),
        (false, true) => [OUR_PASSES, &[LESS_INLINING]].concat(),
        (false, false) => [OUR_PASSES, &[LESS_INLINING], QUICK_CODEGEN].concat(),
    }
}

fn user_flags(is_weak: bool) -> Vec<&'static str> {
    [
        USER_FLAGS,
        if is_weak { WEAK_PASSES } else { ATOMIC_PASSES },
    ]
    .concat()
}

/// What the compiler's hook needs to add the flags.
#[derive(Clone, Serialize, Deserialize)]
pub struct Instrumentation {
    /// The object file of the entries.
    entries: PathBuf,
    /// On aarch64 they call a helper for each operation, and a linker has passed std's by then.
    needs_libgcc: bool,
    /// The `--target` of the calls to instrument, if the build names one.
    target: Option<String>,
    is_weak: bool,
}

/// Whether the compiler takes the flags, which it does not promise to. If not, this says so. It
/// writes in `scratch`, which no other command may be using.
pub fn is_supported(project: &Project, scratch: &Path) -> Result<bool> {
    let refusal = try_flags(project, scratch, false)?;
    if let Some(why) = &refusal {
        shell::warning(format!(
            "this compiler cannot instrument atomic operations, so the search will not preempt; \
             `--no-preempt` asks for that\n{why}"
        ));
    }
    Ok(refusal.is_none())
}

/// Like `is_supported`, but a search without the flags would pass what it was asked to check.
pub fn require_weak_memory(project: &Project, scratch: &Path) -> Result<()> {
    match try_flags(project, scratch, true)? {
        Some(why) => bail!("`--weak-memory` needs flags that this compiler refuses\n{why}"),
        None => Ok(()),
    }
}

/// What the compiler says, if it refuses them.
fn try_flags(project: &Project, scratch: &Path, is_weak: bool) -> Result<Option<String>> {
    let mut rustc = compiler(project);
    rustc
        .args(our_passes(is_weak, false))
        .args(user_flags(is_weak));
    rustc
        .args(["--emit=obj", "-", "-o"])
        .arg(scratch.join("empty.o"));
    let output = rustc.stdin(Stdio::null()).output();
    let output = output.context("could not start rustc")?;
    Ok((!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).trim().into()))
}

/// rustc without its wrappers, for a library.
fn compiler(project: &Project) -> Command {
    let mut rustc = project.config.rustc();
    rustc.args(["--crate-type=lib", "--target", &project.platforms[0].name]);
    rustc
}

impl Instrumentation {
    /// Compiles the entries into `home`. They cannot be a dependency, as binaries and examples need
    /// them too, and those are not linked with the harness.
    pub fn prepare(
        project: &Project,
        home: &Path,
        names_target: bool,
        is_weak: bool,
    ) -> Result<Self> {
        let entries = home.join(format!("entries-{}.o", &digest(ENTRIES)[..8]));
        if !entries.exists() {
            let (source, partial) = (home.join("runq_entries.rs"), home.join("entries.o"));
            fs::write(&source, ENTRIES[0])?;
            fs::write(home.join("protocol.rs"), ENTRIES[1])?;
            let mut rustc = compiler(project);
            rustc.args(OUR_FLAGS).args(is_weak.then_some(WEAK)).args([
                "--edition=2024",
                "-Cpanic=abort",
                "--emit=obj",
                "-o",
            ]);
            ensure!(
                rustc.arg(&partial).arg(source).status()?.success(),
                "could not compile the search's atomic operations"
            );
            fs::rename(partial, &entries)?;
        }
        let target = names_target.then(|| project.platforms[0].name.clone());
        Ok(Self {
            entries,
            needs_libgcc: project.platforms[0].name.starts_with("aarch64"),
            target,
            is_weak,
        })
    }

    /// The name of the build's folder. Cargo does not see the flags, so new ones need a new folder.
    pub fn folder(&self) -> String {
        let inputs = (
            Vec::from_iter(ours()),
            OUR_FLAGS,
            [true, false].map(|is_harness| our_passes(self.is_weak, is_harness)),
            user_flags(self.is_weak),
            ENTRIES,
            &self.target,
        );
        format!("search-{}", &digest(inputs)[..8])
    }

    /// What to add to a call of rustc. `is_users` says that the package is in the shadow, and
    /// `is_generated` tells our `tokio` from the real one.
    pub fn flags(
        &self,
        arguments: &Arguments,
        is_users: bool,
        is_generated: bool,
    ) -> Vec<OsString> {
        if arguments.value("--target") != self.target.as_deref().map(AsRef::as_ref) {
            return Vec::new();
        }
        let mut link = OsString::from("-Clink-arg=");
        link.push(&self.entries);
        let is_macro = arguments.value("--crate-type") == Some("proc-macro".as_ref());
        let flags = match is_macro || arguments.is_build_script() {
            true if arguments.after("debuginfo=").is_some() => Vec::new(),
            // It has no debug information of its own, but would carry 4 MiB of std's.
            true => vec!["-Cstrip=debuginfo"],
            false => self.code_flags(arguments, is_users, is_generated),
        };
        let libgcc = self.needs_libgcc.then(|| "-Clink-arg=-lgcc".into());
        flags
            .into_iter()
            .map(Into::into)
            .chain([link])
            .chain(libgcc)
            .collect()
    }

    /// The flags for code that may run in a test.
    fn code_flags(
        &self,
        arguments: &Arguments,
        is_users: bool,
        is_generated: bool,
    ) -> Vec<&'static str> {
        let package = env::var("CARGO_PKG_NAME").unwrap_or_default();
        let is_ours = is_generated && ours().any(|own| own == package);
        let is_set = |key: &str| arguments.after(key).is_some();
        let mut flags = Vec::new();
        // The layer has tokio's assertions. Cargo leaves this out where the old level implied it.
        if is_ours && package == TOKIO && !is_set("opt-level=") && !is_set("debug-assertions=") {
            flags.push("-Cdebug-assertions=on");
        }
        if is_ours {
            flags.extend(our_passes(self.is_weak, package == HARNESS));
        }
        let has_lines_only = match is_set("debuginfo=") {
            // A report needs no more of a dependency, and the rest takes much time and space.
            true => !is_users,
            // A report names the user's lines, whatever the profile.
            false => is_users || self.is_weak,
        };
        flags.extend((has_lines_only && !is_ours).then_some(LINES));
        // Inlining would mix the user's atomic operations with ours, and hide them. Crates that know
        // nothing of us, such as those for cryptography, keep their level. Under `--weak-memory` none
        // does, as that must tell std's locks by their frames.
        let is_near = self.is_weak || is_users || is_set("tokio=") || is_set("runq_exec=");
        if !is_ours && is_set("opt-level=") && is_near {
            flags.push("-Copt-level=0");
            flags.extend((!is_set("debug-assertions=")).then_some("-Cdebug-assertions=off"));
        }
        // Our copy of tokio tells a search what its locks do.
        flags.extend((package == BASE).then_some("--cfg=runq_preempt"));
        match is_ours {
            true => flags.extend(OUR_FLAGS.iter().chain(self.is_weak.then_some(&WEAK))),
            false => flags.extend(user_flags(self.is_weak)),
        }
        // A backtrace needs core's lines to tell where a poll begins. Those of our other crates would
        // only add a sixth to their build.
        flags.extend((is_ours && package == CORE).then_some(LINES));
        flags
    }
}
