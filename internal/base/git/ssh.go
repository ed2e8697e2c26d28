package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
)

// ErrNoKey is for an SSH remote without Access.SSHKey.
var ErrNoKey = errors.New("a Git repository over SSH needs a private key")

// sshServer is reached without go-git's client, whose handshake no context can end.
type sshServer struct {
	address, user, path string
	key, knownHosts     string
}

func (r *Remote) useSSH(u *url.URL, access Access) error {
	server := &sshServer{
		address:    net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "22")),
		user:       cmp.Or(u.User.Username(), access.User, "git"),
		path:       u.Path,
		key:        access.SSHKey,
		knownHosts: access.KnownHosts,
	}
	if strings.HasPrefix(server.path, "/~") {
		server.path = server.path[1:]
	}
	if server.knownHosts == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return fmt.Errorf("no file of known hosts is given, and %w", err)
		}
		server.knownHosts = filepath.Join(home, ".ssh", "known_hosts")
	}
	u.User = url.User(server.user)
	r.name, r.connect = u.String(), server.connect
	_, err := server.config()
	return err
}

func (s *sshServer) config() (*ssh.ClientConfig, error) {
	if s.key == "" {
		return nil, ErrNoKey
	}
	text, err := os.ReadFile(s.key)
	if err != nil {
		return nil, fmt.Errorf("SSH key: %w", err)
	}
	key, err := ssh.ParsePrivateKey(withoutMark(text))
	if err != nil {
		return nil, fmt.Errorf("%s is not a private key without a passphrase: %w", s.key, err)
	}
	known, err := readKnownHosts(s.knownHosts)
	if err != nil {
		return nil, fmt.Errorf("known hosts: %w", err)
	}
	check := func(host string, address net.Addr, key ssh.PublicKey) error {
		err := known.HostKeyCallback()(host, address, key)
		switch {
		case knownhosts.IsHostUnknown(err):
			return fmt.Errorf("%s has no key for %s, which shows %s", s.knownHosts, knownhosts.Normalize(host), ssh.FingerprintSHA256(key))
		case knownhosts.IsHostKeyChanged(err):
			return fmt.Errorf("the host's key %s is not the one in %s", ssh.FingerprintSHA256(key), s.knownHosts)
		}
		return err
	}
	return &ssh.ClientConfig{
		User:              s.user,
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(key)},
		HostKeyCallback:   check,
		HostKeyAlgorithms: known.HostKeyAlgorithms(s.address),
	}, nil
}

func readKnownHosts(file string) (*knownhosts.HostKeyDB, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	// Like OpenSSH, the library would take the mark for a part of the first host's name.
	if len(withoutMark(text)) < len(text) || bytes.ContainsRune(text, 0) {
		return nil, fmt.Errorf("%s has a byte order mark, or is UTF-16; save it as plain UTF-8", file)
	}
	return knownhosts.NewDB(file)
}

func withoutMark(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }

// connect returns a session whose connection ends with ctx.
func (s *sshServer) connect(ctx context.Context) (session, error) {
	config, err := s.config()
	if err != nil {
		return nil, err
	}
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", s.address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { socket.Close() })
	connection, channels, requests, err := ssh.NewClientConn(socket, s.address, config)
	if err != nil {
		return nil, err
	}
	command, err := ssh.NewClient(connection, channels, requests).NewSession()
	if err != nil {
		return nil, err
	}
	started := &sshSession{Session: command}
	started.in, _ = command.StdinPipe() // These fail only once it has started.
	started.out, _ = command.StdoutPipe()
	started.complaints, _ = command.StderrPipe()
	quoted := "'" + strings.ReplaceAll(s.path, "'", `'\''`) + "'"
	return started, command.Start("git-upload-pack " + quoted)
}

type sshSession struct {
	*ssh.Session
	in              io.WriteCloser
	out, complaints io.Reader
}

func (s *sshSession) AdvertisedReferencesContext(context.Context) (*packp.AdvRefs, error) {
	refs := packp.NewAdvRefs()
	err := refs.Decode(s.out)
	switch {
	case errors.Is(err, packp.ErrEmptyInput):
		said, _ := io.ReadAll(io.LimitReader(s.complaints, longestError)) // It may have said nothing.
		return nil, fmt.Errorf("the server hung up: %s", said)
	case errors.Is(err, packp.ErrEmptyAdvRefs), err == nil && refs.IsEmpty():
		return nil, transport.ErrEmptyRemoteRepository
	}
	transport.FilterUnsupportedCapabilities(refs.Capabilities)
	return refs, err
}

func (s *sshSession) UploadPack(_ context.Context, request *packp.UploadPackRequest) (*packp.UploadPackResponse, error) {
	if err := request.UploadRequest.Encode(s.in); err != nil {
		return nil, err
	}
	if err := request.UploadHaves.Encode(s.in, true); err != nil {
		return nil, err
	}
	if err := pktline.NewEncoder(s.in).EncodeString("done\n"); err != nil {
		return nil, err
	}
	s.in.Close()
	response := packp.NewUploadPackResponse(request)
	return response, response.Decode(io.NopCloser(s.out))
}

// Close says that nothing is wanted, unless something was, so that the server logs no error.
func (s *sshSession) Close() error {
	_, _ = s.in.Write(pktline.FlushPkt)
	return s.Session.Close()
}
