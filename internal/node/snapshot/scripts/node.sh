# The start of each preset's source. refit sets machine_id if the way to the node is a command of the user's.

# is_the_node fails if nothing else can be checked.
is_the_node() {
	if [ "$(id -u)" != 0 ]; then
		problem "A preset must run as root." "Log in as root, or use sudo."
		return 1
	fi
	here=$(cat "$root/etc/machine-id" 2>/dev/null) || true
	if [ -n "${machine_id-}" ] && [ "${here:-$machine_id}" != "$machine_id" ]; then
		problem "The command leads to $(uname -n), which is not that node." "Have it go to REFIT_NODE, or name that machine's node in node."
		return 1
	fi
}
