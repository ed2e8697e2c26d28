package registry

import (
	"strings"

	"qfleet/internal/compat/py"
)

// places lists where objects name images. A * stands for each item of a list.
var places = func() (paths [][]string) {
	for _, pod := range []string{"spec", "spec.template.spec", "spec.jobTemplate.spec.template.spec"} {
		paths = append(paths, strings.Split(pod+".containers.*.image", "."), strings.Split(pod+".initContainers.*.image", "."))
	}
	return append(paths, []string{"spec", "image"}, []string{"spec", "deployments", "*", "podSpec", "image"}, []string{"spec", "jobs", "*", "podSpec", "image"})
}()

// In returns the images that an object names.
func In(body *py.Dict) (found []string) {
	var follow func(value any, path []string)
	follow = func(value any, path []string) {
		switch value := value.(type) {
		case string:
			// A DeploymentConfig with an image trigger has a blank.
			if len(path) == 0 && strings.TrimSpace(value) != "" {
				found = append(found, value)
			}
		case *py.Dict:
			if len(path) > 0 {
				inner, _ := value.Get(path[0])
				follow(inner, path[1:])
			}
		case []any:
			for _, item := range value {
				if len(path) > 0 && path[0] == "*" {
					follow(item, path[1:])
				}
			}
		}
	}
	for _, path := range places {
		follow(body, path)
	}
	return found
}
