package git

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

const largestPack = 2 << 30

func init() {
	// go-git cannot store a thin pack. It would leave out multi_ack too, which Azure DevOps
	// demands, and which changes nothing when all haves are sent at once.
	transport.UnsupportedCapabilities = []capability.Capability{capability.ThinPack}
}

// conversation is a session whose server has listed its refs. It may download once.
type conversation struct {
	ctx     context.Context
	session session
	refs    *packp.AdvRefs
	// heard puts off the timeout.
	heard func()
}

// lookUp returns the object that a name stands for, and its commit. They differ for an annotated tag.
func (c *conversation) lookUp(name string) (object, commit plumbing.Hash, found bool) {
	if name == Head && c.refs.Head != nil {
		return *c.refs.Head, *c.refs.Head, true
	}
	for _, ref := range refsFor(name) {
		if object, found = c.refs.References[ref]; !found {
			continue
		}
		if peeled, isTag := c.refs.Peeled[ref]; isTag {
			return object, peeled, true
		}
		return object, object, true
	}
	return object, commit, false
}

// branchesAndTags returns what they point at.
func (c *conversation) branchesAndTags() (objects []plumbing.Hash) {
	for ref, object := range c.refs.References {
		if strings.HasPrefix(ref, "refs/heads/") || strings.HasPrefix(ref, "refs/tags/") {
			objects = append(objects, object)
		}
	}
	return objects
}

// download writes a pack of all that the wanted objects lead to, and those that we have do not.
func (c *conversation) download(pack io.Writer, wants, haves []plumbing.Hash) error {
	request := packp.NewUploadPackRequestFromCapabilities(c.refs.Capabilities)
	request.Wants, request.Haves = wants, haves
	c.heard()
	response, err := c.session.UploadPack(c.ctx, request)
	if err != nil {
		return err
	}
	defer response.Close()

	var body io.Reader = listener{response, c.heard}
	switch {
	case request.Capabilities.Supports(capability.Sideband64k):
		body = sideband.NewDemuxer(sideband.Sideband64k, body)
	case request.Capabilities.Supports(capability.Sideband):
		body = sideband.NewDemuxer(sideband.Sideband, body)
	}
	size, err := io.Copy(pack, io.LimitReader(body, largestPack+1))
	if size > largestPack {
		return fmt.Errorf("the repository is %w: the limit for one fetch is %d GiB", ErrTooLarge, largestPack>>30)
	}
	return err
}

// listener tells of each read.
type listener struct {
	io.Reader
	heard func()
}

func (l listener) Read(p []byte) (int, error) {
	defer l.heard()
	return l.Reader.Read(p)
}
