//! Lists a test binary's functions, and whose code each is.

use std::cmp::Reverse;
use std::fs;
use std::hash::Hasher;
use std::path::Path;
use std::sync::PoisonError;

use anyhow::{Context, Result};
use object::{Object, ObjectSegment, ObjectSymbol, SymbolKind};
use runq_exec_search::wire;

use super::protocol::{Function, Kind, Role, Side};
use super::roles::{Roles, STD};
use crate::instrument::ours;
use crate::test::suite::{Binary, FunctionList};

/// They tell our `tokio` from a test target of that name.
const TOKIO_MODULES: [&str; 11] = [
    "coop", "fs", "hooks", "io", "net", "process", "runtime", "search", "signal", "task", "time",
];

/// Whether the functions of a crate with this name are taken for std's.
pub fn is_mistaken_for_std(name: &str) -> bool {
    STD.contains(&name)
}

/// The first of a binary's tests writes the list, in `scratch`.
pub fn write_once(binary: &Binary, scratch: &Path) -> Result<FunctionList> {
    let mut written = (binary.functions.lock()).unwrap_or_else(PoisonError::into_inner);
    if let Some(written) = &*written {
        return Ok(written.clone());
    }
    let all = list(binary).with_context(|| format!("could not read the symbols of {binary}"))?;
    let path = tempfile::NamedTempFile::new_in(scratch)?
        .into_temp_path()
        .keep()?;
    fs::write(&path, wire::to_bytes(&all))?;
    let is_fenced = (all.iter()).any(|it| (it.kind, it.role) == (Kind::Workspace, Role::Fenced));
    Ok(written.insert(FunctionList { path, is_fenced }).clone())
}

fn list(binary: &Binary) -> Result<Vec<Function>> {
    let bytes = fs::read(&binary.program)?;
    let file = object::File::parse(&*bytes)?;
    let first = file.segments().map(|it| it.address()).min().unwrap_or(0);
    let roles = binary.is_weak.then(|| Roles::of(&file));
    let mut all = Vec::new();
    for symbol in file.symbols() {
        if symbol.kind() != SymbolKind::Text || symbol.size() == 0 {
            continue;
        }
        let (start, raw) = (symbol.address() - first, symbol.name()?);
        // Without its hash, a name is the same on every machine.
        let name = rustc_demangle::try_demangle(raw).map(|it| format!("{it:#}"));
        let kind = match &name {
            Ok(name) => kind_of(name, binary),
            _ if raw.starts_with("__tsan_") => Kind::Entry,
            _ if raw == "clock_gettime" => Kind::Clock,
            _ if ["pthread_create", "__runq_lock_event"].contains(&raw) => Kind::Ours,
            _ => Kind::Foreign,
        };
        let name = name.unwrap_or_default();
        let role = roles.as_ref().map_or(Role::None, |it| it.find(&name, kind));
        all.push(Function {
            start: u32::try_from(start)?,
            name: hash(&name),
            kind,
            side: side_of(&name, kind, binary),
            role,
        });
        // What follows a function belongs to none, unless another starts there.
        all.push(no_function(u32::try_from(start + symbol.size())?));
    }
    all.push(no_function(0));
    all.sort_unstable_by_key(|it| (it.start, Reverse(it.kind as u8), it.name));
    all.dedup_by_key(|it| it.start);
    Ok(all)
}

fn no_function(start: u32) -> Function {
    Function {
        start,
        name: 0,
        kind: Kind::Foreign,
        side: Side::UnderTest,
        role: Role::None,
    }
}

/// Tokens depend on this function.
fn hash(name: &str) -> u32 {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(name.as_bytes());
    (hasher.finish() >> 16) as u32
}

fn kind_of(name: &str, binary: &Binary) -> Kind {
    let workspace = &binary.workspace_crates;
    let of_path = |path: &str| {
        let path = path.trim_start_matches(['<', '&', '[', '(', ':']);
        let path = path.trim_start_matches("mut ").trim_start_matches("dyn ");
        let end = path.find(|it: char| !it.is_alphanumeric() && it != '_');
        match path.split_at(end.unwrap_or(0)) {
            (name, rest) if !rest.starts_with("::") || STD.contains(&name) => Kind::Std,
            ("tokio", rest)
                if workspace.contains("tokio") && (binary.keeps_tokio || !is_in_tokio(rest)) =>
            {
                Kind::Workspace
            }
            ("tokio", _) if binary.keeps_tokio => Kind::Dependency,
            (name, _) if ours().any(|it| it.split('-').eq(name.split('_'))) => Kind::Ours,
            (name, _) if workspace.contains(name) => Kind::Workspace,
            // Our sockets call libc through the last two.
            ("test" | "mio" | "socket2", _) => Kind::Std,
            _ => Kind::Dependency,
        }
    };
    let is_shared = ["<alloc::sync::Arc<", "<alloc::sync::Weak<"]
        .iter()
        .any(|it| name.starts_with(it));
    if name.contains("::GlobalAlloc>::") || name.starts_with("__rustc::") {
        Kind::Allocator
    } else if is_shared && (name.ends_with("::Clone>::clone") || name.ends_with("::Drop>::drop")) {
        Kind::Count
    } else if let Some(dropped) = name.strip_prefix("core::ptr::drop_in_place") {
        // It has no line of the user's, but it does say what is ours.
        Some(of_path(dropped))
            .filter(|it| *it != Kind::Workspace)
            .unwrap_or(Kind::Std)
    } else {
        // A crate may implement its own trait for a type of std's.
        let of_trait = || {
            name.rsplit_once(" as ")
                .map_or(Kind::Std, |it| of_path(it.1))
        };
        Some(of_path(name))
            .filter(|it| *it != Kind::Std)
            .unwrap_or_else(of_trait)
    }
}

/// A function is a test's own if it is in an integration test, or in a module of tests.
fn side_of(name: &str, kind: Kind, binary: &Binary) -> Side {
    if kind != Kind::Workspace {
        return Side::UnderTest;
    }
    let path = name.trim_start_matches('<').split(['<', ' ']).next();
    let mut parts = path.unwrap_or_default().split("::");
    let is_in_target = parts.next() == Some(&binary.target.replace('-', "_"));
    if is_in_target && binary.kind == "test" || parts.any(|it| ["test", "tests"].contains(&it)) {
        Side::Test
    } else if name.trim_end_matches("::{{closure}}").ends_with("::accept") {
        Side::Accept
    } else {
        Side::UnderTest
    }
}

fn is_in_tokio(path: &str) -> bool {
    path.split("::")
        .nth(1)
        .is_some_and(|it| TOKIO_MODULES.contains(&it))
}
