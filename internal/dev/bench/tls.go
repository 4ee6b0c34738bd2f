package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"time"
)

// startTLS starts m with HTTP/2 and a chain shaped like a public site's: a
// P-256 leaf and intermediate under a P-384 root. It writes the system's
// bundle, with that root last, to bundleFile.
func (m *mock) startTLS(bundleFile string) error {
	bundle, err := systemBundle()
	if err != nil {
		return err
	}
	root, err := issue("Bench Root", elliptic.P384(), true, nil)
	if err != nil {
		return err
	}
	intermediate, err := issue("Bench Intermediate", elliptic.P256(), true, root)
	if err != nil {
		return err
	}
	leaf, err := issue("Bench Mock", elliptic.P256(), false, intermediate)
	if err != nil {
		return err
	}
	leaf.Certificate = append(leaf.Certificate, intermediate.Leaf.Raw)
	m.TLS, m.EnableHTTP2 = &tls.Config{Certificates: []tls.Certificate{*leaf}}, true
	m.StartTLS()
	bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Leaf.Raw})...)
	return os.WriteFile(bundleFile, bundle, 0o600)
}

func systemBundle() ([]byte, error) {
	for _, file := range []string{os.Getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/cert.pem"} {
		if bundle, err := os.ReadFile(file); err == nil {
			return append(bundle, '\n'), nil
		}
	}
	return nil, errors.New("no system root certificates; set SSL_CERT_FILE to the system's bundle")
}

// issue makes a certificate, self-signed if parent is nil.
func issue(name string, curve elliptic.Curve, ca bool, parent *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(curve, rand.Reader)
	if err != nil {
		return nil, err
	}
	c := &tls.Certificate{PrivateKey: key, Leaf: &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(24 * time.Hour),
		IsCA:                  ca,
		BasicConstraintsValid: true,
	}}
	if !ca {
		c.Leaf.IPAddresses = []net.IP{{127, 0, 0, 1}}
	}
	if parent == nil {
		parent = c
	}
	der, err := x509.CreateCertificate(rand.Reader, c.Leaf, parent.Leaf, key.Public(), parent.PrivateKey)
	if err != nil {
		return nil, err
	}
	c.Certificate = [][]byte{der}
	c.Leaf, err = x509.ParseCertificate(der)
	return c, err
}
