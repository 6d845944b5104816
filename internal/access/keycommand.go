package access

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

const keyUsage = `Usage:
  urlshort key -keys FILE [flags] NAME   add a key for the owner NAME and print it
  urlshort key -keys FILE -list          show each key's id, name, role, rate and label
  urlshort key -keys FILE -revoke ID     remove a key

A running server sees the change within 5 seconds.

Flags:
`

const newFileHeader = `# API keys of urlshort, as hashes. Change them with "urlshort key".
# Each line: name, role, links a minute (or default), hash, and any label.
`

// KeyCommand runs "urlshort key" with the arguments after "key", and returns
// its exit status: 2 for a mistake in them, 1 for any other failure.
func KeyCommand(args []string, getenv func(string) string, stdout, stderr io.Writer) int {
	cmd, err := parseKeyCommand(args, getenv, stdout)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	}
	if err != nil {
		fmt.Fprintf(stderr, "urlshort key: %v; see urlshort key -h\n", err)
		return 2
	}
	switch {
	case cmd.list:
		err = listKeys(cmd.file, stdout)
	case cmd.revoke != "":
		err = revokeKey(cmd.file, cmd.revoke)
	default:
		err = addKey(cmd.file, cmd.add, stdout)
	}
	if err != nil {
		fmt.Fprintf(stderr, "urlshort key: %v\n", err)
		return 1
	}
	return 0
}

type keyCommand struct {
	file   string
	list   bool
	revoke string
	add    entry // without its hash
}

// parseKeyCommand takes only the file from the environment. URLSHORT_RATE is
// the server's limit, and must not become a key's own for good.
func parseKeyCommand(args []string, getenv func(string) string, usage io.Writer) (keyCommand, error) {
	cmd := keyCommand{file: getenv("URLSHORT_KEYS")}
	flags := flag.NewFlagSet("urlshort key", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&cmd.file, "keys", cmd.file, "the key `file`, made if it is missing; also URLSHORT_KEYS")
	admin := flags.Bool("admin", false, "let the key see and change every link, as -role admin does")
	flags.Func("role", "the key's `role`: admin, owner, viewer, monitor or yourls (default owner)", func(s string) (err error) {
		cmd.add.role, err = parseRole(s)
		return err
	})
	flags.Func("label", "`text` that says whose key it is", func(s string) (err error) {
		cmd.add.label, err = parseLabel(s)
		return err
	})
	flags.Func("rate", "`number` of links that the key may create a minute; 0 is no limit (default: the server's)", func(s string) (err error) {
		cmd.add.rate, err = parseRate(s)
		return err
	})
	flags.BoolVar(&cmd.list, "list", false, "list the keys")
	flags.StringVar(&cmd.revoke, "revoke", "", "remove the key with this `id`")

	// Package flag stops at the first name, and people write "NAME -admin" too.
	var names []string
	for ; ; args = flags.Args()[1:] {
		if err := flags.Parse(args); err != nil {
			if errors.Is(err, flag.ErrHelp) {
				fmt.Fprint(usage, keyUsage)
				flags.SetOutput(usage)
				flags.PrintDefaults()
			}
			return cmd, err
		}
		if flags.NArg() == 0 {
			break
		}
		names = append(names, flags.Arg(0))
	}

	adding := len(names) > 0 || *admin || cmd.add != entry{}
	switch {
	case cmd.file == "":
		return cmd, errors.New("name the key file with -keys FILE")
	case cmd.list && cmd.revoke != "", adding && (cmd.list || cmd.revoke != ""):
		return cmd, errors.New("add a key, -list or -revoke, but only one at a time")
	case cmd.list || cmd.revoke != "":
		return cmd, nil
	case len(names) != 1:
		return cmd, errors.New("give one NAME, the owner of the new key, in quotes if it has spaces")
	case *admin && cmp.Or(cmd.add.role, Admin) != Admin:
		return cmd, errors.New("-admin and -role differ; give one of them")
	case *admin:
		cmd.add.role = Admin
	}
	cmd.add.owner, cmd.add.role = names[0], cmp.Or(cmd.add.role, Owner)
	return cmd, CheckName(cmd.add.owner)
}

// addKey prints the key only once its hash is on disk.
func addKey(path string, e entry, stdout io.Writer) error {
	key := e.mint()
	err := rewrite(path, func(text []byte) ([]byte, error) {
		keys, started, err := parseKeyFile(bytes.NewReader(text))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if keys.Len() == maxKeys {
			return nil, fmt.Errorf("%s is full at %d keys; revoke some", path, maxKeys)
		}
		if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
			text = append(text, '\n')
		}
		if !started {
			text = fmt.Appendln(text, newFileHeader+formatLine)
		}
		return fmt.Appendln(text, e), nil
	})
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintln(stdout, key); err != nil {
		return fmt.Errorf("the key was added but cannot be shown (%w); remove it with -revoke %s", err, e.hash.id())
	}
	return nil
}

// revokeKey removes one line, and leaves the others, comments included, as they are.
func revokeKey(path, id string) error {
	return rewrite(path, func(text []byte) ([]byte, error) {
		keys, err := ParseKeys(bytes.NewReader(text))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for _, e := range keys.inOrder() {
			if strings.EqualFold(e.hash.id(), id) {
				lines := slices.Collect(bytes.Lines(text))
				return slices.Concat(slices.Delete(lines, e.line-1, e.line)...), nil
			}
		}
		if strings.HasPrefix(id, keyPrefix) {
			return nil, fmt.Errorf("-revoke takes a key's id, not the key; this one's is %s", tokenOf(id).hash().id())
		}
		return nil, fmt.Errorf("%s has no key with the id %q; -list shows the ids", path, id)
	})
}

func listKeys(path string, stdout io.Writer) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist; adding a key makes it", path)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	keys, err := ParseKeys(file)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	table := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	for _, e := range keys.inOrder() {
		fmt.Fprintln(table, strings.TrimSpace(fmt.Sprintf("%s\t%s\t%s\trate=%v\t%s", e.hash.id(), e.owner, e.role, e.rate, e.label)))
	}
	return table.Flush()
}
