package builtin

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"qfleet/internal/base/words"
	"qfleet/internal/bundle/schema"
	"qfleet/internal/core/diagnostic"
)

// textRule examines the text at the walk's place.
type textRule func(w *walk, text string)

// textRuleOf returns nil for a field that takes any text.
func textRuleOf(t *schema.Type, f *schema.Field) textRule {
	isExternal := strings.HasPrefix(t.Name, "NamespaceTerraformResource") || t.Name == "RDSBlueGreenDeploymentTarget_v1"
	if f.Kind() == schema.ResourceRef || (isExternal && slices.Contains(externalFiles, f.Name)) {
		return resourcePath
	}
	return textRules[t.Name+"."+f.Name]
}

// externalFiles are the fields of an external resource that name a resource file.
var externalFiles = []string{"defaults", "parameter_group", "old_parameter_group"}

var textRules = map[string]textRule{
	"AppInterfaceSettings_v1.mergeRequestGateway":        oneOf("gitlab", "sqs"),
	"Bot_v1.openshift_serviceaccount":                    serviceAccount,
	"DisableClusterAutomations_v1.integrations":          integrationName,
	"Environment_v1.servicePhase":                        usually("dev", "stage", "prod"),
	"LimitRangeItem_v1.type":                             usually("Container", "Pod", "PersistentVolumeClaim"),
	"NamespaceOpenshiftResourcePrometheusRule_v1.type":   oneOf("resource", "resource-template-jinja2", "resource-template-extracurlyjinja2"),
	"NamespaceOpenshiftResourceResourceTemplate_v1.type": oneOf("jinja2", "extracurlyjinja2"),
	"NamespaceOpenshiftResourceVaultSecret_v1.type": usually("Opaque", "kubernetes.io/basic-auth", "kubernetes.io/dockercfg",
		"kubernetes.io/dockerconfigjson", "kubernetes.io/service-account-token", "kubernetes.io/ssh-auth", "kubernetes.io/tls"),
	"ResourceQuotaItem_v1.scopes": usually("BestEffort", "NotBestEffort", "Terminating", "NotTerminating", "PriorityClass",
		"CrossNamespacePodAffinity", "VolumeAttributesClass"),
	"Role_v1.expirationDate":                 date,
	"SaasResourceTemplate_v2.provider":       oneOf("openshift-template", "directory", "helm"),
	"SaasResourceTemplateTarget_v2.provider": oneOf("static", "dynamic"),
	"SlackOutput_v1.output":                  oneOf("publish", "events"),
	"Taint_v1.effect":                        oneOf("NoSchedule", "PreferNoSchedule", "NoExecute"),
	"VaultSecret_v1.format":                  oneOf("plain", "base64"),
}

// oneOf is for a field whose other values qfleet refuses or passes over. Empty text is the default.
func oneOf(values ...string) textRule {
	valid := newVocabulary(values)
	return func(w *walk, text string) {
		if text != "" && !valid.has(text) {
			w.unknownValue(text, valid)
		}
	}
}

// usually is for a field that qfleet hands on as it is. Only a near miss is a fault.
func usually(values ...string) textRule {
	valid := newVocabulary(values)
	return func(w *walk, text string) {
		if !valid.has(text) && valid.near(text, nil) != nil {
			w.unknownValue(text, valid)
		}
	}
}

func always(string) bool { return true }

func (w *walk) unknownValue(text string, valid *vocabulary) { w.unknownValueOr(text, valid, "") }

// unknownValueOr gives the advice if the value is near none that is valid.
func (w *walk) unknownValueOr(text string, valid *vocabulary, advice string) {
	if w.isFull() {
		return
	}
	d := diagnostic.Diagnostic{Code: diagnostic.UnknownValue, Subject: text, Meant: valid.near(text, always)}
	d.Message = fmt.Sprintf("unknown value %s; the valid ones are: %s%s", words.Quote(text), valid, advice)
	if d.Meant != nil {
		d.Message = fmt.Sprintf("unknown value %s; did you mean %s? The valid ones are: %s", words.Quote(text), quoted(d.Meant), valid)
	}
	w.add(d, w.at)
}

var ownIntegrations = newVocabulary(Integrations)

// integrationName only warns of a name that is near none of qfleet's, as it may be a site's own.
func integrationName(w *walk, name string) {
	switch {
	case ownIntegrations.has(name), slices.Contains(otherIntegrations, name), w.isFull():
	case ownIntegrations.near(name, always) != nil:
		w.unknownValue(name, ownIntegrations)
	default:
		message := fmt.Sprintf("%s disables nothing in qfleet, whose integrations are: %s", words.Quote(name), ownIntegrations)
		w.add(diagnostic.Diagnostic{Severity: diagnostic.Warning, Code: diagnostic.UnknownValue, Subject: name, Message: message}, w.at)
	}
}

func resourcePath(w *walk, path string) {
	if !w.others.HasResource(path) {
		w.fault(diagnostic.MissingResource, path, "%s does not exist below resources/", words.Quote(path))
	}
}

func date(w *walk, text string) {
	if _, err := time.Parse("2006-1-2", text); err != nil && text != "" {
		w.fault(diagnostic.WrongType, "", "%s is not a date of the form YYYY-MM-DD", words.Quote(text))
	}
}

func serviceAccount(w *walk, text string) {
	if !strings.Contains(text, "/") && text != "" {
		w.fault(diagnostic.WrongType, "", "%s is not of the form NAMESPACE/NAME", words.Quote(text))
	}
}
