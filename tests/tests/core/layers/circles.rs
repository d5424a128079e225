//! Imports run one way, between files and between the entries of each folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::imports::imports;

/// The circles that may stay: only true recursion, and the files of one type. Each is a folder, the
/// files or folders in it that reach each other, in alphabetical order, and the reason.
#[rustfmt::skip]
const ALLOWED: &[(&str, &str, &str)] = &[
    ("runq-exec/core/src/group", "builder.rs mod.rs",
        "one type and its builder"),
    ("runq-exec/core/src/runq/run", "bare.rs burst.rs nested.rs",
        "true recursion: a burst steps a sequence or subtask, which runs a burst of its own queue"),
    ("runq-exec/sim/src/world/network/fabric", "link.rs mod.rs ports.rs tcp.rs udp.rs",
        "the methods of one type, `Fabric`"),
];

type Graph = BTreeMap<PathBuf, BTreeSet<PathBuf>>;

/// Each circle among the files under `base`, and each among siblings of which one is a folder, as
/// the folder that holds it and its members.
fn circles(base: &Path, roots: &[PathBuf]) -> BTreeSet<(String, String)> {
    let base = base.canonicalize().unwrap();
    let (mut files, mut siblings) = (Graph::new(), Graph::new());
    for (from, to) in roots.iter().flat_map(|root| imports(root)) {
        let apart = |own: &Path, other: &Path| {
            let outside = own.ancestors().take_while(|it| !other.starts_with(it));
            outside.last().unwrap().to_owned()
        };
        let imported = siblings.entry(apart(&from, &to)).or_default();
        imported.insert(apart(&to, &from));
        files.entry(from).or_default().insert(to);
    }
    let has_folder = |circle: &Vec<&Path>| circle.iter().any(|member| member.is_dir());
    let of_folders = components(&siblings).into_iter().filter(has_folder);
    let describe = |circle: Vec<&Path>| {
        let holds_all = |folder: &&Path| circle.iter().all(|it| it.starts_with(folder));
        let folder = circle[0].ancestors().find(holds_all).unwrap();
        let members: Vec<_> = circle.iter().map(|it| relative(it, folder)).collect();
        (relative(folder, &base), members.join(" "))
    };
    let all = components(&files).into_iter().chain(of_folders);
    all.map(describe).collect()
}

fn relative(path: &Path, base: &Path) -> String {
    let path = path.strip_prefix(base).unwrap();
    path.to_str().unwrap().replace('\\', "/")
}

/// The largest sets whose members all reach each other.
fn components(graph: &Graph) -> BTreeSet<Vec<&Path>> {
    let reached_from = |start| {
        let (mut reached, mut ahead) = (BTreeSet::new(), vec![start]);
        while let Some(node) = ahead.pop() {
            let next = graph.get::<PathBuf>(node).into_iter().flatten();
            ahead.extend(next.filter(|&it| reached.insert(it)));
        }
        reached
    };
    let reach: BTreeMap<_, _> = graph.keys().map(|it| (it, reached_from(it))).collect();
    let component = |(node, reached): (_, &BTreeSet<_>)| {
        let leads_back = |other: &&PathBuf| reach.get(other).is_some_and(|it| it.contains(node));
        let members = reached.iter().copied().filter(leads_back);
        members.map(PathBuf::as_path).collect::<Vec<_>>()
    };
    let all = reach.iter().map(component);
    all.filter(|members| !members.is_empty()).collect()
}

#[test]
fn imports_make_no_circle_but_those_allowed() {
    let base = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let fuzz = base.join("tests/fuzz").read_dir();
    let targets = fuzz.unwrap().map(|it| it.unwrap().path().join("main.rs"));
    let mut roots: Vec<_> = targets.filter(|root| root.exists()).collect();
    assert!(!roots.is_empty(), "found no fuzz target");
    // Every crate of the product is one that the command embeds, or the command itself.
    let embedded = base.join("cargo-runq/embedded").read_dir().unwrap();
    roots.extend(embedded.map(|it| it.unwrap().path().join("src/lib.rs")));
    roots.push(base.join("cargo-runq/src/main.rs"));

    let found = circles(&base, &roots);
    let entry = |&(folder, members, _reason): &(&str, &str, _)| (folder.into(), members.into());
    let allowed: BTreeSet<_> = ALLOWED.iter().map(entry).collect();
    let new = found
        .difference(&allowed)
        .map(|it| format!("new circle: {it:?}\n"));
    let stale = allowed
        .difference(&found)
        .map(|it| format!("stale entry: {it:?}\n"));
    let faults: String = new.chain(stale).collect();
    assert!(faults.is_empty(), "\n{faults}");
}

#[test]
fn a_circle_is_found_however_its_import_is_written() {
    let base =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("circles-{}", std::process::id()));
    fs::create_dir_all(base.join("low")).unwrap();
    let write = |file, text| fs::write(base.join(file), text).unwrap();
    write("lib.rs", "mod high; mod low; pub use high::High;");
    write("high.rs", "use crate::low::Low; pub struct High(Low);");
    write("low/mod.rs", "mod a; mod b; pub use a::Low;");
    let found = |a, b| {
        write("low/a.rs", a);
        write("low/b.rs", b);
        let circles = circles(&base, &[base.join("lib.rs")]).into_iter();
        circles.map(|(_, members)| members).collect::<Vec<_>>()
    };
    for a in [
        "pub struct Low; use crate::high::High;",
        "pub struct Low; use crate::{high::{High as Other}};",
        "pub struct Low(super::super::High);",
        "pub struct Low(high::High); use crate::high::{self};",
        "pub struct Low(High); use crate::*;",
        "pub struct Low; fn f() { assert!(crate::High::is_up()) }",
    ] {
        assert_eq!(found(a, ""), ["high.rs low", "high.rs low/a.rs"], "{a}");
    }
    assert_eq!(
        found("pub struct Low;", "use crate::High;"),
        ["high.rs low"]
    );
    for a in [
        "pub struct Low; pub use crate::High;",
        "pub struct Low; #[cfg(test)] mod tests { use crate::High; }",
    ] {
        assert_eq!(found(a, ""), [""; 0], "{a}");
    }
    fs::remove_dir_all(&base).unwrap();
}
