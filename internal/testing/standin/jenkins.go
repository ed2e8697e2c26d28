package standin

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
)

// Jenkins follows the remote access API, for the list of jobs with their builds.
type Jenkins struct {
	Server
	// Token is the secret by which qontract-reconcile finds it.
	Token  string
	builds map[string][]Object
}

// NewJenkins starts one that takes the password.
func NewJenkins(t testing.TB, password string) *Jenkins {
	j := &Jenkins{builds: map[string][]Object{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/json", func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password {
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
			return
		}
		jobs := []Object{}
		for name, builds := range j.builds {
			jobs = append(jobs, Object{"_class": "hudson.model.FreeStyleProject", "name": name, "builds": builds})
		}
		Reply(w, http.StatusOK, Object{"_class": "hudson.model.Hudson", "jobs": jobs})
	})
	j.start(t, mux)
	j.Token = fmt.Sprintf("[jenkins]\nurl = %q\nuser = 'robot'\npassword = %q\n", j.URL, password)
	return j
}

// Build adds a job's next build. One that is running has nil as its result.
func (j *Jenkins) Build(job string, result any, commit string) {
	defer j.lock()()
	j.builds[job] = slices.Insert(j.builds[job], 0, Object{
		"_class": "hudson.model.FreeStyleBuild", "number": len(j.builds[job]) + 1, "result": result,
		"actions": []Object{{}, {"_class": "hudson.plugins.git.util.BuildData", "lastBuiltRevision": Object{"SHA1": commit}}, nil},
	})
}
