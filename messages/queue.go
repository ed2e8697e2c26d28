package messages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Config says how to reach NATS.
type Config struct {
	// URL is one server or several, with commas between.
	URL string
	// Server is an embedded server, used in place of URL.
	Server *Server
	// Credentials is a NATS .creds file.
	Credentials string
	// User and Password are for a server that wants those.
	User, Password string
	// CA, Cert and Key are PEM files for TLS.
	CA, Cert, Key string
	// Replicas is for streams that do not exist yet. Zero means 3 on a NATS
	// cluster and 1 on a lone server.
	Replicas int
	// Shadow selects a second set of streams and buckets, for dry runs.
	Shadow bool
	Log    *slog.Logger
}

// Queue is a connection to the work stream and its buckets.
type Queue struct {
	conn     *nats.Conn
	js       jetstream.JetStream
	log      *slog.Logger
	prefix   string
	replicas int

	work                       jetstream.Stream
	specs, states, blobs, meta *bucket
}

const (
	shadowPrefix = "qfleet-shadow"
	// The default of 1,000 would be 500 clusters.
	maxConsumers = 5000
	// callTimeout bounds one request. An election in a NATS cluster takes longer,
	// so callers must be ready to try again.
	callTimeout = 5 * time.Second
)

// Connect connects, and creates the stream and buckets that are missing. Once
// connected it reconnects for ever.
func Connect(ctx context.Context, cfg Config) (*Queue, error) {
	q := &Queue{log: cmp.Or(cfg.Log, slog.Default()), prefix: "qfleet", replicas: cfg.Replicas}
	if cfg.Shadow {
		q.prefix = shadowPrefix
	}
	where := "the embedded NATS"
	if cfg.Server == nil {
		where = "NATS at " + withoutCredentials(cfg.URL)
	}
	var err error
	if q.conn, err = nats.Connect(cfg.URL, q.options(cfg)...); err != nil {
		var badURL *url.Error
		if errors.As(err, &badURL) {
			err = errors.New("not a valid URL") // The original quotes it, password and all.
		}
		return nil, fmt.Errorf("cannot connect to %s: %w", where, err)
	}
	if q.replicas == 0 {
		q.replicas = 1
		if q.conn.ConnectedClusterName() != "" {
			q.replicas = 3
		}
	}
	if q.js, err = jetstream.New(q.conn, jetstream.WithDefaultTimeout(callTimeout)); err == nil {
		err = q.openPatiently(ctx)
	}
	if err != nil {
		q.conn.Close()
		if errors.Is(err, nats.ErrNoResponders) {
			err = jetstream.ErrJetStreamNotEnabled
		}
		return nil, fmt.Errorf("cannot use %s: %w", where, err)
	}
	return q, nil
}

func (q *Queue) options(cfg Config) []nats.Option {
	options := []nats.Option{
		nats.Name("qfleet"),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(500 * time.Millisecond),
		nats.PingInterval(10 * time.Second),
		nats.IgnoreAuthErrorAbort(),
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { q.log.Warn("lost the connection to NATS", "error", err) }),
		nats.ReconnectHandler(func(*nats.Conn) { q.log.Info("connected to NATS again") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { q.log.Warn("NATS reports an error", "error", err) }),
	}
	if cfg.Server != nil {
		return append(options, cfg.Server.clientOptions()...)
	}
	if cfg.Credentials != "" {
		options = append(options, nats.UserCredentials(cfg.Credentials))
	}
	if cfg.User != "" {
		options = append(options, nats.UserInfo(cfg.User, cfg.Password))
	}
	if cfg.CA != "" {
		options = append(options, nats.RootCAs(cfg.CA))
	}
	if cfg.Cert != "" || cfg.Key != "" {
		options = append(options, nats.ClientCert(cfg.Cert, cfg.Key))
	}
	return options
}

func withoutCredentials(urls string) string {
	var clean []string
	for one := range strings.SplitSeq(urls, ",") {
		if at := strings.LastIndex(one, "@"); at >= 0 {
			scheme, _, found := strings.Cut(one[:at], "://")
			one = one[at+1:]
			if found {
				one = scheme + "://" + one
			}
		}
		clean = append(clean, one)
	}
	return strings.Join(clean, ",")
}

// Connected reports whether NATS can be reached right now.
func (q *Queue) Connected() bool { return q.conn.IsConnected() }

// Closed reports whether the connection has given up for good.
func (q *Queue) Closed() bool { return q.conn.IsClosed() }

// Shadow reports whether this is the queue of a dry run.
func (q *Queue) Shadow() bool { return q.prefix == shadowPrefix }

// Close sends the acknowledgements that are still buffered, and disconnects.
func (q *Queue) Close() {
	if q.Connected() {
		_ = q.conn.FlushTimeout(time.Second) // What is lost is delivered again.
	}
	q.conn.Close()
}

func withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, callTimeout)
}
