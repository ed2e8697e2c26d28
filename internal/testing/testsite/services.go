package testsite

// InOCM is the line of a cluster's file that puts it in the organisation of OCM.
const InOCM = "ocm: {$ref: /ocm/org.yml}"

// OCM writes the organisation "org", whose client "robot" has its secret in the
// field "secret" of clusters/ocm.
func (s *Site) OCM(url, tokenURL string) {
	s.Write("data/ocm/env.yml", "$schema: /openshift/openshift-cluster-manager-environment-1.yml", "name: test", "url: "+url,
		"accessTokenUrl: "+tokenURL, "accessTokenClientId: robot", "accessTokenClientSecret: {path: clusters/ocm, field: secret}")
	s.Write("data/ocm/org.yml", "$schema: /openshift/openshift-cluster-manager-1.yml", "name: acme", "orgId: org", "environment: {$ref: /ocm/env.yml}")
}

// GitLab writes the instance, whose token is the field "token" of clusters/gitlab.
func (s *Site) GitLab(url string) {
	s.Write("data/gitlab.yml", "$schema: /dependencies/gitlab-instance-1.yml", "url: "+url, "token: {path: clusters/gitlab, field: token}")
}
