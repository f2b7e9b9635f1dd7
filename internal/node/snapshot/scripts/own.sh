# The user's own script, which is in own_script, or else command, which is in the arguments.

find_source() { etcdutl=$(command -v etcdutl) || true; }

save() {
	if [ $# = 0 ]; then
		printf '%s\n' "$own_script" >"$scratch/script"
		read -r line <"$scratch/script"
		case $line in
		'#!'*) set -f -- ${line#??} "$scratch/script" ;;
		*) set -- sh -e "$scratch/script" ;;
		esac
		set +f
	fi
	REFIT_SNAPSHOT=$file "$@" 9>&-
}
