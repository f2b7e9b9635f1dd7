#!/bin/sh
# refit runs this once for each node, after draining it. A real one would upgrade the
# kubelet over SSH or replace the machine; the lab's nodes only report a version.
set -eu

# The demo reads this log, and uses the pause file to kill refit at a known moment.
echo "$REFIT_NODE" >>"$LAB_CLUSTER/node-commands.log"
while [ -e "$LAB_CLUSTER/pause-$REFIT_NODE" ]; do sleep 0.1; done

kubectl patch node "$REFIT_NODE" --subresource=status --type=merge \
	--patch "{\"status\":{\"nodeInfo\":{\"kubeletVersion\":\"$REFIT_VERSION\"}}}"
