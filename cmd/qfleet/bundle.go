package main

import "github.com/spf13/cobra"

func bundleCommand(*globals) *cobra.Command { return &cobra.Command{Use: "bundle"} }
