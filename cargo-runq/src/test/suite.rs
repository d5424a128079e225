//! Builds the test binaries and lists their tests, as plain data.

use std::collections::BTreeSet;
use std::fmt;
use std::io::BufReader;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Artifact, Message, Package};

use crate::build::{Build, Kind};
use crate::hooks::{Hook, Launch};
use crate::{manifest, shell, tool};

/// Cargo's options that choose targets. With any of them, `cargo test` runs no doc tests.
pub const TARGET_OPTIONS: [&str; 10] = [
    "--all-targets",
    "--bench",
    "--benches",
    "--bin",
    "--bins",
    "--example",
    "--examples",
    "--lib",
    "--test",
    "--tests",
];

pub struct Suite {
    pub tests: Vec<Test>,
    /// The packages whose doc tests `cargo test` would have run too.
    pub packages_with_doc_tests: Vec<String>,
}

pub struct Test {
    /// libtest's name for it. A binary with a custom harness is one test, named after its target.
    pub name: String,
    pub is_ignored: bool,
    /// If it stands for several tests that run in one process, their names, in libtest's order.
    pub members: Vec<String>,
    pub binary: Arc<Binary>,
}

pub struct Binary {
    pub package: String,
    pub target: String,
    /// `lib`, `bin`, `test`, `bench` or `example`.
    pub kind: &'static str,
    pub has_custom_harness: bool,
    pub launch: Launch,
    pub program: PathBuf,
    /// The workspace's folder, from which the paths of its panics start.
    pub root: PathBuf,
    /// Whether its atomic operations call the harness.
    pub is_instrumented: bool,
    /// Whether its plain accesses do too.
    pub is_weak: bool,
    /// Whether its `tokio` is the project's own, and not ours.
    pub keeps_tokio: bool,
    pub workspace_crates: BTreeSet<String>,
    /// Once a search has made it.
    pub functions: Mutex<Option<FunctionList>>,
}

/// The file that lists a binary's functions for the harness.
#[derive(Clone)]
pub struct FunctionList {
    pub path: PathBuf,
    /// Whether one of the workspace's is in a crate with a fence in assembly.
    pub is_fenced: bool,
}

/// Builds what `cargo test` would, with cargo's progress and diagnostics in sight.
fn compile(build: &Build) -> Result<Vec<Artifact>> {
    ensure!(
        !build.arguments.has(&["--message-format"]),
        "`--message-format` needs `--no-run`; for the tests' results in JSON, use `--report`"
    );
    let mut cargo = build.cargo("test", Hook::Runner)?;
    cargo.args(["--no-run", "--message-format=json-render-diagnostics"]);
    let mut cargo = cargo
        .stdout(Stdio::piped())
        .spawn()
        .context("could not start cargo")?;
    let stdout = BufReader::new(cargo.stdout.take().expect("it is piped"));
    let mut artifacts = Vec::new();
    for message in Message::parse_stream(stdout) {
        if let Message::CompilerArtifact(artifact) = message? {
            artifacts.push(artifact);
        }
    }
    ensure!(cargo.wait()?.success(), "could not build the tests");
    artifacts.retain(|it| it.profile.test);
    Ok(artifacts)
}

fn member<'a>(build: &'a Build, artifact: &Artifact) -> Option<&'a Package> {
    let manifest = build.real_path(artifact.manifest_path.as_ref());
    let mut packages = build.project.metadata.packages.iter();
    packages.find(|it| it.manifest_path == manifest)
}

impl Suite {
    pub fn build(build: &Build) -> Result<Self> {
        let built = compile(build)?;
        shell::status_if_slow("Listing", "the tests", || Self::list(build, &built))
    }

    fn list(build: &Build, built: &[Artifact]) -> Result<Self> {
        for artifact in built.iter().filter(|_| build.kind != Kind::Plain) {
            // Cargo gives development dependencies, such as the harness, only to members.
            ensure!(
                member(build, artifact).is_some(),
                "`{}` is not in a member of this workspace, so it cannot be searched\n\
                 Search it from its own folder, or run its tests once with `--real`.",
                artifact.target.name
            );
        }
        let chooses_targets = build.arguments.has(&TARGET_OPTIONS);
        let (mut tests, mut documented) = (Vec::new(), BTreeSet::new());
        for launch in launches(build, chooses_targets)? {
            let program = launch.words.last().map(|it| launch.cwd.join(it));
            let is_program = |it: &&Artifact| it.executable.clone().map(Into::into) == program;
            let artifact = built.iter().find(is_program);
            let artifact = artifact.context("cargo ran a test binary that it had not built")?;
            tests.extend(Binary::new(build, artifact, launch)?.tests()?);
        }
        for artifact in built.iter().filter(|_| !chooses_targets) {
            let package = member(build, artifact);
            let package = package.filter(|it| it.targets.iter().any(|it| it.doctest));
            documented.extend(package.map(|it| it.name.to_string()));
        }
        Ok(Self {
            tests,
            packages_with_doc_tests: documented.into_iter().collect(),
        })
    }
}

