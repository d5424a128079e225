#!/usr/bin/env bash
# Times clean builds of one small program on runq-exec and on tokio, and prints a Markdown table.
# Usage: build-time.sh [ROUNDS [PROFILE...]]. The defaults are 3 rounds of dev and release.
set -euo pipefail
export LC_ALL=C

rounds=${1:-3}
profiles=("${@:2}")
((${#profiles[@]})) || profiles=(dev release)
if [[ ! $rounds =~ ^[1-9][0-9]*$ ]]; then
    echo "usage: $0 [ROUNDS [PROFILE...]], where ROUNDS is 1 or more, not '$rounds'" >&2
    exit 2
fi

library=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# A compiler cache or a shared directory would make the builds less than clean.
export RUSTC_WRAPPER=
unset CARGO_TARGET_DIR CARGO_BUILD_TARGET_DIR CARGO_BUILD_BUILD_DIR

# project CRATE ATTRIBUTE ARGUMENTS-OF-CARGO-ADD...
project() {
    local crate=$1 attribute=$2
    cargo new --quiet --vcs none --name program "$crate"
    cat >"$crate/src/main.rs" <<RUST
#[$attribute]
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
    (cd "$crate" && cargo add --quiet "${@:3}" && cargo fetch --quiet)
}

project runq_exec 'runq_exec::main' --path "$library"
project tokio 'tokio::main(flavor = "current_thread")' \
    tokio@1 --features rt,macros,net,time,signal,sync,test-util

# Appends "CRATE WALL USER SYSTEM" to the profile's samples.
sample() {
    local crate=$1 profile=$2 TIMEFORMAT="$1 %R %U %S"
    rm -rf "$crate/target"
    # Cargo would build a path dependency incrementally, which it never does for a published one.
    { time CARGO_INCREMENTAL=0 cargo build --quiet --offline --profile "$profile" \
        --manifest-path "$crate/Cargo.toml" 2>&3; } 3>&2 2>>"$profile.samples"
}

echo "$(rustc --version), $(cd tokio && cargo tree --offline --depth 0 --package tokio)," \
    "$(getconf _NPROCESSORS_ONLN) processors, best of $rounds."
echo
echo '| Clean build | Unit | runq-exec | tokio | Ratio | Target |'
echo '|---|---|--:|--:|--:|---|'
for profile in "${profiles[@]}"; do
    for ((round = 0; round < rounds; round++)); do
        if ((round % 2)); then order=(tokio runq_exec); else order=(runq_exec tokio); fi
        for crate in "${order[@]}"; do sample "$crate" "$profile"; done
    done
    awk -v profile="$profile" '
        function keep(best, crate, time) { if (!(crate in best) || time < best[crate]) best[crate] = time }
        function row(kind, best, ratio) {
            ratio = best["tokio"] / best["runq_exec"]
            printf "| %s, %s | s | %.1f | %.1f | %.2f× | 1×: %s |\n", profile, kind,
                best["runq_exec"], best["tokio"], ratio, (ratio >= 1 ? "met" : "**missed**")
        }
        { keep(wall, $1, $2); keep(cpu, $1, $3 + $4) }
        END { row("wall time", wall); row("CPU time", cpu) }
    ' "$profile.samples"
done
