//! However a project depends on tokio or on the library, it is built on this executor.

use crate::fixture::{Fixture, run};

const TOKIO: &str = "tokio = { version = '1', features = ['full'] }";
const LIBRARY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../runq-exec");

/// Prints the crate that tokio's `Mutex` is from, which is `tokio` under plain cargo.
const MAIN: &str = r#"
    #[tokio::main]
    async fn main() {
        let task = tokio::spawn(async { std::any::type_name::<tokio::sync::Mutex<()>>() });
        print!("{}", task.await.unwrap().split("::").next().unwrap());
    }
"#;
const SWAPPED: &str = "runq_tokio_base";

#[test]
#[ignore = "builds a project"]
fn a_tokio_project_runs_unchanged_and_a_second_run_compiles_nothing() {
    let test = "#[tokio::test] async fn yields() { tokio::task::yield_now().await }";
    let project = Fixture::app(
        &format!("[dependencies]\n{TOKIO}"),
        &format!("{MAIN}{test}"),
    );
    project.cargo("run").prints("tokio");
    let before = project.stamps();
    project
        .runq("run --locked")
        .prints(SWAPPED)
        .never_says("warning");
    project.runq("test --real").exits(0).says("1 passed");
    project
        .runq("run --frozen")
        .prints(SWAPPED)
        .never_says("Compiling");
    assert_eq!(project.stamps(), before);
}

#[test]
#[ignore = "builds a project"]
fn tokio_may_be_renamed_inherited_or_only_a_dependencys() {
    let project = Fixture::empty();
    let workspace = "[workspace]\nmembers = ['crates/*']\nresolver = '3'\n[workspace.dependencies]";
    project.file("Cargo.toml", &format!("{workspace}\n{TOKIO}"));
    project.package(
        "crates/inherits",
        "inherits",
        "[dependencies]\ntokio.workspace = true",
    );
    project.file("crates/inherits/src/main.rs", MAIN);

    let renamed = "[dependencies]\nrt = { package = 'tokio', version = '1', features = ['full'] }";
    let main = MAIN
        .replace("tokio::main", "rt::main(crate = \"rt\")")
        .replace("tokio::", "rt::");
    project.package("crates/renames", "renames", renamed);
    project.file("crates/renames/src/main.rs", &main);

    project.package("../outside", "outside", &format!("[dependencies]\n{TOKIO}"));
    project.file(
        "../outside/src/lib.rs",
        &MAIN.replace("async fn", "pub async fn"),
    );
    let indirect = "[dependencies]\noutside = { path = '../../../outside' }";
    project.package("crates/indirect", "indirect", indirect);
    project.file(
        "crates/indirect/src/main.rs",
        "fn main() { outside::main() }",
    );

    let before = project.stamps();
    project.runq("run -p inherits").prints(SWAPPED);
    let ran = project.runq("run --manifest-path crates/renames/Cargo.toml");
    ran.prints(SWAPPED).never_says("Compiling tokio");
    run(project
        .command("run")
        .current_dir(project.root.join("crates/indirect")))
    .prints(SWAPPED);
    assert_eq!(project.stamps(), before);
}

#[test]
#[ignore = "builds a project"]
fn slow_locked_versions_and_patches_are_kept_and_an_old_tokio_is_upgraded() {
    let manifest = format!(
        "[dependencies]\n{TOKIO}\ncfg-if = '1'\nitoa = '1'\n\
         [patch.crates-io]\nitoa = {{ path = 'itoa' }}"
    );
    let project = Fixture::app(&manifest, &format!("use itoa::Patched as _;{MAIN}"));
    project.file(
        "itoa/Cargo.toml",
        "[package]\nname = 'itoa'\nversion = '1.0.99'",
    );
    project.file("itoa/src/lib.rs", "pub struct Patched;");
    project.cargo("update tokio --precise 1.40.0").exits(0);
    project.cargo("update mio --precise 1.0.2").exits(0);
    project.cargo("update cfg-if --precise 1.0.0").exits(0);
    let before = project.stamps();
    let ran = project.runq("run -v");
    ran.prints(SWAPPED)
        .says("Upgrading tokio v1.40.0 -> v1.47.0")
        .says("Upgrading mio v1.0.2 -> ")
        .says("cfg-if v1.0.0\n");
    assert_eq!(project.stamps(), before);
}