impl Test {
    /// Stands for these tests of one binary, of which there must be some.
    pub fn together(tests: &[&Self]) -> Self {
        let names = Vec::from_iter(tests.iter().map(|it| it.name.clone()));
        Self {
            name: names.join(" "),
            is_ignored: false,
            members: if names.len() > 1 { names } else { Vec::new() },
            binary: tests[0].binary.clone(),
        }
    }

    /// The command that runs this test alone, even if it is ignored, with its output uncaptured.
    pub fn command(&self) -> Command {
        let mut command = self.binary.launch.command();
        for name in runq_exec_search::variables::NAMES {
            command.env_remove(name);
        }
        if !self.binary.has_custom_harness {
            command
                .args(self.members.is_empty().then_some(&self.name))
                .args(&self.members);
            command.args(["--exact", "--include-ignored", "--nocapture"]);
        }
        command
    }
}

impl Binary {
    fn new(build: &Build, artifact: &Artifact, launch: Launch) -> Result<Arc<Self>> {
        // Another test or example is not linked in, and may be named after a dependency that is.
        let targets = (build.project.members().flat_map(|(_, it)| &it.targets))
            .filter(|it| manifest::kind(it) == "lib" || it.name == artifact.target.name);
        let manifest = manifest::read(artifact.manifest_path.as_ref())?;
        let package = manifest
            .get("package")
            .and_then(|it| it.get("name")?.as_str());
        Ok(Arc::new(Self {
            package: package.unwrap_or_default().to_owned(),
            target: artifact.target.name.clone(),
            kind: manifest::kind(&artifact.target),
            has_custom_harness: manifest::has_custom_harness(&manifest, &artifact.target),
            launch,
            program: artifact.executable.clone().unwrap_or_default().into(),
            root: build.project.root.clone(),
            is_instrumented: build.kind.is_instrumented(),
            is_weak: build.kind == Kind::Weak,
            keeps_tokio: build.keeps_tokio,
            workspace_crates: targets.map(|it| it.name.replace('-', "_")).collect(),
            functions: Mutex::default(),
        }))
    }

    fn tests(self: Arc<Self>) -> Result<Vec<Test>> {
        let (names, ignored) = match self.has_custom_harness {
            true => (BTreeSet::from([self.target.clone()]), BTreeSet::new()),
            false => (self.names(&[])?, self.names(&["--ignored"])?),
        };
        let test = |name| Test {
            is_ignored: ignored.contains(&name),
            members: Vec::new(),
            name,
            binary: self.clone(),
        };
        Ok(names.into_iter().map(test).collect())
    }

    fn names(&self, options: &[&str]) -> Result<BTreeSet<String>> {
        let mut command = self.launch.command();
        let output = command
            .args(["--list", "--format=terse"])
            .args(options)
            .output();
        let output = output.with_context(|| format!("could not start the tests of {self}"))?;
        ensure!(
            output.status.success(),
            "could not list the tests of {self}, which ended with {}\n{}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        );
        let name = |line: &str| {
            let name = line
                .strip_suffix(": test")
                .or(line.strip_suffix(": benchmark"));
            name.map(str::to_owned)
        };
        Ok(String::from_utf8_lossy(&output.stdout)
            .lines()
            .filter_map(name)
            .collect())
    }
}

impl fmt::Display for Binary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            package,
            target,
            kind,
            ..
        } = self;
        match *kind {
            "lib" => write!(formatter, "{package}"),
            "test" => write!(formatter, "{package}::{target}"),
            _ => write!(formatter, "{package}::{kind}/{target}"),
        }
    }
}

/// Has cargo start each binary through the recorder, since only cargo knows the whole environment.
fn launches(build: &Build, chooses_targets: bool) -> Result<Vec<Launch>> {
    let mut cargo = build.cargo("test", Hook::Recorder)?;
    if !chooses_targets {
        cargo.arg("--tests");
    }
    let output = tool::output(&mut cargo)?;
    let records = output
        .lines()
        .filter(|line| line.starts_with(r#"{"words":"#));
    Ok(records
        .map(serde_json::from_str)
        .collect::<Result<_, _>>()?)
}
