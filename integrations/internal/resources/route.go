package resources

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
)

var tlsFields = []string{"termination", "insecureEdgeTerminationPolicy", "certificate", "key", "caCertificate", "destinationCACertificate"}

// addTLS overwrites fields of a Route's spec.tls with those of a secret.
func (m *maker) addTLS(ctx context.Context, e entry, body *py.Dict) error {
	spec, ok := py.At(body, "spec").(*py.Dict)
	if !ok {
		return fault.Permanentf("it has no spec")
	}
	tls, ok := py.At(spec, "tls").(*py.Dict)
	if !ok {
		tls = py.NewDict()
		spec.Set("tls", tls)
	}
	fields, err := m.secret(ctx, *e.TLSSecretPath, *e.TLSSecretVersion)
	if err != nil {
		return err
	}
	for key, value := range fields.All() {
		if slices.Contains(tlsFields, py.Str(key)) {
			tls.Set(key, value)
		} else {
			m.set.Notes = append(m.set.Notes, fmt.Sprintf("secret %s: a Route's tls has no field %s, so it is left out", *e.TLSSecretPath, py.Str(key)))
		}
	}
	host, _ := py.At(spec, "host").(string)
	certificate, _ := py.At(tls, "certificate").(string)
	if host == "" || certificate == "" || m.placeholder {
		return nil
	}
	if err := checkHost(certificate, host); err != nil {
		return fault.Permanentf("secret %s: %w", *e.TLSSecretPath, err)
	}
	return nil
}

// checkHost looks at the first certificate's alternative names and its common name.
func checkHost(text, host string) error {
	block, rest := pem.Decode([]byte(text))
	for block != nil && block.Type != "CERTIFICATE" {
		block, rest = pem.Decode(rest)
	}
	if block == nil {
		return errors.New("the certificate is not PEM")
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return errors.New("the certificate cannot be parsed")
	}
	_, parent, _ := strings.Cut(host, ".")
	commonName := certificate.Subject.CommonName
	commonNameFits := strings.EqualFold(commonName, host) || strings.EqualFold(commonName, "*."+parent)
	if !commonNameFits && certificate.VerifyHostname(host) != nil {
		return fmt.Errorf("the certificate is not for the host %s", host)
	}
	return nil
}
