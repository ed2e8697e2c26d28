package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"qfleet/internal/testing/localcluster"
	"qfleet/internal/testing/testenv"
)

// chartNode plays the kubelet: it runs a chart's containers as processes, and
// changes only their addresses and mount paths.
type chartNode struct {
	t       *testing.T
	chart   chart
	secrets map[string]map[string]string
	// pods are by the name of their workload.
	pods map[string][]*chartPod
	// hosts are pairs of a pod's HOST:PORT and its loopback address.
	hosts []string
	// claims is a directory that stands for the volume claim. Empty gives each pod a new one.
	claims string
}

type chartPod struct {
	*process
	name      string
	container corev1.Container
	volumes   []corev1.Volume
	// ports has a loopback address for each port's name.
	ports map[string]string
}

func newChartNode(t *testing.T, c chart, secrets map[string]map[string]string) *chartNode {
	n := &chartNode{t: t, chart: c, secrets: secrets, pods: map[string][]*chartPod{}}
	free, err := localcluster.FreePorts(32)
	require.NoError(t, err)
	for name, w := range c.workloads(t) {
		spec := w.Spec.Template.Spec
		require.Len(t, spec.Containers, 1)
		for i := range *w.Spec.Replicas {
			pod := &chartPod{name: fmt.Sprint(name, "-", i), container: spec.Containers[0], volumes: spec.Volumes, ports: map[string]string{}}
			for _, port := range pod.container.Ports {
				pod.ports[port.Name], free = "127.0.0.1:"+free[0], free[1:]
				if service := w.Spec.ServiceName; service != "" {
					require.Equal(t, "None", c["Service/"+service].String("spec", "clusterIP"), "only a headless Service names its pods")
					n.hosts = append(n.hosts, fmt.Sprintf("%s.%s:%d", pod.name, service, port.ContainerPort), pod.ports[port.Name])
				}
			}
			n.pods[name] = append(n.pods[name], pod)
		}
	}
	return n
}

// run starts all pods of the workloads at once, and waits for their probes.
func (n *chartNode) run(program string, workloads ...string) (pods []*chartPod) {
	for _, name := range workloads {
		require.NotEmpty(n.t, n.pods[name], name)
		pods = append(pods, n.pods[name]...)
	}
	for _, pod := range pods {
		n.start(program, pod)
	}
	for _, pod := range pods {
		require.True(n.t, pod.awaitProbes(), "%s: %s", pod.name, pod.output())
	}
	return pods
}

var (
	hostAndPort      = regexp.MustCompile(`([\w.-]*):\d{4,5}\b`)
	variableInAPod   = regexp.MustCompile(`\$\((\w+)\)`)
	chartProbeClient = &http.Client{Timeout: 10 * time.Second}
)

