package config_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/urlshort/internal/app/cli"
)

func TestASubcommandReadsItsFlagsAndOperand(t *testing.T) {
	command := cli.Command{Name: "copy", Operand: "FILE", About: "Copies.", Variable: "URLSHORT_DATA", Run: func(c *cli.Call) error {
		data, rate := c.Flags.String("data", "", ""), c.Flags.Int("rate", 0, "")
		file, err := c.Parse()
		if err != nil {
			return err
		}
		if file == "broken" {
			return errors.New("one\ntwo\x1b[2J")
		}
		_, err = fmt.Fprintln(c.Stdout, file, *data, *rate)
		return err
	}}
	env := map[string]string{"URLSHORT_DATA": "env", "URLSHORT_RATE": "9"}
	for args, want := range map[string]string{
		"a":                 "0 a env 0\n",
		"-rate 1 a -data d": "0 a d 1\n",
		"-- -a":             "0 -a env 0\n",
		"a -h":              "0 Usage: urlshort copy [flags] FILE\n\nCopies.\n\n  -data",
		"":                  "2 urlshort copy: give one FILE",
		"a b":               "2 urlshort copy: give one FILE",
		"a -data -rate 1":   "2 urlshort copy: -data needs a value\n",
		"a -rate u:pw@host": "2 urlshort copy: bad -rate: parse error\n",
		"broken":            "1 urlshort copy: one; two [2J\n",
	} {
		var out strings.Builder
		status := command.Main(strings.Fields(args), func(name string) string { return env[name] }, &out, &out)
		assert.Contains(t, fmt.Sprint(status, " ", out.String()), want, args)
	}
}
