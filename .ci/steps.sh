# Sourced by the scripts here. It goes to the repository's root, and gives them `step`.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# A CI job never builds a second time, and this data would be a quarter of its disk.
[[ -z ${CI:-} ]] || export CARGO_INCREMENTAL=0

# Runs its arguments, and says how long that took.
step() {
    local start=$SECONDS status=0
    printf '\n==> %s\n' "$*"
    "$@" || status=$?
    printf '<== %d s: %s\n' $((SECONDS - start)) "$*"
    return $status
}

# Builds the command and exports its path as CARGO_RUNQ, unless that is set.
need_command() {
    [[ -z ${CARGO_RUNQ:-} ]] || return 0
    cargo build --package=cargo-runq
    CARGO_RUNQ=$(realpath "${CARGO_TARGET_DIR:-target}/debug/cargo-runq")
    export CARGO_RUNQ
}
