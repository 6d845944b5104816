// Command urlshort is a URL shortener that keeps its links in memory.
//
// This file only wires. The shortener itself is in four packages: keygen,
// store, validate and shortener. What is under internal/ puts it on HTTP, and
// adds what a self-hoster needs.
package main

import (
	"context"
	"flag"
	"os"

	"example.com/urlshort/internal/app"
)

func main() {
	os.Exit(run(app.Signals(), os.Args[1:], os.Getenv, app.Env{Stdout: os.Stdout, Stderr: os.Stderr}))
}

// run serves until ctx is done, or runs a subcommand, and returns the exit code.
func run(ctx context.Context, args []string, getenv func(string) string, env app.Env) int {
	var backend app.Standalone
	return app.Program{
		Name: "urlshort",
		Flags: func(flags *flag.FlagSet) {
			flags.StringVar(&backend.Dir, "data", "", "`directory` that keeps everything across restarts")
		},
		Backend:  func() (app.Backend, error) { return &backend, nil },
		Commands: app.DataCommands(),
	}.Run(ctx, args, getenv, env)
}
