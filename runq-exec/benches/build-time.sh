#!/usr/bin/env bash
# Prints the seconds that a clean debug build of one small program takes, on runq-exec or on tokio.
set -euo pipefail
export LC_ALL=C

case ${1:-} in
runq-exec)
    crate=runq_exec attribute=main
    dependency=(--path "$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)")
    ;;
tokio)
    crate=tokio attribute='main(flavor = "current_thread")'
    dependency=(tokio@1 --features rt,macros,net,time,signal,sync,test-util)
    ;;
*)
    echo "usage: $0 runq-exec|tokio" >&2
    exit 2
    ;;
esac

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# A compiler cache or a shared directory would make the build less than clean. And cargo would build
# a path dependency incrementally, which it never does for a published one.
export RUSTC_WRAPPER= CARGO_INCREMENTAL=0
unset CARGO_TARGET_DIR CARGO_BUILD_TARGET_DIR CARGO_BUILD_BUILD_DIR

cargo init --quiet --vcs none --name program
cat >src/main.rs <<RUST
#[$crate::$attribute]
async fn main() -> std::io::Result<()> {
    let listener = $crate::net::TcpListener::bind("127.0.0.1:0").await?;
    let accepting = $crate::spawn(async move { listener.accept().await.is_ok() });
    $crate::select! {
        _ = accepting => {}
        _ = $crate::signal::ctrl_c() => {}
        _ = $crate::time::sleep(std::time::Duration::from_millis(1)) => {}
    }
    Ok(())
}
RUST
cargo add --quiet "${dependency[@]}"
cargo fetch --quiet

TIMEFORMAT=%R
{ time cargo build --quiet --offline 2>&3; } 3>&2 2>&1
