package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/dsl/yaml"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/schema/avro"
)

type redacting struct {
	profile, policy, format, dates string
	state                          stateLayer
	explain, decrypt               bool
}

func redactCommand() *cobra.Command {
	c := &redacting{}
	cmd := &cobra.Command{
		Use:     "redact [FILE]",
		Short:   "Take the personal data out of a file, or of standard input",
		Example: "  sakia redact --profile phi admission.hl7\n  sakia redact --policy policy.yaml --explain invoice.xml",
		Args:    cobra.MaximumNArgs(1),
		RunE:    c.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&c.profile, "profile", "", "`phi`, pii or tagged")
	flags.StringVar(&c.policy, "policy", "", "a policy `file`; the other flags come before it")
	flags.StringVar(&c.format, "format", "", "the input's `format`, if it is not to be detected")
	flags.StringVar(&c.dates, "dates", "", "`year` or shift, for the strict form")
	c.state.attach(cmd, "with the key for pseudonyms, if SAKIA_KEY is not set")
	flags.BoolVar(&c.explain, "explain", false, "list each field with what is done to it and why, in place of the result")
	flags.BoolVar(&c.decrypt, "decrypt", false, "restore the encrypted fields, with the keys in SAKIA_ENCRYPTION_KEYS")
	return cmd
}

func (c *redacting) run(cmd *cobra.Command, args []string) error {
	transform, err := c.transformer(cmd)
	if err != nil {
		return err
	}
	name, in := "standard input", cmd.InOrStdin()
	if len(args) == 1 && args[0] != "-" {
		file, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		name, in = args[0], file
	}
	limit := route.NewExchange(nil).Limits().MessageSize
	body, err := io.ReadAll(io.LimitReader(in, int64(limit)+1))
	if err == nil && len(body) > limit {
		err = fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	}
	if err == nil {
		err = transform(body, cmd.OutOrStdout())
	}
	if err != nil {
		return workFailed{fmt.Errorf("%s: %w", name, err)}
	}
	return nil
}

// transformer returns what the flags ask to be done with the input. It writes nothing if it fails.
func (c *redacting) transformer(cmd *cobra.Command) (func(body []byte, out io.Writer) error, error) {
	ring, err := keyring()
	switch {
	case err != nil:
		return nil, err
	case c.decrypt && (c.explain || c.profile != "" || c.policy != ""):
		return nil, errors.New("--decrypt takes no profile, policy or --explain")
	case c.decrypt:
		return func(body []byte, out io.Writer) error {
			body, err := ring.Decrypt(body)
			if err == nil {
				_, err = out.Write(body)
			}
			return err
		}, nil
	}
	r, err := c.redactor(cmd, ring)
	return func(body []byte, out io.Writer) error {
		ex := route.NewExchange(body)
		route.NewEngine(route.WithSchemas(avro.Containers{})).Scope().Adopt(ex)
		if !c.explain {
			if err := r.Process(cmd.Context(), ex); err != nil {
				return err
			}
			_, err := io.WriteString(out, ex.Text())
			return err
		}
		changes, err := r.ExplainAll(cmd.Context(), ex)
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		for _, change := range changes {
			fmt.Fprintf(table, "%s\t%s\t%s\n", change.Place, change.Action, change.Rule)
		}
		return errors.Join(err, table.Flush())
	}, err
}

func (c *redacting) redactor(cmd *cobra.Command, ring redact.Keyring) (*redact.Redactor, error) {
	var policy redact.Policy
	var err error
	if c.policy != "" {
		policy, err = yaml.LoadPolicy(c.policy)
	} else if c.profile == "" {
		err = errors.New("give --profile phi, --profile pii, or --policy FILE")
	}
	if err != nil {
		return nil, err
	}
	policy.Keyring = ring
	policy.Profile = cmp.Or(redact.Profile(strings.ToLower(c.profile)), policy.Profile)
	policy.Format = cmp.Or(redact.Format(strings.ToLower(c.format)), policy.Format)
	policy.Dates = cmp.Or(redact.Dates(strings.ToLower(c.dates)), policy.Dates)
	if err := redact.New(policy, newKey()).Check(); err != nil { // before a key is made for nothing
		return nil, err
	}
	if err := c.state.prepare(cmd, slog.LevelWarn); err != nil {
		return nil, err
	}
	defer c.state.close()
	key, err := c.state.pseudonymKey(cmd.Context())
	return redact.New(policy, key), err
}
