# Sourced by `.ci/aarch64`. It builds and boots an emulated aarch64 machine, for `ask guest`.
#
# qemu-user has no seccomp, so this is a whole system. A compiler would be far too slow in it, so
# there `cargo` and `rustc` ask the host, which cross-compiles into a shared folder.
source tests/aarch64/mail.sh

work=$(realpath -m "${CARGO_TARGET_DIR:-target}/aarch64")
rust=1.94.0
triple=aarch64-unknown-linux-gnu

install_tools() {
    local packages=(qemu-system-arm gcc-aarch64-linux-gnu libc6-dev-arm64-cross cpio jq) as_root=()
    if ! dpkg -s "${packages[@]}" &>/dev/null; then
        ((EUID == 0)) || as_root=(sudo)
        "${as_root[@]}" apt-get update -qq
        "${as_root[@]}" apt-get install -qqy --no-install-recommends "${packages[@]}"
    fi
    [[ -d $work/rust-$rust ]] ||
        micromamba create -qy -c conda-forge -p "$work/rust-$rust" "rust=$rust" "rust-std-$triple=$rust"
}

# Unpacks Debian's arm64 packages. apt gets lists of its own, so the host gains no architecture.
fetch_system() (
    [[ ! -d $work/debian ]] || exit 0
    rm -rf "$work/apt"
    mkdir -p "$work/apt/lists/partial"
    cd "$work/apt"
    touch status
    apt=(-o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o "Dir::State=$PWD" -o "Dir::State::status=$PWD/status" -o "Dir::Cache=$PWD")
    apt-get "${apt[@]}" update -qq
    kernel=$(apt-cache "${apt[@]}" depends linux-image-arm64 | sed -n 's/.*Depends: //p')
    apt-get "${apt[@]}" download -qq "$kernel" bash-static busybox-static libc6 libgcc-s1
    for package in *.deb; do dpkg-deb --extract "$package" all; done
    mv all "$work/debian"
)

pack_system() {
    local root=$work/root debian=$work/debian tool
    rm -rf "$root"
    mkdir -p "$root"/{bin,lib}
    cp -a "$debian"/lib/{aarch64-linux-gnu,ld-*} "$root/lib"
    (cd "$debian" && cp -r --parents lib/modules/*/kernel/{drivers/virtio,net/9p,fs/{9p,netfs,fscache}} "$root")
    cp "$debian/bin/busybox" "$CARGO_TARGET_DIR/$triple/debug/cargo-runq" "$root/bin"
    cp "$debian/bin/bash-static" "$root/bin/bash"
    for tool in cargo rustc; do cp tests/aarch64/tool "$root/bin/$tool"; done
    cp tests/aarch64/{init,mail.sh} "$root"
    declare -p work shared MAIL CARGO_HOME CARGO_TARGET_DIR CARGO_BUILD_TARGET >"$root/settings"
    (cd "$root" && find . | cpio --quiet -o -H newc) >"$work/initrd"
}

boot() {
    local index access folders=()
    for index in "${!shared[@]}"; do
        [[ ${shared[index]} == "$work"* ]] && access=off || access=on
        folders+=(-fsdev "local,id=folder$index,path=${shared[index]},security_model=none,readonly=$access"
            -device "virtio-9p-device,fsdev=folder$index,mount_tag=shared$index")
    done
    rm -rf "$MAIL"
    mkdir "$MAIL"
    {
        timeout 1h qemu-system-aarch64 -machine virt -cpu neoverse-n1 -smp 2 -m 2G -nodefaults -nic none \
            -display none -serial "file:$work/console" -no-reboot "${folders[@]}" \
            -kernel "$work"/debian/boot/vmlinuz-* -initrd "$work/initrd" -append 'quiet panic=-1' || true
        [[ -e $MAIL/closed ]] || cat "$work/console"
        touch "$MAIL/closed"
    } &
    serve host &
    trap 'touch "$MAIL/closed"; wait' EXIT
    ask guest uname -srm
}

mkdir -p "$work"
need_command
cp --remove-destination "$CARGO_RUNQ" "$work/cargo-runq"
step install_tools
step fetch_system

export PATH=$work/rust-$rust/bin:$PATH MAIL=$work/mail CARGO_HOME=${CARGO_HOME:-$HOME/.cargo}
export CARGO_TARGET_DIR=$work/target CARGO_BUILD_TARGET=$triple
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
shared=("$PWD" "$CARGO_HOME/registry" "$work" "$MAIL")
step cargo build --package=cargo-runq --config profile.dev.opt-level=1 --config profile.dev.debug=false
step pack_system
step boot
