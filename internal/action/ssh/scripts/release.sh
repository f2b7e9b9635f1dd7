# For k3s and RKE2, which are one program each. Their install scripts are not run again,
# since that of k3s rewrites the service with only the arguments that it is given.
# The preset sets name, services, asset and room, and manager if the program came in a package.

machine=$(uname -m)
case $machine in
x86_64) arch=amd64 ;;
aarch64 | arm64) arch=arm64 ;;
arm*) arch=arm ;;
*) arch=$machine ;;
esac
manager=none

installed_version() { "$program" --version | sed -n '1s/^[^ ]* version \([^ ]*\).*/\1/p'; }
# Their units are active only once they have told systemd that they are ready.
is_healthy() { :; }
package_version() { echo "$bare" | tr +- '~~'; }

# find_service sets program and service, or neither.
find_service() {
	service=
	program=$(command -v "$name") || { problem "It has no $name." "Use the preset or the script that fits this node."; return; }
	for state in is-active is-enabled; do
		for unit in $services; do
			if systemctl --quiet $state "$unit" 2>/dev/null; then
				service=$unit
				if $downgrade; then refuse_server; fi
				return
			fi
		done
	done
	problem "None of these systemd services is active or enabled: $services." "Enable the node's service. Without systemd, write a script."
}

# refuse_server goes by the node's own files, since a server's Node need not have the role's label.
refuse_server() {
	[ ! -d "$root/var/lib/rancher/$name/server/db" ] || problem "It is a server, whose control plane would go back too." "Leave it out with selector or skip."
}

url_of() { echo "${RELEASES_URL%/}/$(echo "$version" | sed 's/+/%2B/')/$1"; }

# download ASSET FILE
download() {
	if has curl; then
		curl --fail --silent --show-error --location --connect-timeout 15 --retry 3 --output "$2" "$(url_of "$1")"
	else
		wget -q -T 15 -O "$2" "$(url_of "$1")"
	fi 2>"$scratch/said"
}

# is_served ASSET asks for one byte, since not every mirror answers a HEAD.
is_served() {
	if has curl; then
		curl --fail --silent --show-error --location --connect-timeout 15 --retry 3 --range 0-0 --output /dev/null "$(url_of "$1")"
	else
		wget -q -T 15 --spider "$(url_of "$1")"
	fi 2>"$scratch/said"
}

find_release() {
	remedy="Correct the version or RELEASES_URL, or let the node reach that address."
	if [ "$manager" != none ]; then
		read_sources
		want_packages "$(package_version)" "$service"
	elif [ -z "${RELEASES_URL-}" ]; then
		problem "Its $name was not installed with dnf, and RELEASES_URL is not set." "Set it in env, to the address that has a folder for each release."
	elif ! has curl && ! has wget; then
		problem "It has neither curl nor wget." "Install one."
	elif ! download "sha256sum-$arch.txt" "$scratch/sums"; then
		problem "It can't download sha256sum-$arch.txt of $version from RELEASES_URL. $(tail -n 1 "$scratch/said")" "$remedy"
	elif ! grep -q " $asset\$" "$scratch/sums"; then
		problem "sha256sum-$arch.txt of $version doesn't list $asset." "$remedy"
	elif ! is_served "$asset"; then
		problem "It can't download $asset of $version from RELEASES_URL. $(tail -n 1 "$scratch/said")" "$remedy"
	fi
}

check() {
	find_service
	[ -n "$service" ] || return 0
	find_manager
	find_release
	want_room "${program%/*}" 130 "$kept" 130 "$root/var/lib/rancher/$name" "$room"
	if is_at_least_1_35 && has_cgroup_v1 && ! allows_cgroup_v1 "$root/etc/rancher/$name" "$root/etc/systemd/system/$service".service* \
		"$root/var/lib/rancher/$name/agent/etc/kubelet.conf.d"; then
		cgroup_problem "add fail-cgroupv1=false to kubelet-arg in /etc/rancher/$name/config.yaml"
	fi
}

upgrade() {
	find_service
	find_manager
	find_release
	keep $(sources_by_minor)
	if [ "$manager" = none ]; then from_release; else from_packages; fi
	start_new
}

# The download goes beside the program, where the check has looked for room.
from_release() {
	new=$program.download
	download "$asset" "$new" || { rm -f "$new"; fail "$asset of $version could not be downloaded from RELEASES_URL. $(tail -n 1 "$scratch/said")"; }
	sum=$(sha256sum <"$new" | cut -d' ' -f1)
	grep -q "^$sum  *$asset\$" "$scratch/sums" || { rm -f "$new"; fail "$asset of $version doesn't match its checksum"; }
	stage=installing
	move_in "$new" "$program" 755
}

from_packages() {
	point_at_minor
	stage=installing
	install_packages install "$(package_version)" "$service"
	# After a program was put back, its package still counts as the new one.
	[ "$(installed_version)" = "$version" ] || install_packages reinstall "$(package_version)" "$name-common"
}
