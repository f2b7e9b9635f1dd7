#!/bin/sh
# Starts an upgrade through a bearer route of refit webhook, waits for its end, and
# exits as refit run would. Stopping this script doesn't stop the upgrade.
#
#   REFIT_WEBHOOK_URL=https://refit.example.com/hooks/ci REFIT_WEBHOOK_SECRET=… trigger.sh KEY [NAME=VALUE]...
#
# The same KEY never starts a second run, which is what makes curl's retries safe.
set -eu
: "${REFIT_WEBHOOK_URL:?}" "${REFIT_WEBHOOK_SECRET:?}"
key=${1:?give a key that names this job}
shift

fields=
for param; do
	case $param in
	*[!A-Za-z0-9._+:=-]* | =* | *=) ;;
	*=*)
		fields="$fields${fields:+,}\"${param%%=*}\":\"${param#*=}\""
		continue
		;;
	esac
	echo "Write each param as NAME=VALUE, in letters, digits and ._+:-" >&2
	exit 2
done

reply=$(mktemp)
trap 'rm -f "$reply"' EXIT
field() { sed -n "s/.*\"$1\":\"\{0,1\}\([^\",}]*\).*/\1/p" "$reply"; }
request() { curl --silent --show-error --max-time 20 --retry 8 --retry-connrefused --output "$reply" --write-out '%{http_code}' "$@"; }

# The token goes through a pipe, since any process can read a command line.
code=$(printf 'Authorization: Bearer %s\n' "$REFIT_WEBHOOK_SECRET" | request --header @- \
	--header "Idempotency-Key: $key" --header 'Content-Type: application/json' --data "{$fields}" "$REFIT_WEBHOOK_URL") || true
cat "$reply"
case $code in
202) ;;
4??) exit 2 ;;
*) echo "The upgrade may have started. To find out, send the key $key again." >&2 && exit 3 ;;
esac

url=$(field statusUrl) shown=
while :; do
	case $(request "$url" || true) in
	200)
		phase=$(field phase)
		[ "$phase" = "$shown" ] || echo "$phase"
		shown=$phase
		[ "$(field 'done')" = false ] || exit "$(field exitCode)"
		;;
	40?) cat "$reply" >&2 && exit 3 ;;
	esac
	sleep "${REFIT_POLL_SECONDS:-10}"
done
