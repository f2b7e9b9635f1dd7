package webui

import (
	"io"
	"net/http"
	"regexp"
	"strconv"
)

// A notification's link has no key. A browser that has opened the whole link once adds the key by itself.
// Unlike a cookie, its storage is for this port alone, and is never sent.

const refusal = "Open the whole link that refit printed. To get a new one, run: refit ui"

const addKey = `const base = localStorage.getItem("refit-base"); if (base) location.replace(base + location.pathname);`

// runPage only shows a run, so another site gains nothing by linking to it.
var runPage = regexp.MustCompile(`^/namespaces/[^/]+/workflows/[^/]+/[\w-]+/history$`)

func rememberBase(base string) string {
	return `try { localStorage.setItem("refit-base", ` + strconv.Quote(base) + `); } catch {}`
}

func refuse(w http.ResponseWriter, r *http.Request) {
	if canBeRebound(r.Host) || !runPage.MatchString(r.URL.EscapedPath()) {
		http.Error(w, refusal, http.StatusForbidden)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; script-src '"+digest(addKey)+"'")
	w.WriteHeader(http.StatusForbidden)
	_, _ = io.WriteString(w, "<!doctype html><title>refit</title><script>"+addKey+"</script><p>"+refusal+"<p>After that, this link works in this browser.")
}