func (n *chartNode) start(program string, pod *chartPod) {
	t, root := n.t, n.t.TempDir()
	pairs := append([]string{}, n.hosts...)
	for _, port := range pod.container.Ports {
		address := pod.ports[port.Name]
		pairs = append(pairs, fmt.Sprint("0.0.0.0:", port.ContainerPort), address, fmt.Sprint("=:", port.ContainerPort), "="+address)
	}
	// The root file system is read-only, so without a volume there is no temporary directory.
	temporary := filepath.Join(root, "absent")
	for _, mount := range pod.container.VolumeMounts {
		if mount.MountPath == "/tmp" {
			temporary = filepath.Join(root, mount.Name)
			continue
		}
		pairs = append(pairs, mount.MountPath, filepath.Join(root, mount.Name))
	}
	local := func(text string) string {
		text = strings.NewReplacer(pairs...).Replace(text)
		for _, address := range hostAndPort.FindAllStringSubmatch(text, -1) {
			require.Equal(t, "127.0.0.1", address[1], "no pod has the address %s", address[0])
		}
		return text
	}
	for _, volume := range pod.volumes {
		n.mount(volume, filepath.Join(root, volume.Name), local)
	}

	cmd := exec.Command(program)
	cmd.Dir, cmd.Env = root, []string{"AWS_EC2_METADATA_DISABLED=true", "TMPDIR=" + temporary}
	variables := map[string]string{}
	expand := func(text string) string {
		return variableInAPod.ReplaceAllStringFunc(local(text), func(reference string) string {
			name := strings.Trim(reference, "$()")
			require.Contains(t, variables, name)
			return variables[name]
		})
	}
	for _, env := range pod.container.Env {
		variables[env.Name] = expand(env.Value)
		if env.ValueFrom != nil {
			variables[env.Name] = n.valueFrom(pod, env.ValueFrom)
		}
		cmd.Env = append(cmd.Env, env.Name+"="+variables[env.Name])
	}
	for _, arg := range pod.container.Args {
		cmd.Args = append(cmd.Args, expand(arg))
	}

	p := &process{t: t, cmd: cmd}
	cmd.Stderr = p
	var err error
	p.Process, err = localcluster.StartCommand(cmd)
	require.NoError(t, err)
	pod.process = p
	t.Cleanup(func() {
		p.Kill()
		if text := p.output(); t.Failed() {
			t.Logf("log of %s:\n%s", pod.name, text[max(0, len(text)-2000):])
		}
	})
}

func (n *chartNode) mount(volume corev1.Volume, dir string, local func(string) string) {
	if volume.PersistentVolumeClaim != nil && n.claims != "" {
		require.NoError(n.t, os.Symlink(n.claims, dir))
		return
	}
	require.NoError(n.t, os.Mkdir(dir, 0o700))
	write := func(name, text string) {
		require.NoError(n.t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o400))
	}
	switch {
	case volume.Secret != nil:
		require.Contains(n.t, n.secrets, volume.Secret.SecretName)
		for name, text := range n.secrets[volume.Secret.SecretName] {
			write(name, text)
		}
	case volume.ConfigMap != nil:
		for name, text := range chartObject[corev1.ConfigMap](n.t, n.chart, "ConfigMap/"+volume.ConfigMap.Name).Data {
			write(name, local(text))
		}
	}
}

func (n *chartNode) valueFrom(pod *chartPod, source *corev1.EnvVarSource) string {
	switch {
	case source.SecretKeyRef != nil:
		secret := n.secrets[source.SecretKeyRef.Name]
		require.Contains(n.t, secret, source.SecretKeyRef.Key)
		return secret[source.SecretKeyRef.Key]
	case source.ResourceFieldRef != nil:
		require.Equal(n.t, "limits.memory", source.ResourceFieldRef.Resource)
		return fmt.Sprint(pod.container.Resources.Limits.Memory().Value())
	default:
		require.Equal(n.t, "metadata.name", source.FieldRef.FieldPath)
		return pod.name
	}
}

// call returns the answer of one of the pod's ports, or 0 if there is none.
func (p *chartPod) call(method, port, path, token string) (int, string) {
	require.Contains(p.t, p.ports, port)
	request, err := http.NewRequestWithContext(p.t.Context(), method, "http://"+p.ports[port]+path, nil)
	require.NoError(p.t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := chartProbeClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(p.t, err)
	return response.StatusCode, string(body)
}

// awaitProbes waits until each probe has passed, or the process has ended.
func (p *chartPod) awaitProbes() (running bool) {
	for _, probe := range []*corev1.Probe{p.container.StartupProbe, p.container.LivenessProbe, p.container.ReadinessProbe} {
		testenv.Eventually(p.t, p.name+probe.HTTPGet.Path, func() bool {
			code, _ := p.call(http.MethodGet, probe.HTTPGet.Port.StrVal, probe.HTTPGet.Path, "")
			return code == http.StatusOK || p.Err() != nil
		})
	}
	return p.Err() == nil
}