#[test]
#[ignore = "needs the registry"]
fn a_tokio_that_is_held_back_is_refused_with_the_cure() {
    for (requirement, version) in [("=1.40.0", "tokio 1.40.0"), ("0.2", "tokio 0.2.")] {
        let project = Fixture::app(&format!("[dependencies]\ntokio = '{requirement}'"), MAIN);
        let ran = project.runq("check");
        ran.exits(101)
            .says(version)
            .says("1.47.0 or later")
            .says("Allow a newer tokio");
    }
}

#[test]
#[ignore = "builds a project"]
fn slow_a_project_on_the_library_alone_runs() {
    let project = Fixture::app(
        &format!(
            "[dependencies.exec]\npackage = 'runq-exec'\npath = {LIBRARY:?}\nfeatures = ['tokio-io']"
        ),
        r#"#[exec::main] async fn main() { print!("{}", exec::spawn(async { 1 }).await.unwrap()) }
           #[exec::test] async fn yields() { exec::yield_now().await }"#,
    );
    project.runq("run").prints("1").never_says("warning");
    project.runq("test --real").exits(0).says("1 passed");
}

#[test]
#[ignore = "builds a project"]
fn slow_the_librarys_hyper_and_tokio_io_work_beside_reqwest() {
    let project = Fixture::app(
        &format!(
            "[dependencies]\n{TOKIO}\n\
             runq-exec = {{ path = {LIBRARY:?}, features = ['hyper', 'tokio-io'] }}\n\
             axum = {{ version = '0.8', default-features = false }}\n\
             reqwest = {{ version = '0.12', default-features = false }}"
        ),
        r#"use runq_exec::net::{TcpListener, TcpStream};
           use tokio::io::{AsyncReadExt, AsyncWriteExt};

           // The library's `spawn` would panic here if the build had two executors.
           #[tokio::main(flavor = "current_thread")]
           async fn main() {
               let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
               let address = listener.local_addr().unwrap();
               let app: axum::Router = axum::Router::new().fallback(async || "hello");
               runq_exec::spawn(runq_exec::hyper::serve(listener, app).into_future());

               let client = reqwest::Client::builder().no_proxy().build().unwrap();
               let response = client.get(format!("http://{address}")).send().await.unwrap();
               print!("{}", response.text().await.unwrap());

               let mut stream = TcpStream::connect(address).await.unwrap();
               stream.write_all(b"GET / HTTP/1.0\r\n\r\n").await.unwrap();
               let mut text = String::new();
               stream.read_to_string(&mut text).await.unwrap();
               print!(" {}", text.lines().last().unwrap());
           }

           #[runq_exec::test]
           async fn the_macros_reach_through_the_facade() {
               assert_eq!(runq_exec::join!(async { 1 }, async { 2 }), (1, 2));
           }"#,
    );
    project
        .runq("run")
        .prints("hello hello")
        .never_says("warning");
    project.runq("test --real").exits(0).says("1 passed");
}

#[test]
#[ignore = "needs the registry"]
fn a_path_override_of_tokio_is_refused() {
    let project = Fixture::app(&format!("[dependencies]\n{TOKIO}"), MAIN);
    let packages = project.cargo("metadata --format-version 1").stdout;
    let packages: serde_json::Value = serde_json::from_str(&packages).unwrap();
    let mut packages = packages["packages"].as_array().unwrap().iter();
    let manifest = packages.find(|it| it["name"] == "tokio").unwrap()["manifest_path"].to_string();
    let folder = manifest.replace("/Cargo.toml", "");
    project.file(".cargo/config.toml", &format!("paths = [{folder}]"));
    project
        .runq("check")
        .exits(101)
        .says("`paths` in cargo's config");
}
