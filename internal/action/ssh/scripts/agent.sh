# What refit does on a node. It is called with a verb, the name of the work, and a number.
#
# NAME.claim is a link, since one is made with its content in a single step, and only once.
# It reads "forbidden", or has the boot ID and process ID of the runner. It outlasts the
# folder NAME, so that removed work can't start.

# Tests put a folder in place of the machine.
root=${REFIT_ROOT-}
base=$HOME/.local/state/refit
[ "$(id -u)" != 0 ] || base=$root/var/lib/refit
name=$2 number=$3
dir=$base/$name claim=$base/$name.claim
read -r boot <"$root/proc/sys/kernel/random/boot_id" || exit

say() { printf '\nrefit-says %s\n' "$*"; }
fail() { echo "$*" >&2; exit 1; }
flush() { sync "$@" 2>/dev/null || sync; }
pause() { sleep 0.2 2>/dev/null || sleep 1; }
has_systemd() { [ -d "$root/run/systemd/system" ]; }
make_base() { mkdir -p "$base" && chmod 700 "$base" || exit; }
is_forbidden() { [ "$(readlink "$claim")" = forbidden ]; }

# load_env exports the variables on its input, up to an empty line.
load_env() {
	while IFS= read -r REFIT_LINE && [ -n "$REFIT_LINE" ]; do
		REFIT_LINE=$(printf '%b.' "$REFIT_LINE")
		export "${REFIT_LINE%.}"
	done
}

# The input, if the number isn't 0, is a preset's checks in the form that prepare takes. They leave no record.
# The name says who may run them: root, or anyone.
do_check() {
	for program in setsid readlink tail; do
		command -v $program >/dev/null || fail "the node has no $program"
	done
	say user "$(id -u)"
	[ "$number" != 0 ] && { [ "$name" = anyone ] || [ "$(id -u)" = 0 ]; } || return 0
	set -- "$(command -v sh)" "$(command -v cat)"
	load_env
	"$1" -c "$("$2")" </dev/null 2>&1 || true
}

# The input is variables, one to a line, an empty line, and the script. The number is their size.
do_prepare() {
	make_base
	# Nothing else removes old claims, or what a node kept because it was away at the end of its work.
	find "$base" -maxdepth 1 -name 'refit-*.claim' -mtime +30 | while read -r old; do
		rm -rf "${old%.claim}" && rm -f "$old"
	done
	new=$dir.$$
	trap 'rm -rf "$new"' EXIT
	mkdir "$new" || exit
	while IFS= read -r line && [ -n "$line" ]; do printf '%s\n' "$line"; done >"$new/env"
	cat >"$new/script" && printf '%s\n' "$REFIT_AGENT" >"$new/agent" || exit
	[ "$(cat "$new/env" "$new/script" | wc -c)" -eq "$number" ] || fail "the script did not arrive whole"
	flush "$new"/* "$new"
	[ -d "$dir" ] || [ -L "$claim" ] || mv "$new" "$dir" || exit
	if is_forbidden; then rm -rf "$dir"; fi
	say done
}

# The runner makes the claim itself, so no dropped connection can leave one with nothing behind it.
do_start() {
	if [ -d "$dir" ] && [ ! -L "$claim" ]; then
		set -- sh "$dir/agent" run "$name" "$number"
		if has_systemd && [ "$(id -u)" = 0 ]; then
			# In a scope of its own, the work survives a restart of sshd or of the kubelet.
			set -- systemd-run --quiet --scope --unit "$name-$$" "$@"
		fi
		setsid "$@" </dev/null >>"$dir/log" 2>&1 &
		while [ ! -L "$claim" ] && is_alive $!; do pause; done
		[ -L "$claim" ] || fail "the script could not be started: $(tail -n 5 "$dir/log")"
	fi
	say done
}

is_alive() { [ -e "/proc/$1" ] && ! grep -qs '^State:.Z' "/proc/$1/status"; }

# The number is the timeout in seconds.
do_run() {
	ln -s "$boot $$" "$claim" 2>/dev/null || exit 0
	flush "$base"
	setsid sh "$dir/agent" script "$name" 0 &
	script=$!
	setsid sh "$dir/agent" limit "$name" "$number" $script &
	limit=$!
	wait $script
	status=$?
	kill -KILL $limit -$limit 2>/dev/null
	if [ -e "$dir/late" ]; then
		kill -KILL -$script 2>/dev/null
		status=late
	elif [ $status -gt 128 ]; then
		sleep 2 # if the signal came from a shutdown, the runner's own is on its way
	fi
	echo $status >"$dir/ending" && flush "$dir/ending" && mv "$dir/ending" "$dir/ended" && flush "$dir"
}

do_limit() {
	sleep "$number" || exit
	true >"$dir/late" # the folder may be gone, and a : that fails would end the shell
	kill -TERM "-$4"
	sleep 10
	kill -KILL "-$4"
}

do_script() {
	read -r line <"$dir/script"
	case $line in
	'#!'*) set -f -- ${line#??} "$dir/script" ;;
	*) set -- "$(command -v sh)" -e "$dir/script" ;;
	esac
	exec 3<"$dir/env"
	rm "$dir/env"
	load_env <&3
	exec "$@" 3<&-
}

phase() {
	if ! runner=$(readlink "$claim"); then
		if [ -d "$dir" ]; then echo prepared; else echo missing; fi
		return
	fi
	# The runner is looked for first, since it records the end before it goes.
	alive=$(grep -ls "$name" "/proc/${runner#* }/cmdline")
	if [ "$runner" = forbidden ]; then echo forbidden
	elif [ ! -d "$dir" ]; then echo missing
	elif [ -s "$dir/ended" ]; then echo "ended $(cat "$dir/ended")"
	elif [ "${runner% *}" != "$boot" ]; then echo rebooted
	elif [ -n "$alive" ]; then echo running
	elif has_systemd && [ "$(systemctl is-system-running 2>/dev/null)" = stopping ]; then echo running
	else echo lost
	fi
}

# The number is how many seconds to wait for running work to end.
do_inspect() {
	end=$(($(date +%s) + number))
	while now=$(phase) && [ "$now" = running ] && [ "$(date +%s)" -lt $end ]; do pause; done
	say "$now"
	tail -c 65536 "$dir/log" 2>/dev/null || true
}

# The number is how many bytes of the output to pass over. The answer is its size.
do_read() {
	say "$(wc -c <"$dir/log")"
	tail -c "+$((number + 1))" "$dir/log" | head -c 524288
}

do_forbid() {
	make_base
	ln -s forbidden "$claim" 2>/dev/null || [ -L "$claim" ] || fail "$claim could not be made"
	flush "$base"
	say done
}

do_remove() { do_forbid && rm -rf "$dir"; }

"do_$1" "$@"
