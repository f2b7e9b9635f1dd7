package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"google.golang.org/grpc/codes"
)

// A Gateway ends TLS on loopback in front of a plain gRPC server, as the edge of a
// hosted Temporal does.
type Gateway struct {
	Address string
	// CA, Cert and Key are PEM files: what a client trusts, and what it may show.
	CA, Cert, Key string

	server *httptest.Server
}

// StartGateway demands the API key or, with none, the client certificate. Its files go in dir.
func StartGateway(dir, upstream, apiKey string) (*Gateway, error) {
	g := &Gateway{CA: filepath.Join(dir, "ca.pem"), Cert: filepath.Join(dir, "client.pem"), Key: filepath.Join(dir, "client.key")}
	client, err := g.writeClient()
	if err != nil {
		return nil, err
	}
	quiet := slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: upstream})
	forward.Transport, forward.ErrorLog = transport, quiet
	forward.ModifyResponse = func(r *http.Response) error {
		// An error comes as headers alone. Sent on like that, the stream would seem to go on.
		for _, name := range []string{"Grpc-Status", "Grpc-Message", "Grpc-Status-Details-Bin"} {
			if value := r.Header.Get(name); value != "" {
				r.Header.Del(name)
				r.Header.Set(http.TrailerPrefix+name, value)
			}
		}
		r.Header.Del("Content-Length")
		return nil
	}

	g.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if apiKey != "" && r.Header.Get("Authorization") != "Bearer "+apiKey {
			w.Header().Set("Content-Type", "application/grpc")
			w.Header().Set("Grpc-Status", strconv.Itoa(int(codes.Unauthenticated)))
			w.Header().Set("Grpc-Message", "wrong API key")
			return
		}
		forward.ServeHTTP(w, r)
	}))
	g.server.EnableHTTP2, g.server.Config.ErrorLog = true, quiet
	if apiKey == "" {
		g.server.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
		g.server.TLS.ClientCAs.AddCert(client)
	}
	g.server.StartTLS()
	g.Address = g.server.Listener.Addr().String()
	if err := writePEM(g.CA, "CERTIFICATE", g.server.Certificate().Raw); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// Close also ends the long polls in progress.
func (g *Gateway) Close() {
	_ = g.server.Config.Close() // the test is over
}

// writeClient makes a certificate that is its own authority.
func (g *Gateway) writeClient() (*x509.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "client"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	if err := errors.Join(certErr, keyErr, writePEM(g.Cert, "CERTIFICATE", cert), writePEM(g.Key, "PRIVATE KEY", private)); err != nil {
		return nil, err
	}
	return x509.ParseCertificate(cert)
}

func writePEM(path, kind string, der []byte) error {
	return os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)
}
