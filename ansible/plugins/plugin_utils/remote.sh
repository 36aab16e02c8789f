# shellcheck shell=sh
# The one command that runs on a host. Its lines that start with @@ are for the action plugin.
# Standard input holds $binary_bytes of alloy-host, $source_bytes of Alloy, and then the spec.
set -eu
amd64_digest=$1 arm64_digest=$2 binary_bytes=$3 source_bytes=$4 flag=$5
shift 5

export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
kept=/usr/local/bin/alloy-host
binary=$kept source=/var/cache/alloy-host-upload receipts=/var/lib/alloy-host stage=

say() { echo "@@ $*"; }
receive() { dd of="$2" bs=1M count="$1" iflag=count_bytes,fullblock status=none; }

has_digest() { [ -f "$1" ] && sum=$(sha256sum "$1") && [ "${sum%% *}" = "$digest" ]; }

# True if only root can change these paths. A link's mode is 777, so a link fails.
only_root_writes() {
    unsafe=$(find "$@" -maxdepth 0 \( ! -uid 0 -o -perm /022 \)) && [ -z "$unsafe" ]
}

# In a sticky directory nobody else can move ours. Hardened hosts mount some of these noexec.
make_stage() {
    for parent in /var/tmp /tmp /var/lib; do
        [ -n "$(find $parent -maxdepth 0 -uid 0 -perm -1000)" ] || only_root_writes $parent || continue
        stage=$(mktemp -d $parent/alloy-host.XXXXXX) || continue
        if install -m 700 /dev/null "$stage/alloy-host" && [ -x "$stage/alloy-host" ]; then return; fi
        rm -r "$stage"
    done
    echo "none of /var/tmp, /tmp and /var/lib can hold a program" >&2
    exit 1
}

clean_up() {
    [ ! -e /usr/bin/alloy ] || say alloy present
    [ -z "$stage" ] || rm -rf "$stage"
    [ "$source_bytes" = 0 ] || rm -f "$source"
    # Ansible takes input that is left unread for a broken connection.
    cat >/dev/null
}
trap clean_up EXIT
trap 'exit 1' HUP INT TERM PIPE

machine=$(uname -m)
case $machine in
x86_64) architecture=amd64 digest=$amd64_digest ;;
aarch64) architecture=arm64 digest=$arm64_digest ;;
*) architecture=$machine digest= ;;
esac
say architecture "$architecture"

# With the flag off and nothing to take away, there is no need for the binary.
if [ "$flag" = off ] && [ ! -e $receipts ] &&
    ! grep -qs '^# MANAGED BY the grafana_alloy role' /etc/systemd/system/alloy.service &&
    ! has_digest $binary; then
    say untouched
    exit
fi

place=safe
only_root_writes / /usr /usr/local /usr/local/bin || place=unsafe
say place $place
if [ "$binary_bytes" != 0 ]; then
    make_stage
    binary=$stage/alloy-host
    receive "$binary_bytes" "$binary"
    has_digest "$binary" || { echo "alloy-host arrived with the wrong sha256" >&2 && exit 1; }
elif ! { [ $place = safe ] && [ -x $binary ] && only_root_writes $binary && has_digest $binary; }; then
    say needs binary
    exit
fi

# One that a killed run left behind may be cut short.
if [ "$1" = apply ] && [ -e $source ]; then rm $source; fi
if [ "$source_bytes" != 0 ]; then (umask 077 && receive "$source_bytes" $source); fi

say report
status=0
"$binary" "$@" -f - --format json || status=$?
say exit $status

# Only now does our own binary come or go, so that a refusal changes nothing.
if [ $status != 0 ] || [ "$1" = preflight ]; then exit; fi
if [ "$flag" = off ] && [ -e $kept ]; then
    if [ "$1" = apply ]; then rm $kept; fi
    say binary remove
elif [ "$flag" = on ] && [ $place = safe ] && [ "$binary" != $kept ]; then
    if [ "$1" = apply ]; then
        install -m 755 "$binary" $kept.new || { rm -f $kept.new && exit 1; }
        mv -T $kept.new $kept
    fi
    say binary write
fi
