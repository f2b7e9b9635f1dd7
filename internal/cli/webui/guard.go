package webui

import (
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// guard lets in the requests whose path starts with the key. A cookie would not do,
// since a browser sends it to every port of the host, other users' too. Pages of
// other sites are kept out even if they have learnt the key.
func guard(key string, next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(http.StripPrefix("/"+key, next))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		if key == "" || subtle.ConstantTimeCompare([]byte(given), []byte(key)) != 1 || canBeRebound(r.Host) {
			refuse(w, r)
			return
		}
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("X-Frame-Options", "SAMEORIGIN")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if r.URL.Path == "/"+key {
			r.URL.Path += "/"
		}
		next.ServeHTTP(w, r)
	})
}

// canBeRebound reports whether host is a name, which its owner could have pointed at this machine.
func canBeRebound(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return name != "localhost" && net.ParseIP(name) == nil
}
