# The start of every preset. One that upgrades defines check, which changes nothing, and upgrade. refit adds a call to run_as.
set -eu

# Tests put a folder in place of the machine, so every path starts with this.
root=${REFIT_ROOT-}
# sudo leaves some of these out.
PATH=$PATH:$root/usr/local/bin:$root/usr/sbin:$root/sbin:$root/opt/bin:$root/opt/rke2/bin
export LC_ALL=C

bare=${REFIT_VERSION-}
bare=${bare#[vV]}
version=v$bare
minor=$(echo "$bare" | cut -d. -f1,2)
checking=false
downgrade=${REFIT_DOWNGRADE:-false}

fail() { echo "$*" >&2; exit 1; }
has() { command -v "$1" >/dev/null; }
one_line() { tr '\t\n' '  ' | sed 's/  */ /g; s/ $//'; }

# problem CAUSE REMEDY ends an upgrade. A check goes on, to find the others.
problem() {
	$checking || fail "$1 $2"
	printf 'refit-problem\t%s\t%s\n' "$(echo "$1" | one_line)" "$2"
}

# run_as FUNCTION [ARGUMENT...] gives a function such as check or upgrade a folder for its own use, and calls after_failure if it fails.
run_as() {
	[ "$1" != check ] || checking=true
	scratch=$(mktemp -d)
	trap 'status=$?; set +e; rm -rf "$scratch"; [ $status = 0 ] || $checking || after_failure; exit $status' EXIT
	trap 'exit 1' HUP INT PIPE
	trap 'stopped=true; exit 143' TERM
	stopped=false
	"$@"
	if $checking; then echo refit-checked; fi
}
