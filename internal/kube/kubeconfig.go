package kube

import (
	"errors"
	"fmt"
	"os"

	"k8s.io/client-go/tools/clientcmd"
)

// FromKubeconfig returns the endpoint of a kubeconfig's current context. The text
// comes from a server, so it may not name a program to run or a file of credentials.
func FromKubeconfig(cluster, text string) (Endpoint, error) {
	config, err := clientcmd.Load([]byte(text))
	if err != nil {
		return Endpoint{}, errors.New("it is not a kubeconfig") // The library would quote it.
	}
	context := config.Contexts[config.CurrentContext]
	if context == nil || config.Clusters[context.Cluster] == nil || config.AuthInfos[context.AuthInfo] == nil {
		return Endpoint{}, errors.New("it has no current context with a cluster and a user")
	}
	server, user := config.Clusters[context.Cluster], config.AuthInfos[context.AuthInfo]
	if user.Token == "" && len(user.ClientKeyData) == 0 {
		return Endpoint{}, errors.New("its user has neither token nor client-key-data")
	}
	ca := server.CertificateAuthorityData
	if len(ca) == 0 && server.CertificateAuthority != "" {
		if ca, err = os.ReadFile(server.CertificateAuthority); err != nil {
			return Endpoint{}, fmt.Errorf("its certificate-authority: %w", err)
		}
	}
	return Endpoint{
		Cluster: cluster, URL: server.Server, Insecure: server.InsecureSkipTLSVerify, CA: string(ca), ServerName: server.TLSServerName,
		Token: user.Token, Certificate: string(user.ClientCertificateData), Key: string(user.ClientKeyData),
	}, nil
}
