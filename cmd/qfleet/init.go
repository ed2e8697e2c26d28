package main

import "github.com/spf13/cobra"

func initCommand(*globals) *cobra.Command { return &cobra.Command{Use: "init"} }
