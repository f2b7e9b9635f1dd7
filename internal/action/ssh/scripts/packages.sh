# Packages from apt or dnf, whose sources have a folder for each minor version.
# The preset sets manager, and source_prefix to what comes before the minor in such a source.

all_sources() {
	case $manager in
	apt) set -- "$root/etc/apt/sources.list" "$root"/etc/apt/sources.list.d/*.list "$root"/etc/apt/sources.list.d/*.sources ;;
	dnf) set -- "$root"/etc/yum.repos.d/*.repo ;;
	*) set -- ;;
	esac
	for file; do
		if [ -f "$file" ]; then echo "$file"; fi
	done
}

sources_by_minor() {
	for file in $(all_sources); do
		if grep -Eq "^[^#]*${source_prefix}[0-9]+\.[0-9]+/" "$file"; then echo "$file"; fi
	done
}

at_minor() { sed -E "s#($source_prefix)[0-9]+\.[0-9]+/#\1$minor/#g" "$1"; }

point_at_minor() {
	for file in $(sources_by_minor); do
		cp -p "$file" "$scratch/source"
		at_minor "$file" >"$scratch/source"
		replace "$scratch/source" "$file"
		echo "$file is at $minor"
	done
	if [ "$manager" = apt ]; then update_index; fi
}

# update_index waits for apt's daily run, since DPkg::Lock::Timeout doesn't cover the index's lock.
# Another source's failure is no reason to stop, and this one's shows at the install.
update_index() {
	tries=0
	until apt-get update >"$scratch/said" 2>&1; do
		grep -q 'Could not get lock' "$scratch/said" && [ $tries -lt 300 ] || break
		tries=$((tries + 1))
		sleep 1
	done
	cat "$scratch/said"
}

# read_sources reads the new minor's index with copies of the sources, so that the node's own, and its caches, stay as they are.
read_sources() {
	chmod 755 "$scratch" # apt downloads as a user of its own
	mkdir -m 700 "$scratch/sources"
	mkdir -p "$scratch/lists/partial" "$scratch/cache"
	sources=$(sources_by_minor)
	for file in ${sources:-$(all_sources)}; do at_minor "$file" >"$scratch/sources/${file##*/}"; done
	: >"$scratch/said"
	[ "$manager" = apt ] || return 0
	cat >"$scratch/apt.conf" <<END
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
Dir::Etc::SourceList "/dev/null";
Dir::Etc::SourceParts "$scratch/sources";
Dir::State::Lists "$scratch/lists";
Dir::Cache "$scratch/cache";
Dir::Log "$scratch/cache";
Acquire::Languages "none";
Acquire::Retries "2";
Acquire::http::Timeout "15";
END
	apt-get -c "$scratch/apt.conf" -qq update >"$scratch/said" 2>&1 || true
}

# with_dnf lifts the exclusion by which Kubernetes' instructions hold its packages.
with_dnf() {
	repositories=$(for file in $(sources_by_minor); do sed -n 's/^\[\(.*\)\].*/,\1/p' "$file"; done | tr -d '\n')
	dnf -y "--setopt=disable_excludes=main${repositories:-,kubernetes}" "$@"
}

with_dnf_aside() {
	with_dnf -q "--setopt=reposdir=$scratch/sources" "--setopt=cachedir=$scratch/cache" "--setopt=system_cachedir=$scratch/cache" \
		"--setopt=logdir=$scratch/cache" --setopt=timeout=15 "$@"
}

# offered PACKAGE prints its versions, without the packager's revision.
offered() {
	case $manager in
	apt) apt-cache -c "$scratch/apt.conf" madison "$1" | cut -d'|' -f2 | tr -d ' ' | sed 's/-[^-]*$//' ;;
	dnf) with_dnf_aside repoquery --queryformat '%{version}\n' "$1" ;;
	esac 2>>"$scratch/said"
}

key_problem() {
	problem "The key of its package source for $minor has expired, or is not the one that signs it: $1" "Install the source's current key on the node."
}

# want_packages VERSION PACKAGE... comes after read_sources.
want_packages() {
	wanted=$1
	shift
	for package; do
		offered "$package" | grep -Fqx "$wanted" && continue
		if said=$(grep -E -m 1 'EXPKEYSIG|KEYEXPIRED|NO_PUBKEY|Expired on|Missing key|GPG signature|PGP signature' "$scratch/said"); then
			key_problem "$said"
		else
			problem "Its package sources have no $package $wanted. $(grep -Ev '^(Importing GPG| Userid| Fingerprint| From)' "$scratch/said" | tail -n 2)" "Correct the version, or the node's package source."
		fi
		return 0
	done
	# dnf trusts an index that isn't signed, so only a package shows the key. One that the node lacks is imported at the install.
	if [ "$manager" = dnf ] && with_dnf_aside download --destdir "$scratch/cache" "$package-$wanted" >/dev/null 2>&1 &&
		said=$(rpm --checksig --verbose "$scratch"/cache/*.rpm 2>&1 | grep -E -m 1 'NOTTRUSTED|EXPIRED|Expired on'); then
		key_problem "$said"
	fi
	try_install "$@"
}

# try_install PACKAGE... installs nothing. It can't see the distribution's sources, so a dependency that only those have is no problem.
try_install() {
	if [ "$manager" = dnf ]; then
		for package; do shift && set -- "$@" "$package-$wanted"; done
		said=$(with_dnf_aside install --assumeno "$@" 2>&1 | grep -E -m 1 'Unable to find a match|matches only') || return 0
		problem "dnf would not install $wanted: $said" "Take the package out of dnf's versionlock."
		return
	fi
	for package; do shift && set -- "$@" "$package=$wanted-*"; done
	if $downgrade; then set -- --allow-downgrades "$@"; fi
	if ! apt-get -c "$scratch/apt.conf" --simulate install -y --allow-change-held-packages "$@" >"$scratch/said" 2>&1 &&
		! grep -q 'not installable' "$scratch/said"; then
		problem "apt-get would not install $wanted: $(grep -E 'Depends:|^E:' "$scratch/said" | tail -n 3)" "Mend that on the node, for example with apt-mark unhold."
	fi
}

# install_packages VERB VERSION PACKAGE..., where the verb is install or reinstall.
install_packages() {
	verb=$1 wanted=$2
	shift 2
	if [ "$manager" = dnf ]; then
		for package; do shift && set -- "$@" "$package-$wanted"; done
		# Another source's failure is no reason to stop. RKE2's package would restart it, and wait for that without limit.
		(export SYSTEMD_OFFLINE=1 && with_dnf '--setopt=*.skip_if_unavailable=true' "$verb" --refresh "$@")
		return
	fi
	held=$(apt-mark showhold "$@")
	for package; do shift && set -- "$@" "$package=$wanted-*"; done
	if [ "$verb" = reinstall ]; then set -- --reinstall "$@"; fi
	if $downgrade; then set -- --allow-downgrades "$@"; fi
	ended=0
	DEBIAN_FRONTEND=noninteractive apt-get install -y --allow-change-held-packages \
		-o DPkg::Lock::Timeout=300 -o Dpkg::Options::=--force-confold "$@" || ended=$?
	[ -z "$held" ] || apt-mark hold $held # installing drops a hold
	return $ended
}
