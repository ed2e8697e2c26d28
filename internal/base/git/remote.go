package git

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
)

// Access is how a remote is reached. What is for another kind of URL is ignored.
type Access struct {
	// HTTP makes the requests, among them a POST that changes nothing. See NewHTTPClient.
	HTTP *http.Client
	// User goes with the token; the default suits GitHub and GitLab. Over SSH it is the
	// login, unless the URL has one; the default is "git".
	User string
	// Token is the password over HTTPS. Without one, any in the URL is used.
	Token string
	// SSHKey and KnownHosts are files, which are read for each connection. KnownHosts
	// defaults to ~/.ssh/known_hosts.
	SSHKey, KnownHosts string
	// Silence is how long the server may say nothing. Zero means a minute.
	Silence time.Duration
}

const (
	longestFetch = 15 * time.Minute
	longestError = 500
)

// Remote is a repository on a server. None of its errors has the token in its text.
type Remote struct {
	name    string
	connect func(context.Context) (session, error)
	silence time.Duration
	secrets []string
}

// session is one conversation with git-upload-pack.
type session interface {
	AdvertisedReferencesContext(context.Context) (*packp.AdvRefs, error)
	UploadPack(context.Context, *packp.UploadPackRequest) (*packp.UploadPackResponse, error)
	io.Closer
}

var scpLike = regexp.MustCompile(`^([\w.-]+@[\w.-]+):(.+)$`)

// NewRemote takes an https:// or ssh:// URL, user@host:path, or an http:// URL on
// loopback. It does not use the network.
func NewRemote(location string, access Access) (*Remote, error) {
	u, err := url.Parse(location)
	if short := scpLike.FindStringSubmatch(location); short != nil {
		if u, err = url.Parse("ssh://" + short[1]); err == nil {
			u.Path = short[2]
		}
	}
	// The error would show a password, as would a host that is a part of one.
	if err != nil || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "" || u.User == nil && strings.Contains(u.Path, "@") {
		return nil, errors.New("the URL of the Git repository is not valid; write it as https://HOST/PATH or ssh://USER@HOST/PATH")
	}
	r := &Remote{silence: cmp.Or(access.Silence, time.Minute)}
	switch u.Scheme {
	case "https", "http":
		err = r.useHTTP(u, access)
	case "ssh":
		err = r.useSSH(u, access)
	default:
		err = errors.New("a Git repository is reached by https:// or ssh://")
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// String returns the URL without credentials.
func (r *Remote) String() string { return r.name }

// Resolve returns the commit of a branch, a tag or Head, and downloads nothing.
func (r *Remote) Resolve(ctx context.Context, name string) (commit string, _ error) {
	err := r.talk(ctx, func(c *conversation) error {
		_, id, found := c.lookUp(name)
		if !found {
			return fmt.Errorf("%s: %w", name, ErrUnknownRevision)
		}
		commit = id.String()
		return nil
	})
	return commit, err
}

// talk lists the remote's refs, and lets do go on from there.
func (r *Remote) talk(ctx context.Context, do func(*conversation) error) error {
	ctx, stop := context.WithTimeoutCause(ctx, longestFetch, fmt.Errorf("the fetch took more than %s", longestFetch))
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silent := time.AfterFunc(r.silence, func() { cancel(fmt.Errorf("no answer within %s", r.silence)) })
	defer silent.Stop()

	c := &conversation{ctx: ctx, heard: func() { silent.Reset(r.silence) }}
	var err error
	if c.session, err = r.connect(ctx); err == nil {
		defer c.session.Close()
		c.refs, err = c.session.AdvertisedReferencesContext(ctx)
	}
	if err == nil {
		err = do(c)
	}
	if err == nil {
		return nil
	}
	return r.explain(cmp.Or(context.Cause(ctx), err))
}

// remoteError has a text that is safe to show.
type remoteError struct {
	text  string
	cause error
}

func (e *remoteError) Error() string { return e.text }
func (e *remoteError) Unwrap() error { return e.cause }

func (r *Remote) explain(err error) error {
	if wrapper, ok := errors.AsType[*plumbing.UnexpectedError](err); ok {
		err = wrapper.Err // It has no Unwrap.
	}
	text := describe(err)
	for _, secret := range r.secrets {
		text = strings.ReplaceAll(text, secret, "***")
	}
	text = strings.Join(strings.Fields(text), " ")
	return &remoteError{text: fmt.Sprintf("%s: %.*s", r.name, longestError, text), cause: err}
}

// hide keeps a secret out of errors, in each spelling that a server could repeat.
func (r *Remote) hide(user, password string) {
	secret := cmp.Or(password, user)
	basic := base64.RawStdEncoding.EncodeToString([]byte(user + ":" + password))
	r.secrets = []string{basic, secret, url.QueryEscape(secret), url.PathEscape(secret)}
}
