package worker_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/integrations"
	"qfleet/internal/core/fault"
	"qfleet/internal/plan"
	"qfleet/messages"
	"qfleet/worker"
)

func TestNoSecretLeavesTheWorker(t *testing.T) {
	const secret = "hunter2-hunter2"
	for _, dryRun := range []bool{false, true} {
		t.Run(fmt.Sprint("dry run ", dryRun), func(t *testing.T) {
			r := newRig(t, returns(nil), returns(nil))
			r.withoutBudget()
			r.cfg.Env.Integrations[0].Plan = func(_ context.Context, step *integrations.Step) (plan.Plan, error) {
				step.Conceal(secret)
				write := plan.Action{
					Summary: plan.Summary{Verb: plan.Create, Kind: "User", Name: "user-" + secret, Detail: "password " + secret},
					Do:      func(context.Context) error { return nil },
				}
				return plan.Plan{Notes: []string{"note " + secret}, Actions: []plan.Action{write, removal("old-"+secret, func() {})}}, nil
			}
			r.cfg.Env.Integrations[1].Plan = func(context.Context, *integrations.Step) (plan.Plan, error) {
				return plan.Plan{}, fault.ClusterUnreachable("east", "it rejects "+secret)
			}
			var logged bytes.Buffer
			reports := make(chan worker.Report, 99)
			r.cfg.DryRun = dryRun
			r.cfg.Log = slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelDebug}))
			r.cfg.Observe = func(report worker.Report) { reports <- report }
			stop := r.start()

			r.want(web, "a", "a")
			r.await(web, "second", messages.Parked)
			stop()

			state, err := r.State(t.Context(), web)
			require.NoError(t, err)
			stored, err := json.Marshal(state)
			require.NoError(t, err)
			observed, err := json.Marshal(<-reports)
			require.NoError(t, err)
			for where, text := range map[string]string{"state": string(stored), "report": string(observed), "log": logged.String()} {
				assert.Contains(t, text, "password ", where)
				assert.NotContains(t, text, secret, where)
			}
		})
	}
}

func TestANameThatIsPublicIsShownThoughASecretEqualsIt(t *testing.T) {
	r := newRig(t, returns(nil), returns(nil))
	r.cfg.Env.Integrations[0].Plan = func(_ context.Context, step *integrations.Step) (plan.Plan, error) {
		step.Conceal("postgres")
		write := plan.Action{
			Summary:    plan.Summary{Verb: plan.Update, Kind: "Deployment", Name: "postgres"},
			PublicName: true,
			Do:         func(context.Context) error { return nil },
		}
		return plan.Plan{Actions: []plan.Action{write}}, nil
	}
	r.start()

	r.want(web, "a", "a")

	r.await(web, "first", messages.Done)
	state, err := r.State(t.Context(), web)
	require.NoError(t, err)
	assert.Equal(t, "update Deployment/postgres", state.Recent[0].String())
}
