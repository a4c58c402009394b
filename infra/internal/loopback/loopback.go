// Package loopback serves HTTP to programs on this machine, and to no one else.
package loopback

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"
)

// AnyPort asks for a free port.
const AnyPort = "127.0.0.1:0"

// Is reports whether a host, without a port, names this machine. It looks no name up.
func Is(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

// Check returns an error for an address that [Listen] would refuse.
func Check(addr string) error {
	if host, _, err := net.SplitHostPort(addr); err != nil || !Is(host) {
		return fmt.Errorf("%q is not a loopback address with a port, such as 127.0.0.1:8080", addr)
	}
	return nil
}

// Listen listens on a loopback address, and refuses any other.
func Listen(ctx context.Context, addr string) (net.Listener, error) {
	if err := Check(addr); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is already in use; stop the program that has it, or choose another port", addr)
	}
	return listener, err
}

// Serve answers on the listener until the returned server is closed.
func Serve(listener net.Listener, handler http.Handler) *http.Server {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // It retries temporary errors, and returns only when closed.
	return server
}

// Guard refuses what another site's page makes a browser send. Such a request has that site's Origin or, if the
// site pointed its own name at this machine, that site's Host.
func Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
		otherOrigin := origin != "" && origin != "http://"+r.Host
		switch {
		case !Is((&url.URL{Host: r.Host}).Hostname()):
			http.Error(w,
				"the Host header must name this machine, as localhost or 127.0.0.1 does", http.StatusForbidden)
		case otherOrigin, site == "cross-site", site == "same-site":
			http.Error(w, "requests from another site's page are refused", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
