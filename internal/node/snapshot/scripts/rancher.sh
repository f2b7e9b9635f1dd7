# For k3s and RKE2, whose name refit puts in platform. DATA_DIR is the user's.

find_source() {
	is_the_node || return 0
	if ! program=$(command -v "$platform"); then
		problem "It has no $platform." "Use the preset or the script that fits this node."
		return
	fi
	settings=$root/etc/rancher/$platform/config.yaml
	data=$(cat "$settings" "$settings".d/*.y*ml 2>/dev/null | tr -d '\r' | sed -n "s/^ *[\"']\{0,1\}data-dir[\"']\{0,1\}: *[\"']\{0,1\}\([^\"'#]*[^\"'# ]\).*/\1/p" | tail -n 1)
	data=${DATA_DIR:-${data:-$root/var/lib/rancher/$platform}}
	db=$data/server/db
	# The file of an earlier datastore may still be there, so only one that is in use counts.
	if process=$(holder_of "$db/etcd/member/snap/db" "\($platform\|etcd\)") && [ -n "$process" ]; then
		wanted=etcd
		need_room_for "$db/etcd/member/snap/db"
	elif process=$(holder_of "$db/state.db" "$platform") && [ -n "$process" ]; then
		wanted=sqlite
		need_room_for "$db/state.db"
		has_sqlite || problem "Its datastore is SQLite, and it has neither sqlite3 nor python3 to copy that safely." "Install sqlite3 on the node."
	else
		problem "No $platform server is running there with etcd or SQLite in $db." \
			"If its data is in another folder, set DATA_DIR in env. For an external datastore, write a script."
	fi
}

save() {
	fact data "$data"
	fact program "$program"
	fact service "$(sed -n "s,.*/\($platform[^/]*\)\.service\$,\1,p" "$process/cgroup" 2>/dev/null | head -n 1)"
	save_$wanted
}

# The server's settings would apply too, so each that matters is given, in the spelling of its config.yaml.
# Its retention finds nothing under this name, and never sees the file again once it is moved.
save_etcd() {
	mkdir "$work/server" "$work/server/snapshots"
	"$program" etcd-snapshot save --data-dir "$data" --name "refit-$name" --etcd-snapshot-dir "$work/server/snapshots" \
		--etcd-snapshot-compress=false --etcd-s3=false
	set -- "$work/server/snapshots/refit-$name"-*[0-9]
	# It ends well even if the server has failed.
	[ $# = 1 ] && [ -f "$1" ] || fail "Nothing was saved: $platform wrote no snapshot to $work. See its server's log."
	mv "$1" "$file"
	rm -rf "$work/server"
}

save_sqlite() {
	(cd "$work" && sql "$db/state.db" "VACUUM INTO './snapshot.db'")
	keys=$(sql "$file" 'SELECT count(DISTINCT name) FROM kine')
	[ "$keys" -gt 0 ] || fail "The snapshot has no keys."
	fact keys "$keys"
}
