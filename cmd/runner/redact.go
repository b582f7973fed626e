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
		Short:   "Remove personal data from a file or from standard input",
		Long:    redactHelp,
		Example: "  sakia redact --profile phi admission.hl7\n  sakia redact --policy policy.yaml --explain invoice.xml",
		Args:    cobra.MaximumNArgs(1),
		RunE:    c.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&c.profile, "profile", "", "built-in `profile` to apply: phi (health data), pii (business data) or tagged (fields that the schema tags)")
	flags.StringVar(&c.policy, "policy", "", "redaction policy `file`; --profile, --format and --dates override its settings")
	flags.StringVar(&c.format, "format", "", "`format` of the input, such as json, xml or hl7 (default: detected from the content)")
	flags.StringVar(&c.dates, "dates", "", "also redact every date, in this `mode`: year keeps only the year, and shift moves a patient's dates by a secret offset")
	c.state.attach(cmd, "of the state layer that stores the key for pseudonyms; used if $SAKIA_KEY is not set")
	flags.BoolVar(&c.explain, "explain", false, "instead of the redacted output, list each field with the action taken and the rule that applied")
	flags.BoolVar(&c.decrypt, "decrypt", false, "instead of redacting, decrypt the fields that a policy encrypted, using the keys in $SAKIA_ENCRYPTION_KEYS")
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

// transformer returns a function that redacts, explains or decrypts a body, as the flags specify. That function writes
// nothing if it fails.
func (c *redacting) transformer(cmd *cobra.Command) (func(body []byte, out io.Writer) error, error) {
	ring, err := keyring()
	switch {
	case err != nil:
		return nil, err
	case c.decrypt && (c.explain || c.profile != "" || c.policy != ""):
		return nil, errors.New("--decrypt cannot be combined with --profile, --policy or --explain")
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
		route.NewEngine(avroContainers()).Scope().Adopt(ex)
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
	if err := redact.New(policy, newKey()).Check(); err != nil { // validate first, so that a bad policy does not cause a key to be stored
		return nil, err
	}
	if err := c.state.prepare(cmd, slog.LevelWarn); err != nil {
		return nil, err
	}
	defer c.state.close()
	key, err := c.state.pseudonymKey(cmd.Context())
	return redact.New(policy, key), err
}
