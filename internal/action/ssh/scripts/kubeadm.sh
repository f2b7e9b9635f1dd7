service=kubelet title="The kubelet" patience=90
source_prefix='core:?/stable:?/v'
program=$(command -v kubelet) || true
api_server=$root/etc/kubernetes/manifests/kube-apiserver.yaml
own_flags="$root/etc/default/kubelet $root/etc/sysconfig/kubelet $root/etc/systemd/system/kubelet.service $root/etc/systemd/system/kubelet.service.d"
# Going back leaves kubeadm as it is: it works with an older kubelet, but not with a newer cluster.
programs="kubeadm kubelet kubectl"
if $downgrade; then programs=kubelet; fi

installed_version() { "$program" --version | cut -d' ' -f2; }
answers() { kubectl --kubeconfig /dev/null --server http://127.0.0.1:10248 --request-timeout 3s get --raw /healthz >/dev/null 2>&1; }
# The port can be moved or closed, so the new kubelet must answer only if the old one did.
is_healthy() { ! $answered || answers; }
package_version() { echo "$bare" | tr - '~'; }

check() {
	find_release
	[ -n "$program" ] || return 0
	set -- "${program%/*}" 250 "$kept" 150
	if [ -e "$api_server" ]; then # new images, and kubeadm's copy of etcd's data
		data=$(du -sk "$root/var/lib/etcd/" 2>/dev/null | cut -f1)
		set -- "$@" "$root/var/lib/containerd" 600 "$root/etc/kubernetes/tmp" $((${data:-0} / 1024))
	fi
	want_room "$@"
	is_at_least_1_35 || return 0
	# kubeadm writes the node's config.yaml anew from the ConfigMap, so a setting in that file alone would be lost.
	if has_cgroup_v1 && ! cluster_settings | allows_cgroup_v1 - $own_flags "$root/var/lib/kubelet/kubeadm-flags.env" ${KUBEADM_PATCHES:+"$KUBEADM_PATCHES"}; then
		cgroup_problem "set failCgroupV1: false in the ConfigMap kube-system/kubelet-config"
	fi
	for file in $(grep -Elrs '^[^#]*--pod-infra-container-image' $own_flags); do
		problem "$file has the flag --pod-infra-container-image, with which the kubelet of $minor refuses to start." "Take it out."
	done
}

cluster_settings() {
	kubectl --kubeconfig "$root/etc/kubernetes/kubelet.conf" --request-timeout 10s \
		get --raw /api/v1/namespaces/kube-system/configmaps/kubelet-config 2>/dev/null | sed 's/\\n/\n/g'
}

# find_release sets manager, and completes a version that has no patch.
find_release() {
	manager=none
	if $downgrade && [ -e "$api_server" ]; then
		problem "It runs an API server, and only workers are taken back." "Leave it out with selector or skip."
	fi
	if [ -n "${KUBEADM_PATCHES-}" ] && [ ! -d "$KUBEADM_PATCHES" ]; then
		problem "KUBEADM_PATCHES is $KUBEADM_PATCHES, which is no folder there." "Put the patches on the node, or an empty folder if it has none."
	fi
	if ! has kubeadm || [ -z "$program" ]; then
		problem "It has no kubeadm, or no kubelet." "Use the preset or the script that fits this node."
	elif [ -n "${KUBE_BINARIES-}" ]; then
		find_binaries
	elif has apt-get && dpkg-query --show --showformat '${Status}' kubelet 2>/dev/null | grep -q ' installed$'; then
		manager=apt
		find_packages
	elif has dnf && rpm -q kubelet >/dev/null 2>&1; then
		manager=dnf
		find_packages
	else
		problem "Its kubelet was installed with neither apt-get nor dnf." "Put kubeadm, kubelet and kubectl in a folder on it, and name that in KUBE_BINARIES."
	fi
}

find_binaries() {
	remedy="Put kubeadm, kubelet and kubectl of $version there."
	for name in kubeadm kubelet kubectl; do
		[ -x "$KUBE_BINARIES/$name" ] || { problem "KUBE_BINARIES is $KUBE_BINARIES, which has no program $name." "$remedy"; return; }
	done
	found=$("$KUBE_BINARIES/kubeadm" version -o short) || true
	case $found in
	"$version" | "$version".*) version=$found bare=${found#v} ;;
	*) problem "$KUBE_BINARIES/kubeadm is at ${found:-no version}, not at $version." "$remedy" ;;
	esac
	found=$("$KUBE_BINARIES/kubelet" --version | cut -d' ' -f2)
	[ "$found" = "$version" ] || problem "$KUBE_BINARIES/kubelet is at ${found:-no version}, not at $version." "$remedy"
}

