package access

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/gofrs/flock"

	"example.com/urlshort/internal/app/cli"
)

const aboutKeyCommand = `Adds an API key for the owner NAME, and prints it. With -list or -revoke ID it takes no NAME.
A running server sees the change within 5 seconds.`

const newFileHeader = `# API keys of urlshort, as hashes. Change them with "urlshort key".
# Each line: name, role, links a minute (or default), hash, and any label.
`

// KeyCommand is "urlshort key".
var KeyCommand = cli.Command{Name: "key", Operand: "[NAME]", About: aboutKeyCommand, Variable: "URLSHORT_KEYS", Run: runKeyCommand}.Main

func runKeyCommand(c *cli.Call) (err error) {
	var e entry
	file := c.Flags.String("keys", "", "the key `file`, made if it is missing; also URLSHORT_KEYS")
	admin := c.Flags.Bool("admin", false, "let the key see and change every link, as -role admin does")
	c.Flags.Func("role", "the key's `role`: admin, owner, viewer, monitor or yourls (default owner)", cli.Into(&e.role, parseRole))
	c.Flags.Func("label", "`text` that says whose key it is", cli.Into(&e.label, parseLabel))
	c.Flags.Func("rate", "`number` of links that the key may create a minute; 0 is no limit (default: the server's)", cli.Into(&e.rate, parseRate))
	list := c.Flags.Bool("list", false, "show each key's id, name, role, rate and label")
	revoke := c.Flags.String("revoke", "", "remove the key with this `ID`")
	e.owner, err = c.Parse()
	if err != nil {
		return err
	}

	adding := *admin || e != entry{}
	switch {
	case *file == "":
		return cli.UsageError("name the key file with -keys FILE")
	case *list && *revoke != "", adding && (*list || *revoke != ""):
		return cli.UsageError("add a key, -list or -revoke, but only one at a time")
	case *list:
		return listKeys(*file, c.Stdout)
	case *revoke != "":
		return revokeKey(*file, *revoke)
	case e.owner == "":
		return cli.UsageError("give one NAME, the owner of the new key")
	case *admin && cmp.Or(e.role, Admin) != Admin:
		return cli.UsageError("-admin and -role differ; give one of them")
	case *admin:
		e.role = Admin
	}
	if err := CheckName(e.owner); err != nil {
		return cli.UsageError(err.Error())
	}
	e.role = cmp.Or(e.role, Owner)
	return addKey(*file, e, c.Stdout)
}

// addKey prints the key only once its hash is on disk.
func addKey(path string, e entry, stdout io.Writer) error {
	key := e.mint()
	err := rewrite(path, func(text []byte, keys *Keys) ([]byte, error) {
		if len(keys.byHash) == maxKeys {
			return nil, fmt.Errorf("%s is full at %d keys; revoke some", path, maxKeys)
		}
		if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
			text = append(text, '\n')
		}
		if !keys.hasFormatLine {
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
	return rewrite(path, func(text []byte, keys *Keys) ([]byte, error) {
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
	_, keys, err := readKeyFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist; adding a key makes it", path)
	}
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	for _, e := range keys.inOrder() {
		fmt.Fprintln(table, strings.TrimSpace(fmt.Sprintf("%s\t%s\t%s\trate=%v\t%s", e.hash.id(), e.owner, e.role, e.rate, e.label)))
	}
	return table.Flush()
}

func readKeyFile(path string) (text []byte, keys *Keys, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	var read bytes.Buffer
	keys, err = ParseKeys(io.TeeReader(file, &read))
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return read.Bytes(), keys, nil
}

// rewrite replaces the key file with what change makes of it, and keeps its mode
// and owner. A missing file reads as empty. FILE.lock keeps two writers from
// losing each other's change; it stays, or they could each lock a file of that name.
func rewrite(path string, change func(text []byte, keys *Keys) ([]byte, error)) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // renaming over a link would cut it
	}
	old, err := os.Stat(path)
	if err == nil && !old.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; give -keys the name of one", path)
	}
	lock := flock.New(path+".lock", flock.SetPermissions(0o644)) // root may make it, and the file's owner need it
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("another process holds %s; try again when it has ended", lock.Path())
	} else if err != nil {
		return fmt.Errorf("%w; the key file's directory must exist and be writable", err)
	}
	defer lock.Close()

	text, keys, err := readKeyFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		keys = new(Keys)
	} else if err != nil {
		return err
	}
	text, err = change(text, keys)
	if err != nil {
		return err
	}
	return cli.ReplaceFile(path, func(draft *os.File) error {
		_, err := draft.Write(text)
		if err != nil || old == nil {
			return err
		}
		if err := copyOwner(draft, old); err != nil {
			return fmt.Errorf("cannot keep the owner of %s (%w); run this as its owner or as root", path, err)
		}
		return draft.Chmod(old.Mode().Perm())
	})
}
