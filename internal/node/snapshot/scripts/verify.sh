# Tells a whole snapshot from a damaged one, by what the file itself shows.

# etcdutl is the program that reads an etcd snapshot, if one was found. wanted is the format that a preset saves.
etcdutl= wanted=

verify() {
	[ -f "$file" ] && [ ! -L "$file" ] && [ -s "$file" ] || fail "Nothing was saved: there is no file with content at $file."
	case $(hex -N 20 "$file") in
	????????????????????????????????edda0ced | ????????????????????????????????ed0cdaed) format=etcd ;;
	53514c69746520666f726d6174203300*) format=sqlite ;;
	*) format=unknown ;;
	esac
	[ "$format" = "${wanted:-$format}" ] || fail "The snapshot is damaged: it doesn't start as one of $wanted does."
	fact format $format
	[ $format = unknown ] || verify_$format
}

# etcd ends a snapshot with the SHA-256 of all before it. A restore refuses one where that is wrong, but snapshot status doesn't look.
verify_etcd() {
	body=$(($(size_of "$file") - 32))
	[ $((body % 512)) = 0 ] || fail "The snapshot is damaged: it lacks etcd's integrity hash, so it was cut short, or copied from the data folder."
	[ "$(head -c $body "$file" | sha256)" = "$(tail -c 32 "$file" | hex)" ] || fail "The snapshot is damaged: it doesn't match its integrity hash."
	fact hash ok
	[ -n "$etcdutl" ] || return 0
	"$etcdutl" snapshot status "$file" --write-out json >"$scratch/status" || fail "The snapshot is damaged: etcd's own tool can't read it."
	keys=$(sed -n 's/.*"totalKey":\([0-9]*\).*/\1/p' "$scratch/status")
	[ "${keys:-0}" -gt 0 ] || fail "The snapshot has no keys."
	fact keys "$keys"
}

has_sqlite() { has sqlite3 || python3 -c 'import sqlite3' 2>/dev/null; }

# sql DATABASE STATEMENT prints the first column.
sql() {
	if has sqlite3; then
		sqlite3 -init /dev/null -batch -bail -cmd '.timeout 30000' "$1" "$2"
	else
		python3 -c '
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], timeout=30, isolation_level=None)
for row in db.execute(sys.argv[2]): print(row[0])
db.close()' "$1" "$2"
	fi
}

verify_sqlite() {
	has_sqlite || return 0
	[ "$(sql "$file" 'PRAGMA integrity_check')" = ok ] || fail "The snapshot is damaged: it fails SQLite's integrity check."
	fact integrity ok
}