# Only the first node of a minor version gets one with no patch. refit gives the others the patch that it took.
find_packages() {
	read_sources
	if [ "$bare" = "$minor" ]; then
		patch=$(offered kubeadm | sed -n "s/^$minor\.\([0-9]*\)\$/\1/p" | sort -n | tail -n 1)
		bare=$minor${patch:+.$patch} version=v$minor${patch:+.$patch}
	fi
	want_packages "$(package_version)" $programs
}

install_programs() {
	if [ "$manager" != none ]; then
		install_packages install "$(package_version)" "$@"
		return
	fi
	for name; do
		replace "$KUBE_BINARIES/$name" "$(command -v "$name" || echo "${program%/*}/$name")" 755
	done
}

upgrade() {
	find_release
	answered=false
	if answers; then answered=true; fi
	keep "$root/var/lib/kubelet/config.yaml" "$root/var/lib/kubelet/kubeadm-flags.env" $(sources_by_minor)
	point_at_minor
	$downgrade || run_kubeadm

	stage=installing
	install_programs ${programs#kubeadm }
	# After a kubelet was put back, its package still counts as the new one.
	if [ "$manager" != none ] && [ "$(installed_version)" != "$version" ]; then install_packages reinstall "$(package_version)" kubelet; fi
	start_new
	# A new kubelet reports its version first, and only then restarts the control plane's pods.
	if [ -e "$api_server" ]; then await_api_server; fi
}

run_kubeadm() {
	install_programs kubeadm
	found=$(kubeadm version -o short)
	[ "$found" = "$version" ] || fail "$(command -v kubeadm) is at $found, not at $version"
	set -- node
	if [ "$REFIT_FIRST_CONTROL_PLANE" = true ]; then set -- apply "$version" --yes; fi
	if [ -n "${KUBEADM_PATCHES-}" ]; then set -- "$@" --patches "$KUBEADM_PATCHES"; fi
	# kubeadm refuses cgroup v1 even where the kubelet is set to bear it, which the check has seen to.
	if is_at_least_1_35 && has_cgroup_v1; then set -- "$@" --ignore-preflight-errors SystemVerification; fi
	send_clients_away
	kubeadm upgrade "$@"
}

# An API server keeps its clients waiting while kubeadm restarts the etcd beside it. Kubelets then miss their
# leases, and their pods drop out of every Service. Stopping it first moves the clients to the other API servers.
send_clients_away() {
	[ -e "$api_server" ] && [ -e "$root/etc/kubernetes/manifests/etcd.yaml" ] || return 0
	# One that is down has no clients, and may not come back before kubeadm has upgraded it.
	api_server_is_ready || return 0
	servers=$(kubectl --kubeconfig "$root/etc/kubernetes/admin.conf" --request-timeout 10s \
		get pods --namespace kube-system --selector component=kube-apiserver --output name)
	[ "$(echo "$servers" | wc -l)" -gt 1 ] || return 0
	echo "Restarting this node's API server, so that its clients move to the others"
	# Only the one on the host's network is this cluster's.
	pkill --exact --ns $$ --nslist net kube-apiserver || echo "It could not be stopped, so its clients may stall"
	# A kubelet that uses only this server is NotReady until it is back, and kubeadm refuses that.
	await_api_server
}

# The scheduler's kubeconfig names this node's own API server, where others name a load balancer.
api_server_is_ready() { kubectl --kubeconfig "$root/etc/kubernetes/scheduler.conf" --request-timeout 3s get --raw /readyz >/dev/null; }

await_api_server() {
	echo "Waiting for this node's API server to stay ready"
	steady=0
	while [ $steady -lt 20 ]; do
		steady=$((steady + 1))
		api_server_is_ready || steady=0
		sleep 1
	done
}
