# shellcheck shell=bash disable=SC2030,SC2031
# Sourced by scripts/test: reads the parts of the third tier, which are the files in scripts/parts.

all_parts=(scripts/parts/*.sh)
all_parts=("${all_parts[@]##*/}")
all_parts=("${all_parts[@]%.sh}")

# A change to one of these can affect every part.
common_inputs=(Cargo.{lock,toml} scripts/{alloy,env.sh,parts.sh,requirements.txt,run-ignored,setup,test}
    tests/{hosts,stand-in,support} tools/alloy)

# Runs a command in a subshell that has the settings of the part $1. These are the defaults.
# shellcheck disable=SC2034,SC2317
in_part() (
    part=$1
    job_ids=()
    about=$part
    tools=()
    inputs=()
    needs_release=false
    is_too_slow_for_ci=
    prepare() { :; }
    check() { :; }
    check_alone() { :; }
    # shellcheck source=/dev/null
    . "scripts/parts/$part.sh"
    "${@:2}"
)

print_about() { echo "$about"; }
print_tools() { echo "${tools[@]}"; }
print_why_too_slow() { echo "$is_too_slow_for_ci"; }
uses_release() { $needs_release; }

# Prints the file that records a pass with the part's present inputs. Fails if it can't read them all.
print_record() {
    local digest files tests paths
    # The files with the part's Rust tests are inputs too, wherever they are.
    mapfile -t tests < <(git grep --untracked -lF -e "--part $part\"" -- '*.rs')
    paths=("scripts/parts/$part.sh" "${common_inputs[@]}" "${inputs[@]}" "${tests[@]}")
    files=$(git ls-files --cached --others --exclude-standard --error-unmatch -- "${paths[@]}") || return
    digest=$({ rustc --version && sort -u <<<"$files" | xargs -d '\n' sha256sum; } | sha256sum) || return
    echo "$ALLOY_HOST_CACHE/passed/$part-${digest:0:20}"
}
