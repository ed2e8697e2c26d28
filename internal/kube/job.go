package kube

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"qfleet/internal/kube/manifest"
)

const longestLog = 4 << 20

// ErrNoPod is why a Job has no log.
var ErrNoPod = errors.New("the Job has no pod")

// JobEnd reports whether a Job has ended and, if it failed, why.
func JobEnd(job manifest.Live) (ended bool, failure string) {
	if job.Int("status", "succeeded") > 0 {
		return true, ""
	}
	// A Job that missed its deadline may have no failed pod.
	for _, c := range job.Items("status", "conditions") {
		if c.String("type") == "Failed" && c.String("status") == "True" {
			return true, cmp.Or(strings.Trim(c.String("reason")+": "+c.String("message"), ": "), "no reason given")
		}
	}
	if job.Int("status", "failed") > job.Int("spec", "backoffLimit") {
		return true, "its pod failed"
	}
	return false, ""
}

// JobPods returns a Job's pods, and not those that an earlier Job of its name has left.
func (c *Client) JobPods(ctx context.Context, job manifest.Live) ([]manifest.Live, error) {
	pods, err := c.Select(ctx, Pods, job.Namespace(), metav1.ListOptions{LabelSelector: "job-name=" + job.Name()})
	return slices.DeleteFunc(pods, func(pod manifest.Live) bool { return !pod.OwnedBy(job) }), err
}

// JobLog returns the log of one container of a Job's newest pod. It may hold any secret.
func (c *Client) JobLog(ctx context.Context, job manifest.Live, container string) (string, error) {
	pods, err := c.JobPods(ctx, job)
	if err != nil {
		return "", err
	}
	if len(pods) == 0 {
		return "", ErrNoPod
	}
	pod := slices.MaxFunc(pods, func(a, b manifest.Live) int {
		return cmp.Compare(a.String("metadata", "creationTimestamp"), b.String("metadata", "creationTimestamp"))
	})
	var text []byte
	err = c.call(ctx, false, func(ctx context.Context) (err error) {
		text, err = c.request(http.MethodGet, Ref{Resource: Pods, Namespace: job.Namespace(), Name: pod.Name()}).SubResource("log").
			Param("container", container).Param("limitBytes", strconv.Itoa(longestLog)).DoRaw(ctx)
		return err
	})
	if err != nil {
		return "", reading(err, "the log of Pod/"+pod.Name())
	}
	return string(text), nil
}
