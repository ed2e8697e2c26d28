// Command gen writes the built-in schema to schema.graphql, for genqlient.
package main

import (
	"log"
	"os"

	"qfleet/internal/bundle/schema"
)

func main() {
	text := "# Code generated from builtin.graphql by go generate. DO NOT EDIT.\n\n" + schema.Builtin().SDL()
	if err := os.WriteFile("schema.graphql", []byte(text), 0o600); err != nil {
		log.Fatal(err)
	}
}
