// Package alertmanager validates Alertmanager's configuration.
package alertmanager

import (
	"errors"
	"log/slog"
	"sync"

	"github.com/prometheus/alertmanager/config"
	"github.com/prometheus/alertmanager/featurecontrol"
	"github.com/prometheus/alertmanager/matcher/compat"
)

// Left alone the library takes classic matchers only; amtool takes UTF-8 ones too.
var acceptUTF8 = sync.OnceFunc(func() { compat.InitFromFlags(slog.New(slog.DiscardHandler), featurecontrol.NoopFlags{}) })

// Check does what amtool check-config does, except that it opens none of the
// files under templates. Its error quotes no value of the text, which holds secrets.
func Check(text string) (err error) {
	acceptUTF8()
	defer func() {
		if recover() != nil { // It does so over some null items of lists.
			err = errors.New("it crashes Alertmanager's parser; look for an empty item in a list")
		}
	}()
	if _, err := config.Load(text); err != nil {
		return errors.New(describe(err.Error(), text))
	}
	return nil
}
