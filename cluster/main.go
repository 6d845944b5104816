// Command urlshort-cluster is urlshort with its links in Valkey, so that any
// number of nodes can serve them. It has the same routes, and the same flags less
// -data. See docs/scaling.md.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"example.com/urlshort/cluster/internal/node"
	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/internal/app"
)

func main() {
	os.Exit(program("us:").Run(app.Signals(), os.Args[1:], os.Getenv, app.Env{Stdout: os.Stdout, Stderr: os.Stderr}))
}

// program returns a node whose keys in Valkey all begin with prefix.
func program(prefix string) app.Program {
	backend := &node.Backend{Prefix: prefix}
	var address string
	return app.Program{
		Name: "urlshort-cluster",
		Flags: func(flags *flag.FlagSet) {
			flags.StringVar(&address, "valkey", "", "redis:// or rediss:// `URL` of a Valkey server, or of any server in a Valkey Cluster")
			flags.BoolVar(&backend.RedirectOnly, "redirect-only", false, "serve short links and /healthz alone")
		},
		Backend: func() (_ app.Backend, err error) {
			if address == "" {
				return nil, errors.New("-valkey is needed; give the shared store's address, such as -valkey redis://127.0.0.1:6379")
			}
			if backend.Address, err = valkey.ParseAddress(address); err != nil {
				return nil, fmt.Errorf("-valkey: %w", err)
			}
			return backend, nil
		},
	}
}
