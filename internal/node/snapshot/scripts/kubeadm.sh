# A node seldom has etcdctl, and etcd's image has no shell. But the image has etcdctl, which needs
# no libraries. So this runs that one from the node, which works with every container runtime.

manifests=$root/etc/kubernetes/manifests
wanted=etcd

# flag NAME prints the value that etcd's manifest gives it.
flag() { sed -n "s/^ *- *[\"']\{0,1\}--$1=\([^\"']*\).*/\1/p" "$manifests/etcd.yaml" | tail -n 1; }

# tool NAME prefers the one beside etcd, which has the same version.
tool() {
	for candidate in "$process/root$(dirname "$(readlink "$process/exe")")/$1" "$process/root/usr/local/bin/$1" "$(command -v "$1")"; do
		if [ -n "$candidate" ] && "$candidate" version >/dev/null 2>&1; then
			echo "$candidate"
			return
		fi
	done
}

# client_url is one that etcd's certificate is for, which "every address" is not.
client_url() { flag listen-client-urls | cut -d, -f1 | sed 's,//0\.0\.0\.0:,//127.0.0.1:,; s,//\[::\]:,//[::1]:,'; }

# Many a profile sets these, and etcdctl refuses a flag that is also given as a variable.
unset ETCDCTL_API ETCDCTL_ENDPOINTS ETCDCTL_CACERT ETCDCTL_CERT ETCDCTL_KEY ETCDCTL_WRITE_OUT

ask_etcd() {
	"$etcdctl" --endpoints "$endpoint" --cacert "$ca" --cert "${ca%/*}/healthcheck-client.crt" --key "${ca%/*}/healthcheck-client.key" "$@"
}

find_source() {
	is_the_node || return 0
	if [ ! -f "$manifests/etcd.yaml" ]; then
		problem "It has no $manifests/etcd.yaml, so kubeadm runs no etcd there." "Use the preset that fits this node. For an external etcd, write a script."
		return
	fi
	data=$(flag data-dir) ca=$(flag trusted-ca-file) endpoint=$(client_url)
	process=$(holder_of "$data/member/snap/db" etcd)
	if [ -z "$process" ]; then
		problem "No etcd is running there with its data in $data." "Mend that member, or name another node in node."
		return
	fi
	need_room_for "$data/member/snap/db"
	etcdctl=$(tool etcdctl) etcdutl=$(tool etcdutl)
	if [ -z "$etcdctl" ]; then
		problem "Neither etcd's image nor the node has an etcdctl that runs." "Install etcdctl on the node."
		return
	fi
	# Before 3.6, etcdctl does the work of etcdutl too.
	if [ -z "$etcdutl" ] && "$etcdctl" version | grep -q 'version: 3\.[45]\.'; then etcdutl=$etcdctl; fi
	# A member that is cut off from the others would hand out old data. This read needs their word.
	ask_etcd get health >/dev/null 2>"$scratch/said" ||
		problem "etcd at $endpoint doesn't answer a read. $(tail -n 1 "$scratch/said")" "Mend etcd, or name another node in node."
}

save() {
	ask_etcd member list >"$scratch/members"
	ask_etcd snapshot save "$file"
	fact manifests "$manifests"
	fact data "$data"
	# A line has the ID, the state, the name, the peer URLs, the client URLs, and whether it is a learner.
	for member in $(sed -n 's/^[^ ]*, started, \([^ ]*\), \([^ ,]*\)[^ ]*, [^ ]*, false$/\1=\2/p' "$scratch/members"); do
		fact member "$member"
	done
	[ -n "$etcdutl" ] || return 0
	if "$etcdutl" snapshot restore --help 2>&1 | grep -q bump-revision; then fact bump yes; fi
	# When the snapshot is needed, etcd's container may be gone.
	cp "$etcdutl" "$work/etcdutl"
	chmod 700 "$work/etcdutl"
	if "$work/etcdutl" version >/dev/null 2>&1; then fact etcdutl kept; fi
}
