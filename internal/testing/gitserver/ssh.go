package gitserver

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"

	"github.com/gliderlabs/ssh"
	"github.com/stretchr/testify/require"
	gossh "golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// SSH is a repository behind an SSH server that runs git upload-pack.
type SSH struct {
	URL string
	// Key and KnownHosts are the files that a client needs.
	Key, KnownHosts string
}

// ServeSSH serves the repository until the test ends.
func (r *Repo) ServeSSH() *SSH {
	hostKey, _ := r.newKey()
	userKey, saved := r.newKey()
	server := &ssh.Server{
		Handler: r.uploadPack,
		PublicKeyHandler: func(ctx ssh.Context, key ssh.PublicKey) bool {
			return ctx.User() == "git" && ssh.KeysEqual(key, userKey.PublicKey())
		},
	}
	server.AddHostKey(hostKey)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(r.t, err)
	go func() { _ = server.Serve(listener) }()
	r.t.Cleanup(func() {
		listener.Close()
		server.Close()
	})

	dir, address := r.t.TempDir(), listener.Addr().String()
	served := &SSH{URL: "ssh://git@" + address + "/repo.git", Key: filepath.Join(dir, "key"), KnownHosts: filepath.Join(dir, "known_hosts")}
	require.NoError(r.t, os.WriteFile(served.Key, saved, 0o600))
	require.NoError(r.t, os.WriteFile(served.KnownHosts, []byte(knownhosts.Line([]string{address}, hostKey.PublicKey())+"\n"), 0o600))
	return served
}

func (r *Repo) newKey() (_ gossh.Signer, saved []byte) {
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(r.t, err)
	signer, err := gossh.NewSignerFromKey(key)
	require.NoError(r.t, err)
	block, err := gossh.MarshalPrivateKey(key, "")
	require.NoError(r.t, err)
	return signer, pem.EncodeToMemory(block)
}

func (r *Repo) uploadPack(session ssh.Session) {
	if session.RawCommand() != "git-upload-pack '/repo.git'" {
		fmt.Fprintln(session.Stderr(), "Repository not found.")
		return
	}
	command := r.At(r.Dir).Command("upload-pack", ".")
	command.Stdout, command.Stderr = session, session.Stderr()
	in, err := command.StdinPipe()
	if err != nil {
		return
	}
	go func() {
		defer in.Close()
		_, _ = io.Copy(in, session)
	}()
	_ = command.Run() // The client sees a failure.
}
