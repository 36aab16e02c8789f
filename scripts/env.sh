# shellcheck shell=bash
# Sourced by every script: goes to the checkout, and puts the tools of scripts/setup on PATH.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

export ALLOY_HOST_CACHE=${ALLOY_HOST_CACHE:-/var/cache/alloy-host-dev}
# The oldest Rust that we support, with a standard library for both architectures.
export RELEASE_RUST_VERSION=1.94.0
export RELEASE_RUST=$ALLOY_HOST_CACHE/rust-$RELEASE_RUST_VERSION
# Releases are linked against this glibc, which is RHEL 8's.
export OLDEST_GLIBC=2.28
export SYSROOTS=$ALLOY_HOST_CACHE/glibc-$OLDEST_GLIBC
export LAPTOP_RUST=$ALLOY_HOST_CACHE/rust-laptops
export TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}
export PATH=$ALLOY_HOST_CACHE/bin:$ALLOY_HOST_CACHE/python/bin:$PATH:/usr/sbin:$HOME/.cargo/bin:$RELEASE_RUST/bin

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

need_root() {
    [ "$(id -u)" = 0 ] || fail "this needs root, for test hosts: run \`sudo env PATH=\"\$PATH\" $0\`"
}

# Makes $1 the home of Ansible, and installs our collection there. Grafana's is on its path too.
# $2 is the directory of our tarball, by default that of ansible/build.
install_collection() {
    local tarball=("${2:-$TARGET_DIR/collection}"/decdn-alloy_host-*.tar.gz)
    [ -f "${tarball[0]}" ] || fail "there is no collection yet: run ansible/build"
    export ANSIBLE_HOME=$1 ANSIBLE_COLLECTIONS_PATH=$1/collections ANSIBLE_LOCAL_TEMP=$1/tmp
    rm -rf "$ANSIBLE_COLLECTIONS_PATH"
    ansible-galaxy collection install "${tarball[0]}" </dev/null 2>&1 | cat
    ANSIBLE_COLLECTIONS_PATH+=:$ALLOY_HOST_CACHE/their-collections
}

# Copies what cargo has compiled in $1 to $2: the dependencies, and nothing of our own crates.
copy_dependencies() (
    mkdir -p "$2"
    cd "$1" || exit
    find . \( -name '*alloy?host*' -o -name '*test?support*' \) -prune -o \
        -type f \( -path '*/.fingerprint/*' -o -path '*/build/*' -o -path '*/deps/lib*' \) \
        -exec cp --archive --parents --target-directory="$2" {} +
)

declare -A job_ids=()

# Runs a command in the background. Its output is shown whole once it has ended.
start_job() {
    local name=$1 log=$TARGET_DIR/logs/$1.log
    shift
    mkdir -p "${log%/*}"
    (
        SECONDS=0
        # Not in an `if`, which would turn `set -e` off inside the command.
        trap 'echo "--- $name: exit $? after $SECONDS s"' EXIT
        "$@"
    ) </dev/null >"$log" 2>&1 &
    job_ids[$name]=$!
}

# Waits for these jobs, by default for all, and fails if one of them did. What failed is shown last.
finish_jobs() {
    local name failed=()
    [ $# -gt 0 ] || set -- "${!job_ids[@]}"
    for name; do
        if wait "${job_ids[$name]}"; then cat "$TARGET_DIR/logs/$name.log"; else failed+=("$name"); fi
        unset "job_ids[$name]"
    done
    if [ ${#failed[@]} -gt 0 ]; then
        wait
        for name in "${failed[@]}"; do cat "$TARGET_DIR/logs/$name.log"; done
        fail "failed: ${failed[*]}"
    fi
}
