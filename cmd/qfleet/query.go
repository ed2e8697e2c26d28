package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"qfleet/internal/bundle/source"
	"qfleet/internal/compat/py"
)

func queryCommand(g *globals) *cobra.Command {
	var (
		configFile configFlag
		bundle     bundleFlags
		request    source.Request
		variables  string
	)
	cmd := &cobra.Command{
		Use:   "query QUERY",
		Short: "Answer one GraphQL query, as qontract-server would",
		Long: `Answer one GraphQL query, and print the JSON that qontract-server would send.
QUERY is the text, @FILE, or - for standard input. The exit code is 1 if the
answer has errors, and 2 if the query itself is refused.`,
		Example: `  qfleet query --bundle ./app-interface '{ namespaces_v1 { name cluster { name } } }'
  qfleet query --bundle bundle.json --variables '{"name": "prod-1"}' @cluster.graphql`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("want one query, in quotes, and got %d arguments", len(args))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if request.Query, err = readQuery(args[0], cmd.InOrStdin()); err != nil {
				return err
			}
			if err := json.Unmarshal([]byte(variables), &request.Variables); err != nil {
				return fmt.Errorf("--variables is not a JSON object: %w", err)
			}
			file, err := configFile.load()
			if err != nil {
				return err
			}
			src, err := bundle.open(file)
			if err != nil {
				return err
			}
			snapshot, err := src.Latest(cmd.Context())
			if err != nil {
				return err
			}
			warnOfLeftOut(g, snapshot)
			response, err := snapshot.Query(cmd.Context(), request)
			if err != nil {
				return err
			}
			g.output = "json"
			if err := show(g, response, nil); err != nil {
				return err
			}
			return queryErrors(response)
		},
	}
	bundle.register(cmd)
	configFile.register(cmd)
	cmd.Flags().StringVar(&variables, "variables", "{}", "the query's variables, as a `JSON` object")
	cmd.Flags().StringVar(&request.OperationName, "operation", "", "`name` of the operation to run, if there are several")
	return cmd
}

// warnOfLeftOut names the files of a checkout that no answer can include.
func warnOfLeftOut(g *globals, snapshot *source.Snapshot) {
	if snapshot.Bundle() == nil {
		return
	}
	for _, d := range snapshot.Bundle().Diagnostics {
		g.Log.Warn("a file has a fault", "error", d.String())
	}
}

func readQuery(arg string, stdin io.Reader) (string, error) {
	text, err := []byte(arg), error(nil)
	if path, ok := strings.CutPrefix(arg, "@"); ok {
		text, err = os.ReadFile(path)
	} else if arg == "-" {
		text, err = io.ReadAll(stdin)
	}
	if err != nil {
		return "", err
	}
	if text, err = py.DecodeFile(text); err != nil {
		return "", fmt.Errorf("%s: %w", arg, err)
	}
	return string(text), nil
}

func queryErrors(response *source.Response) error {
	if len(response.Errors) == 0 {
		return nil
	}
	end := exit{code: exitFailed}
	if len(response.Data) == 0 {
		end.code = exitUsage
	}
	for _, problem := range response.Errors {
		message := problem.Message
		if len(problem.Path) == 0 && len(problem.Locations) > 0 {
			message = fmt.Sprintf("query:%d:%d: %s", problem.Locations[0].Line, problem.Locations[0].Column, message)
		}
		end.messages = append(end.messages, message)
	}
	return end
}
