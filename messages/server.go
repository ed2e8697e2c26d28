package messages

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// ServerConfig configures the embedded NATS server.
type ServerConfig struct {
	// Dir is where the store is. Empty means a temporary one, removed by Stop.
	Dir string
	// Listen is the address for other processes. Empty opens no port.
	Listen string
	// Token is what they must present. Empty asks for none.
	Token string
	Log   *slog.Logger
}

// Server is a NATS server inside this process.
type Server struct {
	nats      *server.Server
	token     string
	lock      *os.File
	failed    <-chan error
	temporary string
}

// StartServer starts a server and waits until it takes connections.
func StartServer(cfg ServerConfig) (_ *Server, err error) {
	s := &Server{token: cfg.Token}
	defer func() {
		if err != nil {
			s.Stop()
		}
	}()
	options := &server.Options{
		ServerName: "qfleet", JetStream: true, NoSigs: true, DontListen: cfg.Listen == "",
		// By default JetStream syncs every two minutes, and a power cut loses what it acknowledged.
		SyncAlways: cfg.Dir != "",
	}
	if cfg.Listen != "" {
		if options.Host, options.Port, err = splitAddress(cfg.Listen); err != nil {
			return nil, err
		}
	}
	options.Authorization = s.token
	if options.StoreDir, err = s.lockDir(cfg.Dir); err != nil {
		return nil, fmt.Errorf("data directory: %w", err)
	}
	if s.nats, err = server.NewServer(options); err != nil {
		return nil, fmt.Errorf("embedded NATS: %w", err)
	}
	log := &serverLog{log: cfg.Log, fatal: make(chan error, 1)}
	if log.log == nil {
		log.log = slog.Default()
	}
	s.failed = log.fatal
	s.nats.SetLogger(log, false, false)
	s.nats.Start()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		select {
		case err := <-log.fatal:
			return nil, fmt.Errorf("embedded NATS: %w", err)
		default:
		}
		if s.nats.ReadyForConnections(50 * time.Millisecond) {
			return s, nil
		}
	}
	return nil, errors.New("embedded NATS did not start")
}

func splitAddress(address string) (string, int, error) {
	host, text, err := net.SplitHostPort(address)
	if err != nil {
		return "", 0, fmt.Errorf("NATS address: %w", err)
	}
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return "", 0, fmt.Errorf("NATS address %s: the port is not a number up to 65535", address)
	}
	if port == 0 {
		return host, server.RANDOM_PORT, nil
	}
	return host, int(port), nil
}

// lockDir locks the directory, as two servers on one store would corrupt it.
func (s *Server) lockDir(dir string) (_ string, err error) {
	if dir == "" {
		s.temporary, err = os.MkdirTemp("", "qfleet-")
		return s.temporary, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if s.lock, err = os.OpenFile(filepath.Join(dir, "lock"), os.O_CREATE|os.O_RDWR, 0o600); err != nil {
		return "", err
	}
	if err := syscall.Flock(int(s.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return "", fmt.Errorf("%s is in use by another qfleet", dir)
	} else if err != nil {
		return "", fmt.Errorf("locking %s: %w", dir, err)
	}
	return dir, nil
}

// While calls run with a context that ends if the server fails, and then returns why it did.
func (s *Server) While(ctx context.Context, run func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	result := make(chan error, 1)
	go func() { result <- run(ctx) }()
	select {
	case err := <-result:
		return err
	case err := <-s.failed:
		cancel()
		<-result
		return fmt.Errorf("the queue cannot be stored; mend that and start again: %w", err)
	}
}

// URL is where other processes connect.
func (s *Server) URL() string { return s.nats.ClientURL() }

func (s *Server) clientOptions() []nats.Option {
	return []nats.Option{nats.InProcessServer(s.nats), nats.Token(s.token)}
}

// Stop shuts the server down and waits for it.
func (s *Server) Stop() {
	if s.nats != nil {
		s.nats.Shutdown()
		s.nats.WaitForShutdown()
	}
	if s.lock != nil {
		_ = s.lock.Close() // Nothing was written to it.
	}
	if s.temporary != "" {
		_ = os.RemoveAll(s.temporary) // The system cleans up what is left.
	}
}

// serverLog passes on what an operator needs of the server's log.
type serverLog struct {
	log   *slog.Logger
	fatal chan error
}

func (l *serverLog) Noticef(string, ...any) {}
func (l *serverLog) Debugf(string, ...any)  {}
func (l *serverLog) Tracef(string, ...any)  {}

func (l *serverLog) Warnf(format string, args ...any) {
	l.log.Warn("embedded NATS", "says", fmt.Sprintf(format, args...))
}

func (l *serverLog) Errorf(format string, args ...any) {
	// After these, as on a full disk, the server stores nothing until it is restarted.
	if text := strings.ToLower(format); strings.Contains(text, "critical write error") || strings.Contains(text, "will be disabled") {
		l.Fatalf(format, args...)
		return
	}
	l.log.Error("embedded NATS", "says", fmt.Sprintf(format, args...))
}

func (l *serverLog) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
		l.log.Error("embedded NATS", "says", fmt.Sprintf(format, args...))
	}
}
