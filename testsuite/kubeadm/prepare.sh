#!/bin/bash
# Builds the node root filesystem, the Kubernetes binaries and the container
# images into $WORK_DIR/built. Finished steps are skipped. This is the only script
# that needs a network (Debian, conda-forge, Go modules). It installs no package
# on the host.
# Needs: a Debian 12 host with current apt lists, micromamba, jq, go.
source "$(dirname "$0")/lib.sh"

: "${KUBECTL:?}" "${ETCD:?}" "${ETCDCTL:?}" "${ETCDUTL:?}" # from the tools catalog
IFS=: read -ra BINS <<<"${KUBE_BINS:?}" # a folder for each of the versions
ROOTFS=$CACHE/rootfs
TOOLS=$CACHE/tools
mkdir -p "$CACHE"

fetch_tools() {
  mkdir -p "$TOOLS"
  (cd "$TOOLS" && apt-get -qq -o APT::Sandbox::User=root download debootstrap)
  for deb in "$TOOLS"/*.deb; do dpkg -x "$deb" "$TOOLS"; done
  micromamba create -q -y -p "$CACHE/conda/coredns" --override-channels -c conda-forge coredns=1.8.4
}

build_rootfs() {
  local mirror packages=systemd,systemd-sysv,dbus,openssh-server,sudo,procps,busybox-static
  packages+=,containerd,runc,containernetworking-plugins,iptables,iproute2,conntrack,haproxy
  # shellcheck disable=SC2016 # apt expands $(REPO_URI)
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Release: bookworm' | sed -n 1p)
  rm -rf "$ROOTFS"
  DEBOOTSTRAP_DIR=$TOOLS/usr/share/debootstrap unshare --mount \
    "$TOOLS/usr/sbin/debootstrap" --variant=minbase --include="$packages" \
    bookworm "$ROOTFS" "$mirror" >"$CACHE/debootstrap.log"
  rm -f "$ROOTFS"/var/cache/apt/archives/*.deb
}

# build_etcd VERSION: for the minor that the tools catalog doesn't have. The packaged 3.4
# lacks the /livez and /readyz endpoints and the flags that kubeadm's manifests use.
OLD_ETCD=3.5.21
build_etcd() (
  rm -rf "$CACHE/etcd-$1" && mkdir "$CACHE/etcd-$1" && cd "$CACHE/etcd-$1"
  cat >main.go <<'END'
package main

import (
	"os"

	"go.etcd.io/etcd/server/v3/etcdmain"
)

func main() { etcdmain.Main(os.Args) }
END
  export CGO_ENABLED=0 GOWORK=off GOFLAGS=-modcacherw
  go mod init lab/etcd
  for module in server etcdctl etcdutl; do go mod edit -require "go.etcd.io/etcd/$module/v3@v$1"; done
  go build -mod=mod -buildvcs=false -ldflags='-s -w' -o bin/ . go.etcd.io/etcd/{etcdctl,etcdutl}/v3
) >"$CACHE/etcd-$1.log" 2>&1

# copy_libs DIR FILE...: copy the libraries that FILEs of the rootfs need into DIR.
copy_libs() {
  local dir=$1 lib
  shift
  for lib in $(chroot "$ROOTFS" ldd "$@" | grep -oP '/\S+(?= \(0x)' | sort -u); do
    mkdir -p "$dir${lib%/*}"
    chroot "$ROOTFS" cat "$lib" | install -m 755 /dev/stdin "$dir$lib"
  done
}

# pack_image DIR TAG ENTRYPOINT_JSON OUT: write DIR as a one-layer image archive.
pack_image() {
  local dir=$1 tag=$2 entrypoint=$3 out=$4 digest tmp
  tmp=$(mktemp -d -p "$CACHE")
  tar -C "$dir" --sort=name --mtime=@0 --numeric-owner -cf "$tmp/layer.tar" .
  digest=$(sha256sum "$tmp/layer.tar" | cut -d' ' -f1)
  # The label gives each tag an image ID of its own.
  jq -n --arg digest "sha256:$digest" --arg tag "$tag" --argjson entrypoint "$entrypoint" \
    --arg arch "$(dpkg --print-architecture)" '{
      architecture: $arch, os: "linux", rootfs: {type: "layers", diff_ids: [$digest]},
      config: {Entrypoint: $entrypoint, Labels: {tag: $tag},
               Env: ["PATH=/usr/local/bin:/usr/sbin:/bin"]}}' >"$tmp/config.json"
  jq -n --arg tag "$tag" '[{Config: "config.json", RepoTags: [$tag], Layers: ["layer.tar"]}]' \
    >"$tmp/manifest.json"
  tar -C "$tmp" -cf "$out" manifest.json config.json layer.tar
  rm -rf "$tmp"
}

# build_image TAG OUT_DIR: busybox plus the program that TAG names.
build_image() {
  local tag=$1 out=$2 name dir entrypoint=null applet version
  name=${tag##*/} name=${name%:*}
  dir=$(mktemp -d -p "$CACHE")
  chmod 755 "$dir"
  mkdir -p "$dir"/{bin,etc,tmp,usr/sbin,usr/local/bin}
  cp "$ROOTFS/bin/busybox" "$dir/bin/"
  for applet in $("$dir/bin/busybox" --list); do
    [[ $applet == busybox ]] || ln -s busybox "$dir/bin/$applet"
  done
  case $name in
  pause) # kubeadm's upgrade health check runs "pause -v" and wants it to exit 0
    printf '#!/bin/sh\n[ "$1" = -v ] || exec sleep 2147483647\n' | install -m 755 /dev/stdin "$dir/pause"
    entrypoint='["/pause"]'
    ;;
  coredns) # always 1.8.4, whatever the tag says
    cp "$CACHE/conda/coredns/bin/coredns" "$dir/usr/local/bin/"
    entrypoint='["coredns"]'
    ;;
  etcd)
    version=${tag##*:} version=${version%-*}
    if [[ $("$ETCD" --version) == "etcd Version: ${version%.*}."* ]]; then
      cp "$ETCD" "$ETCDCTL" "$ETCDUTL" "$dir/usr/local/bin/"
      copy_libs "$dir" /bin/true
    else
      [[ $version == "${OLD_ETCD%.*}".* ]] || die "there is no etcd for $tag"
      once build_etcd "$OLD_ETCD" "$EDITION"
      cp "$CACHE/etcd-$OLD_ETCD"/bin/* "$dir/usr/local/bin/"
    fi
    ;;
  kube-*)
    cp "$out/../bin/$name" "$dir/usr/local/bin/"
    copy_libs "$dir" /bin/true # ldd calls them static, but as PIE they need the loader
    ;;&
  kube-proxy)
    cp "$ROOTFS"/usr/sbin/{xtables-nft-multi,conntrack} "$dir/usr/sbin/"
    for applet in ip{,6}tables{,-save,-restore}; do ln -s xtables-nft-multi "$dir/usr/sbin/$applet"; done
    (cd "$ROOTFS" && cp -a --parents usr/lib/*/xtables etc/protocols "$dir/")
    copy_libs "$dir" /usr/sbin/{xtables-nft-multi,conntrack} /usr/bin/awk
    ;;
  esac
  pack_image "$dir" "$tag" "$entrypoint" "$out/$name.tar"
  rm -rf "$dir"
}

# build_release VERSION: the binaries in $bin, and an image for each tag its kubeadm expects.
build_release() {
  local version=$1 out=$CACHE/artifacts/$1 tag
  [[ -x $bin/kubeadm ]] || die "$bin has no kubeadm: put micromamba on PATH, remove that tool's folder and try again"
  mkdir -p "$out"/{bin,images}
  ln -fL "$bin"/kube{adm,let,-apiserver,-controller-manager,-scheduler,-proxy} "$KUBECTL" "$out/bin/"
  for tag in "$REPO/busybox:local" $("$out/bin/kubeadm" config images list \
    --kubernetes-version "v$version" --image-repository "$REPO"); do
    build_image "$tag" "$out/images"
  done
}

# once COMMAND...: run a step unless it has already finished.
once() {
  local stamp
  stamp=$CACHE/.done-$(IFS=- && echo "$*")
  [[ ! -e $stamp ]] || return 0
  log "prepare: $*"
  "$@"
  touch "$stamp"
}

# Raise this when an image changes, so that it is built again.
EDITION=3

umask 022
once fetch_tools
once build_rootfs
for index in "${!VERSIONS[@]}"; do
  bin=${BINS[index]} once build_release "${VERSIONS[index]}" "$EDITION"
done
