package vault

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

const keepMount = time.Minute

// isVersioned finds out whether a mount is KV v2. It never guesses: read as v1,
// every secret of a v2 mount would seem to be missing.
func (c *Client) isVersioned(ctx context.Context, at location) (bool, error) {
	return c.versioned.Get(ctx, at.mount, func(ctx context.Context) (bool, time.Duration, error) {
		return c.lookUpMount(ctx, at)
	})
}

func (c *Client) lookUpMount(ctx context.Context, at location) (versioned bool, keep time.Duration, _ error) {
	// Any token that may use some path of a mount may ask this.
	mount, err := c.session.get(ctx, "sys/internal/ui/mounts/"+at.v1(), nil)
	if err != nil {
		return false, 0, err
	}
	name, named := field[string](mount, "data", "path")
	if mount.status == http.StatusOK && named && mount.has("data", "type") {
		version, _ := field[string](mount, "data", "options", "version")
		return name == at.mount+"/" && version == "2", keepMount, nil
	}
	// There is no such mount, or a gateway hides that endpoint.
	if mount.status == http.StatusForbidden || mount.status == http.StatusNotFound {
		settings, err := c.session.get(ctx, at.mount+"/config", nil)
		switch {
		case err != nil:
			return false, 0, err
		case settings.status == http.StatusOK && settings.has("data", "max_versions"):
			return true, keepMount, nil
		case settings.absent() && mount.status == http.StatusForbidden:
			return false, 0, nil
		}
	}
	return false, 0, fmt.Errorf("looking up the mount %s: %w", at.mount, mount.unexpected())
}
