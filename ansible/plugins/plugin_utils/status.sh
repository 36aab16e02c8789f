# shellcheck shell=sh
# The one command that asks a host for its status. It writes nothing.
# It runs the binary that installed Alloy, since another would report itself as drift.
set -eu
export ALLOY_HOST_SPELLING="$1"
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

# True if only root can change this file, and each directory above it.
only_root_writes() {
    while [ "$1" != / ]; do set -- "$(dirname "$1")" "$@"; done
    unsafe=$(find "$@" -maxdepth 0 \( ! -uid 0 -o -perm /022 \)) && [ -z "$unsafe" ]
}

echo "@@ time $(date +%s)"
for binary in /usr/local/bin/alloy-host /usr/bin/alloy-host /usr/libexec/alloy-host/alloy-host; do
    if [ -x $binary ] && only_root_writes $binary; then
        echo "@@ report"
        status=0
        $binary status --format json || status=$?
        echo "@@ exit $status"
        exit
    fi
done
if [ -e /var/lib/alloy-host ]; then echo "@@ absent binary"; else echo "@@ absent all"; fi
