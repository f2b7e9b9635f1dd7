package lab

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// writeCredentials makes a CA, the API server's certificate, and an administrator's kubeconfig.
func writeCredentials(dir string, apiPort int) error {
	caKey, caErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(caErr, keyErr); err != nil {
		return err
	}
	from, until := time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "lab-ca"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	server := &x509.Certificate{
		Subject: pkix.Name{CommonName: "kube-apiserver"}, NotBefore: from, NotAfter: until,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:    x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	caDER, caErr := x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)
	serverDER, serverErr := x509.CreateCertificate(rand.Reader, server, ca, key.Public(), caKey)
	keyDER, keyErr := x509.MarshalECPrivateKey(key)
	if err := errors.Join(caErr, serverErr, keyErr); err != nil {
		return err
	}

	encode := func(kind string, der []byte) []byte { return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}) }
	token := rand.Text()
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "server.crt"), encode("CERTIFICATE", serverDER), 0o600),
		os.WriteFile(filepath.Join(dir, "server.key"), encode("EC PRIVATE KEY", keyDER), 0o600),
		os.WriteFile(filepath.Join(dir, "tokens.csv"), []byte(token+",admin,admin,system:masters\n"), 0o600),
		clientcmd.WriteToFile(api.Config{
			Clusters: map[string]*api.Cluster{
				Context: {Server: "https://" + loopback(apiPort), CertificateAuthorityData: encode("CERTIFICATE", caDER)},
			},
			AuthInfos:      map[string]*api.AuthInfo{"admin": {Token: token}},
			Contexts:       map[string]*api.Context{Context: {Cluster: Context, AuthInfo: "admin"}},
			CurrentContext: Context,
		}, filepath.Join(dir, kubeconfigFile)),
	)
}
