package saas

import (
	"strings"

	"qfleet/internal/compat/py"
)

// imagePaths lists where objects name images. A * stands for each item of a list.
var imagePaths = []string{
	"spec.containers.*.image",
	"spec.initContainers.*.image",
	"spec.template.spec.containers.*.image",
	"spec.template.spec.initContainers.*.image",
	"spec.jobTemplate.spec.template.spec.containers.*.image",
	"spec.jobTemplate.spec.template.spec.initContainers.*.image",
	"spec.image",
	"spec.deployments.*.podSpec.image",
	"spec.jobs.*.podSpec.image",
}

// imagesIn returns the images that an object names.
func imagesIn(body *py.Dict) (found []string) {
	for _, path := range imagePaths {
		found = append(found, imagesAt(body, strings.Split(path, "."))...)
	}
	return found
}

func imagesAt(value any, path []string) (found []string) {
	if len(path) == 0 {
		image, _ := value.(string)
		// A DeploymentConfig with an image trigger has a blank.
		if strings.TrimSpace(image) == "" {
			return nil
		}
		return []string{image}
	}
	if items, isList := value.([]any); isList && path[0] == "*" {
		for _, item := range items {
			found = append(found, imagesAt(item, path[1:])...)
		}
		return found
	}
	return imagesAt(py.At(value, path[0]), path[1:])
}
