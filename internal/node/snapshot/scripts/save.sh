# What every snapshot goes through. refit sets dir and name before this, and calls check or take after it.
# A source defines find_source, which changes nothing and sets needed, and save, which writes $file.

# The folder gets its name only once all in it is verified and on the disk.
final=$dir/$name
work=$dir/.refit-partial-$name
file=$work/snapshot.db
# needed is in MiB.
needed=1 facts= own_work=false
tab=$(printf '\t')
umask 077

# fact NAME VALUE tells refit what it needs for its report.
fact() { facts=$facts$tab$1=$2; }
size_of() { wc -c <"$1" | tr -d ' '; }
hex() { od -An -v -tx1 "$@" | tr -d ' \n'; }
sha256() { if has sha256sum; then sha256sum; else shasum -a 256; fi | cut -d' ' -f1; }
flush() { sync "$@" 2>/dev/null || sync; }

# need_room_for FILE leaves as much again, since the datastore may be on the same disk, and stops when that is full.
need_room_for() { needed=$(($(size_of "$1") / 1048576 * 2 + 100)); }

# holder_of FILE COMMAND prints the folder in /proc of the process that has the file open. Any pod can take a name.
holder_of() {
	for comm in $(grep -ls "^$2" "$root"/proc/[0-9]*/comm); do
		for fd in "${comm%/comm}"/fd/*; do
			if [ "$fd" -ef "$1" ]; then
				echo "${comm%/comm}"
				return
			fi
		done
	done
}

check() {
	for program in head tail od wc df find; do
		has $program || problem "It has no $program." "Install it."
	done
	has sha256sum || has shasum || problem "It has no sha256sum." "Install it."
	find_source
	folder=$dir
	while [ ! -e "$folder" ]; do folder=$(dirname "$folder"); done
	if [ ! -d "$folder" ] || [ ! -w "$folder" ]; then
		problem "$folder is not a folder that refit can write to." "Name another in dir, or run as a user who can."
		return
	fi
	free=$(df -Pk "$folder" | tail -n 1 | { read -r _ _ _ free _ && echo $((free / 1024)); })
	[ "$free" -ge "$needed" ] || problem "The disk of $dir has $free MiB free, and the snapshot needs $needed." "Make room there, or name another folder in dir."
}

# take passes its arguments on to save.
take() {
	check
	[ ! -e "$final" ] || fail "$final exists already, and is left as it is."
	mkdir -p "$dir"
	# Only a crash leaves one of these behind.
	find "$dir/" -maxdepth 1 -type d -name '.refit-partial-*' -mtime +1 -exec rm -rf {} + || true
	mkdir "$work"
	own_work=true
	save "$@"
	verify
	chmod 600 "$file"
	bytes=$(size_of "$file") sum=$(sha256 <"$file")
	echo "$sum  snapshot.db" >"$work/SHA256SUMS"
	flush "$work"/* "$work"
	mv "$work" "$final"
	flush "$dir"
	fact name "$name"
	fact bytes "$bytes"
	fact sha256 "$sum"
	fact host "$(uname -n)"
	printf '\nrefit-result%s\n' "$facts" >&9
}

after_failure() { ! $own_work || rm -rf "$work"; }
