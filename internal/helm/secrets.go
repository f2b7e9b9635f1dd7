package helm

import (
	"encoding/base64"
	"io"
	"regexp"

	"helm.sh/helm/v3/pkg/kube"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/refit-project/refit/internal/redact"
)

const shortestSecret = 8

// When it rejects a patch, the API server quotes the whole live object.
var quotedObject = regexp.MustCompile(`Invalid value: "(\{|map\[)(\\.|[^"\\])*"`)

// hide takes out of one of Helm's errors the objects that it quotes, the strings
// among the given values, and the content of the Secrets that the session has seen.
func (s *session) hide(err error, values ...map[string]any) string {
	secrets := s.kube.secrets
	for _, v := range values {
		secrets = append(secrets, texts(v)...)
	}
	return redact.Text(quotedObject.ReplaceAllString(err.Error(), "Invalid value"), secrets)
}

// Build notes what the manifest's Secrets hold, which a chart may have generated.
func (k *kubeClient) Build(manifest io.Reader, validate bool) (kube.ResourceList, error) {
	resources, err := k.Client.Build(manifest, validate)
	for _, r := range resources {
		if object, ok := r.Object.(*unstructured.Unstructured); ok && object.GetKind() == "Secret" {
			k.secrets = append(append(k.secrets, texts(object.Object["data"])...), texts(object.Object["stringData"])...)
		}
	}
	return resources, err
}

// texts returns the strings in value, each also as a Secret would encode it.
func texts(value any) []string {
	var found []string
	switch v := value.(type) {
	case string:
		if len(v) >= shortestSecret {
			found = []string{v, base64.StdEncoding.EncodeToString([]byte(v))}
		}
	case map[string]any:
		for _, item := range v {
			found = append(found, texts(item)...)
		}
	case []any:
		for _, item := range v {
			found = append(found, texts(item)...)
		}
	}
	return found
}
